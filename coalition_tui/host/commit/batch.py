"""One transaction, as the work inside it sees the host: everything committed, plus its own changes.

Where other processes write too, a name is locked when the work first touches it, and brought up to date then.
A room's id is such a name, and covers the records under `room/`. Any other record's name is its key.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from coalition_tui.host.commit.memory import NOT_BEGUN, Advance, Known, Memory, Rooms, Update, unread
from coalition_tui.host.records import HostRecord, R, Record, Records, Value
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft, Event, Payload
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Room
from coalition_tui.room.decide import ROOM_RULES, Rules
from coalition_tui.room.fold import Fold, RoomPart
from coalition_tui.room.holds import notices
from coalition_tui.store import purging, queries
from coalition_tui.store.database import Database
from coalition_tui.store.log_writer import LogWriter
from coalition_tui.store.queries import Head

_ROOM_NUMBERS = "room numbers"


class RecordedRefusal(CoalitionError):
    """A refusal that leaves a record.

    It is raised before anything is written. The host then writes what `record` does, and only that.
    """

    def record(self, batch: "Batch") -> None:
        raise NotImplementedError


class Locked(Exception):
    """Another process holds a name that the work needs."""

    def __init__(self, name: str, *, has_waited: bool) -> None:
        self.name = name
        self.has_waited = has_waited


class _LockingRooms(Mapping[str, Room]):
    """The rooms as a transaction sees them. Reading one takes its lock."""

    def __init__(self, rooms: Rooms, lock: Callable[[str], None]) -> None:
        self._rooms = rooms
        self._lock = lock

    def __getitem__(self, room_id: str) -> Room:
        self._lock(room_id)
        return self._rooms[room_id]

    def get(self, room_id: str, default: Any = None) -> Any:
        self._lock(room_id)
        return self._rooms.get(room_id, default)

    def __contains__(self, room_id: object) -> bool:
        return self.get(str(room_id)) is not None

    def values(self) -> Any:
        """A glance at all of them locks none."""
        return list(self._rooms.values())

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._rooms))

    def __len__(self) -> int:
        return len(self._rooms)


class _LockingRecords(Records):
    """The records as a transaction sees them. Reading one takes its lock."""

    def __init__(self, base: Records, lock: Callable[[str], None]) -> None:
        super().__init__(base)
        self._lock = lock

    def get(self, shape: type[R], key: str) -> R | None:
        # Once the host is founded, every command reads its record and none changes it.
        if shape is HostRecord and (host := self.glance(shape, key)):
            return host
        self._lock(key)
        return self.glance(shape, key)

    def all(self, shape: type[R], prefix: str = "") -> dict[str, R]:
        if prefix:
            self._lock(prefix)
        return super().all(shape, prefix)

    def set(self, kind: str, key: str, value: Value) -> None:
        self._lock(key)
        super().set(kind, key, value)


@dataclass(frozen=True)
class CommitHooks:
    """A feature's share in each commit. These run on the writer's thread, so they must touch nothing but the batch."""

    part: RoomPart[Any] | None = None
    rules: Rules = field(default_factory=dict)
    prepare: Callable[["Batch", Turn, Command], Command] = lambda batch, turn, command: command
    review: Callable[["Batch", Turn, Command], None] = lambda batch, turn, command: None
    """Sees each command that would change the room, and may refuse it."""
    after_event: Callable[["Batch", str, Payload], None] = lambda batch, room_id, payload: None
    instead_of_a_retry: Callable[[Room, list[int]], Command | None] = lambda room, orders: None
    """The command by which a failed run's orders are run again, if they are the feature's."""


class Rulebook:
    """The room's own rules together with those of the features."""

    def __init__(self, hooks: Sequence[CommitHooks] = ()) -> None:
        self.hooks = hooks
        self.fold = Fold([one.part for one in hooks if one.part])
        self.rules = dict(ROOM_RULES)
        for one in hooks:
            self.rules.update(one.rules)


