"""All the facts that libraries find in a goal."""

import re
from contextlib import suppress
from datetime import date, time
from itertools import takewhile

from coalition_tui.features.table.charter import MOST_CONSTRAINTS, MOST_DAYS, Facts, zone_of_city
from coalition_tui.features.table.reading.days import (
    CLOCK,
    MONTHS,
    NEAR_DAYS,
    WEEKDAYS,
    days_named,
    names_a_range,
    times_named,
    with_starts_only,
)
from coalition_tui.features.table.reading.money import amount_among, sums_in
from coalition_tui.features.table.reading.needs import is_a_deed, kinds_in, read_needs, steps_in, without_its_list
from coalition_tui.features.table.reading.occasions import is_a_journey, occasion_of
from coalition_tui.features.table.shapes import Proposal
from coalition_tui.protocol.text import one_line

_LONGEST_GOAL = 500
_COUNTING = (
    "one two three four five six seven eight nine ten eleven twelve",
    "eine zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "une deux trois quatre cinq six sept huit neuf dix onze douze",
    "una dos tres cuatro cinco seis siete ocho nueve diez once doce",
)
_WORDS = {word: number for words in _COUNTING for number, word in enumerate(words.split(), 1)}
_COUNT = rf"(?<![\w.,-])(?<!\bto )(?<!\bor )([1-9]\d{{0,2}}|(?<!ty )(?:{'|'.join(_WORDS)}))"
_PEOPLE = r"people|person(?:s|en|nes|as)?|guests|gäste|of us"
# "For six" counts heads only where no noun can follow.
_AFTER_HEADS = r" ?(?:$|[,;.](?!\d)|(?:on|in|at|next|this|tomorrow|with|am|im)\b)"
_AND_OTHERS = r" (?:and|plus|\+) (?!\w+ (?:the|a)\b)"
_HEADS = re.compile(
    rf"(?:\b(?:for|für|pour|para) )?{_COUNT} (?:{_PEOPLE})\b(?!{_AND_OTHERS})|\bfor {_COUNT}(?={_AFTER_HEADS})", re.I
)
_LENGTH = re.compile(rf"(?<!in ){_COUNT}[ -]days?\b|\b(?<!long )(weekend) (?:trip|away|retreat|offsite)\b", re.I)
_TOWN = re.compile(r"\b(?:in|to|nach|à|en) ((?:[A-ZÀ-Þ][^\W\d_]+[ -]?){1,3})(?![\w'’])")
_DEADLINE = re.compile(
    r"\b(?:by|on|due|until|bis) (?:on |the )?(?P<day>(?:\w+\.? ?){1,4})|\b(?P<near>today|tomorrow)\b", re.I
)
_WITH = re.compile(
    r"\b(?:with|without|no|mit|ohne|avec|sans)\b.*|\b(?:vegan|vegetari|halal|kosher|\w+-free|\w+frei)\w*", re.I
)
# A clause of only these says nothing beyond the facts.
_FILLER = re.compile(
    r"\b(?:a|all|am|at|bis|budget|each|event|for|from|half|halb|head|in|is|le|max|month|next|of|on|only|past|per|person"
    r"|pro|the|this|to|tonight|total|um|up|vom|week)\b",
    re.I,
)
_ZONE = re.compile(r"\b(?P<city>[A-Z][a-z]+(?: [A-Z][a-z]+)?) time\b|(?:\d|[ap]m) (?P<letters>UTC|[A-Z]{1,3}T)\b")
_EVENING = 17
_EARLIEST_MORNING = 7


def _number(word: str) -> int:
    if word.isdecimal():
        return int(word)
    return _WORDS[word.lower()]


def _only(numbers: set[int]) -> int | None:
    if len(numbers) == 1:
        return min(numbers)
    return None


