"""What kind each line of a message is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

from coalition_tui.protocol.parsing.markdown import Block, blocks_of
from coalition_tui.protocol.text import clean

Kind = Literal["prose", "fence", "code", "pasted", "table", "heading", "rule"]

_BLOCK_MARKS = ("```", "~~~", "|", "# ", "---", "***", "___")
_DIFF_HEADING = re.compile(r"diff --git |@@ -\d[\d,]* \+\d|\+\+\+ \S|--- (?:a/|/)")
_IN_A_DIFF = re.compile(r"[-+ \\@]|index \w+\.\.|(?:new|deleted|old) (?:file )?mode|(?:similarity|rename|Binary) ")
_ADDED = re.compile(r"\+(?:\s|[^\W\d])")
_PROGRAM_OUTPUT = re.compile(
    r"Traceback \(most recent|\s+File \".*\", line \d|\s+at \S.*:\d+|\$ \S|>>> |[=_]{5,} |#!/"
    r"|\[?(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d|\[?(?:DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL)\b"
    r"|[>E] {3}|\* [| ]*(?=[a-f]*\d)[0-9a-f]{6,40} "  # A failure in pytest, and a graph of commits.
)
_LONGEST_PIECE = 400


class Line(NamedTuple):
    """One line of a message, and how it is to be drawn."""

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
    source = _Source(clean(text).expandtabs(4).rstrip().lstrip("\n"))
    lines: list[Line] = []
    at = 0
    while at < len(source.lines):
        block = source.markdown_at(at) or source.pasted_at(at) or source.prose_at(at)
        lines += [piece for line in block for piece in _in_pieces(line)]
        at += len(block)
    return lines


class _Source:
    """A message's lines. Markdown's blocks come from its parser, and what was pasted without a fence is guessed."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        may_have_blocks = any(mark in text for mark in _BLOCK_MARKS)
        if may_have_blocks:
            self._blocks = {block.start: block for block in blocks_of(text)}
        else:
            self._blocks = {}

    def _kind_at(self, at: int) -> str:
        if at in self._blocks:
            return self._blocks[at].kind
        return "paragraph"

    def _after(self, at: int) -> str:
        return "".join(self.lines[at + 1 : at + 2])

    def markdown_at(self, start: int) -> list[Line]:
        if self._kind_at(start) == "fence":
            return self._code(self._blocks[start])
        if self._kind_at(start) == "table":
            return self._table(self._blocks[start])
        return []

    def _code(self, block: Block) -> list[Line]:
        opening, *code = self.lines[block.start : block.end]
        indent = opening.removesuffix(opening.lstrip())
        language = block.words.lower().partition(" ")[0]
        lines = [Line("code", text.removeprefix(indent), block.start, language) for text in code]
        if block.is_closed:
            lines[-1] = Line("fence", "", block.start)
        return [Line("fence", block.words, block.start), *lines]

    def _table(self, block: Block) -> list[Line]:
        heading, _, *body = self.lines[block.start : block.end]
        rows = takewhile(lambda text: "|" in text, body)
        return [Line("table", text, block.start, heading) for text in ("", "", *rows)]

    def _paragraph_at(self, start: int) -> list[str]:
        end = start + 1
        while end < len(self.lines) and self.lines[start].strip() and not self._ends_a_paragraph(end):
            end += 1
        return self.lines[start:end]

    def _ends_a_paragraph(self, at: int) -> bool:
        text = self.lines[at]
        is_pasted = _DIFF_HEADING.match(text) or _PROGRAM_OUTPUT.match(text)
        return not text.strip() or bool(is_pasted) or self._kind_at(at) in ("fence", "table")

    def pasted_at(self, start: int) -> list[Line]:
        """A diff, a traceback or a log that has no fence."""
        lines = self.lines
        end = start + 1
        if _DIFF_HEADING.match(lines[start]):
            while end < len(lines) and _IN_A_DIFF.match(lines[end] or self._after(end)):
                end += 1
            return [Line("pasted", text, start, "diff") for text in lines[start:end]]
        if _PROGRAM_OUTPUT.match(lines[start]):
            while end < len(lines) and self._output_goes_on(end):
                end += 1
            return [Line("pasted", text, start) for text in lines[start:end]]
        paragraph = self._paragraph_at(start)
        if any(map(_ADDED.match, paragraph)):
            return [Line("pasted", text, start, "diff") for text in paragraph]
        return []

    def _output_goes_on(self, at: int) -> bool:
        """An empty line ends it, unless what follows is indented."""
        if self.lines[at].strip():
            return self._kind_at(at) != "fence"
        return self._after(at).startswith("    ")

    def prose_at(self, start: int) -> list[Line]:
        return [self._prose_line(start + number, start) for number in range(len(self._paragraph_at(start)))]

    def _prose_line(self, at: int, start: int) -> Line:
        text = self.lines[at]
        kind = self._kind_at(at)
        if kind not in ("heading", "rule") or text.startswith(" "):
            return Line("prose", text, start)
        if at != start and text.startswith(("# ", "---")):  # In the middle of a paragraph, a comment or a separator.
            return Line("pasted", text, start)
        if kind == "rule":
            return Line("rule", "", start)
        return Line("heading", self._blocks[at].words or text, start)


def _in_pieces(line: Line) -> Iterator[Line]:
    start = 0
    while len(line.text) - start > _LONGEST_PIECE and line.kind != "table":
        space = line.text.rfind(" ", start + _LONGEST_PIECE // 2, start + _LONGEST_PIECE)
        end = space + 1 if space > 0 else start + _LONGEST_PIECE
        yield line._replace(text=line.text[start:end], goes_on=start > 0)
        start = end
    yield line._replace(text=line.text[start:], goes_on=True) if start else line
