"""What code checks in a result's content. The checks use the signed charter and the common times, and nothing else."""

import re
from collections.abc import Collection
from datetime import timedelta

from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.rules.times import first_days, stretches
from coalition_tui.features.table.shapes import Content, Layout, Need, NeedKind, Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import prose_of

# The layouts that suit each kind. The first is the one that rules choose.
LAYOUTS: dict[NeedKind, tuple[Layout, ...]] = {
    "place": ("cards", "prose"),
    "schedule": ("agenda", "prose"),
    "budget": ("columns", "prose"),
    "list": ("checklist", "prose"),
    "draft": ("prose",),
    "task": ("checklist", "prose"),
}
FIELDS: dict[NeedKind, set[str]] = {
    "place": {"places"},
    "schedule": {"start", "minutes", "days"},
    "budget": {"lines", "total", "currency"},
    "list": {"items"},
    "draft": set(),
    "task": {"items"},
}
_OF_A_CHANGELOG = "[Unreleased]"
# Words in brackets. A link, an index, a tick and a number are none.
_BLANK = re.compile(r"(?<![\w\]\\\[])\[[^\W\d_][^\[\]\n]{1,400}\](?![(\[\]]|: ?https?:)")


def cents(amount: float) -> int:
    return round(amount * 100)


def among_hits(content: Content, urls: Collection[str]) -> Content:
    """An agent can name only places that the search found."""
    return content.replace(places=[place for place in content.places if place.url in urls])


def blanks_in(content: Content) -> list[str]:
    """The titles of web pages often hold brackets, so places are left out."""
    texts = content.replace(places=[]).texts()
    return [blank for text in texts for blank in _BLANK.findall(prose_of(text)) if blank != _OF_A_CHANGELOG]


def against_the_amount(charter: Charter, content: Content) -> str | None:
    """How a budget goes against the signed amount."""
    if charter.amount is None or content.total is None:
        return None
    currency = charter.amount.currency
    if content.currency not in ("", currency):
        return f"The budget is in another currency than the charter's {currency}."
    if charter.limit and cents(content.total) > cents(charter.limit):
        return f"The total of {content.total:,.2f} is more than the charter's {charter.limit:,.2f} {currency}."
    return None


def against_the_hour(charter: Charter, content: Content) -> str | None:
    if charter.at is None or content.start is None or content.days:
        return None
    start = content.start.astimezone(charter.zone)
    if (start.hour, start.minute) == (charter.at.hour, charter.at.minute):
        return None
    return f"It begins at {start:%H:%M}, and the charter says {charter.at:%H:%M}."


def _must(holds: object, otherwise: str) -> None:
    if not holds:
        raise CoalitionError("bad_result", otherwise)


def check_content(table: Table, need: Need, content: Content, *, outline: bool = False) -> None:
    """An `outline` may leave out what nobody knows yet, but what it does say must hold."""
    given = content.model_dump(exclude_defaults=True).keys()
    stray = ", ".join(sorted(given - {"text", *FIELDS[need.kind]}))
    _must(not stray, f"A {need.kind} result has no {stray}. It has: {', '.join(['text', *sorted(FIELDS[need.kind])])}.")
    has_words = any(text.strip() for text in content.texts())
    _must(has_words or content.start, "The result is empty, or no place in it was among the hits.")
    if need.kind == "budget" and (content.lines or content.total is not None or not outline):
        _check_sum(content)
    if not outline:
        objection = against_the_amount(table.charter, content)
        _must(objection is None, objection or "")
    if need.kind == "schedule" and (content.start or table.common):
        _must(content.start, "A schedule needs its start.")
        _must(bool(content.minutes) != bool(content.days), "A schedule needs either its minutes or its whole days.")
        fits = _is_common(table, content) or (outline and not table.common)
        _must(fits, "That time is not wholly inside the common free times.")
        objection = against_the_hour(table.charter, content)
        _must(outline or objection is None, objection or "")
        whole_days = table.charter.whole_days
        _must(outline or whole_days in (None, content.days), f"The charter says that it lasts {whole_days} whole days.")


def _check_sum(content: Content) -> None:
    _must(content.lines and content.total is not None, "A budget needs its lines and its total.")
    total = content.total or 0
    added = sum(cents(line.amount) for line in content.lines)
    _must(added == cents(total), f"The lines add up to {added / 100:.2f}, not to {total:.2f}.")


def _is_common(table: Table, content: Content) -> bool:
    assert content.start
    charter = table.charter
    common = table.common or []
    if content.days:
        return content.start.astimezone(charter.zone).date() in first_days(charter, common, content.days)
    length = timedelta(minutes=content.minutes or 0)
    return any(start <= content.start <= end - length for start, end in stretches(charter, common))
