"""What is said in the room for an agent: its acks, its status and its answers."""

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
from coalition_tui.runner.room.connection import RoomConnection
from coalition_tui.tasks import wait_at_most

_HOLDS: tuple[Code, ...] = ("paused", "muted", "loop_guard", "archived")
_UNTOLD_HOLD_SECONDS = 1


class Posted(NamedTuple):
    """What became of a text."""

    seq: int | None
    was_stopped: bool
    """By the Steward."""


class RoomPoster:
    """Speaks in the room as the agent."""

    def __init__(self, connection: RoomConnection, resting_status: str) -> None:
        self.hold_changed = asyncio.Event()
        self._resting_status = resting_status
        self._connection = connection
        self._status = ""
        self._status_is_due = asyncio.Event()

    def set_status(self, status: str) -> None:
        status = one_line(status or self._resting_status, limits.STATUS)
        if status != self._status:
            self._status = status
            self._status_is_due.set()

    def repeat_status(self) -> None:
        """The host clears it when the connection is lost."""
        if self._status:
            self._status_is_due.set()

    async def keep_status(self) -> None:
        while True:
            await self._status_is_due.wait()
            self._status_is_due.clear()
            with suppress(CoalitionError):
                await self._connection.call("set_status", status=self._status)

    async def ack(self, orders: Iterable[Message], *, take_back: bool = False) -> None:
        for order in orders:
            if order.is_steering:
                with suppress(CoalitionError):
                    await self._connection.call("react", message=order.seq, reaction="ack", remove=take_back)

    async def post(self, text: str, reply_to: int, key: str) -> Posted:
        """Post the text, in pieces if need be. It waits out any hold, and with the same key posts nothing twice."""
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
            self.hold_changed.clear()
            try:
                return int((await self._connection.call("send_message", text=text, reply_to=reply_to, key=key))["seq"])
            except CoalitionError as refusal:
                if refusal.code == "stopped":
                    return None
                if refusal.code not in _HOLDS:
                    raise
            # A hold that was lifted at once may never show in the directions.
            seconds = None if self._connection.directions.hold else _UNTOLD_HOLD_SECONDS
            await wait_at_most(seconds, self.hold_changed.wait())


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
