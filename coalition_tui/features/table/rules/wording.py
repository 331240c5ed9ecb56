"""A charter's facts and a result's time in words. Times are in the charter's zone."""

from datetime import date, timedelta

from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.shapes import Content, SetAside, Table
from coalition_tui.protocol.text import plural

_STEPS = {"needs": "needs", "offer": "offers", "plan": "names for the plans", "composer": "layout"}


def day_in_words(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def days_in_words(first: date, count: int) -> str:
    last = first + timedelta(days=count - 1)
    if count == 1:
        return day_in_words(first)
    return f"{day_in_words(first)} to {day_in_words(last)}"


def when(charter: Charter, content: Content) -> tuple[str, str]:
    """Its days and its hours."""
    if content.start is None:
        return "", ""
    start = content.start.astimezone(charter.zone)
    if content.days:
        return days_in_words(start.date(), content.days), plural(content.days, "whole day")
    end = (content.start + timedelta(minutes=content.minutes or 0)).astimezone(charter.zone)
    until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%A %H:%M}"
    return day_in_words(start.date()), f"{start:%H:%M} to {until} ({charter.zone})"


def facts_in_words(charter: Charter) -> list[str]:
    facts = []
    if charter.start:
        label = "Days to look in" if charter.days > (charter.whole_days or 1) else "When"
        facts.append(f"{label}: {days_in_words(charter.start, charter.days)} ({charter.zone})")
    if charter.at:
        facts.append(f"It begins at {charter.at:%H:%M}")
    if charter.due:
        facts.append(f"Due by {day_in_words(charter.due)}")
    if charter.town:
        facts.append(f"In {charter.town}")
    facts += [f"To respect: {constraint}" for constraint in charter.constraints]
    if charter.whole_days:
        facts.append(f"It lasts {plural(charter.whole_days, 'whole day')}")
    if charter.heads:
        facts.append(f"Head count: {charter.heads}")
    if charter.amount:
        is_multiplied = charter.amount.per == "each" and charter.limit
        facts.append(f"Amount: {charter.amount}" + (f", so {charter.limit:,.2f} in all" if is_multiplied else ""))
    return facts


def set_aside_in_words(table: Table, one: SetAside) -> str:
    about = f" for {table.titles([one.need])}" if one.need else ""
    return f"Plain rules replaced the model's {_STEPS.get(one.step, one.step)}{about}. {one.reason}"
