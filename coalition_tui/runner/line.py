"""A runner's connection to its room."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

from coalition_tui.client.link import Link
from coalition_tui.client.room import RoomClient, room_path
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reports import Directions
from coalition_tui.protocol.runs import Run, RunEnd
from coalition_tui.protocol.views import Message, MessagePage, RoomView

# A runner that has just ended keeps its place for as long as the host takes to notice.
_TRIES_WHILE_TAKEN = 4
# After a lost connection the host can take this long to notice that the old one is dead.
_TRIES_AFTER_A_LOSS = 180


class Line:
    """Every request waits for a host that is away."""

    def __init__(self, link: Link, agent: str, room: str) -> None:
        self.agent = agent
        self.room_id = room
        self.runner = secrets.token_hex(16)
        """By this name the host knows this runner again after a lost connection."""
        self.directions = Directions()
        self.is_open = asyncio.Event()
        self._link = link
        self._path = room_path(room)

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        return await RoomClient(self._link, self.room_id).call_patiently(tool, arguments, as_runner=True)

    async def room(self) -> RoomView:
        return RoomView(**await self._link.patiently("GET", self._path))

    async def messages(self, before: int, limit: int) -> list[Message]:
        page = await self._link.patiently("GET", f"{self._path}/messages", before=before, limit=limit)
        return MessagePage(**page).messages

    async def begin_run(self, run: Run) -> None:
        await self._link.patiently("PUT", f"{self._path}/runner/run", run.wire())

    async def end_run(self, how: RunEnd) -> None:
        await self._link.patiently("POST", f"{self._path}/runner/run/end", how.wire())

    async def hold(self, on_directions: Callable[[], None], on_reconnect: Callable[[], Awaitable[None]]) -> None:
        """Keep this runner's place as the agent's only one in the room. It raises if another has it."""
        refusals = 0
        while True:
            try:
                await self._follow(on_directions, on_reconnect)
            except CoalitionError as error:
                refusals += 1
                patience = _TRIES_AFTER_A_LOSS if self.is_open.is_set() else _TRIES_WHILE_TAKEN
                if error.code == "bad_server":
                    raise CoalitionError(error.code, "The host is older than this runner. Restart it.") from None
                if error.code != "runner_exists" or refusals >= patience:
                    raise
                await asyncio.sleep(0.25)

    async def _follow(self, on_directions: Callable[[], None], on_reconnect: Callable[[], Awaitable[None]]) -> None:
        was_lost = self.is_open.is_set()

        def note_state(error: CoalitionError | None) -> None:
            nonlocal was_lost
            was_lost = was_lost or error is not None

        async with aclosing(
            self._link.follow(lambda: f"{self._path}/runner?runner={self.runner}", note_state)
        ) as frames:
            async for frame in frames:
                self.directions = Directions.model_validate_json(frame)
                self.is_open.set()
                on_directions()
                if was_lost:
                    was_lost = False
                    await on_reconnect()
