"""Bringing agents up side by side, each with its worktree. A start that fails leaves nothing behind."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from coalition_tui.local import local_runners
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.review.projects import project_repository
from coalition_tui.review.workbench import Workbench
from coalition_tui.review.worktrees import AgentWorktree
from coalition_tui.runner.background import Starting, command_of, folder_of
from coalition_tui.runner.remembered import Start
from coalition_tui.shell.options import interrupt_on_any_signal, show_output
from coalition_tui.shell.place import Place
from coalition_tui.workspace.repository import Repository


def runner_of(place: Place, start: Start) -> local_runners.LocalRunner | None:
    runners = local_runners.runners(place.home, place.host_name)
    return next((runner for runner in runners if (runner.agent, runner.room) == (start.id, start.room)), None)


@contextmanager
def _prepared(place: Place, start: Start, *, makes_a_worktree: bool) -> Iterator[tuple[Starting, list[str]]]:
    """Its runner on the way up, and what is to be said about its folder. All is undone if the block raises."""
    command_of(start)
    folder = folder_of(start)
    remembered = place.remembered()
    log = remembered.log_of(start)
    is_new = not log.parent.exists()
    worktree = None
    if start.worktree:
        if Repository.find(folder) is None:
            raise CoalitionError("not_found", f"--worktree needs a git repository, and {folder} is in none.")
        bench = Workbench(place.home, place.host_name, show_output)
        worktree = AgentWorktree(bench, Repository.at(folder), start.worktree_name)
        if makes_a_worktree:
            interrupt_on_any_signal()
            worktree.prepare(start.base)
        else:
            worktree.resume(start.id)
    if worktree and worktree.new_branch:  # Its earlier conversation was about other files.
        start = start.replace(fresh=True)
    try:
        yield Starting(place.home, place.settings, start, log), worktree.remarks if worktree else _without_git(start)
    except BaseException as error:
        if runner_of(place, start):  # Another start of the same agent was quicker.
            raise
        if worktree:
            worktree.discard()
        if is_new and str(log) not in str(error):
            shutil.rmtree(log.parent, ignore_errors=True)
        raise


def _without_git(start: Start) -> list[str]:
    try:
        project_repository(folder_of(start))
    except CoalitionError:
        return ["That is no git repository, so its changes cannot be shown, undone or landed."]
    return []


def start_one(place: Place, start: Start, *, makes_a_worktree: bool = False) -> None:
    with _prepared(place, start, makes_a_worktree=makes_a_worktree) as (starting, remarks):
        where = starting.until_listening()
    on_branch = where["branch"] and f", on the branch {where['branch']}"
    with_model = where["model"] and f", with the model {where['model']}"
    who = "Anyone in the room" if start.anyone else "Only you and your other agents"
    sentences = [
        _listening(start, where["mode"]),
        f"It works in {where['folder']}{on_branch}{with_model}.",
        *remarks,
        f"{who} can set it to work.",
        where["remarks"],
    ]
    print(one_line(" ".join(sentences)))


def start_team(place: Place, team: list[Start]) -> None:
    """One that fails holds up no other."""
    stopped = [start for start in team if runner_of(place, start) is None]
    if not stopped:
        print("All of your agents are running already.")
    failures = []

    @contextmanager
    def noting_failure(start: Start) -> Iterator[None]:
        try:
            yield
        except CoalitionError as error:
            failures.append(error.message if len(team) == 1 else f"{start.id}: {error.message}")

    on_their_way = []
    for start in stopped:
        undoing = ExitStack()
        with noting_failure(start):
            starting, _ = undoing.enter_context(_prepared(place, start, makes_a_worktree=False))
            on_their_way.append((starting, undoing))
    for starting, undoing in on_their_way:
        with noting_failure(starting.start), undoing:
            print(_listening(starting.start, starting.until_listening()["mode"]))
    if failures:
        raise CoalitionError("no_command", " ".join(failures))


def _listening(start: Start, mode: str) -> str:
    in_mode = mode and f", in the mode {one_line(mode)}"
    return f"{start.id} is listening in {start.room}{in_mode}."
