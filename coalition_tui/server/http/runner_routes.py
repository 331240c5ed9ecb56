"""Routes for a runner: its line, its reports, and the beginning and end of each run."""

from contextlib import aclosing

from fastapi import Request, WebSocket
from starlette.requests import HTTPConnection

from coalition_tui.host.work import intake, runner_connections, runs
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.reporting.reports import Reports
from coalition_tui.protocol.reporting.runs import Retry, Run, RunEnd
from coalition_tui.server.http.routing import room_of, router
from coalition_tui.server.http.streams import serve_stream
from coalition_tui.server.services import behind

routes = router("runner", "/v1/rooms/{room}")


def _agents_room(request: HTTPConnection, room: str) -> str:
    if behind(request)[1].kind != "agent":
        raise CoalitionError("forbidden", "A runner uses its agent's token, not a person's.")
    return room_of(request, room)[1].id


@routes.websocket("/runner")
async def runner_line(socket: WebSocket, room: str) -> None:
    services, caller = behind(socket)
    room_id = _agents_room(socket, room)
    runner = socket.query_params.get("runner", "")
    if not (runner.isascii() and runner.isalnum() and 16 <= len(runner) <= 64):
        raise CoalitionError("invalid", "`runner` must be a random name of 16 to 64 letters and digits.")
    with services.host.presence.connection(caller.id):
        async with services.runners.hold(room_id, caller.id, runner):
            await serve_stream(socket, _send_directions(socket, room_id))


async def _send_directions(socket: WebSocket, room_id: str) -> None:
    services, caller = behind(socket)
    async with aclosing(runner_connections.follow_directions(services.host, caller, room_id)) as changes:
        async for directions in changes:
            await socket.send_text(directions.model_dump_json())


@routes.post("/reports", status_code=204)
async def report(request: Request, room: str, body: Reports) -> None:
    """Report your own calls, text and state. The room sees names and times, and your owner sees the rest."""
    services, caller = behind(request)
    await intake.take(services.host, caller, room, body.reports)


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
