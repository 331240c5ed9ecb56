"""What every request passes before any endpoint: Host and Origin, the token, and the limits on its body."""

import gc
import logging
import math
import re
import time
from collections.abc import Collection
from urllib.parse import urlsplit

import pydantic_core
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coalition_tui.host.access.tokens import authenticate
from coalition_tui.host.caller import Caller
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import without_own_tokens
from coalition_tui.server.services import Services

log = logging.getLogger(__name__)

CARD_PATH = "/.well-known/agent-card.json"
A2A_PATHS = ("/a2a", "/a2a/")
_TRACES_PATH = "/v1/traces"
_PARSE_ERROR = -32700
PUBLIC_PATHS = frozenset({"/healthz", "/openapi.json", CARD_PATH, "/join", "/v1/invitations/redeem"})
BUG = CoalitionError("internal", "The host hit a bug. `coalition logs` has the details.")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKET = re.compile(rb"[][{}]")


def error_response(error: CoalitionError) -> JSONResponse:
    headers = {}
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if error.retryable:
        headers["Retry-After"] = str(math.ceil(error.retry_after or 1))
    return JSONResponse(error.body(), error.status, headers)


class Guard:
    """The ASGI middleware that checks every request."""

    def __init__(self, app: ASGIApp, services: Services, host_names: Collection[str] | None) -> None:
        """With `host_names`, a request addressed to any other name is refused, as DNS rebinding would be."""
        self._app = app
        self._services = services
        self._host_names = host_names
        self._bytes_read = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answered = False

        async def answer(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        try:
            await self._admit(scope, receive, answer)
        except CoalitionError as error:
            if not answered:
                await error_response(error)(scope, receive, send)
        except Exception:
            log.exception("A request failed")
            if not answered:
                await error_response(BUG)(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        self._check_site(headers)
        # A copy: the server's own would make a cycle with `receive`, and keep each body until a collection.
        scope = {**scope, "services": self._services}
        if scope["path"] not in PUBLIC_PATHS:
            scope["caller"] = await self._caller(scope["path"], headers)
            self._services.host.last_used = time.monotonic()
        if scope["type"] == "http":
            scope["wait_for_hang_up"] = receive
            body = await _read_body(headers, receive)
            is_json = bool(body) and scope["path"] != _TRACES_PATH
            if is_json and scope["path"] not in PUBLIC_PATHS and b"coal_" in body:  # So no endpoint can store a token.
                body = without_own_tokens(body.decode("latin-1")).encode("latin-1")
            scope["body"] = body
            self._collect_after(len(body))
            receive = _replaying(body, receive)
            if is_json and not await self._passes_as_json(scope, receive, send):
                return
            if is_json and scope["path"].startswith("/v1/") and headers.get("content-type") != "application/json":
                others = [(name, value) for name, value in scope["headers"] if name != b"content-type"]
                scope["headers"] = [*others, (b"content-type", b"application/json")]  # As `curl -d` meant it.
        await self._app(scope, receive, send)

    async def _passes_as_json(self, scope: Scope, receive: Receive, send: Send) -> bool:
        try:
            _check_json(scope["body"])
        except CoalitionError as error:
            if error.code != "bad_json" or scope["path"] not in A2A_PATHS:
                raise
            parse_error = {"code": _PARSE_ERROR, "message": error.message}
            await JSONResponse({"jsonrpc": "2.0", "id": None, "error": parse_error})(scope, receive, send)
            return False
        return True

    def _collect_after(self, size: int) -> None:
        """A refusal's traceback holds its body in a cycle, and Python collects by the count of objects, not by size."""
        self._bytes_read += size
        if self._bytes_read > 8 * limits.BODY_BYTES:
            self._bytes_read = 0
            gc.collect(1)

    def _check_site(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        origin = headers.get("origin")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self._host_names is not None and name not in self._host_names:
            raise CoalitionError(
                "bad_host", "This host does not answer to that name. Its operator can allow it with --public-url."
            )
        if origin is not None and origin.lower().partition("://")[2] != host:
            public = urlsplit(self._services.public_url or "")
            if origin.lower() != f"{public.scheme}://{public.netloc}" or not public.netloc:
                raise CoalitionError("forbidden", "Requests from another site's pages are refused (Origin).")

    async def _caller(self, path: str, headers: Headers) -> Caller:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise CoalitionError("unauthorized", "Send your token in the header `Authorization: Bearer TOKEN`.")
        caller = await authenticate(self._services.host, secret.strip())
        for_agents = path.startswith(("/mcp", "/a2a", "/v1/tools/"))
        if for_agents and caller.kind != "agent":
            raise CoalitionError(
                "forbidden", "This is a person's token, and the endpoint is for agents. Run: coalition connect ID"
            )
        if caller.has_shared_key and path.rstrip("/") != "/mcp":
            raise CoalitionError("forbidden", "A shared agent key opens only /mcp.")
        return caller


async def _read_body(headers: Headers, receive: Receive) -> bytes:
    """Read no further than the limit, and refuse what no endpoint could take."""
    too_large = int(headers.get("content-length") or 0) > limits.BODY_BYTES
    body = bytearray()
    more = True
    while more and not too_large:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise CoalitionError("bad_json", "The request ended before its body did.")
        body += message.get("body", b"")
        more = message.get("more_body", False)
        too_large = len(body) > limits.BODY_BYTES
    if too_large:
        raise CoalitionError("body_too_large", "The request is larger than the limit of 1 MiB.")
    return bytes(body)


def _check_json(body: bytes) -> None:
    may_be_deep = body.count(b"[") + body.count(b"{") > limits.NESTING
    if may_be_deep and _depth(body) > limits.NESTING:
        raise CoalitionError("too_deep", f"The body is nested deeper than the limit of {limits.NESTING}.")
    try:
        pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise CoalitionError("bad_json", f"The body is not valid JSON: {error}.") from None


def _depth(body: bytes) -> int:
    depth = deepest = 0
    for bracket in _BRACKET.findall(_STRING.sub(b"", body)):
        depth += 1 if bracket in b"[{" else -1
        deepest = max(deepest, depth)
    return deepest


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        if waiting:
            return waiting.pop()
        return await receive()

    return replay
