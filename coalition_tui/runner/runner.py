"""A runner: it wakes an agent when the room wants it, and does what the agent's operator asks.

An order is carried out once. The host notes each run before it starts, so a run that was cut off is known
for that afterwards, and is reported instead of repeated.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reports import Control
from coalition_tui.protocol.runs import Run
from coalition_tui.protocol.views import Message, RoomView
from coalition_tui.protocol.work import Answer
from coalition_tui.room import prompts
from coalition_tui.room.holds import hold_on
from coalition_tui.runner.attendance import Attendance, Policy, PrivateWord
from coalition_tui.runner.inbox import Briefing, Inbox
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.line import Line
from coalition_tui.runner.outcomes import Outcomes
from coalition_tui.runner.program import NotStarted, Program, RunFailed
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.turn import Ending, Turn
from coalition_tui.runner.voice import HELD_SECONDS
from coalition_tui.tasks import until_one_ends


class Runner:
    def __init__(self, line: Line, program: Program, journal: Journal, progress: Progress, policy: Policy) -> None:
        self.progress = progress
        self._attendance = Attendance(line, progress, policy)
        self._line = line
        self._program = program
        self._journal = journal
        self._policy = policy
        self._voice = self._attendance.voice
        self._outcomes = Outcomes(line, self._voice, journal, progress, policy.retries, converses=program.converses)
        self._news = asyncio.Event()
        self._turn: Turn | None = None
        self._hold: str | None = None
        self._is_paused = False
        self._private_words: list[PrivateWord] = []
        self._last_orders: list[Message] = []
        self._paused_orders: list[Message] = []
        """Those of a turn that a pause cut off. It goes on with them when the pause is lifted."""

    async def listen(self, on_listening: Callable[[], None]) -> None:
        await self._attendance.during(self._work(on_listening), self._follow_directions, self._program.close)

    @property
    def _inbox(self) -> Inbox:
        return self._attendance.inbox

    async def _work(self, on_listening: Callable[[], None]) -> None:
        await self._line.is_open.wait()
        self._journal.end_leftover_process()
        await self._attendance.open_inbox()
        if cut_off := self._line.directions.runs.current:
            await self._report_cut_off(cut_off)
        try:
            await self._program.open()
        except NotStarted as failure:
            if self._policy.must_open:
                problem = f"{self._line.agent} did not start: {failure}. {failure.words}"
                raise CoalitionError("no_command", problem) from None
            self.progress.say(f"warning: {failure}. {failure.words}")
        if self._policy.resting_status:
            await self._voice.set_status("")
        self.progress.describe(takes_private_words=self._program.converses)
        await self.progress.reporter.drain(5)
        on_listening()
        await until_one_ends(self._attendance.read(self._wake), self._take_turns())

    async def _report_cut_off(self, run: Run) -> None:
        self._journal.recover()
        failure = RunFailed("it was cut off when its runner was killed or restarted")
        if await self._outcomes.failed(run, await self._attendance.orders_of(run), failure):
            await self._inbox.order_again(run.orders)

    def _wake(self) -> None:
        self._news.set()
        if self._turn:
            self._turn.wake()

    # What the operator and the room ask of it

    def _follow_directions(self) -> None:
        was_paused = self._is_paused
        self._is_paused = self._attendance.is_paused
        if self._is_paused and not was_paused and self._turn and self._program.converses:
            self._turn.stop("paused")
        self._attendance.take_controls(self.obey)
        self._wake()

    def obey(self, control: Control) -> asyncio.Future[str] | None:
        """For a private word, it returns the answer to come."""
        match control.kind:
            case "answer":
                self.progress.answer(control.request, Answer(option=control.option, reason=control.text))
            case "interrupt":
                self._interrupt(control.turn)
            case "tell":
                if not self._program.converses:
                    raise CoalitionError("conflict", f"{self._line.agent} takes no private words.")
                self._private_words.append(PrivateWord(control.text, asyncio.get_running_loop().create_future()))
                self._wake()
                return self._private_words[-1].answer
        return None

    def _interrupt(self, turn: str) -> None:
        self._paused_orders = []
        if self._turn and turn == self.progress.turn:
            self._turn.stop("interrupted")

    # Turns

    async def _take_turns(self) -> None:
        while True:
            self._news.clear()
            await self._attendance.take_retries()
            if self._program.stirred.is_set():
                await self._follow_its_own_turn()
            elif self._private_words:
                await self._talk_in_private()
            elif not (self._inbox.is_due or self._paused_orders):
                await self._note_hold(None)
                await until_one_ends(self._news.wait(), self._program.stirred.wait())
            elif room := await self._room_if_free():
                await self._run(room)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), HELD_SECONDS)

    async def _room_if_free(self) -> RoomView | None:
        room = await self._catch_up()
        me = room.member(self._line.agent)
        hold = hold_on(room, me) if me else None
        await self._note_hold(hold)
        return None if hold else room

    async def _note_hold(self, hold: CoalitionError | None) -> None:
        if hold and hold.code != self._hold:
            self.progress.say(f"held: {hold.message}")
            await self._voice.say_held(hold)
        elif self._hold and not hold:
            await self._voice.set_status("")
        self._hold = hold.code if hold else None

    async def _catch_up(self) -> RoomView:
        return await self._attendance.catch_up(may_have_read=self._program.converses and self._turn is not None)

    def _standing_orders(self) -> str:
        orders = prompts.standing_orders(self._line.agent, self._line.room_id)
        if not self._program.converses:
            return f"{orders} Print nothing to stay silent."
        is_trusted = self.progress.reporter.host_is_trusted
        policy = prompts.operators_policy(self._line.directions.operator, host_is_trusted=is_trusted)
        return (
            f"{policy}\n\n# The room's instructions\n{orders} To stay silent, answer with the word {prompts.SILENCE}."
        )

    def _begin_turn(self, *, private: bool) -> Turn:
        self._journal.clear()
        self._turn = Turn(self._program, self.progress, self._policy.timeout)
        self.progress.begin_turn(private=private)
        return self._turn

    async def _talk_in_private(self) -> None:
        """It is a turn of its own, so that no word of the answer can end up in the room."""
        words = self._private_words
        self._private_words = []
        turn = self._begin_turn(private=True)
        for word in words:
            self.progress.note("told", word.text)
        answer = await self._in_private(turn, prompts.in_private([word.text for word in words]))
        for word in words:
            if not word.answer.done():
                word.answer.set_result(answer)

    async def _in_private(self, turn: Turn, prompt: str) -> str:
        try:
            return self._outcomes.ended_in_private(await turn.run(self._standing_orders(), prompt, lambda: None))
        except RunFailed as failure:
            return self._outcomes.failed_in_private(failure)
        finally:
            self._turn = None

    async def _follow_its_own_turn(self) -> None:
        """An agent can wake by itself, as when a background command ends. In doubt, that turn is private."""
        is_private = self._program.may_wake_in_private or not self._last_orders
        turn = self._begin_turn(private=is_private)
        if self._is_paused and not is_private:
            asyncio.get_running_loop().call_later(0.05, turn.stop, "paused")
        if is_private:
            await self._in_private(turn, "")
        else:
            await self._in_public(turn, Briefing([], [], ""), self._last_orders)

    async def _run(self, room: RoomView) -> None:
        with suppress(NotStarted):  # The run tries again, and reports it.
            await self._program.open()
        briefing = await self._inbox.briefing(
            room, self._attendance.operator, with_history=not self._program.knows_history
        )
        orders = [*self._paused_orders, *briefing.orders]
        if not orders:  # They were deleted meanwhile.
            return
        lead = prompts.GO_ON if self._paused_orders else ""
        if self._program.converses:
            lead += prompts.members_and_claims(room, clock.now())
        self._paused_orders = []
        await self._in_public(self._begin_turn(private=False), briefing._replace(prompt=lead + briefing.prompt), orders)

    async def _in_public(self, turn: Turn, briefing: Briefing, orders: list[Message]) -> None:
        self._last_orders = orders
        try:
            await self._line.begin_run(self._run_of(orders))
            ending = await self._attend(turn, briefing, orders)
        except RunFailed as failure:
            await self._failed(orders, failure)
        except asyncio.CancelledError:
            await self._outcomes.cut_off(self._run_of(orders), orders)
            raise
        else:
            await self._ended(turn, briefing, orders, ending)
        finally:
            self._turn = None

    def _run_of(self, orders: list[Message]) -> Run:
        return self._attendance.run_of(orders, self._outcomes.attempt)

    async def _attend(self, turn: Turn, briefing: Briefing, orders: list[Message]) -> Ending:
        """Steering that is heard in mid-turn joins `orders`."""
        is_handed_over = asyncio.Event()

        def handed_over() -> None:
            self._attendance.handed_over(briefing.messages)
            who = "anyone" if self._policy.anyone_steers else "operator"
            self.progress.change(mid_turn=who if self._program.takes_steering else "nobody")
            is_handed_over.set()

        async def heard(steering: list[Message]) -> None:
            orders.extend(steering)
            self.progress.heard_in_mid_turn([message.worded for message in steering])
            await self._line.begin_run(self._run_of(orders))
            await self._voice.ack(steering)

        async def beside_the_turn() -> None:
            await is_handed_over.wait()
            await self._voice.ack(briefing.orders)
            await self._voice.set_status("working")
            await turn.pass_on_steering(
                self._inbox, self._attendance.may_steer, self._catch_up, heard, self._attendance.operator
            )

        self.progress.say("running")
        beside = asyncio.create_task(beside_the_turn())
        try:
            return await turn.run(self._standing_orders(), briefing.prompt, handed_over)
        finally:
            is_ending = bool((task := asyncio.current_task()) and task.cancelling())
            if is_ending or not is_handed_over.is_set():
                beside.cancel()
            await asyncio.gather(beside, return_exceptions=True)

    async def _failed(self, orders: list[Message], failure: RunFailed) -> None:
        run = self._run_of(orders)
        if await self._outcomes.failed(run, orders, failure):
            await asyncio.sleep(min(run.attempt, 10))
            await self._inbox.order_again(run.orders)

    async def _ended(self, turn: Turn, briefing: Briefing, orders: list[Message], ending: Ending) -> None:
        self._inbox.handed_over(briefing.messages)  # An interrupt drops even an order that the agent never got.
        await self._catch_up()
        self._turn = None
        if turn.lost:
            lost = [message.worded for message in turn.lost]
            self.progress.change(heard=[wording for wording in self.progress.work.heard if wording not in lost])
            await self._inbox.order_again([message.seq for message in turn.lost])
            orders = [order for order in orders if order not in turn.lost]
        if ending == "paused":
            self._paused_orders = orders
        await self._outcomes.ended(self._run_of(orders), ending)
