"""A runner: it wakes an agent when the room wants it, and does what the agent's operator asks."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Protocol

from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import Control
from coalition_tui.protocol.reporting.runs import Run
from coalition_tui.protocol.text import plural
from coalition_tui.protocol.work import Answer
from coalition_tui.runner.drivers.driver import Driver, RunFailed
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turn_loop import TurnLoop
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.effects import AnswerInPrivate
from coalition_tui.runner.turns.state import Hold, Phase, PrivateWord
from coalition_tui.tasks import Tasks, until_one_ends, wait_at_most

_PAUSES = ("paused", "muted", "archived")
_LAST_WORDS_SECONDS = 3
_NOT_TRUSTED = "This agent does not trust the host with that. Do it on the agent's own machine."


class Companion(Protocol):
    """A feature's part beside a runner."""

    def directions_changed(self) -> None: ...

    async def run(self) -> None:
        """From when the runner is ready for turns, until it ends."""


class Runner:
    """One agent's life in one room, whatever its driver: joining, taking up an earlier runner's work, and leaving.

    An order is carried out once. The host notes each run before it starts, so a run that was cut off is known for that
    afterwards, and is reported instead of repeated.
    """

    def __init__(self, session: RoomSession, driver: Driver, record: CrashRecord) -> None:
        self.session = session
        self._driver = driver
        self._record = record
        self._connection = session.connection
        self._state = session.state
        self._turns = session.turns
        self._loop = TurnLoop(session, driver, record)
        self._tasks = Tasks()
        self._work_in_hand = Tasks()
        self._has_joined = False
        self._is_ready = False
        self._hold: Code | None = None
        self._retries_taken: set[int] = set()
        self._interrupts_taken: set[str] = set()
        self._last_control = 0
        self._unfinished_controls: set[int] = set()
        self._early_interrupt: asyncio.Task[int] | None = None
        self._earlier_words = record.words()
        self.companions: list[Companion] = []

    async def listen(self, on_listening: Callable[[], None] = lambda: None) -> None:
        """Until it is cancelled, or the host turns it away."""
        self._connection.on_directions = self._follow_directions
        self._connection.on_reconnect = self._repeat_what_the_host_has_lost
        holding = self._tasks.start(self._connection.hold())
        working = self._work_in_hand.start(self._work(on_listening))
        try:
            ended, _ = await asyncio.wait([holding, working], return_when=asyncio.FIRST_COMPLETED)
            errors = [task.exception() for task in ended]
            raise errors[0] or CoalitionError("unreachable", "The host has closed the connection.")
        finally:
            await self._work_in_hand.end()
            await self._leave(is_connected=self._has_joined and not holding.done())
            await self._tasks.end()  # Only after the last words: once the connection closes, another runner may begin.

    async def _work(self, on_listening: Callable[[], None]) -> None:
        session = self.session
        await self._connection.is_open.wait()
        await self._record.end_leftover_processes()
        await session.open()
        for sending in (self._state.reporter.run(), session.posts.run(), session.poster.keep_status()):
            self._tasks.start(sending)
        self._has_joined = True
        await self._take_up_earlier_work()
        session.witness.open()
        await self._open_the_agent()
        self._is_ready = True
        self._loop.begin_witnessing()
        self._driver.begin()
        if self._early_interrupt:
            self._turns.send(ev.Interrupted(await self._early_interrupt))
        self._follow_directions()
        self._state.describe(takes_private_words=self._driver.converses)
        await session.read(0)
        await self._state.reporter.drain(5)
        on_listening()
        await until_one_ends(session.keep_reading(), *(companion.run() for companion in self.companions))

    async def _open_the_agent(self) -> None:
        try:
            await self._driver.open()
        except RunFailed as failure:
            if self.session.policy.must_open:
                problem = f"{self._connection.agent} did not start: {failure}. {failure.words}"
                raise CoalitionError("no_command", problem) from None
            self._state.say(f"warning: {failure}. {failure.words}")

    async def _take_up_earlier_work(self) -> None:
        runs = self._connection.directions.runs
        cut_off = runs.current
        paused = [seq for seq in runs.paused if cut_off is None or seq not in cut_off.orders]
        self._turns.send(ev.FoundPaused(await self.session.orders_at(paused)))
        if cut_off:
            await self._end_cut_off_run(cut_off)
        for word in self._earlier_words:
            self._loop.tell(word)

    async def _end_cut_off_run(self, run: Run) -> None:
        posts = self.session.posts
        posts.run_id = run.id or posts.run_id
        if self._driver.may_repeat_runs:
            return
        self.session.inbox.handled = max(self.session.inbox.handled, run.through)
        self._turns.send(ev.FoundRunning(await self.session.orders_at(run.orders), run.attempt))
        answer = self._record.answer_of(run.id)
        if answer is None:
            reason = "it was cut off when its runner was killed or restarted"
            self._turns.send(ev.Ended(ev.Failed(reason, printed=self._record.output())))
        else:
            self._turns.send(ev.Ended(ev.Answered(answer)))

    def _repeat_what_the_host_has_lost(self) -> None:
        self._state.tell_state()
        self.session.poster.repeat_status()

    async def _leave(self, *, is_connected: bool) -> None:
        """If the host does not hear of a turn that this cuts off, the next runner reports it."""
        self._turns.send(ev.Closing())
        await wait_at_most(_LAST_WORDS_SECONDS, self._loop.until(lambda state: state.turn is None))
        self._loop.close()
        await self._driver.close()
        await wait_at_most(_LAST_WORDS_SECONDS, self.session.witness.settle())
        if is_connected and not self._driver.may_repeat_runs:
            is_held = self._turns.state.hold is not Hold.NONE
            await self.session.posts.settle(_LAST_WORDS_SECONDS / 6 if is_held else _LAST_WORDS_SECONDS)
            await self._state.reporter.drain(1)
            self._state.change(state="stopped")
            await self._state.reporter.drain(1)

    # What the operator and the room ask of it

    def _follow_directions(self) -> None:
        directions = self._connection.directions
        if directions.hold != self._hold:
            self._hold = directions.hold
            self.session.poster.hold_changed.set()
            self._turns.send(ev.HoldChanged(_hold_of(directions.hold)))
        if directions.interrupt:
            self.interrupt(directions.interrupt)
        for control in directions.controls:
            if control.number > self._last_control:
                self._last_control = control.number
                self._unfinished_controls.add(control.number)
                self._tasks.start(self._take_from_the_host(control))
        if self._is_ready:
            asked = set(directions.runs.retry)
            if new := sorted(asked - self._retries_taken):
                self._tasks.start(self.session.order_again(new))
            self._retries_taken = asked
            self.session.drop_withdrawn_orders()
        for companion in self.companions:
            companion.directions_changed()

    async def _take_from_the_host(self, control: Control) -> None:
        """Stopping is always safe, so only that needs no trust. A slow control holds up no other."""
        try:
            if control.kind != "interrupt" and not self.session.host_is_trusted:
                raise CoalitionError("forbidden", _NOT_TRUSTED)
            await self.obey(control)
        except CoalitionError as error:
            self._state.refuse_control(control.number, error.message)
        finally:
            self._unfinished_controls.remove(control.number)
            self._state.controls_taken(min(self._unfinished_controls, default=self._last_control + 1) - 1)

    async def obey(self, control: Control) -> None:
        """It returns once that is done, or for a private word once it waits for its turn."""
        match control.kind:
            case "answer":
                self._state.answer(
                    control.request, Answer(option=control.option, reason=control.text, values=control.values)
                )
            case "interrupt":
                self.interrupt(control)
            case "tell":
                self.tell(control)
            case "upload" if control.piece:
                self._driver.take_upload(control.piece)
            case "set":
                await self._driver.set_option(control.option, control.text)
            case "fresh":
                await self._driver.begin_anew()

    def tell(self, control: Control, *, is_aside: bool = False) -> asyncio.Future[AnswerInPrivate]:
        """Returns the answer to come."""
        if not self._driver.converses:
            raise CoalitionError("conflict", f"{self._connection.agent} takes no private words.")
        word = PrivateWord(secrets.token_hex(8), control.text, files=tuple(control.files), is_aside=is_aside)
        if word.size > self._driver.rules.most_characters:
            raise CoalitionError("message_too_long", "That is too long for one prompt. Split it.")
        return self._loop.tell(self._driver.checked_word(word))

    def review(self, text: str, agent: str, room: str) -> None:
        """Have it review that agent's work. Its answer is passed on, also if the person has left meanwhile."""

        async def pass_on(answering: asyncio.Future[AnswerInPrivate]) -> None:
            answer = await answering
            if answer.has_finished and answer.text:
                self.session.witness.pass_on_findings(agent, room, answer.text)

        self._tasks.start(pass_on(self.tell(Control(kind="tell", text=text), is_aside=True)))

    async def fork(self) -> str:
        return await self._driver.fork()

    def interrupt(self, control: Control) -> None:
        if control.id in self._interrupts_taken:
            return
        if control.id:
            self._interrupts_taken.add(control.id)
        if not self._is_ready:  # Its process is still opening. What waits for it is dropped once it can be read.
            self._early_interrupt = self._tasks.start(self._last_event_at(control))
            return
        if self._turns.state.turn is None:
            self._driver.interrupt_outside_a_turn()
        self._turns.send(ev.Interrupted(control.through))

    def meaning_of_an_interrupt(self) -> str:
        """What one would do now, where no turn is running."""
        state = self._turns.state
        if not self._is_ready:
            return "is still starting. The orders that wait for it are dropped."
        if state.turn:
            return ""
        if self._state.work.commands:
            return f"had {plural(self._state.work.commands, 'command')} still running. That is stopped."
        if state.paused_orders or state.paused_words:
            return "will not go on with the turn that the pause cut off."
        if state.waiting and state.hold is not Hold.NONE:
            return "is held. What waits for it stays, unless you delete that message."
        return ""

    async def _last_event_at(self, interrupt: Control) -> int:
        return interrupt.through or (await self._connection.room()).seq

    async def until_stopped(self) -> None:
        await self._loop.until(lambda state: state.phase is not Phase.STOPPING)


def _hold_of(code: Code | None) -> Hold:
    if code is None:
        return Hold.NONE
    if code in _PAUSES:
        return Hold.PAUSED
    return Hold.SILENCED
