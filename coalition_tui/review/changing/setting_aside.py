"""Taking a task's work out of an agent's folder, and putting it into one again."""

from dataclasses import replace

from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import some_of
from coalition_tui.review.changing.preparing import prepared
from coalition_tui.review.changing.updating import move_worktree
from coalition_tui.review.journal import Journal
from coalition_tui.review.reading.changes import Changes, changes_of
from coalition_tui.review.reading.summaries import summarise
from coalition_tui.review.records import Assignment, Check, Comments, Looked, Markers, SetAside, Shelf
from coalition_tui.review.turns import close_turn, open_turn, require_rest
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import differences
from coalition_tui.workspace.committing import apply_changes, writing_git
from coalition_tui.workspace.git import readable
from coalition_tui.workspace.merging import merge_commits, scratch_commit, with_our_side

_REFS = "refs/coalition/set-aside"


def set_aside_in(journal: Journal, task: int | None) -> SetAside | None:
    """That task's work, or with None the latest."""
    entries = (journal.read(Shelf) or Shelf()).entries
    return next((entry for entry in reversed(entries) if task in (None, entry.task)), None)


def commit_of_all_work(work: AgentWork, changes: Changes) -> str:
    own = prepared(work, changes)
    return scratch_commit(writing_git(work.repository), own.tree, own.head)


def set_aside(work: AgentWork, assignment: Assignment) -> None:
    """All that the agent has done for that task. A ref keeps it before any file changes."""
    changes = changes_of(work, None)
    if not changes.files:
        return
    journal = work.journal
    git = writing_git(work.repository)
    with journal.locked():
        require_rest(work, "set its work aside")
        comments = (journal.read(Comments) or Comments()).comments
        entry = SetAside(
            task=assignment.task,
            commit=commit_of_all_work(work, changes),
            fork=changes.old_tree if work.base else work.repository.commit(),
            base_ref=work.base.ref if work.base else f"refs/heads/{changes.branch}",
            at=clock.now(),
            comments=[f"{comment.path}:{comment.first}: {comment.text}" for comment in comments],
        )
        if assignment.other_work:
            tree = with_our_side(git, merge_commits(git, entry.fork, assignment.other_work), entry.commit)
            entry = entry.replace(fork=scratch_commit(git, tree, entry.fork), base_ref="")
        entry = entry.replace(paths=[readable(one.path) for one in differences(git, entry.fork, entry.commit)])
        if not entry.paths:
            return
        for commit in (entry.commit, entry.fork) if assignment.other_work else (entry.commit,):
            git.run("update-ref", f"{_REFS}/{commit}", commit)
        with journal.editing(Shelf) as shelf:
            journal.write(Shelf(entries=[*(one for one in shelf.entries if one.commit != entry.commit), entry]))
        _take_out(work, entry, assignment)
        paths = some_of(entry.paths, 40)
        journal.leave_notice(f"Your work on task {entry.task} is set aside. These files have changed back: {paths}.")
    summarise(work)


def _take_out(work: AgentWork, entry: SetAside, assignment: Assignment) -> None:
    journal = work.journal
    if work.base and not assignment.other_work:
        move_worktree(work, entry.fork, f"{entry.commit}^{{tree}}", f"{entry.fork}^{{tree}}")
    else:
        baseline = None if work.base else work.baseline_at(work.snapshotter.take().tree)
        apply_changes(work.repository, entry.commit, entry.fork)
        if baseline:
            work.keep_baseline(baseline.replace(seen=work.snapshotter.take().tree))
    for record in (Check, Comments, Looked, Markers):
        journal.erase(record)
    for turn in journal.unlanded_turns(after=assignment.turns_before):
        journal.write_turn(turn.replace(is_set_aside=True))


def bring_in(work: AgentWork, entry: SetAside) -> None:
    """It is recorded as a turn, so it counts as the agent's work and can be undone."""
    changes = changes_of(work, None)
    base = work.base
    can_stand_where_it_stood = (
        base and entry.base_ref and base.ref == entry.base_ref and not (changes.files or changes.ahead)
    )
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
    if entry.base_ref and changes_of(work, None).files:
        raise CoalitionError("conflict", f"{work.agent} has other work that is not landed. Land or undo that first.")
    bring_in(work, entry)
    with work.journal.editing(Shelf) as shelf:
        work.journal.write(Shelf(entries=[one for one in shelf.entries if one != entry]))
    paths = some_of(entry.paths, 40)
    work.journal.leave_notice(f"Your operator has brought back your work on task {entry.task}, in: {paths}.")
    return f"Brought back {work.agent}'s work on task {entry.task}, in {some_of(entry.paths)}."
