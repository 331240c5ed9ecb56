"""Choosing the few facts and episodes that go into an agent's prompt. None holds a secret."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from coalition_tui.features.party.shapes import HIDDEN, Note
from coalition_tui.features.party.vault import lookup
from coalition_tui.features.party.vault.curator import moment
from coalition_tui.features.party.vault.files.documents import Episode
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.text import one_line

_NOTES = 8
_MOST_LINES = 8
_MOST_CHARACTERS = 2000
_ONE_VALUE = 400
_PERSONS_WORD = "the person's word"


class Scope(NamedTuple):
    """What belongs to the agent's project, if its room has a party of its own, and what to another's."""

    domain: str | None
    other_domains: Collection[str]
    members: Collection[str]


class _Memory(NamedTuple):
    """A fact or an episode, and what speaks for it."""

    shared_words: int
    is_persons: bool
    at: float
    line: dict[str, str]


def has_a_party(vault: Vault) -> bool:
    return bool(vault.index.entries or vault.sheet_files())


def recall(vault: Vault, order: str, scope: Scope) -> list[dict[str, str]]:
    """First what shares words with the order. The project's own fill the rest: the person's, then the newest."""
    asked = vault.engine.stems_asked(order)
    memories = [*_facts(vault, order, asked, scope), *_episodes(vault, order, asked, scope)]
    memories.sort(key=lambda memory: memory[:3], reverse=True)
    lines = []
    space = _MOST_CHARACTERS
    for memory in memories[:_MOST_LINES]:
        space -= len(str(memory.line))
        if space >= 0:
            lines.append(memory.line)
    return lines


def _facts(vault: Vault, order: str, asked: set[str], scope: Scope) -> Iterator[_Memory]:
    curator = vault.curator()
    entries = vault.index.entries
    notes = {
        path: entry.content for path, entry in entries.items() if isinstance(entry.content, Note) and not entry.secret
    }
    of_the_project = [path for path, note in notes.items() if scope.domain in note.tags]
    found = [
        path
        for path in vault.engine.best("note", order, _NOTES)
        if set(notes[path].tags).isdisjoint(scope.other_domains)
    ]
    for path in dict.fromkeys([*found, *of_the_project]):
        note = lookup.public_note(vault, curator, path)
        for field, fact in note.facts.items():
            shared = len(asked & vault.engine.stems_in(f"{note.name} {field} {fact.value}"))
            is_told = not fact.secret and fact.value != HIDDEN and fact.status != "retconned"
            if is_told and (shared or path in of_the_project):
                is_persons = curator.is_persons(fact)
                standing: str = _PERSONS_WORD if is_persons else fact.status
                if curator.in_dispute(fact):
                    standing = "disputed"
                about = one_line(vault.index.blackout.over(f"{note.name}, {field}"), 120)
                line = {"about": about, "value": _without_credentials(field, fact.value), "standing": standing}
                yield _Memory(shared, is_persons, moment(fact.at) or 0, line | {"by": fact.by or vault.human()})


def _without_credentials(field: str, value: str) -> str:
    """Also those that nobody has marked as secret. A field's name can tell that its value is one."""
    named = f"{'_'.join(field.split())}="
    return one_line(masked(named + value).removeprefix(named), _ONE_VALUE)


def _episodes(vault: Vault, order: str, asked: set[str], scope: Scope) -> Iterator[_Memory]:
    people = vault.people()
    found = set(vault.engine.best("episode", order, _NOTES))
    for path, entry in vault.index.entries.items():
        episode = entry.content
        if not isinstance(episode, Episode) or entry.secret or not episode.text:
            continue
        author = episode.author(people)
        is_a_members = author in scope.members
        is_of_the_project = scope.domain is not None and is_a_members and author not in people
        if is_of_the_project or (path in found and is_a_members):
            text = one_line(masked(vault.index.blackout.over(episode.text)), _ONE_VALUE)
            line = {"text": text, "standing": "an account, not checked", "by": author}
            yield _Memory(len(asked & vault.engine.stems_in(text)), False, moment(episode.at) or 0, line)
