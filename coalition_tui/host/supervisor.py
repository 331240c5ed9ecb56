"""Keeps each room's background work running, in exactly one of the processes that share the database."""

import asyncio
import logging
from functools import partial

from coalition_tui.host.feature import Work
from coalition_tui.host.host import Host
from coalition_tui.protocol.errors import CoalitionError

log = logging.getLogger(__name__)


class Supervisor:
    """Starts and stops the features' background work as rooms change."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._with_work: set[str] = set()
        self._locked: set[str] = set()

    async def run(self) -> None:
        try:
            while True:
                seen = self._host.changed.count
                await self._adjust()
                await asyncio.sleep(0.05)
                await self._host.changed.after(seen, 1)
        finally:
            await self._stop(set(self._tasks))

    async def _adjust(self) -> None:
        due = self._work_due()
        ours = await self._take_rooms({room for room, _ in due})
        await self._stop({key for key in self._tasks if key not in due or key[0] not in ours})
        for key, work in due.items():
            if key[0] in ours and key not in self._tasks:
                self._tasks[key] = asyncio.create_task(_keep_at(work))

    def _work_due(self) -> dict[tuple[str, str], Work]:
        rooms = self._host.rooms
        changed = self._host.changed.rooms_for(self)
        looked_at = filter(None, map(rooms.get, rooms if changed is None else changed | self._with_work))
        due = {
            (room.id, name): work
            for room in looked_at
            if not room.archived
            for feature in self._host.features
            for name, work in feature.work(room).items()
        }
        self._with_work = {room for room, _ in due}
        return due

    async def _take_rooms(self, rooms: set[str]) -> set[str]:
        database = self._host.commits.database
        if not database.shared:
            return rooms
        try:
            for room in self._locked - rooms:
                await asyncio.to_thread(partial(database.unlock, f"room {room}"))
            self._locked = {room for room in rooms if await asyncio.to_thread(database.try_lock, f"room {room}")}
        except CoalitionError:
            self._locked = set()
        return self._locked

    async def _stop(self, keys: set[tuple[str, str]]) -> None:
        tasks = [self._tasks.pop(key) for key in keys]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)


async def _keep_at(work: Work) -> None:
    """All state is in the store, so after any failure the work can simply begin again."""
    pause = 1.0
    while True:
        try:
            await work()
        except CoalitionError as error:
            if not error.retryable and error.status not in (404, 409):
                log.warning("A hosted agent was refused: %s", error.code)
        except Exception:
            log.exception("A hosted agent failed")
        await asyncio.sleep(pause)
        pause = min(pause * 2, 30)
