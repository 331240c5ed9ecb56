"""The Steward's fixed policies: credentials, contact details, and values from the sender's own locker."""

import re
from collections.abc import Iterable

from coalition_tui.protocol.words import simplified

# A value that only points to a secret, such as $TOKEN, <your key> or os.environ[...], is not one.
_VALUE = r"""["']?(?![$<{*%]|os\.|env\b|process\.)"""
_CREDENTIAL = re.compile(
    rf"""
      -----BEGIN\ [A-Z ]{{0,20}}PRIVATE\ KEY
    | \b(?:AKIA|ASIA)[0-9A-Z]{{16}}\b
    | (?<![\w-])(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_|npm_|pypi-|coal_)
      (?=[\w-]{{0,200}}[0-9A-Z])[\w-]{{20}}
    | \beyJ[\w-]{{8,2000}}\.eyJ[\w-]{{8}}
    | ://[^\s/:@]{{0,100}}:(?![$<{{*])[^\s/@]{{3,200}}@
    | (?i:\bbearer\ )(?=[\w.~+/-]{{0,200}}\d)[\w.~+/-]{{20}}
    | (?i:(?:password|passwd|passphrase)["']?(?:\ ?[:=]\ ?|\ is\ )){_VALUE}(?=\S{{0,60}}[\d!@#$%^&])[^\s(\[]{{6}}
    | (?i:(?:secret|token|api[ _-]?key|access[ _-]?key)["']?(?:\ ?[:=]\ ?|\ is\ )){_VALUE}
      (?=[\w+/-]{{0,100}}\d)(?=[\w+/-]{{0,100}}[A-Za-z])[\w+/-]{{12}}
    """,
    re.VERBOSE,
)
_EMAIL = re.compile(r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}\b(?!:\S)")
_PHONE = re.compile(
    r"""(?<![\w.,/:#=+€$£-])(?:
        \+[1-9](?:[ .()/-]{0,2}\d){8,14}                         # +49 30 901820
      | (?:1[ -])?(?:\([2-9]\d\d\)\ ?|[2-9]\d\d[-.])[2-9]\d\d[-.]\d{4}  # (415) 555-2671
      | [2-9]\d\d\ [2-9]\d\d\ \d{4}(?!\ \d)
      | \(?0[1-9]\d{1,3}\)?[ /-](?:\d[ -]?){5,7}\d                # 020 7946 0958
      | 0[1-9](?:[ .]\d\d){4}                                    # 06 12 34 56 78
    )(?![\w%]|[.,:-]\d|\ ?(?:€|\$|£|(?i:eur|usd|gbp|dollar|pound)))
    | (?i:\b(?:phone|tel|mobile|cell|whatsapp|call\ me|text\ me)\b)(?:\ (?:number|is|at|on)){0,2}[ :.]{1,3}
      (?!\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4})\d(?:[ -]?\d){6,14}\b
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"[^\W_]+(?:[-_.:][^\W_]+)*")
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
    if _CREDENTIAL.search(text):
        return "it looks like it holds a password, token or key"
    if ("@" in text and _EMAIL.search(text)) or _PHONE.search(text):
        return "it looks like it holds an email address or a phone number"
    if values := _locker_values(locker, public):
        said = _spaced(text)
        if any(value in said for value in values):
            return "it repeats something from a private brief or note"
    return None


def _spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(simplified(text)))} "


def _stands_out(word: str) -> bool:
    """A word that would not come up by chance: a code, a long or rare-looking word, or a number of some size."""
    digits = sum(map(str.isdigit, word))
    return digits >= 3 or (digits > 0 and len(word) >= 5) or len(word) >= 12 or (word.isupper() and len(word) >= 5)


def _locker_values(locker: Iterable[str], public: str) -> set[str]:
    """What would give a private text away: a short one whole, any telling three words, any word that stands out."""
    known = {*_spaced(public).split(), *_COMMON}
    values: set[str] = set()
    for text in locker:
        words = _spaced(text).split()
        telling = [word not in known for word in words]
        values |= {_spaced(word) for word in _WORD.findall(text) if _stands_out(word) and simplified(word) not in known}
        values |= {
            f" {' '.join(words[at : at + 3])} " for at in range(len(words) - 2) if sum(telling[at : at + 3]) >= 2
        }
        if sum(len(word) for word, tells in zip(words, telling, strict=True) if tells) >= 5:
            values.add(_spaced(text))
    return values
