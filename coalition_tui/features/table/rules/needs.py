"""The needs that plain rules propose for a goal in English. The owner sees and corrects them before any counts."""

import re

from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.shapes import NeedKind, NewNeed
from coalition_tui.protocol.text import one_line

_GATHERING = r"dinner|lunch|breakfast|brunch|drinks|party|picnic|offsite|retreat|trip|outing|workshop|meetup|wedding"
_SIGNS: list[tuple[NeedKind, str, str]] = [
    ("place", rf"{_GATHERING}|venue|restaurant|hotel|place|where", "Find a place"),
    ("schedule", rf"{_GATHERING}|meet|meeting|call|schedule|when", "Pick a time"),
    ("budget", r"budget|costs?", "Split the budget"),
    ("draft", _GATHERING, "Write the invitation"),
    ("draft", r"announce\w*|write|post|e-?mail|notes|letter|draft|blog|report|proposal|speech", "Write the draft"),
    ("list", r"list|checklist|shopping|pack|ship|launch|release|agenda|move|migrate", "Make the checklist"),
]
_WRITING = "write|draft|document|summari[sz]e|announce"
_WORK = f"{_WRITING}|fix|add|build|debug|deploy|implement|investigate|refactor|remove|rename|review|test|update|upgrade"
_BETWEEN_JOBS = re.compile(rf"(?:[,;]|\band\b|\bthen\b|\s)*(?:[,;]|\band\b|\bthen\b)\s+(?=(?:{_WORK})\s)", re.I)
_MOST_NEEDS = 6


def is_work(goal: str) -> bool:
    """Its dates and sums are then about the work, as in "fix the $5 discount", and no facts of the charter."""
    is_a_gathering = re.search(rf"\b(?:{_GATHERING})\b", goal, re.I)
    return not is_a_gathering and re.match(rf"\s*(?:{_WORK})\s", goal, re.I) is not None


def kinds_in(goal: str) -> dict[NeedKind, str]:
    """Each with its title."""
    return {kind: title for kind, signs, title in _SIGNS if re.search(rf"\b(?:{signs})\b", goal, re.I)}


def read_needs(charter: Charter) -> list[NewNeed]:
    if is_work(charter.goal):
        jobs = _BETWEEN_JOBS.split(one_line(charter.goal), maxsplit=_MOST_NEEDS - 1)
        return in_order([_job(words) for words in jobs])
    found = kinds_in(charter.goal)
    # A charter without a zone always has days, whether or not the goal names any.
    signed = {"schedule": charter.start and charter.time_zone, "budget": charter.amount}
    titles = {kind: found.get(kind, title) for kind, _, title in _SIGNS if kind in found or signed.get(kind)}
    needs = [NewNeed(kind=kind, title=title) for kind, title in titles.items()]
    return in_order(needs if len(needs) > 1 else [*needs, _job(charter.goal)])


def _job(words: str) -> NewNeed:
    title = one_line(words, 120).rstrip(".") or "Carry it out"
    kind: NeedKind = "draft" if re.match(rf"(?:{_WRITING})\s", title, re.I) else "task"
    return NewNeed(kind=kind, title=title[0].upper() + title[1:])


def in_order(needs: list[NewNeed]) -> list[NewNeed]:
    """Where no need says what it waits for, a text waits for what it will tell of."""
    if any(need.after for need in needs):
        return needs
    told_of = [f"n{number}" for number, need in enumerate(needs, 1) if need.kind not in ("draft", "list")]
    return [need.replace(after=told_of) if need.kind == "draft" else need for need in needs]
