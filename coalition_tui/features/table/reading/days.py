"""The days that a goal names. dateparser finds them, and a finding counts only if every reading of it agrees."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from babel import Locale
from dateparser import parse
from dateparser.date import DateDataParser
from dateparser.search import search_dates

from coalition_tui.features.table.charter import MOST_DAYS

_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl"]
_FURTHEST = timedelta(days=3 * 365)
_HOUR = r"\d\d?(?::\d\d(?: ?(?:[ap]m|uhr))?| ?(?:[ap]m|uhr))"
CLOCK = re.compile(rf"\b(?:(?:at|um) )?{_HOUR}\b|\bat \d\d?\b(?![./-])", re.I)
_HOURS = re.compile(
    r"\b(?:from )?(?P<start>(?P<hour>\d\d?)(?::\d\d)?) ?(?P<half>[ap]m)? ?(?:[-–]|to|until) ?"
    r"(?P<end>\d\d?)(?::\d\d ?(?=[ap]m|\W|$)| ?(?=[ap]m))(?P<end_half>[ap]m)?",
    re.I,
)
_SPOKEN_HOUR = re.compile(r"\b(?:at (?:a )?(?:half|quarter) (?:past|to)|um (?:halb|viertel (?:nach|vor))) \w+", re.I)
# With one of these, a date is a bound, an exception or a part, and not the days themselves.
_QUALIFIED = re.compile(
    r"\b(?:by|before|after|until|till|from|since|not|except|or|around|last|early|mid|late|end|start|of|between|our|my|their"
    r"|bis|vor|nach|ab|nicht|oder|ende|anfang|mitte|avant|après|antes|después)\b|\d ?(?:[-–/&]|to|and) ?$",
    re.I,
)
_GOES_ON = re.compile(r" ?(?:[-–/&]|(?:or|to|and|oder|bis)\b) ?(?:the )?\d|\w| (?:week|after)\b", re.I)
_A_PERIOD = re.compile(r"(?:in|im|en|em|next|this) ", re.I)
NEAR_DAYS = {"today", "tomorrow", "heute", "morgen", "demain", "mañana"}
WEEKDAYS = {
    name.lower(): number for language in _LANGUAGES for number, name in Locale(language).days["format"]["wide"].items()
}
MONTHS = {
    name.lower().rstrip(".")
    for language in _LANGUAGES
    for width in ("wide", "abbreviated")
    for name in Locale(language).months["format"][width].values()
}
_MONTH = rf"(?:{'|'.join(sorted(MONTHS, key=len, reverse=True))})\b\.?"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_RANGE = re.compile(
    rf"\b(?:(?:from|vom|du|del) )?(?:(?P<month_before>{_MONTH}) )?(?P<first>\d\d?){_ORDINAL}"
    rf"(?: (?P<first_month>{_MONTH}))?"
    rf"(?: ?[-–] ?| (?:to|until|till|through|bis|au|al) )"
    rf"(?:(?P<last_month_before>{_MONTH}) )?(?P<last>\d\d?)(?!\d){_ORDINAL}(?: (?:de |of )?(?P<last_month>{_MONTH}))?"
    r"(?:,? (?P<year>20\d\d)\b)?",
    re.I,
)
_ONLY_NUMBERS = re.compile(rf"(?:from )?\d+{_ORDINAL}(?: ?[-–] ?| to )\d+{_ORDINAL}", re.I)
_DATE = re.compile(
    rf"\b(?:(?P<iso>\d{{4}}-\d\d-\d\d)|(?:\d\d?{_ORDINAL} (?:of )?{_MONTH}|{_MONTH} \d\d?{_ORDINAL}(?![\d:]))"
    r"(?:,? 20\d\d)?)",
    re.I,
)
_NEXT_WEEKDAY = re.compile(rf"\b(?:next(?: week)?(?: on)?|nächste[nr]) (?P<weekday>{'|'.join(WEEKDAYS)})\b", re.I)


class Window(NamedTuple):
    """A run of days."""

    start: date
    days: int


def with_starts_only(text: str) -> str:
    """7-10pm becomes 7pm."""

    def start_of(hours: re.Match[str]) -> str:
        is_in_one_half = int(hours["hour"]) % 12 <= int(hours["end"]) % 12
        half = hours["half"] or (hours["end_half"] if is_in_one_half else None)
        return f"at {hours['start']}{half or ''}"

    return _HOURS.sub(start_of, text)


def days_named(text: str, today: date) -> list[Window | None]:
    """For each mention of a date, its days. None stands for one that is unclear."""
    text = _SPOKEN_HOUR.sub(",", CLOCK.sub(",", with_starts_only(text))).replace(": ", ", ")
    text = re.sub(r"\btonight\b", "today", text, flags=re.I)
    windows: list[Window | None] = []
    for pattern, read in ((_RANGE, _range), (_NEXT_WEEKDAY, _in_next_week)):
        for match in list(pattern.finditer(text)):
            is_qualified = _QUALIFIED.search(" ".join(text.partition(match[0])[0].split()[-1:]))
            is_only_numbers = _ONLY_NUMBERS.fullmatch(match[0])
            if not is_qualified and not is_only_numbers:
                windows.append(read(match, today))
                text = text.replace(match[0], ",")
    text = re.sub(r"(?: ?,)+", ",", text).rstrip(", ")
    settings = {"RELATIVE_BASE": datetime.combine(today, time())}
    found = search_dates(text, languages=_LANGUAGES, settings=settings) or []
    return windows + [_window(text, words, today) for words, _ in found]


def names_a_range(text: str) -> bool:
    return _RANGE.search(text) is not None


def _range(match: re.Match[str], today: date) -> Window | None:
    """An end that names no month or year has the other's."""
    first_month = match["month_before"] or match["first_month"]
    last_month = match["last_month_before"] or match["last_month"]
    if not (first_month or last_month):
        return None
    last = _read(f"{match['last']} {last_month or first_month} {match['year'] or ''}", today, "DMY")
    if last is None:
        return None
    month_earlier = last[0] - timedelta(days=MOST_DAYS - 1)
    first = _read(f"{match['first']} {first_month or last_month}", month_earlier, "DMY")
    if first is None or not today <= first[0] < last[0]:
        return None
    return Window(first[0], (last[0] - first[0]).days + 1)


