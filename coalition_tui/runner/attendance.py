"""What every runner does for its agent: hold its line, report, read the room and take the operator's controls."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine
from dataclasses import dataclass

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.reports import Control
from coalition_tui.protocol.runs import Run
from coalition_tui.protocol.views import Message, RoomView
from coalition_tui.room.addressing import wakes
from coalition_tui.runner.inbox import WAIT_SECONDS, Inbox
from coalition_tui.runner.line import Line
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.voice import Voice
from coalition_tui.tasks import until_one_ends

_PAUSES = ("paused", "muted", "archived")


@dataclass(frozen=True)
class Policy:
    anyone_wakes: bool = False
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
class PrivateWord:
    text: str
    answer: asyncio.Future[str]


class Attendance:
    def __init__(self, line: Line, progress: Progress, policy: Policy) -> None:
        progress.change(anyone=policy.anyone_wakes)
        self.line = line
        self.progress = progress
        self.policy = policy
        self.voice = Voice(line, policy.resting_status)
        self._retry_taken: set[int] = set()

    @property
    def operator(self) -> str | None:
        """Whose messages have the operator's authority. On a host that could forge them, nobody's."""
        return self.line.directions.operator if self.progress.reporter.host_is_trusted else None

    @property
    def is_paused(self) -> bool:
        return self.line.directions.hold in _PAUSES

    async def during(
        self,
        work: Coroutine[object, object, None],
        on_directions: Callable[[], None],
        before_leaving: Callable[[], Awaitable[None]],
    ) -> None:
        reporter = self.progress.reporter
        holding = asyncio.create_task(self.line.hold(on_directions, self._reconnected))
        reporting = asyncio.create_task(self._report())
        try:
            await until_one_ends(work, asyncio.wait([holding]))
            if holding.done():
                holding.result()
        finally:
            await before_leaving()
            if self.line.is_open.is_set() and not holding.done():
                await reporter.drain(1)
                self.progress.change(state="stopped")
                await reporter.drain(1)
            holding.cancel()  # Only after the last words: once the line closes, another runner may begin.
            reporting.cancel()
            await asyncio.wait([holding, reporting])

    async def _report(self) -> None:
        await self.line.is_open.wait()
        await self.progress.reporter.run()

    async def _reconnected(self) -> None:
        self.progress.tell_state()
        await self.voice.repeat_status()

    # Reading

    async def open_inbox(self) -> RoomView:
        room = await self.line.room()
        ids = [member.id for member in room.members]
        for person in sorted(set(self.policy.only) - set(ids)):
            self.progress.say(f"warning: {person} of --only is not in this room.{did_you_mean(person, ids)}")

        me = room.member(self.line.agent)
        runs = self.line.directions.runs
        handled = max(me.joined if me else 0, runs.taken, runs.current.through if runs.current else 0)
        self.progress.delivered = room.delivered.get(self.line.agent, 0)
        self.inbox = Inbox(self.line, self._wakes_on, handled)
        return room

    async def orders_of(self, run: Run) -> list[Message]:
        return [order for seq in run.orders for order in await self.line.messages(seq + 1, 1)]

    def _wakes_on(self, message: Message) -> bool:
        may_wake = self.policy.anyone_wakes or self._is_operators(message)
        return may_wake and wakes(message, self.line.agent, self.policy.only)

    def may_steer(self, message: Message) -> bool:
        return self.policy.anyone_steers or self._is_operators(message)

    def _is_operators(self, message: Message) -> bool:
        return not message.senders.isdisjoint(self.line.directions.own)

    async def read(self, on_news: Callable[[], None]) -> None:
        wait_s = 0
        while True:
            await self.inbox.read(wait_s)
            wait_s = WAIT_SECONDS
            on_news()

    async def catch_up(self, *, may_have_read: bool) -> RoomView:
        """An agent that has read messages with its own tools is not handed them a second time."""
        room = await self.line.room()
        delivered = room.delivered.get(self.line.agent, 0)
        if may_have_read:
            self.inbox.read_by_the_agent(self.progress.delivered, delivered)
        self.progress.delivered = max(self.progress.delivered, delivered)
        return room

    def handed_over(self, messages: list[Message]) -> None:
        self.inbox.handed_over(messages)
        self.progress.delivered = max(self.progress.delivered, self.inbox.all_handed_through)

    async def take_retries(self) -> None:
        asked = set(self.line.directions.runs.retry)
        await self.inbox.order_again(sorted(asked - self._retry_taken))
        self._retry_taken = asked

    def run_of(self, orders: list[Message], attempt: int = 1) -> Run:
        """An earlier order that still waits must not be taken for done."""
        waiting = [order.worded - 1 for order in self.inbox.orders if order not in orders]
        through = min([max(order.worded for order in orders), *waiting])
        seqs = list(dict.fromkeys(order.seq for order in orders))
        return Run(orders=seqs[-limits.PAGE_MAX :], through=through, attempt=attempt)

    # Controls

    def take_controls(self, obey: Callable[[Control], object]) -> None:
        for control in self.line.directions.controls:
            if control.number > self.progress.taken:
                self.progress.control_taken(control.number, self._refusal_of(control, obey))

    def _refusal_of(self, control: Control, obey: Callable[[Control], object]) -> str | None:
        """Act on a control that came through the host. Stopping is always safe, so only that needs no trust."""
        if control.kind != "interrupt" and not self.progress.reporter.host_is_trusted:
            return "This agent does not trust the host with that. Do it on the agent's own machine."
        try:
            obey(control)
        except CoalitionError as error:
            return error.message
        return None
