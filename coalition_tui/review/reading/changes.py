"""An agent's changes: all that it has not landed, or one turn's."""

from dataclasses import replace

from coalition_tui.protocol.shape import Shape
from coalition_tui.review.journal import Turn
from coalition_tui.review.work import AgentWork, WhichTurn
from coalition_tui.workspace.changes import (
    ChangedFile,
    changed_files,
    changes_between,
    patch_between,
    without_ignore_effects,
)
from coalition_tui.workspace.committing import without_ignored
from coalition_tui.workspace.filling import included_in
from coalition_tui.workspace.git import Git, readable
from coalition_tui.workspace.merging import merge_commits, scratch_commit
from coalition_tui.workspace.pending import dirty_submodules
from coalition_tui.workspace.snapshots import Snapshot
from coalition_tui.workspace.worktrees import Base


class Changes(Shape):
    """The changed files, and what must be known to read them rightly."""

    agent: str
    room: str
    folder: str
    branch: str
    base: str
    has_worktree: bool
    base_commit: str = ""
    """The base's tip from before the files were read, so that a commit made meanwhile is noticed later."""
    has_lost_its_base: bool = False
    ahead: int = 0
    behind: int = 0
    turn: Turn | None = None
    shared_with: list[str] = []
    is_working: bool = False
    files: list[ChangedFile] = []
    dirty_submodules: list[str] = []
    old_tree: str = ""
    new_tree: str = ""
    snapshot: str = ""
    """The folder as it is after these changes."""
    left_out: list[str] = []
    """Ignored files that it has added by force."""
    is_since_the_last_look: bool = False

    @property
    def is_shared(self) -> bool:
        return bool(self.shared_with) or not self.has_worktree

    @property
    def is_all_its_work(self) -> bool:
        return self.turn is None and not self.is_since_the_last_look

    @property
    def is_against_the_base(self) -> bool:
        """Then its trees are as commits have them, and otherwise they are snapshots."""
        return self.has_worktree and self.is_all_its_work


def git_for(work: AgentWork, *, is_against_the_base: bool) -> Git:
    if is_against_the_base:
        return work.scratch
    return work.store.git


def changes_of(work: AgentWork, which: WhichTurn) -> Changes:
    base = work.base
    with work.journal.locked():  # A turn that is just ending is waited for.
        turns = work.journal.unlanded_turns()
    branch = work.repository.branch()
    changes = Changes(
        agent=work.agent,
        room=work.journal.author.room,
        folder=str(work.repository.top),
        branch=branch,
        base=base.name if base else branch,
        has_worktree=base is not None,
        base_commit=base.tip(work.repository) if base else work.repository.commit(),
        shared_with=work.neighbours(),
        is_working=work.is_working,
    )
    if base:
        ahead, behind = work.repository.ahead_and_behind("HEAD", changes.base_commit)
        is_lost = bool(base.ref) and not work.repository.commit(base.ref)
        changes = changes.replace(ahead=ahead, behind=behind, has_lost_its_base=is_lost)
    if which is not None:
        return _of_a_turn(work, changes, work.turn(which))
    if base:
        return _against_the_base(work, changes, base)
    shared_with = {agent for turn in turns for agent in turn.shared_with}
    return _in_a_shared_folder(work, changes.replace(shared_with=sorted({*shared_with, *changes.shared_with})))


def _of_a_turn(work: AgentWork, changes: Changes, turn: Turn) -> Changes:
    git = work.store.git
    before = turn.before
    after = turn.after
    if after is None:
        after = work.snapshotter.take()
        before = replace(before, tree=without_ignore_effects(git, work.repository.top, before, after))
    files = changes_between(work.store, before, after)
    changes = changes.replace(turn=turn, shared_with=turn.shared_with)
    return changes.replace(files=files, old_tree=before.tree, new_tree=after.tree, snapshot=after.tree)


def _against_the_base(work: AgentWork, changes: Changes, base: Base) -> Changes:
    old = work.fork_point(base)
    present = work.snapshotter.take()
    pending = work.pending_tree(present)
    new, left_out = without_ignored(work.scratch, work.repository, old, pending, included_in(work.repository))
    changes = changes.replace(snapshot=present.tree, left_out=list(map(readable, left_out)))
    if changes.behind and _base_has_it_all(work, base, new):
        new = old
    files = changed_files(work.scratch, work.store, old, new)
    dirty = [readable(path) for path in dirty_submodules(work.repository, work.store)]
    listed = {file.path for file in files}
    files += [ChangedFile(path, "modified", "submodule") for path in dirty if path not in listed]
    return changes.replace(files=files, dirty_submodules=dirty, old_tree=old, new_tree=new)


def _base_has_it_all(work: AgentWork, base: Base, tree: str) -> bool:
    """As after a pull request that was squashed."""
    tip = base.tip(work.repository)
    merge = merge_commits(work.scratch, scratch_commit(work.scratch, tree, "HEAD"), tip)
    return not merge.conflicts and merge.tree == work.repository.git.text("rev-parse", f"{tip}^{{tree}}")


def _in_a_shared_folder(work: AgentWork, changes: Changes) -> Changes:
    with work.journal.locked():
        present = work.snapshotter.take()
        baseline = work.journal.progress.baseline
        if baseline is None or work.journal.open_turn is None:
            baseline = work.baseline_at(present.tree)
    files = changes_between(work.store, Snapshot(baseline.tree), Snapshot(present.tree))
    return changes.replace(files=files, old_tree=baseline.tree, new_tree=present.tree, snapshot=present.tree)


def patch_of(work: AgentWork, changes: Changes, *, with_binaries: bool = True) -> bytes:
    git = git_for(work, is_against_the_base=changes.is_against_the_base)
    return patch_between(git, changes.old_tree, changes.new_tree, with_binaries=with_binaries)
