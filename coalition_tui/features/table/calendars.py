"""Free times from an .ics file, as Google, Outlook and Apple export them. The file never leaves this machine."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Any

import recurring_ical_events
import webencodings
from icalendar import Calendar

from coalition_tui.features.table.charter import SLOT, WAKING_HOURS, Charter
from coalition_tui.local.saved_text import read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, quoted

_TIMES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
# They hold addresses with stray quotes, which no parser takes, and never a time.
_APPLE_EXTRAS = re.compile(r"^X-APPLE-.*\n", re.MULTILINE)
_EVENT = re.compile(r"^BEGIN:VEVENT\n(?:(?!BEGIN:VEVENT).*\n)*?END:VEVENT\n", re.MULTILINE | re.IGNORECASE)
_PART = re.compile(r"^BEGIN:VALARM\n(?:.*\n)*?END:VALARM\n", re.MULTILINE | re.IGNORECASE)
_LIBRARY_ERRORS = (ValueError, TypeError, KeyError, AttributeError, IndexError, OverflowError)
_LONG_AGO = timedelta(days=14)
_DAYS_PER_REPEAT = {"DAILY": 7, "WEEKLY": 7, "MONTHLY": 366}  # At the most: a rule can skip days and months.


class _Unreadable(Exception):
    """A calendar that cannot be read. Its text is the reason, in words for a person."""


def free_slots(path: Path, charter: Charter, zone: tzinfo | None = None) -> set[int]:
    """The slots in waking hours that no event touches. `zone` is the person's own; None is this machine's."""
    margin = timedelta(days=2)
    try:
        window = (charter.time_of(0) - margin, charter.time_of(charter.slots) + margin)
        text = _EVENT.sub(lambda event: "" if _is_long_over(event[0], window[0]) else event[0], _text(path))
        busy = [span for calendar in _calendars(text) for span in _busy(calendar, *window, zone)]
    except _Unreadable as reason:
        raise CoalitionError("bad_file", f"{path} cannot be read as a calendar: {reason}.") from None
    except _LIBRARY_ERRORS:
        raise CoalitionError("bad_file", f"{path} cannot be read as a calendar: a time in it is broken.") from None
    starts = {slot: charter.time_of(slot) for slot in range(charter.slots)}
    return {
        slot
        for slot, at in starts.items()
        if at.astimezone(zone).hour in WAKING_HOURS and not any(start < at + SLOT and at < end for start, end in busy)
    }


def _calendars(text: str) -> list[Any]:
    try:
        calendars: list[Any] = Calendar.from_ical(text, multiple=True)
    except _LIBRARY_ERRORS:
        calendars = []
    if not calendars or any(calendar.name != "VCALENDAR" for calendar in calendars):
        raise _Unreadable("it is not in the iCalendar format, or it is cut short")
    return calendars


def _is_long_over(event: str, since: datetime) -> bool:
    """Judged by its text, since an oddity may keep it from being parsed. Where there is doubt, it is not over."""
    lines = [line for line in _PART.sub("", event.upper()).split("\n") if line.startswith(_TIMES)]
    times = "\n".join(lines)
    days = re.findall(r"[:=,/] ?(\d{4})-?(\d\d)-?(\d\d)(?!\d)", times)
    rules = [line for line in lines if line.startswith("RRULE") and "UNTIL=" not in line]
    has_open_end = "THISANDFUTURE" in times or re.search(r"^DURATION.*(?:W|\d\dD|\d{3}H)", times, re.MULTILINE)
    if not days or has_open_end:
        return False
    lasts = _LONG_AGO.days + sum(_days_of_series(rule) for rule in rules)
    if lasts > since.toordinal() - date(1900, 1, 1).toordinal():
        return False
    return "".join(max(days)) < f"{since - timedelta(days=lasts):%Y%m%d}"


def _days_of_series(rule: str) -> float:
    parts = dict(re.findall(r"(\w+)=(\w+)", rule))
    count, interval = parts.get("COUNT", ""), parts.get("INTERVAL", "1")
    if not (count.isdecimal() and interval.isdecimal()) or "BYMONTH" in parts:
        return math.inf
    return float(count) * float(interval) * _DAYS_PER_REPEAT.get(parts.get("FREQ", ""), math.inf)


def _text(path: Path) -> str:
    raw = read_bounded(path, limits.CALENDAR_BYTES, path)
    if raw.startswith(b"PK"):
        raise _Unreadable("it is a zip archive, so unpack it and name the .ics file inside")
    text, _ = webencodings.decode(raw, "utf-8")  # Only the times matter, so a title in an older encoding does no harm.
    lines = re.split(r"\r\n?|\n", re.sub(r"(?:\r\n?|\n)[ \t]", "", text))
    unfolded = "".join(f"{line.rstrip()}\n" for line in lines if line.strip())
    # Outlook writes "BYDAY=MO, TU".
    return re.sub(r"(?m)^RRULE:.*", lambda rule: rule[0].replace(" ", ""), _APPLE_EXTRAS.sub("", unfolded))


def _busy(calendar: Any, start: datetime, end: datetime, zone: tzinfo | None) -> Iterator[tuple[datetime, datetime]]:
    for event in calendar.walk("VEVENT"):
        _check(event)
        _include_last_day(event)
    for event in recurring_ical_events.of(calendar).between(start, end):
        marks = {str(event.get(name, "")).upper() for name in ("TRANSP", "STATUS", "X-MICROSOFT-CDO-BUSYSTATUS")}
        if not marks & {"TRANSPARENT", "CANCELLED", "FREE"}:
            first = _moment(event["DTSTART"].dt, zone)
            last = _moment(event["DTEND"].dt, zone)
            all_day = not isinstance(event["DTSTART"].dt, datetime)
            yield first, last if last > first or not all_day else first + timedelta(days=1)
    for listing in calendar.walk("VFREEBUSY"):
        periods = listing.get("FREEBUSY", [])
        for period in periods if isinstance(periods, list) else [periods]:
            if period.params.get("FBTYPE", "BUSY").upper() != "FREE":
                yield _moment(period.start, zone), _moment(period.end, zone)


def _check(event: Any) -> None:
    """The library passes over a time that it cannot read. That would make a busy hour look free."""
    title = f"the event {quoted(str(event.get('SUMMARY', '')))}"
    for name, _ in event.errors:
        if name is None or name.upper() in _TIMES:
            raise _Unreadable(f"{title} has a broken {name or 'line'}")
    if "DTSTART" not in event:
        raise _Unreadable(f"{title} has no start")
    times = [event[name] for name in ("DTSTART", "DTEND") if name in event]
    for value in times:
        if "TZID" in value.params and isinstance(value.dt, datetime) and value.dt.tzinfo is None:
            raise _Unreadable(f"{title} is in the unknown time zone {quoted(value.params['TZID'])}")


def _include_last_day(event: Any) -> None:
    """A series of timed events that runs until a bare date still meets on that day. The library stops at its 00:00."""
    rule = event.get("RRULE")
    first = event["DTSTART"].dt
    until = rule.get("UNTIL", [None])[0] if isinstance(rule, dict) else None
    if isinstance(first, datetime) and type(until) is date:
        last = datetime.combine(until, time(23, 59, 59), first.tzinfo)
        rule["UNTIL"] = [last.astimezone(UTC) if first.tzinfo else last]


def _moment(value: date | datetime, zone: tzinfo | None) -> datetime:
    """A whole day, or a time with no zone, is meant in the person's own."""
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    if moment.tzinfo:
        return moment
    return moment.replace(tzinfo=zone).astimezone()
