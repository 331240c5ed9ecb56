"""Telling a command from a message in what a person typed."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.work import Teammate, command_word

_COMMAND = re.compile(r"/([A-Za-z][A-Za-z-]*)(?:\s+(.*))?", re.DOTALL)
_SHELL_COMMAND = re.compile(r"!(?![!=?]|\[(?!\[?\s))(.*)", re.DOTALL)
_TO_ONE_AGENT = re.compile(r"@([\w-]+):?\s+(/.*)", re.DOTALL)


class Typed(NamedTuple):
    """A slash command with its text, or a message."""

    command: str | None
    text: str


def shell_command_in(text: str) -> str | None:
    """The `make test` of `!make test`. A picture in Markdown has none, and neither has `!!`, `!=` or `!?`."""
    if found := _SHELL_COMMAND.fullmatch(text):
        return found[1].strip()
    return None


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


def with_agents_command(text: str, commands: Collection[str], team: Sequence[Teammate]) -> str:
    """`@claude /compact` means `/tell claude /compact`, and so does `/compact` if only claude has that."""
    own = {mate.id: mate.setup.commands for mate in team if mate.setup and mate.work.state != "stopped"}
    if addressed := _TO_ONE_AGENT.fullmatch(text.strip()):
        agent = addressed[1].lower()
        name = command_word(addressed[2])
        is_all_of_the_message = addressed[2] == f"/{name}"
        if agent in own and (name in own[agent] or is_all_of_the_message):
            return f"/tell {agent} {addressed[2]}"
    name = command_word(text) if text.startswith("/") else None
    if name is None or name.lower() in commands:
        return text
    offering = [agent for agent, its_own in own.items() if name in its_own]
    if len(offering) > 1:
        problem = f"/{name} is a command of {' and '.join(offering)}. Say whose, as in: @{offering[0]} /{name}"
        raise CoalitionError("ambiguous", problem)
    if offering:
        return f"/tell {offering[0]} {text}"
    return text
