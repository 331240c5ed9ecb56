"""One word from a person wakes every waiting agent, and they all ask the store much the same."""

import asyncio

from coalition_tui.host.commit.commit_queue import CommitQueue
from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Room
from coalition_tui.store import queries
from coalition_tui.store.queries import Said


class SharedReads:
    """Reads of a room's newest messages, shared by all who ask at once."""

    def __init__(self, commits: CommitQueue) -> None:
        self._commits = commits
        self._under_way: dict[tuple[str, int], tuple[int, asyncio.Future[Said]]] = {}

    async def said_after(self, room: Room, position: int) -> Said:
        """It joins a read that is under way, if that began no later in the room."""
        key = (room.id, room.last_said)
        began, reading = self._under_way.get(key, (position, None))
        if reading is None or began > position:
            reading = asyncio.ensure_future(self._read(room, position))
            self._under_way[key] = (position, reading)
            reading.add_done_callback(lambda _: self._under_way.pop(key, None))
        said = await asyncio.shield(reading)
        if said.through <= position:  # That page ended before this reader's place.
            return await self._read(room, position)
        return Said([(event, message) for event, message in said.events if event.seq > position], said.through)

    async def _read(self, room: Room, position: int) -> Said:
        return await self._commits.read(queries.said, room.id, position, room.last_said, limits.PAGE + 1)
