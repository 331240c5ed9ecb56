"""An agent's work as the tree of a real commit, and what keeps it from being one."""

import os
from typing import NamedTuple

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import some_of
from coalition_tui.review.reading.changes import Changes
from coalition_tui.review.records import Markers
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import Difference, Entry, differences, with_entries
from coalition_tui.workspace.committing import (
    added_in_commits,
    ignored_among,
    require_nothing_under_way,
    tree_of_all_work,
    without_ignored,
    writing_git,
)
from coalition_tui.workspace.filling import included_in
from coalition_tui.workspace.git import as_input, readable
from coalition_tui.workspace.merging import merge_trees, places_of
from coalition_tui.workspace.pending import index_copy
from coalition_tui.workspace.staging import SUBMODULE_MODE


class Prepared(NamedTuple):
    """The work as a tree, and the commit that it goes on from."""

    tree: str
    head: str


def prepared(work: AgentWork, changes: Changes) -> Prepared:
    """`changes` are all its work."""
    head = work.repository.commit()
    if not head:
        raise CoalitionError("conflict", f"{work.repository.top} has no commit yet. Make the first one yourself.")
    require_nothing_under_way(work.repository)
    if changes.dirty_submodules:
        inside = some_of(changes.dirty_submodules)
        raise CoalitionError("conflict", f"Work inside the submodule {inside} is not committed there.")
    if not changes.has_worktree:
        return Prepared(_own_part_of_the_folder(work, changes, head), head)
    git = writing_git(work.repository)
    everything = tree_of_all_work(work.repository)
    tree, _ = without_ignored(git, work.repository, changes.old_tree, everything, included_in(work.repository))
    return Prepared(tree, head)


def _own_part_of_the_folder(work: AgentWork, changes: Changes, head: str) -> str:
    """The last commit's tree with the agent's changes, and without the person's, even in the same file."""
    git = writing_git(work.repository)
    own = differences(work.store.git, changes.old_tree, changes.new_tree)
    for inner in work.snapshotter.take().submodules:
        if any(readable(change.path).startswith(f"{inner}/") for change in own):
            raise CoalitionError("conflict", f"Its work inside {inner} belongs to another repository. Commit it there.")
    with index_copy(work.repository, git) as copy:
        copy.run("read-tree", head)
        paths = as_input(change.path for change in sorted(own, key=lambda change: change.new.exists))
        copy.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=paths)
        present = copy.text("write-tree")
    committed = {change.path: change.old for change in differences(git, head, present)}
    earlier = [(one.path, _as_committed(work, one, committed[one.path])) for one in own if one.path in committed]
    head_tree = f"{head}^{{tree}}"
    merge = merge_trees(git, with_entries(git, head_tree, earlier), head_tree, present)
    if merge.conflicts:
        problem = f"Its work builds on uncommitted work of yours: {places_of(merge.conflicts)}."
        raise CoalitionError("conflict", f"{problem} Commit the two together yourself.")
    tree = git.text("rev-parse", merge.tree)
    return without_ignored(git, work.repository, head, tree, ())[0]


def _as_committed(work: AgentWork, change: Difference, committed: Entry) -> Entry:
    """The file as it was before the agent's work, in the form that a commit would give it."""
    if change.old == committed or change.old.uncopied_size is not None:
        return committed
    if not change.old.exists:
        return change.old._replace(id="0" * len(committed.id))
    content = work.store.git.run("cat-file", "blob", change.old.id)
    options = ["-w", "--stdin", f"--path={os.fsdecode(change.path)}"]
    return change.old._replace(id=writing_git(work.repository).text("hash-object", *options, given=content))


def require_fit_to_land(work: AgentWork, changes: Changes) -> None:
    markers = work.journal.read(Markers) or Markers()
    with_markers = [path for path in markers.paths if has_markers(work, path)]
    if with_markers:
        raise CoalitionError("conflict", f"A clash is not mended yet: there are markers in {some_of(with_markers)}.")
    if markers.unmarked:
        settled = {readable(one.path) for one in differences(work.store.git, markers.snapshot, changes.snapshot)}
        work.journal.write(markers.replace(unmarked=[]))
        if unsettled := [path for path in markers.unmarked if path not in settled]:
            problem = (
                f"Nobody has touched {some_of(unsettled)} since it clashed with {changes.base}, so one side is lost."
            )
            raise CoalitionError("conflict", f"{problem} Look at it. Do this again to take it as it is.")
    named = work.repository.git.text("config", "--file", ".gitmodules", "--get-regexp", r"\.path$", allowed=(0, 1))
    for file in changes.files:
        is_a_new_repository = file.kind == "submodule" and file.new.mode == SUBMODULE_MODE and not file.old.exists
        if is_a_new_repository and not any(line.endswith(f" {file.path}") for line in named.split("\n")):
            problem = f"{file.path} is a repository of its own, so its files would not land."
            raise CoalitionError("conflict", f"{problem} Remove its .git, or make it a submodule.")


def has_markers(work: AgentWork, path: str) -> bool:
    file = work.repository.top / path
    return file.is_file() and any(line.startswith(b"<<<<<<< ") for line in file.read_bytes().split(b"\n"))


def require_clean_history(work: AgentWork, changes: Changes, head: str) -> None:
    """For commits that are to be kept or pushed."""
    added = added_in_commits(work.repository, changes.old_tree, head)
    if ignored := ignored_among(work.repository, added) | (added & included_in(work.repository)):
        names = some_of(sorted(map(readable, ignored)))
        raise CoalitionError("conflict", f"Its commits hold what git ignores: {names}. One new commit would not.")
