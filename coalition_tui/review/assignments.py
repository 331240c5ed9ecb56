"""Whether the work in an agent's folder is still its task's. The runner and a landing must agree on that."""

from coalition_tui.review.journal import Journal
from coalition_tui.review.records import Assignment


def has_had_another_turn(journal: Journal, assignment: Assignment) -> bool:
    """Since the task was last judged."""
    return journal.progress.turns > assignment.turns


def is_undone(journal: Journal, assignment: Assignment) -> bool:
    """The task's first turn that changed files is undone. Later turns may stand, but may be about anything."""
    start = max(assignment.turns_before, assignment.turns_before_retry)
    changing = [turn for turn in journal.turns() if turn.number > start and turn.files]
    return bool(changing and changing[0].undone_at)


def task_of_the_work(journal: Journal) -> int | None:
    """The task that a landing ends. One that has failed can still be on record when the folder holds other work."""
    assignment = journal.read(Assignment)
    if assignment is None or is_undone(journal, assignment):
        return None
    if assignment.has_failed:
        has_changes = bool(journal.unlanded_turns(after=assignment.turns_before))
        if has_had_another_turn(journal, assignment) or not has_changes:
            return None
    return assignment.task
