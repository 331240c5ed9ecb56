"""When two names are the same, and when they are only close."""

import re
from collections.abc import Collection

from rapidfuzz import fuzz, process

from coalition_tui.features.party.vault.files.pages import unlinked
from coalition_tui.protocol.parsing.words import simplified

_ARTICLE = re.compile(r"^(?:the|an?) (?=\S)")
_CLOSE = 80
_MOST_WORDS = 12


def name_key(name: str) -> str:
    """Without case, accents, and the marks that stand for a space in a file's name."""
    return " ".join(simplified(unlinked(name)).removesuffix(".md").replace("_", " ").replace("-", " ").split())


def loose_key(name: str) -> str:
    """Also without a leading article and a final full stop."""
    return _ARTICLE.sub("", name_key(name)).rstrip(". 。")


def close_keys(name: str, keys: Collection[str]) -> list[str]:
    """The loose keys that differ from the name's by a few letters, or by words at either end. The closest first."""
    key = loose_key(name)
    alike = [found for found, _, _ in process.extract(key, list(keys), scorer=fuzz.ratio, score_cutoff=_CLOSE)]
    words = key.split()[:_MOST_WORDS]
    parts = [" ".join(part) for cut in range(1, len(words)) for part in (words[:-cut], words[cut:])]
    longer = [other for other in keys if key in other and f" {key} " in f" {other} "]
    return list(dict.fromkeys([*alike, *(part for part in parts if part in keys and not part.isdecimal()), *longer]))
