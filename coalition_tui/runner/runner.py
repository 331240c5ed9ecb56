"""A runner: it wakes an agent when the room wants it, and does what the agent's operator asks.

An order is carried out once. The host notes each run before it starts, so a run that was cut off is known
for that afterwards, and is reported instead of repeated.
"""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.reports import Answer, Control
from coalition_tui.protocol.runs import Run
from coalition_tui.protocol.views import Message, RoomView
from coalition_tui.room import prompts
from coalition_tui.room.addressing import wakes
from coalition_tui.room.holds import hold_on
from coalition_tui.runner.inbox import WAIT_SECONDS, Briefing, Inbox
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.line import Line
from coalition_tui.runner.outcomes import Outcomes
from coalition_tui.runner.program import NotStarted, Program, RunFailed
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.turn import Ending, Turn
from coalition_tui.runner.voice import HELD_SECONDS, Voice
from coalition_tui.tasks import until_one_ends

_PAUSES = ("paused", "muted", "archived")


@dataclass(frozen=True)
class Policy:
    anyone_wakes: bool = True
    anyone_steers: bool = False
    """In mid-turn. Otherwise only its operator and their other agents do."""
    only: Collection[str] = ()
    """If any are named, only they wake the agent or steer it."""
    retries: int = 0
    timeout: float | None = None
    resting_status: str = ""
    must_open: bool = False
    """End at once if the program cannot be opened, instead of trying again at the first order."""


@dataclass(frozen=True)
class _PrivateWord:
    text: str
    answer: asyncio.Future[str]


class Runner:
    def __init__(self, line: Line, program: Program, journal: Journal, progress: Progress, policy: Policy) -> None:
        self.progress = progress
        progress.change(anyone=policy.anyone_wakes)
        self._line = line
        self._program = program
        self._journal = journal
        self._policy = policy
        self._voice = Voice(line, policy.resting_status)
        self._outcomes = Outcomes(line, self._voice, journal, progress, policy.retries, converses=program.converses)
        self._news = asyncio.Event()
        self._turn: Turn | None = None
        self._hold: str | None = None
        self._is_paused = False
        self._retry_taken: set[int] = set()
        self._private_words: list[_PrivateWord] = []
        self._last_orders: list[Message] = []
        self._paused_orders: list[Message] = []
        """Those of a turn that a pause cut off. It goes on with them when the pause is lifted."""

    async def listen(self, on_listening: Callable[[], None]) -> None:
        reporter = self.progress.reporter
        holding = asyncio.create_task(self._line.hold(self._follow_directions, self._reconnected))
        reporting = asyncio.create_task(self._report())
        try:
            await until_one_ends(self._work(on_listening), asyncio.wait([holding]))
            holding.result()
        finally:
            await self._program.close()
            if self._line.is_open.is_set() and not holding.done():
                await reporter.drain(1)
                self.progress.change(state="stopped")
                await reporter.drain(1)
            holding.cancel()  # Only after the last words: once the line closes, another runner may begin.
            reporting.cancel()
            await asyncio.wait([holding, reporting])

    async def _report(self) -> None:
        await self._line.is_open.wait()
        await self.progress.reporter.run()

    async def _reconnected(self) -> None:
        self.progress.tell_state()
        await self._voice.repeat_status()

    async def _work(self, on_listening: Callable[[], None]) -> None:
        await self._line.is_open.wait()
        self._journal.end_leftover_process()
        self._inbox = await self._open_inbox()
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
        await until_one_ends(self._read(), self._take_turns())

    async def _open_inbox(self) -> Inbox:
        room = await self._line.room()
        ids = [member.id for member in room.members]
        for person in sorted(set(self._policy.only) - set(ids)):
            self.progress.say(f"warning: {person} of --only is not in this room.{did_you_mean(person, ids)}")

        me = room.member(self._line.agent)
        runs = self._line.directions.runs
        cut_off = runs.current
        handled = max(me.joined if me else 0, runs.taken, cut_off.through if cut_off else 0)
        self.progress.delivered = room.delivered.get(self._line.agent, 0)
        inbox = Inbox(self._line, self._wakes_on, handled)
        if cut_off:
            self._journal.recover()
            failure = RunFailed("it was cut off when its runner was killed or restarted")
            orders = [order for seq in cut_off.orders for order in await self._line.messages(seq + 1, 1)]
            if await self._outcomes.failed(cut_off, orders, failure):
                await inbox.order_again(cut_off.orders)
        return inbox

    def _wakes_on(self, message: Message) -> bool:
        may_wake = self._policy.anyone_wakes or message.author.id in self._line.directions.own
        return may_wake and wakes(message, self._line.agent, self._policy.only)

    def _may_steer(self, message: Message) -> bool:
        return self._policy.anyone_steers or message.author.id in self._line.directions.own

    async def _read(self) -> None:
        wait_s = 0
        while True:
            await self._inbox.read(wait_s)
            wait_s = WAIT_SECONDS
            self._wake()

    def _wake(self) -> None:
        self._news.set()
        if self._turn:
            self._turn.wake()

    # What the operator and the room ask of it

    def _follow_directions(self) -> None:
        directions = self._line.directions
        was_paused = self._is_paused
        self._is_paused = directions.hold in _PAUSES
        if self._is_paused and not was_paused and self._turn and self._program.converses:
            self._turn.stop("paused")
        for control in directions.controls:
            if control.number > self.progress.taken:
                self.progress.control_taken(control.number, self._refusal_of(control))
        self._wake()

    def _refusal_of(self, control: Control) -> str | None:
        """Act on a control that came through the host. Stopping is always safe, so only that needs no trust."""
        if control.kind != "interrupt" and not self.progress.reporter.host_is_trusted:
            return "This agent does not trust the host with that. Do it on the agent's own machine."
        try:
            self.obey(control)
        except CoalitionError as error:
            return error.message
        return None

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
                self._private_words.append(_PrivateWord(control.text, asyncio.get_running_loop().create_future()))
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
            await self._take_retries()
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

    async def _take_retries(self) -> None:
        asked = set(self._line.directions.runs.retry)
        await self._inbox.order_again(sorted(asked - self._retry_taken))
        self._retry_taken = asked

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
        """An agent that has read messages with its own tools is not handed them a second time."""
        room = await self._line.room()
        delivered = room.delivered.get(self._line.agent, 0)
        if self._program.converses and self._turn:
            self._inbox.read_by_the_agent(self.progress.delivered, delivered)
        self.progress.delivered = max(self.progress.delivered, delivered)
        return room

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
        """An agent can wake by itself, as when a background command ends. That belongs to its last turn."""
        is_private = self.progress.is_private or not self._last_orders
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
        briefing = await self._inbox.briefing(room, with_history=not self._program.knows_history)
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
        """An earlier order that still waits must not be taken for done."""
        waiting = [order.worded - 1 for order in self._inbox.orders if order not in orders]
        through = min([max(order.worded for order in orders), *waiting])
        seqs = list(dict.fromkeys(order.seq for order in orders))
        return Run(orders=seqs[-limits.PAGE_MAX :], through=through, attempt=self._outcomes.attempt)

    async def _attend(self, turn: Turn, briefing: Briefing, orders: list[Message]) -> Ending:
        """Steering that is heard in mid-turn joins `orders`."""
        is_handed_over = asyncio.Event()

        def handed_over() -> None:
            self._inbox.handed_over(briefing.messages)
            self.progress.delivered = max(self.progress.delivered, self._inbox.all_handed_through)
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
            await turn.pass_on_steering(self._inbox, self._may_steer, self._catch_up, heard)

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
