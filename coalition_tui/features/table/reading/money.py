"""Sums of money in a text. Babel knows the currencies, and price-parser the ways to write a number."""

import re
from functools import cache
from typing import Literal, NamedTuple

from babel import Locale
from babel.core import get_global
from babel.numbers import get_territory_currencies
from price_parser.parser import parse_number

from coalition_tui.features.table.charter import Amount

_NUMBER = r"\d{1,3}(?:[.,' \u00a0\u202f]\d{3}){1,4}(?:[.,]\d\d?)?|\d{1,12}(?:[.,]\d\d?)?"
_TIMES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mio": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_NAMES = {"euro": "EUR", "dollar": "USD", "pound": "GBP", "yen": "JPY"}
_IN_ALL = re.compile(r"\b(?:total|in all|overall|altogether|insgesamt)\b", re.I)
_FOR_EACH = re.compile(
    r"(?:/ ?|\b(?:per|a|each|every|pro|je|par|por) )(?:person\w*|head|guest|kopf)\b|\bp\.?p\b|\bapiece\b"
    r"|\beach\b(?! (?!pays?\b|on\b|in\b|at\b|for\b|next\b)\w)",
    re.I,
)
# What is left of "120 euros a night" once the words above are gone.
_OTHER_RATE = re.compile(
    r"/ ?[^\W\d]|\b(?:per|pro|je|par|por|each|every|(?:hour|dai|night|week|month|year)ly|p\.[a-z])\b", re.I
)
_ARTICLE = re.compile(r"\s*(?:an?|and|und|la|le|al|the|die|am|im|for (?:one|an?))\b", re.I)
_NO_LIMIT = re.compile(
    r"(?:\d\w? ?(?:[-–x×]|to|or|and)|at least|over|more than|from|save|raise|costs?|^-|\s-) ?$", re.I
)
_RANGE_GOES_ON = re.compile(r" ?(?:[-–x×+]|to) ?\d")
_CLAUSE_END = re.compile(r"[,;()]|\. |\band\b(?! (?:per|night|day))")


class Sum(NamedTuple):
    """A sum of money, and where it stands in the text."""

    span: tuple[int, int]
    value: float
    currency: str
    per: Literal["all", "each", "other"] | None
    """None where the text does not say."""


@cache
def _signs() -> dict[str, str]:
    """From each way to write a currency to its code. Codes that are also words, such as ALL, count only in capitals."""
    english = Locale("en")
    in_use = {code for land in english.territories for code in get_territory_currencies(str(land))}
    signs = {code: code for code in in_use} | {"US$": "USD", "C$": "CAD", "AU$": "AUD"}
    signs |= {sign: code for code, sign in english.currency_symbols.items() if code in in_use}
    names = _NAMES | {english.currencies[code].lower(): code for code in in_use & english.currencies.keys()}
    names |= {f"{name}s": code for name, code in names.items()}
    return signs | names | {code.lower(): code for code in ("EUR", "USD", "GBP", "CHF", "CAD", "AUD", "JPY")}


@cache
def _sums() -> re.Pattern[str]:
    longest_first = sorted(_signs(), key=len, reverse=True)
    sign = "|".join(f"(?i:{re.escape(one)})" if one.islower() else re.escape(one) for one in longest_first)
    times = "|".join(_TIMES)
    return re.compile(
        rf"(?<![\w$])(?:(?P<before>{sign}) ?)?(?<![\d.,]\d)(?<!\d[.,])(?P<number>{_NUMBER})(?![.,]?\d)"
        rf"(?: ?(?P<times>(?i:{times}))\b\.?)?(?: ?(?P<after>{sign}))?(?!\w)"
    )


def _currency(sign: str, zone: str | None) -> str:
    """A bare dollar is the one of the land whose zone this is, if it has one."""
    code = _signs().get(sign) or _signs()[sign.lower()]
    if sign.lower() not in ("$", "dollar", "dollars"):
        return code
    land = str(get_global("zone_territories").get(zone or "", ""))
    names = Locale("en").currencies
    own = [one for one in get_territory_currencies(land) if re.search("Dollar|Peso", names.get(one, ""))]
    if own:
        return own[0]
    return code


def number_of(text: str) -> float | None:
    """A text that is one number or one sum, as people type them: 1200.50, 1.200,50 €, $12."""
    match = _sums().fullmatch(text.strip())
    if match:
        return _value(match)
    return None


def _value(match: re.Match[str]) -> float:
    digits = re.sub(r"[' \u00a0\u202f]", "", match["number"])
    return round(float(parse_number(digits) or 0) * _TIMES.get((match["times"] or "").lower(), 1), 2)


def sums_in(text: str, zone: str | None) -> list[Sum]:
    matches = [match for match in _sums().finditer(text) if match["before"] or match["after"]]
    starts = [*(match.start() for match in matches), len(text)]
    ends = [0, *(match.end() for match in matches)]
    sums = []
    for number, match in enumerate(matches):
        before = text[ends[number] : match.start()]
        after = text[match.end() : starts[number + 1]]
        currency = _currency(match["after"] or match["before"], zone)
        may_begin_with_heads = " " in match["number"] and before.lower().endswith("for ")  # for 6 300 euros
        per = _per(before, after, is_alone=len(matches) == 1)
        if may_begin_with_heads:
            per = "other"
        sums.append(Sum(match.span(), _value(match), currency, per))
    return sums


def _per(before: str, after: str, *, is_alone: bool) -> Literal["all", "each", "other"] | None:
    """Beside another sum, only the words of its own clause are about it."""
    own_before = _CLAUSE_END.split(before)[-1]
    own_after = _CLAUSE_END.split(after)[0]
    clause = f"{own_before} , {own_after}"
    is_a_rate = _OTHER_RATE.search(_FOR_EACH.sub("", clause)) or _ARTICLE.match(_FOR_EACH.sub("", own_after))
    if is_a_rate or _NO_LIMIT.search(before) or _RANGE_GOES_ON.match(after):
        return "other"
    words = f"{before} , {after}" if is_alone else clause
    match bool(_IN_ALL.search(words)), bool(_FOR_EACH.search(words)):
        case True, False:
            return "all"
        case False, True:
            return "each"
        case True, True:
            return "other"
    return None


def amount_among(sums: list[Sum]) -> Amount | None:
    """The only sum, or else the only one that is called the total."""
    chosen = sums if len(sums) == 1 else [one for one in sums if one.per == "all"]
    if len(chosen) != 1 or not 0 < chosen[0].value <= 1e12:
        return None
    _, value, currency, per = chosen[0]
    if per == "other":
        return None
    return Amount(value=value, currency=currency, per=per or "all")
