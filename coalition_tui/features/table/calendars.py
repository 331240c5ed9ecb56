"""Free times from an .ics file, as Google, Outlook and Apple export them. The file never leaves this machine."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Any

import recurring_ical_events
import webencodings
from icalendar import Calendar

from coalition_tui.features.table.shapes import SLOT, WAKING_HOURS, Charter
from coalition_tui.local.saved_text import read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line

_TIMES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
# They hold addresses with stray quotes, which no parser takes, and never a time.
_APPLE_EXTRAS = re.compile(r"^X-APPLE-.*\n(?:[ \t].*\n)*", re.MULTILINE)


def free_slots(path: Path, charter: Charter, zone: tzinfo | None = None) -> set[int]:
    """The slots in waking hours that no event touches. `zone` is the person's own; None is this machine's."""
    margin = timedelta(days=2)
    try:
        calendars = Calendar.from_ical(_text(path), multiple=True)
        if not calendars or any(calendar.name != "VCALENDAR" for calendar in calendars):
            raise ValueError("it holds no whole calendar")
        window = (charter.time_of(0) - margin, charter.time_of(charter.slots) + margin)
        busy = [span for calendar in calendars for span in _busy(calendar, *window, zone)]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        reason = one_line(str(error), 160).rstrip(".")
        raise CoalitionError("bad_file", f"{path} cannot be read as a calendar: {reason}.") from None
    starts = {slot: charter.time_of(slot) for slot in range(charter.slots)}
    return {
        slot
        for slot, at in starts.items()
        if at.astimezone(zone).hour in WAKING_HOURS and not any(start < at + SLOT and at < end for start, end in busy)
    }


def _text(path: Path) -> str:
    raw = read_bounded(path, limits.CALENDAR_BYTES, path)
    if raw.startswith(b"PK"):
        raise ValueError("it is a zip archive, so unpack it and name the .ics file inside")
    text, _ = webencodings.decode(raw, "utf-8")  # Only the times matter, so a title in an older encoding does no harm.
    text = "".join(f"{line.rstrip()}\n" for line in re.split(r"\r\n?|\n", text) if line.strip())
    return _APPLE_EXTRAS.sub("", text)


def _busy(calendar: Any, start: datetime, end: datetime, zone: tzinfo | None) -> Iterator[tuple[datetime, datetime]]:
    for event in calendar.walk("VEVENT"):
        _check(event, start)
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


def _check(event: Any, since: datetime) -> None:
    """The library passes over a time that it cannot read. That would make a busy hour look free."""
    title = f"the event {str(event.get('SUMMARY', ''))[:40]!r}"
    for name, _ in event.errors:
        if name is None or name.upper() in _TIMES:
            raise ValueError(f"{title} has a broken {name or 'line'}")
    if "DTSTART" not in event:
        raise ValueError(f"{title} has no DTSTART")
    times = [event[name] for name in ("DTSTART", "DTEND") if name in event]
    if not {"RRULE", "RDATE", "DURATION"} & event.keys() and _moment(times[-1].dt, UTC) < since:
        return  # Long past, in whichever zone it is.
    for value in times:
        if "TZID" in value.params and isinstance(value.dt, datetime) and value.dt.tzinfo is None:
            raise ValueError(f"{title} is in the unknown time zone {value.params['TZID']!r}")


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
    return moment if moment.tzinfo else moment.replace(tzinfo=zone).astimezone()
