"""What is said in the room for an agent that is woken: its acks, its status and its answers."""

import asyncio
from contextlib import suppress

from coalition_tui.protocol import limits
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message
from coalition_tui.room.holds import hold_on
from coalition_tui.runner.inbox import RoomAccess

HELD_SECONDS = 1
STOPPED = "its answer was stopped by the Steward"
_HOLDS: tuple[Code, ...] = ("paused", "muted", "loop_guard", "archived")


class Voice:
    def __init__(self, access: RoomAccess) -> None:
        self._access = access
        self._status: str | None = None

    async def set_status(self, status: str) -> None:
        status = one_line(status, limits.STATUS)
        if status != self._status:
            self._status = status
            await self.repeat_status()

    async def repeat_status(self) -> None:
        if self._status is not None:
            with suppress(CoalitionError):
                await self._access.call("set_status", status=self._status)

    async def say_held(self, hold: CoalitionError) -> None:
        await self.set_status(f"held: {hold.code.replace('_', ' ')}")

    async def ack(self, orders: list[Message]) -> None:
        for order in orders:
            if order.is_steering:
                with suppress(CoalitionError):
                    await self._access.call("react", message=order.seq, reaction="ack")

    async def post(self, text: str, reply_to: int, key: str) -> bool:
        """Post the text, in pieces if need be. It waits out any hold, and is False if the Steward stops it."""
        for number, piece in enumerate(_pieces(text)):
            while refusal := await self._send(piece, reply_to, f"{key}-{number}"):
                if refusal.code == "stopped":
                    return False
                if refusal.code not in _HOLDS:
                    raise refusal
                await self._until_free()
        return True

    async def _send(self, text: str, reply_to: int, key: str) -> CoalitionError | None:
        try:
            await self._access.call("send_message", text=text, reply_to=reply_to, key=key)
        except CoalitionError as refusal:
            return refusal
        return None

    async def _until_free(self) -> None:
        while True:
            room = await self._access.room()
            me = room.member(self._access.agent)
            if me is None or not hold_on(room, me):
                return
            await asyncio.sleep(HELD_SECONDS)


def _pieces(text: str) -> list[str]:
    """The text in messages that each fit the limit."""
    rest = text.strip().encode(errors="replace")
    pieces = []
    while rest:
        piece = rest[: limits.MESSAGE_BYTES].decode(errors="ignore")
        rest = rest[len(piece.encode()) :]
        if piece.strip():
            pieces.append(piece)
    return pieces
