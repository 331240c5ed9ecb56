"""Giving a new worktree what git leaves out of it: its submodules, and the files that `.worktreeinclude` lists."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from coalition_tui.local.saved_text import decode, read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.changes import differences
from coalition_tui.workspace.git import NO_HOOKS, Git, GitError, as_input, fields_of, readable
from coalition_tui.workspace.pending import submodules_of
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.staging import SUBMODULE_MODE

INCLUDE_FILE = ".worktreeinclude"
_COPIED_FILE = "coalition-included"


def copy_included(source: Repository, worktree: Repository) -> list[str]:
    """Returns the paths that it has copied."""
    listing = source.top / INCLUDE_FILE
    if not listing.exists():
        return []
    with tempfile.NamedTemporaryFile() as patterns:
        patterns.write(decode(read_bounded(listing, limits.MIB, listing), listing).text.encode())
        patterns.flush()
        listed = fields_of(source.git.run("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns.name}"))
    copied = [path for path in listed if _copy(source.top, worktree.top, os.fsdecode(path))]
    (worktree.git_dir / _COPIED_FILE).write_bytes(as_input([*included_in(worktree), *copied]))
    return list(map(readable, copied))


def included_in(worktree: Repository) -> set[bytes]:
    """The files that were copied into it. They are the person's, and no part of its work."""
    record = worktree.git_dir / _COPIED_FILE
    if record.exists():
        return set(fields_of(record.read_bytes()))
    return set()


def take_included_as_they_are(worktree: Repository) -> None:
    """What the set-up has made of them is nobody's work."""
    (worktree.git_dir / _COPIED_FILE).touch()


def edited_included(worktree: Repository) -> list[str]:
    """The included files that have been changed since, and so may hold what is nowhere else."""
    edited = []
    for path in sorted(map(os.fsdecode, included_in(worktree))):
        copy = worktree.top / path
        original = worktree.main_checkout / path
        is_newer = copy.is_file() and copy.stat().st_mtime_ns > (worktree.git_dir / _COPIED_FILE).stat().st_mtime_ns
        if is_newer and not (original.is_file() and filecmp.cmp(copy, original, shallow=False)):
            edited.append(path)
    return edited


def _copy(source: Path, worktree: Path, name: str) -> bool:
    target = worktree / name
    leads_outside = not target.parent.resolve().is_relative_to(worktree)
    if os.path.lexists(target) or leads_outside:
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    if name.endswith("/"):  # Git lists a repository as one path.
        shutil.copytree(source / name, target, symlinks=True)
    else:
        shutil.copy2(source / name, target, follow_symlinks=False)
    return True


def fill_submodules(source: Path, checkout: Repository, say: Callable[[str], None]) -> None:
    """Bring each to the commit that the checkout names. The person's own copies in `source` spare the network."""
    for raw_path, commit in submodules_of(checkout).items():
        path = os.fsdecode(raw_path)
        own = Repository.find(source / path)
        if own and own.top != source / path:
            own = None
        is_filled = (checkout.top / path / ".git").exists() and Repository.at(checkout.top / path).commit() == commit
        if is_filled:
            continue
        try:
            _fill(checkout, path, commit, own)
        except GitError as error:
            if own:
                raise CoalitionError("conflict", f"The submodule {path} could not be filled. {error.message}") from None
            say(f"The submodule {path} stays empty, as it is in {source}. {error.message}")
        else:
            say(f"Filled the submodule {path}.")
            fill_submodules(source / path, Repository.at(checkout.top / path), say)


def _fill(checkout: Repository, path: str, commit: str, own: Repository | None) -> None:
    place = checkout.top / path
    git = Git(checkout.top, NO_HOOKS)
    if not (own and own.commit(commit)):
        git.with_variables(GIT_LITERAL_PATHSPECS="1").run("submodule", "update", "--init", "--checkout", "--", path)
        return
    inner = Git(place, NO_HOOKS | {"protocol.file.allow": "always"})
    if (place / ".git").exists():
        inner.run("fetch", "--quiet", "--no-tags", own.top, commit)
    else:
        git.with_settings(inner.settings).run("clone", "--quiet", "--no-checkout", "--origin=origin", own.top, place)
        if url := own.git.text("config", "remote.origin.url", allowed=(0, 1)):
            inner.run("config", "remote.origin.url", url)
    inner.run("checkout", "--quiet", "--detach", commit)


def keep_submodule_commits(worktree: Repository, old: str, new: str) -> list[str]:
    """A commit that was made in a worktree's submodule would go with that worktree. Returns what to tell the person."""
    remarks = []
    for change in differences(worktree.git, old, new):
        if change.new.mode != SUBMODULE_MODE:
            continue
        path = os.fsdecode(change.path)
        own = worktree.main_checkout / path
        has_both = (own / ".git").exists() and (worktree.top / path / ".git").exists()
        if has_both and not Repository.at(own).commit(change.new.id):
            kept = f"{change.new.id}:refs/coalition/{change.new.id}"
            Git(own, NO_HOOKS | {"protocol.file.allow": "always"}).run("fetch", "--quiet", worktree.top / path, kept)
            remarks.append(f"Push the commit {change.new.id[:7]} of {path}, which only this machine has.")
        remarks.append(f"The submodule {path} has moved: run `git submodule update --init`.")
    return remarks
