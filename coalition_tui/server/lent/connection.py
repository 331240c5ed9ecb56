"""One connection to a lent MCP server. Once retired it takes no new request, and ends after its last."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from coalition_tui.host.live.call_recorder import CallFailed
from coalition_tui.local.home import private_folder
from coalition_tui.local.proxy import by_way_of_proxy, proxy_for
from coalition_tui.local.settings import LentServer

log = logging.getLogger(__name__)
_START_SECONDS = 60
_TOO_MANY_REQUESTS = 429


class LentConnection:
    """An MCP client's connection to one lent server."""

    def __init__(self, name: str, config: LentServer, errors: Path, folder: str | None) -> None:
        self.is_retired = False
        self._name = name
        self._config = config
        self._errors = errors
        self._folder = folder
        self._users = 0
        self._client: asyncio.Future[Client | None] = asyncio.get_running_loop().create_future()
        self._holding = asyncio.create_task(self._hold())

    @property
    def has_ended(self) -> bool:
        return self._holding.done()

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[Client]:
        self._users += 1
        try:
            client = await asyncio.shield(self._client)
            if client is None:
                url = self._config.url
                failed = f"reached{by_way_of_proxy(url)}" if url else "started"
                raise CallFailed("tool_failed", f"{self._name} could not be {failed}; `coalition logs` says why")
            yield client
        finally:
            self._users -= 1
            self._end_if_unused()

    def retire(self) -> None:
        self.is_retired = True
        self._end_if_unused()

    def _end_if_unused(self) -> None:
        if self.is_retired and not self._users and not self._holding.cancelling():
            self._holding.cancel()

    async def end(self) -> None:
        self._users = 0
        self.retire()
        await asyncio.wait([self._holding])

    async def _hold(self) -> None:
        """The SDK's client must be entered and left in one task."""
        try:
            async with asyncio.timeout(_START_SECONDS) as starting, AsyncExitStack() as stack:
                client = await stack.enter_async_context(await self._new_client(stack))
                starting.reschedule(None)
                self._client.set_result(client)
                await asyncio.Future()
        except Exception as error:
            cause = error
            while isinstance(cause, ExceptionGroup):
                cause = cause.exceptions[0]
            detail = cause.strerror if isinstance(cause, OSError) else type(cause).__name__
            log.warning("The lent tools '%s' failed: %s. Their own output is in %s", self._name, detail, self._errors)
        finally:
            self.is_retired = True
            if not self._client.done():
                self._client.set_result(None)

    async def _new_client(self, stack: AsyncExitStack) -> Client:
        config = self._config
        if config.url:
            http = httpx2.AsyncClient(
                headers=config.headers,
                transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(config.url)),
                timeout=httpx2.Timeout(None, connect=10),
                event_hooks={"response": [self._notice_a_stale_session]},
            )
            transport = streamable_http_client(config.url, http_client=await stack.enter_async_context(http))
        else:
            # The SDK passes on only a few harmless variables, so the host's keys stay with the host.
            command, *args = [*config.command, *config.args]
            private_folder(self._errors.parent)
            errors = stack.enter_context(self._errors.open("a"))
            server = StdioServerParameters(command=command, args=args, env=config.env, cwd=self._folder)
            transport = stdio_client(server, errors)
        return Client(transport, cache=None, validate_tool_results=False)

    async def _notice_a_stale_session(self, response: httpx2.Response) -> None:
        """MCP asks for 404, and the SDK knows only that. After a server's error the request may have run."""
        request = response.request
        if request.method != "POST" or "mcp-session-id" not in request.headers or not response.is_error:
            return
        was_refused = response.is_client_error or b"session" in (await response.aread()).lower()
        if response.status_code != _TOO_MANY_REQUESTS:
            self.is_retired = True
            response.status_code = 404 if was_refused else response.status_code
