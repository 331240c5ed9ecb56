"""A charter's facts as the fields of a form, and back."""

from datetime import date, timedelta
from typing import Any

from coalition_tui.features.table.charter import MOST_DAYS, MOST_HEADS, Facts, known_zone
from coalition_tui.features.table.reading.occasions import is_a_journey, occasion_of
from coalition_tui.features.table.rules.plain_results import usual_time
from coalition_tui.features.table.shapes import Proposal
from coalition_tui.protocol.errors import quoted
from coalition_tui.tui.actions.asking import number_in
from coalition_tui.tui.questions import Field, Mistake, Values


def fact_fields(proposal: Proposal, goal: str, zone: str | None, *, is_alone: bool) -> list[Field]:
    facts = proposal.facts
    fields = []
    if proposal.asks_days:
        label = "The day, or the days" if is_alone else "Days to look in"
        fields.append(Field("days", f"{label}, as {_example_days()}", _days_shown(facts)))
        if facts.whole_days or is_a_journey(goal):
            fields.append(Field("whole_days", "Whole days that it lasts", str(facts.whole_days or "")))
        else:
            at = facts.at or (usual_time(goal) if is_alone and occasion_of(goal) else None)
            label = "It begins at (a guess: no time was read)" if at and not facts.at else "It begins at, as 19:30"
            fields.append(Field("at", label, f"{at:%H:%M}" if at else ""))
        fields.append(Field("time_zone", "Time zone", zone or ""))
    else:
        fields.append(Field("due", f"Due by, as {date.today()}", str(facts.due or "")))
    if proposal.asks_days or proposal.asks_money:
        fields += [
            Field("heads", "Head count", str(facts.heads or "")),
            Field("amount", "Amount, as 300 EUR in all or 50 EUR each", str(facts.amount or "")),
            Field("town", "Town. A web search is told this, and no more of the goal", facts.town or ""),
        ]
    return [*fields, Field("constraints", "To respect, with ; between", "; ".join(facts.constraints))]


def _example_days() -> str:
    today = date.today()
    return f"{today} or {today} to {today + timedelta(days=6)}"


def _days_shown(facts: Facts) -> str:
    if facts.start is None or facts.days in (None, 1):
        return str(facts.start or "")
    return f"{facts.start} to {facts.start + timedelta(days=(facts.days or 1) - 1)}"


def facts_typed(values: Values, zone: str | None) -> dict[str, Any]:
    """Every fact is sent, so that the host proposes none behind the form."""
    facts: dict[str, Any] = dict.fromkeys(Facts.model_fields.keys() - {"days"})
    facts["constraints"] = [one.strip() for one in values["constraints"].split(";") if one.strip()]
    facts["town"] = values.get("town") or None
    if values.get("at"):
        facts["at"] = _time_typed(values["at"])
    if values.get("due"):
        facts["due"] = _days_typed(values["due"], "due")[0]
    for name, label, most in (("whole_days", "Whole days", MOST_DAYS), ("heads", "The head count", MOST_HEADS)):
        if values.get(name):
            facts[name] = number_in(values, name, label, most)
    if values.get("days"):
        if zone is None:
            raise Mistake("time_zone", "Name the time zone, such as Europe/Berlin.")
        facts["start"], facts["days"] = _days_typed(values["days"], "days")
    if values.get("amount"):
        facts["amount"] = _amount_typed(values["amount"], zone)
        if facts["amount"]["per"] == "each" and not facts["heads"]:
            raise Mistake("heads", "The amount is for each person, so give the head count.")
    return facts


def zone_typed(text: str | None) -> str | None:
    try:
        if text:
            return known_zone(text)
        return None
    except ValueError as error:
        raise Mistake("time_zone", str(error)) from None


def _time_typed(text: str) -> str:
    from coalition_tui.features.table.reading.days import times_named

    times = times_named(text)
    if len(times) != 1:
        raise Mistake("at", f"{quoted(text)} is not a time like 19:30.")
    return f"{times[0]:%H:%M}"


def _days_typed(text: str, field: str) -> tuple[str, int]:
    """In ISO's form, or in words as in a goal."""
    from coalition_tui.features.table.reading.days import days_named

    first_typed, _, last_typed = text.partition(" to ")
    try:
        first, last = (date.fromisoformat(one.strip()) for one in (first_typed, last_typed or first_typed))
    except ValueError:
        windows = days_named(text, date.today())
        if len(windows) != 1 or windows[0] is None:
            raise Mistake(field, f"{quoted(text)} names no days. Write them as {_example_days()}.") from None
        return str(windows[0].start), windows[0].days
    count = (last - first).days + 1
    if not 1 <= count <= MOST_DAYS:
        raise Mistake(field, f"The last day must follow the first, within {MOST_DAYS} days.")
    if last < date.today() - timedelta(days=1):
        raise Mistake(field, f"{last} is in the past.")
    return str(first), count


def _amount_typed(text: str, zone: str | None) -> dict[str, Any]:
    from coalition_tui.features.table.reading.money import amount_among, sums_in

    sums = sums_in(text, zone)
    amount = amount_among(sums)
    if amount is None or len(sums) != 1 or sums[0].per is None:
        example = "a sum, its currency, and in all or each: 300 EUR in all"
        raise Mistake("amount", f"{quoted(text)} is not a whole amount. Write {example}.")
    return amount.wire()
