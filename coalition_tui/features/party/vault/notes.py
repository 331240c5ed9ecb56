"""Putting a report into a note, and keeping `disputes/` in step."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from coalition_tui.features.party.shapes import Dispute, Fact, Note, Report, Verdict
from coalition_tui.features.party.vault import documents
from coalition_tui.features.party.vault.curator import Curator, live_reports, same_field, sides_of
from coalition_tui.features.party.vault.editing import new_head, set_property
from coalition_tui.features.party.vault.index import top_folder
from coalition_tui.features.party.vault.pages import Page, unlinked
from coalition_tui.features.party.vault.vault import Vault, file_stem
from coalition_tui.protocol.errors import CoalitionError, quoted

_DISPUTE_BODY = (
    "\nThe sides are in this file's properties. Rule on it in Coalition's Party tab, or replace the whole fact in the "
    "note with the true value, as `field: value`.\n"
)


@dataclass(frozen=True)
class Subject:
    """A note by name, and what it becomes if there is none yet."""

    name: str
    tags: list[str]
    type: str = ""


def link_to(name: str) -> str:
    return f"[[{name.removesuffix('.md')}]]"


def check_name(name: str) -> None:
    path = unlinked(name).replace("\\", "/")
    if path.startswith(("/", "~")) or ".." in path.split("/") or top_folder(path) in documents.OWN_FOLDERS:
        raise CoalitionError("invalid", f"{quoted(name)} cannot name a note. Give its title, such as 'Lisbon flat'.")


def check_open_to(vault: Vault, author: str, name: str) -> None:
    """A report's verdict tells what stands, so a secret note takes none but the person's."""
    check_name(name)
    found = vault.index.find_note(name)
    if found and vault.index.entries[found].secret and author not in vault.people():
        raise CoalitionError("forbidden", f"The note {quoted(name)} is secret, and closed to agents.")


def _path_for(vault: Vault, subject: Subject) -> str:
    check_name(subject.name)
    if found := vault.index.find_note(subject.name):
        return vault.inside(found, folder=None)
    folder = vault.config().folders.get(subject.type or "note") or "notes"
    return vault.inside(vault.free_name(folder.strip("/"), file_stem(unlinked(subject.name))), folder=None)


def _opened(page: Page, subject: Subject) -> tuple[str, Note]:
    """The front matter and the note, of a file that may not exist yet."""
    if page.raw is not None:
        return page.head, documents.read_note(page)
    note = Note(name=unlinked(subject.name), path=page.name, type=subject.type or "note", tags=subject.tags)
    return new_head({"type": note.type, "title": note.name, "tags": note.tags}), note


def record(vault: Vault, curator: Curator, subject: Subject, field: str, report: Report) -> Verdict:
    def change(page: Page) -> tuple[str, tuple[Note, str, Fact]]:
        head, note = _opened(page, subject)
        known = field if field in note.facts else next((one for one in note.facts if same_field(one, field)), field)
        fact = curator.judge(note, note.facts.get(known), report)
        if fact != note.facts.get(known):
            head = set_property(head, ["facts", known], documents.fact_properties(fact), page.name)
        return head, (note, known, fact)

    path = _path_for(vault, subject)
    created = path not in vault.index.entries
    note, field, fact = vault.edit(path, change)
    disputed = curator.in_dispute(fact)
    _file_dispute(vault, note, field, fact if disputed else None)
    stands = len(sides_of([fact, report])) == 1
    outcome = "disputed" if disputed else "overruled"
    if stands and fact.status != "disputed":
        outcome = "accepted"
    told = {"note": note.name, "field": field, "outcome": outcome, "new_note": created or None}
    return Verdict.model_validate(dict(fact) | told)


def link(vault: Vault, subject: Subject, episode: str) -> None:
    """List an episode among the note's `episodes`, which Obsidian shows as links."""

    def change(page: Page) -> tuple[str, None]:
        head = _opened(page, subject)[0]
        known = [link_to(name) for name in page.names("episodes")]
        if link_to(episode) in known:
            return head, None
        return set_property(head, ["episodes"], [*known, link_to(episode)], page.name), None

    vault.edit(_path_for(vault, subject), change)


def disputes(vault: Vault, curator: Curator) -> Iterator[Dispute]:
    for entry in vault.index.entries.values():
        if isinstance(note := entry.content, Note) and not entry.secret:
            for field, fact in note.facts.items():
                if (fact.rivals or fact.status == "disputed") and curator.in_dispute(fact):
                    yield Dispute(note=note.name, path=note.path, field=field, sides=sides_of(live_reports(fact)))


class DisputeFile(NamedTuple):
    note: str | None
    """The note's path, if the file names one that is there."""
    field: str
    generated: bool


def dispute_files(vault: Vault) -> dict[str, DisputeFile]:
    files = {}
    for path in sorted((vault.root / "disputes").glob("[!.]*.md")):
        name = f"disputes/{path.name}"
        files[name] = DisputeFile(None, "", generated=False)
        with suppress(CoalitionError):
            page = vault.page(name)
            note = vault.index.find_note(page.text("note"))
            files[name] = DisputeFile(note, page.text("field"), generated="sides" in page.properties)
    return files


def _close(vault: Vault, name: str) -> None:
    target = vault.free_name("chronicle/_disputes", PurePosixPath(name).stem)
    vault.move(name, vault.inside(target, folder="chronicle"))


def _file_dispute(vault: Vault, note: Note, field: str, fact: Fact | None) -> None:
    """Write the field's dispute, or with None close it. A closed one goes to the chronicle."""
    known = [name for name, file in dispute_files(vault).items() if (file.note, file.field) == (note.path, field)]
    if fact is None:
        for name in known:
            _close(vault, name)
        return
    sides = [
        {"value": side[0].value, "by": [report.by or vault.human() for report in side]}
        for side in sides_of(live_reports(fact))
    ]

    def change(page: Page) -> tuple[str, None]:
        head = page.head or new_head({"type": "dispute", "note": link_to(note.path), "field": field})
        return set_property(head, ["sides"], sides, page.name), None

    name = known[0] if known else vault.free_name("disputes", file_stem(f"{PurePosixPath(note.path).stem} - {field}"))
    vault.edit(vault.inside(name, folder="disputes"), change, body=_DISPUTE_BODY)


def reconcile_disputes(vault: Vault) -> None:
    """After a crash between a note and its dispute's file, or after a person settled one or renamed its note."""
    still_open = {(dispute.path, dispute.field) for dispute in disputes(vault, vault.curator())}
    files = dispute_files(vault)
    for name, file in files.items():
        unreadable = file.note and vault.index.entries[file.note].problem
        if file.generated and not unreadable and (file.note, file.field) not in still_open:
            _close(vault, name)
    for path, field in still_open - {(file.note, file.field) for file in files.values()}:
        if isinstance(note := vault.index.entries[path].content, Note):
            _file_dispute(vault, note, field, note.facts[field])
