"""A hosted agent's way into its room, from inside the host."""

from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from coalition_tui.host import views
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.tools.room_tools import ROOM_TOOLS
from coalition_tui.host.tools.tool import ToolContext
from coalition_tui.host.work import runner_connections, runs, states
from coalition_tui.protocol.reporting.reports import Report, StateReport
from coalition_tui.protocol.reporting.runs import Run, RunEnd
from coalition_tui.protocol.views import Message, RoomView
from coalition_tui.runner.room.connection import RoomConnection
from coalition_tui.store import queries

_TOOLS = {tool.name: tool for tool in ROOM_TOOLS}


class DirectConnection(RoomConnection):
    """The connection of a runner that lives in the host's own process."""

    def __init__(self, host: Host, agent: str, room_id: str) -> None:
        super().__init__(agent, room_id)
        self._host = host

    def _caller(self) -> Caller:
        return Caller(self.agent, "agent", is_runner=True)

    async def hold(self) -> None:
        await self._host.commits.write(lambda batch: states.admit_runner(batch, self.room_id, self.agent, self.runner))
        async with aclosing(runner_connections.follow_directions(self._host, self._caller(), self.room_id)) as changes:
            async for directions in changes:
                self._take(directions)

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        context = ToolContext(self._host, self._caller(), self.room_id)
        return await _TOOLS[tool].run(context, _TOOLS[tool].arguments(room=self.room_id, **arguments))

    async def room(self) -> RoomView:
        room, _ = self._host.membership(self._caller(), self.room_id)
        return views.room_view(self._host, self._caller(), room)

    async def messages(self, limit: int, *, before: int | None = None, after: int | None = None) -> list[Message]:
        return (await self._host.commits.read(queries.messages, self.room_id, before, after, limit)).messages

    async def begin_run(self, run: Run) -> None:
        await runs.begin(self._host, self._caller(), self.room_id, run)

    async def end_run(self, how: RunEnd) -> None:
        """Its failures show in its status. They join its next turn, so they need nobody."""
        await runs.end(self._host, self._caller(), self.room_id, RunEnd(dropped=True, started=how.started))

    async def send_reports(self, reports: Sequence[Report]) -> None:
        """Only its state. The host witnesses its model calls for itself."""

        def write(batch: Batch) -> None:
            for report in reports:
                if isinstance(report, StateReport):
                    states.take(batch, self.room_id, self.agent, report)

        await self._host.commits.write(write)
