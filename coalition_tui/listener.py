"""Keeping an agent listening: the loop that the runner and the hosted agents share.

The agent's place moves only after a run has succeeded and its answer is posted. So a failure or a
crash at any moment loses no message, and an answer that is posted again has the same key.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room.prompts import conversation, wakes

_WAIT_SECONDS = 45
_HELD_SECONDS = 1
_HISTORY = 20
_CHATTER_KEPT = 200


class RunFailed(Exception):
    """A run that gave no answer. The message is fit for the room to see."""


class Listener(ABC):
    tries = 3
    """After this many failures in a row, only new steering starts another run."""

    def __init__(self, agent: str, only: Collection[str] = ()) -> None:
        self.agent = agent
        self._only = only
        self._cursor: str | None = None
        self._unread: dict[int, Message] = {}
        self._owed: set[int] = set()
        self._due = False
        self._failures = 0
        self._status: str | None = None
        self._joined = 0
        self.most_characters: int | None = None
        """How much of the room's text a prompt may hold, for a model that cannot take it all."""

    @abstractmethod
    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """Call one of the agent's tools in its room."""

    @abstractmethod
    async def room(self) -> Room: ...

    @abstractmethod
    async def history(self, before: int, limit: int) -> list[Message]: ...

    @abstractmethod
    def hold(self, room: Room) -> CoalitionError | None:
        """Why nothing must be spent just now."""

    @abstractmethod
    async def answer(self, prompt: str) -> str:
        """Do one run. An empty answer posts nothing."""

    def wakes_on(self, message: Message) -> bool:
        return wakes(message, self.agent, self._only)

    async def report_failure(self, reason: str, *, giving_up: bool) -> None:
        await self.set_status(f"failed: {reason}")

    async def listen(self) -> None:
        me, wait = (await self.room()).member(self.agent), 0.0
        self._joined = me.joined if me else 0
        while True:
            await self._read(wait)
            wait = _WAIT_SECONDS
            if self._due and self._owed:
                room = await self.room()
                if hold := self.hold(room):
                    await self.set_status(f"held: {hold.code.replace('_', ' ')}")
                    wait = _HELD_SECONDS
                else:
                    await self._run(room)
                    wait = 0

    async def set_status(self, status: str) -> None:
        status = one_line(status, limits.STATUS)
        if status != self._status:
            self._status = status
            with suppress(CoalitionError):
                await self.call("set_status", status=status)

    async def _read(self, wait: float) -> None:
        more = True
        while more:
            page = await self.call("read_messages", cursor=self._cursor, wait_s=wait, keep_place=bool(self._owed))
            for shown in page["messages"]:
                self._hear(Message(**shown))
            for message in (Message(**change) for change in page["changes"] if "text" in change):
                if message.is_steering or message.seq in self._unread:
                    self._hear(message)
            self._cursor, more, wait = page["cursor"], page["more"], 0
        chatter = [seq for seq in self._unread if seq not in self._owed]
        for seq in {*chatter[:-_CHATTER_KEPT], *(seq for seq, kept in self._unread.items() if kept.deleted)}:
            del self._unread[seq]
            self._owed.discard(seq)

    def _hear(self, message: Message) -> None:
        if message.worded < self._joined:
            return  # What was asked before it came is history, and may long be done.
        self._unread[message.seq] = message
        self._owed.discard(message.seq)
        if self.wakes_on(message):
            self._owed.add(message.seq)
            if message.is_steering or self.tries == 1:
                self._failures = 0
            self._due = self._failures < self.tries

    async def _run(self, room: Room) -> None:
        await self.set_status("working")
        unread = sorted(self._unread.values(), key=lambda message: message.worded)
        latest = [message for message in unread if message.seq in self._owed][-1]
        earlier = await self.history(room.seq + 1, min(_HISTORY + len(unread), limits.PAGE_MAX))
        # Its own last answer may be newer than what is unread. Anyone else's that is, is for the next run.
        past = [one for one in earlier if one.seq < unread[-1].worded or one.author.id == self.agent]
        history = [message for message in past if message.seq not in self._unread][-_HISTORY:]
        try:
            text = await self.answer(conversation(room.topic, history, unread, self.most_characters))
        except RunFailed as failure:
            self._failures += 1
            self._due = self._failures < self.tries
            await self.report_failure(str(failure), giving_up=not self._due)
            await asyncio.sleep(self._failures if self._due else 0)
            return
        for message in unread:
            if message.is_steering and message.seq in self._owed:
                with suppress(CoalitionError):
                    await self.call("react", message=message.seq, reaction="ack")
        status = await self._post(text, latest)
        self._unread, self._owed, self._due, self._failures = {}, set(), False, 0
        await self.set_status(status)

    async def _post(self, text: str, answering: Message) -> str:
        """Post the answer, waiting out any hold rather than paying for it twice. Returns the status to show."""
        for number, piece in enumerate(_pieces(text)):
            while True:
                try:
                    key = f"run-{answering.worded}-{number}"
                    await self.call("send_message", text=piece, reply_to=answering.seq, key=key)
                    break
                except CoalitionError as error:
                    if error.code == "stopped":
                        return "its answer was stopped by the Steward"
                    if error.code not in ("paused", "muted", "loop_guard", "archived"):
                        raise
                while self.hold(await self.room()):
                    await asyncio.sleep(_HELD_SECONDS)
        return ""


def _pieces(text: str) -> list[str]:
    """The text in messages that each fit the limit."""
    rest, pieces = text.strip().encode(errors="replace"), []
    while rest:
        pieces.append(rest[: limits.MESSAGE_BYTES].decode(errors="ignore"))
        rest = rest[len(pieces[-1].encode()) :]
    return [piece for piece in pieces if piece.strip()]
