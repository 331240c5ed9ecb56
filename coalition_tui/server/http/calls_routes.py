"""Routes for calls that come by no other endpoint: OpenTelemetry's traces, and a person's own calls of tools."""

import asyncio
from typing import Annotated

from fastapi import Header, Request, Response

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.work import capture, intake
from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import LentCall, Made, ServerTools, ToolServers
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import CallReport, SpanReport
from coalition_tui.server.hang_up import until_hang_up
from coalition_tui.server.http.routing import room_of, router
from coalition_tui.server.services import behind

routes = router("calls")


@routes.post("/traces", response_class=Response)
async def take_traces(
    request: Request, room: str | None = None, coalition_room: Annotated[str | None, Header()] = None
) -> Response:
    """OTLP over HTTP, as protobuf or JSON, with an agent's token. An agent that is in one room need not name it."""
    services, caller = behind(request)
    host = services.host
    if caller.kind != "agent":
        raise CoalitionError("forbidden", "Traces are sent with an agent's token. `coalition watch` sets that up.")
    room_id = host.membership(caller, room or coalition_room or _only_room(host, caller))[0].id
    is_json = "json" in request.headers.get("content-type", "")
    keeps_whole = capture.is_on(host, host.records, caller.id)

    def read() -> list[CallReport | SpanReport]:
        from coalition_tui.protocol.reporting.model_calls import Conversations
        from coalition_tui.protocol.reporting.spans import report_of
        from coalition_tui.server.otlp import spans_in

        packing = request.headers.get("content-encoding", "").lower()
        spans = spans_in(request.scope["body"], is_json=is_json, packing=packing)
        conversations = Conversations()
        reports = [report_of(span, conversations) for span in sorted(spans, key=lambda span: span.began)]
        return [report if keeps_whole else report.for_the_room() for report in reports]

    reports = await asyncio.to_thread(read)
    for at in range(0, len(reports), limits.REPORTS_AT_ONCE):
        await intake.take(host, caller, room_id, reports[at : at + limits.REPORTS_AT_ONCE])
    if is_json:
        return Response(b"{}", media_type="application/json")
    return Response(media_type="application/x-protobuf")


def _only_room(host: Host, caller: Caller) -> str:
    rooms = [room.id for room in host.rooms_of(caller) if not room.archived]
    if len(rooms) != 1:
        known = ", ".join(rooms[:8]) or "none"
        raise CoalitionError(
            "invalid", f"Name the room, with ?room= or the header Coalition-Room. You are in: {known}."
        )
    return rooms[0]


@routes.get("/lent")
async def list_tool_servers(request: Request) -> ToolServers:
    """For the host's owner: the MCP servers whose tools they can call by hand."""
    services, caller = behind(request)
    services.host.require_owner(caller, "call tools by hand")
    return services.lending.servers()


@routes.get("/lent/{name}")
async def list_server_tools(request: Request, name: str) -> ServerTools:
    """For the host's owner: a lent or tapped server's tools, with their schemas."""
    services, caller = behind(request)
    services.host.require_owner(caller, "call tools by hand")
    return await (await services.lending.gateway()).tools_for_the_person(name)


@routes.post("/rooms/{room}/lent/{name}")
async def call_lent_tool(request: Request, room: str, name: str, body: LentCall) -> Made:
    """For the host's owner: call a tool of a lent or tapped server. It is recorded as your own call."""
    services, caller = behind(request)
    host, found = room_of(request, room)
    host.require_owner(caller, "call tools by hand")
    gateway = await services.lending.gateway()
    async with until_hang_up(request):
        return await gateway.call_as_person(caller, found.id, name, body)
