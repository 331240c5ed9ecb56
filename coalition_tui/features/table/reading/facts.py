"""All the facts that libraries find in a goal."""

import re
from datetime import date

from coalition_tui.features.table.charter import MOST_DAYS, Facts, Proposal
from coalition_tui.features.table.reading.days import days_named
from coalition_tui.features.table.reading.money import amount_among, sums_in
from coalition_tui.features.table.rules.needs import is_work, kinds_in

_LONGEST_GOAL = 500
_WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNT = rf"(?<![\w.,-])(?<!\bto )(?<!\bor )([1-9]\d{{0,2}}|(?<!ty )(?:{'|'.join(_WORDS)}))"
_PEOPLE = r"people|person(?:s|en|nes|as)?|guests|of us"
# "For six" counts heads only where no noun can follow.
_AFTER_HEADS = r" ?(?:$|[,;.](?!\d)|(?:on|in|at|next|this|tomorrow|am|im)\b)"
_AND_OTHERS = r" (?:and|plus|\+) (?!\w+ (?:the|a)\b)"
_HEADS = re.compile(
    rf"(?:\b(?:for|für) )?{_COUNT} (?:{_PEOPLE})\b(?!{_AND_OTHERS})|\bfor {_COUNT}(?={_AFTER_HEADS})", re.I
)
_LENGTH = re.compile(rf"(?<!in ){_COUNT}[ -]days?\b|\b(?<!long )(weekend) (?:trip|away|retreat|offsite)\b", re.I)


def _number(word: str) -> int:
    if word.isdecimal():
        return int(word)
    return _WORDS.index(word.lower()) + 1


def _only(numbers: set[int]) -> int | None:
    if len(numbers) == 1:
        return min(numbers)
    return None


def proposal_for(goal: str, today: date, zone: str | None) -> tuple[Proposal, bool]:
    """The proposal, and whether the goal seems to name any days. Each fact is read from what the others leave."""
    if is_work(goal):
        return Proposal(), False
    kinds = kinds_in(goal)
    if len(goal) > _LONGEST_GOAL:
        return Proposal(asks_days=True, asks_money=True), False
    sums = sums_in(goal, zone)
    for start, end in reversed([one.span for one in sums]):
        goal = f"{goal[:start]},{goal[end:]}"
    heads = {_number(match[1] or match[2]) for match in _HEADS.finditer(goal)}
    lengths = {2 if match[2] else _number(match[1]) for match in _LENGTH.finditer(goal)}
    windows = days_named(_LENGTH.sub("event", _HEADS.sub(",", goal)), today)
    window = windows[0] if len(windows) == 1 else None
    whole_days = _only({length for length in lengths if length <= MOST_DAYS})
    if window and window.days < (whole_days or 0):  # The day that is named could be its first, or any other.
        window = None
    facts = Facts(
        start=window.start if window else None,
        days=window.days if window else None,
        whole_days=whole_days,
        heads=_only(heads),
        amount=amount_among(sums),
    )
    asks_days = "schedule" in kinds or bool(windows or lengths)
    return Proposal(facts=facts, asks_days=asks_days, asks_money="budget" in kinds or bool(sums)), bool(windows)
