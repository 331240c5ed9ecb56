"""Ranking notes and episodes for a question, with Tantivy. It is held in memory, and is given no secret."""

from pathlib import PurePosixPath
from typing import Literal

import tantivy
from tantivy import Occur, Query

from coalition_tui.features.party.shapes import HIDDEN, Note
from coalition_tui.features.party.vault.files.documents import Episode
from coalition_tui.features.party.vault.index import Entry, Index
from coalition_tui.features.party.vault.secrecy import Blackout, without_secrets
from coalition_tui.protocol.parsing.markdown import open_tasks
from coalition_tui.protocol.parsing.words import index_terms, query_terms

Kind = Literal["note", "episode"]

_WEIGHTS = {"names": 3.0, "facts": 2.0, "text": 1.0}
_QUESTION_WORDS = (
    "a about am an and any are as at be been by can could did do does for from had has have how i if in is it its know "
    "me much my of on or our please s should so tell that the their there these they this to us was we were what when "
    "where which who whom whose why will with would you your"
)
_SKIPPED = frozenset(_QUESTION_WORDS.split())
_WORDS_FOR_OPEN_TASKS = "open tasks todo still left remaining"
_MOST_TERMS = 40
_WEAKEST = 0.25
"""A hit needs this share of the best one's score."""
_WRITER_BYTES = 16_000_000


class Engine:
    """The search index of the vault's notes and episodes."""

    def __init__(self, files: Index) -> None:
        self._files = files
        self._blackout = Blackout(())
        words = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
        self._stems = words.filter(tantivy.Filter.stemmer("english")).build()
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("path", stored=True, tokenizer_name="raw")
        for kind in ("note", "episode"):
            for part in _WEIGHTS:
                builder.add_text_field(f"{kind}_{part}", tokenizer_name="stems", index_option="freq")
        self._schema = builder.build()
        self._index = tantivy.Index(self._schema)
        self._index.register_tokenizer("stems", self._stems)
        self._index.config_reader(reload_policy="manual")
        self._writer = self._index.writer(_WRITER_BYTES, 1)

    def stems_in(self, text: str) -> set[str]:
        return set(self._stems.analyze(" ".join(index_terms(text))))

    def stems_asked(self, question: str) -> set[str]:
        """Without the words that any question has, unless it has no others."""
        terms = [term.text for term in query_terms(question)]
        telling = [term for term in terms if term not in _SKIPPED] or terms
        return set(self._stems.analyze(" ".join(telling[:_MOST_TERMS])))

    def words_in_no_note(self, question: str) -> list[str]:
        """An answer that leaves out one of the question's words may be about something else."""
        words = [term.text for term in query_terms(question)[:_MOST_TERMS] if not term.prefix]
        telling = (word for word in words if word not in _SKIPPED)
        return [word for word in telling if not (self.best("note", word, 1) or self.best("episode", word, 1))]

    def best(self, kind: Kind, question: str, limit: int) -> list[str]:
        self._catch_up()
        stems = self.stems_asked(question)
        prefixes = [term.text for term in query_terms(question)[:_MOST_TERMS] if term.prefix]
        choices = []
        for part, weight in _WEIGHTS.items():
            field = f"{kind}_{part}"
            queries = [Query.term_query(self._schema, field, stem, "freq") for stem in stems]
            queries += [Query.regex_query(self._schema, field, f"{prefix}.*") for prefix in prefixes]
            choices += [(Occur.Should, Query.boost_query(query, weight)) for query in queries]
        searcher = self._index.searcher()
        hits = searcher.search(Query.boolean_query(choices), limit, count=False).hits
        return [str(searcher.doc(at).get_first("path")) for score, at in hits if score >= _WEAKEST * hits[0][0]]

    def _catch_up(self) -> None:
        files = self._files
        if changed := files.blackout.values ^ self._blackout.values:
            moved = Blackout(changed)
            texts = ((name, " ".join(_parts(entry).values())) for name, entry in files.entries.items())
            files.unsearched.update(name for name, text in texts if moved.over(text) != text)
        self._blackout = files.blackout
        if not files.unsearched:
            return
        for name in files.unsearched:
            self._writer.delete_documents_by_term("path", name)
            if name in files.entries and (parts := _parts(files.entries[name])):
                self._writer.add_document(self._document(name, parts))
        self._writer.commit()
        self._index.reload()
        files.unsearched.clear()

    def _document(self, name: str, parts: dict[str, str]) -> tantivy.Document:
        document = tantivy.Document(path=name)
        for field, text in parts.items():
            # Terms come once a line, so a word that runs through a whole note counts for more than one in passing.
            lines = self._blackout.over(text).replace(HIDDEN, " ").split("\n")
            document.add_text(field, " ".join(term for line in lines for term in index_terms(line)))
        return document


def _parts(entry: Entry) -> dict[str, str]:
    content = entry.content
    if isinstance(content, Episode) and content.text and not entry.secret:
        return {"episode_facts": " ".join(content.about), "episode_text": content.text}
    if not isinstance(content, Note) or entry.secret:
        return {}
    facts = without_secrets(content).facts.items()
    said = [f"{field} {report.value}" for field, fact in facts for report in (fact, *fact.rivals)]
    names = [content.name, PurePosixPath(content.path).stem, *entry.names[-1]]
    properties = [f"{key} {text}" for key, text in entry.properties.items()]
    if open_tasks(entry.text):
        properties.append(_WORDS_FOR_OPEN_TASKS)
    return {"note_names": " ".join(names), "note_facts": "\n".join([*said, *properties]), "note_text": entry.text}
