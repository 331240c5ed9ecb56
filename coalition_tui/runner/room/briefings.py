"""Choosing what goes into a prompt: its orders, then as much of the room's other messages as fits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room import prompts
from coalition_tui.runner.room.inbox import Inbox
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns.state import Order, Rules

_ONE_ORDER = Rules().most_characters
_SLACK = 1000  # For headings, and the lines that a driver adds.
_ONE_EARLIER_MESSAGE = 2000
_ALL_EARLIER_MESSAGES = 15_000
_ALL_REFERENCES = 20_000
_ONE_ASIDE = 1000
_ALL_ASIDES = 3000


class Briefing(NamedTuple):
    """A prompt, and the chatter and the notices that the agent has once it has that."""

    text: str
    chatter: Sequence[Message] = ()
    notices: Sequence[str] = ()


def order_of(message: Message, *, may_steer: bool) -> Order:
    """A run has at most `PAGE_MAX` orders, so each counts for at least that share of a prompt."""
    size = prompts.size_of(prompts.message_line(message, None, _ONE_ORDER)) + 1
    return Order(message, max(size, _ONE_ORDER // limits.PAGE_MAX), may_steer)


@dataclass
class Briefings:
    """The writer of an agent's prompts. It works from what has been fetched, so a hook need not wait for it."""

    inbox: Inbox
    room: Room
    history: Sequence[Message]
    operator: str | None
    how_to_read: str
    notices: dict[str, str]
    referred_to: Mapping[int, Message]
    background: str
    """What features know about the orders."""

    def _references(self, orders: Sequence[Order]) -> str:
        seqs = [seq for order in orders for seq in order.message.refers_to]
        messages = [self.referred_to[seq] for seq in seqs if seq in self.referred_to]
        lines = self._lines(messages, _ALL_REFERENCES // max(1, len(messages)))
        return prompts.section("Messages that your order refers to (information)", list(lines))

    def _with_notices(self, text: str, chatter: Sequence[Message] = ()) -> Briefing:
        return Briefing(prompts.notices_section(self.notices.values()) + text, chatter, list(self.notices))

    def _lines(self, messages: Iterable[Message], each: int) -> Iterable[str]:
        return (prompts.message_line(message, self.operator, each) for message in messages)

    def _oldest(self, messages: Sequence[Message], each: int, space: int) -> dict[int, str]:
        lines = prompts.fitting(self._lines(messages, each), space)
        return {message.worded: line for message, line in zip(messages, lines, strict=False)}

    def _newest(self, messages: Sequence[Message], each: int, space: int) -> list[str]:
        return prompts.fitting(self._lines(reversed(messages), each), space)[::-1]

    def _orders(self, orders: Sequence[Order], space: int) -> dict[int, str]:
        """All of them. Where they do not fit, each is cut to its share."""
        messages = [order.message for order in orders]
        whole = self._oldest(messages, _ONE_ORDER, space)
        if len(whole) == len(messages):
            return whole
        lines = self._lines(messages, space // len(messages))
        return {message.worded: line for message, line in zip(messages, lines, strict=True)}

    def _is_more_unread(self, given: int) -> bool:
        return given < len(self.inbox.orders) + len(self.inbox.chatter) or self.inbox.has_a_gap

    def for_a_turn(self, prompt: fx.Prompt, space: int, *, with_members: bool, is_new: bool) -> Briefing:
        """For an agent that works for the room alone. `is_new` says that it remembers no earlier turn."""
        if prompt.is_private:
            return self._with_notices(_in_private(prompt))
        lead = prompts.GO_ON if prompt.goes_on else ""
        if with_members:
            lead += prompts.members_and_claims(self.room, clock.now()) + self.background
        lead += prompts.topic_section(self.room.topic) + self._references(prompt.orders)
        space -= prompts.size_of(lead) + _size(self.notices.values()) + _SLACK

        forgotten = prompt.paused_orders if is_new else ()
        orders = self._orders([*forgotten, *prompt.orders], space)
        space -= _size(orders.values())

        chatter = self.inbox.chatter
        kept_for_earlier = min(_ALL_EARLIER_MESSAGES, space // 4)
        unread = self._oldest(chatter, max(1, space - kept_for_earlier - 1), space - kept_for_earlier)
        space -= _size(unread.values())
        given = chatter[: len(unread)]

        earlier = _besides([*self.history, *self.inbox.latest], {*orders, *unread})
        lead += prompts.section("Recent history", self._newest(earlier, _ONE_EARLIER_MESSAGE, space))
        if self._is_more_unread(len(prompt.orders) + len(given)):
            lead += prompts.more_unread(self.how_to_read)
        lines = [line for _, line in sorted((orders | unread).items())]
        return self._with_notices((lead + prompts.section("Unread messages", lines)).rstrip() + "\n", given)

    def for_a_hook(self, prompt: fx.Prompt, *, is_new: bool) -> Briefing:
        """For a program that is at its operator's work too. What is not for it is cut short."""
        if prompt.is_private:
            return self._with_notices(_in_private(prompt))
        chatter = self.inbox.chatter
        asides = self._oldest(chatter, _ONE_ASIDE, _ALL_ASIDES)
        newest = self._newest(_besides(self.inbox.latest, set(asides)), _ONE_ASIDE, _ALL_ASIDES)
        forgotten = prompt.paused_orders if is_new else ()
        orders = self._orders([*forgotten, *prompt.orders], _ONE_ORDER + _SLACK)

        text = prompts.GO_ON if prompt.goes_on else ""
        text += prompts.section("Also said in the room (information)", [*asides.values(), *newest])
        if text and self._is_more_unread(len(prompt.orders) + len(asides) + len(newest)):
            text += prompts.more_unread(self.how_to_read)
        text += self.background + self._references(prompt.orders)
        text += prompts.section("Unread messages", list(orders.values()))
        is_all = not self.inbox.has_a_gap and len(asides) + len(newest) == len(chatter)
        return self._with_notices(text.removesuffix("\n"), chatter if is_all else chatter[: len(asides)])

    def in_mid_turn(self, steer: fx.Steer) -> str:
        return prompts.in_mid_turn(list(self._orders(steer.orders, _ONE_ORDER + _SLACK).values()))


def _in_private(prompt: fx.Prompt) -> str:
    lead = prompts.GO_ON if prompt.goes_on else ""
    return lead + prompts.in_private([word.text for word in prompt.words])


def _size(lines: Iterable[str]) -> int:
    return sum(prompts.size_of(line) + 1 for line in lines)


def _besides(messages: Iterable[Message], wordings: set[int]) -> list[Message]:
    """Each once, oldest first."""
    others = {message.seq: message for message in messages if message.worded not in wordings and not message.deleted}
    return [others[seq] for seq in sorted(others)]
