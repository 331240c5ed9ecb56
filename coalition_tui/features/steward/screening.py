"""The Steward's fixed policies: credentials, contact details, card numbers, and values from the sender's own locker."""

import re
from collections.abc import Iterable

from coalition_tui.features.steward.contacts import holds_a_card_number, holds_a_phone_number, holds_an_email_address
from coalition_tui.features.steward.credentials import holds_a_credential
from coalition_tui.protocol.parsing.words import simplified

_WORD = re.compile(r"[^\W_]+(?:[-_.:][^\W_]+)*")
_SUM = re.compile(
    r"(?:[€$£]|\b(?:eur|usd|gbp) ) ?(\d+)|\b(\d+) ?(?:[€$£]|(?:eur|euros?|usd|dollars?|gbp|pounds?)\b)", re.I
)
_COMMON_WORDS = (
    "a about after all also am an and any are as at be but by can cannot could do don for from had has have he her his "
    "how i if in is it just like m me more most my no none not nothing of ok on only or our please rather s she should "
    "so some t take than that the their them then there they this to too up us was we what when which who will with "
    "would yes you your anything everything fine happy minutes hour hours"
)
_COMMON = frozenset(_COMMON_WORDS.split())


def screen(texts: Iterable[str], locker: Iterable[str] = (), public: str = "") -> str | None:
    """Why these words must be stopped, or None. What is `public` already is no secret of the locker's."""
    text = "\n".join(texts)
    if holds_a_credential(text):
        return "it looks like it holds a password, token or key"
    if holds_a_card_number(text):
        return "it looks like it holds a card number"
    if holds_an_email_address(text) or holds_a_phone_number(text):
        return "it looks like it holds an email address or a phone number"
    if values := _locker_values(locker, public):
        said = _spaced(text)
        if any(value in said for value in values):
            return "it repeats something from a private brief or note"
    return None


def _spaced(text: str) -> str:
    return f" {' '.join(_words(simplified(text)))} "


def _words(text: str) -> list[str]:
    """A sum is one word, however its currency is written. So 200 euros is not the 200 of an API."""
    return _WORD.findall(_SUM.sub(lambda sum_: f" money-{sum_[1] or sum_[2]} ", text))


def _stands_out(word: str) -> bool:
    """A word that would not come up by chance: a code, a very long word, a sum, or a number that is not round."""
    digits = sum(map(str.isdigit, word))
    if word.isdecimal():
        return len(word.rstrip("0")) >= 2 and digits >= 3
    return digits >= 3 or (digits > 0 and len(word) >= 5) or len(word) >= 15 or (word.isupper() and len(word) >= 5)


def _locker_values(locker: Iterable[str], public: str) -> set[str]:
    """What would give a private text away: two telling words of it together, or any word that stands out."""
    known = {*_spaced(public).split(), *_COMMON}
    values: set[str] = set()
    for text in locker:
        words = _spaced(text).split()
        telling = [word not in known for word in words]
        values |= {_spaced(word) for word in _words(text) if _stands_out(word) and simplified(word) not in known}
        values |= {
            f" {' '.join(words[at : at + 3])} " for at in range(len(words) - 2) if sum(telling[at : at + 3]) >= 2
        }
        if sum(telling) >= 2:
            values.add(_spaced(text))
    return values