def _in_next_week(match: re.Match[str], today: date) -> Window:
    next_monday = today + timedelta(days=7 - today.weekday())
    return Window(next_monday + timedelta(days=WEEKDAYS[match["weekday"].lower()]), 1)


def dates_named(text: str, earliest: date) -> list[date]:
    """The days that a text gives with their month, or in ISO's form. Without a year, each is the first from then on."""
    readings = (_read(match[0], earliest, "YMD" if match["iso"] else "DMY") for match in _DATE.finditer(text))
    return [reading[0] for reading in readings if reading]


def times_named(text: str) -> list[time]:
    """An hour with no am or pm is taken as it is written."""
    readings = (parse(_as_a_clock(match[0]), languages=["en"]) for match in CLOCK.finditer(text))
    return [reading.time() for reading in readings if reading]


def _as_a_clock(words: str) -> str:
    clock = re.sub(r"^(?:at|um) | ?uhr$", "", words.lower())
    if clock.isdecimal():
        return f"{clock}:00"
    return clock


def _window(text: str, words: str, today: date) -> Window | None:
    before, _, after = text.partition(words)
    words = re.sub(r"^am ", "", words, flags=re.I)  # German for "on", which dateparser takes for the morning.
    lead = " ".join(before.split(",")[-1].split()[-2:])
    if _QUALIFIED.search(lead) or _QUALIFIED.match(words) or _GOES_ON.match(after):
        return None
    is_iso = re.search(r"\b\d{4}-\d\d-\d\d\b", words)
    orders = ["YMD"] if is_iso else ["DMY", "MDY"]
    readings = {_read(words, today, order) for order in orders} - {None}
    reading = readings.pop() if len(readings) == 1 else None
    if reading is None or not _is_plainly_a_date(words, lead, reading[1], today):
        return None
    day, period = reading
    named = [WEEKDAYS[word] for word in re.findall(r"\w+", f"{lead} {words}".lower()) if word in WEEKDAYS]
    if named and day.weekday() not in named:
        return None
    window = Window(day, 1)
    if period == "week":
        window = Window(day - timedelta(days=day.weekday()), 7)
    elif period == "month":
        window = Window(day.replace(day=1), calendar.monthrange(day.year, day.month)[1])
    days_gone = max(0, (today - window.start).days)
    if period not in ("day", "week", "month") or days_gone >= window.days or window.start > today + _FURTHEST:
        return None
    return Window(window.start + timedelta(days=days_gone), window.days - days_gone)


def _read(words: str, today: date, order: str) -> tuple[date, str] | None:
    """A day without a year is the next one, today included."""
    for prefer in ("current_period", "future"):
        settings: Any = {
            "RELATIVE_BASE": datetime.combine(today, time()),
            "DATE_ORDER": order,
            "PREFER_DATES_FROM": prefer,
        }
        data = DateDataParser(languages=_LANGUAGES, settings=settings).get_date_data(words)
        if data.date_obj and (data.date_obj.date() >= today or prefer == "future"):
            return data.date_obj.date(), data.period
    return None


def _is_one_day(words: str) -> bool:
    *before, last = words.lower().strip(",. ").split()
    return last in WEEKDAYS.keys() | NEAR_DAYS and not {"next", "every", "each", "a"} & set(before[-1:])


def _is_plainly_a_date(words: str, lead: str, period: str, today: date) -> bool:
    """Not "we may", "2 hours" or "version 2.10"."""
    numbers = re.findall(r"\d+", words)
    if not numbers:
        if period == "day":
            return _is_one_day(f"{lead} {words}")
        return _A_PERIOD.match(words) is not None
    has_year = any(len(number) == 4 for number in numbers)
    if period == "month":
        return has_year
    first_of_year = today.replace(month=1, day=1)
    one, other = (_read(words, base, "DMY") for base in (first_of_year, first_of_year + timedelta(days=40)))
    is_fixed = one and other and (one[0].month, one[0].day) == (other[0].month, other[0].day)
    return bool(is_fixed) and (has_year or len(numbers) == 1)
