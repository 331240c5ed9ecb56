"""What the host's owner can do to any room, also one that they are not in: list, archive and purge it."""

from collections import Counter
from functools import partial

from coalition_tui.host.access.tokens import find_identity
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.live import quotas
from coalition_tui.host.records import Closed, Invitation, Token, Unlisted, Usage
from coalition_tui.host.work_records import WorkCounter
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.views import HeldRoom
from coalition_tui.store import purging


async def all_rooms(host: Host, caller: Caller) -> list[HeldRoom]:
    host.require_owner(caller, "list, archive or purge every room")
    await host.quotas.measure_work()
    founders = {room: person for person, usage in host.records.all(Usage).items() for room in usage.founded}
    stored: Counter[str] = Counter()
    for person in host.quotas.people:
        stored.update(host.quotas.stored(person))
    return [
        HeldRoom(
            id=room.id,
            name=room.name,
            archived=room.archived,
            founder=founders.get(room.id),
            members=len(room.members),
            events=room.seq,
            bytes=max(0, stored[room.id]),
        )
        for _, room in sorted(host.rooms.items())
    ]


async def archive(host: Host, caller: Caller, room_id: str, *, archived: bool) -> None:
    host.require_owner(caller, "archive a room that they do not own")

    def work(batch: Batch) -> None:
        room = batch.rooms[room_id]
        if archived:
            batch.put(f"{room_id}/", Closed())
        else:
            batch.remove(Closed, f"{room_id}/")
        if room.archived != archived:
            owner = find_identity(batch.records, caller.id).author
            said = f"{caller.id}, who owns the host, {'archived' if archived else 'reopened'} the room."
            batch.append(room_id, [Draft(owner, p.RoomChanged(archived=archived)), p.announcement(said)])

    await host.write(caller, work)


async def purge(host: Host, caller: Caller, room_id: str) -> None:
    """The room is gone with the first commit. If the host stops before its rows are, it goes on at its next start."""
    host.require_owner(caller, "purge a room")

    def work(batch: Batch) -> None:
        batch.unlist(room_id)
        batch.remove_under(room_id)
        batch.remove(WorkCounter, room_id)
        for key, token in batch.records.all(Token).items():
            if token.room == room_id:
                batch.remove(Token, key)
        for key, invitation in batch.records.all(Invitation).items():
            if invitation.room == room_id:
                batch.remove(Invitation, key)
        quotas.forget_room(batch, room_id)
        batch.put(f"{room_id}/", Unlisted())

    await host.write(caller, work)
    await erase(host, room_id)


def is_taken(batch: Batch, room_id: str) -> bool:
    return room_id in batch.rooms or batch.records.get(Unlisted, f"{room_id}/") is not None


async def erase(host: Host, room_id: str, importer: str | None = None) -> None:
    """Erase the rows of a room that is not listed: one that was purged, or that this importer has given up."""
    while await host.commits.write(partial(_erase_some, room_id, importer)):
        pass
    await host.scrubber.scrub()


def _erase_some(room_id: str, importer: str | None, batch: Batch) -> bool:
    unlisted = batch.records.get(Unlisted, f"{room_id}/")
    if unlisted is None or unlisted.importer not in (None, importer):
        return False
    if unlisted.importer:  # Should it be alive after all, it stops at its next step.
        batch.put(f"{room_id}/", Unlisted())
    if purging.erase_some(batch.direct(), room_id):
        return True
    batch.remove(Unlisted, f"{room_id}/")
    batch.ask_for_scrub()
    return False


async def erase_leftovers(host: Host) -> None:
    """What a process that has died was importing or purging."""
    for key, unlisted in host.records.all(Unlisted).items():
        room_id = key.removesuffix("/")
        if not await _is_being_imported(host, unlisted):
            await erase(host, room_id, unlisted.importer)


async def _is_being_imported(host: Host, unlisted: Unlisted) -> bool:
    process, _, upload = (unlisted.importer or "").partition(" ")
    if process in ("", host.process):
        return upload in host.importing
    return await host.commits.read(lambda database: database.is_locked(f"process {process}"))
