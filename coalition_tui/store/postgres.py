"""PostgreSQL, which lets several host processes serve the same rooms.

Transactions take one advisory lock, so commits are ordered just as on SQLite. `NOTIFY` is only a
doorbell: whoever hears it reads the tables.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.words import Term
from coalition_tui.store import migrations, schema
from coalition_tui.store.database import Database

_CHANNEL = "coalition"
_WORDS = (
    "CREATE TABLE words (room TEXT, seq BIGINT, terms TSVECTOR, PRIMARY KEY (room, seq))",
    "CREATE INDEX words_by_term ON words USING gin (terms)",
    "CREATE TABLE coalition_format (version INTEGER)",
    f"INSERT INTO coalition_format VALUES ({schema.FORMAT})",
)
# The server drops a process that froze while writing, or whose machine vanished, and so frees its locks.
_SESSION = """
    SET idle_in_transaction_session_timeout = '30s'; SET synchronous_commit = on;
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3
"""


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"coalition {name}".encode()).digest()[:7])


class Postgres(Database):
    shared = True
    like = "ILIKE"

    def __init__(self, address: str) -> None:
        self._address = address
        self._local = threading.local()
        self._connections: set[psycopg.Connection] = set()
        self._closed = threading.Event()
        self._locks = _Locks(self._connect)
        self._listener: threading.Thread | None = None
        with self.transaction():
            if self.run("SELECT to_regclass('coalition_format')") == [(None,)]:
                for statement in (*schema.statements(), *_WORDS):
                    self.run(statement)
            ((found,),) = self.run("SELECT version FROM coalition_format")
            schema.check_format(found, "The database")
            if found < schema.FORMAT:
                migrations.migrate(self, found)
                self.run("UPDATE coalition_format SET version = ?", schema.FORMAT)

    def _connect(self) -> psycopg.Connection:
        connection = psycopg.connect(
            self._address,
            autocommit=True,
            connect_timeout=5,
            client_encoding="utf8",
            application_name="coalition",
            keepalives_idle=5,
            keepalives_interval=2,
            keepalives_count=3,
            tcp_user_timeout=15_000,
        )
        connection.execute(_SESSION)
        return connection

    def _connection(self) -> psycopg.Connection:
        connection: psycopg.Connection | None = getattr(self._local, "connection", None)
        if connection is None or connection.closed:
            self._connections -= {connection}
            connection = self._local.connection = self._connect()
            self._connections.add(connection)
        return connection

    def run(self, sql: str, *values: Any) -> list[Any]:
        with _explained():
            try:
                return self._fetch(sql, values)
            except psycopg.OperationalError:
                # A connection that sat idle through a restart of the server fails once. Outside a
                # transaction only reads and BEGIN are run, and those are safe to repeat.
                if getattr(self._local, "writing", False):
                    raise
                return self._fetch(sql, values)

    def _fetch(self, sql: str, values: tuple[Any, ...]) -> list[Any]:
        writing = getattr(self._local, "writing", False)
        connection = self._local.connection if writing else self._connection()
        cursor = connection.execute(sql.replace("?", "%s").encode(), values or None)
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        self._local.writing = True
        try:
            self.run(f"SELECT pg_advisory_xact_lock({_lock_key('write')})")
            yield
            self.run(f"NOTIFY {_CHANNEL}; COMMIT")
        except BaseException:
            with suppress(psycopg.Error):
                self._local.connection.rollback()
            raise
        finally:
            self._local.writing = False

    def index(self, room: str, terms: dict[int, list[str]]) -> None:
        self.run(
            "INSERT INTO words SELECT ?, seq, array_to_tsvector(string_to_array(terms, ' '))"
            " FROM unnest(?::bigint[], ?::text[]) AS given (seq, terms)"
            " ON CONFLICT (room, seq) DO UPDATE SET terms = excluded.terms",
            room,
            list(terms),
            [" ".join(words) for words in terms.values()],
        )

    def matching(self, room: str, terms: list[Term], after: int, before: int, limit: int) -> list[int]:
        rows = self.run(
            "SELECT seq FROM words WHERE room = ? AND terms @@ ?::tsquery AND seq > ? AND seq < ?"
            " ORDER BY seq DESC LIMIT ?",
            room,
            " & ".join(f"'{term.text}':*" if term.prefix else f"'{term.text}'" for term in terms),
            after,
            before,
            limit,
        )
        return [seq for (seq,) in rows]

    def scrub(self) -> bool:
        """No query returns erased text. The server's own vacuum frees the old row versions."""
        return True

    def listen(self, on_commit: Callable[[], None]) -> None:
        self._listener = threading.Thread(target=self._listen, args=(on_commit,), daemon=True)
        self._listener.start()

    def _listen(self, on_commit: Callable[[], None]) -> None:
        while not self._closed.is_set():
            with suppress(psycopg.Error), self._connect() as connection:
                connection.execute(f"LISTEN {_CHANNEL}")
                on_commit()  # Nothing is replayed to a listener that was away.
                while not self._closed.is_set():
                    if list(connection.notifies(timeout=0.25, stop_after=1)):
                        on_commit()
            self._closed.wait(0.25)

    def try_lock(self, name: str) -> bool:
        return self._locks.take(_lock_key(name))

    def unlock(self, name: str) -> None:
        self._locks.give_up(_lock_key(name))

    def is_locked(self, name: str) -> bool:
        return bool(
            self.run(
                "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted"
                " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
                " AND (classid::bigint << 32) + objid::bigint = ?",
                _lock_key(name),
            )
        )

    def close(self) -> None:
        self._closed.set()
        if self._listener:
            self._listener.join(timeout=6)
        self._locks.close()
        while self._connections:
            self._connections.pop().close()


class _Locks:
    """Session locks on a connection of their own. When that connection is lost, so are they."""

    def __init__(self, connect: Callable[[], psycopg.Connection]) -> None:
        self._connect = connect
        self._connection: psycopg.Connection | None = None
        self._held: set[int] = set()
        self._mutex = threading.Lock()

    def take(self, key: int) -> bool:
        with self._mutex, _explained():
            if self._connection is None or self._connection.closed:
                self._held.clear()
                self._connection = self._connect()
            # Session locks stack, so one that is held is only checked to be still there.
            sql = "SELECT true" if key in self._held else f"SELECT pg_try_advisory_lock({key})"
            if self._connection.execute(sql.encode()).fetchone() == (True,):
                self._held.add(key)
            return key in self._held

    def give_up(self, key: int) -> None:
        with self._mutex, suppress(psycopg.Error):
            if self._connection and key in self._held:
                self._held.remove(key)
                self._connection.execute("SELECT pg_advisory_unlock(%s)", [key])

    def close(self) -> None:
        if self._connection:
            self._connection.close()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.DiskFull as error:
        raise CoalitionError("disk_full", "The database's disk is full, so nothing was stored.") from error
    except psycopg.Error as error:
        # The first line names the cause. Later ones can quote the values of a statement.
        reason = str(error).partition("\n")[0]
        lost = isinstance(error, psycopg.OperationalError) or error.sqlstate in ("25P03", "25006")
        raise CoalitionError("unavailable" if lost else "internal", f"PostgreSQL: {reason}.") from error
