"""Routes for the vault, through a room that shares it. The vault's own code loads at their first use."""

from typing import TYPE_CHECKING, Annotated, NamedTuple

from fastapi import Query, Request
from pydantic import Field

from coalition_tui.features.hosted.models import Model
from coalition_tui.features.party.host import projects
from coalition_tui.features.party.host.keeper import Keeper
from coalition_tui.features.party.host.shared_keys import SharedKeys
from coalition_tui.features.party.shapes import (
    Changes,
    Hearing,
    Merge,
    NewFact,
    NewSheet,
    PartyView,
    Recalled,
    SetUp,
    Sheet,
    Verdict,
    WholeNote,
)
from coalition_tui.host.access import tokens
from coalition_tui.host.records import Identity
from coalition_tui.protocol import limits
from coalition_tui.protocol.clock import Stamp
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import HOST_ID, Id, parse_id
from coalition_tui.protocol.shape import Input, at_most
from coalition_tui.server.http.routing import room_of, router, service_of
from coalition_tui.server.services import behind

if TYPE_CHECKING:
    from coalition_tui.features.party.vault.vault import Vault

routes = router("party", "/v1/rooms/{room}/party")
_Named = Annotated[str, Query(min_length=1, max_length=1000)]


class Party(NamedTuple):
    """What the party's routes work with."""

    keeper: Keeper
    keys: SharedKeys
    model: Model


def _for_member(request: Request, room: str) -> tuple[Keeper, bool]:
    """The keeper, and whether the caller is the vault's person."""
    services, caller = behind(request)
    keeper = service_of(request, Party).keeper
    keeper.room_with_vault(caller, room)
    return keeper, caller.id == services.host.record.owner


def _for_owner(request: Request, room: str) -> Keeper:
    services, caller = behind(request)
    service_of(request, Party).keeper.room_with_vault(caller, room)
    services.host.require_owner(caller, "run the party")
    return service_of(request, Party).keeper


@routes.get("")
async def read_party(request: Request, room: str, q: Annotated[str, Query(max_length=limits.QUERY)] = "") -> PartyView:
    """Members, strangers and disputes, with the newest notes or those that `q` finds."""
    from coalition_tui.features.party.vault.lookup import search
    from coalition_tui.features.party.vault.overview import overview
    from coalition_tui.features.party.vault.own_affairs import answers_about_the_party

    keeper, is_the_person = _for_member(request, room)

    def look(vault: "Vault") -> PartyView:
        waiting = overview(vault, is_the_person=is_the_person)
        found = search(vault, q, limits.PAGE_MAX)
        folder = str(keeper.folder) if is_the_person else ""
        answers = answers_about_the_party(vault, q) if q.strip("* ") else []
        return PartyView(**dict(waiting), **dict(found), folder=folder, about_the_party=answers)

    return await keeper.read(look)


@routes.post("/here", status_code=204)
async def give_a_party(request: Request, room: str) -> None:
    """Share the vault with this room, and make the host's owner's agents in it a party, now and as they come."""
    host, found = room_of(request, room)
    await projects.give_a_party(host, service_of(request, Party).keeper, behind(request)[1], found)


class Order(Input):
    """The words for which facts are wanted."""

    text: Annotated[str, Field(max_length=limits.QUERY)]


@routes.post("/recall")
async def recall(request: Request, room: str, body: Order) -> Recalled:
    """The few facts that a runner puts into its agent's prompt."""
    host, found = room_of(request, room)
    return await projects.recall_for(host, service_of(request, Party).keeper, behind(request)[1], found, body.text)


@routes.get("/note")
async def read_note(request: Request, room: str, name: _Named) -> WholeNote:
    """One note, and what links to it. Only the host's owner gets its secrets."""
    from coalition_tui.features.party.vault.lookup import whole_note

    keeper, is_the_person = _for_member(request, room)
    return await keeper.read(lambda vault: whole_note(vault, name, is_the_person=is_the_person))


@routes.get("/dispute")
async def read_dispute(request: Request, room: str, note: _Named, field: _Named) -> Hearing:
    from coalition_tui.features.party.vault.lookup import hearing

    keeper, is_the_person = _for_member(request, room)
    return await keeper.read(lambda vault: hearing(vault, note, field, is_the_person=is_the_person))


@routes.get("/changes")
async def read_changes(request: Request, room: str, since: Stamp | None = None) -> Changes:
    from coalition_tui.features.party.vault.overview import changes

    return await _for_member(request, room)[0].read(lambda vault: changes(vault, since))


