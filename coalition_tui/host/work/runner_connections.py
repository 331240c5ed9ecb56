"""The runners that are connected, and what happens when one is gone."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity
from coalition_tui.host.work import states
from coalition_tui.host.work.runs import RunsRecord, runs_of
from coalition_tui.host.work_records import ControlQueue, Leases, WorkRecord, control_queue_of, work_of
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.commands import ChangeMe
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import Directions
from coalition_tui.room.addressing import is_operators
from coalition_tui.room.holds import hold_on, spending_hold
from coalition_tui.store import work
from coalition_tui.tasks import until_one_ends

# A runner that only lost its connection is back within the first. After the host's start, it may take the second.
_GRACE_SECONDS = 1.5
_GRACE_AFTER_A_START = 8
_AGE_CHECK_SECONDS = 3600


def _directions(host: Host, caller: Caller, room_id: str) -> Directions:
    room, member = host.membership(caller, room_id)
    hold = hold_on(room, member)
    if member.hosted:
        hold = hold or spending_hold(room, member)
    directions = Directions(
        runs=runs_of(host.records, room.id, member.id),
        hold=hold.code if hold else None,
        operator=member.owner or "",
        own=[other.id for other in room.members if is_operators(room, member.id, other.id)],
        controls=control_queue_of(host.records, room.id, member.id).controls,
        interrupt=host.interrupts.get(f"{room.id}/{member.id}"),
    )
    for feature in host.features:
        directions = feature.direct(directions, room, member)
    return directions


async def follow_directions(host: Host, caller: Caller, room_id: str) -> AsyncGenerator[Directions]:
    """A runner's directions: at once, and whenever they change."""
    key = f"{room_id}/{caller.id}"
    signals = [host.signal_for(shape, key) for shape in (RunsRecord, ControlQueue)]
    told = None
    host.interrupts[key] = None
    try:
        while True:
            counts = [signal.count for signal in signals]
            host.check_standing(caller)
            now = _directions(host, caller, room_id)
            if now != told:
                yield now
                told = now
            await until_one_ends(*(signal.after(seen) for signal, seen in zip(signals, counts, strict=True)))
    finally:
        host.interrupts.pop(key, None)


def _lock_name(key: str) -> str:
    return f"runner {key}"


class RunnerConnections:
    """An agent has one runner in a room, or each order would be carried out twice."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._open: set[str] = set()
        self._deadlines: dict[str, float] = {}
        self._began = time.monotonic()
        self._age_check_due = 0.0

    @asynccontextmanager
    async def hold(self, room: str, agent: str, runner: str) -> AsyncIterator[None]:
        database = self._host.commits.database
        key = f"{room}/{agent}"
        taken = CoalitionError(
            "runner_exists", f"A runner for {agent} is listening in {room} already. End that one first."
        )
        if key in self._open:
            raise taken
        self._open.add(key)
        try:
            if not await asyncio.to_thread(database.try_lock, _lock_name(key)):
                raise taken
            try:
                await self._host.commits.write(lambda batch: states.admit_runner(batch, room, agent, runner))
                yield
            finally:
                await self._clear_status(room, agent)
                await asyncio.to_thread(database.unlock, _lock_name(key))
        finally:
            self._open.remove(key)
            self._deadlines[key] = time.monotonic() + _GRACE_SECONDS

    async def _clear_status(self, room: str, agent: str) -> None:
        """The host does this, since a runner that was killed cannot."""
        if not self._host.closing:
            with suppress(CoalitionError):
                await self._host.run(Caller(agent, "agent"), room, ChangeMe(status=""))

    async def sweep(self) -> None:
        """Mark the agents whose runners are gone as stopped, and drop the work that is too old to keep."""
        now = time.monotonic()
        usual = max(now + _GRACE_SECONDS, self._began + _GRACE_AFTER_A_START)
        self._deadlines = {
            key: now if self._was_cut_off_by_a_reboot(key) else self._deadlines.get(key, usual)
            for key in await self._without_a_line()
        }
        for key, deadline in list(self._deadlines.items()):
            if now >= deadline and key not in self._open:
                await self._stop(*key.split("/"))
        if now >= self._began + _GRACE_AFTER_A_START:
            for key, leases in self._host.records.all(Leases).items():
                if any(until < clock.now() for until in leases.until.values()):
                    await self._end_expired_leases(*key.split("/"))
        if now >= self._age_check_due:
            self._age_check_due = now + _AGE_CHECK_SECONDS
            await self._drop_old_work()

    def _was_cut_off_by_a_reboot(self, key: str) -> bool:
        import psutil

        last_known = work_of(self._host.records, *key.split("/"))
        booted = clock.stamp(datetime.fromtimestamp(psutil.boot_time(), UTC))
        return self._host.kind == "local" and last_known is not None and last_known.since < booted

    async def _without_a_line(self) -> list[str]:
        records = self._host.records

        def is_hosted(key: str) -> bool:
            identity = records.get(Identity, key.partition("/")[2])
            return bool(identity and identity.hosted and not identity.revoked)

        running = [key for key, record in records.all(WorkRecord).items() if record.work.state != "stopped"]
        not_here = [key for key in running if key not in self._open and not is_hosted(key)]
        if not not_here:
            return []
        return await self._host.commits.read(
            lambda database: [key for key in not_here if not database.is_locked(_lock_name(key))]
        )

    async def _stop(self, room: str, agent: str) -> None:
        await self._host.commits.write(lambda batch: states.stop(batch, room, agent))

    async def _end_expired_leases(self, room: str, agent: str) -> None:
        await self._host.commits.write(lambda batch: states.end_expired_leases(batch, room, agent))

    async def _drop_old_work(self) -> None:
        too_old = clock.later(clock.now(), -limits.KEPT_DAYS * 24 * 3600)
        if await self._host.commits.read(work.has_older, too_old):
            await self._host.commits.write(lambda batch: work.drop_older(batch.database, too_old))