class Batch:
    """One transaction. It lives on the writer's thread. The event loop sees nothing of it until it is on disk."""

    def __init__(
        self, database: Database, memory: Memory, rulebook: Rulebook, version: int, busy: set[str], stuck: set[str]
    ) -> None:
        """No lock is tried for a name that is `busy`, and none is waited for that is `stuck`."""
        self.database = database
        self.rulebook = rulebook
        self.version = version
        self.now = clock.now()
        self.calls: list[Activity] = []
        """Calls that began and ended inside this transaction."""
        self.writes = 0
        self.erasures = 0
        self._logs: dict[str, LogWriter] = {}
        self.other_sizes: Counter[tuple[str, str]] = Counter()
        """By room and member, the bytes that it adds outside its logs."""
        self._held: set[str] = set()
        self._known: Known = memory.known
        self._rooms = Rooms(self._known.rooms)
        self._advances: dict[str, Advance] = {}
        self._by_others = Records(memory.records)
        self._busy = busy
        self._stuck = stuck
        self.rooms: Mapping[str, Room] = _LockingRooms(self._rooms, self.lock)
        self.records: Records = _LockingRecords(self._by_others, self.lock)

    def lock(self, key: str) -> None:
        name = key.partition("/")[0]
        if not self.database.shared or name in self._held:
            return
        may_wait = not (self._held or name in self._stuck or name in self._busy)  # So no two wait for each other.
        if name in self._busy or not self.database.lock(name, wait=may_wait):
            raise Locked(name, has_waited=may_wait)
        self._held.add(name)
        _, heads, records = queries.changes(self.database, self._known.moment)
        self._by_others.update(unread(records))
        if advance := self._known.advance(self.database, self.rulebook.fold, name, heads.get(name, NOT_BEGUN)):
            self._advance(name, advance)

    def _advance(self, room_id: str, advance: Advance) -> None:
        self._advances[room_id] = advance
        if advance.room:
            self._rooms[room_id] = advance.room
        else:
            self._rooms.pop(room_id, None)

    def _head(self, room_id: str) -> Head:
        advance = self._advances.get(room_id)
        if advance:
            return advance.head
        return self._known.heads.get(room_id, NOT_BEGUN)

    def log(self, room_id: str) -> LogWriter:
        if room_id not in self._logs:
            self._logs[room_id] = LogWriter(self.database, self.rulebook.fold, self.rooms[room_id], self.version)
        return self._logs[room_id]

    def direct(self) -> Database:
        """For work that changes tables itself. Should it fail afterwards, the transaction is made again."""
        self.writes += 1
        return self.database

    def _lock_unlisted(self, room: Room) -> None:
        self.lock(room.id)
        if not room.seq:
            self.lock(_ROOM_NUMBERS)

    def unlisted_log(self, room: Room) -> LogWriter:
        """For a room that nobody sees yet. Whoever writes to it must flush it."""
        self._lock_unlisted(room)
        return LogWriter(self.direct(), self.rulebook.fold, room, self.version, is_listed=False)

    def list_room(self, room: Room) -> None:
        """From its next event on it is a room."""
        self._lock_unlisted(room)
        self.writes += 1
        self._rooms[room.id] = room

    def unlist(self, room_id: str) -> None:
        self.log(room_id).flush()
        del self._logs[room_id]
        purging.unlist(self.direct(), room_id, self.version)
        self._advance(room_id, Advance(Head(self._head(room_id).life + 1, 0), None, []))

    def append(self, room_id: str, drafts: Iterable[Draft]) -> list[Event]:
        """Give the drafts their place in the room's log, followed by any notice that they set off."""
        log = self.log(room_id)
        before = log.room
        events = []
        for draft in drafts:
            events.append(draft.as_event(log.room.seq + 1, self.now))
            self.writes += 1
            log.append(events[-1])
            self._rooms[room_id] = log.room
        if set_off := notices(before, log.room):
            self.append(room_id, set_off)
        return events

    def record_call(self, call: Activity) -> None:
        self.append(call.room, [Draft(SYSTEM, call)])
        self.calls.append(call)

    def put(self, key: str, record: Record) -> None:
        self.records.set(record.KIND, key, record)
        self.writes += 1

    def remove(self, shape: type[Record], key: str) -> None:
        self.records.set(shape.KIND, key, None)
        self.writes += 1

    def remove_under(self, room_id: str) -> None:
        """Every record of that room."""
        self.lock(room_id)
        for kind in self.records.kinds():
            for key in [key for key in self.records.keys(kind) if key.startswith(f"{room_id}/")]:
                self.records.set(kind, key, None)
                self.writes += 1

    def ask_for_scrub(self) -> None:
        """Note, durably, that erased text must still be removed from the database's files."""
        host = self.records.get(HostRecord, "host")
        if host and not self.database.shared:
            self.erasures += 1
            self.put("host", host.replace(unscrubbed=True))

    def sizes(self) -> Iterator[tuple[str, str, int]]:
        """The bytes that it has added, each number after its room and member."""
        for (room_id, member), size in self.other_sizes.items():
            yield room_id, member, size
        for room_id, log in self._logs.items():
            for member, size in log.sizes.items():
                yield room_id, member, size

    def flush(self) -> Update:
        for room_id, log in self._logs.items():
            log.flush()
            if log.appended:
                earlier = self._advances[room_id].news if room_id in self._advances else []
                head = self._head(room_id)._replace(seq=log.room.seq)
                self._advance(room_id, Advance(head, log.room, [*earlier, *log.appended]))
        changes = self.records.changes()
        self.database.put("records", [(kind, key, _body(value), self.version) for kind, key, value in changes])
        return Update(self._advances, changes)


def _body(value: Value) -> str | None:
    if isinstance(value, Record):
        return value.model_dump_json(exclude_defaults=True)
    return None
