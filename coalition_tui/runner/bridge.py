"""The MCP door over stdio. It speaks either protocol generation to its client, and the newest to the host."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client, MCPError
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from coalition_tui import __version__
from coalition_tui.client.link import Link, pauses
from coalition_tui.protocol.arguments import is_real_key
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.room.instructions import FIRST_STEPS
from coalition_tui.runner.draining import serve_to_the_end
from coalition_tui.runner.mcp_link import mcp_client
from coalition_tui.tasks import until_one_ends

T = TypeVar("T")
_TRIES = 8
# These do harm, or count twice, when they are repeated.
_ONCE_ONLY = ("remember", "submit_result")


class Bridge:
    def __init__(self, link: Link, lent: str | None = None, room: str | None = None) -> None:
        self._link = link
        self._lent = lent
        self._room = room
        self._path = f"/mcp/{lent}?room={room}" if lent else "/mcp"
        self._in_order = asyncio.Lock()
        self._input_ended = asyncio.Event()

    async def serve(self) -> None:
        server: Server[Any] = Server(
            f"coalition-{self._lent}" if self._lent else "coalition",
            version=__version__,
            instructions=None if self._lent else FIRST_STEPS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        async with stdio_server() as (reading, writing):
            await serve_to_the_end(server, reading, writing, self._input_ended)

    async def _list_tools(self, _: object, params: object) -> types.ListToolsResult:
        try:
            listed = await self._forward(lambda client: client.list_tools(), repeatable=True)
        except CoalitionError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None
        return types.ListToolsResult(tools=listed.tools)

    async def _call_tool(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        name = params.name
        arguments = params.arguments or {}
        try:
            if self._lent:
                return await self._forward(lambda client: client.call_tool(name, params.arguments), repeatable=False)
            if name == "send_message" and not is_real_key(arguments.get("key")):
                arguments = {**arguments, "key": secrets.token_hex(8)}
            if name == "read_messages":
                return await self._read(arguments)
            async with self._in_order:
                return await self._call_own(name, arguments)
        except CoalitionError as error:
            return types.CallToolResult(content=[types.TextContent(text=json.dumps(error.body()))], is_error=True)

    async def _call_own(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        return await self._forward(lambda client: client.call_tool(name, arguments), repeatable=name not in _ONCE_ONLY)

    async def _read(self, arguments: dict[str, Any]) -> types.CallToolResult:
        """Once the input has ended the client may be gone, so a wait is answered with what there is."""
        async with self._in_order:
            pass  # It comes after the calls before it, and holds up none after it.
        reading = asyncio.create_task(self._call_own("read_messages", arguments))
        try:
            await until_one_ends(asyncio.wait([reading]), self._input_ended.wait())
            if reading.done() or not arguments.get("wait_s"):
                return await reading
        finally:
            reading.cancel()
        return await self._call_own("read_messages", {**arguments, "wait_s": 0})

    async def _forward(self, request: Callable[[Client], Awaitable[T]], *, repeatable: bool) -> T:
        waits = pauses()
        for _ in range(_TRIES):
            if not repeatable:
                await self._reach_host()
            async with mcp_client(await self._link.address(), self._path) as client:
                try:
                    return await request(client)
                except MCPError as error:
                    failure = error
            # The SDK does not pass on why the host refused. This finds out, and starts a host that is gone.
            await self._reach_host()
            if failure.code != types.CONNECTION_CLOSED:
                await self._check_grant()
                raise failure
            if not repeatable:
                break
            await asyncio.sleep(next(waits))
        raise CoalitionError("unreachable", "The host went away during the call, which may or may not have run.")

    async def _check_grant(self) -> None:
        if self._lent:
            try:
                await self._link.request("GET", f"/mcp/{self._lent}", room=self._room)
            except CoalitionError as error:
                if error.status in (403, 404):
                    raise

    async def _reach_host(self) -> None:
        waits = pauses()
        for tries_left in reversed(range(_TRIES)):
            try:
                await self._link.request("GET", "/v1/host")
                return
            except CoalitionError as error:
                if not (error.retryable and tries_left):
                    raise
                await asyncio.sleep(next(waits))
