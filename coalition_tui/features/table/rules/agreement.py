"""Whether a text agrees with the accepted time and budget. Beside the right day or sum, it may name others."""

import re
from collections.abc import Iterator
from datetime import timedelta

from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.rules.contents import cents
from coalition_tui.features.table.rules.wording import day_in_words, days_in_words
from coalition_tui.features.table.shapes import TO_DO, Content, Need, Table
from coalition_tui.protocol.errors import CoalitionError

_MOST_READ = 3000
_HALF_A_YEAR = timedelta(days=180)
_A_DEADLINE = re.compile(r"\b(?:by|before|until|till|bis) [^,.;\n]*", re.I)


def check_agreement(table: Table, need: Need, content: Content) -> None:
    if difference := contradiction(table, need, content):
        raise CoalitionError("bad_result", difference)


def contradiction(table: Table, need: Need, content: Content) -> str | None:
    """How this content of a need differs from an accepted result."""
    for other in table.needs:
        if other.id == need.id or not table.is_accepted(other.id):
            continue
        accepted = table.results[other.id].content
        if need.kind == "draft":
            for said, true in _differences(table.charter, content.text, accepted):
                return f'It says {said}, but the accepted "{other.title}" has {true}.'
        elif other.kind == "draft":
            for said, true in _differences(table.charter, accepted.text, content):
                return f'It has {true}, but the accepted "{other.title}" says {said}. Reopen that first.'
    return None


def _differences(charter: Charter, text: str, facts: Content) -> Iterator[tuple[str, str]]:
    """What the text says, and what the facts have in its place."""
    if text.startswith(TO_DO):
        return
    if facts.start:
        yield from _of_the_time(charter, _A_DEADLINE.sub("", text[:_MOST_READ]), facts)
    if facts.total is not None:
        yield from _of_the_price(charter, text, facts)


def _of_the_time(charter: Charter, text: str, facts: Content) -> Iterator[tuple[str, str]]:
    from coalition_tui.features.table.reading import days  # Its libraries are slow to load.

    assert facts.start
    start = facts.start.astimezone(charter.zone)
    its_days = [start.date() + timedelta(days=number) for number in range(facts.days or 1)]
    true_days = days_in_words(its_days[0], len(its_days))
    dates = days.dates_named(text, its_days[0] - _HALF_A_YEAR)
    if dates and set(dates).isdisjoint(its_days):
        yield day_in_words(dates[0]), true_days
    weekdays = [word for word in re.findall(r"\w+", text) if word.lower() in days.WEEKDAYS]
    if weekdays and {days.WEEKDAYS[word.lower()] for word in weekdays}.isdisjoint(day.weekday() for day in its_days):
        yield weekdays[0], true_days
    times = days.times_named(text)
    readings = {(one.hour, one.minute) for one in times}
    if not re.search(r"\d ?am\b", text, re.I):  # "At 7:30" may mean the evening.
        readings |= {(one.hour + 12, one.minute) for one in times}
    if times and not facts.days and (start.hour, start.minute) not in readings:
        yield f"{times[0]:%H:%M}", f"{start:%H:%M}"


def _of_the_price(charter: Charter, text: str, facts: Content) -> Iterator[tuple[str, str]]:
    from coalition_tui.features.table.reading.money import sums_in

    total = facts.total or 0
    shares = [line.amount for line in facts.lines]
    true = f"{total:,.2f} {facts.currency}".rstrip() + " in all"
    if charter.heads:
        shares.append(total / charter.heads)
        true += f", or {total / charter.heads:,.2f} each"
    right = {"all": [total], "each": shares}
    sums = sums_in(text, charter.time_zone)
    wrong = [
        one
        for one in sums
        if facts.currency not in ("", one.currency)
        or cents(one.value) not in map(cents, right.get(one.per or "", [total, *shares]))
    ]
    for one in wrong:
        if one.per in right or len(wrong) == len(sums):
            yield text[slice(*one.span)], true
