"""A host inside your own program or test."""

import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coalition_tui import features
from coalition_tui.client.api import Client
from coalition_tui.host.access import tokens
from coalition_tui.host.caller import Caller
from coalition_tui.local.home import Home
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.errors import invalid
from coalition_tui.server.assembly import Started, start_host
from coalition_tui.server.listening import Listen

__all__ = ["Activity", "EmbeddedHost", "running_host"]


class EmbeddedHost:
    """A running host, with every endpoint open on a loopback port."""

    def __init__(self, started: Started) -> None:
        self._started = started

    @property
    def url(self) -> str:
        return self._started.file.url

    @property
    def token(self) -> str:
        """The token of the host's owner."""
        host = self._started.host
        return host.given_out[host.record.owner]

    def client(self, token: str | None = None) -> Client:
        """A client for the owner, or for the member with that token. Use it with `async with`."""
        return Client(self.url, token or self.token)

    def on_activity(self, activity: Activity) -> None:
        """Show a call of your own in `activity.room`. Report its start, then its end with the same `call`."""
        self._started.host.recorder.on_activity(activity)


@asynccontextmanager
async def running_host(
    home: str | Path | None = None,
    *,
    port: int = 0,
    on_activity: Callable[[Activity], object] | None = None,
    **settings: Any,
) -> AsyncIterator[EmbeddedHost]:
    """Run a host for the length of the block.

    `home` holds its files; left out, a temporary folder does. `on_activity` is called with the start
    and the end of every call that a room is shown. `settings` are a host's, as in `config.toml`, which
    is not read.
    """
    try:
        chosen = HostSettings(**settings)
    except ValidationError as error:
        raise invalid(error.errors()) from None
    with ExitStack() as stack:
        folder = home or stack.enter_context(tempfile.TemporaryDirectory(prefix="coalition-"))
        async with start_host(
            Home.at(folder), chosen, Listen(port=port), "server", features.for_host, on_activity
        ) as started:
            owner = started.host.record.owner
            await tokens.further_token(started.host, Caller(owner, "human"), owner)
            yield EmbeddedHost(started)
