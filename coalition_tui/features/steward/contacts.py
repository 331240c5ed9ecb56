"""Email addresses, phone numbers and card numbers. A pattern finds what might be one, and a library decides."""

import re
from functools import cache
from typing import Any

_ADDRESS = re.compile(
    r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}([A-Za-z]{2,24})(?![\w(\[]|:\S|\.\w)"
)
_LOGS_IN = re.compile(r"(?:\b(?:ssh|scp|sftp|mosh|rsync|ssh-copy-id)(?: -\S+(?: [^\s-]\S*)?| to| into)* |://)$")
_FOR_EXAMPLES = ("example", "test", "invalid")
_DIGITS = re.compile(r"(?<![\w.,/#=+€$£-])[+(]?\d(?:[ .()/-]{0,2}\d){6,22}(?![\w%]|[.,:-]\d)")
_MONEY = re.compile(r" ?(?:[€$£]|eur|usd|gbp|dollar|pound)", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4}\b")
_SAYS_PHONE = re.compile(
    r"\b(?:phone|tel|mobile|cell|whatsapp|(?:call|text|ring|reach) (?:me|him|her|us)|(?:my|his|her|our) number)"
    r"(?: (?:number|is|at|on)){0,2}[ :.]{1,3}$",
    re.I,
)
_NORTH_AMERICAN = re.compile(r"(?:1[ -])?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4}")
_LANDS_THAT_DIAL_A_ZERO = ("GB", "DE", "FR", "NL", "AU")
_CARD = re.compile(
    r"(?<![\w.-])(?:4|5[1-5]|2[2-7]|3[457]|6[05])(?:\d{13,15}|\d{2,3}(?:[ -]\d{4,6}){2,3})(?![\w-]|\.\d)"
)


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)


def holds_an_email_address(text: str) -> bool:
    """Not a login on a machine, and not code: its last part is one that a domain can have."""
    for match in _ADDRESS.finditer(text) if "@" in text else ():
        is_a_login = _LOGS_IN.search(text[max(0, match.start() - 200) : match.start()])
        if not is_a_login and (match[1].lower() in _FOR_EXAMPLES or _suffixes().is_public(match[1])):
            return True
    return False


def holds_a_phone_number(text: str) -> bool:
    for match in _DIGITS.finditer(text):
        if _DATE.match(match[0]) or _MONEY.match(text, match.end()):
            continue
        if _SAYS_PHONE.search(text[max(0, match.start() - 40) : match.start()]) or _is_written_as_one(match[0]):
            return True
    return False


def _is_written_as_one(digits: str) -> bool:
    """Numbers with only spaces between them, such as 256 512 1024, are a list, even where they could be dialled."""
    from phonenumbers import NumberParseException, is_possible_number, is_valid_number, parse

    try:
        if digits.startswith("+") or _NORTH_AMERICAN.fullmatch(digits):
            return is_possible_number(parse(digits, "US"))
        is_national = re.match(r"\(?0[1-9]", digits) and 10 <= len(re.sub(r"\D", "", digits)) <= 12
        if re.fullmatch(r"07\d{9}", digits):  # A British mobile's, whether or not its range is in use.
            return True
        is_grouped = not digits.isdecimal()
        lands = _LANDS_THAT_DIAL_A_ZERO if is_grouped else ("GB", "FR")  # Nearly any digits are a German number.
        return bool(is_national) and any(is_valid_number(parse(digits, land)) for land in lands)
    except NumberParseException:
        return False


def holds_a_card_number(text: str) -> bool:
    from stdnum import luhn

    numbers = (re.sub(r"\D", "", written) for written in _CARD.findall(text))
    return any(len(number) in (15, 16) and luhn.is_valid(number) for number in numbers)
