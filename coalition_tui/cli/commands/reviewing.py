"""`project`, `changes`, `undo` and `redo`: an agent's work in a git repository."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.shell.options import AsJson, InRoom, MemberId, Server, note, print_json, show_output
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.review.operations import ProjectState
    from coalition_tui.review.reading.changes import Changes
    from coalition_tui.review.records import Summary
    from coalition_tui.review.work import AgentWork, WhichTurn
    from coalition_tui.review.workbench import Workbench

commands = typer.Typer()
TurnOption = Annotated[str | None, typer.Option(metavar="N|last", help="One turn, counted from 1.")]


def workbench_for(command: str, deed: str, server: str | None) -> tuple[Place, "Workbench"]:
    """With --ssh the command runs on the far machine, and this does not return."""
    place = Place.find(server=server).as_person(deed)
    if place.ssh:
        place.run_on_the_far_machine(command)
    from coalition_tui.review.workbench import Workbench

    return place, Workbench(place.home, place.host_name, show_output)


def work_of(place: Place, bench: "Workbench", agent: str, room: str | None) -> "AgentWork":
    from coalition_tui.local.local_runners import token_digest
    from coalition_tui.protocol.ids import parse_id
    from coalition_tui.review.work import AgentWork
    from coalition_tui.workspace.repository import Repository

    agent = parse_id(agent.removeprefix("@"))
    journal = bench.journal_of(agent, place.room_meant(agent, room))
    if journal.author.started_with != token_digest(place.settings.token):
        # With a `token` setting the caller may be anyone. The host refuses this to all but the agent's operator.
        place.request("GET", f"/v1/rooms/{journal.author.room}/members/{agent}/work", limit=1)
    work = AgentWork(place.home, journal)
    here = Repository.find(Path())
    if room is None and here and here.key != work.repository.key and bench.projects.room_of(here):
        its_room = journal.author.room
        raise CoalitionError(
            "ambiguous", f"This project has no {agent}. For the one in {its_room}, add --room {its_room}"
        )
    return work


def _which(typed: str | None) -> "WhichTurn":
    if typed is None:
        return None
    if typed.strip().lower() == "last":
        return "last"
    if not (typed.strip().isdecimal() and len(typed) < 10):
        raise CoalitionError("usage", f"--turn takes a number or `last`, not {quoted(typed)}.")
    return int(typed)


@commands.command()
def project(
    folder: Annotated[str, typer.Option("--dir", metavar="DIR", help="A folder in it.")] = ".",
    setup: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="What gets a new worktree ready. Empty for nothing.")
    ] = None,
    check: Annotated[str | None, typer.Option(metavar="COMMAND", help="What tests an agent's work.")] = None,
    room: Annotated[str | None, typer.Option(metavar="ROOM", help="Make this room of yours its room.")] = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Show or set a repository's set-up and check commands, and its room."""
    place, bench = workbench_for("project", "see or change a project", server)
    from coalition_tui.connection.room import room_path
    from coalition_tui.review import operations

    if room:
        operations.set_room(bench, folder, place.request("GET", room_path(room))["id"])
    if setup is not None or check is not None:
        operations.set_commands(bench, folder, setup, check)
    state = operations.project_at(bench, folder)
    if as_json:
        accepted, suggested = ({name: text or None for name, text in one} for one in (state.commands, state.suggested))
        about = {"dir": state.folder, "branch": state.branch or None, "room": state.room}
        print_json(about | accepted | {"suggested": suggested})
    else:
        _print_project(state)
    if state.problem:
        show_output(state.problem)


def _print_project(state: "ProjectState") -> None:
    from coalition_tui.protocol.text import shown_path
    from coalition_tui.review.projects import SUGGESTIONS_FILE

    facts = {
        "folder": state.folder,
        "branch": state.branch or "none",
        "room": state.room or "none yet; `coalition` in that folder makes it",
        "set-up": state.commands.setup or "none",
        "check": state.commands.check or "none",
    }
    for name, fact in facts.items():
        print(f"{name:<7} {shown_path(fact)}")
    options = [word for name, text in state.suggested if text for word in (f"--{name}", text)]
    if options:
        print(f"\n{SUGGESTIONS_FILE} suggests other commands. They do not run unless you accept them, with:")
        print(shlex.join(["coalition", "project", "--dir", shown_path(state.folder), *options]))


