"""What each agent has to review, in brief. It is kept in the journal, so a list of agents needs no git."""

from contextlib import suppress
from pathlib import Path

from coalition_tui.local.home import Home, exclusively, is_locked
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review.journal import Journal
from coalition_tui.review.reading import clashes
from coalition_tui.review.reading.changes import Changes, changes_of
from coalition_tui.review.records import Assignment, Check, CheckState, Clashes, Shelf, Summary
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import differences, line_totals, with_entries
from coalition_tui.workspace.git import Git, readable
from coalition_tui.workspace.merging import scratch_commit
from coalition_tui.workspace.pending import pending_tree


def summarise(work: AgentWork, changes: Changes | None = None) -> Summary:
    """Bring its summary and its clashes up to date. `changes` are all its work, if the caller has just read that."""
    changes = changes or changes_of(work, None)
    base = work.base
    added, removed = line_totals(changes.files)
    head = work.repository.commit()
    summary = Summary(
        agent=changes.agent,
        room=changes.room,
        base=changes.base,
        base_ref=base.ref if base else f"refs/heads/{changes.branch}",
        has_worktree=changes.has_worktree,
        files=len(changes.files),
        added=added,
        removed=removed,
        behind=changes.behind,
        snapshot=changes.snapshot,
        base_commit=changes.base_commit,
        fork=changes.old_tree if base else head,
    )
    if changes.files and head and (base or work.colleagues()):
        tree = changes.new_tree if base else _own_part_of_the_folder(work, changes)
        summary = summary.replace(commit=scratch_commit(work.scratch, tree, head))
    # Of two agents that change at once, the later must see the other's summary.
    with exclusively(work.store.folder / "clashing"):
        if summary != work.journal.read(Summary):
            work.journal.write(summary)
        clashes.find(work, summary)
    return summary_in(work.journal) or summary


def _own_part_of_the_folder(work: AgentWork, changes: Changes) -> str:
    """The last commit's tree, with the files that the agent has changed in the person's folder."""
    own = {path for file in changes.files for path in (file.path, file.old_path)}
    uncommitted = differences(work.scratch, "HEAD", pending_tree(work.repository, work.scratch))
    its_own = [(change.path, change.new) for change in uncommitted if readable(change.path) in own]
    return with_entries(work.scratch, "HEAD^{tree}", its_own)


def is_outdated(work: AgentWork) -> bool:
    summary = work.journal.read(Summary)
    return summary is None or summary.snapshot != work.snapshotter.take().tree or _has_its_base_moved(work.journal, {})


def _has_its_base_moved(journal: Journal, tips: dict[tuple[str, str], str]) -> bool:
    """`tips` remembers the branches that have been looked up."""
    summary = journal.read(Summary)
    if summary is None or not summary.base_ref:
        return False
    key = (journal.author.repository, summary.base_ref)
    if key not in tips:
        git = Git.watching(Path(journal.author.top))
        tips[key] = git.text("rev-parse", "--quiet", "--verify", summary.base_ref, allowed=(0, 1))
    return tips[key] not in ("", summary.base_commit)


def summaries_of(home: Home, journals: list[Journal]) -> list[Summary]:
    """A runner keeps its own agent's up to date, but does not see a commit that the person makes while it rests."""
    tips: dict[tuple[str, str], str] = {}
    present = [journal for journal in journals if journal.has_its_folder]
    for journal in present:
        with suppress(CoalitionError):
            has_something_to_follow = (summary := journal.read(Summary)) and (summary.has_worktree or summary.files)
            if has_something_to_follow and _has_its_base_moved(journal, tips):
                summarise(AgentWork(home, journal))
    return [summary for journal in present if (summary := summary_in(journal))]


def summary_in(journal: Journal) -> Summary | None:
    summary = journal.read(Summary)
    if summary is None:
        return None
    found = (journal.read(Clashes) or Clashes()).clashes
    others = journal.folder.parents[1]
    found = [one for one in found if not one.room or (others / one.room / one.other).exists()]  # Or it is forgotten.
    return summary.replace(
        check=check_state(journal, summary.snapshot),
        clashes=found,
        assignment=journal.read(Assignment),
        set_aside=[entry.task for entry in (journal.read(Shelf) or Shelf()).entries],
    )


def check_lock(journal: Journal) -> Path:
    """It is held while a check runs."""
    return journal.folder / "checking"


def check_state(journal: Journal, snapshot: str) -> CheckState | None:
    if is_locked(check_lock(journal)):
        return "running"
    check = journal.read(Check)
    if check is None:
        return None
    if snapshot not in check.trees:
        return "stale"
    if check.status:
        return "failed"
    return "passed"
