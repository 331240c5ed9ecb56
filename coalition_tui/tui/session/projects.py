"""The open room's project, and what each of the person's agents has to review."""

import asyncio
import importlib
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from coalition_tui.connection.host import HostClient
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import numbered, slug
from coalition_tui.tasks import wait_at_most
from coalition_tui.tui.session.workbench import WorkbenchClient

if TYPE_CHECKING:  # The first frame does not wait for them.
    from coalition_tui.review.operations import ProjectState
    from coalition_tui.review.records import Summary

_LOOK_SECONDS = 2


class ProjectWatch:
    """Looks now and then at the machine on which the agents run. The host knows nothing of this."""

    def __init__(self, workbench: WorkbenchClient, open_room: Callable[[], str]) -> None:
        self.summaries: dict[tuple[str, str], Summary] = {}
        """By room and agent."""
        self._workbench = workbench
        self._open_room = open_room
        self._project: ProjectState | None = None
        self._is_due = asyncio.Event()

    @property
    def project(self) -> "ProjectState | None":
        if self._project and self._project.room == self._open_room():
            return self._project
        return None

    def look_soon(self) -> None:
        self._is_due.set()

    async def keep_looking(self, on_change: Callable[[], None]) -> None:
        await asyncio.to_thread(importlib.import_module, "coalition_tui.review.operations")
        while True:
            self._is_due.clear()
            before = (self._project, self.summaries)
            with suppress(CoalitionError):
                await self.look()
            if (self._project, self.summaries) != before:
                on_change()
            await wait_at_most(_LOOK_SECONDS, self._is_due.wait())

    async def look(self) -> None:
        from coalition_tui.review import operations

        found = await self._workbench.call(operations.summaries)
        self.summaries = {(summary.room, summary.agent): summary for summary in found}
        if project := self.project:
            self._project = project.replace(branch=await self._workbench.call(operations.branch_at, project.folder))
        else:
            await self.read_project()

    async def read_project(self) -> "ProjectState | None":
        from coalition_tui.review import operations

        self._project = await self._workbench.call(operations.project_of_room, self._open_room())
        return self._project

    async def room_for(self, host: HostClient, folder: str) -> str:
        """The room of that folder's project. It is made the first time, and again if it was purged."""
        from coalition_tui.review import operations

        project = await self._workbench.call(operations.project_at, folder)
        known = {room.id for room in await host.rooms()}
        if project.room and project.room in known:
            return project.room
        room = first_choice_of_room(Path(project.main_folder))
        if not (room in known and await _works_there(host, room, project.main_folder)):
            room = await _create_room(host, room)
        await self._workbench.call(operations.set_room, folder, room)
        return room


def first_choice_of_room(main_checkout: Path) -> str:
    return slug(main_checkout.name, "project")


async def _works_there(host: HostClient, room: str, folder: str) -> bool:
    """Whether the room is in effect the project's already: it has agents of the person's, and all work in it."""
    folders = [Path(mate.setup.folder) for mate in await host.team() if mate.room == room and mate.setup]
    return bool(folders) and all(
        one.is_relative_to(folder) or one.is_relative_to(f"{folder}.worktrees") for one in folders
    )


async def _create_room(host: HostClient, stem: str) -> str:
    ids = (numbered(stem, number) for number in count(1))
    while True:
        try:
            return (await host.create_room(next(ids))).id
        except CoalitionError as error:
            if error.code != "room_exists":
                raise
