"""Requests and streams to one host, with every failure turned into a `CoalitionError`."""

import asyncio
import json
import warnings
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from typing import Any

import httpx
from websockets.asyncio.client import connect, unix_connect
from websockets.exceptions import InvalidStatus, WebSocketException

from coalition_tui.client.address import Address, tls_context
from coalition_tui.client.endpoints import Endpoint
from coalition_tui.client.failures import pauses, refusal, unreachable
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, NoAnswer

OnState = Callable[[CoalitionError | None], None]
"""Told None when a stream is live, and the reason each time it is not."""

_TIMEOUTS = (httpx.TimeoutException, TimeoutError)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_TIMEOUT = httpx.Timeout(20, connect=5)


class Link:
    def __init__(self, endpoint: Endpoint, token: str | None = None) -> None:
        """`token` replaces the endpoint's own, to act as an agent."""
        self.endpoint = endpoint
        self._token = token
        self._address: Address | None = None
        self._clients: dict[Address, httpx.AsyncClient] = {}

    async def address(self, *, may_start: bool = True, anew: bool = False) -> Address:
        if self._address is None or anew:
            found = await self.endpoint.locate(may_start=may_start)
            if found.token and not (found.token.isascii() and found.token.isprintable()):
                raise CoalitionError("unauthorized", "That is not a token. Check it for stray characters.")
            self._address = replace(found, token=(self._token or found.token).strip())
        return self._address

    def _http(self, address: Address) -> httpx.AsyncClient:
        if address not in self._clients:
            if warning := address.clear_text_warning:
                warnings.warn(warning, stacklevel=1)
            self._clients[address] = httpx.AsyncClient(
                base_url=address.url,
                headers={"Authorization": f"Bearer {address.token}"} if address.token else {},
                transport=httpx.AsyncHTTPTransport(
                    uds=address.socket, proxy=address.proxy, verify=tls_context(address)
                ),
            )
        return self._clients[address]

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        may_start: bool = True,
        seconds: float | None = None,
        **query: Any,
    ) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        content = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        timeout = _TIMEOUT if seconds is None else httpx.Timeout(seconds, connect=5)
        # Until the host has been located anew, a refused connection may only mean that it has moved or died.
        for located_now in (self._address is None, True):
            address = await self.address(may_start=may_start)
            try:
                response = await self._http(address).request(
                    method, path, content=content, params=given, timeout=timeout
                )
                break
            except httpx.HTTPError as error:
                self._address = None
                if located_now or not (method == "GET" or isinstance(error, httpx.ConnectError)):
                    failure = unreachable(address, error, timed_out=isinstance(error, _TIMEOUTS))
                    if method != "GET" and not isinstance(error, _NEVER_SENT):
                        raise NoAnswer(failure.code, f"{failure.message} It may have got the request.") from None
                    raise failure from None
        if response.status_code == 401:
            self._address = None
        if not response.is_success or (response.content and "json" not in response.headers.get("content-type", "")):
            raise refusal(address, response.status_code, response.content, response.headers.get("retry-after"))
        return response.json() if response.content else None

    async def patiently(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        """A request that is safe to repeat, repeated for as long as the host is away."""
        waits = pauses()
        while True:
            try:
                return await self.request(method, path, body, may_start=False, **options)
            except CoalitionError as error:
                if not error.retryable:
                    raise
                await asyncio.sleep(next(waits))

    async def follow(self, path: Callable[[], str], on_state: OnState | None = None) -> AsyncGenerator[str | bytes]:
        """A stream's frames, across reconnects. `path` is asked before each, and says where to resume."""
        waits = pauses()
        while True:
            try:
                async for frame in self._frames(path(), on_state):
                    waits = pauses()
                    yield frame
            except CoalitionError as error:
                self._address = None
                if not error.retryable:
                    raise
                if on_state:
                    on_state(error)
            await asyncio.sleep(next(waits))

    async def _frames(self, path: str, on_state: OnState | None) -> AsyncGenerator[str | bytes]:
        address = await self.address(may_start=False)
        self._http(address)  # For its warning about clear text.
        uri = "ws" + address.url.removeprefix("http") + path
        options: dict[str, Any] = {
            "additional_headers": {"Authorization": f"Bearer {address.token}"},
            "compression": None,
            "ping_interval": 5,
            "ping_timeout": 10,
            "close_timeout": 0.5,
            "max_size": 16 * limits.BODY_BYTES,
            "proxy": address.proxy,
            **({"ssl": tls_context(address)} if uri.startswith("wss") else {}),
        }
        try:
            opening = unix_connect(address.socket, uri, **options) if address.socket else connect(uri, **options)
            async with opening as socket:
                if on_state:
                    on_state(None)
                while True:
                    yield await socket.recv()
        except InvalidStatus as refused:
            answer = refused.response
            raise refusal(address, answer.status_code, answer.body, answer.headers.get("retry-after")) from None
        except (OSError, EOFError, WebSocketException) as error:
            # A stream that the host closed for good is refused, with the reason, at the next try.
            raise unreachable(address, error, timed_out=isinstance(error, _TIMEOUTS)) from None

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()
