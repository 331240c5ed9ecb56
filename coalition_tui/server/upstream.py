"""The connection to one lent MCP server: made on first use, and again after a crash or a hang."""

import asyncio
import logging
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError

from coalition_tui.host.witness import CallFailed
from coalition_tui.local.home import private_folder
from coalition_tui.local.settings import LentServer

log = logging.getLogger(__name__)
_START_SECONDS = 60
_MOST_PAGES = 100


class Upstream:
    def __init__(self, name: str, config: LentServer, logs: Path) -> None:
        self.config = config
        self._name = name
        self._log = logs / f"tools-{name}.log"
        self._tools: dict[str, types.Tool] = {}
        self._client: asyncio.Future[Client | None] | None = None
        self._task: asyncio.Task[None] | None = None
        self._ending: set[asyncio.Task[None]] = set()

    async def tools(self) -> list[types.Tool]:
        client = await self._connected()
        try:
            async with asyncio.timeout(self.config.timeout):
                await self._list(client)
        except (TimeoutError, MCPError):
            self._drop(client)
            await self._connected()
        return list(self._tools.values())

    async def describe(self, tool: str) -> types.Tool | None:
        await self._connected()
        return self._tools.get(tool)

    async def call(self, tool: str, arguments: dict[str, Any] | None) -> types.CallToolResult:
        try:
            return await self._call(tool, arguments)
        except SessionNotFoundError:  # The server was restarted, and did not run the call.
            return await self._call(tool, arguments)

    async def _call(self, tool: str, arguments: dict[str, Any] | None) -> types.CallToolResult:
        client = await self._connected()
        try:
            async with asyncio.timeout(self.config.timeout):
                return await client.call_tool(tool, arguments)
        except TimeoutError:
            reason = f"gave no answer in {self.config.timeout:g} s"
        except SessionNotFoundError:
            self._drop(client)
            raise
        except MCPError as error:
            if error.code != types.CONNECTION_CLOSED:
                raise
            reason = "stopped"
        self._drop(client)
        raise CallFailed("tool_failed", f"{self._name} {reason}, and is being restarted")

    async def stop(self) -> None:
        self._drop(None)
        if self._ending:
            await asyncio.wait(self._ending)

    def _drop(self, broken: Client | None) -> None:
        """End the connection, unless another call that it failed has replaced it already."""
        current = self._client.result() if self._client and self._client.done() else None
        if self._task and broken in (None, current):
            self._task.cancel()
            self._ending.add(self._task)
            self._task.add_done_callback(self._ending.discard)
            self._task = None

    async def _connected(self) -> Client:
        if self._client is None or self._task is None or self._task.done():
            self._client = asyncio.get_running_loop().create_future()
            self._task = asyncio.create_task(self._hold(self._client))
        if client := await asyncio.shield(self._client):
            return client
        self._drop(None)
        raise CallFailed("tool_failed", f"{self._name} could not be started; `coalition logs` says why")

    async def _hold(self, ready: asyncio.Future[Client | None]) -> None:
        """The SDK's client must be entered and left in one task, so each connection has its own."""
        try:
            async with asyncio.timeout(_START_SECONDS) as starting, AsyncExitStack() as stack:
                client = await stack.enter_async_context(await self._new_client(stack))
                await self._list(client)
                starting.reschedule(None)
                ready.set_result(client)
                await asyncio.Future()
        except Exception as error:
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            detail = cause.strerror if isinstance(cause, OSError) else type(cause).__name__
            log.warning("The lent tools '%s' failed: %s. Their own output is in %s", self._name, detail, self._log)
        finally:
            if not ready.done():
                ready.set_result(None)

    async def _new_client(self, stack: AsyncExitStack) -> Client:
        if self.config.url:
            timeout = httpx2.Timeout(None, connect=10)
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=self.config.headers, timeout=timeout))
            transport = streamable_http_client(self.config.url, http_client=http)
        else:
            # The SDK passes on only a few harmless variables, so the host's keys stay with the host.
            command, *args = [*self.config.command, *self.config.args]
            private_folder(self._log.parent)
            errors = stack.enter_context(self._log.open("a"))
            transport = stdio_client(StdioServerParameters(command=command, args=args, env=self.config.env), errors)
        return Client(transport, cache=None, validate_tool_results=False)

    async def _list(self, client: Client) -> None:
        tools = {}
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools.update({tool.name: tool for tool in page.tools})
            if (cursor := page.next_cursor) is None:
                break
        self._tools = tools
