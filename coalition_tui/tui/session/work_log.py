"""One agent's turns, changed files or log, as the Agents tab shows them."""

import time
from typing import Literal

from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import BUSY, Teammate, WorkEntry
from coalition_tui.tui.session.session import Session

Part = Literal["turns", "edits", "log"]
_BUSY_SECONDS = 0.3
_IDLE_SECONDS = 2


class WorkLog:
    """The work entries that the Agents tab has loaded."""

    def __init__(self, session: Session) -> None:
        self.part: Part = "turns"
        self.mate: Teammate | None = None
        self.orders: list[Message] = []
        """The steering that was for it."""
        self._session = session
        self._entries: list[WorkEntry] = []
        self._loaded: object = None
        self._asked: object = None
        self._asked_at = 0.0

    @property
    def subject(self) -> object:
        return self.mate and (self.mate.room, self.mate.id, self.part)

    @property
    def entries(self) -> list[WorkEntry] | None:
        """None until they have been loaded."""
        if self._loaded == self.subject:
            return self._entries
        return None

    @property
    def is_stale(self) -> bool:
        if self.mate is None:
            return False
        pause = _BUSY_SECONDS if self.mate.work.state in BUSY else _IDLE_SECONDS
        return self._asked != (self.subject, self.mate.work.state) or time.monotonic() - self._asked_at > pause

    async def refresh(self) -> None:
        if mate := self.mate:
            subject = self.subject
            self._asked = (subject, mate.work.state)
            self._asked_at = time.monotonic()
            client = RoomClient(self._session.link, mate.room).unasked
            entries = await client.work_of(mate.id, self.part, limits.PAGE_MAX)
            page = await client.messages(author=mate.id, with_orders=True)
            if subject == self.subject:
                self.orders = [message for message in page.messages if message.is_steering]
            if subject == self.subject and (entries != self._entries or self._loaded != subject):
                self._entries = entries
                self._loaded = subject
