"""Ending a long call when its caller has gone, so that an abandoned read delivers nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from starlette.requests import HTTPConnection

from coalition_tui.host.tools.reading import Json
from coalition_tui.host.tools.toolbox import Endpoint
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.server.services import behind

Cancel = Callable[[], None]


@asynccontextmanager
async def until_hang_up(request: HTTPConnection) -> AsyncIterator[Cancel]:
    """Cancel the block when the client disconnects, or when the function that this gives is called."""

    def cancel() -> None:
        if not scope.expired():
            scope.reschedule(0)

    async def watch() -> None:
        while (await request.scope["wait_for_hang_up"]())["type"] != "http.disconnect":
            pass
        cancel()

    try:
        async with asyncio.timeout(None) as scope:
            watcher = asyncio.create_task(watch())
            try:
                yield cancel
            finally:
                watcher.cancel()
    except TimeoutError:
        raise CoalitionError("cancelled", "The call was cancelled.") from None


async def call_tool(request: HTTPConnection, endpoint: Endpoint, name: str, arguments: Mapping[str, Any]) -> Json:
    services, caller = behind(request)
    async with until_hang_up(request):
        return await services.toolbox.call(caller, endpoint, name, arguments)
