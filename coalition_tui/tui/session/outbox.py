"""Messages on their way. Each is on disk before it leaves the composer, and is delivered exactly once.

A file stays until the host has answered. If the app dies in between, the next one sends it again with
the same key, and the host knows it for the same message.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from coalition_tui.local.home import write_atomically
from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import without_own_tokens
from coalition_tui.protocol.shape import Shape

if TYPE_CHECKING:
    from coalition_tui.connection.link import Link


class Pending(Shape):
    """A message that the host does not have yet."""

    number: int
    room: str
    text: str
    key: str
    at: str
    reply_to: int | None = None
    anyway: bool = False
    seq: int | None = None
    """Set once the host has it. It is then still shown as pending until the stream brings it."""


class Outbox:
    """The messages that wait to be sent."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._added = asyncio.Event()
        self.pending: list[Pending] = []
        for path in folder.glob("*.json"):
            with suppress(ValidationError, OSError):
                self.pending.append(Pending.model_validate_json(path.read_bytes()))
        self.pending.sort(key=lambda message: message.number)

    def add(self, room: str, text: str, reply_to: int | None = None, *, anyway: bool = False) -> Pending:
        number = max((message.number for message in self.pending), default=0) + 1
        message = Pending(
            number=number,
            room=room,
            text=without_own_tokens(text),
            key=secrets.token_hex(8),
            at=clock.now(),
            reply_to=reply_to,
            anyway=anyway,
        )
        try:
            write_atomically(self._file(message), message.model_dump_json())
        except OSError as error:
            raise CoalitionError("disk_full", f"The message cannot be saved here: {error.strerror}.") from None
        self.pending.append(message)
        self._added.set()
        return message

    def stored(self, key: str | None, seq: int) -> None:
        """The host has this message. The stream can say so before the request's answer does."""
        for message in self.waiting():
            if message.key == key:
                self.pending[self.pending.index(message)] = message.replace(seq=seq)
                self._file(message).unlink(missing_ok=True)

    def waiting(self) -> list[Pending]:
        return [message for message in self.pending if message.seq is None]

    def shown_in(self, room: str, seq: int) -> list[Pending]:
        """What a view of the room at `seq` must still show as pending."""
        return [one for one in self.pending if one.room == room and (one.seq is None or one.seq > seq)]

    def forget_those_shown(self, room: str, seq: int) -> None:
        self.pending = [one for one in self.pending if one.seq is None or one in self.shown_in(room, seq)]

    async def deliver(
        self,
        link: "Link",
        prepare: Callable[[Pending], Awaitable[None]],
        on_answer: Callable[[Pending, CoalitionError | None], None],
    ) -> None:
        """Send each message in order, for ever. On a refusal, `on_answer` must keep the text: its file then goes."""
        from coalition_tui.connection.failures import pauses
        from coalition_tui.connection.room import RoomClient

        waits = pauses()
        while True:
            self._added.clear()
            if not (waiting := self.waiting()):
                await self._added.wait()
                continue
            message = waiting[0]
            refusal = None
            try:
                await prepare(message)
                room = RoomClient(link, message.room)
                sent = await room.send(message.text, reply_to=message.reply_to, key=message.key, anyway=message.anyway)
                self.stored(message.key, sent.seq)
            except CoalitionError as error:
                if error.retryable and error.code != "disk_full":
                    await asyncio.sleep(next(waits))
                    continue
                self.pending = [one for one in self.pending if one is not message]
                refusal = error
            on_answer(message, refusal)
            self._file(message).unlink(missing_ok=True)
            waits = pauses()

    def _file(self, message: Pending) -> Path:
        return self._folder / f"{message.key}.json"
