"""Folding a long message. An agent concludes at the end, so the middle goes, but for any mention of the reader."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from rich.cells import cell_len

from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.tui.markup.lines import Line

_HEAD_ROWS = 12
_TAIL_ROWS = 12
_WORTH_FOLDING = 10
"""A fold hides at least this many rows."""


class Fold(NamedTuple):
    """The place of some hidden rows."""

    rows: int
    """About how many it hides."""


def folded(lines: Sequence[Line], width: int, you: str) -> list[list[Line] | Fold]:
    heights = [max(1, -(-cell_len(one.text) // width)) for one in lines]
    above = [0, *accumulate(heights)]
    mention = re.compile(rf"(?i)[@＠](?:{re.escape(you)}|{EVERYONE})")

    def is_kept(at: int) -> bool:
        is_at_an_end = above[at] < _HEAD_ROWS or above[-1] - above[at + 1] < _TAIL_ROWS
        is_table_heading = lines[at].kind == "table" and not lines[at].text
        return is_at_an_end or bool(mention.search(lines[at].about if is_table_heading else lines[at].text))

    parts: list[list[Line] | Fold] = []
    for kept, run in groupby(range(len(lines)), key=is_kept):
        places = list(run)
        rows = sum(heights[at] for at in places)
        if not kept and rows >= _WORTH_FOLDING:
            parts.append(Fold(rows))
        elif parts and isinstance(parts[-1], list):
            parts[-1] += [lines[at] for at in places]
        else:
            parts.append([lines[at] for at in places])
    return parts
