"""A runner's connection to its room, over HTTP."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from coalition_tui.connection.link import Link
from coalition_tui.connection.reporter import post_reports
from coalition_tui.connection.room import RoomClient, room_path
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import Directions, Report
from coalition_tui.protocol.reporting.runs import Run, RunEnd
from coalition_tui.protocol.views import Message, MessagePage, RoomView
from coalition_tui.runner.room.connection import RoomConnection

# A runner that has just ended keeps its place for as long as the host takes to notice.
_TRIES_WHILE_TAKEN = 4
# After a lost connection the host can take this long to notice that the old one is dead.
_TRIES_AFTER_A_LOSS = 180


class HostConnection(RoomConnection):
    """The connection of a runner in a process of its own. Every request waits for a host that is away."""

    def __init__(self, link: Link, agent: str, room_id: str) -> None:
        super().__init__(agent, room_id)
        self._link = link
        self._path = room_path(room_id)

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        return await RoomClient(self._link, self.room_id).call_with_retry(tool, arguments, as_runner=True)

    async def room(self) -> RoomView:
        return RoomView(**await self._link.request_with_retry("GET", self._path))

    async def messages(self, limit: int, *, before: int | None = None, after: int | None = None) -> list[Message]:
        page = await self._link.request_with_retry(
            "GET", f"{self._path}/messages", limit=limit, before=before, after=after
        )
        return MessagePage(**page).messages

    async def begin_run(self, run: Run) -> None:
        await self._link.request_with_retry("PUT", f"{self._path}/runner/run", run.wire())

    async def end_run(self, how: RunEnd) -> None:
        await self._link.request_with_retry("POST", f"{self._path}/runner/run/end", how.wire())

    async def send_reports(self, reports: Sequence[Report]) -> None:
        await post_reports(self._link, self.room_id, reports)

    async def hold(self) -> None:
        refusals = 0
        while True:
            try:
                await self._follow()
            except CoalitionError as error:
                refusals += 1
                patience = _TRIES_AFTER_A_LOSS if self.is_open.is_set() else _TRIES_WHILE_TAKEN
                if error.code != "runner_exists" or refusals >= patience:
                    raise
                await asyncio.sleep(0.25)

    async def _follow(self) -> None:
        was_lost = self.is_open.is_set()

        def note_state(error: CoalitionError | None) -> None:
            nonlocal was_lost
            was_lost = was_lost or error is not None

        path = f"{self._path}/runner?runner={self.runner}"
        async with aclosing(self._link.follow(lambda: path, note_state)) as frames:
            async for frame in frames:
                self._take(Directions.model_validate_json(frame))
                if was_lost:
                    was_lost = False
                    self.on_reconnect()
