"""A file's change as a unified diff."""

from difflib import unified_diff
from typing import NamedTuple

from coalition_tui.protocol.work import FileChange

# Finding the shortest diff takes time with the square of the lines that differ.
_MOST_LINES_COMPARED = 3000
_CONTEXT = 3


class Diff(NamedTuple):
    """One file's change: its counts and its text."""

    change: FileChange
    text: str


def diff_of(path: str, old: str | None, new: str | None) -> Diff:
    before = _lines(old)
    after = _lines(new)
    hunks = _hunks(before, after)
    added = len([line for line in hunks if line.startswith("+")])
    removed = len([line for line in hunks if line.startswith("-")])
    heading = [f"--- {'/dev/null' if old is None else path}", f"+++ {'/dev/null' if new is None else path}"]
    return Diff(FileChange(path=path[-4096:], added=added, removed=removed), "\n".join([*heading, *hunks]))


def _lines(text: str | None) -> list[str]:
    """Only a line feed ends a line. Any other break stays in its line, where it is shown."""
    if text:
        return text.removesuffix("\n").split("\n")
    return []


def _common(before: list[str], after: list[str]) -> int:
    pairs = enumerate(zip(before, after, strict=False))
    return next((at for at, (old, new) in pairs if old != new), min(len(before), len(after)))


def _hunks(before: list[str], after: list[str]) -> list[str]:
    same_start = _common(before, after)
    same_end = _common(before[same_start:][::-1], after[same_start:][::-1])
    old = before[same_start : len(before) - same_end]
    new = after[same_start : len(after) - same_end]
    if len(old) + len(new) <= _MOST_LINES_COMPARED:
        return list(unified_diff(before, after, lineterm="", n=_CONTEXT))[2:]
    heading = f"@@ -{same_start + 1},{len(old)} +{same_start + 1},{len(new)} @@"
    return [heading, *(f"-{line}" for line in old), *(f"+{line}" for line in new)]
