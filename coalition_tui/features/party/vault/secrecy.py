"""Keeping secret values out of all that leaves the vault."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from coalition_tui.features.party.shapes import HIDDEN, Fact, Note, Report
from coalition_tui.features.party.vault.curator import plain, wording


def reports_of(fact: Fact) -> list[Report]:
    return [plain(fact), *fact.also, *fact.rivals, *fact.history]


def secret_values(note: Note) -> Iterator[str]:
    """Where the value that stands is secret, so is every other value of that field."""
    for fact in note.facts.values():
        yield from (report.value for report in reports_of(fact) if fact.secret or report.secret)


def with_secret(fact: Fact, report: Report) -> Fact:
    """Every report of that value becomes secret."""

    def marked(one: Any) -> Any:
        return one.but(secret=True) if wording(one) == wording(report) else one

    others = {key: list(map(marked, getattr(fact, key))) for key in ("also", "rivals", "history")}
    same: Fact = marked(fact)
    return same.but(**others)


def without_secrets(note: Note) -> Note:
    return note.but(facts={field: _public_part(fact) for field, fact in note.facts.items()})


def _public_part(fact: Fact) -> Fact:
    """Who agrees with a secret would tell a reporter whether its guess was right, so nothing of one is left."""
    if fact.secret:
        return Fact(value=HIDDEN, secret=True)
    return fact.but(
        **{key: [one for one in getattr(fact, key) if not one.secret] for key in ("also", "rivals", "history")}
    )


class Blackout:
    """Covers known secrets where prose or another fact repeats them. One that could be any word is left."""

    def __init__(self, values: Iterable[str]) -> None:
        self.values = frozenset(value for value in values if len(value) >= (4 if re.search(r"\d", value) else 6))
        spelled = (r"\s*".join(map(re.escape, value.split())) for value in sorted(self.values, key=len, reverse=True))
        self._pattern = re.compile(rf"(?<![0-9a-z])(?:{'|'.join(spelled)})(?![0-9a-z])", re.IGNORECASE)

    def over(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self.values else text

    def over_values(self, note: Note) -> Note:
        def covered(one: Any) -> Any:
            return one.but(value=self.over(one.value))

        facts = {}
        for field, fact in without_secrets(note).facts.items():
            others = {key: list(map(covered, getattr(fact, key))) for key in ("also", "rivals", "history")}
            facts[field] = covered(fact).but(**others)
        return note.but(facts=facts)
