"""Moving a branch forward, with the checkout that it is in. The uncommitted work there is kept."""

import os
import subprocess
import tempfile
from contextlib import suppress
from typing import NamedTuple

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.changes import differences
from coalition_tui.workspace.committing import require_nothing_under_way, writing_git
from coalition_tui.workspace.git import Git, GitError, as_input
from coalition_tui.workspace.merging import merge_trees, places_of
from coalition_tui.workspace.pending import index_copy
from coalition_tui.workspace.repository import Repository, short_name
from coalition_tui.workspace.restoring import in_the_way_of
from coalition_tui.workspace.staging import dirty_paths
from coalition_tui.workspace.worktrees import checkouts_by_branch

# The index first, since another git may hold its lock. Each step is taken back if a later one fails.
_WITH_UNCOMMITTED_WORK = """
staged=$1 staged_after=$2 files=$3 files_after=$4 copy=$5 ref=$6 old=$7 new=$8
git read-tree -m -i "$staged" "$staged_after" || exit
if GIT_INDEX_FILE=$copy git read-tree -m -u "$files" "$files_after"; then
    if git update-ref -m "coalition: land" "$ref" "$new" "$old"; then
        git update-index -q --refresh
        exit 0
    fi
    GIT_INDEX_FILE=$copy git read-tree -m -u "$files_after" "$files"
fi
git read-tree -m -i "$staged_after" "$staged"
exit 1
"""


class _Trees(NamedTuple):
    """A checkout's index and files, as they are and as they are to be."""

    staged: str
    staged_after: str
    files: str
    files_after: str


def _checkout_of(repository: Repository, ref: str) -> Repository | None:
    git_dirs = [repository.common_dir, *repository.common_dir.glob("worktrees/*")]
    for record in (record for git_dir in git_dirs for record in git_dir.glob("rebase-*/head-name")):
        if record.read_text(errors="replace").strip() == ref:
            raise CoalitionError(
                "conflict", f"{short_name(ref)} is in the middle of a rebase. Finish or abort that first."
            )
    folder = checkouts_by_branch(repository).get(ref)
    if folder and folder.is_dir():
        return Repository.at(folder)
    return None


def check_advance(repository: Repository, ref: str, old: str, new_tree: str) -> None:
    """It raises if the branch's checkout could not follow."""
    if checkout := _checkout_of(repository, ref):
        with index_copy(checkout, writing_git(checkout)) as copy:
            _merged_with_uncommitted_work(checkout, copy, old, new_tree)


def advance(repository: Repository, ref: str, old: str, new: str) -> None:
    """`new` descends from `old`, where the branch is. It is done whole even if this process is killed meanwhile."""
    checkout = _checkout_of(repository, ref)
    if checkout is None:
        # Unlike `update-ref`, this refuses a branch that has just been checked out.
        options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
        _run_to_the_end(Git(repository.top), ["git", "fetch", *options, ".", f"{new}:{ref}"])
        return
    git = Git(checkout.top)
    with index_copy(checkout, writing_git(checkout)) as copy:
        if trees := _merged_with_uncommitted_work(checkout, copy, old, f"{new}^{{tree}}"):
            arguments = [*trees, copy.variables["GIT_INDEX_FILE"], ref, old, new]
            _run_to_the_end(git, ["sh", "-c", _WITH_UNCOMMITTED_WORK, "coalition-land", *arguments])
        else:
            options = ["--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"]
            _run_to_the_end(git, ["git", "merge", *options, "--no-squash", new])


def _merged_with_uncommitted_work(checkout: Repository, copy: Git, old: str, new_tree: str) -> _Trees | None:
    """None if there is none in the files that change. `copy` has a copy of the index, which is left at `files`."""
    require_nothing_under_way(checkout)
    top = checkout.top
    old_tree = f"{old}^{{tree}}"
    changes = differences(copy, old_tree, new_tree)
    touched = {change.path for change in changes}
    staged = copy.text("write-tree")
    copy.run("update-index", "-q", "--refresh", allowed=(0, 1))
    edited = touched.intersection(dirty_paths(copy.run("diff-files", "-z", "--ignore-submodules=all")))
    arriving = {change.path: top / os.fsdecode(change.path) for change in changes if not change.old.exists}
    edited |= {path for path, place in arriving.items() if place.is_file()}
    replaceable = {top / os.fsdecode(change.path) for change in changes if change.old.exists or change.path in edited}
    for place in arriving.values():
        if obstacle := in_the_way_of(place, top, replaceable):
            raise CoalitionError("conflict", f"Your {obstacle} is in the way. Move it.")
    if not edited and touched.isdisjoint(change.path for change in differences(copy, old_tree, staged)):
        return None

    copy.run("update-index", "--add", "--remove", "-z", "--stdin", given=as_input(edited))
    files = copy.text("write-tree")
    merges = [merge_trees(copy, old_tree, ours, new_tree) for ours in (files, staged)]
    if conflicts := merges[0].conflicts or merges[1].conflicts:
        problem = f"Your own uncommitted work in {top} is in the same place: {places_of(conflicts)}."
        raise CoalitionError("conflict", f"{problem} Commit or stash it first.")
    return _Trees(staged, merges[1].tree, files, merges[0].tree)


def _run_to_the_end(git: Git, command: list[str]) -> None:
    """In a session of its own and with no pipe, so that nothing which ends this process reaches it."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=git.folder,
            env=git.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        while process.poll() is None:
            with suppress(KeyboardInterrupt):
                process.wait()
        if process.returncode:
            output.seek(0)
            raise GitError(output.read())
