"""SQLite: one file in WAL mode, synced at every commit."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from coalition_tui.local.home import private_folder
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.limits import MIB
from coalition_tui.protocol.words import Term
from coalition_tui.store import migrations, schema
from coalition_tui.store.database import Database

# Checking every page takes time in proportion to the file, so a larger one is checked as it is read.
_CHECKED_AT_START = 32 * MIB
# A message's row in the search index is its room's number above its seq, so one room is one range.
_SEQ_BITS = 40
_WORDS = "CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = ascii, detail = none, columnsize = 0)"


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        self._numbers: dict[str, int] = {}
        self._damage: CoalitionError | None = None
        if path.exists():
            check(path, every_page=path.stat().st_size <= _CHECKED_AT_START)
        else:
            private_folder(path.parent)
            path.touch(mode=0o600)
        self.run("PRAGMA journal_mode = WAL")
        ((found,),) = self.run("PRAGMA user_version")
        if found < schema.FORMAT:
            self._bring_up_to_date(found)

    def _bring_up_to_date(self, found: int) -> None:
        with self.transaction():
            if found:
                migrations.migrate(self, found)
            else:
                for statement in (*schema.statements(" WITHOUT ROWID"), _WORDS):
                    self.run(statement)
            self.run(f"PRAGMA user_version = {schema.FORMAT}")

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
            self._local.connection = connection
            self._connections.append(connection)
        return connection

    def run(self, sql: str, *values: Any) -> list[Any]:
        try:
            return self._connection().execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            failure = _explain(error, self.path)
            if failure.code == "damaged":
                self._damage = failure
            raise failure from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._damage:
            raise self._damage
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._numbers.clear()
            with suppress(sqlite3.Error):
                self._connection().rollback()
            raise

    def _first_row(self, room: str) -> int:
        number = self._numbers.get(room)
        if number is None:
            number = self._numbers[room] = self.run("SELECT number FROM rooms WHERE id = ?", room)[0][0]
        return number << _SEQ_BITS

    def index(self, room: str, terms: dict[int, list[str]]) -> None:
        first = self._first_row(room)
        values = [value for seq, words in sorted(terms.items()) for value in (first + seq, " ".join(words))]
        for at in range(0, len(values), 200):
            chunk = values[at : at + 200]
            self.run("REPLACE INTO words (rowid, terms) VALUES " + ", ".join(["(?, ?)"] * (len(chunk) // 2)), *chunk)

    def matching(self, room: str, terms: list[Term], after: int, before: int, limit: int) -> list[int]:
        first = self._first_row(room)
        last_seq = 2**_SEQ_BITS - 1
        rows = self.run(
            "SELECT rowid FROM words WHERE words MATCH ? AND rowid > ? AND rowid < ? ORDER BY rowid DESC LIMIT ?",
            " ".join(f'"{term.text}"*' if term.prefix else f'"{term.text}"' for term in terms),
            first + min(after, last_seq),
            first + min(before, last_seq),
            limit,
        )
        return [row - first for (row,) in rows]

    def scrub(self) -> bool:
        # FTS5 keeps a deleted term until its segments are merged, and the WAL keeps old pages until it is cut.
        before = self._connection().total_changes
        self.run("INSERT INTO words (words, rank) VALUES ('merge', -400)")
        if self._connection().total_changes - before > 1 and self._segments() > 1:
            return False
        return bool(self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0)

    def _segments(self) -> int:
        return int(self.run("SELECT count(*) FROM (SELECT DISTINCT segid FROM words_idx LIMIT 2)")[0][0])

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True))


def check(path: Path, *, every_page: bool) -> None:
    """Refuse a file that is damaged, foreign or of a newer format, without writing to it."""
    try:
        with _read_only(path) as connection:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            schema.check_format(found, path)
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if tables and not (found and tables >= migrations.TABLES_OF_EVERY_FORMAT):
                raise CoalitionError("bad_database", f"{path} is not a Coalition database. It was left untouched.")
            if every_page and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise _damaged(path)
    except sqlite3.DatabaseError as error:
        raise _explain(error, path) from error


def back_up(source: Path, target: Path) -> None:
    """Copy the database as it stood at one moment, while a host goes on writing."""
    try:
        with _read_only(source) as reading, closing(sqlite3.connect(target)) as writing:
            reading.backup(writing)
    except sqlite3.DatabaseError as error:
        raise _explain(error, source) from error


def _damaged(path: Path) -> CoalitionError:
    return CoalitionError(
        "damaged", f"The database {path} is damaged and was left untouched. Restore a backup, or move it away."
    )


def _explain(error: sqlite3.DatabaseError, path: Path) -> CoalitionError:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return _damaged(path)
    if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
        return CoalitionError(
            "disk_full", "The host's disk is full, so nothing was stored. Free some space and try again."
        )
    if isinstance(error, sqlite3.OperationalError):
        return CoalitionError("unavailable", f"The database {path.name} cannot be used just now: {error}.")
    return CoalitionError("internal", f"The database refused a statement: {error}.")
