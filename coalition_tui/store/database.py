"""The little that differs between SQLite and PostgreSQL. All other SQL is written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain
from typing import Any, Literal

from coalition_tui.protocol.parsing.words import Term
from coalition_tui.store import schema

Row = Sequence[Any]
CHANGES = (
    "SELECT NULL, id, NULL, life, seq FROM rooms WHERE {0}"
    " UNION ALL SELECT kind, key, body, NULL, NULL FROM records WHERE {0}"
)
"""One statement, so that rooms and records are of the same moment."""
_ROWS_AT_ONCE = 100
_OnConflict = Literal["refuse", "replace", "add"]


class Database(ABC):
    """The store, on SQLite or PostgreSQL.

    Each thread has its own connection. Failures are raised as `CoalitionError`.
    """

    shared = False
    """Whether other host processes may write to it too."""
    like = "LIKE"
    """The operator that matches a pattern in any case."""

    @abstractmethod
    def run(self, sql: str, *values: Any) -> list[Any]:
        """Run one statement with `?` placeholders, and return its rows."""

    @abstractmethod
    def transaction(self, *, alone: bool = True) -> AbstractContextManager[int]:
        """What was run inside is durable when the block ends. It gives the `version` for the rows that it writes.

        Unless it is `alone`, other processes write meanwhile, and it must `lock` what it touches.
        """

    @abstractmethod
    def create(self, table: str) -> None: ...

    @abstractmethod
    def changes(self, since: str) -> tuple[str, list[Any]]:
        """Rows of `CHANGES` that were written after that moment, and the present one. No moment gives them all."""

    @abstractmethod
    def index(self, room: str, terms: dict[int, list[str]]) -> None:
        """Add these messages to the search index."""

    @abstractmethod
    def unindex(self, room: str, terms: dict[int, list[str]]) -> None:
        """Take them out again. The terms must be those that they were added with."""

    @abstractmethod
    def matching(self, room: str, terms: list[Term], after: int, before: int, limit: int) -> list[int]:
        """The newest messages between the two that have every term."""

    @abstractmethod
    def close(self) -> None: ...

    def lock(self, name: str, *, wait: bool) -> bool:
        """Hold the name until the transaction ends. A wait is short, and one that fails spoils the transaction."""
        return True

    def scrub_index(self, *, begin: bool) -> bool:
        """Do a little of the work of removing erased words from the index. True when none is left."""
        return True

    def scrub_journal(self) -> bool:
        """Remove the old copies of changed pages. False while someone is still reading them."""
        return True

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
        self._insert(table, rows, "replace" if replace else "refuse")

    def add_to(self, table: str, rows: Sequence[Row]) -> None:
        """Like `put`, but where a row with that key exists, the numbers are added to its own."""
        self._insert(table, rows, "add")

    def _insert(self, table: str, rows: Sequence[Row], on_conflict: _OnConflict) -> None:
        for at in range(0, len(rows), _ROWS_AT_ONCE):
            chunk = rows[at : at + _ROWS_AT_ONCE]
            self.run(_insertion(table, len(chunk), on_conflict), *chain.from_iterable(chunk))


def marks_for(values: Collection[object]) -> str:
    return ", ".join("?" for _ in values)


@cache
def _insertion(table: str, count: int, on_conflict: _OnConflict) -> str:
    columns = schema.columns(table)
    key = schema.TABLES[table][1]
    sql = f"INSERT INTO {table} VALUES " + ", ".join([f"({', '.join('?' * len(columns))})"] * count)
    if on_conflict == "refuse":
        return sql
    if on_conflict == "add":
        update = "{0} = {1}.{0} + excluded.{0}"
    else:
        update = "{0} = excluded.{0}"
    updates = ", ".join(update.format(name, table) for name in columns if name not in key.split(", "))
    return f"{sql} ON CONFLICT ({key}) DO {f'UPDATE SET {updates}' if updates else 'NOTHING'}"
