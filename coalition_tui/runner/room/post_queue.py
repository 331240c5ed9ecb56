"""Telling the host and the room how runs begin and end. It is queued, so no stop and no hook waits for the host."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from functools import partial

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.reporting.runs import Run, RunEnd
from coalition_tui.protocol.text import one_line
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.runner.room.connection import RoomConnection
from coalition_tui.runner.room.room_poster import RoomPoster
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns.state import Orders
from coalition_tui.tasks import wait_at_most

log = logging.getLogger(__name__)

_FAILURE_WORDS = 1500
STOPPED = "its answer was stopped by the Steward"


class PostQueue:
    """The requests that must reach the host in order."""

    def __init__(self, connection: RoomConnection, poster: RoomPoster, state: AgentState) -> None:
        self.run_id = _new_run_id()
        """Of the run that is open, or else of the next. It is the key of its posts."""
        self.unposted_answers = 0
        self.has_lost_an_answer = False
        self.outcome = ""
        """What the agent's status says of its last run."""
        self._connection = connection
        self._poster = poster
        self._state = state
        self._queue: asyncio.Queue[Callable[[], Awaitable[object]]] = asyncio.Queue()

    async def run(self) -> None:
        while True:
            request = await self._queue.get()
            try:
                await request()
            except CoalitionError as error:
                self._state.say(f"refused: {error.message}")
                self._state.note("note", f"The room refused what it had to say: {error.message}")
            except Exception:
                log.exception("A post ran into a bug.")
            self._queue.task_done()

    async def settle(self, seconds: float) -> None:
        await wait_at_most(seconds, self._queue.join())

    def then(self, callback: Callable[[], None]) -> None:
        """Call it once all that is queued has been sent."""

        async def call() -> None:
            callback()

        self._queue.put_nowait(call)

    def wait_for(self, work: Callable[[], Awaitable[object]]) -> None:
        """Send nothing further until that is done."""
        self._queue.put_nowait(work)

    @property
    def answer_key(self) -> str:
        """That of the first message in which the open run would answer."""
        return f"run-{self.run_id}-0"

    def begin_run(self, effect: fx.BeginRun, on_refusal: Callable[[CoalitionError], None]) -> None:
        seqs = [order.seq for order in effect.orders][-limits.PAGE_MAX :]
        run = Run(orders=seqs, through=effect.through, attempt=effect.attempt, id=self.run_id)

        async def begin() -> None:
            try:
                await self._connection.begin_run(run)
            except CoalitionError as error:
                on_refusal(error)

        self._queue.put_nowait(begin)

    def ack(self, orders: Orders, *, take_back: bool = False) -> None:
        self._queue.put_nowait(partial(self._poster.ack, [order.message for order in orders], take_back=take_back))

    def _close_run(self, outcome: str = "") -> str:
        """Returns the key for its posts."""
        key = f"run-{self.run_id}"
        self.run_id = _new_run_id()
        self.outcome = outcome
        return key

    def end_run(self, effect: fx.EndRun) -> None:
        self._close_run()
        end = RunEnd(dropped=True, paused=effect.how == "paused", started=effect.how != "not begun")
        self._queue.put_nowait(partial(self._connection.end_run, end))

    def post_answer(self, effect: fx.PostAnswer) -> None:
        self.unposted_answers += 1
        self._queue.put_nowait(partial(self._post_answer, effect, self._close_run()))

    async def _post_answer(self, effect: fx.PostAnswer, key: str) -> None:
        try:
            posted = await self._poster.post(effect.text, effect.orders[-1].seq, key)
        except CoalitionError as refusal:
            await self._connection.end_run(RunEnd(failure="its answer was refused", words=refusal.message))
            raise
        except asyncio.CancelledError:
            self.has_lost_an_answer = bool(effect.text)
            raise
        finally:
            self.unposted_answers -= 1
        if posted.was_stopped:
            self.outcome = STOPPED
        await self._connection.end_run(RunEnd(answer=posted.seq))

    def post_failure(self, effect: fx.PostFailure, what: str) -> None:
        """`what` is the word for one of this agent's runs."""
        failure = effect.failure
        key = self._close_run(f"failed: {failure.reason}")
        if not effect.is_tried_again:  # This comes first, since the room may be paused for long.
            if self._state.reporter.host_is_trusted:
                words = storable(failure.words, _FAILURE_WORDS)
            else:
                words = ""
            end = RunEnd(failure=one_line(failure.reason, limits.STATUS), words=words, started=failure.has_started)
            self._queue.put_nowait(partial(self._connection.end_run, end))
        self.ack(effect.orders, take_back=True)
        if failure.tells_the_room:
            report = f"My {what} failed: {failure.reason}. {_outlook(effect)}"
            self._queue.put_nowait(partial(self._tell_the_room, report, failure.printed, effect.orders[-1].seq, key))

    async def _tell_the_room(self, report: str, printed: str, order: int, key: str) -> None:
        if printed:
            posted = await self._poster.post(f"{report} It had printed:\n\n{printed}", order, f"{key}-printed")
            if not posted.was_stopped:
                return
        await self._poster.post(report, order, f"{key}-failed")


def _new_run_id() -> str:
    return secrets.token_hex(8)


def _outlook(effect: fx.PostFailure) -> str:
    if effect.is_tried_again:
        return "Trying again."
    if effect.failure.has_started:
        return "It may have done part of the work, so it is not run again unless my operator asks."
    return "Nothing ran. I will try again on new steering."
