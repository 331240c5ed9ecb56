"""Cleaning up after a host process that died: its running calls fail, and its members are not connected."""

import time

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import tool_event
from coalition_tui.host.records import Present
from coalition_tui.protocol.activity import Activity, Call, Reported
from coalition_tui.protocol.errors import CoalitionError

# When the database restarts, live processes lose their locks too. This is their time to take them again.
_GRACE_SECONDS = 3.0


def _process_of(call: Call) -> str:
    return call.call.partition("-")[0]


def end_of_lost_call(call: Call) -> Activity:
    """How long such a call ran was never measured, so it has no time."""
    known = call.model_dump(include={"call", "seat", "tool", "args", "wait", "routine"})
    if call.source == "reported":
        return Reported(**known, status="failed")
    return Activity(**known, status="failed", result="the host stopped")


class Orphans:
    """The sweep for what dead host processes have left open."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._missing_since: dict[str, float] = {}

    async def sweep(self) -> None:
        host = self._host
        try:
            await host.commits.read(lambda database: database.try_lock(f"process {host.process}"))
            dead = await self._dead_processes()
        except CoalitionError:
            self._missing_since.clear()
            raise
        lost = {
            call.call
            for room in host.rooms.values()
            for call in room.running
            if _process_of(call) in dead | {host.process} and call.call not in host.recorder.open
        }
        if lost or dead & host.records.all(Present).keys():
            await host.commits.write(lambda batch: _close(batch, lost, dead))

    async def _dead_processes(self) -> set[str]:
        host = self._host
        now = time.monotonic()
        observed = (call for room in host.rooms.values() for call in room.running if call.source == "observed")
        known = set(map(_process_of, observed))
        others = (known | host.records.all(Present).keys()) - {host.process}
        if not host.commits.database.shared:
            return others
        missing = await host.commits.read(
            lambda database: [other for other in others if not database.is_locked(f"process {other}")]
        )
        self._missing_since = {other: self._missing_since.get(other, now) for other in missing}
        return {other for other, since in self._missing_since.items() if now - since >= _GRACE_SECONDS}


def _close(batch: Batch, lost: set[str], dead: set[str]) -> None:
    with_lost_calls = [room.id for room in batch.rooms.values() if any(call.call in lost for call in room.running)]
    for room in filter(None, map(batch.rooms.get, with_lost_calls)):
        batch.append(room.id, [tool_event(end_of_lost_call(call)) for call in room.running if call.call in lost])
    for process in dead & batch.records.all(Present).keys():
        batch.remove(Present, process)
