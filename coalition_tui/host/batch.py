"""One transaction, as the work inside it sees the host: everything committed, plus its own changes."""

from collections.abc import Iterable, Mapping

from coalition_tui.host.feature import Features
from coalition_tui.host.records import HostRecord, Record, Records
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft, Event
from coalition_tui.protocol.views import Room
from coalition_tui.room.holds import notices
from coalition_tui.store import queries
from coalition_tui.store.database import Database
from coalition_tui.store.log_writer import LogWriter, Stored

# A process that is further behind than this starts from the room's snapshot.
_CATCH_UP_EVENTS = 2000


class RecordedRefusal(CoalitionError):
    """It is raised before anything is written. The host then writes what `record` does, and only that."""

    def record(self, batch: "Batch") -> None:
        raise NotImplementedError


class Batch:
    """It lives on the writer's thread. The event loop sees nothing of it until it is on disk."""

    def __init__(
        self, database: Database, features: Features, rooms: Mapping[str, Room], records: Records, version: int
    ) -> None:
        self.database = database
        self.features = features
        self.version = version
        self.rooms = dict(rooms)
        self.records = Records(records)
        self.now = clock.now()
        self.news: dict[str, list[Stored]] = {}
        self.calls: list[Activity] = []
        """Calls that began and ended inside this transaction."""
        self.writes = 0
        self.erasures = 0
        self._logs: dict[str, LogWriter] = {}
        self._unwritten: dict[tuple[str, str], Record | None] = {}

    def catch_up(self) -> None:
        """Take in what was committed that this process has not seen: at its start, everything."""
        self.version, heads, records = queries.changes(self.database, self.version)
        self.records.update((kind, key, body) for (kind, key), body in records.items())
        for room_id, head in heads.items():
            room = self.rooms.get(room_id)
            news = self.news[room_id] = []
            if room is None or head - room.seq > _CATCH_UP_EVENTS:
                room = queries.load_room(self.database, self.features.fold, room_id, head)
            for body in queries.event_range(self.database, room_id, room.seq, head):
                news.append(Stored(Event.model_validate_json(body), body))
                room = self.features.fold.apply(room, news[-1].event)
            self.rooms[room_id] = room

    def log(self, room_id: str) -> LogWriter:
        if room_id not in self._logs:
            room = self.rooms.get(room_id) or self.features.fold.new_room(room_id)
            self._logs[room_id] = LogWriter(self.database, self.features.fold, room, self.version + 1)
        return self._logs[room_id]

    def append(self, room_id: str, drafts: Iterable[Draft]) -> list[Event]:
        """Give the drafts their place in the room's log, followed by any notice that they set off."""
        log = self.log(room_id)
        before = log.room
        events = []
        for draft in drafts:
            events.append(draft.as_event(log.room.seq + 1, self.now))
            self.writes += 1
            log.append(events[-1])
            self.rooms[room_id] = log.room
        if set_off := notices(before, log.room):
            self.append(room_id, set_off)
        return events

    def record_call(self, call: Activity) -> None:
        self.append(call.room, [Draft(SYSTEM, call)])
        self.calls.append(call)

    def put(self, key: str, record: Record) -> None:
        self._change(record.KIND, key, record)

    def remove(self, shape: type[Record], key: str) -> None:
        self._change(shape.KIND, key, None)

    def _change(self, kind: str, key: str, record: Record | None) -> None:
        self.writes += 1
        self.records.set(kind, key, record)
        self._unwritten[kind, key] = record

    def ask_for_scrub(self) -> None:
        """Note, durably, that erased text must still be removed from the database's files."""
        self.erasures += 1
        if host := self.records.get(HostRecord, "host"):
            self.put("host", host.but(unscrubbed=True))

    def flush(self) -> None:
        if not self.writes:
            return
        self.version += 1
        for room_id, log in self._logs.items():
            log.flush()
            if log.appended:
                self.news.setdefault(room_id, []).extend(log.appended)
        rows = [
            (kind, key, record and record.model_dump_json(exclude_defaults=True), self.version)
            for (kind, key), record in self._unwritten.items()
        ]
        self.database.put("records", rows)
