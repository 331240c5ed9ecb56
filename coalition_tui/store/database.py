"""The little that differs between SQLite and PostgreSQL. All other SQL is written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from coalition_tui.protocol.words import Term
from coalition_tui.store import schema

Row = Sequence[Any]
_ROWS_AT_ONCE = 100


class Database(ABC):
    """Each thread has its own connection. Failures are raised as `CoalitionError`."""

    shared = False
    """Whether other host processes may write to it too."""
    like = "LIKE"
    """The operator that matches a pattern in any case."""

    @abstractmethod
    def run(self, sql: str, *values: Any) -> list[Any]:
        """Run one statement with `?` placeholders, and return its rows."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Hold the one write lock. What was run inside is durable when the block ends."""

    @abstractmethod
    def index(self, room: str, terms: dict[int, list[str]]) -> None:
        """Set the search terms of these messages. No terms takes a message out of the index."""

    @abstractmethod
    def matching(self, room: str, terms: list[Term], after: int, before: int, limit: int) -> list[int]:
        """The newest messages between the two that have every term."""

    @abstractmethod
    def scrub(self) -> bool:
        """Do a little of the work of removing erased text from the files. True when none is left."""

    @abstractmethod
    def close(self) -> None: ...

    def listen(self, on_commit: Callable[[], None]) -> None:  # noqa: B027
        """Call back, from any thread, when another process may have committed."""

    def try_lock(self, name: str) -> bool:
        """Take or keep a lock for as long as this process lives. False while another has it."""
        return True

    def unlock(self, name: str) -> None:  # noqa: B027
        """Give up a lock from `try_lock`."""

    def is_locked(self, name: str) -> bool:
        """Whether some other live process holds the lock."""
        return False

    def put(self, table: str, rows: Sequence[Row], *, replace: bool = True) -> None:
        """Insert rows, many to a statement: each statement costs the writing thread a turn at the GIL."""
        for at in range(0, len(rows), _ROWS_AT_ONCE):
            chunk = rows[at : at + _ROWS_AT_ONCE]
            self.run(_insert(table, len(chunk), replace), *(value for row in chunk for value in row))


def marks_for(values: Collection[object]) -> str:
    return ", ".join("?" for _ in values)


@cache
def _insert(table: str, count: int, replace: bool) -> str:
    columns = schema.columns(table)
    key = schema.TABLES[table][1]
    sql = f"INSERT INTO {table} VALUES " + ", ".join([f"({', '.join('?' * len(columns))})"] * count)
    if not replace:
        return sql
    updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in key.split(", "))
    return f"{sql} ON CONFLICT ({key}) DO {f'UPDATE SET {updates}' if updates else 'NOTHING'}"
