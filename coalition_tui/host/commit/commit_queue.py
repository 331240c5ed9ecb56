"""The one writer. It commits whatever work is waiting in one transaction, off the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeVar

from coalition_tui.host.commit.batch import Batch, Locked, Rulebook
from coalition_tui.host.commit.memory import Memory, Rooms, Update
from coalition_tui.host.records import HostRecord, Records
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.store.database import Database

log = logging.getLogger(__name__)
T = TypeVar("T")
P = ParamSpec("P")

# Work that nobody waits for gives up on company after this many seconds, and is committed alone.
_SHUTTING_DOWN = "The host is shutting down."
_RIDE_ALONG = 0.025
_JOBS_AT_ONCE = 500
# A request takes this many turns of the event loop to get from its socket to the queue.
_TURNS_TO_ARRIVE = 3
# Work that another process has locked out is tried again at least this often, and for this long.
_RETRY_SECONDS = 0.05
_LOCKED_OUT_SECONDS = 20
_SETTLE_SECONDS = 2


@dataclass
class _Job:
    """One piece of work that waits for its commit."""

    work: Callable[[Batch], Any] | None  # None only waits its turn.
    future: asyncio.Future[Any]
    queued: float = field(default_factory=time.monotonic)
    value: Any = None
    error: Exception | None = None
    is_locked_out: bool = False
    was_tried: bool = False

    def answer(self) -> None:
        if self.future.done():
            return
        if self.error:
            self.future.set_exception(self.error)
        else:
            self.future.set_result(self.value)


class _Spoiled(Exception):
    """A job failed after it had changed the transaction, so that must be made again without it."""


class CommitQueue:
    """The host's writer, and its threads for reading."""

    def __init__(self, database: Database, memory: Memory, on_commit: Callable[[Batch], None]) -> None:
        self.database = database
        self._memory = memory
        self._rulebook = Rulebook()
        self._on_commit = on_commit
        self._unsure = True
        self._failing = False
        self._jobs: list[_Job] = []
        self._locked_out: list[_Job] = []
        self._stuck: set[str] = set()
        self._last_rider: _Job | None = None
        self._due = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._deadline = 0.0
        self._loop = asyncio.get_running_loop()
        self._writer = ThreadPoolExecutor(1, "coalition-write")
        self._readers = ThreadPoolExecutor(4, "coalition-read")
        self._task = asyncio.create_task(self._run())
        database.listen(self._ring)

    def install(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self._memory.fold = rulebook.fold

    @property
    def rooms(self) -> Rooms:
        return self._memory.known.rooms

    @property
    def records(self) -> Records:
        return self._memory.records

    async def write(self, work: Callable[[Batch], T]) -> T:
        """Run `work` in the next transaction and return its value once that is on disk.

        `work` runs on another thread, perhaps twice, so it must touch nothing but the batch.
        """
        self._due.set()
        value: T = await self._queue(work).future
        return value

    def write_soon(self, work: Callable[[Batch], object], within: float = _RIDE_ALONG) -> asyncio.Future[Any]:
        """Like `write`, for work that nobody waits on: it rides along with the next commit."""
        self._commit_within(within)
        job = self._last_rider = self._queue(work)
        job.future.add_done_callback(lambda done: done.cancelled() or done.exception())
        return job.future

    async def read(self, query: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        if self._task.done():  # A client tries again after this, and not after an internal error.
            raise CoalitionError("unavailable", _SHUTTING_DOWN)
        return await self._loop.run_in_executor(self._readers, lambda: query(self.database, *args, **kwargs))

    async def between_commits(self, chore: Callable[[], T]) -> T:
        return await self._loop.run_in_executor(self._writer, chore)

    async def catch_up(self) -> None:
        """Wait until all that any process has committed so far is in `rooms` and `records`."""
        if self.database.shared:
            await self._memory.catch_up()
        elif not self.rooms:
            await self._take_a_turn()

    async def settle(self) -> None:
        """Wait for the work that is riding along, so that a reader sees the calls that have ended."""
        if self._last_rider and not self._last_rider.was_tried:
            with suppress(CoalitionError, TimeoutError):
                async with asyncio.timeout(_SETTLE_SECONDS if self.database.shared else None):
                    await self._take_a_turn()

    async def check(self) -> None:
        """Raise unless the store can be read and, if the last commit failed, written again."""
        await self.read(lambda database: database.run("SELECT seq FROM rooms LIMIT 1"))
        if self._failing and (host := self.records.get(HostRecord, "host")):
            await self.write(lambda batch: batch.put("host", batch.records.get(HostRecord, "host") or host))

    async def close(self) -> None:
        with suppress(CoalitionError):
            await self._take_a_turn()
        self._task.cancel()
        await asyncio.wait([self._task])
        for job in (*self._locked_out, *self._jobs):
            job.future.cancel()
        await asyncio.to_thread(self._shut_down)

    def _shut_down(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._memory.close()
        self.database.close()

    async def _take_a_turn(self) -> None:
        self._due.set()
        await self._queue(None).future

    def _queue(self, work: Callable[[Batch], Any] | None) -> _Job:
        job = _Job(work, self._loop.create_future())
        if self._task.done():
            job.future.set_exception(CoalitionError("unavailable", _SHUTTING_DOWN))
        else:
            self._jobs.append(job)
        return job

    def _commit_within(self, seconds: float) -> None:
        deadline = self._loop.time() + seconds
        if self._timer and self._deadline <= deadline:
            return
        if self._timer:
            self._timer.cancel()
        self._deadline = deadline
        self._timer = self._loop.call_later(seconds, self._due.set)

    def _ring(self) -> None:
        self._loop.call_soon_threadsafe(self._memory.catch_up_soon)

    async def _run(self) -> None:
        while True:
            await self._due.wait()
            await self._gather()
            jobs = [*self._locked_out, *self._jobs[:_JOBS_AT_ONCE]]
            self._jobs = self._jobs[_JOBS_AT_ONCE:]
            if not self._jobs:
                self._due.clear()
            if self._timer:
                self._timer.cancel()
            self._timer = None
            try:
                await self._carry_out(jobs)
            except Exception as error:
                self._fail(jobs, error)
            self._answer(jobs)

    async def _gather(self) -> None:
        """Let requests that are already on their way in join this commit. Fewer, larger ones cost less."""
        quiet_turns = 0
        while quiet_turns < _TURNS_TO_ARRIVE and len(self._jobs) < _JOBS_AT_ONCE:
            queued = len(self._jobs)
            await asyncio.sleep(0)
            quiet_turns = quiet_turns + 1 if len(self._jobs) == queued else 0

    async def _carry_out(self, jobs: list[_Job]) -> None:
        if self._unsure:
            await self._memory.catch_up()
            self._unsure = False
        if not any(job.work for job in jobs):
            return
        batch, update = await self._loop.run_in_executor(self._writer, self._commit, jobs)
        if self._failing and batch.writes:
            log.info("Commits work again")
            self._failing = False
        if self.database.shared and update.records:
            # Another process may have changed a record again since. Only the looks come in a sure order.
            with suppress(CoalitionError):
                await self._memory.catch_up()
        else:
            self._memory.take(update)
        self._on_commit(batch)

    def _commit(self, jobs: list[_Job]) -> tuple[Batch, Update]:
        """Try until a transaction holds only work that has succeeded.

        A name is `busy` once a job has been locked out of it here. Later jobs on it are too, which keeps their order.
        A name is `stuck` once a wait for it has failed. Until it is had again, it is tried without waiting.
        """
        busy: set[str] = set()
        for job in jobs:
            job.is_locked_out = False
        while True:
            with suppress(_Spoiled), self.database.transaction(alone=False) as version:
                batch = Batch(self.database, self._memory, self._rulebook, version, busy, self._stuck)
                for job in jobs:
                    if job.work and not (job.error or job.is_locked_out):
                        self._attempt(job, batch, busy)
                self._stuck &= busy
                return batch, batch.flush()

    def _attempt(self, job: _Job, batch: Batch, busy: set[str]) -> None:
        assert job.work is not None
        writes = batch.writes
        try:
            job.value = job.work(batch)
            return
        except Locked as locked:
            job.is_locked_out = True
            busy.add(locked.name)
            if locked.has_waited:
                self._stuck.add(locked.name)
                raise _Spoiled from None
        except CoalitionError as error:
            if error.status >= 500 or error.code == "damaged":
                raise
            job.error = error
        except Exception as error:
            job.error = error
        if batch.writes != writes:
            raise _Spoiled

    def _answer(self, jobs: list[_Job]) -> None:
        self._locked_out = []
        for job in jobs:
            job.was_tried = True
            waited = time.monotonic() - job.queued
            if job.is_locked_out and waited > _LOCKED_OUT_SECONDS:
                job.error = CoalitionError("unavailable", "Another host process holds this room. Nothing was stored.")
            if job.is_locked_out and not job.error:
                self._locked_out.append(job)
                self._commit_within(min(_RETRY_SECONDS, waited / 8))
            else:
                job.answer()

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        if not self._failing:
            log.error("A commit failed: %s", error, exc_info=not isinstance(error, CoalitionError))
        # A commit can fail after it reached the disk, so the next batch looks before it writes.
        self._unsure = True
        self._failing = True
        for job in jobs:
            job.error = error
