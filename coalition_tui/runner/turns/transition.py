"""One step in the making, and the small moves that all its handlers share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns.state import Audience, Ending, Order, Orders, PrivateWord, State, Turn

T = TypeVar("T", Order, PrivateWord)


def without(orders: Orders, others: Iterable[Order]) -> Orders:
    seqs = {order.seq for order in others}
    return tuple(order for order in orders if order.seq not in seqs)


def merged(earlier: Orders, later: Orders) -> Orders:
    """Each message once, in its later wording, oldest first."""
    is_one_new_message = len(later) == 1 and later[0].worded == later[0].seq
    if is_one_new_message and earlier and earlier[-1].worded < later[0].worded:  # A backlog comes one by one.
        return (*earlier, *later)
    return tuple(sorted((*without(earlier, later), *later), key=lambda order: order.worded))


class Transition:
    """The state so far, and the effects so far. It lasts for one call of `step`."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.effects: list[fx.Effect] = []

    @property
    def turn(self) -> Turn:
        assert self.state.turn is not None
        return self.state.turn

    def change(self, **fields: Any) -> None:
        self.state = replace(self.state, **fields)

    def change_turn(self, **fields: Any) -> None:
        self.change(turn=replace(self.turn, **fields))

    def emit(self, effect: fx.Effect) -> None:
        self.effects.append(effect)

    def fitting(self, items: Sequence[T]) -> tuple[T, ...]:
        """As many of the first as one prompt takes, and at least one."""
        space = self.state.rules.most_characters
        for count, item in enumerate(items):
            space -= item.size
            if space < 0 and count:
                return tuple(items[:count])
        return tuple(items)

    def begin_turn(self, audience: Audience, **fields: Any) -> None:
        number = self.state.turns_begun + 1
        self.change(turn=Turn(number, audience, **fields), turns_begun=number, has_failed=False)

    def note_run(self, orders: Orders) -> None:
        """An earlier order that still waits must not be taken for done."""
        if not orders or orders == self.turn.noted:
            return
        newest = max(self.state.taken_through, *(order.worded for order in orders))
        still_waiting = without(self.state.waiting, orders)
        through = min([newest, *(order.worded - 1 for order in still_waiting)])
        self.change_turn(noted=orders)
        self.emit(fx.BeginRun(self.turn.number, orders, through, self.state.attempt))

    def end_run(self, effect: fx.PostAnswer | fx.PostFailure | fx.EndRun) -> None:
        """Nothing happens for a turn that has no run."""
        if self.turn.noted:
            self.change(unposted=self.state.unposted + 1)
            self.emit(effect)

    def note_ending(self, how: Literal["finished", "failed", "not started", "stopped"], text: str = "") -> None:
        turn = self.turn
        if turn.is_at_its_work:
            orders = merged(turn.noted, turn.orders)
            self.change(last_ending=Ending(how, tuple(order.seq for order in orders), text))

    def wait_again(self, orders: Orders) -> None:
        """A newer wording that waits already stays."""
        if orders:
            self.change(waiting=merged(orders, self.state.waiting), is_due=True)

    def take_back_offer(self) -> None:
        turn = self.turn
        self.wait_again(turn.offered)
        self.change(words=(*turn.offered_words, *self.state.words))
        self.change_turn(is_offering=False, offered=(), offered_words=())

    def give_up_opening(self) -> None:
        """The agent has been given nothing, so all still waits."""
        self.end_run(fx.EndRun("not begun"))
        self.change(turn=None)
