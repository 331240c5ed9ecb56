"""What the end of an agent's turns means for its task. It does no I/O."""

from collections.abc import Sequence
from typing import NamedTuple

from coalition_tui.features.tasks.commands import ReportTask
from coalition_tui.features.tasks.shapes import UNDONE, Held, Reported
from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.questions import closing_question
from coalition_tui.protocol.text import one_line
from coalition_tui.runner.drivers import usage_limit
from coalition_tui.runner.turns.state import Ending

_ASKS = "it ended with a question"


class Findings(NamedTuple):
    """What the folder says of a task's work."""

    files: int = 0
    added: int = 0
    removed: int = 0
    problem: str = ""
    """Why its changes are not known, though it lies in a repository."""
    why_not_landing: str = ""
    """Why it could not land by itself."""
    is_undone: bool = False


def report_of(held: Held, phase: Reported, why: str = "", **changes: object) -> ReportTask:
    """What is not given stays as it is."""
    kept = held.attempt.model_dump(include={"has_had_a_turn", "was_broken_off", "files", "added", "removed", "mends"})
    report = ReportTask(task=held.number, order=held.attempt.order, phase=phase, why=one_line(why, limits.STATUS))
    return report.replace(**kept | changes)


def verdict_on(held: Held, endings: Sequence[Ending], found: Findings) -> ReportTask:
    """`endings` are those since the last verdict, oldest first."""
    last = endings[-1]
    was_broken_off = held.attempt.was_broken_off or any(one.how in ("failed", "stopped") for one in endings)

    def report(phase: Reported, why: str = "", **changes: object) -> ReportTask:
        size = {"files": found.files, "added": found.added, "removed": found.removed}
        return report_of(held, phase, why, has_had_a_turn=True, was_broken_off=was_broken_off, **size, **changes)

    if last.how == "stopped":
        return report("failed", "its turn was stopped", holds_its_agent=True)
    if last.how != "finished":
        would_fail_again = last.how == "not started" or usage_limit.is_a_limit(last.text) or held.follows_a_failure
        return report("failed", last.text, holds_its_agent=would_fail_again)
    if found.is_undone:
        return report("failed", UNDONE)
    if found.problem:
        return report("review", "its changes are not known", detail=found.problem)
    if question := closing_question(last.text):
        return report("review" if found.files else "asked", _ASKS, detail=one_line(question, 500))
    if found.files:
        hindrance = "a turn of it was broken off" if was_broken_off else found.why_not_landing
        if held.is_to_land and hindrance:
            return report("review", f"it does not land by itself: {hindrance}")
        return report("landing" if held.is_to_land else "review")
    if was_broken_off:
        why = held.attempt.why or "a turn of it was broken off"
        return report("failed", why, holds_its_agent=True)
    if held.attempt.mends:
        return report("failed", "it has taken back all its changes")
    return report("done")
