"""Telling a usage limit from an agent's other errors. No protocol has a field for it, so this reads their words."""

import re

_REASON = "it hit a usage limit"
_LIMIT = re.compile(
    r"(?:usage|rate).?limit|hit your [\w -]{0,24}limit|(?<!disk )quota|too many requests|\b429\b|resource.exhausted",
    re.IGNORECASE,
)
# The room is told this part, so it can hold little but a time.
_UNTIL = re.compile(
    r"\b(?:resets?|try again|retry|available again) (?:(?P<how>at|on|in|after) )?"
    r"(?P<when>(?:[A-Za-z]{3,9},? ){0,2}\d(?:[\w :,/+-]|\.(?=\d)){0,40}(?:\([\w/+-]{1,40}\))?)",
    re.IGNORECASE,
)


def is_a_limit(reason: str) -> bool:
    return reason.startswith(_REASON)


def reason_for(words: str, otherwise: str) -> str:
    """Why a turn failed, as the room may hear it."""
    if not _LIMIT.search(words):
        return otherwise
    until = _UNTIL.search(words)
    if until is None:
        return f"{_REASON}, and does not say when it can go on"
    how = (until["how"] or "at").lower()
    return f"{_REASON}, and can go on {how} {until['when'].strip(' ,')}"
