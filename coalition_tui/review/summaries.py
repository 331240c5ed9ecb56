"""What each agent has to review, in brief. It is kept in the journal, so a list of agents needs no git."""

from coalition_tui.protocol.shape import Shape
from coalition_tui.review.changes import Changes, changes_of
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import line_totals


class Summary(Shape):
    """An agent's work that is not landed, as it was when that was last looked at."""

    agent: str
    room: str
    has_worktree: bool = False
    files: int = 0
    added: int = 0
    removed: int = 0


def summarise(work: AgentWork, changes: Changes | None = None) -> Summary:
    """`changes` are all its work, if the caller has just read that."""
    changes = changes or changes_of(work, None)
    added, removed = line_totals(changes.files)
    summary = Summary(
        agent=changes.agent,
        room=changes.room,
        has_worktree=changes.has_worktree,
        files=len(changes.files),
        added=added,
        removed=removed,
    )
    if summary != work.journal.read(Summary):
        work.journal.write(summary)
    return summary
