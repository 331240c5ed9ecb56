"""Putting a report into a note."""

from contextlib import suppress
from dataclasses import dataclass

from coalition_tui.features.party.shapes import HIDDEN, Earlier, Fact, Note, Report, Verdict
from coalition_tui.features.party.vault import disputes, owners
from coalition_tui.features.party.vault.curator import STRANGER, Curator, live_reports, same_field, wording
from coalition_tui.features.party.vault.files import documents, prose
from coalition_tui.features.party.vault.files.editing import new_head, set_property
from coalition_tui.features.party.vault.files.facts import fact_properties
from coalition_tui.features.party.vault.files.pages import Page, link_to, unlinked
from coalition_tui.features.party.vault.index import top_folder
from coalition_tui.features.party.vault.secrecy import with_secret
from coalition_tui.features.party.vault.vault import Vault, file_stem
from coalition_tui.protocol.errors import CoalitionError, quoted


@dataclass(frozen=True)
class Subject:
    """A note by name, and what it becomes if there is none yet."""

    name: str
    tags: list[str]
    type: str = ""


def check_name(name: str) -> None:
    path = unlinked(name).replace("\\", "/")
    if path.startswith(("/", "~")) or ".." in path.split("/") or top_folder(path) in documents.OWN_FOLDERS:
        raise CoalitionError("invalid", f"{quoted(name)} cannot name a note. Give its title, such as 'Lisbon flat'.")


def check_open_to(vault: Vault, author: str, name: str) -> None:
    """A report's verdict tells what stands, so a secret note takes none but the person's."""
    check_name(name)
    found = vault.index.find_note(name)
    if found is None and vault.index.names_a_member(name):
        raise CoalitionError("invalid", f"{quoted(name)} is a member of the party. Give the note another title.")
    if found and vault.index.entries[found].secret and author not in vault.people():
        raise CoalitionError("forbidden", f"The note {quoted(name)} is secret, and closed to agents.")


def _path_for(vault: Vault, subject: Subject) -> str:
    check_name(subject.name)
    if found := vault.index.find_note(subject.name):
        return vault.inside(found, folder=None)
    folders = vault.config().folders
    folder = folders.get(subject.type) or folders.get("note") or "notes"
    return vault.inside(vault.free_name(folder.strip("/"), file_stem(unlinked(subject.name))), folder=None)


def _opened(vault: Vault, page: Page, subject: Subject) -> tuple[str, Note]:
    """The front matter and the note, of a file that may not exist yet."""
    if page.raw is not None:
        return page.head, documents.read_note(page, vault.config())
    note = Note(name=unlinked(subject.name), path=page.name, type=subject.type or "note", tags=subject.tags)
    close = [link_to(path) for path in vault.index.close_to(note.name)]
    return new_head(
        {"type": note.type, "title": note.name, "tags": note.tags, documents.MAYBE_SAME: close or None}
    ), note


def is_secret_field(vault: Vault, subject: Subject, field: str) -> bool:
    """By its note's type, or because the value that stands is secret."""
    path = _path_for(vault, subject)
    entry = vault.index.entries.get(path)
    if entry:
        note = entry.content
    else:
        note = Note(name=subject.name, path=path, type=subject.type or "note")
    if not isinstance(note, Note):
        return False
    fact = note.facts.get(disputes.field_in(note, field))
    return vault.config().is_secret(note, field) or bool(fact and fact.secret)


def with_facts(page: Page, head: str, before: Note, after: Note) -> str:
    """The front matter, with each fact that has changed."""
    written = page.properties.get("facts") or {}
    for field, fact in after.facts.items():
        if fact != before.facts.get(field):
            head = set_property(head, ["facts", field], fact_properties(fact, written.get(field)), page.name)
    return head


def table_in_step(note: Note, text: str) -> str:
    return prose.with_table_in_step(text, note.facts)


def record(vault: Vault, curator: Curator, subject: Subject, field: str, report: Report) -> Verdict:
    may_tick = False

    def change(page: Page) -> tuple[str, Note]:
        nonlocal may_tick
        head, saved = _opened(vault, page, subject)
        note = disputes.as_it_stands(vault, curator, saved)
        known = disputes.field_in(note, field)
        may_tick = not report.secret and (owners.owns(page, report) or curator.rank(report, note) > STRANGER)
        if owners.is_its_status(page, known, report) and not report.secret:
            judged = _as_the_owner_says(note.facts.get(known), report)
            if "status" in page.properties:
                head = set_property(head, ["status"], report.value, page.name)
        else:
            standing = note.facts.get(known) or _contradicted_property(page, known, report)
            judged = _judged(curator, note, standing, report)
            if owners.owns(page, report) and judged.status == "rumor":
                judged = judged.replace(status="canon")
        note = saved.replace(facts={**saved.facts, known: judged})
        return with_facts(page, head, saved, note), note

    def reword(note: Note, text: str) -> str:
        if may_tick:
            text = owners.with_its_task_ticked(text, field, report)
        return table_in_step(note, text)

    path = _path_for(vault, subject)
    created = path not in vault.index.entries
    note = vault.edit(path, change, reword=reword)
    known = disputes.field_in(note, field)
    disputes.keep_in_step(vault, curator, note, known)
    verdict = _verdict(vault, curator, note, known, report)
    if not created:
        return verdict
    close = (vault.index.entries.get(f"{name}.md") for name in vault.index.entries[path].maybe_same_as)
    similar = [entry.content.name for entry in close if entry and isinstance(entry.content, Note)]
    return verdict.replace(new_note=True, similar=similar)


