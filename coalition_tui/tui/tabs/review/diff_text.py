"""How one line of a diff looks: its syntax colours, and the words in it that have changed."""

import re
from bisect import bisect_right
from difflib import SequenceMatcher

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.cache import LRUCache
from textual.strip import Strip

from coalition_tui.protocol.text import spelled_out
from coalition_tui.tui.markup.code import coloured_lines, language_of
from coalition_tui.tui.session.file_diff import FileDiff
from coalition_tui.tui.style.drawing import ITALIC, REVERSE, line
from coalition_tui.tui.style.themes import Ink

_WORD = re.compile(r"\w+|\s+|.")
_LINES_COLOURED_TOGETHER = 80
_LONGEST_LINE = 2000
_LONGEST_COMPARED = 500
_LEAST_LIKENESS = 0.4

Span = tuple[int, int]


class DiffText:
    """The text of a diff's lines. A line is coloured only when it comes into view, so a huge file costs little."""

    def __init__(self, diff: FileDiff, ink: Ink) -> None:
        self.diff = diff
        self.ink = ink
        self._language = language_of(diff.file.path)
        self._blocks: LRUCache[int, dict[int, Strip]] = LRUCache(8)

    def _plain(self, at: int) -> str:
        """A carriage return at its end shows only where that is what has changed."""
        text = self.diff.lines[at].text
        partner = self.diff.partners.get(at)
        if partner is None or self.diff.lines[partner].text.endswith("\r"):
            text = text.removesuffix("\r")
        if len(text) > _LONGEST_LINE:
            text = f"{text[:_LONGEST_LINE]}… and {len(text) - _LONGEST_LINE:,} more characters"
        if text.isprintable():
            return text
        return spelled_out(text).expandtabs(4)

    def _coloured(self, at: int) -> Strip:
        starts = self.diff.hunk_starts
        hunk = bisect_right(starts, at) - 1
        first = at - (at - starts[hunk]) % _LINES_COLOURED_TOGETHER
        if first not in self._blocks:
            end = min([first + _LINES_COLOURED_TOGETHER, len(self.diff.lines), *starts[hunk + 1 : hunk + 2]])
            block: dict[int, Strip] = {}
            for side in (" -", " +"):
                places = [place for place in range(first, end) if self.diff.lines[place].sign in side]
                strips = coloured_lines([self._plain(place) for place in places], self._language, self.ink)
                block |= dict(zip(places, strips, strict=True))
            self._blocks[first] = block
        return self._blocks[first][at]

    def strip(self, at: int, sought: str) -> Strip:
        sign = self.diff.lines[at].sign
        if sign == "\\":
            return line((self.diff.lines[at].text.strip(), self.ink.muted + ITALIC))
        strip = self._coloured(at)
        if sign in "+-":
            strip = _marked(strip, self._changed_words(at), self.ink.changed_lines[sign][1])
        if sought:
            found = [match.span() for match in re.finditer(re.escape(sought), strip.text, re.IGNORECASE)]
            strip = _marked(strip, found, self.ink.warning + REVERSE)
        return strip

    def _changed_words(self, at: int) -> list[Span]:
        """None are marked in a line that has little in common with its partner."""
        partner = self.diff.partners.get(at)
        if partner is None:
            return []
        own = self._plain(at)
        other = self._plain(partner)
        if max(len(own), len(other)) > _LONGEST_COMPARED:
            return []
        words = _WORD.findall(own)
        matcher = SequenceMatcher(None, words, _WORD.findall(other), autojunk=False)
        if matcher.ratio() < _LEAST_LIKENESS:
            return []
        changes = [(start, end) for kind, start, end, _, _ in matcher.get_opcodes() if kind != "equal" and start < end]
        return [(len("".join(words[:start])), len("".join(words[:end]))) for start, end in changes]


def _marked(strip: Strip, spans: list[Span], style: Style) -> Strip:
    """The spans count characters."""
    for span in spans:
        start, end = (cell_len(strip.text[:at]) for at in span)
        inside = Strip(Segment.apply_style(strip.crop(start, end), post_style=style))
        strip = line(strip.crop(0, start), inside, strip.crop(end))
    return strip
