"""What the person has seen of the open room.

The read mark passes only messages that were on screen. A mention or an answer also takes a key press, since nobody
may be looking, and stays in Needs you until then wherever the mark is.
"""

import time
from collections.abc import Iterable
from typing import Protocol

from coalition_tui.connection.live import LiveRoom
from coalition_tui.protocol.personal import NeedsYou, Personal

_TELL_EVERY_SECONDS = 0.5
_KEPT = 2000
_FOR_YOU = ("mention", "answer")


class _Session(Protocol):
    """What `Reading` looks at."""

    live: LiveRoom | None
    room_id: str
    personal: Personal

    @property
    def state(self) -> str: ...

    @property
    def open_room(self) -> LiveRoom: ...


class Reading:
    """Which messages have been on screen, and how far the host has been told."""

    def __init__(self, session: _Session) -> None:
        self._session = session
        self._shown: set[int] = set()
        self._witnessed: set[int] = set()
        self._told: set[int] = set()
        self._told_at = 0.0
        self._on_screen: set[int] = set()

    def is_on_screen(self, seqs: set[int]) -> None:
        self._on_screen = seqs

    def was_shown(self, seqs: Iterable[int]) -> None:
        self._shown = _newest(self._shown | set(seqs))

    def was_witnessed(self, seqs: Iterable[int]) -> None:
        self._witnessed = _newest(self._witnessed | set(seqs))

    def dismissed(self, entry: NeedsYou) -> None:
        if entry.seq and entry.room == self._session.room_id:
            self.was_witnessed([entry.seq])

    def _read_through(self, shown: set[int]) -> int:
        live = self._session.open_room
        through = live.read
        if live.author is None and live.holds_all_after(live.read):
            for message in live.messages[live.index_of(live.read + 1) :]:
                if message.seq not in shown and message.author.id != live.you:
                    break
                through = message.seq
        return through

    @property
    def count(self) -> int:
        """The unread messages."""
        session = self._session
        return next((room.unread for room in session.personal.rooms if room.id == session.room_id), 0)

    @property
    def is_behind(self) -> bool:
        """Whether an unread message lies above those on screen."""
        live = self._session.live
        if live is None or live.author or not (self.count and self._on_screen):
            return False
        if not live.holds_all_after(live.read):
            return True
        following = live.index_of(self._read_through(self._shown | self._on_screen) + 1)
        return following < len(live.messages) and live.messages[following].seq < max(self._on_screen)

    def _news(self) -> tuple[int, set[int]]:
        session = self._session
        waiting = [entry for entry in session.personal.needs_you if entry.room == session.room_id]
        seen = {entry.seq for entry in waiting if entry.seq and entry.kind in _FOR_YOU} & self._witnessed
        return self._read_through(self._shown), seen - self._told

    @property
    def has_seen_more(self) -> bool:
        return bool(self._news()[1])

    @property
    def is_due(self) -> bool:
        session = self._session
        if session.live is None or session.state != "live" or time.monotonic() - self._told_at < _TELL_EVERY_SECONDS:
            return False
        through, seen = self._news()
        return through > session.live.read or bool(seen)

    async def tell_the_host(self, through: int | None = None) -> None:
        """`through` moves the mark past what was not shown."""
        self._told_at = time.monotonic()
        shown_through, seen = self._news()
        await self._session.open_room.mark_read(through or shown_through, seen)
        self._told = _newest(self._told | seen)


def _newest(seqs: set[int]) -> set[int]:
    if len(seqs) <= _KEPT:
        return seqs
    return set(sorted(seqs)[-_KEPT // 2 :])
