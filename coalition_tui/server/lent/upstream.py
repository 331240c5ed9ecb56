"""One lent MCP server: connected on first use, and again after a crash, a hang or a restart."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client, MCPError
from mcp.shared.exceptions import SessionNotFoundError

from coalition_tui.host.live.call_recorder import CallFailed
from coalition_tui.local.home import read_if_there
from coalition_tui.local.settings import LentServer
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.text import one_line
from coalition_tui.server.lent.connection import LentConnection

T = TypeVar("T")
OnProgress = Callable[[float, float | None, str | None], Awaitable[None]]

_PROBE_SECONDS = 2
_MOST_PAGES = 100
_OF_THE_PROTOCOL = ("io.modelcontextprotocol/", "progressToken", "progress_token")


class Upstream:
    """One lent server, across its connections."""

    def __init__(self, name: str, config: LentServer, logs: Path, folder: str | None = None) -> None:
        self.config = config
        self.name = name
        self._folder = folder
        self._log = logs / f"tools-{name}.log"
        self._tools: dict[str, types.Tool] = {}
        self._current: LentConnection | None = None
        self._connections: list[LentConnection] = []

    async def tools(self) -> list[types.Tool]:
        self._tools = await self.ask(_all_tools)
        return list(self._tools.values())

    async def describe(self, tool: str) -> types.Tool | None:
        if tool not in self._tools:  # A server can gain tools.
            with suppress(MCPError):
                await self.tools()
        return self._tools.get(tool)

    async def call(self, asked: types.CallToolRequestParams, on_progress: OnProgress | None) -> types.CallToolResult:
        """Progress is always asked for, since it keeps the call alive."""
        meta: Any = {name: value for name, value in (asked.meta or {}).items() if not name.startswith(_OF_THE_PROTOCOL)}

        def send(client: Client, is_alive: Callable[[], None]) -> Awaitable[types.CallToolResult]:
            async def progressed(progress: float, total: float | None, message: str | None) -> None:
                is_alive()
                if on_progress:
                    await on_progress(progress, total, message)

            return client.call_tool(asked.name, asked.arguments, progress_callback=progressed, meta=meta or None)

        return await self._with_a_retry(send, repeatable=False)

    async def ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """For a request that only reads."""
        return await self._with_a_retry(lambda client, _: request(client), repeatable=True)

    async def _with_a_retry(self, send: Callable[[Client, Callable[[], None]], Awaitable[T]], *, repeatable: bool) -> T:
        for is_last_try in (False, True):
            connection = self._connection()
            try:
                return await self._send(connection, send)
            except SessionNotFoundError:  # It was restarted, and has not run the request.
                connection.retire()
            except MCPError as error:
                if error.code != types.CONNECTION_CLOSED and not connection.is_retired:
                    raise
                connection.retire()
                if is_last_try or not repeatable:
                    break
        raise CallFailed("tool_failed", f"{self.name} stopped, and is being restarted")

    async def _send(self, connection: LentConnection, send: Callable[[Client, Callable[[], None]], Awaitable[T]]) -> T:
        seconds = self.config.timeout

        def is_alive() -> None:
            with suppress(RuntimeError):  # The call has ended meanwhile.
                patience.reschedule(asyncio.get_running_loop().time() + seconds)

        async with connection.in_use() as client:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds) as patience:
                    return await send(client, is_alive)
            # The server is told to cancel that call. It is replaced only if it answers nothing else either.
            if not await _answers(client):
                connection.retire()
        raise CallFailed("tool_failed", f"{self.name} gave no answer in {seconds:g} s, so the call was cancelled")

    def _connection(self) -> LentConnection:
        if self._current is None or self._current.is_retired:
            self._current = LentConnection(self.name, self.config, self._log, self._folder)
            self._connections = [*(one for one in self._connections if not one.has_ended), self._current]
        return self._current

    def last_words(self) -> str:
        return one_line(masked("\n".join((read_if_there(self._log) or "nothing").splitlines()[-3:])), 400)

    async def stop(self) -> None:
        await asyncio.gather(*(connection.end() for connection in self._connections))


async def _answers(client: Client) -> bool:
    with suppress(TimeoutError, MCPError):
        await asyncio.wait_for(client.list_tools(), _PROBE_SECONDS)
        return True
    return False


async def _all_tools(client: Client) -> dict[str, types.Tool]:
    tools = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools.update({tool.name: tool for tool in page.tools})
        if (cursor := page.next_cursor) is None:
            break
    return tools
