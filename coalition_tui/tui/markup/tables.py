"""A table as a grid, or row by row where no grid fits."""

import re
from itertools import zip_longest

from textual.strip import Strip

from coalition_tui.tui.markup.inline import CODE, inline
from coalition_tui.tui.style.drawing import BOLD, joined, line, wrapped
from coalition_tui.tui.style.themes import Ink

_CODE_OR_BAR = re.compile(rf"{CODE}|\\\||(?P<bar>\|)")
_GAP = 2
_NARROWEST = 12


def _cells_in(row: str) -> list[str]:
    """A bar inside backticks belongs to its cell."""
    bars = [found.start() for found in _CODE_OR_BAR.finditer(row) if found["bar"]]
    edges = zip([-1, *bars], [*bars, len(row)], strict=True)
    cells = [row[start + 1 : end].strip().replace("\\|", "|") for start, end in edges]
    return cells[0 if cells[0] else 1 : None if cells[-1] else -1]


def table_rows(heading: str, body: list[str], width: int, ink: Ink) -> list[Strip]:
    titles = [inline(cell, ink, BOLD) for cell in _cells_in(heading)]
    records = [[inline(cell, ink) for cell in _cells_in(row)] for row in body]
    columns = list(zip_longest(titles, *records, fillvalue=line()))
    widths = _widths([max(1, *(cell.cell_length for cell in column)) for column in columns], width)
    if widths is None:
        return _one_by_one(titles, records, width, ink)
    rule = line(("─" * (sum(widths) + _GAP * (len(widths) - 1)), ink.rule))
    return [*_in_a_grid(titles, widths), rule, *(row for record in records for row in _in_a_grid(record, widths))]


def _widths(wanted: list[int], width: int) -> list[int] | None:
    """The widest columns give way first."""
    space = width - _GAP * (len(wanted) - 1)
    for most in range(width, _NARROWEST - 1, -1):
        if sum(min(one, most) for one in wanted) <= space:
            return [min(one, most) for one in wanted]
    return None


def _in_a_grid(cells: list[Strip], widths: list[int]) -> list[Strip]:
    columns = [wrapped(width, cell) for cell, width in zip(cells, widths, strict=False)]
    return [
        joined(" " * _GAP, [piece.adjust_cell_length(width) for piece, width in zip(pieces, widths, strict=False)])
        for pieces in zip_longest(*columns, fillvalue=line())
    ]


def _one_by_one(titles: list[Strip], records: list[list[Strip]], width: int, ink: Ink) -> list[Strip]:
    rows = []
    for record in records or [[]]:
        rows.append(line(("─" * min(width, _NARROWEST), ink.rule)))
        for title, cell in zip_longest(titles, record, fillvalue=line()):
            rows += wrapped(width, joined((": ", ink.muted), [title, cell]))
    return rows
