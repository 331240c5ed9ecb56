"""Reading from a host on this machine before the app's first frame, without waiting for httpx to load."""

import asyncio
import json
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlencode, urlsplit

from coalition_tui.connection.link import Link
from coalition_tui.protocol.errors import NoConnection

_SECONDS = 0.25
_TOO_SLOW = NoConnection("unreachable", "The host did not answer at once.")


class FirstLook(Link):
    """A link that blocks, only reads, and gives up at any trouble. An ordinary link then explains that."""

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
        try:
            address = await asyncio.wait_for(self.address(may_start=False), _SECONDS)
        except TimeoutError:
            raise _TOO_SLOW from None
        given = urlencode({name: value for name, value in query.items() if value is not None})
        connection = HTTPConnection(urlsplit(address.url).netloc, timeout=_SECONDS)
        with closing(connection), suppress(OSError, HTTPException, ValueError):
            connection.request("GET", f"{path}?{given}", headers={"Authorization": f"Bearer {address.token}"})
            response = connection.getresponse()
            if response.status == HTTPStatus.OK:
                return json.load(response)
        raise _TOO_SLOW
