"""The log and the private records, on SQLite or PostgreSQL. Everything here blocks: call it in a thread."""

from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError, missing_extra
from coalition_tui.store.database import Database
from coalition_tui.store.sqlite import Sqlite


def is_postgres(address: str) -> bool:
    return address.startswith(("postgresql://", "postgres://"))


def sqlite_path(address: str) -> Path:
    path = address.removeprefix("sqlite:///")
    if "://" in path:
        raise CoalitionError("bad_database", "A database is a postgresql:// address or a SQLite file.")
    return Path(path).expanduser().absolute()


def open_database(address: str) -> Database:
    if not is_postgres(address):
        return Sqlite(sqlite_path(address))
    try:
        from coalition_tui.store.postgres import Postgres
    except ImportError:
        raise missing_extra("postgres", "PostgreSQL") from None
    return Postgres(address)
