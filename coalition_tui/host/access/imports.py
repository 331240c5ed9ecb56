"""Importing an exported room. It arrives in pieces, and is copied in short steps while nobody can see it.

The last step makes it a room. Until then any failure, or a crash, has it erased again.
"""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count

from coalition_tui.host.access import room_admin
from coalition_tui.host.access.tokens import find_identity
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import tool_event
from coalition_tui.host.orphans import end_of_lost_call
from coalition_tui.host.records import Unlisted, Upload
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft, Event
from coalition_tui.protocol.ids import numbered
from coalition_tui.protocol.views import Room
from coalition_tui.room.replay import Replay
from coalition_tui.room.settings import owner_joins
from coalition_tui.store import queries
from coalition_tui.store.database import Database

# Pieces wait among the events, under a name that no room can have.
_STAGED = "import:"
_UPLOAD = "import"
_ABANDONED_SECONDS = 600
_EVENTS_AT_ONCE = 100
_CHARACTERS_AT_ONCE = 100_000


async def begin(host: Host, caller: Caller) -> str:
    """Start an import. The host takes one at a time, so this drops any that was left unfinished."""
    host.require_owner(caller, "import a room")
    await _drop_all_staged(host)
    return secrets.token_hex(8)


async def drop_if_abandoned(host: Host) -> None:
    upload = host.records.get(Upload, _UPLOAD)
    if upload and not host.importing and clock.seconds_between(upload.at, clock.now()) > _ABANDONED_SECONDS:
        await _drop_all_staged(host)


async def _drop_all_staged(host: Host) -> None:
    while await host.commits.write(_drop_some_staged):
        pass
    await host.scrubber.scrub()


def _drop_some_staged(batch: Batch) -> bool:
    batch.lock(_UPLOAD)
    sql = "SELECT room, seq FROM events WHERE room >= ? AND room < ? AND room LIKE ? ORDER BY room, seq LIMIT 1"
    for staged, seq in batch.database.run(sql, _STAGED, f"{_STAGED}g", f"{_STAGED}%"):
        _drop_staged(batch, staged, seq + _EVENTS_AT_ONCE)
        return True
    if batch.records.get(Upload, _UPLOAD):
        batch.remove(Upload, _UPLOAD)
        batch.ask_for_scrub()
    return False


def _drop_staged(batch: Batch, staged: str, through: int) -> None:
    batch.direct().run("DELETE FROM events WHERE room = ? AND seq <= ?", staged, through)


async def stage(host: Host, caller: Caller, upload: str, events: list[Event]) -> None:
    host.require_owner(caller, "import a room")
    by_seq = {event.seq: event for event in events if 0 < event.seq <= limits.SEQ_MAX}
    for piece in _in_steps(list(by_seq.values())):
        await host.commits.write(partial(_stage, _STAGED + upload, piece))


def _stage(staged: str, events: list[Event], batch: Batch) -> None:
    batch.put(_UPLOAD, Upload(at=batch.now))
    batch.direct().put("events", [(staged, one.seq, "staged", None, one.model_dump_json(), None) for one in events])


def _in_steps(events: list[Event]) -> Iterator[list[Event]]:
    step: list[Event] = []
    characters = 0
    for event in events:
        step.append(event)
        characters += len(str(event.data.get("text")))
        if len(step) == _EVENTS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield step
            step = []
            characters = 0
    if step:
        yield step


async def finish(host: Host, caller: Caller, upload: str, total: int, asked_id: str | None) -> Room:
    host.require_owner(caller, "import a room")
    if upload in host.importing:
        raise CoalitionError("conflict", "That import is being finished already.")
    host.importing.add(upload)
    copy = _Copy(host, upload, asked_id)
    try:
        await copy.run(total)
        return await host.commits.write(partial(copy.list_room, caller))
    except CoalitionError as error:
        with suppress(CoalitionError):
            await room_admin.erase(host, copy.room.id, copy.importer)
            if error.code == "bad_file":
                await _drop_all_staged(host)
        raise
    finally:
        host.importing.remove(upload)


class _Copy:
    """The copying of one staged export into a room that is not listed yet."""

    def __init__(self, host: Host, upload: str, asked_id: str | None) -> None:
        self.importer = f"{host.process} {upload}"
        self.room = host.features.fold.new_room("")
        self._host = host
        self._staged = _STAGED + upload
        self._asked_id = asked_id
        self._replay = Replay(host.features.fold)
        self._bytes = 0

    async def run(self, total: int) -> None:
        commits = self._host.commits
        while events := await commits.read(self._next_events, total):
            for step in _in_steps(events):
                self.room, size = await commits.write(partial(self._append, step))
                self._bytes += size
        if self.room.seq != total:
            raise CoalitionError("bad_file", f"Only {self.room.seq} of {total} events arrived. Import it again.")

    def _next_events(self, database: Database, total: int) -> list[Event]:
        after = self._replay.room.seq
        bodies = queries.events(database, self._staged, after, min(_EVENTS_AT_ONCE, total - after))
        return [self._replay.next(body) for body in bodies]

    def _append(self, events: list[Event], batch: Batch) -> tuple[Room, int]:
        room = self.room
        batch.put(_UPLOAD, Upload(at=batch.now))
        if not queries.events(batch.database, self._staged, room.seq, 1):
            raise CoalitionError("conflict", "Another request has finished that import, or begun a new one.")
        if room.seq:
            self._check_still_ours(batch)
        else:
            created = p.RoomCreated.model_validate(events[0].data)
            room = room.replace(id=self._take_id(batch, self._asked_id or created.id))
            events = [events[0].replace(data=events[0].data | created.replace(id=room.id).data()), *events[1:]]
        log = batch.unlisted_log(room)
        for event in events:
            log.append(event)
        log.flush()
        _drop_staged(batch, self._staged, log.room.seq)
        return log.room, log.sizes.total()

    def _take_id(self, batch: Batch, wanted: str) -> str:
        ids = (numbered(wanted, number) for number in count(1))
        room_id = next(free for free in ids if not room_admin.is_taken(batch, free))
        batch.remove_under(room_id)
        batch.put(f"{room_id}/", Unlisted(importer=self.importer))
        return room_id

    def _check_still_ours(self, batch: Batch) -> None:
        if batch.records.get(Unlisted, f"{self.room.id}/") != Unlisted(importer=self.importer):
            raise CoalitionError("conflict", "The import was cut off, and nothing was imported. Import it again.")

    def list_room(self, caller: Caller, batch: Batch) -> Room:
        self._check_still_ours(batch)
        owner = find_identity(batch.records, caller.id).author
        self._host.quotas.count_room(batch, caller.id, self.room.id)
        batch.remove(Unlisted, f"{self.room.id}/")
        batch.remove(Upload, _UPLOAD)
        batch.list_room(self.room)
        batch.other_sizes[self.room.id, caller.id] += self._bytes
        ends = [tool_event(end_of_lost_call(call)) for call in self.room.running]
        batch.append(self.room.id, [*ends, Draft(SYSTEM, p.RoomImported()), owner_joins(owner)])
        return batch.rooms[self.room.id]
