"""Telling a command from a message in what a person typed."""

import re
from collections.abc import Collection
from typing import NamedTuple

from coalition_tui.protocol.errors import CoalitionError, did_you_mean

_COMMAND = re.compile(r"/([A-Za-z][A-Za-z-]*)(?:\s+(.*))?", re.DOTALL)


class Typed(NamedTuple):
    """A slash command with its text, or a message."""

    command: str | None
    text: str


def parse_typed(text: str, commands: Collection[str], private: Collection[str] = ()) -> Typed:
    """`/etc/hosts` is a message, and so is anything after a doubled slash. `/topci` is a mistake."""
    if text.startswith("//") and _COMMAND.fullmatch(text[1:]):
        return Typed(None, text[1:])
    match = _COMMAND.fullmatch(text)
    if match is None:
        for name in private:
            if re.search(rf"^\s*/{name}(?![\w/])", text, re.IGNORECASE | re.MULTILINE):
                problem = f"Not sent, since the room would read it: /{name} must come first, then a space."
                raise CoalitionError("unknown_command", problem)
        return Typed(None, text)
    name = match[1].lower()
    if name not in commands:
        hint = did_you_mean(f"/{name}", (f"/{command}" for command in commands))
        raise CoalitionError("unknown_command", f"No command /{name}.{hint} To post it as it is, begin with //")
    return Typed(name, (match[2] or "").strip())
