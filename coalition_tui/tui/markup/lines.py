"""What kind each line of a message is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from coalition_tui.protocol.text import clean

Kind = Literal["prose", "fence", "code", "pasted", "table"]

_OPENING_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})(.*)")
_TABLE_RULE = re.compile(r" *\|? *:?-+:? *(?:\| *:?-+:? *)*+\|? *")
_DIFF_HEADING = re.compile(r"diff --git |@@ -\d[\d,]* \+\d|\+\+\+ \S|--- (?:a/|/)")
_IN_A_DIFF = re.compile(r"[-+ \\@]|index \w+\.\.|(?:new|deleted|old) (?:file )?mode|(?:similarity|rename|Binary) ")
_ADDED = re.compile(r"\+(?:\s|[^\W\d])")
_PROGRAM_OUTPUT = re.compile(
    r"Traceback \(most recent|\s+File \".*\", line \d|\s+at \S.*:\d+|\$ \S|>>> |[=_]{5,} |#!/"
    r"|\[?(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d|\[?(?:DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL)\b"
    r"|[>E] {3}|\* [| ]*(?=[a-f]*\d)[0-9a-f]{6,40} "  # A failure in pytest, and a graph of commits.
)
# They begin a block only after an empty line. In the middle of one they are a comment or a separator.
_HEADING_OR_RULE = re.compile(r"# |-{3,}$")
_LONGEST_PIECE = 400


class Line(NamedTuple):
    kind: Kind
    text: str
    block: int
    """The lines of one code block or table share this number."""
    about: str = ""
    """For code its language, and for a table its first row."""
    goes_on: bool = False
    """A very long line comes in pieces, so that a fold can cut it. This is not its first."""


@lru_cache(maxsize=64)
def lines_of(text: str) -> list[Line]:
    source = clean(text).expandtabs(4).rstrip().lstrip("\n").split("\n")
    lines: list[Line] = []
    at = 0
    while at < len(source):
        block = _code_at(source, at) or _table_at(source, at) or _pasted_at(source, at) or _prose_at(source, at)
        lines += [piece for line in block for piece in _in_pieces(line)]
        at += len(block)
    return lines


def _code_at(source: list[str], start: int) -> list[Line]:
    opening = _OPENING_FENCE.fullmatch(source[start])
    if opening is None:
        return []
    indent, fence, words = opening.groups()
    language = next(iter(words.lower().split()), "")
    lines = [Line("fence", words.strip(), start)]
    for at in range(start + 1, len(source)):
        bare = source[at].strip()
        if bare.startswith(fence) and not bare.strip(fence[0]):
            return [*lines, Line("fence", "", start)]
        lines.append(Line("code", source[at].removeprefix(indent), start, language))
    return lines


def _starts_a_table(source: list[str], at: int) -> bool:
    rule = source[at + 1] if at + 1 < len(source) else ""
    return "|" in source[at] and "|" in rule and bool(_TABLE_RULE.fullmatch(rule))


def _table_at(source: list[str], start: int) -> list[Line]:
    if not _starts_a_table(source, start):
        return []
    lines = [Line("table", "", start, source[start]), Line("table", "", start, source[start])]
    for at in range(start + 2, len(source)):
        if "|" not in source[at] or _OPENING_FENCE.fullmatch(source[at]):
            break
        lines.append(Line("table", source[at], start, source[start]))
    return lines


def _paragraph_at(source: list[str], start: int) -> list[str]:
    end = start + 1
    while end < len(source) and source[start].strip() and source[end].strip() and not _starts_a_block(source, end):
        end += 1
    return source[start:end]


def _starts_a_block(source: list[str], at: int) -> bool:
    text = source[at]
    is_marked = _OPENING_FENCE.fullmatch(text) or _DIFF_HEADING.match(text) or _PROGRAM_OUTPUT.match(text)
    return bool(is_marked) or _starts_a_table(source, at)


def _pasted_at(source: list[str], start: int) -> list[Line]:
    """A diff, a traceback or a log that has no fence."""
    end = start + 1
    if _DIFF_HEADING.match(source[start]):
        while end < len(source) and _IN_A_DIFF.match(source[end] or "".join(source[end + 1 : end + 2])):
            end += 1
        return [Line("pasted", text, start, "diff") for text in source[start:end]]
    if _PROGRAM_OUTPUT.match(source[start]):
        while end < len(source) and _output_goes_on(source, end):
            end += 1
        return [Line("pasted", text, start) for text in source[start:end]]
    paragraph = _paragraph_at(source, start)
    is_a_diff = any(map(_ADDED.match, paragraph))
    return [Line("pasted", text, start, "diff") for text in paragraph] if is_a_diff else []


def _output_goes_on(source: list[str], at: int) -> bool:
    """An empty line ends it, unless what follows is indented."""
    if source[at].strip():
        return not _OPENING_FENCE.fullmatch(source[at])
    return "".join(source[at + 1 : at + 2]).startswith("    ")


def _prose_at(source: list[str], start: int) -> list[Line]:
    first, *rest = _paragraph_at(source, start)
    following = (Line("pasted" if _HEADING_OR_RULE.match(text) else "prose", text, start) for text in rest)
    return [Line("prose", first, start), *following]


def _in_pieces(line: Line) -> Iterator[Line]:
    start = 0
    while len(line.text) - start > _LONGEST_PIECE and line.kind != "table":
        space = line.text.rfind(" ", start + _LONGEST_PIECE // 2, start + _LONGEST_PIECE)
        end = space + 1 if space > 0 else start + _LONGEST_PIECE
        yield line._replace(text=line.text[start:end], goes_on=start > 0)
        start = end
    yield line._replace(text=line.text[start:], goes_on=True) if start else line
