"""The ways in which an ACP agent offers to be signed in."""

import re
import shlex
from dataclasses import dataclass

from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in, part
from coalition_tui.protocol.text import one_line
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.driver import RunFailed
from coalition_tui.runner.drivers.launch import Launch

# The protocol does not say whether a method opens a browser, so only its words can. In doubt it needs the person.
_USES_WHAT_IS_THERE = re.compile(r"saved|cached|stored|existing|api.?key|token|environment|env.?var", re.IGNORECASE)
_NEEDS_THE_PERSON = re.compile(r"browser|device|\bopens?\b|\benter\b|paste|prompt|interactive", re.IGNORECASE)


class NotSignedIn(RunFailed):
    """The agent wants its user to sign in."""

    def __init__(self, words: str) -> None:
        super().__init__("it is not signed in", words)


@dataclass(frozen=True)
class Method:
    """One way to sign in."""

    id: str
    name: str
    description: str
    command: list[str]
    """For one that runs in the person's terminal. The others are run by `authenticate`."""
    variables: list[str]
    """Those that it reads."""

    def needs_no_person(self, launch: Launch) -> bool:
        if self.command:
            return False
        if self.variables:
            return all(map(launch.environment.get, self.variables))
        about = f"{self.id} {self.name} {self.description}"
        return bool(_USES_WHAT_IS_THERE.search(about)) and not _NEEDS_THE_PERSON.search(about)

    def advice(self, launch: Launch) -> str:
        name = one_line(self.name, 80)
        if self.command:
            return f"For {name!r}, run this in a terminal: {shlex.join(self.command)}"
        if self.variables:
            return f"For {name!r}, set {', '.join(self.variables)} and start it again."
        start, *rest = launch.way_to_start
        return f"For {name!r}, run: {' '.join([start, shlex.join(['--sign-in', self.id]), *rest])}"


def methods_in(agreed: Json, launch: Launch) -> list[Method]:
    """From the answer to `initialize`. Agents mark a terminal's method in three ways, two older than the library."""
    return [
        Method(
            as_text(offered.get("id")),
            as_text(offered.get("name")),
            as_text(offered.get("description")),
            _terminal_command(offered, launch),
            [as_text(one.get("name")) for one in objects_in(offered.get("vars")) if not one.get("optional")],
        )
        for offered in objects_in(agreed.get("authMethods"))
    ]


def _terminal_command(offered: Json, launch: Launch) -> list[str]:
    if whole := part(offered, "_meta", "terminal-auth"):
        return [as_text(part(whole, "command")), *_arguments_of(whole)]
    for described in (offered, offered.get("_meta")):
        if part(described, "type") == "terminal":
            variables = part(described, "env")
            settings = [f"{name}={value}" for name, value in variables.items()] if isinstance(variables, dict) else []
            return [*(["env", *settings] if settings else []), *launch.command, *_arguments_of(described)]
    return []


def _arguments_of(described: object) -> list[str]:
    arguments = part(described, "args")
    if isinstance(arguments, list):
        return list(map(as_text, arguments))
    return []


def unattended_method(methods: list[Method], dialect: AcpDialect, launch: Launch) -> Method | None:
    """One that may be run without asking the person. A vendor that we know names its own."""
    if dialect.login:
        return next((method for method in methods if method.id == dialect.unattended_sign_in(launch)), None)
    return next((method for method in methods if method.needs_no_person(launch)), None)


def advice_on(methods: list[Method], dialect: AcpDialect, launch: Launch) -> str:
    """Exactly what the person can run."""
    if dialect.login:
        return f"To sign in, run this in a terminal: {dialect.login}"
    if not methods:
        return f"It names no way to sign in. Run it by itself in a terminal, and sign in there: {launch.command[0]}"
    return "\n".join(method.advice(launch) for method in methods[:8])
