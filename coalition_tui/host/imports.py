"""Importing an exported room. It arrives in pieces, and becomes a room in one transaction or not at all."""

import secrets
from itertools import count

from coalition_tui.host.batch import Batch
from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.orphans import end_of_lost_call
from coalition_tui.host.tokens import find_identity
from coalition_tui.host.witness import tool_event
from coalition_tui.protocol import limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft, Event
from coalition_tui.protocol.ids import numbered
from coalition_tui.protocol.views import Room
from coalition_tui.room.replay import Replay
from coalition_tui.room.settings import owner_joins
from coalition_tui.store import queries

# Pieces wait among the events, under a name that no room can have.
_STAGED = "import:"


async def begin(host: Host, caller: Caller) -> str:
    """Start an import. The host takes one at a time, so this drops any that was left unfinished."""
    host.require_owner(caller, "import a room")
    await host.commits.write(_drop_staged)
    return secrets.token_hex(8)


def _drop_staged(batch: Batch) -> None:
    batch.database.run("DELETE FROM events WHERE room LIKE ? AND room >= ?", f"{_STAGED}%", _STAGED)


async def stage(host: Host, caller: Caller, upload: str, events: list[Event]) -> None:
    host.require_owner(caller, "import a room")
    by_seq = {event.seq: event for event in events if 0 < event.seq <= limits.SEQ_MAX}
    rows = [(_STAGED + upload, seq, "staged", None, event.model_dump_json()) for seq, event in by_seq.items()]
    await host.commits.write(lambda batch: batch.database.put("events", rows))


async def finish(host: Host, caller: Caller, upload: str, total: int, asked_id: str | None) -> Room:
    host.require_owner(caller, "import a room")

    def work(batch: Batch) -> Room:
        room_id = _copy(batch, _STAGED + upload, total, asked_id)
        ends = [tool_event(end_of_lost_call(call)) for call in batch.rooms[room_id].running]
        owner = find_identity(batch.records, caller.id).author
        batch.append(room_id, [*ends, Draft(SYSTEM, p.RoomImported()), owner_joins(owner)])
        _drop_staged(batch)
        return batch.rooms[room_id]

    return await host.commits.write(work)


def _copy(batch: Batch, staged: str, total: int, asked_id: str | None) -> str:
    replay = Replay(batch.features.fold)
    room_id = ""
    for after in range(0, total, limits.PAGE_MAX):
        bodies = queries.events(batch.database, staged, after, min(limits.PAGE_MAX, total - after))
        if not bodies:
            break
        for body in bodies:
            event = replay.next(body)
            if event.seq == 1:
                created = p.RoomCreated.model_validate(event.data)
                ids = (numbered(asked_id or created.id, number) for number in count(1))
                room_id = next(free for free in ids if free not in batch.rooms)
                event = event.but(data=event.data | created.but(id=room_id).data())
            batch.writes += 1
            batch.log(room_id).append(event)
        log = batch.log(room_id)
        log.flush()
        log.appended.clear()  # Nobody follows this room yet, and a long log would not fit in memory.
        batch.rooms[room_id] = log.room
    if replay.room.seq != total:
        raise CoalitionError("bad_file", f"Only {replay.room.seq} of {total} events arrived. Import it again.")
    return room_id
