"""Two notes that may be one thing: offering a merge, and making it."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from coalition_tui.features.party.shapes import HIDDEN, Fact, Merge, Note
from coalition_tui.features.party.vault import disputes, notes
from coalition_tui.features.party.vault.curator import Curator, live_reports
from coalition_tui.features.party.vault.files import documents, prose
from coalition_tui.features.party.vault.files.editing import set_property
from coalition_tui.features.party.vault.files.pages import Page, link_to
from coalition_tui.features.party.vault.names import name_key
from coalition_tui.features.party.vault.secrecy import reports_of
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.protocol.errors import CoalitionError, quoted

# The note that stays keeps its own type and tags, so a merge gives nobody authority.
_NOT_TAKEN_OVER = ("type", "tags", "tag", "aliases", "alias", "id")


def offers(vault: Vault) -> Iterator[Merge]:
    index = vault.index
    # Only the closest is offered. The next comes up if the person keeps those two apart.
    pairs = [(path, entry.maybe_same_as[0]) for path, entry in index.entries.items() if entry.maybe_same_as]
    files = disputes.all_files(vault).values()
    pairs += [(other, file.to_merge[0]) for file in files if file.is_open for other in file.to_merge[1:]]
    for names in pairs:
        note, into = map(index.only_note, names)
        if note and into and note != into and index.is_open_note(note) and index.is_open_note(into):
            yield Merge(note=note, into=into)


def _path_of(vault: Vault, name: str) -> str:
    path = vault.index.find_note(name)
    if path is None or not vault.index.is_open_note(path):
        raise CoalitionError("not_found", f"No note {quoted(name)} that can be merged. It is gone, secret or broken.")
    return path


def keep_apart(vault: Vault, asked: Merge) -> None:
    path, into = _path_of(vault, asked.note), _path_of(vault, asked.into)

    def change(page: Page) -> tuple[str, None]:
        offered = page.names(documents.MAYBE_SAME)
        rest = [link_to(name) for name in offered if vault.index.only_note(name) != into]
        return set_property(page.head, [documents.MAYBE_SAME], rest, page.name) if offered else page.head, None

    vault.edit(path, change)
    _close_proposals(vault, {path, into})


def _close_proposals(vault: Vault, paths: set[str]) -> None:
    for name, file in disputes.all_files(vault).items():
        if file.is_open and file.to_merge and set(map(vault.index.only_note, file.to_merge)) == paths:
            disputes.close(vault, name)


def merge(vault: Vault, asked: Merge) -> None:
    """Its reports are judged anew in the note that stays. Its own file goes to the chronicle, whole."""
    path, into = _path_of(vault, asked.note), _path_of(vault, asked.into)
    if path == into:
        raise CoalitionError("invalid", "A note cannot be merged into itself.")
    curator = vault.curator()
    page = vault.page(path)
    source = disputes.as_it_stands(vault, curator, documents.read_note(page, vault.config()))

    # A property that its type makes secret would not be so in another note.
    shown = {key for key, text in vault.index.entries[path].properties.items() if text != HIDDEN}

    def change(target: Page) -> tuple[str, Note]:
        saved = documents.read_note(target, vault.config())
        note = disputes.as_it_stands(vault, curator, saved)
        for field, fact in source.facts.items():
            known = disputes.field_in(note, field)
            note = note.replace(facts={**note.facts, known: _joined(curator, note, note.facts.get(known), fact)})
        return _with_properties(notes.with_facts(target, target.head, saved, note), target, page, source, shown), note

    def reword(note: Note, text: str) -> str:
        words = prose.own_words(page.body)
        added = "" if words in text else f"\n\n## From {source.name}\n\n{words}\n"
        return notes.table_in_step(note, text.rstrip("\n") + added if added else text)

    vault.edit(into, change, reword=reword)
    _close_proposals(vault, {path, into})
    vault.move(path, vault.inside(vault.free_name(documents.MERGED, PurePosixPath(path).stem), folder="chronicle"))
    notes.reconcile(vault)


def _joined(curator: Curator, note: Note, own: Fact | None, other: Fact) -> Fact:
    joined = own
    for report in live_reports(other):
        joined = curator.judge(note, joined, report)
    if joined is None:
        return other
    known = {(report.by, report.at, report.value) for report in reports_of(joined)}
    earlier = [report for report in other.history if (report.by, report.at, report.value) not in known]
    history = sorted([*joined.history, *earlier], key=lambda report: report.at)
    return joined.replace(history=history, secret=joined.secret or other.secret or bool(own and own.secret))


def _with_properties(head: str, target: Page, page: Page, source: Note, shown: set[str]) -> str:
    names = {name_key(name): name for name in (PurePosixPath(page.name).stem, source.name, *page.names("aliases"))}
    aliases = list(dict.fromkeys([*target.names("aliases"), *names.values()]))
    episodes = [link_to(name) for name in dict.fromkeys([*target.names("episodes"), *page.names("episodes")])]
    lacking = shown - {*target.properties, *_NOT_TAKEN_OVER}
    properties = {"aliases": aliases, "episodes": episodes, **{key: page.properties[key] for key in sorted(lacking)}}
    for key, value in properties.items():
        head = set_property(head, [key], value, target.name) if value else head
    return head
