"""The one place that reaches into uvicorn. A test fails by name when something that it uses moves."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State

EXTENSION = "coalition.push"


def text_frame(text: str) -> bytes:
    return Frame(Opcode.TEXT, text.encode()).serialize(mask=False)


class SharedFrameProtocol(WebSocketsSansIOProtocol):
    """Lets the application write one ready-made frame to many WebSockets, as an ASGI extension.

    Through ASGI each stream would wake a task and frame the same events again, which costs more than the write.
    """

    async def run_asgi(self) -> None:
        self.scope["extensions"][EXTENSION] = {"push": self.push}
        await super().run_asgi()

    def push(self, frame: bytes) -> bool:
        """False, with nothing written, if the socket is closing or its reader has fallen behind."""
        is_ready = self.conn.state is State.OPEN and self.writable.is_set() and not self.transport.is_closing()
        if is_ready:
            self.transport.write(frame)
        return is_ready


class EmbeddedServer(uvicorn.Server):
    """A uvicorn server that leaves signals to its caller."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.answering = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the program that the host runs in."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await super().startup(sockets)
        finally:
            self.answering.set()
