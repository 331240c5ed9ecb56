"""The files of a git folder that changed during a turn. It finds what a shell command changed, which no call tells."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reports import WholeCall
from coalition_tui.protocol.text import plural
from coalition_tui.runner.diffs import Diff, diff_of
from coalition_tui.runner.git import git
from coalition_tui.runner.progress import Progress

_MOST_FILES_WATCHED = 50_000
_MOST_FILES_SHOWN = 100
_reporting: set[asyncio.Task[None]] = set()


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
    return content.decode(errors="replace") if is_text else f"(not text, or too large: {len(content):,} bytes or more)"


class FolderChanges:
    def __init__(self, folder: Path, before: dict[str, tuple[int, int]] | None) -> None:
        self._folder = folder
        self._before = before

    @classmethod
    async def before_a_turn(cls, folder: Path) -> "FolderChanges":
        return cls(folder, await asyncio.to_thread(_stamps, folder))

    def report_soon(self, progress: Progress, but: Collection[str]) -> None:
        """The turn's end does not wait for it."""
        task = asyncio.create_task(self._report(progress, but))
        _reporting.add(task)
        task.add_done_callback(_reporting.discard)

    async def _report(self, progress: Progress, but: Collection[str]) -> None:
        if diffs := await asyncio.to_thread(self._diffs, but):
            title = f"{plural(len(diffs), 'other file')} in its folder changed during the turn"
            text = "\n".join(diff.text for diff in diffs)
            progress.changed_files(WholeCall(title=title, diff=text, files=[diff.change for diff in diffs]))

    def _diffs(self, but: Collection[str]) -> list[Diff]:
        before = self._before
        after = None if before is None else _stamps(self._folder)
        if before is None or after is None:
            return []
        changed = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
        unreported = [name for name in changed if str(self._folder / name) not in but]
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
        return None if old == new else diff_of(os.fsencode(path).decode(errors="replace"), old, new)
