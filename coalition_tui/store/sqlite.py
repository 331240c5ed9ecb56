"""SQLite: one file in WAL mode, synced at every commit."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from coalition_tui.local.home import private_folder
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.limits import MIB
from coalition_tui.protocol.parsing.words import Term
from coalition_tui.store import migrations, schema
from coalition_tui.store.database import CHANGES, Database

# Checking every page takes time in proportion to the file, so a larger one is checked as it is read.
_CHECKED_AT_START = 32 * MIB
# A message's row in the search index is its room's number above its seq, so one room is one range.
_SEQ_BITS = 40
# It keeps no copy of the terms, so a change to `index_terms` needs a migration that builds it again.
_WORDS = "CREATE VIRTUAL TABLE words USING fts5 (terms, content = '', tokenize = ascii, detail = none, columnsize = 0)"
_PAGES_MERGED_AT_ONCE = 64
_MESSAGES_AT_ONCE = 100


class Sqlite(Database):
    """The store in one SQLite file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        self._numbers: dict[str, int] = {}
        self._merging: set[int] = set()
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
            self.run("DROP TABLE IF EXISTS words")
            self.run(_WORDS)
            # With more, a few new segments would be preferred to a merge that is under way, and then left alone.
            self.run("INSERT INTO words (words, rank) VALUES ('usermerge', 2)")
            migrations.bring_up_to_date(self, found)
            self.run(f"PRAGMA user_version = {schema.FORMAT}")

    def create(self, table: str) -> None:
        # Without a rowid a table needs no second tree, but a row of over 1,000 bytes takes a whole page more.
        self.run(schema.creation(table) + ("" if table in schema.WITH_LONG_ROWS else " WITHOUT ROWID"))

    def changes(self, since: str) -> tuple[str, list[Any]]:
        """Only this process writes, so it asks just at its start and after a commit that failed."""
        return "", self.run(CHANGES.format("true"))

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            # On macOS a plain fsync leaves the data in the drive's cache. Elsewhere `fullfsync` changes nothing.
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")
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
    def transaction(self, *, alone: bool = True) -> Iterator[int]:
        if self._damage:
            raise self._damage
        self.run("BEGIN IMMEDIATE")
        try:
            yield time.time_ns()  # A row that is written as it was would not reach the disk, and prove nothing.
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
        self._tell_index(None, room, terms)

    def unindex(self, room: str, terms: dict[int, list[str]]) -> None:
        self._tell_index("delete", room, terms)

    def _tell_index(self, command: str | None, room: str, terms: dict[int, list[str]]) -> None:
        first = self._first_row(room)
        rows = [(command, first + seq, " ".join(words)) for seq, words in sorted(terms.items()) if words]
        for at in range(0, len(rows), _MESSAGES_AT_ONCE):
            chunk = rows[at : at + _MESSAGES_AT_ONCE]
            marks = ", ".join(["(?, ?, ?)"] * len(chunk))
            self.run(f"INSERT INTO words (words, rowid, terms) VALUES {marks}", *chain.from_iterable(chunk))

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

    def scrub_index(self, *, begin: bool) -> bool:
        # FTS5 keeps a deleted term until all its segments are merged. A negative number begins such a merge,
        # and would begin it again once anything has been added. A positive one goes on with it.
        if begin:
            self._merging = self._segments_to_merge()
        pages = -_PAGES_MERGED_AT_ONCE if begin else _PAGES_MERGED_AT_ONCE
        before = self._connection().total_changes
        self.run("INSERT INTO words (words, rank) VALUES ('merge', ?)", pages)
        was_idle = self._connection().total_changes - before < 2
        return was_idle or not self._merging <= self._segments()  # A merge drops all its inputs at its end.

    def _segments(self) -> set[int]:
        return {segment for (segment,) in self.run("SELECT DISTINCT segid FROM words_idx")}

    def _segments_to_merge(self) -> set[int]:
        if len(self._segments()) == 1:  # FTS5 would leave it alone, though it may hold deleted terms.
            for command in (None, "delete"):
                self.run("INSERT INTO words (words, rowid, terms) VALUES (?, 0, 'x')", command)
        return self._segments()

    def scrub_journal(self) -> bool:
        # Cutting the journal keeps every writer out while it waits for readers, so it must hardly wait at all.
        ((_, pages, copied),) = self.run("PRAGMA wal_checkpoint(PASSIVE)")
        if copied < pages:
            return False
        ((usual_wait,),) = self.run("PRAGMA busy_timeout")
        self.run("PRAGMA busy_timeout = 5")
        try:
            ((is_busy, _, _),) = self.run("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.run(f"PRAGMA busy_timeout = {usual_wait}")
        return not is_busy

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
