"""One turn of an agent, from its prompt to its end, with all that can reach it on the way."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from coalition_tui.protocol.views import Message
from coalition_tui.room.prompts import in_mid_turn
from coalition_tui.runner.inbox import Inbox
from coalition_tui.runner.program import Program, RunFailed
from coalition_tui.runner.progress import Progress

Ending = Literal["finished", "interrupted", "paused"]
_TICK_SECONDS = 0.25


class Turn:
    def __init__(self, program: Program, progress: Progress, timeout: float | None) -> None:
        self._program = program
        self._progress = progress
        self._timeout = timeout
        self._stop: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._is_over = False
        self._news = asyncio.Event()
        self._stopped_as: Ending = "finished"
        self.lost: list[Message] = []
        """Steering that the agent took, and dropped unread when the turn was cut off."""

    def stop(self, how: Ending) -> bool:
        """False if it has ended already. An interrupt drops the order even if a pause came first."""
        if self._is_over:
            return False
        if self._stopped_as != "interrupted":
            self._stopped_as = how
        if not self._stop.done():
            self._stop.set_result(how)
        self._progress.change(stopping=True)
        return True

    def wake(self) -> None:
        """There may be new steering."""
        self._news.set()

    async def run(self, standing_orders: str, prompt: str, on_handed_over: Callable[[], None]) -> Ending:
        """It raises `RunFailed`. However it ends, the agent has stopped working by then."""
        if self._stop.done():
            return self._stopped_as

        def handed_over() -> None:
            on_handed_over()
            self.wake()

        running = asyncio.create_task(self._program.run(standing_orders, prompt, handed_over))
        timer = asyncio.create_task(self._until_time_is_up())
        try:
            ends: list[asyncio.Future[Any]] = [running, timer, self._stop]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            timed_out = timer.done()
            timer.cancel()
            running.cancel()
            await asyncio.wait([running])
            self._is_over = True
            self.wake()
        if not running.cancelled():
            running.result()
            return "finished"
        if timed_out and not self._stop.done():
            raise RunFailed(f"it timed out after {self._timeout:g} s")
        return self._stopped_as

    async def _until_time_is_up(self) -> None:
        """Time that is spent waiting for the operator does not count."""
        if self._timeout is None:
            await asyncio.Future()
        left = self._timeout or 0
        while left > 0:
            step = min(left, _TICK_SECONDS)
            await asyncio.sleep(step)
            if not self._progress.requests:
                left -= step

    async def pass_on_steering(
        self,
        inbox: Inbox,
        may_steer: Callable[[Message], bool],
        catch_up: Callable[[], Awaitable[object]],
        on_heard: Callable[[list[Message]], Awaitable[None]],
        operator: str | None,
    ) -> None:
        """Until the turn is over. What the agent does not take stays in the inbox, for the next turn."""
        while not self._is_over:
            await self._news.wait()
            self._news.clear()
            if self._stop.done() or not self._program.takes_steering or not any(map(may_steer, inbox.orders)):
                continue
            await catch_up()
            steering = list(filter(may_steer, inbox.orders))
            if steering and not self._stop.done() and await self._steer(steering, operator):
                inbox.handed_over(steering)
                await on_heard(steering)

    async def _steer(self, steering: list[Message], operator: str | None) -> bool:
        return await self._program.steer(in_mid_turn(steering, operator), on_lost=lambda: self.lost.extend(steering))
