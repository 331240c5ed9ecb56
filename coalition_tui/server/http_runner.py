"""Routes for a runner: its line, and the beginning and end of each run."""

from fastapi import Request, WebSocket
from starlette.requests import HTTPConnection

from coalition_tui.host import runs
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.runs import Retry, Run, RunEnd
from coalition_tui.server.routing import room_of, router
from coalition_tui.server.services import behind
from coalition_tui.server.streams import serve_stream

routes = router("runner", "/v1/rooms/{room}")


def _agents_room(request: HTTPConnection, room: str) -> str:
    if behind(request)[1].kind != "agent":
        raise CoalitionError("forbidden", "A runner uses its agent's token, not a person's.")
    return room_of(request, room)[1].id


@routes.websocket("/runner")
async def runner_line(socket: WebSocket, room: str) -> None:
    services, caller = behind(socket)
    room_id = _agents_room(socket, room)
    with services.host.presence.connection(caller.id):
        async with services.runners.hold(room_id, caller.id):
            await serve_stream(socket, _send_runs(socket, room_id))


async def _send_runs(socket: WebSocket, room_id: str) -> None:
    services, caller = behind(socket)
    host = services.host
    changed = host.signal_for(runs.RunsRecord, f"{room_id}/{caller.id}")
    told = None
    while True:
        seen = changed.count
        host.check_standing(caller)
        now = runs.runs_of(host.records, room_id, caller.id)
        if now != told:
            await socket.send_text(now.model_dump_json())
            told = now
        await changed.after(seen)


@routes.put("/runner/run", status_code=204)
async def begin_run(request: Request, room: str, body: Run) -> None:
    """Say which orders you are about to carry out."""
    services, caller = behind(request)
    await runs.begin(services.host, caller, _agents_room(request, room), body)


@routes.post("/runner/run/end", status_code=204)
async def end_run(request: Request, room: str, body: RunEnd) -> None:
    """A failure goes to the Needs you of the agent's owner."""
    services, caller = behind(request)
    await runs.end(services.host, caller, _agents_room(request, room), body)


@routes.post("/members/{id}/retry", status_code=204)
async def retry_run(request: Request, room: str, id: str, body: Retry) -> None:
    """Have your agent's runner carry out the orders of a failed run again."""
    host, found = room_of(request, room)
    await runs.retry(host, behind(request)[1], found.id, parse_id(id), body.order)
