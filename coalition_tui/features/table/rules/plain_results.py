"""Results without a model. They compute what can be computed, and leave a blank where they would have to invent."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from coalition_tui.features.table.charter import SLOT
from coalition_tui.features.table.rules.contents import UNWRITTEN, cents
from coalition_tui.features.table.rules.times import first_days, stretches
from coalition_tui.features.table.rules.wording import when
from coalition_tui.features.table.shapes import BudgetLine, Content, Need, Place, Table

_USUAL_HOUR = {"dinner": 19, "party": 19, "drinks": 18, "lunch": 12, "picnic": 12, "brunch": 10, "breakfast": 8}
_MOST_SHARES = 60
_SATURDAY = 5


def make_result(table: Table, need: Need, hits: list[Place], now: datetime) -> Content:
    charter = table.charter
    before = table.results.get(need.id)
    sent_back = before.content.start if before else None
    match need.kind:
        case "budget" if charter.amount and charter.limit:
            return _even_split(charter.limit, charter.amount.currency, charter.heads)
        case "schedule" if table.common and charter.whole_days:
            return _best_days(table, now, other_than=sent_back)
        case "schedule" if table.common:
            return _best_time(table, now, other_than=sent_back)
        case "place" if hits:
            return Content(text="The first hits of a web search. Nobody has checked them.", places=hits[:3])
        case "list" | "task":
            return Content(items=["[First step]", "[Next step]", "[Who checks it]"])
        case "draft":
            settled = [line for other in need.after for line in _told(table, other)]
            return Content(text="\n\n".join(["[What this is about]", *settled]))
    return Content(text=UNWRITTEN)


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
        yield f"Where: [one of {'; '.join(names)}]"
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


def _best_time(table: Table, now: datetime, other_than: datetime | None) -> Content:
    """Two hours if there are that many, as near as can be to the usual hour for such a thing."""
    charter = table.charter
    hour = next((hour for word, hour in _USUAL_HOUR.items() if word in charter.goal.lower()), 10)
    options = [
        (start + step * SLOT, min(end - start - step * SLOT, timedelta(hours=2)))
        for start, end in stretches(charter, table.common or [])
        for step in range((end - start) // SLOT)
    ]

    def drawbacks(option: tuple[datetime, timedelta]) -> tuple[object, ...]:
        start, length = option
        local = start.astimezone(charter.zone)
        near = other_than is not None and abs(start - other_than) < timedelta(hours=2)
        return start < now, near, -length, abs(local.hour + local.minute / 60 - hour), start

    start, length = min(options, key=drawbacks)
    return Content(start=start, minutes=length // timedelta(minutes=1))
