"""The turn machine: what each event does, and which turn or steer is due afterwards."""

from itertools import takewhile
from typing import assert_never

from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import endings
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Audience, Hold, Phase, State, Stop, Timer, Words
from coalition_tui.runner.turns.transition import Transition, merged, without


def step(state: State, event: ev.Event) -> tuple[State, list[fx.Effect]]:
    """The state after the event, and what is to be done about it."""
    now = Transition(state)
    _take(now, event)
    if now.state.turn is None:
        _open_turn_if_due(now)
    elif now.state.phase is Phase.RUNNING:
        _steer_if_due(now)
    return now.state, now.effects


def _take(now: Transition, event: ev.Event) -> None:
    state = now.state
    match event:
        case ev.Ordered():
            _take_order(now, event)
        case ev.Withdrawn(seq):
            now.change(waiting=tuple(order for order in state.waiting if order.seq != seq))
        case ev.Told(word):
            now.change(words=(*state.words, word))
        case ev.HoldChanged(hold):
            _change_hold(now, hold)
        case ev.Interrupted(through):
            _interrupt(now, through)
        case ev.Closing():
            _close(now)
        case ev.FoundRunning(orders, attempt):
            now.change(attempt=attempt)
            now.begin_turn(Audience.ROOM, is_under_way=True, orders=orders, noted=orders)
        case ev.FoundPaused(orders):
            now.change(paused_orders=orders)
        case ev.Opened(turn):
            if _is_opening(state, turn):
                _note_run_or_prompt(now)
        case ev.NotOpened(turn, failure):
            if _is_opening(state, turn):
                endings.fail_to_open(now, failure)
        case ev.RunBegun(turn):
            if _is_opening(state, turn):
                _prompt(now)
        case ev.Posted():
            now.change(unposted=state.unposted - 1)
        case ev.TimerFired(timer, turn):
            _take_timer(now, timer, turn)
        case ev.Reachable(by_prompt, by_steering):
            now.change(takes_prompts=by_prompt, takes_steering=by_steering)
            if by_prompt:
                _join_typed_prompt(now)
        case ev.PromptSent() | ev.SteerTaken():
            if state.turn and state.turn.is_offering:
                _hand_over(now, in_mid_turn=isinstance(event, ev.SteerTaken))
        case ev.SteerRefused():
            if state.turn:
                now.take_back_offer()
                now.change_turn(refuses_steering=True)
        case ev.SteerLost(orders):
            if state.turn:
                endings.give_back(now, orders)
        case ev.BeganByItself(audience):
            _follow(now, audience)
        case ev.HeardPrivateWork():
            if state.turn and state.turn.audience is Audience.ROOM:
                now.change_turn(audience=Audience.BOTH)
        case ev.Ended(outcome):
            if state.turn and state.turn.is_under_way:
                endings.end_turn(now, outcome)
        case _:
            assert_never(event)


def _is_opening(state: State, number: int) -> bool:
    """The results of a turn that was given up may still come in."""
    return state.turn is not None and state.turn.number == number and state.phase is Phase.OPENING


def _take_order(now: Transition, event: ev.Ordered) -> None:
    was_interrupted = event.order.worded <= now.state.drop_through and not event.is_retry
    if was_interrupted:
        endings.drop(now, (event.order,))
        return
    now.change(waiting=merged(now.state.waiting, (event.order,)), is_due=True)
    if now.state.turn:
        now.change_turn(refuses_steering=False)


def _take_timer(now: Transition, timer: Timer, number: int) -> None:
    turn = now.state.turn
    is_of_this_turn = turn is not None and turn.number == number
    if timer is Timer.RETRY:
        now.change(awaits_retry=False)
    elif is_of_this_turn and timer is Timer.TIMEOUT and not now.turn.stop:
        _stop(now, Stop.TIMED_OUT)
    elif is_of_this_turn and timer is Timer.KILL:
        now.emit(fx.Kill())


# Beginning a turn


def _open_turn_if_due(now: Transition) -> None:
    state = now.state
    if state.is_closing or state.hold is Hold.PAUSED or not state.takes_prompts:
        return
    has_orders = state.paused_orders or (state.waiting and state.is_due)
    if state.words or state.paused_words:
        now.begin_turn(Audience.OPERATOR)
    elif has_orders and state.hold is Hold.NONE and state.phase is Phase.IDLE:
        now.begin_turn(Audience.ROOM)
    else:
        return
    now.emit(fx.Open(now.turn.number))


def _note_run_or_prompt(now: Transition) -> None:
    """The host notes a run before the agent gets it, so one that is cut off is reported and not repeated."""
    orders = merged(now.state.paused_orders, now.fitting(now.state.waiting))
    if now.turn.audience is Audience.OPERATOR:
        _prompt(now)
    elif orders:
        now.note_run(orders)
    else:
        now.give_up_opening()


def _prompt(now: Transition) -> None:
    state = now.state
    is_private = now.turn.audience is Audience.OPERATOR
    if not (is_private or state.waiting or state.paused_orders):  # They were deleted meanwhile.
        now.give_up_opening()
        return
    now.change_turn(is_under_way=True)
    if is_private:
        _offer_words(now)
    else:
        _offer_orders(now)
    if state.rules.timeout:
        now.emit(fx.StartTimer(Timer.TIMEOUT, now.turn.number, state.rules.timeout))


def _offer_words(now: Transition) -> None:
    """They have a turn to themselves, so that no word of the answer can end up in the room."""
    state = now.state
    words = now.fitting(_for_one_prompt(state))
    now.change(words=state.words[len(words) :], paused_words=())
    now.change_turn(audience=Audience.OPERATOR, is_offering=True, offered_words=words, words=state.paused_words)
    now.emit(fx.Prompt(words=words, is_private=True, goes_on=bool(state.paused_words)))


