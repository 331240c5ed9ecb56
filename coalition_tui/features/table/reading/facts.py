"""All the facts that libraries find in a goal."""

import re
from datetime import date, time
from itertools import takewhile

from coalition_tui.features.table.charter import MOST_CONSTRAINTS, MOST_DAYS, Facts
from coalition_tui.features.table.reading.days import CLOCK, MONTHS, WEEKDAYS, days_named, names_a_range, times_named
from coalition_tui.features.table.reading.money import amount_among, sums_in
from coalition_tui.features.table.reading.needs import kinds_in, read_needs, steps_in, without_its_list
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
    r"\b(?:a|all|am|at|budget|each|for|head|in|is|max|on|only|per|person|pro|total|up|to|event)\b", re.I
)
_AFTERNOON = 12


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
    rest = _LENGTH.sub("event", _HEADS.sub(",", rest))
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
        at=_hour(goal),
        heads=_only(heads),
        amount=amount_among(sums),
        town=_town(goal),
        constraints=_constraints(rest, today),
    )
    kinds = kinds_in(goal)
    asks_days = "schedule" in kinds or bool(windows or lengths)
    asks_money = "budget" in kinds or bool(sums)
    return Proposal(facts=facts, asks_days=asks_days, asks_money=asks_money, needs=read_needs(goal, facts)), bool(
        windows
    )


def _deadline(goal: str, today: date) -> date | None:
    phrases = [match["day"] or match["near"] for match in _DEADLINE.finditer(goal)]
    windows = [window for phrase in phrases for window in days_named(phrase, today) if window]
    if len(windows) == 1 and windows[0].days == 1:
        return windows[0].start
    return None


def _hour(goal: str) -> time | None:
    """The first that it names. A dinner at 7 is in the evening."""
    times = times_named(goal)
    if not times:
        return None
    occasion = occasion_of(goal)
    is_later_in_the_day = occasion and (occasion.usual_hour or 0) >= _AFTERNOON and times[0].hour < _AFTERNOON - 1
    if is_later_in_the_day and not re.search(r"\d ?am\b", goal, re.I):
        return times[0].replace(hour=times[0].hour + _AFTERNOON)
    return times[0]


def _town(goal: str) -> str | None:
    for match in _TOWN.finditer(goal):
        words = list(takewhile(lambda word: word.lower() not in {*MONTHS, *WEEKDAYS}, match[1].split()))
        if words:
            return one_line(" ".join(words), 80)
    return None


def _constraints(rest: str, today: date) -> list[str]:
    """The clauses that say more than the facts. `rest` is the goal without its sums and its head count."""
    first, *others = re.split(r"[,;:()]|\. (?=[A-Z][a-z]+ [a-z])", CLOCK.sub(",", rest))
    found = []
    for clause in (first, *others):
        is_about_a_fact = clause is first or any(days_named(clause, today)) or _town(clause)
        if is_about_a_fact:
            found += [match[0] for match in _WITH.finditer(clause)]
        elif re.search(r"[^\W\d]{2}", _FILLER.sub("", clause)):
            found.append(clause)
    return [one_line(re.sub(r"^\s*(?:and|und) ", "", words), 200).rstrip(".") for words in found][:MOST_CONSTRAINTS]
