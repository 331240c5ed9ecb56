"""Routes for an agent's operator: its work, its requests, interrupts and private words. None starts a program."""

import asyncio
from typing import Annotated, Literal

from fastapi import Query, Request, WebSocket

from coalition_tui.host.work import controls
from coalition_tui.host.work_records import WorkCounter
from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import OptionList
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.reporting.reports import NewValue, PrivateWord, UploadPiece
from coalition_tui.protocol.work import Answer, EntryKind, RequestList, Team, WorkPage
from coalition_tui.server.http.routing import Limit, room_of, router
from coalition_tui.server.http.streams import serve_stream
from coalition_tui.server.services import behind
from coalition_tui.store import work

routes = router("operator")

_PARTS: dict[str, tuple[EntryKind, ...]] = {
    "turns": ("call", "text", "told", "changes", "note", "failure"),
    "edits": ("call", "changes"),
    "outcomes": ("changes",),
    "log": ("log",),
    "spans": ("call", "span"),
}
_STREAM_PAUSE = 0.1
_ENTRIES_AT_ONCE = 500


@routes.get("/team")
async def read_team(request: Request) -> Team:
    """Your agents that report their work, in all your rooms."""
    services, caller = behind(request)
    controls.require_person(caller)
    team = controls.team_of(services.host, caller, services.host.rooms_of(caller))
    return Team(agents=team, traced=controls.traced_agents(services.host, caller))


@routes.get("/requests")
async def read_requests(request: Request) -> RequestList:
    """What your agents ask: permissions and questions."""
    services, caller = behind(request)
    return RequestList(requests=controls.requests_of(services.host, caller))


@routes.post("/requests/{id}/answer", status_code=204)
async def answer_request(request: Request, id: str, body: Answer) -> None:
    """The first answer wins."""
    services, caller = behind(request)
    await controls.answer(services.host, caller, id, body)


@routes.post("/rooms/{room}/members/{id}/interrupt", status_code=204)
async def interrupt(request: Request, room: str, id: str) -> None:
    """End your agent's turn and drop its order."""
    services, caller = behind(request)
    await controls.interrupt(services.host, caller, room, parse_id(id))


@routes.post("/rooms/{room}/members/{id}/tell", status_code=204)
async def tell(request: Request, room: str, id: str, body: PrivateWord) -> None:
    """Words for your agent alone. They leave no event, and neither does its answer."""
    services, caller = behind(request)
    await controls.tell(services.host, caller, room, parse_id(id), body)


@routes.post("/rooms/{room}/members/{id}/uploads", status_code=204)
async def upload(request: Request, room: str, id: str, body: UploadPiece) -> None:
    """Pass a piece of a file on to your agent's runner. The host keeps none of it."""
    services, caller = behind(request)
    await controls.upload(services.host, caller, room, parse_id(id), body)


@routes.get("/rooms/{room}/members/{id}/options")
async def read_options(request: Request, room: str, id: str) -> OptionList:
    """Your agent's model, mode and other options, each with its choices."""
    services, caller = behind(request)
    return OptionList(options=controls.options_of(services.host, caller, room, parse_id(id)))


@routes.post("/rooms/{room}/members/{id}/options", status_code=204)
async def set_option(request: Request, room: str, id: str, body: NewValue) -> None:
    """Change one of them. It returns once the agent has."""
    services, caller = behind(request)
    await controls.set_option(services.host, caller, room, parse_id(id), body)


@routes.post("/rooms/{room}/members/{id}/fresh", status_code=204)
async def begin_anew(request: Request, room: str, id: str) -> None:
    """Give your agent a new conversation, with the same folder and options."""
    services, caller = behind(request)
    await controls.begin_anew(services.host, caller, room, parse_id(id))


@routes.get("/rooms/{room}/members/{id}/work")
async def read_work(
    request: Request,
    room: str,
    id: str,
    part: Literal["turns", "edits", "outcomes", "log", "spans"] = "turns",
    turn: Annotated[str, Query(pattern="^[A-Za-z0-9-]{0,64}$", description="Only those with this `turn`")] = "",
    limit: Limit = limits.PAGE,
) -> WorkPage:
    """The newest of what your agent did and said, oldest first."""
    services, caller = behind(request)
    host = services.host
    agent = parse_id(id)
    found = controls.operated(host.rooms, caller, room, agent, "see its work")
    edits_only = part == "edits"
    entries = await host.commits.read(work.newest, found.id, agent, _PARTS[part], limit, turn, edits_only=edits_only)
    return WorkPage(entries=entries)


@routes.websocket("/rooms/{room}/work")
async def work_stream(socket: WebSocket, room: str) -> None:
    host, found = room_of(socket, room)
    caller = behind(socket)[1]
    controls.require_person(caller)
    with host.presence.connection(caller.id):
        await serve_stream(socket, _send_work(socket, found.id))


async def _send_work(socket: WebSocket, room_id: str) -> None:
    """It is a live view: a reader that falls behind is given the newest entries, and not all that it missed."""
    services, caller = behind(socket)
    host = services.host
    changed = host.signal_for(WorkCounter, room_id)
    position = 0
    while True:
        seen = changed.count
        host.check_standing(caller)
        room, _ = host.membership(caller, room_id)
        own = [member.id for member in room.members if controls.operates(caller, member)]
        entries = await host.commits.read(work.changed_after, room_id, own, position, _ENTRIES_AT_ONCE)
        if entries:
            position = entries[-1].changed
            shown = [
                entry.replace(text=entry.text[-limits.TEXT_PIECE :])
                for entry in entries
                if entry.kind not in ("log", "span")
            ]
            await socket.send_text(WorkPage(entries=shown).model_dump_json(exclude_defaults=True))
        await asyncio.sleep(_STREAM_PAUSE)
        await changed.after(seen)
