"""Making a checkout's files those of another snapshot, without losing any."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.changes import Difference, differences, differences_in, is_uncopied
from coalition_tui.workspace.git import Git, as_input, readable
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.snapshots import Snapshotter

_EXECUTE = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH


def restore(snapshotter: Snapshotter, present: str, wanted: str) -> list[Difference]:
    """Call it while the snapshotter is held still at `present`. If it cannot change all files, it changes none."""
    top = snapshotter.repository.top
    changes = differences(snapshotter.store.git, present, wanted)
    leaving = {top / os.fsdecode(change.path) for change in changes if change.old.exists}
    for change in changes:
        _check(top, change, leaving)
    private = {top / os.fsdecode(path): mode for path, mode in snapshotter.private_modes().items()}
    permissions = {path: mode for path, mode in private.items() if not os.path.lexists(path)}
    permissions |= {path: path.lstat().st_mode for path in leaving if not path.is_symlink()}
    snapshotter.git.run("read-tree", "-m", "-u", present, wanted)
    for path, mode in permissions.items():
        _keep_permissions(path, mode)
    return changes


def _check(top: Path, change: Difference, leaving: set[Path]) -> None:
    path = top / os.fsdecode(change.path)
    name = readable(change.path)
    if is_uncopied(change):
        raise CoalitionError("conflict", f"There is no copy of {name}, which is too large or cannot be read.")
    if change.new.exists and (obstacle := in_the_way_of(path, top, leaving)):
        raise CoalitionError("conflict", f"{obstacle.relative_to(top)} is in the way, and there is no copy of it.")
    folder = next(parent for parent in path.parents if parent.is_dir())
    if not os.access(folder, os.W_OK):
        raise CoalitionError("conflict", f"{name} lies in a folder that cannot be written.")


def in_the_way_of(path: Path, top: Path, leaving: set[Path]) -> Path | None:
    """Git would replace an ignored file without a word."""
    for place in reversed([path, *path.parents[: len(path.parts) - len(top.parts) - 1]]):
        if place in leaving:
            return None
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            return place
    inside = (one for one in path.rglob("*") if one.is_symlink() or not one.is_dir())
    return next((one for one in inside if one not in leaving), None)


def _keep_permissions(path: Path, earlier: int) -> None:
    """Git knows only whether a file can be run, and would make a private file readable to all."""
    if path.resolve() != path or not path.exists() or stat.S_IFMT(path.stat().st_mode) != stat.S_IFMT(earlier):
        return
    mode = stat.S_IMODE(earlier)
    can_be_run = bool(path.stat().st_mode & stat.S_IXUSR)
    if not can_be_run:
        mode &= ~_EXECUTE
    elif not mode & stat.S_IXUSR:
        mode |= (mode & 0o444) >> 2
    path.chmod(mode)


def unstage(repository: Repository, restored: Sequence[Difference]) -> None:
    """Take out of the repository's index what has been taken out of the files, or the next commit would hold it."""
    if not repository.commit():
        return
    taken_back = {(change.path, change.old.id.strip("0")) for change in restored}
    staged = differences_in(repository.git.run("diff-index", "--cached", "-z", "--no-renames", "HEAD"))
    paths = [change.path for change in staged if (change.path, change.new.id.strip("0")) in taken_back]
    if paths:
        resetting = Git.watching(repository.top).with_variables(GIT_LITERAL_PATHSPECS="1")
        options = ["--quiet", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul"]
        resetting.run("reset", *options, "HEAD", given=as_input(paths))
