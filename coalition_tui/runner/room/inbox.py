"""The room's messages that an agent has not been given yet."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Message
from coalition_tui.runner.room.connection import RoomConnection

_LATEST_KEPT = 20
_CHATTER_KEPT = 2 * limits.PROMPT_CHARACTERS
_LEAST_CHARACTERS = 80  # What a message takes in a prompt besides its text.


class News(NamedTuple):
    """What one read has changed."""

    orders: list[Message]
    withdrawn: list[int]
    more: bool


class Inbox:
    """An agent's unread messages. Those that wake it are its orders, and the others are chatter.

    Of a long backlog only the oldest chatter is kept. The rest is fetched again when its turn comes.
    """

    def __init__(self, connection: RoomConnection, wakes_on: Callable[[Message], bool]) -> None:
        self.handled = 0
        """The orders up to this event have had their run, or came before the agent did."""
        self.known = 0
        """The chatter up to this event was given to it, or came before the agent did."""
        self.orders: dict[int, Message] = {}
        self.latest: deque[Message] = deque(maxlen=_LATEST_KEPT)
        """The newest unread chatter, also where there is a gap before it."""
        self._connection = connection
        self._wakes_on = wakes_on
        self._cursor: str | None = None
        self._chatter: dict[int, Message] = {}
        self._characters = 0
        self._gap_after: int | None = None
        """The chatter after this event was not kept."""
        self._last_read = 0

    def __bool__(self) -> bool:
        return bool(self.orders or self._chatter) or self.has_a_gap

    def has_passed(self, order: int) -> bool:
        """Whether that message has been read, and does not wait to be handed over."""
        return max(self._last_read, self.handled) >= order and order not in self.orders

    @property
    def has_a_gap(self) -> bool:
        return self._gap_after is not None

    @property
    def chatter(self) -> list[Message]:
        return sorted(self._chatter.values(), key=lambda message: message.worded)

    @property
    def all_handed_through(self) -> int:
        """The event up to which nothing is left to hand over."""
        kept_through = self._last_read if self._gap_after is None else self._gap_after
        unread = (*self.orders.values(), *self._chatter.values())
        return min([kept_through, *(message.worded - 1 for message in unread)])

    async def read(self, wait_s: float, *, keep_place: bool) -> News:
        """With `keep_place`, the agent's own next read and the next runner's still begin where they would have."""
        page = await self._connection.call("read_messages", cursor=self._cursor, wait_s=wait_s, keep_place=keep_place)
        self._cursor = page["cursor"]
        news = News([], [], page["more"])
        for shown in page["messages"]:
            self._hear(Message(**shown), news)
        for reworded in (Message(**change) for change in page["changes"] if "text" in change):
            was_unread = reworded.seq in self.orders or reworded.seq in self._chatter
            self._drop_chatter(reworded.seq)
            if self.orders.pop(reworded.seq, None):
                news.withdrawn.append(reworded.seq)
            if was_unread or reworded.is_steering:
                self._hear(reworded, news)
        return news

    def _hear(self, message: Message, news: News) -> None:
        self._last_read = max(self._last_read, message.worded)
        if message.deleted:
            return
        if not self._wakes_on(message):
            self._hear_chatter(message)
        elif message.worded > self.handled:
            self.orders[message.seq] = message
            news.orders.append(message)

    def _hear_chatter(self, message: Message) -> None:
        if message.worded <= self.known:
            return
        self.latest.append(message)
        if self._gap_after is None and self._characters >= _CHATTER_KEPT and message.seq == message.worded:
            self._gap_after = message.seq - 1
        if self._gap_after is None or message.seq <= self._gap_after:
            self._keep(message)

    def _keep(self, message: Message) -> None:
        if message.seq not in self._chatter:
            self._characters += len(message.text) + _LEAST_CHARACTERS
            self._chatter[message.seq] = message

    def _drop_chatter(self, seq: int) -> None:
        self.latest = deque((message for message in self.latest if message.seq != seq), _LATEST_KEPT)
        if message := self._chatter.pop(seq, None):
            self._characters -= len(message.text) + _LEAST_CHARACTERS

    async def fill_the_gap(self) -> None:
        """Fetch chatter that was not kept, as far as there is space for it now."""
        while self._gap_after is not None and self._characters < _CHATTER_KEPT:
            after = self._gap_after
            through = self._last_read
            page = await self._connection.messages(limits.PAGE, after=after)
            if self._gap_after != after:  # The agent has read on meanwhile.
                continue
            for message in page:
                is_others = message.author.id != self._connection.agent
                if message.seq <= through and is_others and not (message.deleted or self._wakes_on(message)):
                    self._keep(message)
            self._move_the_gap(min(page[-1].seq, through) if page else through)

    def _move_the_gap(self, after: int) -> None:
        self._gap_after = after if after < self._last_read else None

    def remove(self, messages: Iterable[Message]) -> None:
        """One that was edited meanwhile stays, in its new wording."""
        for message in messages:
            waiting = self.orders.get(message.seq) or self._chatter.get(message.seq)
            if waiting and waiting.worded == message.worded:
                self.orders.pop(message.seq, None)
                self._drop_chatter(message.seq)

    def remove_read(self, after: int, through: int) -> list[int]:
        """The agent has read these events with its own tools. Returns the orders among them."""
        unread = (*self.orders.values(), *self._chatter.values())
        read = [message for message in unread if after < message.worded <= through]
        orders = [message.seq for message in read if message.seq in self.orders]
        self.remove(read)
        self.known = max(self.known, through)
        self.handled = max(self.handled, through)
        if self._gap_after is not None and self._gap_after < through:
            self._move_the_gap(through)
        return orders
