"""Keeping secret values out of all that leaves the vault."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import Any

from coalition_tui.features.party.shapes import HIDDEN, Fact, Note, Report
from coalition_tui.features.party.vault.curator import plain, wording

_LONG = 6


def reports_of(fact: Fact) -> list[Report]:
    return [plain(fact), *fact.also, *fact.rivals, *fact.history]


def secret_values(note: Note, *, with_rumors: bool = True) -> Iterator[str]:
    """Where the value that stands is secret, so is every other value of that field."""
    for fact in note.facts.values():
        if with_rumors:
            yield from (report.value for report in reports_of(fact) if fact.secret or report.secret)
        elif fact.secret and fact.status != "rumor":
            yield fact.value


def with_secret(fact: Fact, report: Report) -> Fact:
    """Every report of that value becomes secret."""

    def marked(one: Any) -> Any:
        if wording(one) == wording(report):
            return one.replace(secret=True)
        return one

    others = {key: list(map(marked, getattr(fact, key))) for key in ("also", "rivals", "history")}
    same: Fact = marked(fact)
    return same.replace(**others)


def without_secrets(note: Note) -> Note:
    return note.replace(facts={field: _public_part(fact) for field, fact in note.facts.items()})


def _public_part(fact: Fact) -> Fact:
    """Who agrees with a secret would tell a reporter whether its guess was right, so nothing of one is left."""
    if fact.secret:
        return Fact(value=HIDDEN, secret=True)
    return fact.replace(
        **{key: [one for one in getattr(fact, key) if not one.secret] for key in ("also", "rivals", "history")}
    )


def _could_be_any_word(value: str) -> bool:
    return len(value) < (4 if re.search(r"\d", value) else _LONG)


def _pattern_for(value: str) -> str:
    if len(value) < _LONG:  # It is not found inside a date or a time.
        return rf"(?<!\d[-:/.]){re.escape(value)}(?![-:/.]\d)"
    is_a_number = bool(re.search(r"\d{4}", value))  # People group those in many ways.
    parts = re.sub(r"[\s-]", "", value) if is_a_number else value.split()
    return r"[\s-]*".join(map(re.escape, parts))


class Blackout:
    """Covers known secrets where prose or another fact repeats them."""

    def __init__(self, values: Iterable[str], beyond_rumor: "Blackout | None" = None) -> None:
        """Only `beyond_rumor` covers canon, or any stranger could hide a fact by calling its value a secret."""
        self.values = frozenset(filterfalse(_could_be_any_word, values))
        self._for_canon = beyond_rumor or self
        spelled = map(_pattern_for, sorted(self.values, key=len, reverse=True))
        self._pattern = re.compile(rf"(?<![0-9a-z])(?:{'|'.join(spelled)})(?![0-9a-z])", re.IGNORECASE)

    def over(self, text: str) -> str:
        if self.values:
            return self._pattern.sub(HIDDEN, text)
        return text

    def over_values(self, note: Note) -> Note:
        def covered(one: Any) -> Any:
            return one.replace(value=self.over(one.value))

        facts = {}
        for field, fact in without_secrets(note).facts.items():
            others = {key: list(map(covered, getattr(fact, key))) for key in ("also", "rivals", "history")}
            blackout = self._for_canon if fact.status == "canon" else self
            facts[field] = fact.replace(value=blackout.over(fact.value), **others)
        return note.replace(facts=facts)
