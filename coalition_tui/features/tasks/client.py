"""Requests about a room's tasks."""

from contextlib import suppress

from coalition_tui.connection.link import Link
from coalition_tui.connection.room import room_path
from coalition_tui.features.tasks.commands import BY_ROUTE, NoteLanding
from coalition_tui.features.tasks.shapes import Changed, TaskList, TaskView
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.errors import CoalitionError

_ROUTES = {command: name for name, command in BY_ROUTE.items()}
_LANDING_SECONDS = 3


class TasksClient:
    """One room's tasks, as one member reaches them."""

    def __init__(self, link: Link, room: str) -> None:
        self.room = room
        self._link = link
        self._path = f"{room_path(room)}/tasks"

    async def tasks(self) -> list[TaskView]:
        return TaskList(**await self._link.request("GET", self._path)).tasks

    async def send(self, command: Command) -> Changed:
        return Changed(**await self._link.request("POST", self._path_of(command), command.given()))

    async def send_with_retry(self, command: Command) -> Changed:
        """It waits for a host that is away."""
        return Changed(**await self._link.request_with_retry("POST", self._path_of(command), command.given()))

    async def note_landing(self, task: int, agent: str, commit: str) -> None:
        """A landing needs no host. If this does not reach it, the agent's runner tells it later."""
        command = NoteLanding(task=task, agent=agent, commit=commit)
        with suppress(CoalitionError):
            path = self._path_of(command)
            await self._link.request("POST", path, command.given(), may_start=False, seconds=_LANDING_SECONDS)

    def _path_of(self, command: Command) -> str:
        return f"{self._path}/{_ROUTES[type(command)]}"
