"""The room's tools for a runner's own agent. The bridge runs here in threads, which spares the agent a process."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from coalition_tui.bridge.client_side import ClientSide, in_background, tools_socket_beside
from coalition_tui.bridge.endpoint import McpEndpoint, path_for_a_coding_agent
from coalition_tui.bridge.relay import Relay
from coalition_tui.connection.address import Address
from coalition_tui.local.async_socket import Serve, peer_pid
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json


def _relay(connection: socket.socket, room: str, locate: Callable[[], Address]) -> None:
    with connection:
        connection.setblocking(True)
        client = ClientSide(greets=True, instructions="", reads=connection.fileno(), writes=connection.fileno())
        try:
            Relay(client, McpEndpoint(locate, path_for_a_coding_agent(room)), is_lent=False).serve()
        except CoalitionError:
            connection.shutdown(socket.SHUT_RDWR)
            list(client.messages())  # Its thread must have ended before the descriptor is closed.


@asynccontextmanager
async def listening(runner_socket: str, room: str, serve: Serve) -> AsyncIterator[None]:
    """`serve` answers for the runner's own socket, and so decides who may have the agent's token."""
    loop = asyncio.get_running_loop()

    async def address_for(caller: int) -> Json:
        return await serve({"about": "address"}, caller)

    def locate(caller: int) -> Address:
        return Address(**asyncio.run_coroutine_threadsafe(address_for(caller), loop).result())

    async def accept() -> None:
        while True:
            with suppress(ConnectionError):
                connection, _ = await loop.sock_accept(listener)
                in_background(partial(_relay, connection, room, partial(locate, peer_pid(connection))))

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(tools_socket_beside(runner_socket))
        listener.listen()
        listener.setblocking(False)
        accepting = asyncio.create_task(accept())
        try:
            yield
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
