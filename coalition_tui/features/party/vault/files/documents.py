"""What each kind of file in a vault means."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from coalition_tui.features.party.shapes import Note, Report, Sheet, Stranger
from coalition_tui.features.party.vault.files.config import Config
from coalition_tui.features.party.vault.files.facts import read_fact, reports_under
from coalition_tui.features.party.vault.files.pages import Page, as_text, is_yes, unlinked
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import RESERVED, is_id

HANDBOOK = "HANDBOOK.md"
INTRODUCTION = "introduction.md"
OWN_FOLDERS = ("_hippo", "party", "inbox", "chronicle", "disputes")
MERGED = "chronicle/_merged"
UNKNOWN = "unknown"
MAYBE_SAME = "maybe_same_as"
SECRET_FACT = "fact"
"""As an episode's `secret`: it is shown to nobody, but its fact is judged like any other."""


# They are shown in another way, or are only bookkeeping.
_NOT_AMONG_PROPERTIES = ("facts", "title", "episodes", "secret", "confidential", MAYBE_SAME)


def _says_secret(properties: dict[str, Any]) -> bool:
    return is_yes(properties.get("secret")) or is_yes(properties.get("confidential"))


def read_sheet(page: Page) -> Sheet:
    agent = PurePosixPath(page.name).stem.lower()
    if not is_id(agent) or agent in RESERVED:
        raise CoalitionError("bad_file", f"{page.name}, line 1: the file's name must be an id that an agent may have.")
    texts = {key: page.text(key) for key in ("title", "lane", "host")}
    return Sheet(id=agent, **texts, authority=page.tags("authority"), retired=page.flag("retired"))


def read_note(page: Page, config: Config | None = None) -> Note:
    entries = page.properties.get("facts") or {}
    if not isinstance(entries, dict):
        raise page.wrong("facts", "facts must be a map from each field to its value")
    facts = {field: read_fact(page, field, entry) for field, entry in entries.items()}
    tags = [part for tag in (*page.tags("tags"), *page.tags("tag")) for part in dict.fromkeys([tag, *tag.split()])]
    note = Note(
        name=page.text("title") or PurePosixPath(page.name).stem, path=page.name, type=page.text("type"), tags=tags
    )
    always_secret = {field for field in facts if config and config.is_secret(note, field)}
    facts |= {field: facts[field].replace(secret=True) for field in always_secret}
    return note.replace(facts={field: fact for field, fact in facts.items() if fact.value})


def other_properties(page: Page) -> dict[str, str]:
    return {key: text for key in page.properties if key not in _NOT_AMONG_PROPERTIES and (text := page.text(key))}


@dataclass(frozen=True)
class DisputeFile:
    """A file in `disputes/`. Ours has `note` and `sides`. Hippocampus's has `entity`, `claims` and `status`."""

    note: str
    field: str
    is_ours: bool
    is_open: bool
    resolved_at: str
    claims: list[Report]
    ruling: str
    to_merge: list[str]


def read_dispute(page: Page) -> DisputeFile:
    is_merge = page.text("kind") == "merge"
    return DisputeFile(
        note=next(iter(page.names("entity")), "") if page.text("entity") else unlinked(page.text("note")),
        field=page.text("field"),
        is_ours="sides" in page.properties,
        is_open=page.text("status").lower() in ("", "open"),
        resolved_at=page.text("resolved"),
        claims=[] if is_merge else reports_under(page.properties, "claims"),
        ruling="" if is_merge else page.text("ruling"),
        to_merge=page.names("targets") if is_merge else [],
    )


@dataclass(frozen=True)
class Episode:
    """One report in the inbox or the chronicle."""

    name: str
    claimed_by: str
    """Its `agent` property."""
    voice: str
    at: str
    about: list[str]
    fact: tuple[str, str, str] | None
    """A note, a field and a value."""
    text: str
    id: str = ""
    secret: bool = False
    type: str = ""
    tags: tuple[str, ...] = ()
    """These two are for a note that is new."""

    @property
    def folder(self) -> str:
        parts = PurePosixPath(self.name).parts
        if len(parts) > 2:
            return parts[1].lower()
        return ""

    def author(self, people: frozenset[str]) -> str:
        """An episode in an agent's folder is never the person's, whatever it says."""
        poses_as_person = self.claimed_by in people and self.folder not in ("", *people)
        author = self.folder if poses_as_person else self.claimed_by or self.folder
        is_known = author in people or (is_id(author) and author not in RESERVED)
        if is_known:
            return author
        return UNKNOWN


def is_secret(page: Page) -> bool:
    return _says_secret(page.properties)


def is_report(page: Page) -> bool:
    """False for what else lies in the chronicle, and for a person's own loose notes in a folder called inbox."""
    if page.name.lower().startswith("inbox/"):
        return page.name.count("/") > 1 or bool(page.text("agent"))
    return page.text("type") not in ("dispute", "introduction") and not page.name.startswith(MERGED)


def read_episode(page: Page) -> Episode:
    note, field, value = (as_text(page.properties.get(key)) for key in ("note", "field", "value"))
    if isinstance(page.properties.get("note"), list):
        note = next(iter(page.names("note")), "")
    else:
        note = unlinked(note)
    if (field or value) and not (note and field and value):
        raise page.wrong("field" if field else "value", "a single fact needs all of note, field and value")
    return Episode(
        name=page.name,
        claimed_by=unlinked(page.text("agent")).lower(),
        voice=page.text("voice"),
        at=page.text("at"),
        about=list(dict.fromkeys([*page.names("about"), *([note] if note and not field else [])])),
        fact=(note, field, value) if field else None,
        text=page.body,
        id=page.text("id"),
        secret=is_secret(page),
        type=page.text("note_type"),
        tags=tuple(page.tags("note_tags")),
    )


def read_introduction(page: Page) -> Stranger:
    texts = {key: page.text(key) for key in ("title", "lane", "host", "model")}
    return Stranger(id=PurePosixPath(page.name).parts[1].lower(), introduced=True, about=page.body[:2000], **texts)
