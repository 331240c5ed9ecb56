"""A person's brief, and the offers that plain rules make from its fields."""

import re

from coalition_tui.features.table.shapes import Need, NeedKind, Terms, Wishes
from coalition_tui.protocol.parsing.words import index_terms

QUESTIONS = [
    "How many minutes can you give to this in all?",
    "Which needs would you like to take?",
    "Which needs can you not do?",
]
"""The three fields as questions, for a program that sends `answers`."""

_USUAL_MINUTES: dict[NeedKind, int] = {"place": 20, "schedule": 10, "budget": 15, "list": 15, "draft": 30, "task": 30}
_DURATION = re.compile(r"(?:(\d{1,3}(?:[.,]\d\d?)?) ?(?:h|hrs?|hours?))? ?(?:(\d{1,5}) ?(?:m|mins?|minutes?)?)?", re.I)
_JOINING_WORDS = {"the", "and", "or"}


def minutes_of(text: str) -> int | None:
    """Of a text that is a length of time and nothing else: 90, 45 min, 1,5 h or 1 h 30."""
    match = _DURATION.fullmatch(text.strip())
    if not (match and match[0]):
        return None
    hours = float((match[1] or "0").replace(",", "."))
    return round(hours * 60) + int(match[2] or 0)


def needs_listed(needs: list[Need], text: str) -> list[str]:
    """Of a text that lists needs and says nothing else. Each is named by its id, its kind or words of its title."""
    names = {need.id: {need.id, need.kind, *index_terms(need.title)} for need in needs}
    owners = [[need for need in names if word in names[need]] for word in set(index_terms(text)) - _JOINING_WORDS]
    if not all(owners):
        return []
    return [need for need in names if [need] in owners]


def wishes_in(needs: list[Need], answers: dict[str, str]) -> Wishes:
    """An answer that is not plainly a field's value stays free words."""
    minutes, take, refuse = (answers.get(question, "") for question in QUESTIONS)
    return Wishes(minutes=minutes_of(minutes), take=needs_listed(needs, take), refuse=needs_listed(needs, refuse))


def person_offers(needs: list[Need], wishes: Wishes) -> list[Terms]:
    """On all that they did not refuse, for as long as their time lasts. What they would take shares it first."""
    open_to = [need for need in needs if need.id not in wishes.refuse]
    taken = [need for need in open_to if need.id in wishes.take]
    if wishes.minutes is None:
        left = sum(_USUAL_MINUTES.values()) * len(needs)
    else:
        left = wishes.minutes
    offers = []
    for number, need in enumerate(taken):
        if minutes := min(_USUAL_MINUTES[need.kind], left // (len(taken) - number)):
            offers.append(Terms(need=need.id, minutes=minutes, effort="low", fit=3))
            left -= minutes
    for need in open_to:
        if need not in taken and _USUAL_MINUTES[need.kind] <= left:
            offers.append(Terms(need=need.id, minutes=_USUAL_MINUTES[need.kind], fit=1))
            left -= _USUAL_MINUTES[need.kind]
    return offers


def helper_offers(needs: list[Need], specialty: NeedKind) -> list[Terms]:
    return [Terms(need=need.id, minutes=5, effort="low") for need in needs if need.kind == specialty]
