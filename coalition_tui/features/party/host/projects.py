"""A party for one room: its id is a domain, and the owner's agents in it have authority there."""

from typing import TYPE_CHECKING

from coalition_tui.features.party.host.keeper import Keeper
from coalition_tui.features.party.shapes import Recalled
from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.records import Record
from coalition_tui.protocol.commands import ChangeRoom, SettingsChange
from coalition_tui.protocol.views import Room

if TYPE_CHECKING:
    from coalition_tui.features.party.vault.vault import Vault


class RoomParty(Record):
    """Under the id of a room that has a party of its own."""

    KIND = "room party"


def _own_agents(host: Host, room: Room) -> list[str]:
    owned = [one for one in room.members if one.kind == "agent" and one.owner == host.record.owner]
    return [one.id for one in owned if not one.hosted and one.role != "viewer"]


async def give_a_party(host: Host, keeper: Keeper, caller: Caller, room: Room) -> None:
    from coalition_tui.features.party.vault.members import set_up_for_a_room

    host.require_owner(caller, "give a room a party")
    await keeper.write(lambda vault: set_up_for_a_room(vault, room.id, _own_agents(host, room)))
    await host.run(caller, room.id, ChangeRoom(settings=SettingsChange(vault=True)))
    await host.write(caller, lambda batch: batch.put(f"{room.id}/", RoomParty()))


async def recall_for(host: Host, keeper: Keeper, caller: Caller, room: Room, order: str) -> Recalled:
    """An agent that has come since the party was made joins it now."""
    if not (room.settings.vault and keeper.folder.is_dir()):
        return Recalled(has_a_party=False)
    from coalition_tui.features.party.vault import members, recall

    parties = {other for other in host.rooms if host.records.get(RoomParty, f"{other}/")}
    domain = room.id if room.id in parties else None
    may_join = domain and caller.id in _own_agents(host, room)
    if may_join and caller.id not in await keeper.read(lambda vault: vault.sheet_files()):
        await keeper.write(lambda vault: members.enrol(vault, caller.id, room.id))

    def look(vault: "Vault") -> Recalled:
        if not recall.has_a_party(vault):
            return Recalled(has_a_party=False)
        present = {*(one.id for one in room.members), *vault.people()}
        return Recalled(
            has_a_party=True, lines=recall.recall(vault, order, recall.Scope(domain, parties - {room.id}, present))
        )

    return await keeper.read(look)
