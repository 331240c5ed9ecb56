"""Reading from a host on this machine before the app's first frame, without waiting for the HTTP library to load."""

import asyncio
import json
import socket
from typing import Any
from urllib.parse import urlencode, urlsplit

from coalition_tui.client.link import Link
from coalition_tui.protocol.errors import NoConnection

_SECONDS = 0.25
_TOO_SLOW = NoConnection("unreachable", "The host did not answer at once.")


class FirstLook(Link):
    """It blocks, only reads, and gives up at any trouble. An ordinary link then runs into that, and explains it."""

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
        host = urlsplit(address.url)
        given = urlencode({name: value for name, value in query.items() if value is not None})
        request = f"GET {path}?{given} HTTP/1.0\r\nHost: {host.netloc}\r\nAuthorization: Bearer {address.token}\r\n\r\n"
        try:
            with socket.socket(socket.AF_INET6 if "[" in host.netloc else socket.AF_INET) as connection:
                connection.settimeout(_SECONDS)
                connection.connect((host.hostname, host.port))
                connection.sendall(request.encode())
                with connection.makefile("rb") as answer:
                    head, _, content = answer.read().partition(b"\r\n\r\n")
            if head.split()[1:2] == [b"200"]:
                return json.loads(content)
        except (OSError, ValueError):
            pass
        raise _TOO_SLOW
