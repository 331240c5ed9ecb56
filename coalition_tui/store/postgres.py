"""PostgreSQL, which lets several host processes serve the same rooms.

A commit locks only the names that it touches, with advisory locks, and reads take none. Each row that others
must hear of carries the id of the transaction that wrote it. `NOTIFY` is only a doorbell: whoever hears it
reads the rows whose transactions had not ended when it last looked.
"""

import hashlib
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.words import Term
from coalition_tui.store import migrations, schema
from coalition_tui.store.database import CHANGES, Database

_OWN_TABLES = (
    "CREATE TABLE words (room TEXT, seq BIGINT, terms TSVECTOR, PRIMARY KEY (room, seq))",
    "CREATE INDEX words_by_term ON words USING gin (terms)",
    "CREATE TABLE coalition_format (version INTEGER)",
    f"INSERT INTO coalition_format VALUES ({schema.FORMAT})",
)
_OWN_INDEXES = (
    "CREATE INDEX records_by_version ON records (version)",
    "CREATE INDEX rooms_by_version ON rooms (version)",
)
# The server drops a process that froze while writing, or whose machine vanished, and so frees its locks.
_SESSION = """
    SET idle_in_transaction_session_timeout = '10s'; SET tcp_user_timeout = '10s';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') != 'remote_apply'
"""
_EVERYTHING = "everything"
_LOCK_WAIT = "100ms"
# A version from the future was copied from another database.
_WRITTEN_SINCE = (
    "(version >= txid_snapshot_xmax(?::txid_snapshot) AND version < txid_snapshot_xmax(txid_current_snapshot())"
    " OR version = ANY (ARRAY(SELECT txid_snapshot_xip(?::txid_snapshot))))"
)


class Postgres(Database):
    """The store on PostgreSQL."""

    shared = True
    like = "ILIKE"

    def __init__(self, address: str) -> None:
        self._address = address
        self._local = threading.local()
        self._connections: set[psycopg.Connection] = set()
        self._closed = threading.Event()
        self._locks = _Locks(self._connect)
        self._listener: threading.Thread | None = None
        # Advisory locks and channels belong to a whole database, in which each schema may hold another host.
        ((self._schema,),) = self.run(
            "SELECT coalesce((SELECT relnamespace::regnamespace FROM pg_class"
            " WHERE oid = to_regclass('coalition_format')), quote_ident(current_schema())::regnamespace)::text"
        )
        self._channel = f"coalition_{self._key('news')}"
        self._signature = secrets.token_hex(8)
        if self._format() < schema.FORMAT:
            with self.transaction():
                self._bring_up_to_date(self._format())

    def _key(self, name: str) -> int:
        return int.from_bytes(hashlib.sha256(f"coalition {self._schema} {name}".encode()).digest()[:7])

    def _format(self) -> int:
        sql = "SELECT 1 FROM pg_class WHERE relname = 'coalition_format' AND relnamespace = ?::regnamespace"
        if not self.run(sql, self._schema):
            return 0
        ((found,),) = self.run("SELECT version FROM coalition_format")
        schema.check_format(found, "The database")
        return int(found)

    def _bring_up_to_date(self, found: int) -> None:
        if found == schema.FORMAT:  # Another process was quicker.
            return
        migrations.bring_up_to_date(self, found)
        for statement in _OWN_INDEXES if found else (*_OWN_TABLES, *_OWN_INDEXES):
            self.run(statement)
        self.run("UPDATE coalition_format SET version = ?", schema.FORMAT)

    def create(self, table: str) -> None:
        self.run(schema.creation(table))

    def changes(self, since: str) -> tuple[str, list[Any]]:
        sql = CHANGES.format(_WRITTEN_SINCE if since else "true")
        moment = "SELECT '', txid_current_snapshot()::text, NULL, NULL, NULL"
        rows = self.run(f"{sql} UNION ALL {moment}", *[since] * sql.count("?"))
        (now,) = (key for kind, key, *_ in rows if kind == "")
        return now, [row for row in rows if row[0] != ""]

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
                if getattr(self._local, "writing", False) or not self._is_cut_off():
                    raise
                return self._fetch(sql, values)

    def _is_cut_off(self) -> bool:
        connection: psycopg.Connection | None = getattr(self._local, "connection", None)
        return connection is not None and connection.closed

    def _fetch(self, sql: str, values: tuple[Any, ...]) -> list[Any]:
        writing = getattr(self._local, "writing", False)
        connection = self._local.connection if writing else self._connection()
        cursor = connection.execute(sql.replace("?", "%s").encode(), values or None)
        while cursor.nextset():  # Of several statements, the last gives the rows.
            pass
        if cursor.description:
            return cursor.fetchall()
        return []

    @contextmanager
    def transaction(self, *, alone: bool = True) -> Iterator[int]:
        lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {lock}({self._key(_EVERYTHING)}); SELECT txid_current()"
        try:
            ((version,),) = self.run(begin)
            self._local.writing = True
            if alone:  # It may be a migration, with long pauses between its statements.
                self.run("SET LOCAL idle_in_transaction_session_timeout = '5min'")
            yield version
            # A commit that notifies holds a lock of the whole server until it is on disk, so that comes afterwards.
            self.run(f"COMMIT; NOTIFY {self._channel}, '{self._signature}'")
        except BaseException:
            with suppress(psycopg.Error, AttributeError):  # It may never have had a connection.
                self._local.connection.rollback()
            raise
        finally:
            self._local.writing = False

    def lock(self, name: str, *, wait: bool) -> bool:
        key = self._key(f"commit {name}")
        if not wait:
            return self.run(f"SELECT pg_try_advisory_xact_lock({key})") == [(True,)]
        waiting = f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'; SELECT pg_advisory_xact_lock({key})"
        with _explained(), suppress(psycopg.errors.LockNotAvailable):
            self._fetch(f"{waiting}; SET LOCAL lock_timeout TO DEFAULT", ())
            return True
        return False

    def unindex(self, room: str, terms: dict[int, list[str]]) -> None:
        """No query returns erased text afterwards. The server's own vacuum frees the old row versions."""
        self.run("DELETE FROM words WHERE room = ? AND seq = ANY (?::bigint[])", room, list(terms))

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

    def listen(self, on_commit: Callable[[], None]) -> None:
        self._listener = threading.Thread(target=self._listen, args=(on_commit,), daemon=True)
        self._listener.start()

    def _listen(self, on_commit: Callable[[], None]) -> None:
        while not self._closed.is_set():
            with suppress(psycopg.Error), self._connect() as connection:
                connection.execute(f"LISTEN {self._channel}")
                on_commit()  # Nothing is replayed to a listener that was away.
                while not self._closed.is_set():
                    rung = list(connection.notifies(timeout=0.25, stop_after=1))
                    if any(notice.payload != self._signature for notice in rung):
                        on_commit()
            self._closed.wait(0.25)

    def try_lock(self, name: str) -> bool:
        return self._locks.take(self._key(name))

    def unlock(self, name: str) -> None:
        self._locks.give_up(self._key(name))

    def is_locked(self, name: str) -> bool:
        return bool(
            self.run(
                "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted"
                " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
                " AND (classid::bigint << 32) + objid::bigint = ?",
                self._key(name),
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
