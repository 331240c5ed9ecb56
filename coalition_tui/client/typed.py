"""Telling a command from a message in what a person typed."""

import re
from collections.abc import Collection
from typing import NamedTuple

from coalition_tui.protocol.errors import CoalitionError, did_you_mean

_COMMAND = re.compile(r"/([A-Za-z][A-Za-z-]*)(?:\s+(.*))?", re.DOTALL)
_PRIVATE = re.compile(r"^\s*/private(?![\w/])", re.IGNORECASE | re.MULTILINE)


class Typed(NamedTuple):
    command: str | None
    text: str


def parse_typed(text: str, commands: Collection[str]) -> Typed:
    """`/etc/hosts` is a message, and so is anything after a doubled slash. `/topci` is a mistake."""
    if text.startswith("//") and _COMMAND.fullmatch(text[1:]):
        return Typed(None, text[1:])
    match = _COMMAND.fullmatch(text)
    if match is None:
        if _PRIVATE.search(text):
            raise CoalitionError(
                "unknown_command", "Not sent, since the room would read it: /private must come first, then a space."
            )
        return Typed(None, text)
    name = match[1].lower()
    if name not in commands:
        hint = did_you_mean(f"/{name}", (f"/{command}" for command in commands))
        raise CoalitionError("unknown_command", f"No command /{name}.{hint} To post it as it is, begin with //")
    return Typed(name, (match[2] or "").strip())
