"""What is said in the room for an agent that is woken: its acks, its status and its answers."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from coalition_tui.protocol import limits
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import without_own_tokens
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message
from coalition_tui.room.holds import hold_on
from coalition_tui.runner.inbox import RoomAccess

HELD_SECONDS = 1
STOPPED = "its answer was stopped by the Steward"
_HOLDS: tuple[Code, ...] = ("paused", "muted", "loop_guard", "archived")


class Posted(NamedTuple):
    seq: int | None
    was_stopped: bool
    """By the Steward."""


class Voice:
    def __init__(self, access: RoomAccess, resting_status: str = "") -> None:
        self._resting_status = resting_status
        self._access = access
        self._status: str | None = None

    async def set_status(self, status: str) -> None:
        status = one_line(status or self._resting_status, limits.STATUS)
        if status != self._status:
            self._status = status
            await self.repeat_status()

    async def repeat_status(self) -> None:
        if self._status is not None:
            with suppress(CoalitionError):
                await self._access.call("set_status", status=self._status)

    async def say_held(self, hold: CoalitionError) -> None:
        await self.set_status(f"held: {hold.code.replace('_', ' ')}")

    async def ack(self, orders: Iterable[Message], *, take_back: bool = False) -> None:
        for order in orders:
            if order.is_steering:
                with suppress(CoalitionError):
                    await self._access.call("react", message=order.seq, reaction="ack", remove=take_back)

    async def post(self, text: str, reply_to: int, key: str) -> Posted:
        """Post the text, in pieces if need be. It waits out any hold."""
        first = None
        for number, piece in enumerate(_pieces(without_own_tokens(text))):
            seq = await self._send(piece, reply_to, f"{key}-{number}")
            if seq is None:
                return Posted(first, was_stopped=True)
            first = first or seq
        return Posted(first, was_stopped=False)

    async def _send(self, text: str, reply_to: int, key: str) -> int | None:
        """None if the Steward stops it."""
        while True:
            try:
                return int((await self._access.call("send_message", text=text, reply_to=reply_to, key=key))["seq"])
            except CoalitionError as refusal:
                if refusal.code == "stopped":
                    return None
                if refusal.code not in _HOLDS:
                    raise
            await self._until_free()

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