def proposal_for(goal: str, today: date, zone: str | None) -> tuple[Proposal, bool]:
    """The proposal, and whether the goal seems to name any days. Each fact is read from what the others leave."""
    if len(goal) > _LONGEST_GOAL and not steps_in(goal):
        return Proposal(asks_days=True, asks_money=True, needs=read_needs(goal, Facts())), False
    if steps_in(goal):  # Its other dates and sums are about the work, as in "fix the $5 discount".
        facts = Facts(due=_deadline(without_its_list(goal)[:_LONGEST_GOAL], today))
        return Proposal(facts=facts, needs=read_needs(goal, facts)), False
    sums = sums_in(goal, zone)
    rest = goal
    for start, end in reversed([one.span for one in sums]):
        rest = f"{rest[:start]},{rest[end:]}"
    heads = {_number(match[1] or match[2]) for match in _HEADS.finditer(rest)}
    lengths = {2 if match[2] else _number(match[1]) for match in _LENGTH.finditer(rest)}
    rest, constraints = _apart_from_its_constraints(_LENGTH.sub("event", _HEADS.sub(",", rest)))
    windows = days_named(rest, today)
    window = windows[0] if len(windows) == 1 else None
    whole_days = _only({length for length in lengths if length <= MOST_DAYS})
    if window and is_a_journey(goal) and names_a_range(rest):
        whole_days = _only({int(days) for days in re.findall(r"(\d+)[ -]days?\b", goal)}) or window.days
    if window and window.days < (whole_days or 0):  # The day that is named could be its first, or any other.
        window = None
    facts = Facts(
        start=window.start if window else None,
        days=window.days if window else None,
        whole_days=whole_days,
        at=_hour(goal, rest),
        heads=_only(heads),
        amount=amount_among(sums),
        town=_town(rest),
        constraints=constraints,
    )
    kinds = kinds_in(goal)
    asks_days = "schedule" in kinds or bool(windows or lengths)
    asks_money = "budget" in kinds or bool(sums)
    return Proposal(
        facts=facts,
        asks_days=asks_days,
        asks_money=asks_money,
        time_zone=_zone_named(goal),
        needs=read_needs(goal, facts),
    ), bool(windows)


def _deadline(goal: str, today: date) -> date | None:
    phrases = [match["day"] or match["near"] for match in _DEADLINE.finditer(goal)]
    windows = [window for phrase in phrases for window in days_named(phrase, today) if window]
    if len(windows) == 1 and windows[0].days == 1:
        return windows[0].start
    return None


def _zone_named(goal: str) -> str | None:
    with suppress(ValueError):
        if named := _ZONE.search(goal):
            return zone_of_city(named["city"] or named["letters"])
    return None


def _hour(goal: str, rest: str) -> time | None:
    """The first that it names. A dinner at 7 is in the evening, and a meeting at 3 in the afternoon."""
    rest = with_starts_only(rest)
    times = times_named(rest)
    if not times or (_ZONE.search(goal) and not _zone_named(goal)):
        return None
    occasion = occasion_of(goal)
    is_in_the_evening = "tonight" in goal.lower() or (occasion and (occasion.usual_hour or 0) >= _EVENING)
    is_after_noon = times[0].hour < (12 if is_in_the_evening else _EARLIEST_MORNING)
    if is_after_noon and not re.search(r"\d ?am\b|\b0\d:", rest, re.I):
        return times[0].replace(hour=times[0].hour + 12)
    return times[0]


def _town(goal: str) -> str | None:
    for match in _TOWN.finditer(goal):
        words = list(takewhile(lambda word: word.lower() not in {*MONTHS, *WEEKDAYS}, match[1].split()))
        if words:
            return one_line(" ".join(words), 80)
    return None


def _apart_from_its_constraints(goal: str) -> tuple[str, list[str]]:
    """The clauses that give facts, and those that say more. A day or a town in one of the latter is no fact."""
    first, *others = re.split(r"[,;()]|: |\. (?=[A-Z][a-z]+ [a-z])", goal)
    of_facts = [first]
    found = [match[0] for match in _WITH.finditer(first)]
    for clause in others:
        if _is_only_facts(_WITH.sub("", clause)):
            of_facts.append(clause)
            found += [match[0] for match in _WITH.finditer(clause)]
        elif not is_a_deed(clause):
            found.append(clause)
    constraints = [one_line(re.sub(r"^\s*(?:and|und) ", "", words), 200).rstrip(".") for words in found]
    return ",".join(of_facts), constraints[:MOST_CONSTRAINTS]


def _is_only_facts(clause: str) -> bool:
    rest = _FILLER.sub("", _TOWN.sub("", CLOCK.sub("", _ZONE.sub("", with_starts_only(clause)))))
    return set(re.findall(r"(?<!\d)\b[^\W\d]{2,}", rest.lower())) <= {*MONTHS, *WEEKDAYS, *NEAR_DAYS}
