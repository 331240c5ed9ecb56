"""One request or one stream to an address. Its libraries take long to import, so `Link` loads it at first use."""

import warnings
from collections.abc import AsyncGenerator, Callable
from typing import Any

import httpx
from websockets.asyncio.client import connect, unix_connect
from websockets.exceptions import InvalidStatus, WebSocketException

from coalition_tui.connection.address import Address, tls_context
from coalition_tui.connection.failures import refusal, unreachable
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import NoAnswer

_TIMEOUTS = (httpx.TimeoutException, TimeoutError)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_SECONDS = 20


class Transport:
    """The HTTP and WebSocket clients for one address."""

    def __init__(self, address: Address) -> None:
        if warning := address.clear_text_warning:
            warnings.warn(warning, stacklevel=1)
        self._address = address
        self._http = httpx.AsyncClient(
            base_url=address.url,
            headers={"Authorization": f"Bearer {address.token}"} if address.token else {},
            transport=httpx.AsyncHTTPTransport(uds=address.socket, proxy=address.proxy, verify=tls_context(address)),
        )

    async def request(
        self, method: str, path: str, content: bytes | None, query: dict[str, Any], seconds: float | None
    ) -> httpx.Response:
        timeout = httpx.Timeout(seconds or _SECONDS, connect=5)
        try:
            return await self._http.request(method, path, content=content, params=query, timeout=timeout)
        except httpx.HTTPError as error:
            failure = unreachable(self._address, error, timed_out=isinstance(error, _TIMEOUTS))
            if method != "GET" and not isinstance(error, _NEVER_SENT):
                raise NoAnswer(failure.code, f"{failure.message} It may have got the request.") from None
            raise failure from None

    async def frames(self, path: str, on_open: Callable[[], object]) -> AsyncGenerator[str | bytes]:
        address = self._address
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
            if address.socket:
                opening = unix_connect(address.socket, uri, **options)
            else:
                opening = connect(uri, **options)
            async with opening as socket:
                on_open()
                while True:
                    yield await socket.recv()
        except InvalidStatus as refused:
            answer = refused.response
            raise refusal(address, answer.status_code, answer.body, answer.headers.get("retry-after")) from None
        except (OSError, EOFError, WebSocketException) as error:
            # A stream that the host closed for good is refused, with the reason, at the next try.
            raise unreachable(address, error, timed_out=isinstance(error, _TIMEOUTS)) from None

    async def close(self) -> None:
        await self._http.aclose()
