"""Carrying out the turn machine's effects, and showing its state."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import assert_never

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import State as ShownState
from coalition_tui.room import prompts
from coalition_tui.runner.drivers.driver import Driver, NotStarted, failure_of
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.room.witness import EndedTurn
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Audience, Hold, Phase, PrivateWord, State, Timer, Turn, Words
from coalition_tui.tasks import Tasks, wait_at_most

_SNAPSHOT_SECONDS = 5


class TurnLoop:
    """Gives each effect to the driver, the host or the clock, and feeds its result back as an event."""

    def __init__(self, session: RoomSession, driver: Driver, record: CrashRecord) -> None:
        self._session = session
        self._driver = driver
        self._record = record
        self._state = session.state
        self._turns = session.turns
        self._tasks = Tasks()
        self._timers = Tasks()
        """Those of the present turn."""
        self._stepped = asyncio.Event()
        self._answers: dict[str, asyncio.Future[fx.AnswerInPrivate]] = {}
        self._shown_turn = 0
        self._witnessed: Turn | None = None
        """The present turn as it was at the last step, once the runner is ready for turns."""
        self._is_witnessing = False
        self._kept_words: Words = ()
        self._status = ""
        rules = replace(driver.rules, retries=session.policy.retries, timeout=session.policy.timeout)
        self._turns.state = replace(self._turns.state, rules=rules)
        self._turns.on_step = self._after_a_step

    def tell(self, word: PrivateWord) -> asyncio.Future[fx.AnswerInPrivate]:
        """Returns the answer to come."""
        answer = self._answers[word.id] = asyncio.get_running_loop().create_future()
        self._turns.send(ev.Told(word))
        return answer

    async def until(self, holds: Callable[[State], bool]) -> None:
        while not holds(self._turns.state):
            self._stepped.clear()
            await self._stepped.wait()

    def begin_witnessing(self) -> None:
        """A turn before this is an earlier runner's, and is only being ended."""
        self._is_witnessing = True

    def close(self) -> None:
        self._tasks.cancel()
        self._timers.cancel()

    def _after_a_step(self, effects: list[fx.Effect]) -> None:
        self._end_witnessed_turn(effects)
        for effect in effects:
            self._carry_out(effect)
        self._keep_words()
        self.show()
        self._stepped.set()

    def _carry_out(self, effect: fx.Effect) -> None:
        posts = self._session.posts
        match effect:
            case fx.Open(turn):
                self._open(turn)
            case fx.Prompt():
                self._state.say("running")
                self._driver.prompt(effect)
            case fx.Steer():
                self._driver.steer(effect)
            case fx.Cancel(why):
                self._driver.cancel(why)
            case fx.Kill():
                self._driver.kill()
            case fx.StartTimer():
                self._start_timer(effect)
            case fx.BeginRun(turn):
                posts.begin_run(effect, partial(self._refused_to_begin, turn))
                self._once_posted(ev.RunBegun(turn))
            case fx.MarkDelivered(orders, in_mid_turn):
                messages = [order.message for order in orders]
                self._session.note_delivered(messages, are_orders=True, in_mid_turn=in_mid_turn)
                posts.ack(orders)
            case fx.MarkUndelivered(orders, are_dropped):
                self._session.note_undelivered([order.message for order in orders], are_dropped=are_dropped)
                posts.ack(orders, take_back=True)
            case fx.PostAnswer():
                self._post_answer(effect)
            case fx.PostFailure():
                posts.post_failure(effect, "turn" if self._driver.converses else "command")
                self._once_posted(ev.Posted())
            case fx.EndRun():
                posts.end_run(effect)
                self._once_posted(ev.Posted())
            case fx.Note(kind, text):
                self._state.note(kind, text)
                if kind != "told":
                    self._state.say(one_line(text, 800))
            case fx.AnswerInPrivate():
                self._answer_in_private(effect)
            case _:
                assert_never(effect)

    # Effects

    def _open(self, turn: int) -> None:
        self._show_turn()
        if self._driver.cannot_wait:
            self._turns.send(ev.Opened(turn))
        else:
            self._tasks.start(self._make_ready(turn))

    async def _make_ready(self, turn: int) -> None:
        opening = self._turns.state.turn
        is_for_the_room = opening is not None and opening.audience is Audience.ROOM
        try:
            await self._driver.open()
            await self._session.witness.settle()
            if is_for_the_room:  # A private word needs no host.
                await self._session.catch_up()
                await self._session.fetch_history(is_wanted=not self._driver.knows_history)
        except CoalitionError as error:
            self._refused_to_begin(turn, error)
        except Exception as error:
            self._turns.send(ev.NotOpened(turn, replace(failure_of(error).outcome(), has_started=False)))
        else:
            self._turns.send(ev.Opened(turn))

    def _refused_to_begin(self, turn: int, error: CoalitionError) -> None:
        self._turns.send(ev.NotOpened(turn, NotStarted("it was refused", error.message).outcome()))

    def _once_posted(self, event: ev.Event) -> None:
        if self._driver.cannot_wait:
            self._turns.send(event)
            self._session.posts.then(self.show)
        else:
            self._session.posts.then(partial(self._turns.send, event))

    def _post_answer(self, effect: fx.PostAnswer) -> None:
        """The answer is noted first. If the runner is killed now, the next makes the same post with the same key."""
        posts = self._session.posts
        text = "" if prompts.is_silence(effect.text) else effect.text
        self._state.say("answered" if text else "nothing to say")
        self._record.note_answer(posts.run_id, text)
        posts.post_answer(replace(effect, text=text))
        posts.then(self._forget_the_answer)
        self._once_posted(ev.Posted())

    def _forget_the_answer(self) -> None:
        if not self._session.posts.unposted_answers:
            self._record.forget_answer()

    def _start_timer(self, effect: fx.StartTimer) -> None:
        async def run() -> None:
            if effect.timer is Timer.TIMEOUT:
                await self._state.pass_unblocked_time(effect.seconds)
            else:
                await asyncio.sleep(effect.seconds)
            self._turns.send(ev.TimerFired(effect.timer, effect.turn))

        self._show_turn()
        tasks = self._tasks if effect.timer is Timer.RETRY else self._timers
        tasks.start(run())

    def _answer_in_private(self, effect: fx.AnswerInPrivate) -> None:
        for word in effect.words:
            answer = self._answers.pop(word.id, None)
            if answer and not answer.done():
                answer.set_result(effect)

    def _keep_words(self) -> None:
        state = self._turns.state
        words = (*state.paused_words, *state.unsent_words)
        if words != self._kept_words:
            self._kept_words = words
            self._record.note_words(words)

    def _end_witnessed_turn(self, effects: list[fx.Effect]) -> None:
        ended = self._witnessed
        present = self._turns.state.turn
        if ended is None or (present and present.number == ended.number):
            return
        self._witnessed = None
        witness = self._session.witness
        if not ended.is_under_way:
            witness.drop_turn(self._state.turn)
            return
        posts = self._session.posts
        orders = [order.seq for order in ended.orders or ended.offered]
        answers = any(isinstance(one, fx.PostAnswer) and not prompts.is_silence(one.text) for one in effects)
        answer_key = posts.answer_key if answers else ""
        witness.end_turn(EndedTurn(self._state.turn, self._state.is_private, orders, answer_key))
        # What the person changes once they have read the answer must not count as the agent's work.
        posts.wait_for(lambda: wait_at_most(_SNAPSHOT_SECONDS, witness.settle()))

    # What the room and the operator see

    def _show_turn(self) -> None:
        turn = self._turns.state.turn
        if turn is None:
            return
        if turn.number != self._shown_turn:
            self._shown_turn = turn.number
            self._timers.cancel()
            self._state.begin_turn()
            if self._is_witnessing:
                self._session.witness.begin_turn(self._state.turn)
        if self._is_witnessing:
            self._witnessed = turn
        self._state.is_private = turn.audience is Audience.OPERATOR
        if turn.is_under_way and self._driver.converses:
            self._session.agent_may_have_read = True

    def show(self) -> None:
        state = self._turns.state
        self._show_turn()
        self._state.change(
            state=self._shown_state(state), stopping=state.phase is Phase.STOPPING, mid_turn=self._who_steers(state)
        )
        self._state.change(paused=state.hold is Hold.PAUSED)
        status = self._status_of(state)
        if status != self._status and status.startswith("held"):
            self._state.say(status)
        self._status = status
        self._session.poster.set_status(status)

    def _shown_state(self, state: State) -> ShownState:
        is_posting = state.unposted and self._session.posts.unposted_answers and state.hold is Hold.NONE
        if state.turn or is_posting:
            return "working"
        if state.has_failed:
            return "failed"
        return "idle"

    def _who_steers(self, state: State) -> str:
        turn = state.turn
        is_public = turn is not None and turn.audience is not Audience.OPERATOR
        if not (is_public and state.phase is Phase.RUNNING and (state.takes_steering or self._driver.cannot_wait)):
            return "nobody"
        if self._session.policy.anyone_steers:
            return "anyone"
        return "operator"

    def _status_of(self, state: State) -> str:
        """A wrapped program's status is its own to set."""
        hold = self._session.connection.directions.hold
        has_orders = state.waiting or state.paused_orders
        if self._driver.cannot_wait:
            return self._session.posts.outcome
        if state.turn and state.turn.is_under_way and state.turn.noted:
            return "working"
        if hold and has_orders:
            return f"held: {hold.replace('_', ' ')}"
        return self._session.posts.outcome
