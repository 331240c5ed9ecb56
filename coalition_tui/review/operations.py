"""All that the app can ask about projects and agents' work. Under --ssh these run on the far machine."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Shape
from coalition_tui.review import undoing
from coalition_tui.review.changes import Changes, changes_of, git_for, patch_of
from coalition_tui.review.projects import Commands, project_repository, suggested_commands
from coalition_tui.review.summaries import Summary, summarise
from coalition_tui.review.words import from_home
from coalition_tui.review.work import WhichTurn
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.changes import Entry
from coalition_tui.workspace.hunks import Hunk, hunks_between
from coalition_tui.workspace.project_files import files_of
from coalition_tui.workspace.repository import Repository, branch_in

Operation = TypeVar("Operation", bound=Callable[..., Any])
OPERATIONS: dict[str, Callable[..., Any]] = {}


def operation(function: Operation) -> Operation:
    """Its first parameter is a `Workbench`. The others, and its result, must go into JSON."""
    OPERATIONS[function.__name__] = function
    return function


class ProjectState(Shape):
    """A project as it is shown."""

    folder: str
    short_folder: str
    main_folder: str
    """That of its main checkout."""
    branch: str
    room: str | None
    commands: Commands
    suggested: Commands = Commands()
    problem: str = ""
    """With the file of suggestions."""


def _repository_at(folder: str) -> Repository:
    return project_repository(Path(os.path.expanduser(folder)).absolute())  # noqa: PTH111


@operation
def project_at(bench: Workbench, folder: str) -> ProjectState:
    repository = _repository_at(folder)
    state = ProjectState(
        folder=str(repository.top),
        short_folder=from_home(str(repository.top)),
        main_folder=str(repository.main_checkout),
        branch=repository.branch(),
        room=bench.projects.room_of(repository),
        commands=bench.projects.of(repository).commands,
    )
    try:
        return state.replace(suggested=suggested_commands(repository, state.commands))
    except CoalitionError as error:
        return state.replace(problem=error.message)


@operation
def project_of_room(bench: Workbench, room: str) -> ProjectState | None:
    if folder := bench.projects.checkout_for(room, Path()):
        return project_at(bench, str(folder))
    return None


@operation
def branch_at(bench: Workbench, folder: str) -> str:
    return branch_in(Path(folder))


@operation
def set_commands(bench: Workbench, folder: str, setup: str | None, check: str | None) -> None:
    bench.projects.set_commands(_repository_at(folder), setup, check)


@operation
def set_room(bench: Workbench, folder: str, room: str) -> None:
    bench.projects.set_room(_repository_at(folder), room)


@operation
def project_files(bench: Workbench, folder: str) -> list[str]:
    return files_of(Path(folder))


@operation
def changes(bench: Workbench, agent: str, room: str, which: WhichTurn) -> Changes:
    work = bench.work_of(agent, room)
    found = changes_of(work, which)
    if which is None:
        summarise(work, found)
    return found


@operation
def summaries(bench: Workbench) -> list[Summary]:
    """Of the agents that work in a git repository."""
    return [summary for journal in bench.journals() if (summary := journal.read(Summary))]


@operation
def patch(bench: Workbench, agent: str, room: str, which: WhichTurn) -> str:
    work = bench.work_of(agent, room)
    return patch_of(work, changes_of(work, which)).decode(errors="replace")


@operation
def hunks(bench: Workbench, agent: str, room: str, old: Entry, new: Entry, *, is_against_the_base: bool) -> list[Hunk]:
    return hunks_between(git_for(bench.work_of(agent, room), is_against_the_base=is_against_the_base), old, new)


@operation
def undo(bench: Workbench, agent: str, room: str, which: WhichTurn) -> str:
    return undoing.undo(bench.work_of(agent, room), which)


@operation
def redo(bench: Workbench, agent: str, room: str, which: WhichTurn) -> str:
    return undoing.redo(bench.work_of(agent, room), which)
