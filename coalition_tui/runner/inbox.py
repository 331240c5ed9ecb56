"""What an agent that is woken has not been given yet, and which of that is an order for it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room.prompts import conversation

WAIT_SECONDS = 45
_HISTORY = 20
_CHATTER_KEPT = 200


class RoomAccess(Protocol):
    """One agent's way into one room: over HTTP for a runner, and directly for a hosted agent."""

    agent: str

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]: ...

    async def room(self) -> Room: ...

    async def messages(self, before: int, limit: int) -> list[Message]: ...


class Briefing(NamedTuple):
    orders: list[Message]
    """The messages that woke the agent, oldest first."""
    messages: list[Message]
    """All that is new to the agent, with the orders."""
    prompt: str


class Inbox:
    """The agent's place in the room stays where it is while there is an order, so a crash loses none."""

    def __init__(self, access: RoomAccess, wakes_on: Callable[[Message], bool], begin_after: int) -> None:
        """What was said up to `begin_after` is history: it came before the agent did, or has had its run."""
        self.is_due = False
        """Whether an order has come since the last briefing."""
        self._access = access
        self._wakes_on = wakes_on
        self._begin_after = begin_after
        self._cursor: str | None = None
        self._unread: dict[int, Message] = {}
        self._orders: set[int] = set()
        self._last_read = 0

    @property
    def orders(self) -> list[Message]:
        return sorted((self._unread[seq] for seq in self._orders), key=lambda message: message.worded)

    @property
    def unread(self) -> list[Message]:
        return sorted(self._unread.values(), key=lambda message: message.worded)

    @property
    def all_handed_through(self) -> int:
        """The event up to which nothing is left to hand over."""
        return min((message.worded - 1 for message in self._unread.values()), default=self._last_read)

    async def read(self, wait_s: float) -> None:
        more = True
        while more:
            page = await self._access.call(
                "read_messages", cursor=self._cursor, wait_s=wait_s, keep_place=bool(self._orders)
            )
            for shown in page["messages"]:
                self._hear(Message(**shown))
            reworded = [Message(**change) for change in page["changes"] if "text" in change]
            for message in reworded:
                if message.is_steering or message.seq in self._unread:
                    self._hear(message)
            self._cursor = page["cursor"]
            more = page["more"]
            wait_s = 0
        chatter = [seq for seq in self._unread if seq not in self._orders]
        for seq in chatter[:-_CHATTER_KEPT]:
            del self._unread[seq]
        self.is_due = self.is_due and bool(self._orders)

    def _hear(self, message: Message) -> None:
        self._orders.discard(message.seq)
        self._last_read = max(self._last_read, message.worded)
        if message.deleted:
            self._unread.pop(message.seq, None)
        elif message.worded > self._begin_after:
            self._unread[message.seq] = message
            if self._wakes_on(message):
                self._order(message)

    def _order(self, message: Message) -> None:
        self._unread[message.seq] = message
        self._orders.add(message.seq)
        self.is_due = True

    async def order_again(self, seqs: list[int]) -> None:
        """Make earlier messages orders again, in their present wording."""
        for seq in seqs:
            for message in await self._access.messages(seq + 1, 1):
                if not message.deleted:
                    self._order(message)

    async def briefing(
        self, room: Room, operator: str | None, most_characters: int | None = None, *, with_history: bool = True
    ) -> Briefing:
        self.is_due = False
        unread = self.unread
        orders = self.orders
        history = await self._history(room, unread) if with_history else []
        return Briefing(orders, unread, conversation(room.topic, history, unread, operator, most_characters))

    async def _history(self, room: Room, unread: list[Message]) -> list[Message]:
        latest = await self._access.messages(room.seq + 1, min(_HISTORY + len(unread), limits.PAGE_MAX))
        newest_unread = unread[-1].worded if unread else self._last_read + 1
        # Its own last answer may be newer than what is unread. Anyone else's that is, is for the next run.
        past = [one for one in latest if one.seq < newest_unread or one.author.id == self._access.agent]
        return [message for message in past if message.seq not in self._unread][-_HISTORY:]

    def handed_over(self, messages: Iterable[Message]) -> None:
        """One that was edited meanwhile stays, in its new wording."""
        for message in messages:
            waiting = self._unread.get(message.seq)
            if waiting and waiting.worded == message.worded:
                del self._unread[message.seq]
                self._orders.discard(message.seq)
        self.is_due = self.is_due and bool(self._orders)

    def read_by_the_agent(self, after: int, through: int) -> None:
        """It has called read_messages itself."""
        self.handed_over([message for message in self._unread.values() if after < message.worded <= through])
