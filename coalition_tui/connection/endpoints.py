"""Where a host is. An endpoint is asked again after each lost connection, and may then start the host."""

import asyncio
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from urllib.parse import urlsplit

from coalition_tui.connection.address import Address
from coalition_tui.local import async_socket, host_process, servers
from coalition_tui.local.agent_mark import require_being_the_person
from coalition_tui.local.home import Home
from coalition_tui.local.host_file import HostFile, read_host_file
from coalition_tui.local.settings import Settings
from coalition_tui.local.unix_socket import ANSWER_SECONDS
from coalition_tui.protocol.errors import CoalitionError, NoConnection, did_you_mean, quoted


class Endpoint(ABC):
    """A way to find one host."""

    name: str
    """For people, and to keep one host's drafts apart from another's."""

    @abstractmethod
    async def locate(self, *, may_start: bool) -> Address:
        """`may_start` is false for a reconnect that nobody asked for, which leaves a stopped host stopped."""

    async def sign_in(self) -> str:
        """The person's token, where `locate` gives an address without one."""
        return ""

    def warm_up(self) -> None:  # noqa: B027
        """Begin whatever `locate` would have to wait for, without waiting."""

    def close(self) -> None:  # noqa: B027
        """Let go of whatever keeps the way open."""


class Server(Endpoint):
    """A host at a fixed address."""

    def __init__(self, address: Address, name: str | None = None) -> None:
        self.address = address
        self.name = name or address.url

    async def locate(self, *, may_start: bool) -> Address:
        return self.address


async def _sign_in_as_owner(host: HostFile) -> str:
    answer = await async_socket.ask(host.sign_in_socket, {}, whom="The host", seconds=ANSWER_SECONDS)
    return str(answer["token"])


class OwnServer(Server):
    """The host in `host.json`, named by its address."""

    def __init__(self, address: Address, home: Home) -> None:
        super().__init__(address)
        self._home = home

    async def sign_in(self) -> str:
        own = read_host_file(self._home)
        if own is None or own.url != self.address.url:
            raise NoConnection("unreachable", f"Cannot reach the host at {self.address.url}. Is it running?")
        return await _sign_in_as_owner(own)


class HomeHost(Endpoint):
    """The host in `host.json`."""

    name = "local"

    def __init__(self, home: Home, token: str | None = None) -> None:
        self.home = home
        self._token = token
        self._found: HostFile | None = None

    def warm_up(self) -> None:
        def start() -> None:
            with suppress(CoalitionError, OSError):  # `locate` will run into it again, and report it.
                host_process.ensure_host(self.home)

        threading.Thread(target=start, daemon=True).start()

    async def locate(self, *, may_start: bool) -> Address:
        found = host_process.running_host(self.home)
        if found is None and self._found and self._found.kind == "server":
            raise CoalitionError("unreachable", "The server has stopped. Start it again with `coalition serve`.")
        found = found or await asyncio.to_thread(host_process.ensure_host, self.home, even_if_stopped=may_start)
        self._found = found
        return Address(found.url, self._token or "", found.certificate, pinned=True)

    async def sign_in(self) -> str:
        assert self._found is not None, "the host is located first"
        return await _sign_in_as_owner(self._found)


def server_url(text: str) -> str:
    try:
        parts = urlsplit(text.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise CoalitionError("bad_server", f"{quoted(text)} is not an address like https://rooms.example.org.")


def endpoint_for(home: Home, settings: Settings) -> Endpoint:
    """A token goes only to the host that it was saved for, unless the `token` setting says otherwise."""
    if settings.server in (None, "local"):
        return HomeHost(home, settings.token)
    assert settings.server is not None
    saved = servers.saved(home)
    if "://" not in settings.server and settings.server not in saved:
        hint = did_you_mean(settings.server, saved) or " Give an https:// address, or see `coalition servers`."
        raise CoalitionError("bad_server", f"No saved server {quoted(settings.server)}.{hint}")
    if settings.server in saved:
        url = saved[settings.server].url
    else:
        url = server_url(settings.server)
    known = saved.get(settings.server) or next((one for one in saved.values() if one.url == url), None)
    if known:
        if not settings.token:
            require_being_the_person(home, "use the token of a saved server")
        return Server(Address(url, settings.token or known.token, settings.ca or known.ca))
    if (own := read_host_file(home)) and own.url == url and not settings.ca:
        return OwnServer(Address(url, settings.token or "", own.certificate, pinned=True), home)
    if not settings.token:
        raise CoalitionError("no_token", f"No token for {url}. Set COALITION_TOKEN, or run `coalition join LINK`.")
    return Server(Address(url, settings.token, settings.ca))
