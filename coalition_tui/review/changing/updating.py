"""Bringing an agent's worktree up to date with its base, and having the agent mend what has gone wrong."""

from dataclasses import replace
from typing import NamedTuple

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import plural
from coalition_tui.review import telling
from coalition_tui.review.changing.preparing import has_markers, prepared, require_fit_to_land
from coalition_tui.review.reading import looking
from coalition_tui.review.reading.changes import Changes, changes_of
from coalition_tui.review.reading.summaries import check_state, summarise
from coalition_tui.review.records import Check, Markers
from coalition_tui.review.turns import require_rest
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.committing import stand_on, writing_git
from coalition_tui.workspace.filling import fill_submodules
from coalition_tui.workspace.merging import Conflict, merge_commits, places_of, scratch_commit, with_our_side
from coalition_tui.workspace.worktrees import free_branch


def move_worktree(work: AgentWork, commit: str, present_tree: str, wanted_tree: str) -> None:
    repository = work.repository
    if not repository.branch().startswith("coalition"):  # It has switched to one that may be the person's.
        writing_git(repository).run("switch", "--quiet", "--create", free_branch(repository, repository.top.name))
    stand_on(repository, commit, present_tree, wanted_tree)
    fill_submodules(repository.main_checkout, repository, lambda text: None)


def update(work: AgentWork) -> str:
    """Where its work clashes with the base, the agent is set to mending that."""
    changes = changes_of(work, None)
    if not changes.has_worktree:
        raise CoalitionError("conflict", f"{work.agent} works in your own folder, which is always up to date.")
    if not changes.behind:
        return f"{work.agent} is up to date with {changes.base}."
    done = f"{work.agent} is up to date with {changes.base} now."
    if conflicts := merge_the_base_in(work, changes):
        telling.tell(work, _clash_words(changes, conflicts))
        return f"{done} It is mending the clash in {places_of(conflicts)}."
    return done


def merge_the_base_in(work: AgentWork, changes: Changes) -> list[Conflict]:
    """Uncommitted work stays uncommitted. A file with a conflict gets git's markers."""
    base = work.base
    assert base is not None
    git = writing_git(work.repository)
    with work.journal.locked():
        require_rest(work, "bring it up to date")
        if work.snapshotter.take().tree != changes.snapshot:
            raise CoalitionError("conflict", f"{work.agent}'s files have changed just now. Try again.")
        require_fit_to_land(work, changes)
        own = prepared(work, changes)
        tip = base.tip(work.repository)
        merge = merge_commits(git, scratch_commit(git, own.tree, own.head), base.ref or tip)  # Markers name it.
        if merge.conflicts:
            telling.own_runner(work)  # Markers are left only for an agent that can mend them now.
        commit = tip
        if changes.ahead:
            of_its_commits = with_our_side(git, merge_commits(git, tip, own.head), tip)
            parents = ["-p", own.head, "-p", tip]
            commit = git.text("commit-tree", "-m", f"Merge {changes.base}", *parents, of_its_commits)
        move_worktree(work, commit, own.tree, merge.tree)
        replace(base, first_commit=tip).give_to(work.repository)
        present = work.snapshotter.take().tree
        marked = [conflict.path for conflict in merge.conflicts if has_markers(work, conflict.path)]
        unmarked = [conflict.path for conflict in merge.conflicts if conflict.path not in marked]
        work.journal.write(Markers(paths=marked, unmarked=unmarked, snapshot=present))
        looking.follow_own_change(work, changes.snapshot, present)
        news = f"{plural(changes.behind, 'new commit')} of {changes.base}"
        work.journal.leave_notice(
            f"Your operator has merged {news} into your worktree. Read a file again before you edit it."
        )
    summarise(work)
    return merge.conflicts


def _clash_words(changes: Changes, conflicts: list[Conflict]) -> str:
    return (
        f"Your work clashes with {changes.base}, which I have merged into your folder. Where git could not merge, the "
        f"files now have conflict markers: your side first, then that of {changes.base}. Resolve them so that both "
        "changes do their job, and remove every marker. A file that is listed as a whole has none: decide what it "
        "should be. You need not commit.\n\n" + telling.quotation([places_of(conflicts)])
    )


class Mending(NamedTuple):
    """What an agent is to mend."""

    words: str
    """For the agent."""
    done: str
    """For the person, once those are sent."""


def prepare_to_mend(work: AgentWork) -> Mending:
    """Its clash with the base, or else its failed check. Its folder is made such that it can see that for itself."""
    changes = changes_of(work, None)
    clashes_with_the_base = any(not clash.room for clash in summarise(work, changes).clashes)
    check = work.journal.read(Check)
    if check_state(work.journal, changes.snapshot) != "failed":
        check = None
    needs_the_base = changes.behind and (clashes_with_the_base or (check and check.was_merged))
    if needs_the_base and (conflicts := merge_the_base_in(work, changes)):
        done = f"{work.agent} is up to date with {changes.base} now. It is mending the clash in"
        return Mending(_clash_words(changes, conflicts), f"{done} {places_of(conflicts)}.")
    if check is None:
        raise CoalitionError("not_found", f"{work.agent} has no failed check, and no clash with {changes.base}.")
    return Mending(telling.failure_words(check), f"Sent the failed check to {work.agent}.")


def mend(work: AgentWork) -> str:
    telling.own_runner(work)
    mending = prepare_to_mend(work)
    telling.tell(work, mending.words)
    return mending.done
