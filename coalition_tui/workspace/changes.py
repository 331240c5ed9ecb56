"""The difference between two trees, file by file."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from coalition_tui.workspace.file_age import born_ns
from coalition_tui.workspace.git import Git, as_input, fields_of, readable
from coalition_tui.workspace.snapshots import Snapshot
from coalition_tui.workspace.staging import SUBMODULE_MODE, size_of_uncopied
from coalition_tui.workspace.store import Store

Status = Literal["added", "modified", "deleted", "renamed"]
Kind = Literal["text", "binary", "link", "submodule", "uncopied"]

NO_FILE = "000000"
_LINK_MODE = "120000"
_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}
_COMPARE = ["diff-tree", "-r", "--ignore-submodules=none"]
_RENAMES = ["-M", "-l1000"]


class Entry(NamedTuple):
    """A file as a tree has it."""

    mode: str = NO_FILE
    id: str = ""

    @property
    def exists(self) -> bool:
        return self.mode != NO_FILE

    @property
    def uncopied_size(self) -> int | None:
        return size_of_uncopied(self.mode, self.id)

    @property
    def has_content(self) -> bool:
        return self.mode not in (NO_FILE, SUBMODULE_MODE)


class Difference(NamedTuple):
    """One path at which two trees differ."""

    path: bytes
    old: Entry
    new: Entry


@dataclass(frozen=True)
class ChangedFile:
    """One file's change, as it is shown."""

    path: str
    status: Status
    kind: Kind = "text"
    added: int = 0
    removed: int = 0
    old_path: str = ""
    """Where it was before a rename."""
    old: Entry = Entry()  # noqa: RUF009
    new: Entry = Entry()  # noqa: RUF009


def _entries_in(about: bytes) -> tuple[Entry, Entry, str]:
    old_mode, new_mode, old_id, new_id, status = about.decode().removeprefix(":").split()
    return Entry(old_mode, old_id), Entry(new_mode, new_id), status[0]


def differences_in(output: bytes) -> list[Difference]:
    """From one of git's diff commands, in its raw form."""
    fields = fields_of(output)
    return [Difference(path, *_entries_in(about)[:2]) for about, path in zip(fields[::2], fields[1::2], strict=True)]


def differences(git: Git, old: str, new: str) -> list[Difference]:
    """Without looking into any file. A rename is two of them."""
    if old == new:
        return []
    return differences_in(git.run(*_COMPARE, "-z", "--no-renames", old, new))


def changed_files(git: Git, store: Store, old: str, new: str) -> list[ChangedFile]:
    """`old` and `new` are ids, and no names."""
    if old == new:
        return []
    command = [*_COMPARE, *_RENAMES, "-z", "--raw", "--numstat", old, new]
    fields = iter(fields_of(store.remembered((git.folder, command), partial(git.run, *command))))
    entries = []
    counts = []
    for field in fields:
        if field.startswith(b":"):
            before, after, status = _entries_in(field)
            old_path = readable(next(fields)) if status == "R" else ""
            entries.append((readable(next(fields)), old_path, before, after, status))
        else:
            counts.append(_counts_in(field, fields))
    files = []
    for (path, old_path, before, after, status), lines in zip(entries, counts, strict=True):
        kind = _kind_of(before, after, is_binary=lines is None)
        added, removed = lines if lines and kind in ("text", "link") else (0, 0)
        files.append(
            ChangedFile(path, _STATUSES.get(status, "modified"), kind, added, removed, old_path, before, after)
        )
    return files


def _counts_in(field: bytes, rest: Iterator[bytes]) -> tuple[int, int] | None:
    """None for a binary file."""
    added, removed, path = field.split(b"\t", 2)
    if not path:  # A rename's two paths follow.
        next(rest)
        next(rest)
    if added == b"-":
        return None
    return int(added), int(removed)


def _kind_of(old: Entry, new: Entry, *, is_binary: bool) -> Kind:
    if old.uncopied_size is not None or new.uncopied_size is not None:
        return "uncopied"
    if SUBMODULE_MODE in (old.mode, new.mode):
        return "submodule"
    if is_binary:
        return "binary"
    if _LINK_MODE in (old.mode, new.mode):
        return "link"
    return "text"


