"""The diffs in a patch of Codex's."""

import re
from pathlib import Path

from coalition_tui.protocol.work import FileChange
from coalition_tui.workspace.diffs import Diff
from coalition_tui.workspace.diffs_to_approve import diff_over_file, move_of

_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.*)\n?")
_MOVE = re.compile(r"\*\*\* Move to: (.*)\n?")


def diffs_in(patch: str, folder: Path) -> list[Diff]:
    _, *named = _PATCHED_FILE.split(patch.rstrip().removesuffix("*** End Patch"))
    files = zip(named[::3], named[1::3], named[2::3], strict=True)
    return [_patched(folder, verb, name.strip(), hunks) for verb, name, hunks in files]


def _patched(folder: Path, verb: str, name: str, hunks: str) -> Diff:
    """One file's part."""
    path = folder / name
    if verb == "Delete":
        return diff_over_file(path, None)
    if verb == "Add":
        return diff_over_file(path, re.sub(r"(?m)^\+", "", hunks))
    moves = []
    if move := _MOVE.match(hunks):
        moves = [move_of(path, folder / move[1].strip())]
        hunks = hunks[move.end() :]
    lines = hunks.removesuffix("\n").split("\n")
    signs = [line[:1] for line in lines]
    change = FileChange(path=str(path)[-4096:], added=signs.count("+"), removed=signs.count("-"))
    return Diff(change, "\n".join([*moves, f"--- {path}", f"+++ {path}", "@@ @@", *lines]))
