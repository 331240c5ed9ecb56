"""The MCP endpoint: the host's own tools at /mcp, and lent ones at /mcp/NAME."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from coalition_tui import __version__
from coalition_tui.host.tools.reading import Json
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.room.instructions import FIRST_STEPS
from coalition_tui.server import few_tools
from coalition_tui.server.hang_up import Cancel, until_hang_up
from coalition_tui.server.lent.endpoint import LentEndpoint
from coalition_tui.server.lent.gateway import Gateway
from coalition_tui.server.services import Services, behind

_HANDSHAKE = re.compile(rb'"(?:initialize|server\\?/discover)"')
Context = ServerRequestContext[Any, Request]


def as_result(result: Json) -> types.CallToolResult:
    text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error="error" in result)


def _request(context: Context) -> Request:
    assert context.request is not None
    return context.request


def _lent_name(request: Request) -> str | None:
    return str(request.scope["path"]).removeprefix("/mcp").strip("/").lower() or None


class McpEndpoint:
    """The MCP server with the host's own tools."""

    def __init__(self, services: Services, gateway: Gateway) -> None:
        self._services = services
        self._gateway = gateway
        self._own_tools = [few_tools.declared(tool, tool.schema()) for tool in services.toolbox.tools.values()]
        self._cancels: dict[tuple[object, ...], list[Cancel]] = {}
        self.server: Server[Any] = Server(
            "coalition",
            version=__version__,
            instructions=FIRST_STEPS,
            on_list_tools=self._list_tools,
            on_call_tool=self.call_tool,
            # No tool here takes an argument from a header, so the SDK need not list them all on each call.
            get_tool_input_schema=lambda name: None,
        )
        self.server.middleware.clear()

    async def _list_tools(self, context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        request = _request(context)
        if room_id := request.query_params.get("works_in"):
            room, _member = self._services.host.membership(behind(request)[1], room_id)
            return types.ListToolsResult(tools=few_tools.listed_in(room, self._services.toolbox.tools))
        return types.ListToolsResult(tools=self._own_tools)

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        request = _request(context)
        arguments = params.arguments or {}
        caller = behind(request)[1]
        lent = _lent_name(request)
        name = params.name
        caller.named = None
        try:
            if request.scope["query_string"]:
                caller.named = request.query_params.get("agent")
                if its_room := request.query_params.get("works_in"):
                    if name == few_tools.OTHER_TOOL and not arguments.get("name"):
                        return as_result(few_tools.all_explained(self._services.toolbox.tools))
                    name, arguments = few_tools.call_meant(name, arguments, its_room)
            if not (lent or arguments.get("wait_s")):
                return as_result(await self._services.toolbox.call(caller, "mcp", name, arguments))
            async with until_hang_up(request) as cancel:
                with self._cancellable(request, context.request_id, cancel):
                    if lent:
                        room = request.query_params["room"]
                        server = self._gateway.server(lent)
                        return await self._gateway.call(caller, room, server, params, context.session.report_progress)
                    return as_result(await self._services.toolbox.call(caller, "mcp", name, arguments))
        except CoalitionError as error:
            return as_result(error.body())

    @contextmanager
    def _cancellable(self, request: Request, request_id: object, cancel: Cancel) -> Iterator[None]:
        key = _call_key(request, request_id)
        self._cancels.setdefault(key, []).append(cancel)
        try:
            yield
        finally:
            self._cancels[key].remove(cancel)
            if not self._cancels[key]:
                del self._cancels[key]

    def hear_cancellation(self, request: Request) -> None:
        """Clients before 2026 cancel by a notification, which the SDK cannot match to a stateless call."""
        body = request.scope["body"]
        if b"notifications/cancelled" not in body.replace(b"\\/", b"/"):
            return
        match json.loads(body):
            case {"method": "notifications/cancelled", "params": {"requestId": str() | int() as request_id}}:
                # Two sessions of one agent may use the same id. Then neither is known to be meant.
                if len(cancels := self._cancels.get(_call_key(request, request_id), [])) == 1:
                    cancels[0]()


def _call_key(request: Request, request_id: object) -> tuple[object, ...]:
    return behind(request)[1].token, request.scope["path"], request.scope["query_string"], request_id


@asynccontextmanager
async def endpoint(services: Services) -> AsyncIterator[ASGIApp]:
    gateway = await services.lending.gateway()
    mcp = McpEndpoint(services, gateway)
    lent = {name: LentEndpoint(name, gateway.server(name), mcp.call_tool) for name in services.host.settings.tools}
    # Stateless, so any process can answer any request. The guard has checked Host and Origin.
    own = StreamableHTTPSessionManager(mcp.server, stateless=True, json_response=True)
    answering = {
        name: StreamableHTTPSessionManager(one, stateless=True, json_response=True) for name, one in lent.items()
    }
    streaming = {name: StreamableHTTPSessionManager(server, stateless=True) for name, server in lent.items()}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        name = _lent_name(request)
        manager = own
        if name:
            gateway.check_grant(behind(request)[1], request.query_params.get("room"), name)
            if _HANDSHAKE.search(scope["body"]):
                await lent[name].take_on_its_looks()
            wants_progress = b"progressToken" in scope["body"] and "event-stream" in request.headers.get("accept", "")
            manager = streaming[name] if wants_progress else answering[name]
        mcp.hear_cancellation(request)
        await manager.handle_request(scope, receive, send)

    async with AsyncExitStack() as running:
        for one in (own, *answering.values(), *streaming.values()):
            await running.enter_async_context(one.run())
        yield app
