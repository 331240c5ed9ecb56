"""Taking a task's work out of an agent's folder, and putting it into one again."""

from dataclasses import replace

from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import some_of
from coalition_tui.review.changing.preparing import prepared
from coalition_tui.review.changing.updating import move_worktree
from coalition_tui.review.journal import Journal
from coalition_tui.review.reading.changes import changes_of
from coalition_tui.review.reading.summaries import summarise
from coalition_tui.review.records import Check, Comments, Looked, Markers, SetAside, Shelf
from coalition_tui.review.turns import close_turn, open_turn, require_rest
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.committing import apply_changes, writing_git
from coalition_tui.workspace.merging import scratch_commit

_REFS = "refs/coalition/set-aside"


def set_aside_in(journal: Journal, task: int | None) -> SetAside | None:
    """That task's work, or with None the latest."""
    entries = (journal.read(Shelf) or Shelf()).entries
    return next((entry for entry in reversed(entries) if task in (None, entry.task)), None)


def set_aside(work: AgentWork, task: int) -> None:
    """All that the agent has not landed. A ref keeps it before any file changes."""
    changes = changes_of(work, None)
    if not changes.files:
        return
    journal = work.journal
    git = writing_git(work.repository)
    with journal.locked():
        require_rest(work, "set its work aside")
        own = prepared(work, changes)
        comments = (journal.read(Comments) or Comments()).comments
        entry = SetAside(
            task=task,
            commit=scratch_commit(git, own.tree, own.head),
            fork=changes.old_tree if work.base else own.head,
            base_ref=work.base.ref if work.base else f"refs/heads/{changes.branch}",
            paths=[file.path for file in changes.files],
            at=clock.now(),
            comments=[f"{comment.path}:{comment.first}: {comment.text}" for comment in comments],
        )
        git.run("update-ref", f"{_REFS}/{entry.commit}", entry.commit)
        with journal.editing(Shelf) as shelf:
            journal.write(Shelf(entries=[*(one for one in shelf.entries if one.commit != entry.commit), entry]))
        _empty_the_folder(work, entry, own.tree)
        journal.leave_notice(
            f"Your work on task {task} is set aside. These files have changed back: {some_of(entry.paths, 40)}."
        )
    summarise(work)


def _empty_the_folder(work: AgentWork, entry: SetAside, present_tree: str) -> None:
    journal = work.journal
    if work.base:
        move_worktree(work, entry.fork, present_tree, f"{entry.fork}^{{tree}}")
    else:
        baseline = work.baseline_at(work.snapshotter.take().tree)
        apply_changes(work.repository, entry.commit, entry.fork)
        work.keep_baseline(baseline.replace(seen=work.snapshotter.take().tree))
    for record in (Check, Comments, Looked, Markers):
        journal.erase(record)
    journal.write(journal.progress.replace(landed_turns=journal.progress.turns))


def bring_in(work: AgentWork, entry: SetAside) -> None:
    """It is recorded as a turn, so it counts as the agent's work and can be undone."""
    changes = changes_of(work, None)
    base = work.base
    can_stand_where_it_stood = base and base.ref == entry.base_ref and not (changes.files or changes.ahead)
    with work.journal.locked():
        require_rest(work, "bring that work in")
        turn = open_turn(work, "")
        try:
            if base and can_stand_where_it_stood:
                parent = work.repository.commit(f"{entry.commit}^")
                move_worktree(work, parent, prepared(work, changes).tree, f"{entry.commit}^{{tree}}")
                replace(base, first_commit=entry.fork).give_to(work.repository)
            else:
                apply_changes(work.repository, entry.fork, entry.commit)
        finally:
            close_turn(work, turn)
    summarise(work)


def bring_back(work: AgentWork, task: int | None) -> str:
    entry = set_aside_in(work.journal, task)
    if entry is None:
        raise CoalitionError("not_found", f"No work of {work.agent}'s on task {task} is set aside.")
    if changes_of(work, None).files:
        raise CoalitionError("conflict", f"{work.agent} has other work that is not landed. Land or undo that first.")
    bring_in(work, entry)
    paths = some_of(entry.paths, 40)
    work.journal.leave_notice(f"Your operator has brought back your work on task {entry.task}, in: {paths}.")
    return f"Brought back {work.agent}'s work on task {entry.task}, in {some_of(entry.paths)}."
