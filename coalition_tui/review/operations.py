"""All that the app can ask about projects and agents' work. Under --ssh these run on the far machine."""

import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Shape
from coalition_tui.review import telling
from coalition_tui.review.changing import checking, landing, setting_aside, undoing, updating
from coalition_tui.review.changing.checking import Verdict
from coalition_tui.review.commands import run_command
from coalition_tui.review.projects import Commands, project_repository, suggested_commands
from coalition_tui.review.reading import looking
from coalition_tui.review.reading.changes import changes_of, git_for, patch_of
from coalition_tui.review.reading.comments import comment_on_the_file, keep_comment
from coalition_tui.review.reading.origins import Origin, origins_of
from coalition_tui.review.reading.review_state import Found, ReviewState, Scope, changes_in, review_state, search
from coalition_tui.review.reading.summaries import summaries_of
from coalition_tui.review.records import Comment, Summary
from coalition_tui.review.words import from_home
from coalition_tui.review.work import WhichTurn
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.changes import ChangedFile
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
def project_of_agent(bench: Workbench, agent: str, room: str) -> ProjectState:
    return project_at(bench, bench.projects.of(bench.work_of(agent, room).repository).folder)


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
def summaries(bench: Workbench) -> list[Summary]:
    """Of the agents that work in a git repository."""
    return summaries_of(bench.home, bench.journals())


@operation
def review(bench: Workbench, agent: str, room: str, scope: Scope, *, is_a_look: bool = False) -> ReviewState:
    return review_state(bench.work_of(agent, room), scope, is_a_look=is_a_look)


@operation
def patch(bench: Workbench, agent: str, room: str, scope: Scope) -> str:
    work = bench.work_of(agent, room)
    return patch_of(work, changes_in(work, scope, is_a_look=False), with_binaries=False).decode(errors="replace")


class FileHunks(NamedTuple):
    """A file's hunks, and for each the turns that have made it."""

    hunks: list[Hunk]
    origins: list[list[Origin]]


@operation
def hunks(
    bench: Workbench, agent: str, room: str, file: ChangedFile, turn: Origin | None, *, is_against_the_base: bool
) -> FileHunks:
    """`turn` is given if the change is one turn's."""
    work = bench.work_of(agent, room)
    found = hunks_between(git_for(work, is_against_the_base=is_against_the_base), file.old, file.new)
    if turn:
        return FileHunks(found, [[turn]] * len(found))
    return FileHunks(found, origins_of(work, file, found))


@operation
def search_diff(bench: Workbench, agent: str, room: str, scope: Scope, text: str) -> list[Found]:
    work = bench.work_of(agent, room)
    return search(work, changes_in(work, scope, is_a_look=False), text)


@operation
def mark_as_seen(bench: Workbench, agent: str, room: str, file: ChangedFile, *, is_seen: bool) -> None:
    looking.mark_as_seen(bench.work_of(agent, room), file, is_seen=is_seen)


@operation
def comment(bench: Workbench, agent: str, room: str, written: Comment) -> None:
    keep_comment(bench.work_of(agent, room), written)


@operation
def comment_on_lines(bench: Workbench, agent: str, room: str, path: str, first: int, last: int, text: str) -> None:
    """On those lines of the file as it is now."""
    work = bench.work_of(agent, room)
    keep_comment(work, comment_on_the_file(work, path, first, last, text))


@operation
def send_comments(bench: Workbench, agent: str, room: str) -> str:
    return telling.send_comments(bench.work_of(agent, room))


@operation
def ask_for_a_review(bench: Workbench, agent: str, room: str, reviewer: str, reviewers_room: str) -> str:
    return telling.ask_for_a_review(bench.work_of(agent, room), reviewer, reviewers_room)


@operation
def check(bench: Workbench, agent: str, room: str) -> Verdict:
    return checking.check(bench, bench.work_of(agent, room))


@operation
def usual_message(bench: Workbench, agent: str, room: str, order: str) -> str:
    work = bench.work_of(agent, room)
    return landing.usual_message(work, changes_of(work, None), order)


@operation
def land(bench: Workbench, agent: str, room: str, how: landing.How) -> Verdict:
    return landing.land(bench, bench.work_of(agent, room), how)


@operation
def update(bench: Workbench, agent: str, room: str) -> str:
    return updating.update(bench.work_of(agent, room))


@operation
def mend(bench: Workbench, agent: str, room: str) -> str:
    return updating.mend(bench.work_of(agent, room))


@operation
def undo(bench: Workbench, agent: str, room: str, which: WhichTurn) -> str:
    return undoing.undo(bench.work_of(agent, room), which)


@operation
def redo(bench: Workbench, agent: str, room: str, which: WhichTurn) -> str:
    return undoing.redo(bench.work_of(agent, room), which)


@operation
def bring_back(bench: Workbench, agent: str, room: str, task: int) -> str:
    return setting_aside.bring_back(bench.work_of(agent, room), task)


@operation
def run_in(bench: Workbench, folder: str, machine: str, command: str) -> int:
    """The command's exit status. `machine` is that of the folder, if it is known."""
    if machine not in ("", socket.gethostname()):
        raise CoalitionError("conflict", f"That agent's folder is on {machine}. Open the app there, or with --ssh.")
    if not Path(folder).is_dir():
        raise CoalitionError("not_found", f"The folder is gone: {folder}")
    return run_command(bench, command, Path(folder), may_leave=True)
