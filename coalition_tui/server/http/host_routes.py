"""Routes for the host as a whole: its health, tokens, agents' tools, captures and imports."""

from typing import Annotated, Any

from fastapi import Path, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import Field

from coalition_tui import __version__
from coalition_tui.host.access import admission, imports, room_admin, room_creation, tokens
from coalition_tui.host.work import capture
from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.ids import Id, parse_id
from coalition_tui.protocol.shape import Input, at_most
from coalition_tui.protocol.views import HeldRooms, HostInfo, Joined, RoomView
from coalition_tui.server.guard import error_response
from coalition_tui.server.hang_up import call_tool
from coalition_tui.server.http.rooms_routes import view
from coalition_tui.server.http.routing import router
from coalition_tui.server.services import Services, behind

routes = router("host", "")
NO_TOKEN: dict[str, Any] = {"security": []}
Upload = Annotated[str, Path(pattern="^[0-9a-f]{16}$")]


@routes.get("/healthz", openapi_extra=NO_TOKEN)
async def health(request: Request) -> dict[str, str]:
    """Reads from the store, and fails while commits do."""
    services: Services = request.scope["services"]
    await services.host.commits.check()
    return {"status": "ok"}


@routes.get("/v1/host")
async def read_host(request: Request) -> HostInfo:
    services, caller = behind(request)
    host = services.host
    settings = services.host.settings
    return HostInfo(
        id=host.record.id,
        version=__version__,
        kind=host.kind,
        settings=settings.digest(),
        model=settings.model_name,
        search=settings.search,
        tools=list(settings.tools) if caller.id == host.record.owner else [],
        you=tokens.find_identity(host.records, caller.id).author,
        owner=host.record.owner,
    )


@routes.get("/v1/host/rooms")
async def list_all_rooms(request: Request) -> HeldRooms:
    """For the host's owner: every room, also those that they are not in."""
    services, caller = behind(request)
    return HeldRooms(rooms=await room_admin.all_rooms(services.host, caller))


class Archiving(Input):
    """Whether a room is to be archived."""

    archived: bool


@routes.patch("/v1/host/rooms/{room}", status_code=204)
async def archive_any_room(request: Request, room: str, body: Archiving) -> None:
    """For the host's owner: archive or reopen any room."""
    services, caller = behind(request)
    await room_admin.archive(services.host, caller, parse_id(room), archived=body.archived)


@routes.delete("/v1/host/rooms/{room}", status_code=204)
async def purge_room(request: Request, room: str) -> None:
    """For the host's owner: erase a room and all that is in it, for good."""
    services, caller = behind(request)
    await room_admin.purge(services.host, caller, parse_id(room))
    await room_creation.renew_lobby(services.host)


@routes.post("/v1/tools/{tool}", response_model=dict[str, Any])
async def call(request: Request, tool: str, arguments: dict[str, Any], runner: bool = False) -> Response:
    """An agent's MCP tool, without MCP. It shows in the room as `http:<tool>`.

    A runner sets `runner` on its own calls: what it reads then counts as delivered only once it reports so.
    """
    behind(request)[1].is_runner = runner
    result = await call_tool(request, "http", tool, arguments)
    if error := result.get("error"):
        return error_response(CoalitionError(**error, retry_after=result.get("retry_after")))
    return JSONResponse(result)


@routes.post("/v1/members/{id}/token")
async def rotate_token(request: Request, id: str, keep: bool = False, room: str | None = None) -> dict[str, str]:
    """A token for yourself or your agent. Unless `keep` is set it is a new one, and the old ones stop at once.

    With `keep` and `room`, the agent's token opens that room alone.
    """
    services, caller = behind(request)
    if keep:
        return {"token": await tokens.further_token(services.host, caller, parse_id(id), room and parse_id(room))}
    if room:
        raise CoalitionError("invalid", "room: it needs `keep`.")
    return {"token": await tokens.rotate(services.host, caller, parse_id(id))}


@routes.delete("/v1/members/{id}/token")
async def revoke_token(request: Request, id: str) -> dict[str, list[str]]:
    services, caller = behind(request)
    return {"revoked": await tokens.revoke(services.host, caller, parse_id(id))}


class Switch(Input):
    """On or off."""

    on: bool


@routes.get("/v1/members/{id}/capture")
async def read_capture_switch(request: Request, id: str) -> Switch:
    """Whether the host keeps your agent's calls whole."""
    services, caller = behind(request)
    host = services.host
    agent = tokens.own_agent(host.records, caller, parse_id(id), "see whether it is captured")
    return Switch(on=capture.is_on(host, host.records, agent.id))


@routes.put("/v1/members/{id}/capture")
async def switch_capture(request: Request, id: str, body: Switch) -> Switch:
    services, caller = behind(request)
    await capture.switch(services.host, caller, parse_id(id), on=body.on)
    return body


@routes.get("/v1/members/{id}/capture/{call}")
async def read_capture(request: Request, id: str, call: str) -> Capture:
    services, caller = behind(request)
    return await capture.find(services.host, caller, parse_id(id), call)


class Code(Input):
    """The code of an invitation."""

    code: str


@routes.post("/v1/invitations/redeem", openapi_extra=NO_TOKEN)
async def redeem(request: Request, body: Code) -> Joined:
    return await admission.redeem(request.scope["services"].host, body.code)


@routes.get("/join", include_in_schema=False)
async def explain_link() -> PlainTextResponse:
    return PlainTextResponse("This is an invitation to a Coalition room. In a terminal, run: coalition join LINK\n")


class Piece(Input):
    """Some events of a room that is being imported."""

    events: Annotated[list[Event], at_most(limits.EVENTS_IN_A_PIECE)]


class Finish(Input):
    """The last step of an import."""

    total: Annotated[int, Field(ge=1, le=limits.SEQ_MAX)]
    id: Id | None = None


@routes.post("/v1/imports")
async def begin_import(request: Request) -> dict[str, str]:
    services, caller = behind(request)
    return {"upload": await imports.begin(services.host, caller)}


@routes.post("/v1/imports/{upload}/events", status_code=204)
async def stage_import(request: Request, upload: Upload, body: Piece) -> None:
    services, caller = behind(request)
    await imports.stage(services.host, caller, upload, body.events)


@routes.post("/v1/imports/{upload}/finish")
async def finish_import(request: Request, upload: Upload, body: Finish) -> RoomView:
    services, caller = behind(request)
    return await view(request, await imports.finish(services.host, caller, upload, body.total, body.id))
