"""The few fixed ways to lay a result out in a terminal."""

from collections.abc import Callable
from datetime import timedelta

from textual.strip import Strip

from coalition_tui.features.table.shapes import Content, Layout, Result
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.drawing import BLANK, BOLD, line, spread, wrapped
from coalition_tui.tui.markup.rows import text_rows
from coalition_tui.tui.themes import Ink


def _when(content: Content) -> tuple[str, str]:
    if not content.start:
        return "", ""
    start = content.start.astimezone()
    end = start + timedelta(minutes=content.minutes or 0)
    return f"{start:%A} {start.day} {start:%B %Y}", f"{start:%H:%M} to {end:%H:%M} {start:%Z}"


def _prose(content: Content, width: int, ink: Ink) -> list[Strip]:
    sentences = [
        ", ".join(filter(None, _when(content))),
        *(" · ".join(filter(None, [place.name, place.url, place.note])) for place in content.places),
        *content.items,
        "; ".join(f"{one.label} {one.amount:,.2f}" for one in content.lines),
        f"In all {content.total:,.2f} {content.currency}" if content.total is not None else "",
    ]
    return [row for sentence in sentences if sentence for row in wrapped(width, one_line(sentence))]


def _checklist(content: Content, width: int, ink: Ink) -> list[Strip]:
    return [
        line(("    " if number else "[ ] ", ink.muted), row)
        for item in content.items
        for number, row in enumerate(wrapped(width - 4, one_line(item)))
    ]


def _columns(content: Content, width: int, ink: Ink) -> list[Strip]:
    if not content.lines:
        return []
    width = min(width, 56)
    rows = [spread(line(one_line(one.label)), line(f"{one.amount:,.2f}"), width) for one in content.lines]
    total = spread(line(f"Total {one_line(content.currency)}"), line(f"{content.total:,.2f}"), width)
    return [*rows, line(("─" * width, ink.rule)), total.apply_style(BOLD)]


def _cards(content: Content, width: int, ink: Ink) -> list[Strip]:
    rows: list[Strip] = []
    for place in content.places:
        parts = [(one_line(place.name), BOLD), (one_line(place.url), ink.accent), (one_line(place.note), ink.muted)]
        if rows:
            rows.append(BLANK)
        rows += [line(("│ ", ink.rule), row) for part in parts if part[0] for row in wrapped(width - 2, part)]
    return rows


def _agenda(content: Content, width: int, ink: Ink) -> list[Strip]:
    day, hours = _when(content)
    return [line((day, BOLD)), line((hours, ink.accent))] if day else []


_LAYOUTS: dict[Layout, Callable[[Content, int, Ink], list[Strip]]] = {
    "prose": _prose,
    "checklist": _checklist,
    "columns": _columns,
    "cards": _cards,
    "agenda": _agenda,
}


def result_lines(result: Result, width: int, ink: Ink) -> list[Strip]:
    laid_out = _LAYOUTS[result.layout or "prose"](result.content, width, ink)
    text = text_rows(result.content.text, width, ink) if result.content.text.strip() else []
    return [*laid_out, BLANK, *text] if laid_out and text else laid_out + text
