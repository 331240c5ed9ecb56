"""Asking the vault. Nothing that these return holds a secret, unless they are told that the person asks."""

import heapq
import re

from coalition_tui.features.party.shapes import Excerpt, Findings, Hearing, Note, Report, Testimony, WholeNote
from coalition_tui.features.party.vault import disputes
from coalition_tui.features.party.vault.curator import Curator
from coalition_tui.features.party.vault.files import documents, prose
from coalition_tui.features.party.vault.files.documents import Episode
from coalition_tui.features.party.vault.files.pages import unlinked
from coalition_tui.features.party.vault.files.prose import Passage
from coalition_tui.features.party.vault.index import top_folder
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.protocol.errors import CoalitionError, quoted

_WORDS_OF_A_REPORT = 2000


def public_note(vault: Vault, curator: Curator, path: str) -> Note:
    note = vault.index.entries[path].content
    assert isinstance(note, Note)
    return vault.index.blackout.over_values(disputes.as_it_stands(vault, curator, note, with_resolved=True))


def search(vault: Vault, query: str, limit: int) -> Findings:
    """No words gives the newest notes."""
    index = vault.index
    texts = []
    if query.strip("* "):
        named = index.only_note(query.rstrip("*?"))
        ranked = vault.engine.best("note", query, limit + 1)
        paths = list(dict.fromkeys([named, *ranked] if named and index.is_open_note(named) else ranked))
        texts = vault.engine.best("episode", query, limit + 1)
    else:
        paths = heapq.nlargest(
            limit + 1, filter(index.is_open_note, index.entries), key=lambda path: index.entries[path].signature
        )
    curator = vault.curator()
    asked = vault.engine.stems_asked(query)
    best = (
        (path, one.text) for path in paths[:limit] for one in best_passages(vault, index.entries[path].text, query, 1)
    )
    return Findings(
        passages={path: text for path, text in best if asked & vault.engine.stems_in(text)} if asked else {},
        notes=[public_note(vault, curator, path) for path in paths[:limit]],
        episodes=[_excerpt(vault, frozenset(curator.people), name, query) for name in texts[:limit]],
        more=max(len(paths), len(texts)) > limit,
    )


def _excerpt(vault: Vault, people: frozenset[str], name: str, query: str) -> Excerpt:
    episode = vault.index.entries[name].content
    assert isinstance(episode, Episode)
    text = "\n\n".join(passage.text for passage in best_passages(vault, episode.text, query, 2))
    return Excerpt(src=name, by=episode.author(people), at=episode.at, text=text)


def best_passages(vault: Vault, text: str, query: str, most: int) -> list[Passage]:
    """Those with most of the question's words, in their own order. If none has any, the first."""
    asked = vault.engine.stems_asked(query)
    passages = list(prose.passages(vault.index.blackout.over(text)))
    matches = [len(asked & vault.engine.stems_in(" ".join(passage))) for passage in passages]
    best = heapq.nlargest(most, (at for at, count in enumerate(matches) if count), key=matches.__getitem__)
    return [passages[at] for at in sorted(best)] or passages[:1]


def _found(vault: Vault, name: str, *, is_the_person: bool) -> str:
    """To anyone else a secret note is one that is not there."""
    index = vault.index
    path = index.find_note(name)
    if path is None or (index.entries[path].secret and not is_the_person):
        close = ", ".join(index.close_to(name))
        raise CoalitionError("not_found", f"No note {quoted(name)}." + (f" Close to it: {close}." if close else ""))
    if problem := index.entries[path].problem:
        raise CoalitionError(
            "bad_file", problem if is_the_person else f"{path} cannot be read. The person is told why."
        )
    return path


def whole_note(vault: Vault, name: str, *, is_the_person: bool = False) -> WholeNote:
    index = vault.index
    path = _found(vault, name, is_the_person=is_the_person)
    entry = index.entries[path]
    curator = vault.curator()
    linking = [one for one in index.linking_to(path) if not index.entries[one].secret and top_folder(one) != "disputes"]
    if is_the_person:
        assert isinstance(entry.content, Note)
        note = disputes.as_it_stands(vault, curator, entry.content, with_resolved=True)
        properties = documents.other_properties(vault.page(path))
        if entry.secret:
            properties["secret"] = "No agent or model is shown this note"
        return WholeNote(**dict(note), properties=properties, text=entry.text, linked_from=linking)
    properties = {key: index.blackout.over(text) for key, text in entry.properties.items()}
    note = public_note(vault, curator, path)
    return WholeNote(**dict(note), properties=properties, text=index.blackout.over(entry.text), linked_from=linking)


def hearing(vault: Vault, name: str, field: str, *, is_the_person: bool) -> Hearing:
    note = whole_note(vault, name, is_the_person=is_the_person)
    dispute = next((one for one in disputes.disputes_in(note, vault.curator()) if one.field == field), None)
    if dispute is None:
        raise CoalitionError("not_found", "That is not in dispute any more.")

    def testimony(report: Report) -> Testimony:
        words = _words_behind(vault, report, with_secrets=is_the_person)
        shown = words if is_the_person else vault.index.blackout.over(words)
        return Testimony(**dict(report), words=shown[:_WORDS_OF_A_REPORT])

    return Hearing(**dict(dispute), testimonies=[list(map(testimony, side)) for side in dispute.sides])


def _words_behind(vault: Vault, report: Report, *, with_secrets: bool) -> str:
    """Our `src` links to an episode. Hippocampus's holds ids, of an episode or of a block in its chronicle."""
    linked = f"{unlinked(report.src)}.md"
    if report.src.startswith("[["):
        ids = []
    else:
        ids = list(filter(None, report.src.split(", ")))
    found = []
    for name, entry in vault.index.entries.items():
        episode = entry.content
        if not isinstance(episode, Episode) or (entry.secret and not with_secrets):
            continue
        if name == linked or episode.id in ids:
            found.append(episode.text)
        elif any(f"^{one}" in episode.text for one in ids):
            blocks = re.split(r"\n\s*\n(?!\^)", episode.text)
            found += [block for block in blocks if any(f"^{one}" in block.split() for one in ids)]
    return "\n\n".join(filter(None, found))
