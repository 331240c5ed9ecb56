"""A room, kept current from its stream: its state, a window of its messages and its latest calls."""

import asyncio
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection
from contextlib import aclosing
from typing import Any

from coalition_tui.connection.link import OnState
from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol import limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import Call, CallFilter
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.views import Member, Message, MessagePage, Room, RoomView
from coalition_tui.room import fold
from coalition_tui.room.addressing import is_with

WINDOW = 500
_CALLS = 200


class LiveRoom:
    """A room that follows its stream.

    `messages` is always a run without gaps. `more_before` and `more_after` say what lies beyond it.
    """

    def __init__(self, client: RoomClient, room_fold: fold.Fold, view: RoomView) -> None:
        self.room: Room = room_fold.with_parts(view)
        self.you = view.you
        self.read = view.read
        self.delivered = view.delivered
        self.work = view.work
        self.connected = {member.id for member in view.members if member.connected}
        self.messages: list[Message] = []
        self.more_before = self.more_after = False
        self.first_unread: int | None = None
        self.author: str | None = None
        """If set, `messages` holds only this member's and, for an agent, the steering that was for it."""
        self.calls: deque[Call] = deque(maxlen=_CALLS)
        """The calls that ended last, newest first, without the runners' routine."""
        self.holding = False
        """Set while the reader is scrolled up. The window then stops growing, and drops nothing."""
        self.arrived = 0
        """Others' messages since the reader scrolled up."""
        self._client = client
        self._fold = room_fold
        self._parents: dict[int, Message | None] = {}
        self._during_fetch: list[list[Event]] = []

    @classmethod
    async def open(cls, client: RoomClient, room_fold: fold.Fold, *, may_start: bool = True) -> "LiveRoom":
        # The state comes first. Pages are then at least as new, and the stream replays over them harmlessly.
        live = cls(client, room_fold, await (client if may_start else client.unasked).view())
        await asyncio.gather(live.load_newest(), live._load_calls())
        await live.find_first_unread()
        return live

    def go_on_with(self, client: RoomClient, room_fold: fold.Fold) -> None:
        """For a room that was opened ahead, before it is followed."""
        self.room = room_fold.with_parts(self.room)
        self._client = client
        self._fold = room_fold

    async def find_first_unread(self) -> None:
        candidates = self.messages
        if not self.holds_all_after(self.read):
            candidates = [*(await self._client.messages(after=self.read)).messages, *candidates]
        unread = (one.seq for one in candidates if one.seq > self.read and one.author.id != self.you)
        self.first_unread = next(unread, None)

    def holds_all_after(self, seq: int) -> bool:
        """Whether the window begins no later than the first message after that event."""
        return not self.more_before or self.messages[0].seq <= seq

    @property
    def _is_of_an_agent(self) -> bool:
        member = self.room.member(self.author or "")
        return member is not None and member.kind == "agent"

    def _is_left_out(self, event: Event) -> bool:
        if self.author and self._is_of_an_agent:
            return not is_with(fold.new_message(event), self.author)
        return self.author not in (None, event.author.id)

    async def show_only(self, author: str | None) -> None:
        self.author = author
        await self.load_newest()

    async def follow(self, on_change: Callable[[list[Event]], None], on_state: OnState | None = None) -> None:
        async with aclosing(self._client.frames(self.room.seq, on_state)) as stream:
            async for frame in stream:
                if frame.connected is not None:
                    self.connected = set(frame.connected)
                if frame.delivered is not None:
                    self.delivered = frame.delivered
                if frame.work is not None:
                    self.work = frame.work
                for event in frame.events or ():
                    self._apply(event)
                on_change(frame.events or [])

    def members_by_life(self) -> list[Member]:
        """In the order in which they came, and the stopped agents last."""
        stopped = [agent for agent, work in self.work.items() if work.state == "stopped"]
        return sorted(self.room.members, key=lambda member: member.id in stopped)

    def hold(self, holding: bool) -> None:
        self.holding = holding
        if not holding:
            self.arrived = 0

    def lacks_parent(self, seq: int) -> bool:
        return self.find(seq) is None and seq not in self._parents

    def index_of(self, seq: int) -> int:
        """Where that message is in the window, or would be."""
        return bisect_left(self.messages, seq, key=lambda message: message.seq)

    def find(self, seq: int) -> Message | None:
        at = self.index_of(seq)
        if at < len(self.messages) and self.messages[at].seq == seq:
            return self.messages[at]
        return self._parents.get(seq)

    async def load_newest(self) -> None:
        await self._load(lambda page: self._show(page.messages, page.more, False))

    async def load_earlier(self) -> None:
        first = self.messages[0].seq

        def prepend(page: MessagePage) -> None:
            if self.messages[0].seq == first:
                joined = page.messages + self.messages
                self._show(joined[:WINDOW], page.more, self.more_after or len(joined) > WINDOW)

        await self._load(prepend, before=first)

    async def load_later(self) -> None:
        last = self.messages[-1].seq

        def append(page: MessagePage) -> None:
            if self.messages[-1].seq == last:
                joined = self.messages + page.messages
                self._show(joined[-WINDOW:], self.more_before or len(joined) > WINDOW, page.more)

        await self._load(append, after=last)

    async def load_around(self, seq: int) -> None:
        """Make sure that the window holds this message and some on either side."""
        if not (self.messages and self.messages[0].seq <= seq <= self.messages[-1].seq):
            await self._load(lambda page: self._show(page.messages, True, page.more), after=seq - 1)
            if self.messages:
                await self.load_earlier()

    async def load_parent(self, seq: int) -> bool:
        """Fetch a message outside the window that a reply quotes. False if it was asked for before."""
        if seq in self._parents:
            return False
        if len(self._parents) >= limits.PAGE_MAX:
            del self._parents[next(iter(self._parents))]
        self._parents[seq] = None
        await self._load(
            lambda page: self._parents.update({m.seq: m for m in page.messages}), after=seq - 1, limit=1, author=None
        )
        return True

    async def mark_read(self, seq: int, seen: Collection[int]) -> None:
        """Mentions and answers stay in Needs you unless they are among `seen`."""
        await self._client.unasked.change_me(read=seq, seen=list(seen)[: limits.PAGE_MAX])
        self.read = max(self.read, seq)

    async def _load(self, use: Callable[[MessagePage], None], **query: Any) -> None:
        """A page can be older than events that came while it travelled, so those are applied again."""
        missed: list[Event] = []
        self._during_fetch.append(missed)
        try:
            use(await self._client.messages(**{"author": self.author, "with_orders": self._is_of_an_agent, **query}))
        finally:
            self._during_fetch = [other for other in self._during_fetch if other is not missed]
        for event in missed:
            self._apply_to_messages(event)

    def _show(self, messages: list[Message], more_before: bool, more_after: bool) -> None:
        self.messages = messages
        self.more_before = more_before
        self.more_after = more_after

    async def _load_calls(self) -> None:
        page = await self._client.calls(CallFilter(routine=False))
        running = {call.call for call in self.room.running}
        ended = (call for call in page.calls if call.status != "started" and call.call not in running)
        self.calls.extend(call for call in ended if call.seq <= self.room.seq)

    def _apply(self, event: Event) -> None:
        call = fold.ended_call(self.room, event)
        if call and not call.routine:
            self.calls.appendleft(call)
        self.room = self._fold.apply(self.room, event)
        if event.about is not None:
            is_someone_elses_post = event.type == p.Posted.TYPE and event.author.id != self.you
            if self.holding and is_someone_elses_post:
                self.arrived += 1
            for missed in self._during_fetch:
                missed.append(event)
            self._apply_to_messages(event)

    def _apply_to_messages(self, event: Event) -> None:
        seq = event.about or 0
        if event.type != p.Posted.TYPE:
            at = self.index_of(seq)
            if at < len(self.messages) and self.messages[at].seq == seq:
                self.messages[at] = fold.change_message(self.messages[at], event)
            if parent := self._parents.get(seq):
                self._parents[seq] = fold.change_message(parent, event)
        elif self._is_left_out(event):
            return
        elif not self.more_after and not (self.messages and seq <= self.messages[-1].seq):
            if len(self.messages) >= WINDOW and self.holding:
                self.more_after = True
                return
            self.messages.append(fold.new_message(event))
            if len(self.messages) > WINDOW:
                del self.messages[0]
                self.more_before = True