def changes_between(store: Store, before: Snapshot, after: Snapshot) -> list[ChangedFile]:
    """The files, and the submodules that have moved to another commit."""
    files = changed_files(store.git, store, before.tree, after.tree)
    for path in before.submodules.keys() | after.submodules.keys():
        old, new = (_submodule_entry(snapshot, path) for snapshot in (before, after))
        if old != new:
            statuses: dict[tuple[bool, bool], Status] = {(False, True): "added", (True, False): "deleted"}
            status = statuses.get((old.exists, new.exists), "modified")
            files.append(ChangedFile(path, status, "submodule", old=old, new=new))
    return sorted(files, key=lambda file: file.path)


def _submodule_entry(snapshot: Snapshot, path: str) -> Entry:
    if path in snapshot.submodules:
        return Entry(SUBMODULE_MODE, snapshot.submodules[path])
    return Entry()


def with_entries(git: Git, tree: str, entries: Iterable[tuple[bytes, Entry]]) -> str:
    """The tree, with these entries in place of its own."""
    lines = [f"{entry.mode} {entry.id}\t".encode() + path for path, entry in entries]
    if not lines:
        return tree
    with tempfile.TemporaryDirectory(prefix="coalition-") as folder:
        editing = git.with_variables(GIT_INDEX_FILE=Path(folder, "index"))
        editing.run("read-tree", tree)
        editing.run("update-index", "-z", "--index-info", given=as_input(lines))
        return editing.text("write-tree", "--missing-ok")


def without_ignore_effects(git: Git, top: Path, before: Snapshot, after: Snapshot) -> str:
    """The tree to compare `after` with. A file that has only become ignored, or ceased to be, has not changed."""
    changes = differences(git, before.tree, after.tree)
    have_rules_changed = any(os.path.basename(change.path) == b".gitignore" for change in changes)  # noqa: PTH119
    moved_away = {change.old.id for change in changes if not change.new.exists}
    added = {change.path.lower() for change in changes if not change.old.exists}
    unchanged = []
    for path, old, new in changes:
        place = top / os.fsdecode(path)
        if old.exists == new.exists or not _is_a_file(place):
            continue
        is_old_file = place.lstat().st_ctime_ns < before.time_ns and new.id not in moved_away
        is_still_there = old.exists and path.lower() not in added  # Some disks find a file under any case.
        if is_still_there or (not old.exists and have_rules_changed and is_old_file):
            unchanged.append((path, new))
    return with_entries(git, before.tree, unchanged)


def tree_to_go_back_to(git: Git, top: Path, before: Snapshot, after: Snapshot, files: Sequence[ChangedFile]) -> str:
    """`before`, with the added files that are older. Each was ignored or elsewhere, and may be the only copy."""
    added = {file.path for file in files if file.status == "added"}
    if not added:
        return before.tree
    has_deleted_one = any(file.status == "deleted" for file in files)
    older = []
    for path, _, new in differences(git, before.tree, after.tree):
        place = top / os.fsdecode(path)
        if readable(path) in added and _is_a_file(place) and born_ns(place) < before.time_ns:
            may_be_one_that_was_moved_and_rewritten = has_deleted_one and place.lstat().st_mtime_ns > before.time_ns
            if not may_be_one_that_was_moved_and_rewritten:
                older.append((path, new))
    return with_entries(git, before.tree, older)


def _is_a_file(place: Path) -> bool:
    is_behind_a_link = place.parent.resolve() != place.parent
    return not is_behind_a_link and (place.is_symlink() or place.is_file())


def patch_between(git: Git, old: str, new: str, *, with_binaries: bool) -> bytes:
    """A diff that `git apply` takes. It leaves out the files that were not copied."""
    uncopied = [(one.path, one.old) for one in differences(git, old, new) if is_uncopied(one)]
    form = "--binary" if with_binaries else "--patch"
    return git.run(*_COMPARE, *_RENAMES, "--patch", form, old, with_entries(git, new, uncopied))


def is_uncopied(difference: Difference) -> bool:
    return difference.old.uncopied_size is not None or difference.new.uncopied_size is not None


def line_totals(files: Sequence[ChangedFile]) -> tuple[int, int]:
    return sum(file.added for file in files), sum(file.removed for file in files)
