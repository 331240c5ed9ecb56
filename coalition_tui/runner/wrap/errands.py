"""What the host and the room are told about a wrapped program's turns. It is queued, so no hook waits for it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.runs import RunEnd
from coalition_tui.protocol.views import Message
from coalition_tui.room.prompts import SILENCE
from coalition_tui.runner.attendance import Attendance
from coalition_tui.runner.voice import STOPPED


class Errands:
    def __init__(self, attendance: Attendance) -> None:
        self.unposted: list[str] = []
        self._attendance = attendance
        self._line = attendance.line
        self._voice = attendance.voice
        self._queue: asyncio.Queue[Callable[[], Awaitable[object]]] = asyncio.Queue()

    async def run(self) -> None:
        while True:
            errand = await self._queue.get()
            try:
                await errand()
            except CoalitionError as error:
                self._attendance.progress.note("note", f"The room refused what it had to say: {error.message}")
            self._queue.task_done()

    async def settle(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._queue.join(), seconds)

    def begin(self, orders: list[Message], new: list[Message]) -> None:
        run = self._attendance.run_of(orders)
        self._queue.put_nowait(lambda: self._line.begin_run(run))
        self._queue.put_nowait(lambda: self._voice.ack(new))

    def finish(self, orders: list[Message], answer: str) -> None:
        """With no answer, the orders are dropped."""
        is_silent = answer.strip().rstrip(".") in ("", SILENCE)

        async def post() -> None:
            posted = await self._voice.post(answer, orders[-1].seq, f"run-{secrets.token_hex(8)}")
            self.unposted.remove(answer)
            await self._line.end_run(RunEnd(answer=posted.seq))
            await self._voice.set_status(STOPPED if posted.was_stopped else "")

        if is_silent:
            self._queue.put_nowait(lambda: self._line.end_run(RunEnd(dropped=not answer)))
        else:
            self.unposted.append(answer)
            self._queue.put_nowait(post)

    def fail(self, orders: list[Message], reason: str, words: str = "") -> None:
        """`reason` is fit for the room to see, and `words` are the program's own."""
        is_trusted = self._attendance.progress.reporter.host_is_trusted
        end = RunEnd(failure=reason, words=storable(words, 1500) if is_trusted else "")
        self._queue.put_nowait(lambda: self._line.end_run(end))
        self._queue.put_nowait(lambda: self._voice.ack(orders, take_back=True))
