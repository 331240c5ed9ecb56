"""`coalition run`: wake a command-line agent when the room wants it, and post what it prints.

An order is carried out once. The host notes each run before it starts, so a run that was cut off is known
for that afterwards, and is reported instead of repeated.
"""

import asyncio
import secrets
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.runs import Run, RunEnd
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Room
from coalition_tui.room.addressing import wakes
from coalition_tui.room.holds import hold_on
from coalition_tui.room.prompts import standing_orders
from coalition_tui.runner.inbox import WAIT_SECONDS, Inbox
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.line import Line
from coalition_tui.runner.program import NotStarted, Program, RunFailed
from coalition_tui.runner.voice import HELD_SECONDS, STOPPED, Voice
from coalition_tui.tasks import until_one_ends

_RETRIES_OF_A_START = 2
_LAST_WORDS_SECONDS = 3


@dataclass(frozen=True)
class Policy:
    only: Collection[str] = ()
    """Those who can wake the agent. Empty is everyone."""
    retries: int = 0


class Runner:
    def __init__(
        self, line: Line, program: Program, journal: Journal, policy: Policy, say: Callable[[str], None]
    ) -> None:
        """`say` tells whoever started the runner."""
        self._line = line
        self._program = program
        self._journal = journal
        self._policy = policy
        self._say = say
        self._voice = Voice(line)
        self._attempt = 1
        self._held: str | None = None

    async def listen(self) -> None:
        holding = asyncio.create_task(self._line.hold(self._voice.repeat_status))
        try:
            await until_one_ends(self._work(), asyncio.wait([holding]))
            holding.result()
        finally:
            holding.cancel()  # Only after the last words: once the line closes, another runner may begin.
            await asyncio.wait([holding])

    async def _work(self) -> None:
        await self._line.is_open.wait()
        inbox = await self._open_inbox()
        self._say(f"listening in {self._line.room_id}. Ctrl+C ends it.")
        wait_s = 0
        while True:
            await until_one_ends(inbox.read(wait_s), self._line.retry_asked.wait())
            if self._line.retry_asked.is_set():
                self._line.retry_asked.clear()
                await inbox.order_again(self._line.runs.retry)
            if not inbox.is_due:
                wait_s = WAIT_SECONDS
                continue
            room = await self._line.room()
            if await self._is_held(room):
                wait_s = HELD_SECONDS
            else:
                await self._run(room, inbox)
                wait_s = 0

    async def _open_inbox(self) -> Inbox:
        room = await self._line.room()
        agent = self._line.agent
        only = self._policy.only
        ids = [member.id for member in room.members]
        for person in sorted(set(only) - set(ids)):
            self._say(f"warning: {person} of --only is not in this room.{did_you_mean(person, ids)}")

        me = room.member(agent)
        runs = self._line.runs
        cut_off = runs.current
        handled = max(me.joined if me else 0, runs.taken, cut_off.through if cut_off else 0)
        inbox = Inbox(self._line, lambda message: wakes(message, agent, only), handled)
        if cut_off:
            self._journal.recover()
            if await self._fail(cut_off, RunFailed("it was cut off when its runner was killed or restarted")):
                await inbox.order_again(cut_off.orders)
        return inbox

    async def _is_held(self, room: Room) -> bool:
        me = room.member(self._line.agent)
        hold = hold_on(room, me) if me else None
        if hold and hold.code != self._held:
            self._say(f"held: {hold.message}")
            await self._voice.say_held(hold)
        self._held = hold.code if hold else None
        return hold is not None

    async def _run(self, room: Room, inbox: Inbox) -> None:
        orders, prompt = await inbox.briefing(room)
        seqs = [order.seq for order in orders[-limits.PAGE_MAX :]]
        run = Run(orders=seqs, through=orders[-1].worded, attempt=self._attempt)
        self._journal.clear()
        await self._line.begin_run(run)
        await self._voice.ack(orders)
        await self._voice.set_status("working")
        self._say("running")
        standing = f"{standing_orders(self._line.agent, room.id)} Print nothing to stay silent."
        try:
            await self._program.run(standing, prompt, self._journal, self._voice.set_status)
        except RunFailed as failure:
            inbox.is_due = await self._fail(run, failure)
            if inbox.is_due:
                await asyncio.sleep(min(run.attempt, 10))
            elif not isinstance(failure, NotStarted):  # Orders that never ran join the next run.
                inbox.clear()
        except asyncio.CancelledError:
            await self._last_words(run)
            raise
        else:
            await self._finish(run)
            inbox.clear()

    async def _finish(self, run: Run) -> None:
        answer = self._journal.text
        self._say("answered" if answer.strip() else "nothing to say")
        is_posted = await self._post(answer, run)
        await self._line.end_run(RunEnd())
        await self._voice.set_status("" if is_posted else STOPPED)
        self._journal.clear()
        self._attempt = 1

    async def _fail(self, run: Run, failure: RunFailed, *, may_retry: bool = True) -> bool:
        """Tell the room and the agent's owner. True if the run is to be tried again."""
        started = not isinstance(failure, NotStarted)
        retries = self._policy.retries if started else max(self._policy.retries, _RETRIES_OF_A_START)
        again = may_retry and run.attempt <= retries
        self._attempt = run.attempt + 1 if again else 1
        self._say(f"failed: {failure}")
        if again:
            outlook = "Trying again."
        elif started:
            outlook = "It may have done part of the work, so it is not run again unless my owner asks."
        else:
            outlook = "Nothing ran. I will try again on new steering."
        report = f"My command failed: {failure}. {outlook}"
        printed = self._journal.text.strip()

        await self._voice.set_status(f"failed: {failure}")
        if not again:  # This comes first, since the room may be paused for long.
            await self._line.end_run(RunEnd(failure=one_line(str(failure), limits.STATUS), started=started))
        if not (printed and await self._post(f"{report} It had printed:\n\n{printed}", run)):
            await self._post(report, run)
        self._journal.clear()
        return again

    async def _last_words(self, run: Run) -> None:
        """If the host does not hear this, the next runner reports the run."""
        with suppress(TimeoutError, CoalitionError):
            failing = self._fail(run, RunFailed("it was cut off when its runner was ended"), may_retry=False)
            await asyncio.wait_for(failing, _LAST_WORDS_SECONDS)

    async def _post(self, text: str, run: Run) -> bool:
        return await self._voice.post(text, reply_to=run.orders[-1], key=f"run-{secrets.token_hex(8)}")
