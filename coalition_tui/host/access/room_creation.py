"""A new host's owner and lobby, and the rooms that people create."""

import secrets

from coalition_tui.host.access import room_admin, tokens
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import execute
from coalition_tui.host.host import Host
from coalition_tui.host.records import HostRecord, Identity
from coalition_tui.protocol.commands import ChangeRoom, CreateRoom, SettingsChange
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import LOBBY, os_user_id
from coalition_tui.protocol.views import Room
from coalition_tui.room.settings import founding


async def found_host(host: Host) -> None:
    """Make the owner and the lobby if the database is new."""

    def work(batch: Batch) -> None:
        if batch.records.get(HostRecord, "host") is None:
            record = HostRecord(id=secrets.token_hex(8), owner=os_user_id())
            owner = Identity(id=record.owner, kind="human", name=record.owner, has_token=True)
            batch.put("host", record)
            batch.put(owner.id, owner)
            _found_lobby(host, batch, owner)

    await host.commits.catch_up()
    if host.records.get(HostRecord, "host") is None:
        await host.commits.write(work)


def _found_lobby(host: Host, batch: Batch, owner: Identity) -> None:
    _found_room(host, batch, owner, CreateRoom(id=LOBBY))
    execute(batch, Caller(owner.id, "human"), LOBBY, ChangeRoom(settings=SettingsChange(vault=True)))


async def renew_lobby(host: Host) -> None:
    """Commands go there unless told otherwise, so a host whose lobby was purged gets a new one."""

    def work(batch: Batch) -> None:
        if not room_admin.is_taken(batch, LOBBY):
            _found_lobby(host, batch, tokens.find_identity(batch.records, host.record.owner))

    if LOBBY not in host.rooms:
        await host.commits.write(work)


async def create_room(host: Host, caller: Caller, command: CreateRoom) -> Room:
    if caller.kind != "human":
        raise CoalitionError("forbidden", "Only a person can create a room.")
    host.quotas.check_storage(caller.id)
    return await host.write(
        caller, lambda batch: _found_room(host, batch, tokens.find_identity(batch.records, caller.id), command)
    )


def _found_room(host: Host, batch: Batch, founder: Identity, command: CreateRoom) -> Room:
    if room_admin.is_taken(batch, command.id):
        raise CoalitionError("room_exists", f"The room id {command.id!r} is taken. Choose another.")
    host.quotas.count_room(batch, founder.id, command.id)
    batch.remove_under(command.id)  # A purged room of that id may have had a late write.
    batch.list_room(batch.rulebook.fold.new_room(command.id))
    batch.append(command.id, founding(founder.author, command))
    return batch.rooms[command.id]
