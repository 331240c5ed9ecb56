"""Searching a room's messages.

The index finds a whole word in the same time in a room of any size. For `word*` it first gathers every message
that has such a word, which takes long if most have one. Then it is quicker to read the messages and look.
"""

from collections.abc import Iterable

from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.words import Term, has_word_beginning, query_terms
from coalition_tui.protocol.views import MessagePage
from coalition_tui.store import queries
from coalition_tui.store.database import Database

_SAMPLE = 64
_COMMON = 6
"""A beginning is common if this many of the sample have it."""
_PAGES_READ = 12


def search(database: Database, room: str, query: str, before: int | None, after: int | None, limit: int) -> MessagePage:
    """The newest messages that have every word of the query. Oldest first."""
    terms = query_terms(query)
    newest = limits.SEQ_MAX if before is None else before
    seqs = _hits(database, room, terms, after or 0, newest, limit + 1) if terms else []
    return MessagePage(messages=queries.messages_at(database, room, seqs[:limit]), more=len(seqs) > limit)


def _newest(database: Database, room: str, having: list[Term], after: int, before: int, count: int) -> list[int]:
    if having:
        return database.matching(room, having, after, before, count)
    sql = "SELECT seq FROM messages WHERE room = ? AND seq > ? AND seq < ? ORDER BY seq DESC LIMIT ?"
    return [seq for (seq,) in database.run(sql, room, after, before, count)]


def _hits(database: Database, room: str, terms: list[Term], after: int, before: int, wanted: int) -> list[int]:
    common = [term for term in terms if term.prefix]
    if common:
        sample = queries.texts_at(database, room, _newest(database, room, [], after, before, _SAMPLE)).values()
        common = [term for term in common if _is_common(term, sample)]
    if not common:
        return database.matching(room, terms, after, before, wanted)
    others = [term for term in terms if term not in common]
    hits: list[int] = []
    for _ in range(_PAGES_READ):
        candidates = _newest(database, room, others, after, before, _SAMPLE)
        texts = sorted(queries.texts_at(database, room, candidates).items(), reverse=True)
        hits += [seq for seq, text in texts if all(has_word_beginning(text, term.text) for term in common)]
        if len(hits) >= wanted or len(candidates) < _SAMPLE:
            return hits[:wanted]
        before = candidates[-1]
    return hits + database.matching(room, terms, after, before, wanted - len(hits))


def _is_common(term: Term, texts: Iterable[str]) -> bool:
    return sum(has_word_beginning(text, term.text) for text in texts) >= _COMMON
