"""What a runner needs of its host."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from coalition_tui.protocol.reporting.reports import Directions, Report
from coalition_tui.protocol.reporting.runs import Run, RunEnd
from coalition_tui.protocol.views import Message, RoomView


class RoomConnection(ABC):
    """One agent's way into one room: over HTTP for a runner, and directly for a hosted agent."""

    def __init__(self, agent: str, room_id: str) -> None:
        self.agent = agent
        self.room_id = room_id
        self.runner = secrets.token_hex(16)
        """By this name the host knows this runner again after a lost connection."""
        self.directions = Directions()
        self.is_open = asyncio.Event()
        self.on_directions: Callable[[], None] = lambda: None
        self.on_reconnect: Callable[[], None] = lambda: None

    def _take(self, directions: Directions) -> None:
        self.directions = directions
        self.is_open.set()
        self.on_directions()

    @abstractmethod
    async def hold(self) -> None:
        """Keep this runner's place as the agent's only one in the room, and follow the host's directions."""

    @abstractmethod
    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """Call one of the room's tools as the agent."""

    @abstractmethod
    async def room(self) -> RoomView: ...

    @abstractmethod
    async def messages(self, limit: int, *, before: int | None = None, after: int | None = None) -> list[Message]: ...

    @abstractmethod
    async def begin_run(self, run: Run) -> None: ...

    @abstractmethod
    async def end_run(self, how: RunEnd) -> None: ...

    @abstractmethod
    async def send_reports(self, reports: Sequence[Report]) -> None: ...
