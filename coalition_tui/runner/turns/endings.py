"""How a turn ends: what the room, the host and the operator are told, and what waits afterwards."""

from dataclasses import replace

from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Audience, Orders, Stop, Timer, Turn
from coalition_tui.runner.turns.transition import Transition, merged, without

_LONGEST_RETRY_SECONDS = 10
_INTERRUPTED = "Interrupted. Its order is dropped."
_PAUSED = "Interrupted by a pause."
_ENDED_AT_ITS_TERMINAL = "Its turn was cut off at its terminal, and the order is dropped."
_NOT_DELIVERED = "Your private words were not delivered."


def end_turn(now: Transition, outcome: ev.Outcome) -> None:
    turn = now.turn
    if isinstance(outcome, ev.Answered):  # Also if a stop was on its way: the work is done.
        _finish(now, outcome)
    elif turn.stop is Stop.TIMED_OUT:
        _fail(now, ev.Failed(f"it timed out after {now.state.rules.timeout:g} s", printed=outcome.printed))
    elif turn.stop is Stop.CLOSED:
        _fail(now, ev.Failed("it was cut off when its runner was ended", printed=outcome.printed))
    elif turn.stop is Stop.PAUSED:
        _pause(now, lost_the_prompt=isinstance(outcome, ev.Stopped) and outcome.lost_the_prompt)
    elif isinstance(outcome, ev.Stopped) or turn.stop:
        _interrupt(now, outcome.printed)
    else:
        _fail(now, outcome)
    now.change(turn=None)


def _finish(now: Transition, answer: ev.Answered) -> None:
    now.take_back_offer()
    now.note_ending("finished", answer.text)
    turn = now.turn
    public = {Audience.ROOM: answer.text, Audience.BOTH: answer.for_the_room, Audience.OPERATOR: ""}
    if turn.orders:
        now.change(last_orders=turn.orders, attempt=1)
        now.end_run(fx.PostAnswer(turn.orders, public[turn.audience]))
    else:
        now.end_run(fx.EndRun("not begun"))
    _answer_in_private(now, answer.text, has_finished=True)


def _answer_in_private(now: Transition, text: str, *, has_finished: bool = False) -> None:
    if now.turn.words:
        now.emit(fx.AnswerInPrivate(now.turn.words, text, has_finished))


def _pause(now: Transition, *, lost_the_prompt: bool) -> None:
    now.take_back_offer()
    if lost_the_prompt:
        give_back(now, without(now.turn.orders, now.turn.inherited))
        now.change(words=(*now.turn.words, *now.state.words))
        now.change_turn(words=())
    turn = now.turn
    state = now.state
    now.change(paused_orders=merged(state.paused_orders, turn.orders), paused_words=(*state.paused_words, *turn.words))
    now.emit(fx.Note("note", _PAUSED))
    if turn.orders:
        now.note_run(now.state.paused_orders)
        now.end_run(fx.EndRun("paused"))
    else:
        now.end_run(fx.EndRun("not begun"))


def _interrupt(now: Transition, printed: str) -> None:
    """Steering that was still on its way begins the next turn. A prompt that was is dropped with its turn."""
    now.note_ending("stopped")
    turn = now.turn
    if _was_never_prompted(turn):
        drop(now, turn.offered)
        now.change_turn(offered=(), offered_words=(), words=turn.offered_words)
    now.take_back_offer()
    note = _INTERRUPTED if turn.stop else _ENDED_AT_ITS_TERMINAL
    if turn.noted or not turn.is_typed:
        now.emit(fx.Note("note", note))
    now.note_run(turn.orders)
    now.end_run(fx.EndRun("dropped"))
    now.change(attempt=1, last_orders=turn.orders or now.state.last_orders)
    _answer_in_private(now, printed or note)


def fail_to_open(now: Transition, failure: ev.Failed) -> None:
    state = now.state
    if now.turn.audience is Audience.OPERATOR:
        now.change_turn(words=(*state.paused_words, *state.words))
        now.change(words=(), paused_words=())
        now.emit(fx.Note("note", _NOT_DELIVERED))
    else:
        now.change(waiting=merged(state.paused_orders, state.waiting), paused_orders=())
        now.note_run(now.fitting(now.state.waiting))
    _fail(now, failure)
    now.change(turn=None)


def _was_never_prompted(turn: Turn) -> bool:
    return not (turn.orders or turn.words or turn.is_typed)


