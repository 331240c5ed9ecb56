"""The few fixed ways to lay a result out in a terminal."""

from collections.abc import Callable

from textual.strip import Strip

from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.rules.export import credit, state_of
from coalition_tui.features.table.rules.wording import facts_in_words, when
from coalition_tui.features.table.shapes import Content, Layout, Result, Table
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.markup.rows import text_rows
from coalition_tui.tui.style.drawing import BLANK, BOLD, line, spread, wrapped
from coalition_tui.tui.style.themes import Ink


def _prose(content: Content, width: int, ink: Ink) -> list[Strip]:
    sentences = [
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


def _agenda(charter: Charter, content: Content, width: int, ink: Ink) -> list[Strip]:
    """Every layout shows a time in this way."""
    if content.start is None:
        return []
    days, hours = when(charter, content)
    rows = [*wrapped(width, (days, BOLD)), *wrapped(width, (hours, ink.accent))]
    here = content.start.astimezone()
    if not content.days and here.utcoffset() != content.start.astimezone(charter.zone).utcoffset():
        rows += wrapped(width, (f"It begins {here:%A at %H:%M} in your own time.", ink.muted))
    return rows


_LAYOUTS: dict[Layout, Callable[[Content, int, Ink], list[Strip]]] = {
    "prose": _prose,
    "checklist": _checklist,
    "columns": _columns,
    "cards": _cards,
    "agenda": _prose,
}


def result_lines(charter: Charter, result: Result, width: int, ink: Ink) -> list[Strip]:
    laid_out = _agenda(charter, result.content, width, ink)
    laid_out += _LAYOUTS[result.layout or "prose"](result.content, width, ink)
    if result.content.text.strip():
        text = text_rows(result.content.text, width, ink)
    else:
        text = []
    if laid_out and text:
        return [*laid_out, BLANK, *text]
    return laid_out + text


def table_lines(table: Table, width: int, ink: Ink) -> list[Strip]:
    """All of a Table's results, under its facts."""
    rows = [row for fact in facts_in_words(table.charter) for row in wrapped(width, (fact, ink.muted))]
    for need in table.needs:
        about = ", ".join(filter(None, [credit(table, need), state_of(table, need)]))
        rows += [BLANK] if rows else []
        rows += wrapped(width, (one_line(need.title), BOLD), (f"  {about}", ink.muted))
        if result := table.results.get(need.id):
            rows += result_lines(table.charter, result, width, ink)
    return rows
