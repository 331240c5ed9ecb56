"""Which orders a runner has taken, and which of its runs failed. A run may have had effects, so none is repeated
unless its owner asks."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress

from coalition_tui.host.batch import Batch
from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.records import Record, Records
from coalition_tui.host.tokens import own_agent
from coalition_tui.protocol.commands import ChangeMe
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.runs import Failure, Run, RunEnd, Runs
from coalition_tui.protocol.views import Room

_FAILURES_KEPT = 10


class RunsRecord(Runs, Record):
    """Under `room/agent`."""

    KIND = "runs"


def runs_of(records: Records, room: str, agent: str) -> RunsRecord:
    return records.get(RunsRecord, f"{room}/{agent}") or RunsRecord()


def failures_of(records: Records, room: Room, owner: str) -> Iterator[tuple[str, Failure]]:
    """The failed runs of a person's agents that they have not had run again."""
    for member in room.members:
        if member.owner == owner and (runs := records.get(RunsRecord, f"{room.id}/{member.id}")):
            yield from ((member.id, failure) for failure in runs.failures)


async def _change(host: Host, caller: Caller, room: str, agent: str, change: Callable[[Runs, str], Runs]) -> None:
    def work(batch: Batch) -> None:
        changed = change(runs_of(batch.records, room, agent), batch.now)
        batch.put(f"{room}/{agent}", RunsRecord(**dict(changed)))

    await host.write(caller, work)


async def begin(host: Host, caller: Caller, room: str, run: Run) -> None:
    def change(runs: Runs, now: str) -> Runs:
        still_failed = [failure for failure in runs.failures if not set(failure.orders) <= set(run.orders)]
        still_asked = [order for order in runs.retry if order not in run.orders]
        return runs.but(current=run, failures=still_failed, retry=still_asked)

    await _change(host, caller, room, caller.id, change)


async def end(host: Host, caller: Caller, room: str, how: RunEnd) -> None:
    def change(runs: Runs, now: str) -> Runs:
        run = runs.current
        if run is None:  # The runner did not hear the first answer.
            return runs
        if how.started:
            runs = runs.but(taken=max(runs.taken, run.through))
        if how.failure:
            failure = Failure(orders=run.orders, reason=how.failure, at=now)
            runs = runs.but(failures=[*runs.failures, failure][-_FAILURES_KEPT:])
        return runs.but(current=None)

    await _change(host, caller, room, caller.id, change)


async def retry(host: Host, caller: Caller, room: str, agent: str, order: int | None) -> None:
    own_agent(host.records, caller, agent, "have its order run again")

    def change(runs: Runs, now: str) -> Runs:
        matching = [failure for failure in runs.failures if order is None or order in failure.orders]
        if not matching:
            raise CoalitionError("not_found", f"{agent} has no failed run in {room} to run again.")
        others = [failure for failure in runs.failures if failure is not matching[-1]]
        return runs.but(failures=others, retry=sorted({*runs.retry, *matching[-1].orders}))

    await _change(host, caller, room, agent, change)


class RunnerLines:
    """The runners that are connected. An agent has one in a room, or each order would be carried out twice."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._open: set[tuple[str, str]] = set()

    @asynccontextmanager
    async def hold(self, room: str, agent: str) -> AsyncIterator[None]:
        database = self._host.commits.database
        lock = f"runner {room} {agent}"
        taken = CoalitionError(
            "runner_exists", f"A runner for {agent} is listening in {room} already. End that one first."
        )
        if (room, agent) in self._open:
            raise taken
        self._open.add((room, agent))
        try:
            if not await asyncio.to_thread(database.try_lock, lock):
                raise taken
            try:
                yield
            finally:
                await self._clear_status(room, agent)
                await asyncio.to_thread(database.unlock, lock)
        finally:
            self._open.remove((room, agent))

    async def _clear_status(self, room: str, agent: str) -> None:
        """The host does this, since a runner that was killed cannot."""
        if not self._host.closing:
            with suppress(CoalitionError):
                await self._host.run(Caller(agent, "agent"), room, ChangeMe(status=""))