@commands.command()
def changes(
    agent: MemberId,
    turn: TurnOption = None,
    new: Annotated[bool, typer.Option("--new", help="What has changed since you last looked.")] = False,
    patch: Annotated[bool, typer.Option("--patch", help="Print a diff that `git apply` takes.")] = False,
    room: InRoom = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Show all that an agent has changed and not landed, or what one turn changed."""
    place, bench = workbench_for("changes", "see an agent's changes", server)
    from coalition_tui.review import words
    from coalition_tui.review.reading.review_state import changes_in
    from coalition_tui.review.reading.summaries import summarise, summary_in

    if patch and as_json:
        raise CoalitionError("usage", "Give --patch or --json, not both.")
    if turn and new:
        raise CoalitionError("usage", "Give --turn or --new, not both.")
    work = work_of(place, bench, agent, room)
    found = changes_in(work, "new" if new else _which(turn), is_a_look=new or not as_json)
    summary = summarise(work) if turn else summary_in(work.journal)
    if as_json:
        print_json(_as_json(found, summary))
    elif patch:
        _print_patch(work, found)
    else:
        print("\n".join([*words.as_lines(found), *words.standing_lines(summary)]))


def _print_patch(work: "AgentWork", found: "Changes") -> None:
    from coalition_tui.protocol.text import clean, some_of
    from coalition_tui.review import words
    from coalition_tui.review.reading.changes import patch_of

    patch = patch_of(work, found)
    if sys.stdout.isatty():
        patch = clean(patch.decode(errors="replace")).encode()
    sys.stdout.buffer.write(patch)
    if uncopied := [file.path for file in found.files if file.kind == "uncopied"]:
        note(f"The patch leaves out what was not copied: {some_of(uncopied)}")
    for remark in words.remarks_on(found):
        note(remark)


def _as_json(found: "Changes", summary: "Summary | None") -> dict[str, Any]:
    files = []
    for file in found.files:
        counted = {"path": file.path, "status": file.status, "added": file.added, "removed": file.removed}
        more = {"from": file.old_path, "kind": file.kind != "text" and file.kind}
        if file.old.has_content and file.new.has_content and file.old.mode != file.new.mode:
            more |= {"old_mode": file.old.mode, "mode": file.new.mode}
        files.append(counted | {name: value for name, value in more.items() if value})
    clashes = summary.clashes if summary else []
    return {
        "base": found.base or None,
        "ahead": found.ahead,
        "behind": found.behind,
        "turn": found.turn and found.turn.number,
        "shared": found.is_shared,
        "shared_with": found.shared_with,
        "check": summary.check if summary and summary.check != "running" else None,
        "files": files,
        "clashes": [{"with": one.other, "paths": [conflict.path for conflict in one.conflicts]} for one in clashes],
    }


@commands.command()
def undo(agent: MemberId, turn: TurnOption = None, room: InRoom = None, server: Server = None) -> None:
    """Take back the changes of an agent's last turn that made any. Later work stays."""
    place, bench = workbench_for("undo", "undo an agent's turn", server)
    from coalition_tui.review.changing import undoing

    work = work_of(place, bench, agent, room)
    print(undoing.undo(work, _which(turn)))


@commands.command()
def redo(
    agent: MemberId,
    turn: TurnOption = None,
    task: Annotated[int | None, typer.Option(metavar="N", help="Its work on that task, which was set aside.")] = None,
    room: InRoom = None,
    server: Server = None,
) -> None:
    """Bring back the changes that you have undone, or a dropped task's work."""
    place, bench = workbench_for("redo", "redo an agent's turn", server)
    from coalition_tui.review.changing import setting_aside, undoing

    work = work_of(place, bench, agent, room)
    if task is None:
        print(undoing.redo(work, _which(turn)))
    else:
        print(setting_aside.bring_back(work, task))


@commands.command(hidden=True)
def workbench() -> None:
    """For the app under --ssh."""
    from coalition_tui.review.serving import serve

    serve(workbench_for("workbench", "review agents' work", None)[1])
