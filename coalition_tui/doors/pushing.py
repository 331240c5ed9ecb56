"""Writing one ready-made frame to many WebSockets.

Through ASGI each stream would wake a task and frame the same events again, which costs more than the write.
"""

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State

EXTENSION = "coalition.push"


def text_frame(text: str) -> bytes:
    return Frame(Opcode.TEXT, text.encode()).serialize(mask=False)


class PushingProtocol(WebSocketsSansIOProtocol):
    """Offers `push` to the application, as an ASGI extension."""

    async def run_asgi(self) -> None:
        self.scope["extensions"][EXTENSION] = {"push": self.push}
        await super().run_asgi()

    def push(self, frame: bytes) -> bool:
        """False, with nothing written, if the socket is closing or its reader has fallen behind."""
        is_ready = self.conn.state is State.OPEN and self.writable.is_set() and not self.transport.is_closing()
        if is_ready:
            self.transport.write(frame)
        return is_ready
