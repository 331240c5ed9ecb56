"""An episode's way from the inbox to the chronicle.

Its facts go into their notes first, each marked with where the episode will lie, and only then is it
moved. After a crash in between it is still in the inbox, and what it had written is recognised.
"""

import json
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from coalition_tui.features.party.shapes import NewFact, Report, Sheet, Verdict
from coalition_tui.features.party.vault import notes
from coalition_tui.features.party.vault.curator import Curator, moment
from coalition_tui.features.party.vault.files import documents
from coalition_tui.features.party.vault.files.documents import Episode
from coalition_tui.features.party.vault.files.editing import new_head
from coalition_tui.features.party.vault.files.pages import link_to, read_page, unlinked
from coalition_tui.features.party.vault.index import top_folder
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.local.home import read_if_there, write_atomically
from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError


class ReadFact(NewFact):
    """A fact with its suggestions for a note that is new."""

    type: str = ""
    tags: list[str] = []


class Told(NamedTuple):
    """What a reporter says. `type` and `tags` are for a note that is new."""

    text: str = ""
    about: Sequence[str] = ()
    fact: NewFact | None = None
    secret: bool = False
    type: str = ""
    tags: Sequence[str] = ()


def write(vault: Vault, author: str, voice: str, told: Told) -> str:
    """Put a report into the inbox. The front matter is the host's: the text cannot add to it."""
    fact = told.fact
    for name in (*told.about, *([fact.note] if fact else [])):
        notes.check_open_to(vault, author, name)
    secret: bool | str | None = told.secret or None
    if fact and (fact.secret or notes.is_secret_field(vault, notes.Subject(fact.note, [], told.type), fact.field)):
        secret = documents.SECRET_FACT
    at = clock.now()
    head = {
        "agent": author,
        "voice": voice,
        "at": at,
        "about": [f"[[{unlinked(name)}]]" for name in told.about] or None,
        "secret": secret,
        "note_type": told.type,
        "note_tags": list(told.tags) or None,
        **(fact.model_dump(include={"note", "field", "value"}) if fact else {}),
    }
    stem = f"{at[:19].replace(':', '')}-{secrets.token_hex(3)}"
    name = vault.inside(vault.free_name(f"inbox/{author}", stem), folder="inbox")
    vault.edit(name, lambda page: (new_head(head), None), body=f"{told.text}\n" if told.text else "")
    return name


def waiting(vault: Vault) -> list[str]:
    """The episodes that `sleep` will take, oldest first. Secret ones and introductions are not among them."""
    found = [
        (moment(entry.content.at) or entry.signature[0] / 1e9, name)
        for name, entry in vault.index.entries.items()
        if isinstance(entry.content, Episode) and top_folder(name) == "inbox"
    ]
    return [name for _, name in sorted(found)]


def open_episode(vault: Vault, name: str) -> Episode:
    """Read from its file again: it may have been marked secret a moment ago."""
    if top_folder(name) == "inbox" and name in vault.index.entries:
        page = read_page(vault.root, name)
        may_be_judged = not documents.is_secret(page) or page.text("secret") == documents.SECRET_FACT
        if isinstance(vault.index.entries[name].content, Episode) and may_be_judged:
            return documents.read_episode(page)
    raise CoalitionError("not_found", "That episode is not waiting in the inbox any more.")


def consolidate(vault: Vault, episode: Episode, read: Sequence[ReadFact] = ()) -> list[Verdict]:
    if open_episode(vault, episode.name) != episode:
        raise CoalitionError("conflict", f"{episode.name} was edited meanwhile, and stays for the next sleep.")
    curator = vault.curator()
    author = episode.author(vault.people())
    source = PurePosixPath(episode.name)
    target = vault.free_name("/".join(["chronicle", *source.parts[1:-1]]), source.stem)
    vault.inside(target, folder="chronicle")
    at = episode.at or clock.stamp(datetime.fromtimestamp((vault.root / episode.name).stat().st_mtime, UTC))
    sheet = None if episode.voice else curator.sheets.get(author)
    facts = [fact.replace(**_known_only(vault, fact)) for fact in _read_once(vault, episode, read)]
    if episode.fact:  # A file may hold more than a request may, so it is not validated as one.
        note, field, value = episode.fact
        facts.insert(
            0, ReadFact.model_construct(note=note, field=field, value=value, type=episode.type, tags=episode.tags)
        )
    for name in (*episode.about, *(fact.note for fact in facts)):
        notes.check_open_to(vault, author, name)
    verdicts = []
    for fact in facts:
        subject = _subject(curator, sheet, fact.note, fact.type, fact.tags)
        secret = episode.secret or fact.secret or notes.is_secret_field(vault, subject, fact.field)
        report = Report(
            value=fact.value.strip(), by=author, at=at, src=link_to(target), voice=episode.voice, secret=secret
        )
        verdicts.append(notes.record(vault, curator, subject, fact.field.strip(), report))
    for name in episode.about:
        notes.link(vault, _subject(curator, sheet, name, episode.type, episode.tags), target)
    vault.move(episode.name, target)
    (vault.root / _READING).unlink(missing_ok=True)
    return verdicts


def _known_only(vault: Vault, fact: ReadFact) -> dict[str, Any]:
    """A model's suggestions count only where the config names them."""
    config = vault.config()
    suggested = {tag.lstrip("#").casefold() for tag in fact.tags}
    tags = [domain for domain in config.domains if domain.casefold() in suggested]
    return {"tags": tags, "type": fact.type if fact.type.lower() in config.folders else ""}


def _subject(curator: Curator, sheet: Sheet | None, name: str, kind: str, tags: Sequence[str]) -> notes.Subject:
    """A new note is in its reporter's domains, unless it is put in another member's. Then it is in theirs alone."""
    words = list(
        dict.fromkeys(word.lstrip("#") for tag in tags for word in re.split(r"[\s,;]+", tag) if word.lstrip("#"))
    )
    own = {domain.casefold() for domain in sheet.authority} if sheet else set()
    others = {domain.casefold() for one in curator.sheets.values() for domain in one.authority} - own
    if others.isdisjoint(word.casefold() for word in (kind, *words)):
        return notes.Subject(name, words or (sheet.authority if sheet else []), kind.lower())
    kept = [word for word in words if word.casefold() not in own]
    return notes.Subject(name, kept, "" if kind.casefold() in own else kind.lower())


_READING = "_hippo/.reading.json"


def _read_once(vault: Vault, episode: Episode, read: Sequence[ReadFact]) -> Sequence[ReadFact]:
    """Asked again after a crash, a model could word the same facts differently. So its first reading is kept."""
    saved = json.loads(read_if_there(vault.root / _READING) or "{}")
    if saved.get("episode") == [episode.name, episode.text]:
        return [ReadFact(**fact) for fact in saved["facts"]]
    if read:
        reading = {"episode": [episode.name, episode.text], "facts": [fact.wire() for fact in read]}
        write_atomically(vault.root / _READING, json.dumps(reading))
    return read


def report_fact(vault: Vault, author: str, voice: str, told: Told) -> Verdict:
    """Write a single fact's episode and judge it at once."""
    name = write(vault, author, voice, told)
    try:
        return consolidate(vault, open_episode(vault, name))[0]
    except CoalitionError as error:
        raise CoalitionError(error.code, f"{error.message} The report is kept as {name}, for the next sleep.") from None
