"""Removing an agent's worktree and branch, where no work is lost by that."""

import os
import shlex

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import plural, some_of
from coalition_tui.review import words
from coalition_tui.review.reading.changes import changes_of
from coalition_tui.review.turns import require_rest
from coalition_tui.review.work import AgentWork
from coalition_tui.review.workbench import Workbench
from coalition_tui.review.worktrees import is_dirty
from coalition_tui.workspace.filling import edited_included
from coalition_tui.workspace.pending import submodules_of
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.worktrees import remove_worktree


def require_nothing_to_lose(bench: Workbench, work: AgentWork) -> None:
    """What its base or a remote has is not lost."""
    worktree = work.repository
    if work.base is None:
        raise CoalitionError("conflict", f"{work.agent} has no worktree of its own to remove.")
    with work.journal.locked():
        require_rest(work, "remove it")
    if sharing := [one.author.agent for one in work.colleagues() if one.author.top == str(worktree.top)]:
        raise CoalitionError("conflict", f"{sharing[0]} works in the same worktree. End and forget it first.")
    changes = changes_of(work, None)
    is_pushed = not worktree.git.text("rev-list", "-1", "HEAD", "--not", "--remotes")
    is_squashed_into_the_base = changes.behind and changes.old_tree == changes.new_tree
    lost = ""
    if changes.files and (is_dirty(bench, worktree) or not is_pushed):
        lost = words.size_of(changes.files)
    elif changes.ahead and not (is_pushed or is_squashed_into_the_base):
        lost = plural(changes.ahead, "commit")
    elif inner := _submodule_with_own_commits(worktree):
        lost = f"a commit in {inner}"
    elif edited := edited_included(worktree):
        lost = f"its changes to {some_of(edited)}, which git ignores"
    if lost:
        way_on = (
            f"Land or save it first. To throw it away: git worktree remove --force {shlex.quote(str(worktree.top))}"
        )
        raise CoalitionError("conflict", f"{work.agent} has work that would be lost: {lost}. {way_on}")


def _submodule_with_own_commits(worktree: Repository) -> str:
    for path in map(os.fsdecode, submodules_of(worktree)):
        if not (worktree.top / path / ".git").exists():
            continue
        inner = Repository.at(worktree.top / path)
        persons = Repository.find(worktree.main_checkout / path)
        commits = inner.git.text("rev-list", "HEAD", "--branches", "--not", "--remotes").split()
        if any(not (persons and persons.commit(commit)) for commit in commits[:20]):
            return path
    return ""


def remove(bench: Workbench, work: AgentWork) -> str:
    """Call it once the agent has ended. A branch that is not Coalition's stays."""
    require_nothing_to_lose(bench, work)
    branch = work.repository.branch()
    own_branch = branch if branch.startswith("coalition") else None
    remove_worktree(work.repository, work.repository.top, own_branch)
    return f"Removed {work.repository.top}{f' and the branch {own_branch}' if own_branch else ''}."
