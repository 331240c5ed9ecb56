"""The files of a git folder that changed during a turn. It finds what a shell command changed, which no call tells."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.diffs import Diff, diff_of
from coalition_tui.workspace.git import git

_MOST_FILES_WATCHED = 50_000
_MOST_FILES_SHOWN = 100


def _stamps(folder: Path) -> dict[str, tuple[int, int]] | None:
    """None where git does not know the folder, or it is too large to look over at each turn."""
    try:
        names = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(b"\0")[:-1]
    except CoalitionError:
        return None
    if len(names) > _MOST_FILES_WATCHED:
        return None
    stamps = {}
    for name in map(os.fsdecode, names):
        with suppress(OSError):
            status = (folder / name).lstat()
            stamps[name] = (status.st_mtime_ns, status.st_size)
    return stamps


def _shown(content: bytes) -> str:
    is_text = b"\0" not in content and len(content) <= limits.MIB
    if is_text:
        return content.decode(errors="replace")
    return f"(not text, or too large: {len(content):,} bytes or more)"


class FolderChanges:
    """The state of a folder's files at one moment, to compare with later."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._before = _stamps(folder)

    def diffs(self, known: Collection[str]) -> list[Diff]:
        """Of the files that have changed since, apart from the known ones."""
        before = self._before
        after = None if before is None else _stamps(self._folder)
        if before is None or after is None:
            return []
        changed = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
        unreported = [name for name in changed if str(self._folder / name) not in known]
        diffs = map(self._against_the_index, unreported[:_MOST_FILES_SHOWN])
        return [diff for diff in diffs if diff]

    def _against_the_index(self, name: str) -> Diff | None:
        path = self._folder / name
        old = new = None
        with suppress(CoalitionError):
            old = _shown(git(self._folder, "cat-file", "blob", f":./{name}"))
        with suppress(OSError):
            if path.is_symlink():
                new = str(path.readlink())
            elif path.is_file():
                with path.open("rb") as file:
                    new = _shown(file.read(limits.MIB + 1))
        if old == new:
            return None
        return diff_of(os.fsencode(path).decode(errors="replace"), old, new)