def _fail(now: Transition, failure: ev.Failed) -> None:
    if now.turn.is_offering and _was_never_prompted(now.turn):
        failure = replace(failure, has_started=False)
        if not now.state.is_closing:  # Or private words would be tried for ever.
            now.change_turn(words=now.turn.offered_words, offered_words=())
    now.take_back_offer()
    turn = now.turn
    told = f"It failed: {failure.reason}.\n{failure.words}".strip()
    now.emit(fx.Note("failure", told))
    now.change(has_failed=True)
    _answer_in_private(now, f"{failure.printed}\n\n{told}".strip())
    if turn.audience is not Audience.ROOM:
        failure = replace(failure, printed="")
    if turn.noted:
        _fail_run(now, failure)
    if not now.state.awaits_retry:
        now.note_ending("failed" if failure.has_started else "not started", failure.reason)


def _fail_run(now: Transition, failure: ev.Failed) -> None:
    """A run that has started may have had effects, so it is tried again only if the operator has asked for that."""
    if failure.has_started:
        now.note_run(now.turn.orders)  # Without steering that was lost.
    state = now.state
    turn = now.turn
    retries = state.rules.retries
    if not failure.has_started:
        retries = max(retries, state.rules.start_retries)
    is_tried_again = state.attempt <= retries and not state.is_closing
    now.end_run(fx.PostFailure(turn.noted, failure, is_tried_again))
    has_other_orders = state.is_due and bool(without(state.waiting, turn.noted))
    if is_tried_again:
        now.wait_again(turn.orders)
        now.change(attempt=state.attempt + 1, awaits_retry=True)
        now.emit(fx.StartTimer(Timer.RETRY, turn.number, min(state.attempt, _LONGEST_RETRY_SECONDS)))
    elif failure.has_started:
        now.change(attempt=1, last_orders=turn.orders)
    else:
        give_back(now, turn.orders)
        is_prompt_full = now.fitting(now.state.waiting) != now.state.waiting
        now.change(attempt=1, is_due=has_other_orders and not is_prompt_full)


def give_back(now: Transition, orders: Orders) -> None:
    """These orders were shown as delivered, and did not arrive after all."""
    if orders:
        now.change_turn(orders=without(now.turn.orders, orders))
        now.wait_again(orders)
        now.emit(fx.MarkUndelivered(orders, are_dropped=False))


def drop(now: Transition, orders: Orders) -> None:
    """These orders will never be given to the agent."""
    if orders:
        now.change(waiting=without(now.state.waiting, orders))
        now.change(taken_through=max(now.state.taken_through, *(order.worded for order in orders)))
        now.emit(fx.MarkUndelivered(orders, are_dropped=True))


def interrupt_before_the_prompt(now: Transition, through: int | None) -> None:
    """Drop what the turn that is opening, or is waiting to be tried again, would have been given."""
    if now.state.turn is None:
        now.begin_turn(Audience.ROOM)
    state = now.state
    if now.turn.audience is Audience.OPERATOR:
        now.change_turn(words=state.words)
        now.change(words=())
        now.emit(fx.Note("note", _NOT_DELIVERED))
        _answer_in_private(now, _NOT_DELIVERED)
    elif orders := tuple(order for order in state.waiting if through is None or order.worded <= through):
        drop(now, orders)
        now.change_turn(noted=())
        now.note_run(orders)
        now.emit(fx.Note("note", _INTERRUPTED))
        now.end_run(fx.EndRun("dropped"))
    else:
        now.end_run(fx.EndRun("not begun"))
    now.note_ending("stopped")
    now.change(turn=None, awaits_retry=False, attempt=1)


def drop_paused_work(now: Transition) -> None:
    """The host remembers paused orders for a later runner, so it is told with a run of their own."""
    state = now.state
    if state.paused_words:
        now.emit(fx.AnswerInPrivate(state.paused_words, _INTERRUPTED))
        now.change(paused_words=())
    if state.paused_orders and state.turn is None:
        now.begin_turn(Audience.ROOM)
        now.note_run(state.paused_orders)
        now.emit(fx.Note("note", _INTERRUPTED))
        now.end_run(fx.EndRun("dropped"))
        now.note_ending("stopped")
        now.change(turn=None, paused_orders=())
    elif state.paused_orders:
        now.change_turn(orders=merged(state.paused_orders, now.turn.orders))
        now.change(paused_orders=())
