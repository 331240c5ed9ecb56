"""What each kind of file in a vault means."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, get_args

from coalition_tui.features.party.shapes import Earlier, Fact, Note, Report, Sheet, Status, Stranger
from coalition_tui.features.party.vault.pages import Page, as_text, unlinked
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import RESERVED, is_id

CONFIG = "_hippo/config.yaml"
HANDBOOK = "HANDBOOK.md"
INTRODUCTION = "introduction.md"
OWN_FOLDERS = ("_hippo", "party", "inbox", "chronicle", "disputes")
UNKNOWN = "unknown"


def _wrong(page: Page, key: str, problem: str) -> CoalitionError:
    lines = page.saved.text.lower().split("\n")
    line = next((number for number, text in enumerate(lines, 1) if text.strip().startswith(key.lower())), 1)
    return CoalitionError("bad_file", f"{page.name}, line {line}: {problem}.")


@dataclass(frozen=True)
class Config:
    human: str
    domains: list[str]
    folders: dict[str, str]
    """By type."""
    threshold: int


def read_config(page: Page) -> Config:
    human = page.text("human").lower()
    curator = page.properties.get("curator")
    types = page.properties.get("types")
    threshold = (as_text(curator.get("canon_threshold")) if isinstance(curator, dict) else "") or "2"
    if human and not is_id(human):
        raise _wrong(page, "human", f"human must be an id, and {quoted(human)} is none")
    if not (threshold.isdecimal() and len(threshold) < 6 and int(threshold) > 0):
        raise _wrong(page, "canon_threshold", "canon_threshold must be a whole number, 1 or more")
    folders = {
        kind.lower(): as_text(entry.get("folder") if isinstance(entry, dict) else entry)
        for kind, entry in (types.items() if isinstance(types, dict) else ())
    }
    return Config(human, page.tags("domains"), folders, int(threshold))


def read_sheet(page: Page) -> Sheet:
    agent = PurePosixPath(page.name).stem.lower()
    if not is_id(agent) or agent in RESERVED:
        raise CoalitionError("bad_file", f"{page.name}, line 1: the file's name must be an id that an agent may have.")
    texts = {key: page.text(key) for key in ("title", "lane", "host")}
    return Sheet(id=agent, **texts, authority=page.tags("authority"), retired=page.flag("retired"))


def _report(entry: dict[str, Any], value: str) -> dict[str, str]:
    texts = {key: as_text(entry.get(key)) for key in ("by", "at", "src", "voice")}
    texts = {key: "" if text in ("~", "null") else text for key, text in texts.items()}
    return {
        **texts,
        "by": unlinked(texts["by"]).lower().removeprefix("party/"),
        "value": as_text(entry.get("value")) or value,
    }


def _fact(page: Page, field: str, entry: Any) -> Fact:
    if not (isinstance(entry, dict) and "value" in entry):
        return Fact(value=as_text(entry))

    def listed(key: str) -> list[dict[str, Any]]:
        items = entry.get(key) or []
        return [
            item if isinstance(item, dict) else {"value": item}
            for item in (items if isinstance(items, list) else [items])
        ]

    main = _report(entry, "")
    status = as_text(entry.get("status")).lower().replace("rumour", "rumor") or ("rumor" if main["by"] else "canon")
    if status not in get_args(Status):
        raise _wrong(page, field, f"the status of {field} must be one of {', '.join(get_args(Status))}")
    history = [
        Earlier(**_report(item, ""), status="rumor" if item.get("status") == "rumor" else "retconned")
        for item in listed("history")
    ]
    also, rivals = (
        [Report(**_report(item, main["value"])) for item in listed(key) if item.get("by")] for key in ("also", "rivals")
    )
    return Fact.model_validate({**main, "status": status, "also": also, "rivals": rivals, "history": history})


def read_note(page: Page) -> Note:
    entries = page.properties.get("facts") or {}
    if not isinstance(entries, dict):
        raise _wrong(page, "facts", "facts must be a map from each field to its value")
    facts = {field: _fact(page, field, entry) for field, entry in entries.items()}
    tags = [part for tag in (*page.tags("tags"), *page.tags("tag")) for part in dict.fromkeys([tag, *tag.split()])]
    return Note(
        name=page.text("title") or PurePosixPath(page.name).stem,
        path=page.name,
        type=page.text("type"),
        tags=tags,
        facts={field: fact for field, fact in facts.items() if fact.value},
    )


def fact_properties(fact: Fact) -> dict[str, Any]:
    """A fact as front matter. What is empty is None, which removes it."""

    def filled(report: Report, *keys: str) -> dict[str, Any]:
        return {key: getattr(report, key) or None for key in (*keys, "by", "at", "src", "voice")}

    return {
        **filled(fact, "value", "status"),
        "also": [filled(report) for report in fact.also] or None,
        "rivals": [filled(report, "value") for report in fact.rivals] or None,
        "history": [filled(report, "value", "status") for report in fact.history] or None,
    }


@dataclass(frozen=True)
class Episode:
    name: str
    claimed_by: str
    """Its `agent` property."""
    voice: str
    at: str
    about: list[str]
    fact: tuple[str, str, str] | None
    """A note, a field and a value."""
    text: str

    @property
    def folder(self) -> str:
        parts = PurePosixPath(self.name).parts
        return parts[1].lower() if len(parts) > 2 else ""

    def author(self, people: frozenset[str]) -> str:
        """An episode in an agent's folder is never the person's, whatever it says."""
        poses_as_person = self.claimed_by in people and self.folder not in ("", *people)
        author = self.folder if poses_as_person else self.claimed_by or self.folder
        return author if author in people or (is_id(author) and author not in RESERVED) else UNKNOWN


def is_secret(page: Page) -> bool:
    return page.flag("secret")


def is_report(page: Page) -> bool:
    """False for what else lies in the chronicle, and for a person's own loose notes in a folder called inbox."""
    if page.name.lower().startswith("inbox/"):
        return page.name.count("/") > 1 or bool(page.text("agent"))
    return page.text("type") not in ("dispute", "introduction")


def read_episode(page: Page) -> Episode:
    note, field, value = (as_text(page.properties.get(key)) for key in ("note", "field", "value"))
    note = next(iter(page.names("note")), "") if isinstance(page.properties.get("note"), list) else unlinked(note)
    if (field or value) and not (note and field and value):
        raise _wrong(page, "field" if field else "value", "a single fact needs all of note, field and value")
    return Episode(
        name=page.name,
        claimed_by=unlinked(page.text("agent")).lower(),
        voice=page.text("voice"),
        at=page.text("at"),
        about=list(dict.fromkeys([*page.names("about"), *([note] if note and not field else [])])),
        fact=(note, field, value) if field else None,
        text=page.body,
    )


def read_introduction(page: Page) -> Stranger:
    texts = {key: page.text(key) for key in ("title", "lane", "host", "model")}
    return Stranger(id=PurePosixPath(page.name).parts[1].lower(), introduced=True, about=page.body[:2000], **texts)
