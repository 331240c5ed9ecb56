"""All the endpoints as one ASGI application."""

import asyncio
import gc
import importlib
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from coalition_tui import __version__
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError, invalid
from coalition_tui.room.fold import RoomPart
from coalition_tui.server.feature import HostFeature
from coalition_tui.server.guard import A2A_PATHS, BUG, CARD_PATH, Guard, error_response
from coalition_tui.server.http import (
    calls_routes,
    host_routes,
    messages_routes,
    operator_routes,
    rooms_routes,
    runner_routes,
    streams,
)
from coalition_tui.server.services import Services


class _Api(FastAPI):
    """The HTTP API. Its description includes each feature's part of a room."""

    parts: Sequence[RoomPart[Any]]

    def openapi(self) -> dict[str, Any]:
        description = super().openapi()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"token": []}]
        for part in self.parts:
            shape = {"$ref": f"#/components/schemas/{part.shape.__name__}"}
            description["components"]["schemas"]["RoomView"]["properties"][part.name] = {
                "anyOf": [shape, {"type": "null"}]
            }
        return description


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return error_response(invalid(error.errors()))
    if isinstance(error, HTTPException):
        codes: dict[int, Code] = {404: "not_found", 405: "method_not_allowed"}
        code = codes.get(error.status_code, "bad_json")
        response = error_response(CoalitionError(code, f"{error.detail}. The routes are listed at /openapi.json."))
        response.headers.update(error.headers or {})
        return response
    return error_response(error if isinstance(error, CoalitionError) else BUG)


def http_api(features: Sequence[HostFeature]) -> FastAPI:
    api = _Api(title="Coalition", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    for part in (messages_routes, rooms_routes, runner_routes, operator_routes, calls_routes, streams, host_routes):
        api.include_router(part.routes)
    for feature in features:
        if feature.routes:
            api.include_router(feature.routes)
    api.parts = [feature.part for feature in features if feature.part]
    for kind in (CoalitionError, RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, _refuse)
    return api


class _LazyEndpoint:
    """An endpoint whose SDK takes a second to import. That happens at its first request, off the event loop."""

    def __init__(self, module: str, services: Services) -> None:
        self._module = f"{__package__}.{module}"
        self._services = services
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._task = self._task or asyncio.create_task(self._hold_open())
        app = self._app.result() if self._app.done() else await asyncio.shield(self._app)
        await app(scope, receive, send)

    async def _hold_open(self) -> None:
        try:
            module = await asyncio.to_thread(importlib.import_module, self._module)
        except ImportError as error:
            self._app.set_exception(error)
            return
        if gc.get_freeze_count():  # In a process of its own, as at its start: the SDK's objects live for good.
            gc.freeze()
        async with module.endpoint(self._services) as app:
            self._app.set_result(app)
            await asyncio.Future()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])


@asynccontextmanager
async def endpoints(
    services: Services, features: Sequence[HostFeature], host_names: Collection[str] | None
) -> AsyncIterator[ASGIApp]:
    api = http_api(features)
    mcp = _LazyEndpoint("mcp", services)
    a2a = _LazyEndpoint("a2a", services)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] if scope["type"] == "http" else ""
        if f"{path}/".startswith("/mcp/"):
            await mcp(scope, receive, send)
        elif path in (*A2A_PATHS, CARD_PATH):
            await a2a(scope, receive, send)
        else:
            await api(scope, receive, send)

    try:
        yield Guard(route, services, host_names)
    finally:
        await mcp.close()
        await a2a.close()
        await services.lending.close()
