"""What in the vault waits on the person, and what has changed."""

import heapq
from collections.abc import Iterator
from datetime import UTC, datetime

from coalition_tui.features.party.shapes import HIDDEN, Change, Changes, Dispute, Fact, Note, Overview, Report, Stranger
from coalition_tui.features.party.vault import disputes, episodes, merging
from coalition_tui.features.party.vault.curator import Curator, live_reports, moment, wording
from coalition_tui.features.party.vault.files.config import CONFIG
from coalition_tui.features.party.vault.files.documents import UNKNOWN, Episode
from coalition_tui.features.party.vault.index import top_folder
from coalition_tui.features.party.vault.lookup import public_note
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.errors import did_you_mean, quoted
from coalition_tui.protocol.text import one_line

_INBOX_SHOWN = 1000


def overview(vault: Vault, *, is_the_person: bool = True) -> Overview:
    """Only the person learns of a dispute about a secret, and even they not its values from here."""
    entries = vault.index.entries.values()
    config = vault.config()
    people = vault.people()
    problems = [entry.problem for entry in entries if entry.problem]
    sheets = vault.sheets(problems)
    known = {name.casefold() for name in (*config.folders, *config.domains)}
    problems += [
        f"party/{sheet.id}.md, line 1: {quoted(domain)} is no domain in {CONFIG}.{did_you_mean(domain, known)}"
        for sheet in sheets.values()
        for domain in sheet.authority
        if domain.casefold() not in known
    ]
    reports = [entry.content for entry in entries if isinstance(entry.content, Episode)]
    # A folder of the chronicle may be named for a year.
    authors = {one.author(people) for one in reports if one.claimed_by or not one.folder[:4].isdecimal()}
    strangers = {agent: Stranger(id=agent) for agent in sorted(authors)}
    strangers |= {entry.content.id: entry.content for entry in entries if isinstance(entry.content, Stranger)}
    problems += [
        f"{name}, line 1: it names no note and field that exist, so settle it by hand."
        for name, file in disputes.all_files(vault).items()
        if file.is_open and not (file.is_ours or file.to_merge or (file.field and vault.index.only_note(file.note)))
    ]
    return Overview(
        is_set_up=bool(config.human),
        human=vault.human(),
        domains=config.domains,
        members=list(sheets.values()),
        strangers=[one for one in strangers.values() if one.id not in {*vault.sheet_files(), *people, UNKNOWN}],
        disputes=sorted(_disputes(vault, is_the_person), key=lambda dispute: (dispute.path, dispute.field)),
        merges=list(merging.offers(vault))[: limits.PAGE_MAX],
        inbox=episodes.waiting(vault)[:_INBOX_SHOWN],
        problems=sorted(problems),
    )


def _disputes(vault: Vault, is_the_person: bool) -> Iterator[Dispute]:
    curator = vault.curator()
    blackout = vault.index.blackout
    for note in disputes.notes_with_disputes(vault, curator):
        for dispute in disputes.disputes_in(note if is_the_person else blackout.over_values(note), curator):
            is_secret = note.facts[dispute.field].secret
            sides = [[_covered(vault, report, is_secret) for report in side] for side in dispute.sides]
            yield dispute.replace(sides=sides)


def _covered(vault: Vault, report: Report, field_is_secret: bool) -> Report:
    return report.replace(value=HIDDEN if field_is_secret or report.secret else vault.index.blackout.over(report.value))


def changes(vault: Vault, since: str | None) -> Changes:
    """Files are found by when they were saved, so edits by hand are among them."""
    until = clock.now()
    began = (moment(since) or 0) if since else 0
    saved = {name: entry.signature[0] / 1e9 for name, entry in vault.index.entries.items() if not entry.secret}
    is_listed = (name for name in saved if vault.index.is_open_note(name) or top_folder(name) == "inbox")
    newest = heapq.nlargest(
        limits.PAGE_MAX + 1, (name for name in is_listed if saved[name] > began), key=saved.__getitem__
    )
    curator = vault.curator()
    found = [change for name in newest for change in _changes_in(vault, curator, name, began, saved[name])]
    found.sort(key=lambda change: moment(change.at) or 0, reverse=True)
    return Changes(changes=found[: limits.PAGE_MAX], more=len(found) > limits.PAGE_MAX, until=until)


def _changes_in(vault: Vault, curator: Curator, name: str, began: float, saved: float) -> list[Change]:
    at = clock.stamp(datetime.fromtimestamp(saved, UTC))
    content = vault.index.entries[name].content
    if isinstance(content, Episode):
        words = one_line(vault.index.blackout.over(content.text), 200) or "a fact"
        return [Change(at=at, path=name, by=content.author(vault.people()), text=f"In the inbox: {words}")]
    if not isinstance(content, Note):
        return []
    note = public_note(vault, curator, name)
    found = []
    for field, fact in note.facts.items():
        last = max(live_reports(fact) or [fact], key=lambda report: moment(report.at) or 0)
        if (moment(last.at) or 0) > began:
            text = f"{note.name}, {field}: {_what_happened(curator, fact, last)}"
            found.append(Change(at=last.at, path=name, by=last.by, text=text))
    return found or [Change(at=at, path=name, text=f"{note.name} was changed")]


def _what_happened(curator: Curator, fact: Fact, last: Report) -> str:
    state = "in dispute" if curator.in_dispute(fact) else fact.status
    if wording(last) != wording(fact):
        return f"{one_line(last.value, 80)} against {one_line(fact.value, 80)} ({state})"
    before = [one for one in fact.history if one.status == "retconned" and wording(one) != wording(fact)]
    return f"{one_line(fact.value, 80)} ({state})" + (f", was {one_line(before[-1].value, 80)}" if before else "")
