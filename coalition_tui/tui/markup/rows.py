"""From a message's lines to its rows."""

import re
from collections.abc import Sequence
from itertools import groupby

from textual.strip import Strip

from coalition_tui.protocol.text import clean
from coalition_tui.tui.markup.code import exact_rows
from coalition_tui.tui.markup.inline import inline
from coalition_tui.tui.markup.lines import Line, lines_of
from coalition_tui.tui.markup.tables import table_rows
from coalition_tui.tui.style.drawing import BOLD, line, wrapped
from coalition_tui.tui.style.themes import Ink

_LEAD = re.compile(r"(?P<indent> *)(?P<quotes>(?:>(?: |$))*+)(?:(?P<bullet>[-*] (?=\S))|(?P<number>\d{1,9}[.)] ))?")
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_CODE_INDENT = 4


def text_rows(text: str, width: int, ink: Ink) -> list[Strip]:
    rows = rows_of(lines_of(text), width, ink)
    has_only_marks = not any(row.text.strip() for row in rows)
    if has_only_marks:
        return wrapped(width, clean(text).strip())
    return rows


def source_rows(text: str, width: int, ink: Ink) -> list[Strip]:
    return _on_a_surface(exact_rows(clean(text).expandtabs(4).split("\n"), "", width - 2, ink), width, ink)


def rows_of(lines: Sequence[Line], width: int, ink: Ink) -> list[Strip]:
    rows = []
    for (kind, _, about), run in groupby(lines, key=lambda one: (one.kind, one.block, one.about)):
        texts: list[str] = []
        for one in run:
            texts.append(texts.pop() + one.text if one.goes_on and texts else one.text)
        match kind:
            case "prose":
                rows += [row for text in texts for row in _prose_rows(text, width, ink)]
            case "heading":
                rows += [row for text in texts for row in wrapped(width, inline(text, ink, ink.accent + BOLD))]
            case "rule":
                rows += [line(("─" * width, ink.rule)) for _ in texts]
            case "fence":
                words = [row for text in texts if text for row in wrapped(width - 2, (text, ink.muted))]
                rows += _on_a_surface(words, width, ink)
            case "code":
                rows += _on_a_surface(exact_rows(texts, about, width - 2, ink), width, ink)
            case "pasted":
                rows += exact_rows(texts, about, width, ink)
            case "table":
                rows += table_rows(about, list(filter(None, texts)), width, ink)
    return rows


def _on_a_surface(rows: list[Strip], width: int, ink: Ink) -> list[Strip]:
    return [line(" ", row).extend_cell_length(width).apply_style(ink.surface) for row in rows]


def _prose_rows(text: str, width: int, ink: Ink) -> list[Strip]:
    lead = _LEAD.match(text)
    assert lead is not None
    words = text[lead.end() :]
    if len(lead["indent"]) >= _CODE_INDENT and not (lead["bullet"] or lead["number"]) and "`" not in words:
        return exact_rows([text], "", width, ink)

    marker = "• " if lead["bullet"] else lead["number"] or ""
    if marker and words[:4] in _TASKS:
        marker = (lead["number"] or "") + _TASKS[words[:4]]
        words = words[4:]
    margin = (lead["indent"] + "▎ " * lead["quotes"].count(">"))[: width // 3]
    if len(margin + marker) > width // 2:
        return wrapped(width, (margin + marker, ink.muted), inline(words, ink))
    first, *rest = wrapped(width - len(margin + marker), inline(words, ink))
    return [
        line((margin + marker, ink.muted), first),
        *(line((margin, ink.muted), " " * len(marker), row) for row in rest),
    ]