def _as_the_owner_says(fact: Fact | None, report: Report) -> Fact:
    """A status is meant to change, so the earlier one is history, and no rival."""
    earlier = [Earlier(**dict(one)) for one in live_reports(fact) if one.src != report.src]
    return Fact(**dict(report), history=[*(fact.history if fact else ()), *earlier])


def _contradicted_property(page: Page, field: str, report: Report) -> Fact | None:
    """A property such as `owner` is the person's word, as a bare fact is."""
    for key, text in documents.other_properties(page).items():
        written = Fact(value=unlinked(text))
        if same_field(key, field) and key not in ("type", "tags") and wording(written) != wording(report):
            return written
    return None


def _judged(curator: Curator, note: Note, fact: Fact | None, report: Report) -> Fact:
    """A reporter cannot hide what someone above it has made public, by repeating it as a secret."""
    is_public = fact and not fact.secret and wording(fact) == wording(report)
    if fact and is_public and curator.rank(fact, note) > curator.rank(report, note):
        report = report.replace(secret=False)
    judged = curator.judge(note, fact, report)
    if report.secret:
        return with_secret(judged, report)
    return judged


def _verdict(vault: Vault, curator: Curator, note: Note, field: str, report: Report) -> Verdict:
    fact = note.facts[field]
    if fact.secret or (report.secret and wording(fact) != wording(report)):
        return Verdict(note=note.name, field=field, outcome="kept", value=HIDDEN, status=None, secret=True)
    value = vault.index.blackout.over(fact.value)
    verdict = Verdict(note=note.name, field=field, outcome="overruled", value=value, status=fact.status)
    if wording(fact) == wording(report) and fact.status != "disputed":
        return verdict.replace(outcome="accepted")
    if curator.in_dispute(fact):
        return verdict.replace(outcome="disputed")
    return verdict


def link(vault: Vault, subject: Subject, episode: str) -> None:
    """List an episode among the note's `episodes`, which Obsidian shows as links."""

    def change(page: Page) -> tuple[str, None]:
        head = _opened(vault, page, subject)[0]
        known = [link_to(name) for name in page.names("episodes")]
        if link_to(episode) in known:
            return head, None
        return set_property(head, ["episodes"], [*known, link_to(episode)], page.name), None

    vault.edit(_path_for(vault, subject), change)


def reconcile(vault: Vault) -> None:
    """Bring notes, tables and dispute files in step: after a ruling or an edit by hand, a rename, or a crash."""
    curator = vault.curator()
    contested = {note.path for note in disputes.notes_with_disputes(vault, curator)}
    with_tables = {path for path, entry in vault.index.entries.items() if entry.has_table}
    for path in sorted(contested | with_tables):
        with suppress(CoalitionError):  # A note that cannot be written holds up no other.
            _reconcile_note(vault, curator, path)
    for name, file in disputes.all_files(vault).items():
        if file.is_ours and not _has_its_fact(vault, file):
            disputes.close(vault, name)


def _reconcile_note(vault: Vault, curator: Curator, path: str) -> None:
    ruled = [file.field for file in disputes.files_on(vault, path).values() if file.ruling]

    def change(page: Page) -> tuple[str, Note]:
        saved = documents.read_note(page, vault.config())
        note = disputes.as_it_stands(vault, curator, saved)
        rulings = {
            field: note.facts[field] for field in {disputes.field_in(note, one) for one in ruled} & note.facts.keys()
        }
        return with_facts(page, page.head, saved, saved.replace(facts=rulings)), note

    note = vault.edit(path, change, reword=table_in_step)
    for field in note.facts if not vault.index.entries[path].secret else ():
        disputes.keep_in_step(vault, curator, note, field)


def _has_its_fact(vault: Vault, file: documents.DisputeFile) -> bool:
    path = vault.index.only_note(file.note)
    note = vault.index.entries[path].content if path else None
    is_unreadable = path is not None and note is None
    return is_unreadable or (isinstance(note, Note) and disputes.field_in(note, file.field) in note.facts)
