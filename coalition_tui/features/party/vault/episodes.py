"""An episode's way from the inbox to the chronicle.

Its facts go into their notes first, each marked with where the episode will lie, and only then is it
moved. After a crash in between it is still in the inbox, and what it had written is recognised.
"""

import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath

from coalition_tui.features.party.shapes import NewFact, Report, Verdict
from coalition_tui.features.party.vault import documents, notes
from coalition_tui.features.party.vault.curator import moment
from coalition_tui.features.party.vault.documents import Episode
from coalition_tui.features.party.vault.editing import new_head
from coalition_tui.features.party.vault.index import top_folder
from coalition_tui.features.party.vault.pages import read_page, unlinked
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.local.home import read_if_there, write_atomically
from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError


class ReadFact(NewFact):
    """A fact that a model read out of free text, with its suggestions for a note that is new."""

    type: str = ""
    tags: list[str] = []


def write(vault: Vault, author: str, voice: str, text: str, about: list[str], fact: NewFact | None) -> str:
    """Put a report into the inbox. The front matter is the host's: the text cannot add to it."""
    for name in (*about, *([fact.note] if fact else [])):
        notes.check_open_to(vault, author, name)
    at = clock.now()
    stem = f"{at[:19].replace(':', '')}-{secrets.token_hex(3)}"
    head = {"agent": author, "voice": voice, "at": at, "about": [f"[[{unlinked(name)}]]" for name in about] or None}
    name = vault.inside(vault.free_name(f"inbox/{author}", stem), folder="inbox")
    vault.edit(
        name, lambda page: (new_head(head | (fact.wire() if fact else {})), None), body=f"{text}\n" if text else ""
    )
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
        if isinstance(vault.index.entries[name].content, Episode) and not documents.is_secret(page):
            return documents.read_episode(page)
    raise CoalitionError("not_found", "That episode is not waiting in the inbox any more.")


def consolidate(vault: Vault, episode: Episode, read: Sequence[ReadFact] = ()) -> list[Verdict]:
    if open_episode(vault, episode.name) != episode:
        raise CoalitionError("conflict", f"{episode.name} was edited meanwhile, and stays for the next sleep.")
    curator = vault.curator()
    config = vault.config()
    author = episode.author(vault.people())
    source = PurePosixPath(episode.name)
    target = vault.free_name("/".join(["chronicle", *source.parts[1:-1]]), source.stem)
    vault.inside(target, folder="chronicle")
    at = episode.at or clock.stamp(datetime.fromtimestamp((vault.root / episode.name).stat().st_mtime, UTC))
    sheet = None if episode.voice else curator.sheets.get(author)
    own_domains = sheet.authority if sheet else []
    single = []
    if episode.fact:  # A file may hold more than a request may, so it is not validated as one.
        note, field, value = episode.fact
        single = [ReadFact.model_construct(note=note, field=field, value=value)]
    facts = [*single, *_read_once(vault, episode, read)]
    verdicts = []
    for name in (*episode.about, *(fact.note for fact in facts)):
        notes.check_open_to(vault, author, name)
    for fact in facts:
        suggested = [
            domain for domain in config.domains if domain.casefold() in {t.lstrip("#").casefold() for t in fact.tags}
        ]
        known_type = fact.type.lower() if fact.type.lower() in config.folders else ""
        subject = notes.Subject(fact.note, suggested or own_domains, known_type)
        report = Report(value=fact.value.strip(), by=author, at=at, src=notes.link_to(target), voice=episode.voice)
        verdicts.append(notes.record(vault, curator, subject, fact.field.strip(), report))
    for name in episode.about:
        notes.link(vault, notes.Subject(name, own_domains), target)
    vault.move(episode.name, target)
    (vault.root / _READING).unlink(missing_ok=True)
    return verdicts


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


def report_fact(
    vault: Vault, author: str, voice: str, fact: NewFact, text: str = "", about: Sequence[str] = ()
) -> Verdict:
    """Write a single fact's episode and judge it at once."""
    name = write(vault, author, voice, text, list(about), fact)
    try:
        return consolidate(vault, open_episode(vault, name))[0]
    except CoalitionError as error:
        raise CoalitionError(error.code, f"{error.message} The report is kept as {name}, for the next sleep.") from None
