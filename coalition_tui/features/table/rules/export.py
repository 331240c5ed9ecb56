"""A Table's results as Markdown, CSV and iCalendar."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Literal
from urllib.parse import quote

from coalition_tui.features.table.rules.contents import blanks_in
from coalition_tui.features.table.rules.wording import facts_in_words, when
from coalition_tui.features.table.shapes import Content, Need, Place, Result, Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, markdown_text, one_line, quoted_markdown

Format = Literal["md", "csv", "ics"]
_MADE = {
    "model": "made by a model",
    "rules": "made by plain rules",
    "agent": "made by the agent",
    "person": "written by hand",
}


def state_of(table: Table, need: Need) -> str:
    result = table.results.get(need.id)
    if need.id in table.done:
        return "done"
    if result and result.status == "made" and result.outdated_by:
        return "out of date"
    if result and result.status == "made" and blanks_in(result.content):
        return "to fill in"
    if result and result.status == "accepted" and result.is_left_to_do:
        return "to do"
    if result:
        return {"made": "to review", "accepted": "accepted", "returned": "sent back"}[result.status]
    if need.id in table.tasks:
        if table.awaited_by(need):
            return "waiting"
        return "in work"
    if table.offers_on(need.id):
        return "offered"
    return "no offer"


def credit(table: Table, need: Need) -> str:
    result = table.results.get(need.id)
    taker = table.label(table.tasks[need.id]) if need.id in table.tasks else ""
    made = _MADE[result.made] if result else ""
    if result and result.editor not in (None, taker):
        made = f"edited by {result.editor}"
    return ", ".join(filter(None, [taker, made]))


def _results(table: Table) -> Iterator[tuple[Need, Result | None]]:
    return ((need, table.results.get(need.id)) for need in table.needs)


def as_markdown(table: Table, room: str, now: datetime) -> str:
    lines = [f"# {markdown_text(table.charter.goal)}", "", f"Seats: {', '.join(seat.label for seat in table.seats)}"]
    if facts := facts_in_words(table.charter):
        lines += ["", *(f"- {markdown_text(fact)}" for fact in facts)]
    for need, result in _results(table):
        notes = ", ".join(filter(None, [credit(table, need), state_of(table, need)]))
        lines += ["", f"## {markdown_text(need.title)}", "", f"*{notes}*"]
        if result:
            lines += ["", *_markdown_body(result.content, table, is_done=need.kind == "task" and need.id in table.done)]
    return "\n".join(lines).strip() + "\n"


def _is_link(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def _link_and_note(place: Place) -> tuple[str, str]:
    """A street address is no link, so it goes with the note."""
    if _is_link(place.url):
        return place.url, place.note
    return "", ", ".join(filter(None, [place.url, place.note]))


def _markdown_body(content: Content, table: Table, *, is_done: bool) -> Iterator[str]:
    if content.start:
        yield markdown_text(", ".join(when(table.charter, content)))
    for place in content.places:
        if _is_link(place.url):
            link = f"<{quote(place.url, safe=':/?#@!$&()*+,;=%')}>"
        else:
            link = markdown_text(place.url)
        yield ", ".join(filter(None, [f"- **{markdown_text(place.name)}**", link, markdown_text(place.note)]))
    yield from (f"- [{'x' if is_done else ' '}] {markdown_text(item)}" for item in content.items)
    if content.lines:
        yield from (f"| Item | {markdown_text(content.currency) or 'Amount'} |", "|---|--:|")
        yield from (f"| {markdown_text(line.label)} | {line.amount:,.2f} |" for line in content.lines)
        yield f"| **Total** | **{content.total:,.2f}** |"
    if content.text:
        beside_more = content.model_dump(exclude_defaults=True).keys() != {"text"}
        if beside_more:
            yield ""
        yield quoted_markdown(content.text).rstrip("\n")


def _cell(value: object) -> object:
    """A spreadsheet runs text that begins like a formula. An apostrophe in front keeps it text."""
    if not isinstance(value, str):
        return value
    text = clean(value)
    looks_like_a_formula = text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\n"))
    if looks_like_a_formula:
        return f"'{text}"
    return text


def _span(table: Table, content: Content) -> tuple[date, date]:
    """Its start and its end: two days if it is whole days, and else two moments."""
    assert content.start
    if content.days:
        first = content.start.astimezone(table.charter.zone).date()
        return first, first + timedelta(days=content.days)
    start = content.start.astimezone(UTC)
    return start, start + timedelta(minutes=content.minutes or 30)


def _start_and_minutes(table: Table, content: Content) -> tuple[str, int]:
    start, end = _span(table, content)
    return start.isoformat(), (end - start) // timedelta(minutes=1)


def as_csv(table: Table, room: str, now: datetime) -> str:
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["need", "kind", "by", "state", "item", "amount", "currency", "start", "minutes", "url", "note"])
    for need, result in _results(table):
        content = result.content if result else Content()
        rows: list[Sequence[object]] = [
            *([line.label, line.amount, content.currency] for line in content.lines),
            *([["Total", content.total, content.currency]] if content.lines else []),
            *([[need.title, "", "", *_start_and_minutes(table, content)]] if content.start else []),
            *([place.name, "", "", "", "", *_link_and_note(place)] for place in content.places),
            *([item] for item in (*content.items, content.text) if item),
        ]
        for row in rows or [[]]:
            cells = [need.title, need.kind, credit(table, need), state_of(table, need), *row, *[""] * (7 - len(row))]
            writer.writerow(map(_cell, cells))
    return "\ufeff" + output.getvalue()  # Without the mark, Excel reads it in a legacy encoding.


def as_ics(table: Table, room: str, now: datetime) -> str:
    from icalendar import Calendar, Event

    calendar = Calendar()
    calendar.add("prodid", "-//Coalition//Table//EN")
    calendar.add("version", "2.0")
    places = [one_line(f"{one.name}, {one.url}".rstrip(", ")) for content in table.accepted for one in content.places]
    drafts = (result for need, result in _results(table) if result and need.kind == "draft")
    invitation = [result.content.text for result in drafts if result.status == "accepted"]
    for need, result in _results(table):
        if result and result.content.start:
            start, end = _span(table, result.content)
            details = {
                "uid": f"{room}-{table.id}-{table.charter.start}-{need.id}@coalition",
                "dtstamp": now,
                "dtstart": start,
                "dtend": end,
                "summary": one_line(table.charter.goal),
                "description": clean("\n\n".join(filter(None, invitation or [result.content.text]))),
                "status": "CONFIRMED" if result.status == "accepted" else "TENTATIVE",
                **({"location": places[0]} if len(places) == 1 else {}),
            }
            event = Event()
            for name, value in details.items():
                event.add(name, value)
            calendar.add_component(event)
    if not calendar.subcomponents:
        raise CoalitionError("not_found", "This Table has no scheduled time, so there is nothing for a calendar.")
    return str(calendar.to_ical().decode())


EXPORTS: dict[Format, tuple[Callable[[Table, str, datetime], str], str]] = {
    "md": (as_markdown, "text/markdown"),
    "csv": (as_csv, "text/csv"),
    "ics": (as_ics, "text/calendar"),
}


def export(table: Table | None, room: str, form: Format, now: datetime) -> str:
    if table is None:
        raise CoalitionError("not_found", f"{room} has no Table, so it has no results.")
    return EXPORTS[form][0](table, room, now)
