"""Running coroutines side by side."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


async def until_one_ends(*work: Coroutine[Any, Any, object]) -> None:
    """Run all until the first ends, then cancel the rest. Its error, if any, is raised as it is."""
    tasks = [asyncio.create_task(one) for one in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class Tasks:
    """Tasks that nobody awaits one by one. It holds on to them, since the event loop does not."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __bool__(self) -> bool:
        return bool(self._running)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def wait(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def end(self) -> None:
        """Cancel them until they have ended. An HTTP request that is just connecting can swallow one cancel."""
        while self._running:
            self.cancel()
            await asyncio.wait(self._running, timeout=0.2)


async def wait_at_most(seconds: float | None, work: Awaitable[object]) -> None:
    """Unlike `asyncio.wait_for` before Python 3.12, it never swallows a cancellation."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await work


async def in_a_daemon_thread(work: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, it does not keep the process from ending."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
