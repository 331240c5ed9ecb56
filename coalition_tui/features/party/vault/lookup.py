"""Asking the vault: what is known about something, and what waits on the person."""

import math
from collections import Counter

from coalition_tui.features.party.shapes import Excerpt, Findings, Note, Overview, Stranger
from coalition_tui.features.party.vault import episodes, notes
from coalition_tui.features.party.vault.documents import UNKNOWN, Episode
from coalition_tui.features.party.vault.index import Entry, name_key
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.protocol.words import Term, query_terms

_EXCERPT_CHARACTERS = 600
_INBOX_SHOWN = 1000


def _has(entry: Entry, term: Term) -> bool:
    return term.text in entry.terms or (term.prefix and any(word.startswith(term.text) for word in entry.terms))


def search(vault: Vault, query: str, limit: int) -> Findings:
    """Agents ask in sentences, so any word may match, and rarer words count for more. No words gives the newest."""
    entries = [entry for entry in vault.index.entries.values() if entry.terms and not entry.secret]
    scores: Counter[int] = Counter()
    for term in query_terms(query):
        hits = [at for at, entry in enumerate(entries) if _has(entry, term)]
        scores.update({at: 1 + round(100 * math.log(len(entries) / len(hits))) for at in hits})
    named = name_key(query.rstrip("*"))
    best = max(scores.values(), default=0)
    matching = [at for at in scores if scores[at] * 2 >= best] if query.strip("* ") else range(len(entries))
    order = sorted(
        matching,
        key=lambda at: (all(named not in keys for keys in entries[at].names), -scores[at], -entries[at].signature[0]),
    )
    found = [entries[at].content for at in order]
    people = vault.people()
    found_notes = [one for one in found if isinstance(one, Note) and (one.facts or query)]
    texts = [one for one in found if isinstance(one, Episode) and one.text and query]
    excerpts = [
        Excerpt(src=one.name, by=one.author(people), at=one.at, text=one.text[:_EXCERPT_CHARACTERS])
        for one in texts[:limit]
    ]
    return Findings(notes=found_notes[:limit], episodes=excerpts, more=max(len(found_notes), len(texts)) > limit)


def overview(vault: Vault) -> Overview:
    entries = vault.index.entries.values()
    config = vault.config()
    people = vault.people()
    problems = [entry.problem for entry in entries if entry.problem]
    sheets = vault.sheets(problems)
    authors = {entry.content.author(people) for entry in entries if isinstance(entry.content, Episode)}
    strangers = {agent: Stranger(id=agent) for agent in sorted(authors)}
    strangers |= {entry.content.id: entry.content for entry in entries if isinstance(entry.content, Stranger)}
    disputes = list(notes.disputes(vault, vault.curator()))
    problems += [
        f"{name}, line 1: it names no note and field, so settle it by hand."
        for name, file in notes.dispute_files(vault).items()
        if not (file.generated or (file.note and file.field))
    ]
    return Overview(
        is_set_up=bool(config.human),
        human=vault.human(),
        domains=config.domains,
        members=list(sheets.values()),
        strangers=[one for one in strangers.values() if one.id not in {*vault.sheet_files(), *people, UNKNOWN}],
        disputes=sorted(disputes, key=lambda dispute: (dispute.path, dispute.field)),
        inbox=episodes.waiting(vault)[:_INBOX_SHOWN],
        problems=sorted(problems),
    )
