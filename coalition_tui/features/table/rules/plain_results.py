"""Results without a model. They hold what was signed, given or computed. What is left is named as still to do."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from coalition_tui.features.table.charter import SLOT, Charter
from coalition_tui.features.table.reading.occasions import occasion_of
from coalition_tui.features.table.rules.contents import cents
from coalition_tui.features.table.rules.times import first_days, stretches
from coalition_tui.features.table.rules.wording import day_in_words, when
from coalition_tui.features.table.shapes import TO_DO, BudgetLine, Content, Need, Place, Table

_WORKING_HOUR = 10
_USUAL_LENGTH = timedelta(hours=2)
_MOST_SHARES = 60
_SATURDAY = 5


def make_result(table: Table, need: Need, hits: list[Place], now: datetime) -> Content:
    charter = table.charter
    before = table.results.get(need.id)
    sent_back = before.content.start if before else None
    occasion = occasion_of(charter.goal)
    match need.kind:
        case "budget" if charter.amount and charter.limit:
            return _even_split(charter.limit, charter.amount.currency, charter.heads)
        case "schedule" if table.common and charter.whole_days:
            return _best_days(table, now, other_than=sent_back)
        case "schedule" if table.common:
            return _best_time(table, now, other_than=sent_back)
        case "place" if need.answer:
            return Content(places=[Place(name=need.answer[:300])], text=_lines(_to_respect(charter)))
        case "place" if hits:
            note = _lines("The first hits of a web search. Nobody has checked them.", _to_respect(charter))
            return Content(text=note, places=hits[:3])
        case "list" | "task" if need.answer:
            return Content(items=[item[:300] for item in re.split(r"\s*[,;\n]\s*", need.answer) if item][:60])
        case "list" if hits:
            return Content(
                text="The first hits of a web search.", items=[f"{hit.name} {hit.url}"[:300] for hit in hits[:5]]
            )
        case "draft" if need.answer or (occasion and "invit" in need.title.lower()):
            opening = need.answer or f"Please join us for our {occasion.name if occasion else ''}."
            return Content(text=_lines(opening, *_settled(table, need), _to_respect(charter)))
    return _left_to_do(table, need)


def _lines(*lines: str) -> str:
    return "\n\n".join(filter(None, lines))


def _to_respect(charter: Charter) -> str:
    if charter.constraints:
        return f"Please note: {'; '.join(charter.constraints)}."
    return ""


def _settled(table: Table, need: Need) -> list[str]:
    return [line for other in need.after if not table.results[other].is_left_to_do for line in _told(table, other)]


def _left_to_do(table: Table, need: Need) -> Content:
    charter = table.charter
    what = need.title
    if need.kind == "place":
        what += f" in {charter.town}" if charter.town else ""
        what += f", for {charter.heads}" if charter.heads else ""
    if charter.due:
        what += f", by {day_in_words(charter.due)}"
    return Content(text=_lines(f"{TO_DO}{what}.", *_settled(table, need), _to_respect(charter)))


def _told(table: Table, need_id: str) -> Iterator[str]:
    """An accepted result, as a line or two of a text."""
    need = table.need(need_id)
    content = table.results[need_id].content
    heads = table.charter.heads
    assert need is not None
    if content.start:
        yield f"When: {', '.join(when(table.charter, content))}"
    elif len(content.places) > 1:
        names = (place.name[:80].replace("[", "").replace("]", "") for place in content.places[:3])
        yield f"Where: one of {'; '.join(names)}"
    elif content.places:
        yield f"Where: {content.places[0].name}, {content.places[0].url}".removesuffix(", ")
    elif content.total is not None:
        each = f", or {content.total / heads:,.2f} each" if heads else ""
        yield f"Cost: {content.total:,.2f} {content.currency}".rstrip() + f" in all{each}"
    else:
        label = {"place": "Where", "schedule": "When", "budget": "Cost"}.get(need.kind, need.title)
        yield "\n".join([f"{label}: {content.text}".rstrip(), *(f"- {item}" for item in content.items)])[:3000]


def _even_split(total: float, currency: str, heads: int | None) -> Content:
    if heads is None or heads > _MOST_SHARES:
        if heads:
            label = f"{heads} shares of about {total / heads:,.2f}"
        else:
            label = "Not split: the charter has no head count"
        return Content(lines=[BudgetLine(label=label, amount=total)], total=total, currency=currency)
    share, spare = divmod(cents(total), heads)
    shares = [share + 1 if n < spare else share for n in range(heads)]  # The first few each take a spare cent.
    lines = [BudgetLine(label=f"Share {n} of {heads}", amount=one / 100) for n, one in enumerate(shares, 1)]
    return Content(lines=lines, total=cents(total) / 100, currency=currency)


def _best_days(table: Table, now: datetime, other_than: datetime | None) -> Content:
    """The first days in a row that take the fewest working days."""
    charter = table.charter
    length = charter.whole_days or 1

    def drawbacks(first: date) -> tuple[object, ...]:
        start = charter.midnight(first)
        working_days = sum((first + timedelta(days=n)).weekday() < _SATURDAY for n in range(length))
        return start < now, start == other_than, working_days, start

    first = min(first_days(charter, table.common or [], length), key=drawbacks)
    return Content(start=charter.midnight(first), days=length)


def usual_time(goal: str) -> time:
    occasion = occasion_of(goal)
    return time(occasion.usual_hour or _WORKING_HOUR) if occasion else time(_WORKING_HOUR)


def _best_time(table: Table, now: datetime, other_than: datetime | None) -> Content:
    """At the charter's time. Without one, two hours if there are that many, near the usual time for such a thing."""
    charter = table.charter
    wanted = charter.at or usual_time(charter.goal)
    on_time = [datetime.combine(day, wanted, charter.zone) for day in charter.dates]
    options = [
        (begin, min(end - begin, _USUAL_LENGTH))
        for start, end in stretches(charter, table.common or [])
        for begin in (*on_time, *(start + step * SLOT for step in range((end - start) // SLOT)))
        if start <= begin < end
    ]

    def drawbacks(option: tuple[datetime, timedelta]) -> tuple[object, ...]:
        start, length = option
        local = start.astimezone(charter.zone)
        minutes_off = abs((local.hour - wanted.hour) * 60 + local.minute - wanted.minute)
        near = other_than is not None and abs(start - other_than) < _USUAL_LENGTH
        return start < now, near, bool(charter.at and minutes_off), -length, minutes_off, start

    start, length = min(options, key=drawbacks)
    return Content(start=start, minutes=length // timedelta(minutes=1))
