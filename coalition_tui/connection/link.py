"""Requests and streams to one host, with every failure turned into a `CoalitionError`."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from coalition_tui.connection.address import Address
from coalition_tui.connection.endpoints import Endpoint
from coalition_tui.connection.failures import pauses, refusal
from coalition_tui.protocol.errors import CoalitionError, NoAnswer

if TYPE_CHECKING:
    from coalition_tui.connection.transport import Transport

_UNAUTHORIZED = 401

OnState = Callable[[CoalitionError | None], None]
"""Told None when a stream is live, and the reason each time it is not."""


class Link:
    """One member's connection to a host."""

    def __init__(self, endpoint: Endpoint, token: str | None = None) -> None:
        """`token` replaces the endpoint's own, to act as an agent."""
        self.endpoint = endpoint
        self._token = token
        self._address: Address | None = None
        self._transports: dict[Address, Transport] = {}

    async def address(self, *, may_start: bool = True, anew: bool = False) -> Address:
        if self._address is None or anew:
            found = await self.endpoint.locate(may_start=may_start)
            if found.token and not (found.token.isascii() and found.token.isprintable()):
                raise CoalitionError("unauthorized", "That is not a token. Check it for stray characters.")
            token = self._token or found.token or await self.endpoint.sign_in()
            self._address = replace(found, token=token.strip())
        return self._address

    def _to(self, address: Address) -> "Transport":
        from coalition_tui.connection.transport import Transport

        if address not in self._transports:
            self._transports[address] = Transport(address)
        return self._transports[address]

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
        if body is None:
            content = None
        else:
            content = json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        # Until the host has been located anew, a refusal may only mean that it has moved, died or been restarted.
        for located_now in (self._address is None, True):
            address = await self.address(may_start=may_start)
            try:
                response = await self._to(address).request(method, path, content, given, seconds)
            except CoalitionError as error:
                self._address = None
                if located_now or isinstance(error, NoAnswer):
                    raise
            else:
                if response.status_code != _UNAUTHORIZED:
                    break
                self._address = None
                if located_now:
                    break
        if not response.is_success or (response.content and "json" not in response.headers.get("content-type", "")):
            raise refusal(address, response.status_code, response.content, response.headers.get("retry-after"))
        if response.content:
            return response.json()
        return None

    async def request_with_retry(self, method: str, path: str, body: object = None, **options: Any) -> Any:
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
            is_located_now = self._address is None
            try:
                transport = self._to(await self.address(may_start=False))
                async for frame in transport.frames(path(), lambda: on_state and on_state(None)):
                    waits = pauses()
                    yield frame
            except CoalitionError as error:
                self._address = None
                if error.code == "unauthorized" and not is_located_now:
                    continue
                if not error.retryable:
                    raise
                if on_state:
                    on_state(error)
            await asyncio.sleep(next(waits))

    async def close(self) -> None:
        while self._transports:
            await self._transports.popitem()[1].close()
