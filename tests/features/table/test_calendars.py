from datetime import date
from zoneinfo import ZoneInfo

import pytest

from coalition_tui.features.table.calendars import free_slots
from coalition_tui.features.table.charter import Charter
from coalition_tui.protocol.errors import CoalitionError

BERLIN = ZoneInfo("Europe/Berlin")
# Summer time begins there on the 29th.
CHARTER = Charter(revision=1, goal="g", seats=1, start=date(2026, 3, 27), days=4)
DAILY = "UID:a|DTSTART;TZID={zone}:20260301T090000|DTEND;TZID={zone}:20260301T093000|RRULE:FREQ=DAILY"
CASES = {
    "a series keeps its hour across daylight saving": (
        [DAILY.format(zone="Europe/Berlin")],
        ["27 09:00", "28 09:00", "29 09:00", "30 09:00"],
    ),
    "a Windows zone name, an exception and a moved occurrence": (
        [
            DAILY.format(zone="W. Europe Standard Time")
            + ";UNTIL=20260329T235959Z|EXDATE;TZID=W. Europe Standard Time:20260327T090000",
            "UID:a|RECURRENCE-ID;TZID=W. Europe Standard Time:20260328T090000|DTSTART:20260328T140000Z|DURATION:PT30M",
        ],
        ["28 15:00", "29 09:00"],
    ),
    "free, cancelled and transparent events": (
        [
            f"UID:{n}|DTSTART;VALUE=DATE:20260327|{mark}"
            for n, mark in enumerate(["TRANSP:TRANSPARENT", "STATUS:CANCELLED", "X-MICROSOFT-CDO-BUSYSTATUS:FREE"])
        ],
        [],
    ),
    "a series that runs until a bare date": (
        [DAILY.format(zone="Europe/Berlin") + ";UNTIL=20260328"],
        ["27 09:00", "28 09:00"],
    ),
    "an unknown zone long ago, and Apple's address with quotes in it": (
        [
            "UID:a|DTSTART;TZID=Mars/Olympus:20190327T090000",
            'UID:b|DTSTART:20260327T080000Z|DURATION:PT30M|X-APPLE-STRUCTURED-LOCATION;X-TITLE=A "B| " Inn:geo:1,2',
        ],
        ["27 09:00"],
    ),
    "oddities in events that are long over": (
        [
            "UID:a|DTSTART:20150703T080000Z|RRULE:FREQ=SOMETIMES;UNTIL=20150722T080000Z;BYDAY=MO, TU",
            "UID:b|DTSTART:20150703T080000Z|DTEND:later",
            "UID:c|DTSTART;TZID=Mars/Olympus:20150703T080000|DURATION:PT1H|RRULE:FREQ=WEEKLY;COUNT=10",
            "UID:d|DTSTART:20150703T080000Z|a line with no colon",
        ],
        [],
    ),
    "a series from long ago that still runs, with Outlook's spaces": (
        ["UID:a|DTSTART:20150703T080000Z|DURATION:PT30M|RRULE:FREQ=WEEKLY;BYDAY=TH, FR"],
        ["27 09:00"],
    ),
    "a long series of counted repeats": (
        ["UID:a|DTSTART:20250328T080000Z|DURATION:PT30M|RRULE:FREQ=WEEKLY;COUNT=60"],
        ["27 09:00"],
    ),
    "a whole day": (
        ["UID:a|DTSTART;VALUE=DATE:20260329|DTEND;VALUE=DATE:20260330"],
        [f"29 {h:02}:{m}" for h in range(8, 22) for m in ("00", "30")],
    ),
    "a floating time that touches two slots": (
        ["UID:a|SUMMARY:Café|DTSTART:20260330T101500|DTEND:20260330T104500"],
        ["30 10:00", "30 10:30"],
    ),
}


def calendar(events):
    body = "".join(f"BEGIN:VEVENT|{event}|END:VEVENT|" for event in events)
    return f"BEGIN:VCALENDAR|VERSION:2.0|{body}END:VCALENDAR|".replace("|", "\r\n")


def busy(tmp_path, raw):
    (tmp_path / "empty.ics").write_text(calendar([]))
    (tmp_path / "mine.ics").write_bytes(raw)
    everything, free = (free_slots(tmp_path / name, CHARTER, BERLIN) for name in ("empty.ics", "mine.ics"))
    return [f"{CHARTER.time_of(slot).astimezone(BERLIN):%d %H:%M}" for slot in sorted(everything - free)]


@pytest.mark.parametrize("case", CASES)
def test_calendars_as_they_are_exported(tmp_path, case):
    events, expected = CASES[case]
    text = calendar(events)
    for raw in (
        text.encode(),
        text.replace("\r\n", "\n").encode("utf-8-sig"),
        text.encode("cp1252"),
        text.encode("utf-16"),
    ):
        assert busy(tmp_path, raw) == expected


@pytest.mark.parametrize(
    "text",
    [
        "not a calendar",
        "",
        "PK\x03\x04",
        calendar(["UID:a|DTSTART:20260327T090000Z"])[:-20],
        calendar(["UID:a|DTSTART:tomorrow"]),
        calendar(["UID:a|DTSTART:20260327T090000Z|RRULE:COUNT=x"]),
        calendar(["UID:a|DTSTART:20150327T090000Z|RRULE:FREQ=DAILY;BYDAY=NEVER"]),
        calendar(["UID:a|DTSTART;TZID=Mars/Olympus:20260327T090000"]),
        calendar(["UID:a|DTSTART:20260327T090000Z|RRULE:FREQ=SOMETIMES"]),
    ],
)
def test_what_cannot_be_read_is_never_taken_for_free_time(tmp_path, text):
    ours = "it is not in the iCalendar format|it is a zip archive|the event .* (has|is in)|a time in it is broken"
    with pytest.raises(CoalitionError, match=rf"mine\.ics cannot be read as a calendar: ({ours})"):
        busy(tmp_path, text.encode())