def _for_one_prompt(state: State) -> Words:
    """A command goes alone, and only after a paused turn has gone on."""
    plain_words = tuple(takewhile(lambda word: not word.is_command, state.words))
    if plain_words or state.paused_words:
        return plain_words
    return state.words[:1]


def _offer_orders(now: Transition) -> None:
    paused = now.state.paused_orders
    orders = now.fitting(now.state.waiting)
    turn = now.turn
    now.change(waiting=without(now.state.waiting, orders), paused_orders=())
    now.change_turn(is_offering=True, offered=orders, orders=merged(turn.orders, paused), inherited=paused)
    now.emit(fx.Prompt(orders, goes_on=bool(paused), paused_orders=paused, joins_typed_words=turn.is_typed))


def _hand_over(now: Transition, *, in_mid_turn: bool) -> None:
    turn = now.turn
    orders = merged(turn.orders, turn.offered)
    now.change_turn(
        is_offering=False, offered=(), offered_words=(), orders=orders, words=(*turn.words, *turn.offered_words)
    )
    now.note_run(orders)
    if turn.offered:
        now.change(taken_through=max(now.state.taken_through, turn.offered[-1].worded))
        now.emit(fx.MarkDelivered(turn.offered, in_mid_turn))
    for word in turn.offered_words:
        now.emit(fx.Note("told", word.text))


def _follow(now: Transition, audience: Audience) -> None:
    """An agent can wake by itself, as when a background command ends. In doubt, that turn is private."""
    is_typed = audience is Audience.BOTH
    if now.state.phase is Phase.OPENING:
        now.give_up_opening()
    if now.state.turn:
        _note_typing(now, is_typed)
        return
    orders = now.state.last_orders
    if audience is Audience.ROOM and orders:
        now.begin_turn(audience, is_under_way=True, orders=orders, inherited=orders, is_unprompted=True)
        now.note_run(orders)
    elif is_typed:
        now.begin_turn(audience, is_under_way=True, is_typed=True)
    else:
        now.begin_turn(Audience.OPERATOR, is_under_way=True)
    if now.state.is_closing:
        _stop(now, Stop.CLOSED)
    elif now.state.hold is Hold.PAUSED and not is_typed:
        _stop(now, Stop.PAUSED)
    elif now.state.rules.timeout:
        now.emit(fx.StartTimer(Timer.TIMEOUT, now.turn.number, now.state.rules.timeout))


def _note_typing(now: Transition, is_typed: bool) -> None:
    if is_typed:
        now.change_turn(is_typed=True)
    if is_typed and now.turn.audience is Audience.ROOM:
        now.change_turn(audience=Audience.BOTH)


# Reaching a running turn


def _join_typed_prompt(now: Transition) -> None:
    """An agent that cannot be woken gets all that waits with its operator's own prompt."""
    state = now.state
    if state.phase is not Phase.RUNNING or state.hold is Hold.PAUSED:
        return
    turn = now.turn
    if not turn.is_typed or turn.is_offering or turn.audience is Audience.OPERATOR:
        return
    if (state.words or state.paused_words) and not turn.orders:
        _offer_words(now)
    elif state.hold is Hold.NONE:
        _offer_orders(now)


def _steer_if_due(now: Transition) -> None:
    state = now.state
    turn = now.turn
    is_open_to_it = state.takes_steering and not (turn.is_offering or turn.refuses_steering)
    if not is_open_to_it or state.hold is not Hold.NONE or turn.audience is Audience.OPERATOR:
        return
    if steering := now.fitting([order for order in state.waiting if order.may_steer]):
        now.change(waiting=without(state.waiting, steering))
        now.change_turn(is_offering=True, offered=steering)
        now.emit(fx.Steer(steering, turn.is_typed))


# Stopping


def _stop(now: Transition, why: Stop) -> None:
    earlier = now.turn.stop
    if earlier and earlier.value >= why.value:
        return
    now.change_turn(stop=why)
    now.emit(fx.Cancel(why))
    if not earlier and now.state.rules.stop_seconds is not None:
        now.emit(fx.StartTimer(Timer.KILL, now.turn.number, now.state.rules.stop_seconds))


def _change_hold(now: Transition, hold: Hold) -> None:
    now.change(hold=hold)
    turn = now.state.turn
    if turn is None or hold is Hold.NONE:
        return
    is_paused = hold is Hold.PAUSED
    if not turn.is_under_way and (is_paused or turn.audience is Audience.ROOM):
        now.give_up_opening()
    elif turn.is_under_way and is_paused and now.state.rules.can_pause and not turn.is_typed:
        _stop(now, Stop.PAUSED)


def _interrupt(now: Transition, through: int | None) -> None:
    """What waits behind the turn is spared, and goes next."""
    state = now.state
    turn = state.turn
    if turn and turn.is_under_way:
        orders = (*turn.orders, *turn.offered)
        is_newer = through is not None and bool(orders) and all(order.worded > through for order in orders)
        if not is_newer or turn.is_typed:
            _stop(now, Stop.INTERRUPTED)
    elif turn or state.awaits_retry:
        endings.interrupt_before_the_prompt(now, through)
    endings.drop_paused_work(now)
    is_order_on_its_way = not (turn and turn.is_under_way) and state.hold is Hold.NONE and state.takes_prompts
    if through and is_order_on_its_way:
        now.change(drop_through=max(state.drop_through, through))


def _close(now: Transition) -> None:
    now.change(is_closing=True)
    if now.state.phase is Phase.OPENING:
        now.give_up_opening()
    elif now.state.turn:
        if not now.turn.stop:
            now.change_turn(stop=Stop.CLOSED)
        now.emit(fx.Kill())
