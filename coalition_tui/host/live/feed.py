"""How readers hear of a room's changes.

Nothing is queued per reader. Each keeps its own place and takes what follows, from the recent events
here or else from the store, so one that stops reading costs no memory and delays nobody. A reader
that has caught up can have the news pushed to it, until it cannot take any more.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Collection
from itertools import islice
from weakref import WeakKeyDictionary

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import CALL_EVENTS
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.limits import MIB
from coalition_tui.store.log_writer import Stored

_RECENT_EVENTS = 2000
_RECENT_CHARACTERS = 2 * MIB
# These change nobody's right to read, so they can go out without a look at each reader.
_ROUTINE = frozenset({p.Posted.TYPE, p.Reacted.TYPE, *CALL_EVENTS})
Push = Callable[[tuple[str, ...]], bool]
"""Sends these events' JSON without waiting. False if it sent none of it."""


class Signal:
    """Wakes everyone who waits. `count` lets a waiter tell whether it missed a change while busy."""

    def __init__(self) -> None:
        self.count = 0
        self._waiters: set[asyncio.Future[None]] = set()

    def fire(self) -> None:
        self.count += 1
        waiters = self._waiters
        self._waiters = set()
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def after(self, seen: int, timeout: float | None = None) -> None:
        """Return once it has fired since `count` was `seen`, or the time is up."""
        if self.count != seen:
            return
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.add(waiter)
        try:
            await asyncio.wait([waiter], timeout=timeout)
        finally:
            self._waiters.discard(waiter)


class Changed(Signal):
    """Fires on every commit. A watcher learns which rooms have changed, and so need not look at all of them."""

    def __init__(self) -> None:
        super().__init__()
        self._watchers: WeakKeyDictionary[object, set[str] | None] = WeakKeyDictionary()

    def fire(self, rooms: Collection[str] | None = None) -> None:
        """With no `rooms`, any may have changed."""
        for watcher, so_far in list(self._watchers.items()):
            if rooms is None:
                self._watchers[watcher] = None
            elif so_far is not None:
                so_far.update(rooms)
        super().fire()

    def rooms_for(self, watcher: object) -> set[str] | None:
        """Those since it last asked. None means any."""
        rooms = self._watchers.get(watcher)
        self._watchers[watcher] = set()
        return rooms


def _may_end_a_wait(event: Event) -> bool:
    if event.type in (p.Edited.TYPE, p.Reacted.TYPE):
        return event.author.kind == "human"
    return event.type in (p.Posted.TYPE, p.MemberLeft.TYPE)


class Feed(Signal):
    """One room's newest events, and the signal that there are more."""

    def __init__(self) -> None:
        super().__init__()
        self.spoken = Signal()
        """Fires only for what can end an agent's waiting read. With 500 of them, each ack must not wake the rest."""
        self.standing = 0
        """Counts changes to what is outside the log: presence, marks and tokens."""
        self._recent: deque[str] = deque()
        self._characters = 0
        self._head = 0
        self._followers: dict[asyncio.Future[int], Push] = {}

    async def follow(self, push: Push) -> int:
        """For a reader that has all there is. Returns the seq that it has when it must look for itself again."""
        released: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._followers[released] = push
        try:
            return await released
        finally:
            del self._followers[released]

    def _push(self, events: tuple[str, ...]) -> None:
        """With no events, every follower is released."""
        for released, push in self._followers.items():
            if not (released.done() or (events and push(events))):
                released.set_result(self._head)

    def publish(self, news: list[Stored], head: int) -> None:
        follows_on = head - len(news) == self._head
        is_routine = follows_on and all(stored.event.type in _ROUTINE for stored in news)
        self._push(tuple(stored.json for stored in news) if is_routine else ())
        # After an edit or a deletion the store has the erased events, and these copies must go.
        erases = any(stored.event.type in (p.Edited.TYPE, p.Deleted.TYPE) for stored in news)
        if erases or not follows_on:
            self._recent.clear()
            self._characters = 0
        if not erases:
            self._recent.extend(stored.json for stored in news)
            self._characters += sum(len(stored.json) for stored in news)
        while len(self._recent) > _RECENT_EVENTS or self._characters > _RECENT_CHARACTERS:
            self._characters -= len(self._recent.popleft())
        self._head = head
        self.fire()
        if not follows_on or any(_may_end_a_wait(stored.event) for stored in news):
            self.spoken.fire()

    def standing_changed(self) -> None:
        self.standing += 1
        self._push(())
        self.fire()

    def since(self, seq: int) -> list[str] | None:
        """The JSON of the events after `seq`, or None when only the store goes back that far."""
        missed = self._head - seq
        if missed <= len(self._recent):
            return list(islice(reversed(self._recent), missed))[::-1]
        return None
