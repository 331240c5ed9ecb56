"""One file's change, line by line."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coalition_tui.workspace.changes import Entry
from coalition_tui.workspace.git import Git, fields_of, readable

NO_NEWLINE = "\\ No newline at end of file"
_HEADING = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)")
_PLAIN = ["--no-color", "--no-ext-diff", "--no-textconv", "--text", "--inter-hunk-context=0", "--histogram"]


class Line(NamedTuple):
    """One line of a hunk. A number is 0 on the side that lacks the line."""

    sign: str
    text: str
    old: int
    new: int


class Hunk(NamedTuple):
    """A run of changed lines, with those around them."""

    old_start: int
    new_start: int
    """The number that its first line has, or would have."""
    heading: str
    lines: list[str]
    """Each begins with its sign."""

    def numbered(self) -> Iterator[Line]:
        old = self.old_start
        new = self.new_start
        for line in self.lines:
            sign = line[0]
            is_old = sign in " -"
            is_new = sign in " +"
            yield Line(sign, line[1:], old if is_old else 0, new if is_new else 0)
            old += is_old
            new += is_new


def text_of(git: Git, entry: Entry) -> str:
    """Empty where there is no file."""
    if entry.has_content:
        return git.run("cat-file", "blob", entry.id).decode(errors="replace")
    return ""


def hunks_between(git: Git, old: Entry, new: Entry, context: int = 3) -> list[Hunk]:
    if not old.has_content:
        return _all_of(text_of(git, new), "+")
    if not new.has_content:
        return _all_of(text_of(git, old), "-")
    plain = git.with_settings({"diff.suppressBlankEmpty": "false"})
    diff = plain.run("diff", *_PLAIN, f"--unified={context}", old.id, new.id).decode(errors="replace")
    hunks: list[Hunk] = []
    for line in diff.split("\n")[:-1]:
        if found := _HEADING.match(line):
            # Git numbers an empty side by the line before it.
            old_start = int(found[1]) + (found[2] == "0")
            new_start = int(found[3]) + (found[4] == "0")
            hunks.append(Hunk(old_start, new_start, found[5], []))
        elif hunks:
            hunks[-1].lines.append(line)
    return hunks


def _all_of(text: str, sign: str) -> list[Hunk]:
    if not text:
        return []
    lines = [sign + line for line in text.removesuffix("\n").split("\n")]
    if not text.endswith("\n"):
        lines.append(NO_NEWLINE)
    return [Hunk(1, 1, "", lines)]


def entries_at(git: Git, trees: Sequence[str], path: str) -> list[Entry]:
    """The file at that path in each of the trees. Its mode is not looked up."""
    if "\n" in path:
        return [Entry()] * len(trees)
    names = "".join(f"{tree}:{path}\n" for tree in trees).encode(errors="replace")
    answers = git.text("cat-file", "--batch-check=%(objectname) %(objecttype)", given=names).split("\n")
    return [Entry("100644", one.split()[0]) if one.endswith(" blob") else Entry() for one in answers[: len(trees)]]


def paths_holding(git: Git, old: str, new: str, text: str) -> list[str]:
    """The files in which an added or removed line holds the text, in any case."""
    pattern = re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", text)
    found = git.run("diff-tree", "-r", "-z", "-M", "--name-only", "--regexp-ignore-case", f"-G{pattern}", old, new)
    return list(map(readable, fields_of(found)))
