"""Routes for the vault, through a room that shares it. The vault's own code loads at their first use."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import Field

from coalition_tui.agents.keeper import Keeper
from coalition_tui.doors.routing import router
from coalition_tui.doors.services import behind
from coalition_tui.host import tokens
from coalition_tui.host.records import Identity
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import HOST_SEAT, Id, parse_id
from coalition_tui.protocol.party import NewFact, NewSheet, PartyView, SetUp, Sheet, Verdict
from coalition_tui.protocol.shape import Input

routes = router("party", "/v1/rooms/{room}/party")


def _for_owner(request: Request, room: str) -> Keeper:
    services, caller = behind(request)
    services.keeper.room_with_vault(caller, room)
    services.host.require_owner(caller, "run the party")
    return services.keeper


@routes.get("")
async def read_party(request: Request, room: str, q: Annotated[str, Query(max_length=limits.QUERY)] = "") -> PartyView:
    """Members, strangers and disputes, with the newest notes or those that `q` finds."""
    from coalition_tui.party.lookup import overview, search

    services, caller = behind(request)
    services.keeper.room_with_vault(caller, room)
    folder = str(services.keeper.folder) if caller.id == services.host.record.owner else ""
    return await services.keeper.read(
        lambda vault: PartyView(**dict(overview(vault)), **dict(search(vault, q, limits.PAGE_MAX)), folder=folder)
    )


@routes.post("/facts")
async def record_fact(request: Request, room: str, body: NewFact) -> Verdict:
    """From the host's owner this is the person's word, and so also rules on a dispute."""
    from coalition_tui.party.episodes import report_fact

    services, caller = behind(request)
    services.keeper.room_with_vault(caller, room, writes=True)
    if caller.kind != "human":
        raise CoalitionError("forbidden", "An agent reports with its `remember` tool.")
    services.host.rate.charge(caller)
    return await services.keeper.write(lambda vault: report_fact(vault, *services.keeper.speaker(vault, caller), body))


@routes.put("/config", status_code=204)
async def set_up(request: Request, room: str, body: SetUp) -> None:
    from coalition_tui.party import members

    keeper, host = _for_owner(request, room), behind(request)[0].host
    if body.human != host.record.owner and host.records.get(Identity, body.human):
        raise CoalitionError("id_taken", f"{body.human!r} is another member's id on this host.")
    await keeper.write(lambda vault: members.set_up(vault, body))


@routes.post("/members")
async def add_member(request: Request, room: str, body: NewSheet) -> Sheet:
    """Add a member, or approve a stranger. What is left out comes from its introduction."""
    from coalition_tui.party import members

    keeper = _for_owner(request, room)
    if not keeper.is_owners(body.id):
        raise CoalitionError("id_taken", f"{body.id!r} is a person, or someone else's agent, so it can have no sheet.")
    return await keeper.write(lambda vault: members.approve(vault, body))


@routes.delete("/introductions/{id}", status_code=204)
async def dismiss(request: Request, room: str, id: str) -> None:
    from coalition_tui.party import members

    await _for_owner(request, room).write(lambda vault: members.dismiss(vault, parse_id(id)))


@routes.post("/members/{id}/retire", status_code=204)
async def retire(request: Request, room: str, id: str) -> None:
    """Empty its authority and revoke its token. Its sheet stays."""
    from coalition_tui.party import members

    (services, caller), keeper = behind(request), _for_owner(request, room)
    await keeper.write(lambda vault: members.retire(vault, parse_id(id)))
    if keeper.is_owners(parse_id(id)) and services.host.records.get(Identity, parse_id(id)):
        await tokens.revoke(services.host, caller, parse_id(id))


class Sleep(Input):
    episode: Annotated[str | None, Field(max_length=1000, description="Left out, this ends the sleep")] = None


@routes.post("/sleep")
async def sleep(request: Request, room: str, body: Sleep) -> list[Verdict]:
    """Consolidate one episode of the inbox. At the end, call it with none to write the handbook."""
    from coalition_tui.agents.sleep import consolidate, wake_up

    services, keeper = behind(request)[0], _for_owner(request, room)
    if body.episode is None:
        await keeper.write(wake_up)
        return []
    observe = services.host.witness.observe
    return await consolidate(
        keeper.write, body.episode, services.model, lambda: observe(room.lower(), HOST_SEAT, "model:curate")
    )


class NewKey(Input):
    allow: Annotated[list[Id], Field(max_length=100, description="The party members that it may speak as")] = []


@routes.post("/keys")
async def issue_key(request: Request, room: str, body: NewKey) -> dict[str, str]:
    services, caller = behind(request)
    return {"key": await services.keys.issue(caller, room, body.allow), "url": f"{services.base_url(request)}/mcp"}


@routes.delete("/keys")
async def revoke_keys(request: Request, room: str) -> dict[str, int]:
    services, caller = behind(request)
    return {"revoked": await services.keys.revoke(caller, room)}
