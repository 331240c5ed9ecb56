"""The needs that plain rules propose for a goal. The owner sees and corrects them before any counts."""

import re

from coalition_tui.features.table.charter import Facts
from coalition_tui.features.table.reading.occasions import is_a_journey, occasion_of
from coalition_tui.features.table.shapes import AnsweredNeed, NeedKind
from coalition_tui.protocol.text import one_line

_SIGNS: list[tuple[NeedKind, str, str]] = [
    ("place", r"venue|restaurant|hotel|place|where", "Find a place"),
    ("schedule", r"meet|meeting|call|schedule|when", "Pick a time"),
    ("budget", r"budget|costs?", "Split the budget"),
    ("draft", r"announce\w*|write|post|e-?mail|notes|letter|draft|blog|report|proposal|speech", "Write the draft"),
    ("list", r"list|checklist|shopping|pack|ship|launch|release|agenda|move|migrate", "Make the checklist"),
]
_WRITING = "write|draft|document|summari[sz]e|announce"
_CODING = "fix|add|build|debug|deploy|implement|investigate|migrate|refactor|remove|rename|review|test|update|upgrade"
_WORK = f"{_WRITING}|{_CODING}"
_ERRANDS = "ask|book|buy|call|check|clean|find|freeze|invite|merge|order|pack|pay|plan|publish|run|send|ship|tag|tell"
_DEEDS = f"{_WORK}|{_ERRANDS}"
_JOINT = r"(?:[,;]|\band\b|\bthen\b|\s)*(?:[,;]|\band\b|\bthen\b)\s+"
_BETWEEN_DEEDS = re.compile(rf"{_JOINT}(?=(?:{_DEEDS})\s)", re.I)
_BETWEEN_ITEMS = re.compile(r"\s*[,;]\s+(?:(?:and|then|und|dann) )*|\s*\n\s*(?:[-*] |\d[.)] )?|(?:^| )\d[.)] ")
_LAST_TWO_ITEMS = re.compile(r" (?:and|und) (?:then |dann )?")
_BEFORE_A_LIST = re.compile(r":\s|\n")
_MOST_NEEDS = 6


def without_its_list(goal: str) -> str:
    return _BEFORE_A_LIST.split(goal, maxsplit=1)[0]


def is_a_deed(words: str) -> bool:
    return re.match(rf"\s*(?:{_DEEDS})\s", words, re.I) is not None


def steps_in(goal: str) -> list[str]:
    """The steps of a goal that is work: a list after a colon, or deeds that follow each other."""
    if occasion_of(goal):
        return []
    listed = goal[len(without_its_list(goal)) :].lstrip(":")
    items = [item for item in _BETWEEN_ITEMS.split(listed.rstrip(". ")) if item.strip()]
    if items and "\n" not in listed:
        last_two = _LAST_TWO_ITEMS.split(items[-1], maxsplit=1)
        is_one_deed = is_a_deed(last_two[0]) and " " not in last_two[-1]  # Deploy to staging and production.
        if not is_one_deed:
            items[-1:] = last_two
    if len(items) > 1:
        return [item.strip() for item in items]
    deeds = _BETWEEN_DEEDS.split(one_line(goal))
    begins_with = _DEEDS if len(deeds) > 1 else _WORK
    if re.match(rf"\s*(?:{begins_with})\s", goal, re.I):
        return deeds
    return []


def _with_its_deeds(needs: list[AnsweredNeed], goal: str) -> list[AnsweredNeed]:
    """Those that a gathering's goal lists, such as buying a cake."""
    deeds = [
        deed for clause in re.split(r"[,;:]\s", goal)[1:] if is_a_deed(clause) for deed in _BETWEEN_DEEDS.split(clause)
    ]
    room = _MOST_NEEDS - len(needs)
    fitting = [*deeds[: room - 1], ", ".join(deeds[room - 1 :])]
    return [*needs, *map(job, filter(None, fitting))]


def kinds_in(goal: str) -> dict[NeedKind, str]:
    """Each with its title."""
    found = {kind: title for kind, signs, title in _SIGNS if re.search(rf"\b(?:{signs})\b", goal, re.I)}
    if occasion_of(goal):
        return found | {"place": "Find a place", "schedule": "Pick a time", "draft": "Write the invitation"}
    return found


def read_needs(goal: str, facts: Facts) -> list[AnsweredNeed]:
    """Nothing, if the goal does not tell what it takes."""
    if steps := steps_in(goal):
        return needs_for(steps, in_turn=without_its_list(goal) != goal)
    found = kinds_in(goal)
    signed = {"schedule": facts.start, "budget": facts.amount}
    titles = {kind: found.get(kind, title) for kind, _, title in _SIGNS if kind in found or signed.get(kind)}
    needs = [AnsweredNeed(kind=kind, title=title) for kind, title in titles.items()]
    if is_a_journey(goal):
        return _with_its_deeds(_for_a_journey([need for need in needs if need.kind == "budget"]), goal)
    if occasion_of(goal):
        return _with_its_deeds(in_order(needs), goal)
    if len(needs) == 1 and needs[0].kind != "schedule":
        needs.append(job(goal))
    return in_order(needs)


def _for_a_journey(budget: list[AnsweredNeed]) -> list[AnsweredNeed]:
    return [
        AnsweredNeed(kind="place", title="Find lodging"),
        AnsweredNeed(kind="schedule", title="Pick the days"),
        AnsweredNeed(kind="task", title="Arrange the travel"),
        AnsweredNeed(kind="list", title="Choose what to do", search=True),
        *budget,
    ]


def needs_for(steps: list[str], *, in_turn: bool) -> list[AnsweredNeed]:
    """The last need takes the steps for which there is no room."""
    last = ", ".join(steps[_MOST_NEEDS - 1 :])
    needs = [job(words) for words in filter(None, [*steps[: _MOST_NEEDS - 1], last])]
    if in_turn:
        return [need.replace(after=[f"n{at}"] if at else []) for at, need in enumerate(needs)]
    return in_order(needs)


def job(words: str) -> AnsweredNeed:
    title = one_line(words, 120).rstrip(".") or "Carry it out"
    kind: NeedKind = "draft" if re.match(rf"(?:{_WRITING})\s", title, re.I) else "task"
    return AnsweredNeed(kind=kind, title=title[0].upper() + title[1:])


def in_order(needs: list[AnsweredNeed]) -> list[AnsweredNeed]:
    """Where no need says what it waits for, a text waits for what it will tell of."""
    if any(need.after for need in needs):
        return needs
    told_of = [f"n{number}" for number, need in enumerate(needs, 1) if need.kind not in ("draft", "list")]
    return [need.replace(after=told_of) if need.kind == "draft" else need for need in needs]
