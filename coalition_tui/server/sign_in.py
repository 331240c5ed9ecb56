"""The socket at which the commands of the host's owner get their way in. No file holds that token."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from coalition_tui.host.access import tokens
from coalition_tui.host.host import Host
from coalition_tui.local import async_socket
from coalition_tui.local.agent_mark import require_person
from coalition_tui.local.home import Home
from coalition_tui.local.unix_socket import Json


@asynccontextmanager
async def signing_in(host: Host, home: Home) -> AsyncIterator[str]:
    """Listens for the length of the block, and gives the socket's path."""

    async def serve(request: Json, caller: int) -> Json:
        require_person(home, caller, "act as the host's owner")
        return {"token": tokens.owners_session(host)}

    with async_socket.socket_folder() as folder:
        path = str(folder / "host")
        async with async_socket.listening(path, serve):
            yield path
