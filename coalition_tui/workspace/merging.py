"""Merging in memory, with no checkout."""

from collections.abc import Sequence
from typing import NamedTuple

from coalition_tui.protocol.text import some_of
from coalition_tui.workspace.changes import Entry, differences, with_entries
from coalition_tui.workspace.git import Git, fields_of, readable
from coalition_tui.workspace.hunks import hunks_between

_NOBODY = {
    f"GIT_{role}_{name}": value
    for role in ("AUTHOR", "COMMITTER")
    for name, value in (("NAME", "Coalition"), ("EMAIL", "coalition@invalid"), ("DATE", "@0 +0000"))
}
_OURS = b"2"
_THEIRS = b"3"
_FILES_LOOKED_INTO = 20


class Conflict(NamedTuple):
    """A file that git cannot merge."""

    path: str
    lines: list[tuple[int, int]]
    """The first and the last of each run, as our side numbers them. Empty if it is about the file as a whole."""

    @property
    def words(self) -> str:
        runs = [str(first) if first >= last else f"{first}-{last}" for first, last in self.lines]
        if not runs:
            return f"{self.path}, as a whole"
        is_one_line = len(runs) == 1 and "-" not in runs[0]
        return f"{self.path}, {'line' if is_one_line else 'lines'} {', '.join(runs[:10])}"


class Merge(NamedTuple):
    """The outcome of a merge. In its tree, a file with a conflict has git's markers."""

    tree: str
    conflicts: list[Conflict]
    conflicted: list[bytes]


def scratch_commit(git: Git, tree: str, *parents: str) -> str:
    """A commit that only gives a merge its shape. The same tree and parents give the same one."""
    options = [word for parent in parents for word in ("-p", parent)]
    return git.with_variables(**_NOBODY).text("commit-tree", "--no-gpg-sign", "-m", "scratch", *options, tree)


def merge_trees(git: Git, base: str, ours: str, theirs: str) -> Merge:
    """Our tree, with the changes from `base` to theirs."""
    if base == ours:
        return Merge(theirs, [], [])
    if theirs in (base, ours):
        return Merge(ours, [], [])
    root = scratch_commit(git, base)
    return merge_commits(git, scratch_commit(git, ours, root), scratch_commit(git, theirs, root))


def merge_commits(git: Git, ours: str, theirs: str) -> Merge:
    merging = git.with_settings({"merge.conflictStyle": "merge"})
    output = merging.run("merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs, allowed=(0, 1))
    tree, *staged = fields_of(output)
    sides: dict[bytes, dict[bytes, Entry]] = {}
    for field in staged:
        about, path = field.split(b"\t", 1)
        mode, object_id, stage = about.split()
        sides.setdefault(path, {})[stage] = Entry(mode.decode(), object_id.decode())
    conflicts = []
    for number, (path, entries) in enumerate(sides.items()):
        lines = []
        both_have_it = all(entries.get(side, Entry()).has_content for side in (_OURS, _THEIRS))
        if both_have_it and number < _FILES_LOOKED_INTO:
            lines = _marked_lines(git, entries[_OURS], tree + b":" + path, label=ours)
        conflicts.append(Conflict(readable(path), lines))
    return Merge(tree.decode(), conflicts, list(sides))


def _marked_lines(git: Git, ours: Entry, merged_file: bytes, label: str) -> list[tuple[int, int]]:
    merged_id = git.text("cat-file", "-z", "--batch-check=%(objectname)", given=merged_file + b"\0")
    runs = []
    first = 0
    for hunk in hunks_between(git, ours, ours._replace(id=merged_id), context=0):
        next_line = hunk.old_start
        for line in hunk.numbered():
            marker = line.text.rstrip("\r")
            if line.sign == "+" and marker.startswith(f"<<<<<<< {label}"):
                first = next_line
            elif line.sign == "+" and marker == "=======" and first:
                runs.append((first, max(first, next_line - 1)))
                first = 0
            next_line += line.sign == "-"
    return runs


def with_our_side(git: Git, merge: Merge, ours: str) -> str:
    """The merge's tree, in which each file with a conflict is as the tree `ours` has it."""
    changes = differences(git, ours, merge.tree) if merge.conflicted else []
    return with_entries(git, merge.tree, [(one.path, one.old) for one in changes if one.path in merge.conflicted])


def places_of(conflicts: Sequence[Conflict]) -> str:
    return some_of([conflict.words for conflict in conflicts], separator="; ")
