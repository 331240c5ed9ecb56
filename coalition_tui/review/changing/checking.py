"""Running the project's check on an agent's work."""

import time
from collections import deque
from dataclasses import replace
from pathlib import Path

from coalition_tui.local.home import exclusively, is_locked
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.text import duration, one_line, some_of, without_colours
from coalition_tui.review.commands import how_it_ended, run_command
from coalition_tui.review.reading.summaries import check_lock, summarise
from coalition_tui.review.records import Check
from coalition_tui.review.work import AgentWork
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.changes import differences
from coalition_tui.workspace.git import readable

_LINES_KEPT = 150


class Verdict(Shape):
    """How a check or a landing has ended."""

    text: str
    has_succeeded: bool = True
    can_be_mended: bool = False
    """By the agent, if it is sent the failure or the clash."""
    task: int | None = None
    commit: str = ""
    """Where a task's work has landed."""


def run_check(bench: Workbench, work: AgentWork, command: str, folder: Path, snapshot: str) -> Check:
    """Run it in that folder, and keep the result as that of the agent's work at that snapshot."""
    if is_locked(check_lock(work.journal)):
        raise CoalitionError("conflict", f"A check of {work.agent}'s work is running already.")
    last_lines: deque[str] = deque(maxlen=_LINES_KEPT)

    def say(text: str) -> None:
        last_lines.extend(text.split("\n"))
        bench.say(text)

    with exclusively(check_lock(work.journal)):
        bench.say(f"$ {command}")
        began = time.monotonic()
        status = run_command(replace(bench, say=say), command, folder)
        check = Check(
            command=command,
            status=status,
            seconds=time.monotonic() - began,
            output=without_colours("\n".join(last_lines)),
            trees=[snapshot],
            was_merged=folder != work.repository.top,
        )
        work.journal.write(check)
    return check


def failure_of(check: Check) -> str:
    return f"`{one_line(check.command, 200)}` {how_it_ended(check.status)}"


def check(bench: Workbench, work: AgentWork) -> Verdict:
    command = bench.projects.of(work.repository).commands.check
    if not command:
        raise CoalitionError("not_found", "The project has no check. Set one with /project, or `coalition project`.")
    turns = (work.journal.progress.turns, work.is_working)
    before = work.snapshotter.take().tree
    result = run_check(bench, work, command, work.repository.top, before)
    after = work.snapshotter.take().tree

    changes = differences(work.store.git, before, after)
    has_rested = turns == (work.journal.progress.turns, False)
    remark = ""
    if changes and has_rested and not any(change.old.exists for change in changes):
        work.journal.write(result.replace(trees=[before, after]))
        left = some_of([readable(change.path) for change in changes])
        remark = f" It has left files that git does not ignore: {left}."
    elif changes:
        remark = " But the files have changed meanwhile, so that is stale."
    summarise(work)
    if result.status:
        text = f"The check of {work.agent}'s work has failed: {failure_of(result)}.{remark}"
        return Verdict(text=text, has_succeeded=False, can_be_mended=True)
    return Verdict(text=f"The check of {work.agent}'s work has passed, in {duration(result.seconds * 1000)}.{remark}")
