"""What differs between terminals: what they can draw, their clipboard and their notifications."""

import re
import unicodedata
from functools import lru_cache

from rich.cells import cell_len, split_graphemes
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from coalition_tui.protocol.text import UNSAFE, one_line

# Terminals disagree on how wide these make an emoji: joiners, variation selectors, skin tones, keycaps.
_UNSTEADY = re.compile("[\u200d\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")
_ASCII_MARKS = {
    "-": "─━═╌–—·−",
    "|": "│┃║▌▎▊▏▕▐┊",
    "+": "┌┐└┘╭╮╰╯├┤┬┴┼┏┓┗┛✓±",
    "*": "●•◆",
    "o": "○☐",
    "~": "◐▒",
    "x": "✗×☑",
    ">": "›▸→↳↪",
    "<": "←‹",
    "v": "↓▾",
    "^": "↑",
    ".": "…░",
    "#": "■█▁▂▃▄▅▆▇▉",
    "'": "‘’",
    '"': "“”",
    " ": "\xa0",
}
_TO_ASCII = {mark: plain for plain, marks in _ASCII_MARKS.items() for mark in marks}


def _graphemes(text: str) -> list[tuple[str, int]]:
    return [(text[start:end], width) for start, end, width in split_graphemes(text)[0]]


def _steadied(grapheme: str, width: int) -> str:
    if not _UNSTEADY.search(grapheme):
        return grapheme
    base = _UNSTEADY.split(grapheme)[0]
    return base + " " * (width - cell_len(base))


def _in_ascii(grapheme: str, width: int) -> str:
    plain = _TO_ASCII.get(grapheme) or unicodedata.normalize("NFKD", grapheme).encode("ascii", "ignore").decode()
    return (plain or "?" * width).ljust(width)[:width]


@lru_cache(maxsize=2048)
def drawable(text: str, ascii_only: bool) -> str:
    """The same number of cells, in characters that every terminal draws alike and none acts on."""
    text = UNSAFE.sub(lambda match: "?" * cell_len(match.group()), text)
    if text.isascii() or not (ascii_only or _UNSTEADY.search(text)):
        return text
    convert = _in_ascii if ascii_only else _steadied
    return "".join(convert(grapheme, width) for grapheme, width in _graphemes(text))


class Drawable(LineFilter):
    """The last step before the terminal, for every widget. It also catches what is pasted into an input."""

    def __init__(self, *, ascii_only: bool) -> None:
        super().__init__()
        self._ascii_only = ascii_only

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment
            if segment.text.isascii() and segment.text.isprintable()
            else Segment(drawable(segment.text, self._ascii_only), segment.style)
            for segment in segments
        ]


def desktop_notification(text: str, *, in_tmux: bool) -> str:
    """OSC 9 and OSC 777 between them reach most terminals. tmux passes them on with `allow-passthrough`."""
    words = one_line(text, 150).replace(";", ",")
    codes = f"\x1b]9;Coalition: {words}\x07\x1b]777;notify;Coalition;{words}\x07"
    if in_tmux:
        return "\x1bPtmux;" + codes.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return codes
