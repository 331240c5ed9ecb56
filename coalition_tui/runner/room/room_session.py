"""An agent's stay in a room: reading it, and keeping the host told of what the agent has been given."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import did_you_mean
from coalition_tui.protocol.views import Message, Room, RoomView
from coalition_tui.room.addressing import addressees, wakes
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.runner.room.briefings import Briefing, Briefings, order_of
from coalition_tui.runner.room.connection import RoomConnection
from coalition_tui.runner.room.inbox import Inbox
from coalition_tui.runner.room.policy import Policy
from coalition_tui.runner.room.post_queue import PostQueue
from coalition_tui.runner.room.room_poster import RoomPoster
from coalition_tui.runner.room.witness import Witness
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.dispatcher import Dispatcher
from coalition_tui.runner.turns.state import Order, Orders, Phase

if TYPE_CHECKING:
    from coalition_tui.review.recorder import TurnRecorder

_WAIT_SECONDS = 45
_HISTORY = 20


class RoomSession:
    """All that one runner has of its room. The runner and its driver share it."""

    def __init__(
        self,
        connection: RoomConnection,
        policy: Policy,
        say: Callable[[str], None],
        *,
        host_is_trusted: bool,
        recorder: "TurnRecorder | None" = None,
    ) -> None:
        self.connection = connection
        self.policy = policy
        self.host_is_trusted = host_is_trusted
        self.turns = Dispatcher()
        self.state = AgentState(connection, say, host_is_trusted=host_is_trusted)
        self.witness = Witness(self.state, recorder)
        self.poster = RoomPoster(connection, policy.resting_status)
        self.posts = PostQueue(connection, self.poster, self.state)
        self.inbox = Inbox(connection, self._wakes_on)
        self.agent_may_have_read = False
        """It has had the room's tools in hand since the last `catch_up`."""
        self.backgrounds: list[Callable[[Sequence[Message]], Awaitable[str]]] = []
        """Each is asked for a section of the prompt that begins work on new orders."""
        self._background = ""
        self._room: RoomView | None = None
        self._history: Sequence[Message] = ()
        self._referred_to: dict[int, Message] = {}

    @property
    def room(self) -> Room:
        """As it was at the last `catch_up`."""
        assert self._room is not None, "the session is opened first"
        return self._room

    @property
    def operator(self) -> str | None:
        """Whose messages have the operator's authority. On a host that could forge them, nobody's."""
        if self.host_is_trusted:
            return self.connection.directions.operator
        return None

    def briefings(self, how_to_read: str) -> Briefings:
        notices = self.witness.notices()
        return Briefings(
            self.inbox,
            self.room,
            self._history,
            self.operator,
            how_to_read,
            notices,
            self._referred_to,
            self._background,
        )

    async def open(self) -> None:
        """Take up where the agent's last runner left off."""
        agent = self.connection.agent
        room = self._room = await self.connection.room()
        ids = [member.id for member in room.members]
        for person in sorted(set(self.policy.only) - set(ids)):
            self.state.say(f"warning: {person} of --only is not in this room.{did_you_mean(person, ids)}")
        me = room.member(agent)
        joined = me.joined if me else 0
        self.state.delivered = room.delivered.get(agent, 0)
        self.inbox.handled = max(joined, self.connection.directions.runs.taken)
        self.inbox.known = max(joined, self.state.delivered)
        self.state.change(anyone=self.policy.anyone_wakes)
        if earlier := room.work.get(agent):
            self.state.change(**earlier.model_dump(include={"handed", "waiting", "dropped", "tokens"}))

    # Who wakes it

    def _wakes_on(self, message: Message) -> bool:
        agent = self.connection.agent
        if self.policy.must_be_named and agent not in (addressees(message) or ()):
            return False
        may_wake = self.policy.anyone_wakes or self._is_operators(message)
        return may_wake and wakes(message, agent, self.policy.only)

    def takes_orders_from(self, senders: Collection[str]) -> bool:
        is_allowed = not self.policy.only or not set(senders).isdisjoint(self.policy.only)
        return is_allowed and (self.policy.anyone_wakes or not set(senders).isdisjoint(self.connection.directions.own))

    def _is_operators(self, message: Message) -> bool:
        return not message.senders.isdisjoint(self.connection.directions.own)

    def _order_of(self, message: Message) -> Order:
        may_steer = self.policy.anyone_steers or self._is_operators(message)
        return order_of(message, may_steer=may_steer and not message.task)

    async def orders_at(self, seqs: Iterable[int]) -> Orders:
        """Earlier messages as orders, in their present wording."""
        return tuple(map(self._order_of, await self._messages_at(seqs)))

    async def _messages_at(self, seqs: Iterable[int]) -> list[Message]:
        return [message for seq in seqs for message in await self.connection.messages(1, before=seq + 1)]

    # Reading

    async def keep_reading(self) -> None:
        while True:
            await self.read(_WAIT_SECONDS)

    async def read(self, wait_s: float) -> None:
        """Read all that is new, and give the machine its orders."""
        orders: dict[int, Message] = {}
        more = True
        while more:
            has_open_work = bool(self.inbox) or self.turns.state.phase is not Phase.IDLE
            news = await self.inbox.read(wait_s, keep_place=has_open_work)
            for seq in news.withdrawn:
                self.turns.send(ev.Withdrawn(seq))
            orders |= {message.seq: message for message in news.orders}
            more = news.more
            wait_s = 0
        if orders and self.agent_may_have_read and self.turns.state.takes_steering:
            await self.catch_up()
        if referred_to := [seq for message in orders.values() for seq in message.refers_to]:
            self._referred_to = {message.seq: message for message in await self._messages_at(referred_to)}
        if orders:
            waiting = list(self.inbox.orders.values())
            self._background = "".join([await background(waiting) for background in self.backgrounds])
        self.inbox.remove(message for message in orders.values() if message.worded in self.state.work.dropped)
        self.drop_withdrawn_orders()
        for message in orders.values():
            if self.inbox.orders.get(message.seq) is message:
                self.turns.send(ev.Ordered(self._order_of(message)))
        if orders:
            self._report_deliveries()

    def drop_withdrawn_orders(self) -> None:
        for seq in self.connection.directions.withdrawn:
            if message := self.inbox.orders.get(seq):
                self.turns.send(ev.Withdrawn(seq))
                self.note_undelivered([message], are_dropped=True)

    async def order_again(self, seqs: Iterable[int]) -> None:
        for order in await self.orders_at(seqs):
            if not order.message.deleted:
                self.turns.send(ev.Ordered(order, is_retry=True))

    async def catch_up(self) -> None:
        """Fetch the room anew. An agent that has read messages with its own tools is not handed them a second time."""
        may_have_read = self.agent_may_have_read
        self.agent_may_have_read = may_have_read and self.turns.state.phase in (Phase.RUNNING, Phase.STOPPING)
        room = self._room = await self.connection.room()
        delivered = room.delivered.get(self.connection.agent, 0)
        if may_have_read and delivered > self.state.delivered:
            for seq in self.inbox.remove_read(self.state.delivered, delivered):
                self.turns.send(ev.Withdrawn(seq))
        self.state.delivered = max(self.state.delivered, delivered)
        await self.inbox.fill_the_gap()

    async def fetch_history(self, *, is_wanted: bool) -> None:
        """The room's last messages, for an agent that does not remember them."""
        self._history = ()
        if is_wanted:
            unread = {*self.inbox.orders, *(message.seq for message in self.inbox.chatter)}
            latest = await self.connection.messages(min(_HISTORY + len(unread), limits.PAGE_MAX))
            self._history = [message for message in latest if self._is_history(message, unread)][-_HISTORY:]

    def _is_history(self, message: Message, unread: set[int]) -> bool:
        """Its own last answer may be newer than what is unread. Anyone else's that is, is for the next turn."""
        is_own = message.author.id == self.connection.agent
        is_past = message.seq < max(unread, default=self.room.seq + 1)
        was_dropped = message.worded in self.state.work.dropped
        return (is_own or is_past) and message.seq not in unread and not was_dropped

    # What it has been given

    def note_briefed(self, briefing: Briefing) -> None:
        self.note_delivered(briefing.chatter)
        self.witness.note_told(briefing.notices)

    def note_delivered(
        self, messages: Sequence[Message], *, are_orders: bool = False, in_mid_turn: bool = False
    ) -> None:
        self.inbox.remove(messages)
        self.state.delivered = max(self.state.delivered, self.inbox.all_handed_through)
        self.state.tell_state()
        work = self.state.work
        wordings = [message.worded for message in messages if are_orders]
        self.state.change(handed=_with(work.handed, wordings), dropped=_without(work.dropped, wordings))
        if in_mid_turn:
            self.state.change(heard=_with(work.heard, wordings))
        self._report_deliveries()

    def note_undelivered(self, messages: Sequence[Message], *, are_dropped: bool) -> None:
        work = self.state.work
        wordings = [message.worded for message in messages]
        self.state.change(handed=_without(work.handed, wordings), heard=_without(work.heard, wordings))
        if are_dropped:
            self.inbox.remove(messages)
            self.state.change(dropped=_with(work.dropped, wordings))
        else:
            self.inbox.orders = {message.seq: message for message in messages} | self.inbox.orders
        self._report_deliveries()

    def _report_deliveries(self) -> None:
        """The delivery mark only rises, and only over what has no hole. These are its exceptions."""
        mark = self.state.delivered
        waiting = [message.worded for message in self.inbox.orders.values() if message.worded <= mark]
        handed = [wording for wording in self.state.work.handed if wording > mark]
        self.state.change(waiting=_with([], waiting), handed=handed)


def _with(wordings: list[int], more: list[int]) -> list[int]:
    return sorted({*wordings, *more})[-limits.WORDINGS_KEPT :]


def _without(wordings: list[int], others: list[int]) -> list[int]:
    return [wording for wording in wordings if wording not in others]
