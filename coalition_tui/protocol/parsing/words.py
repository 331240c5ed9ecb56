"""Text cut into search terms, the same way for what is indexed and for what is asked."""

import re
import unicodedata
from typing import NamedTuple

# Scripts written without spaces (Thai, kana, Han) and Hangul, whose words take endings.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
_RUN = rf"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[^\W_])+|[{_EMOJI}])(\*?)"
"""It takes long to compile, so that waits for its first use."""
_ASCII_WORD = re.compile(r"[a-z0-9]{1,100}")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_TERM_LENGTH = 100


class Term(NamedTuple):
    """One word to search for, or the beginning of one."""

    text: str
    prefix: bool = False


def simplified(text: str) -> str:
    """The text without case and accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _pieces(word: str) -> list[str]:
    return [word[at : at + _TERM_LENGTH] for at in range(0, len(word), _TERM_LENGTH)]


def index_terms(text: str) -> list[str]:
    """Every term under which the text is found. Unspaced scripts give each character and each pair."""
    if text.isascii():
        return list(dict.fromkeys(_ASCII_WORD.findall(text.lower())))
    terms: list[str] = []
    for unspaced, word, _ in re.findall(_RUN, simplified(text)):
        terms += [*unspaced, *_pairs(unspaced)] if unspaced else _pieces(word)
    return list(dict.fromkeys(terms))


def has_word_beginning(text: str, beginning: str) -> bool:
    could_have = beginning in (text.lower() if text.isascii() else simplified(text))
    return could_have and any(term.startswith(beginning) for term in index_terms(text))


def query_terms(query: str) -> list[Term]:
    """The terms that a hit must all have. Punctuation is dropped; `word*` asks for a beginning."""
    terms: list[Term] = []
    for unspaced, word, star in re.findall(_RUN, simplified(query)):
        if unspaced:
            terms += map(Term, _pairs(unspaced) or [unspaced])
        else:
            terms += [Term(piece, prefix=bool(star)) for piece in _pieces(word)]
    return list(dict.fromkeys(terms))
