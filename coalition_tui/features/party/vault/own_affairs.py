"""Questions about the party itself, which no note answers: who does what, what is disputed, and what has changed."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from coalition_tui.features.party.shapes import Sheet
from coalition_tui.features.party.vault.overview import changes, overview
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line

_MOST_OF_A_KIND = 12
_DAYS_BACK = {"today": 0, "yesterday": 1}
_A_WEEK = 7


def answers_about_the_party(vault: Vault, question: str) -> list[str]:
    """None holds a secret."""
    stems = vault.engine.stems_in
    asked = vault.engine.stems_asked(question)
    lines = list(_members(vault, question))[:_MOST_OF_A_KIND]
    if asked & stems("disputed conflict contested disagree disagreement"):
        lines += list(_disputes(vault))[:_MOST_OF_A_KIND] or ["Nothing is in dispute."]
    when = stems("today yesterday week recently lately")
    if asked & stems("changed new happened updated") and asked <= stems("changed new happened updated vault") | when:
        days_back = next((days for word, days in _DAYS_BACK.items() if word in question.lower()), _A_WEEK)
        lines += list(_changes(vault, days_back))[:_MOST_OF_A_KIND] or ["Nothing has changed in that time."]
    return [one_line(vault.index.blackout.over(line), 300) for line in lines]


def _members(vault: Vault, question: str) -> Iterator[str]:
    stems = vault.engine.stems_in
    asked = vault.engine.stems_asked(question)
    asks_who = "who" in stems(question)
    for sheet in vault.sheets().values():
        is_named = any(stems(name) <= asked for name in (sheet.id, sheet.title) if stems(name))
        fits = asks_who and asked & stems(" ".join([sheet.lane, *sheet.authority, "party member"]))
        if is_named or fits:
            yield _member_line(sheet)


def _member_line(sheet: Sheet) -> str:
    title = f" ({sheet.title})" if sheet.title not in ("", sheet.id) else ""
    state = "has retired" if sheet.retired else "is a member"
    authority = ", ".join(sheet.authority) or "nothing"
    return f"{sheet.id}{title} {state}, with authority over {authority}. Its lane: {sheet.lane or 'not given'}"


def _disputes(vault: Vault) -> Iterator[str]:
    for one in overview(vault, is_the_person=False).disputes:
        yield f"In dispute: {one.note}, {one.field}: {' or '.join(side[0].value for side in one.sides)}"


def _changes(vault: Vault, days_back: int) -> Iterator[str]:
    midnight = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    for change in changes(vault, clock.stamp(midnight - timedelta(days=days_back))).changes:
        yield f"Changed on {change.at[:10]}: {change.text}" + (f", by {change.by}" if change.by else "")