class Merging(Input):
    """The person's answer to whether two notes are one thing."""

    note: Annotated[str, Field(max_length=1000)]
    into: Annotated[str, Field(max_length=1000)]
    same: Annotated[bool, Field(description="False keeps them apart, and ends the offer")] = True


@routes.post("/merge", status_code=204)
async def merge_notes(request: Request, room: str, body: Merging) -> None:
    """Put one note into another, with all of its history."""
    from coalition_tui.features.party.vault import merging

    act = merging.merge if body.same else merging.keep_apart
    await _for_owner(request, room).write(lambda vault: act(vault, Merge(note=body.note, into=body.into)))


@routes.post("/facts")
async def record_fact(request: Request, room: str, body: NewFact) -> Verdict:
    """From the host's owner this is the person's word, and so also rules on a dispute."""
    from coalition_tui.features.party.vault.episodes import Told, report_fact

    services, caller = behind(request)
    service_of(request, Party).keeper.room_with_vault(caller, room, writes=True)
    if caller.kind != "human":
        raise CoalitionError("forbidden", "An agent reports with its `remember` tool.")
    services.host.rate.charge(caller)
    return await service_of(request, Party).keeper.write(
        lambda vault: report_fact(vault, *service_of(request, Party).keeper.speaker(vault, caller), Told(fact=body))
    )


@routes.put("/config", status_code=204)
async def set_up(request: Request, room: str, body: SetUp) -> None:
    from coalition_tui.features.party.vault import members

    keeper = _for_owner(request, room)
    host = behind(request)[0].host
    if body.human != host.record.owner and host.records.get(Identity, body.human):
        raise CoalitionError("id_taken", f"{body.human!r} is another member's id on this host.")
    await keeper.write(lambda vault: members.set_up(vault, body))


@routes.post("/members")
async def add_member(request: Request, room: str, body: NewSheet) -> Sheet:
    """Add a member, or approve a stranger. What is left out comes from its introduction."""
    from coalition_tui.features.party.vault import members

    keeper = _for_owner(request, room)
    if not keeper.is_owners(body.id):
        raise CoalitionError("id_taken", f"{body.id!r} is a person, or someone else's agent, so it can have no sheet.")
    return await keeper.write(lambda vault: members.approve(vault, body))


@routes.delete("/introductions/{id}", status_code=204)
async def dismiss(request: Request, room: str, id: str) -> None:
    from coalition_tui.features.party.vault import members

    await _for_owner(request, room).write(lambda vault: members.dismiss(vault, parse_id(id)))


@routes.post("/members/{id}/retire", status_code=204)
async def retire(request: Request, room: str, id: str) -> None:
    """Empty its authority and revoke its token. Its sheet stays."""
    from coalition_tui.features.party.vault import members

    (services, caller) = behind(request)
    keeper = _for_owner(request, room)
    await keeper.write(lambda vault: members.retire(vault, parse_id(id)))
    if keeper.is_owners(parse_id(id)) and services.host.records.get(Identity, parse_id(id)):
        await tokens.revoke(services.host, caller, parse_id(id))


class Sleep(Input):
    """A request to consolidate one episode."""

    episode: Annotated[str | None, Field(max_length=1000, description="Left out, this ends the sleep")] = None


@routes.post("/sleep")
async def sleep(request: Request, room: str, body: Sleep) -> list[Verdict]:
    """Consolidate one episode of the inbox. At the end, call it with none to write the handbook."""
    from coalition_tui.features.party.sleep import consolidate, wake_up

    services = behind(request)[0]
    keeper = _for_owner(request, room)
    if body.episode is None:
        await keeper.write(wake_up)
        return []
    observe = services.host.recorder.observe
    return await consolidate(
        keeper.write,
        body.episode,
        service_of(request, Party).model,
        lambda: observe(room.lower(), HOST_ID, "model:curate"),
    )


class NewKey(Input):
    """A request for a shared agent key."""

    allow: Annotated[list[Id], at_most(100, description="The party members that it may speak as")] = []


@routes.post("/keys")
async def issue_key(request: Request, room: str, body: NewKey) -> dict[str, str]:
    services, caller = behind(request)
    return {
        "key": await service_of(request, Party).keys.issue(caller, room, body.allow),
        "url": f"{services.base_url(request)}/mcp",
    }


@routes.delete("/keys")
async def revoke_keys(request: Request, room: str) -> dict[str, int]:
    caller = behind(request)[1]
    return {"revoked": await service_of(request, Party).keys.revoke(caller, room)}
