"""The one writer. It commits whatever work is waiting in one transaction, off the event loop."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from coalition_tui.host.batch import Batch
from coalition_tui.host.feature import Features
from coalition_tui.host.records import HostRecord, Records
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Room
from coalition_tui.store.database import Database

log = logging.getLogger(__name__)
T = TypeVar("T")
P = ParamSpec("P")

# Work that nobody waits for gives up on company after this many seconds, and is committed alone.
_RIDE_ALONG = 0.025
_JOBS_AT_ONCE = 500
# A request takes this many turns of the event loop to get from its socket to the queue.
_TURNS_TO_ARRIVE = 3


@dataclass
class _Job:
    work: Callable[[Batch], Any] | None  # None only asks to catch up.
    future: asyncio.Future[Any]
    value: Any = None
    error: Exception | None = None

    def answer(self) -> None:
        if self.error:
            self.future.set_exception(self.error)
        else:
            self.future.set_result(self.value)


class _Spoiled(Exception):
    """A job failed after it had changed the batch, so the batch must be made again without it."""


class CommitQueue:
    """`rooms` and `records` hold only what is on disk, and change only between batches, on the event loop."""

    def __init__(self, database: Database, on_commit: Callable[[Batch], None]) -> None:
        self.database = database
        self.features = Features()
        self.rooms: dict[str, Room] = {}
        self.records = Records()
        self._on_commit = on_commit
        self._version = 0
        self._unsure = True
        self._failing = False
        self._jobs: list[_Job] = []
        self._due = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._busy = False
        self._loop = asyncio.get_running_loop()
        self._writer = ThreadPoolExecutor(1, "coalition-write")
        self._readers = ThreadPoolExecutor(4, "coalition-read")
        self._task = asyncio.create_task(self._run())
        database.listen(self._ring)

    async def write(self, work: Callable[[Batch], T]) -> T:
        """Run `work` in the next transaction and return its value once that is on disk.

        `work` runs on another thread, perhaps twice, so it must touch nothing but the batch.
        """
        self._due.set()
        value: T = await self._queue(work)
        return value

    def write_soon(self, work: Callable[[Batch], object]) -> asyncio.Future[Any]:
        """Like `write`, for work that nobody waits on: it rides along with the next commit."""
        self._timer = self._timer or self._loop.call_later(_RIDE_ALONG, self._due.set)
        future = self._queue(work)
        future.add_done_callback(lambda done: done.cancelled() or done.exception())
        return future

    async def read(self, query: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._loop.run_in_executor(self._readers, lambda: query(self.database, *args, **kwargs))

    async def catch_up(self) -> None:
        """Wait until all that any process has committed so far is in `rooms` and `records`."""
        if self.database.shared or not self._version:
            self._due.set()
            await self._queue(None)

    async def settle(self) -> None:
        """Wait for the work that is riding along, so that a reader sees the calls that have ended."""
        if self._jobs or self._busy:
            self._due.set()
            with suppress(CoalitionError):
                await self._queue(None)

    async def check(self) -> None:
        """Raise unless the store can be read and, if the last commit failed, written again."""
        await self.read(lambda database: database.run("SELECT seq FROM rooms LIMIT 1"))
        if self._failing and (host := self.records.get(HostRecord, "host")):
            await self.write(lambda batch: batch.put("host", batch.records.get(HostRecord, "host") or host))

    async def scrub(self) -> None:
        """Remove erased text from the database's files, a step at a time between other writes."""

        def is_due() -> HostRecord | None:
            host = self.records.get(HostRecord, "host")
            return host if host and host.unscrubbed else None

        while asked := is_due():
            while not await self._loop.run_in_executor(self._writer, self.database.scrub):
                await asyncio.sleep(0)

            def finish(batch: Batch, asked: HostRecord = asked) -> None:
                if batch.database.shared or batch.records.get(HostRecord, "host") is asked:
                    batch.put("host", asked.but(unscrubbed=False))

            await self.write(finish)

    async def close(self) -> None:
        await self.settle()
        self._task.cancel()
        await asyncio.wait([self._task])
        for job in self._jobs:
            job.future.cancel()
        await asyncio.to_thread(self._shut_down)

    def _shut_down(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.database.close()

    def _queue(self, work: Callable[[Batch], Any] | None) -> asyncio.Future[Any]:
        job = _Job(work, self._loop.create_future())
        if self._task.done():
            job.future.set_exception(CoalitionError("unavailable", "The host is shutting down."))
        else:
            self._jobs.append(job)
        return job.future

    def _ring(self) -> None:
        self._loop.call_soon_threadsafe(self._due.set)

    async def _run(self) -> None:
        while True:
            await self._due.wait()
            await self._gather()
            jobs = self._jobs[:_JOBS_AT_ONCE]
            self._jobs = self._jobs[_JOBS_AT_ONCE:]
            if not self._jobs:
                self._due.clear()
            if self._timer:
                self._timer.cancel()
            self._timer = None
            self._busy = True
            try:
                self._publish(await self._loop.run_in_executor(self._writer, self._commit, jobs))
            except Exception as error:
                self._fail(jobs, error)
            self._busy = False
            for job in jobs:
                if not job.future.done():
                    job.answer()

    async def _gather(self) -> None:
        """Let requests that are already on their way in join this commit. Fewer, larger ones cost less."""
        quiet_turns = 0
        while quiet_turns < _TURNS_TO_ARRIVE and len(self._jobs) < _JOBS_AT_ONCE:
            queued = len(self._jobs)
            await asyncio.sleep(0)
            quiet_turns = quiet_turns + 1 if len(self._jobs) == queued else 0

    def _commit(self, jobs: list[_Job]) -> Batch:
        while True:
            batch = Batch(self.database, self.features, self.rooms, self.records, self._version)
            behind = self.database.shared or self._unsure
            pending = [job for job in jobs if job.work and not job.error]
            if not pending:
                if behind:
                    batch.catch_up()
                return batch
            with suppress(_Spoiled), self.database.transaction():
                if behind:
                    batch.catch_up()
                for job in pending:
                    self._attempt(job, batch)
                batch.flush()
                return batch

    @staticmethod
    def _attempt(job: _Job, batch: Batch) -> None:
        assert job.work is not None
        writes = batch.writes
        try:
            job.value = job.work(batch)
        except CoalitionError as error:
            if error.status >= 500 or error.code == "damaged":
                raise
            job.error = error
        except Exception as error:
            job.error = error
        if job.error and batch.writes != writes:
            raise _Spoiled

    def _publish(self, batch: Batch) -> None:
        self.rooms = batch.rooms
        self._version = batch.version
        self._unsure = False
        if self._failing and batch.writes:
            log.info("Commits work again")
            self._failing = False
        self.records.update(batch.records.changes())
        self._on_commit(batch)

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        if not self._failing:
            log.error("A commit failed: %s", error, exc_info=not isinstance(error, CoalitionError))
        # A commit can fail after it reached the disk, so the next batch looks before it writes.
        self._unsure = True
        self._failing = True
        for job in jobs:
            job.error = error
