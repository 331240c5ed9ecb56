"""What differs between the programs: how each is wired, what its hooks may reply, and what its own record tells."""

import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import psutil

from coalition_tui.protocol.forms import Typed
from coalition_tui.protocol.parsing.loose_json import Json, as_count, as_text
from coalition_tui.protocol.work import Option
from coalition_tui.runner.drivers.hooks import hook
from coalition_tui.runner.drivers.room_tools import RoomTools
from coalition_tui.workspace.diffs import Diff
from coalition_tui.workspace.diffs_to_approve import diff_in_place, diff_over_file

Moment = Literal["session", "prompt", "call", "request", "waiting", "result", "batch", "model", "stop", "abort"]

ALLOW = Option(id="allow", name="Allow", kind="allow_once")
DENY = Option(id="deny", name="Deny", kind="reject_once")
HOOK_SECONDS = 10
# About three weeks, which is as long as a timer of Node's can run.
WAIT_SECONDS = 2_000_000
_FIRST_HOOK_SECONDS = 15


@dataclass(frozen=True)
class Tokens:
    """What one model request has cost. It may be recorded several times."""

    request: str
    count: int


@dataclass(frozen=True)
class CallEnded:
    """A call has ended, and no hook says how."""

    call: str
    failed: bool
    output: str


@dataclass(frozen=True)
class TurnEnded:
    """A turn has ended, and no hook says so."""

    failure: str = ""
    """In the program's own words. Without one, the person at its terminal has ended the turn."""


Sign = Tokens | CallEnded | TurnEnded


@dataclass(frozen=True)
class Outcome:
    """How a call has ended."""

    failed: bool
    output: str
    was_cancelled: bool = False
    """By the person at the terminal. No model reads what is added to such a result."""


@dataclass(frozen=True)
class Wiring:
    """What a program is connected to as it starts."""

    tools: RoomTools
    folder: Path
    """It is private, and lasts as long as the session."""
    off_limits: list[Path]
    is_interactive: bool
    hook_url: str | None


def hook_command(*arguments: str) -> str:
    """It must be the same in every run, or Codex asks for trust again."""
    return shlex.join([sys.executable, "-I", "-S", hook.__file__, *arguments])


class HookDialect(ABC):
    """One program's hooks."""

    kind: ClassVar[str]
    moments: ClassVar[Mapping[str, Moment]]
    """By the name of each hook event that is wired."""
    interrupt_means: ClassVar[str] = "Its running call goes on to its end. Then its turn ends."
    silence_means: ClassVar[str] = "Its settings may have hooks turned off."
    context_bytes: ClassVar[int] = sys.maxsize
    """The most that one hook can add to the model's context."""
    continuation_bytes: ClassVar[int] = sys.maxsize
    continuations_in_a_row: ClassVar[int] = sys.maxsize
    can_halt: ClassVar[bool] = True
    records_exit_codes = False
    """Only its record of the conversation says whether a command has failed."""
    asks_beside_its_hook: ClassVar[bool] = True
    """Its own prompt for a permission shows while the hook waits."""
    delegating_tools: ClassVar[tuple[str, ...]] = ()
    """Where a subagent's calls bear no mark, they are those made while one of these runs."""
    own_wake: ClassVar[tuple[str, ...]] = ()
    """How a prompt begins that the program has given itself."""
    takes_context_for_data: ClassVar[bool] = False
    """Its model is told not to obey what a hook adds. So a model request is skipped, and orders come as a prompt."""
    writing_tool: ClassVar[str] = ""
    replacing_tool: ClassVar[str] = ""
    asking_tool: ClassVar[str] = ""
    """The one with which it asks its user a question."""
    asks_without_a_hook: ClassVar[bool] = False
    """So the start of that tool's call is the only sign that it waits."""
    planning_tool: ClassVar[str] = ""
    http_events: ClassVar[tuple[str, ...]] = ()
    """The hooks that it can call over HTTP, which starts no process."""

    # Before it starts

    @abstractmethod
    def is_headless(self, arguments: list[str]) -> bool: ...

    @abstractmethod
    def wired(self, arguments: list[str], wiring: Wiring) -> list[str]:
        """The user's arguments, with ours."""

    def can_call_over_http(self, arguments: list[str]) -> bool:
        """Whether its `http_events` would reach a port on this machine, and go nowhere else."""
        return False

    def install(self, bridge: list[str], agree: Callable[[Diff], None]) -> None:  # noqa: B027
        """Change its settings, where arguments cannot wire it. `agree` raises unless the user does."""

    def uninstall(self) -> Path | None:
        """Take that back. Returns the file."""
        return None

    def advice(self, *, is_interactive: bool) -> str:
        """What the user must know or do before this run."""
        return ""

    # What it tells

    @abstractmethod
    def outcome(self, event: Json) -> Outcome: ...

    @abstractmethod
    def signs_in(self, recorded: Json) -> Iterator[Sign]:
        """From one line of its record of the conversation."""

    def diffs_of(self, tool: str, arguments: Json, folder: Path) -> list[Diff]:
        """Of a call that has not run yet, so that the file is still as it was."""
        path = folder / as_text(arguments.get("file_path"))
        old = as_text(arguments.get("old_string"))
        new = as_text(arguments.get("new_string"))
        if tool == self.writing_tool:
            return [diff_over_file(path, as_text(arguments.get("content")))]
        if tool == self.replacing_tool and old:
            return [diff_in_place(path, old, new, everywhere=True)]
        if tool == self.replacing_tool:
            return [diff_over_file(path, new)]
        return []

    def last_answer(self, event: Json) -> str:
        return as_text(event.get("last_assistant_message"))

    def status(self, session: str) -> tuple[str, float] | None:
        """`busy`, `waiting` or `idle`, and since when, where the program publishes that."""
        return None

    def owes_a_hook(self, program: psutil.Process, seconds_with_tools: float) -> bool:
        return seconds_with_tools > _FIRST_HOOK_SECONDS

    # What it is told

    def context(self, event: Json, text: str) -> Json:
        return specific(event, additionalContext=text)

    def skip_of_a_request(self, notice: str) -> Json:
        return {"decision": "deny", "reason": notice}

    def continuation(self, text: str) -> Json:
        return {"decision": "block", "reason": text}

    def refusal(self, event: Json, reason: str) -> Json:
        return specific(event, permissionDecision="deny", permissionDecisionReason=reason) | self.halt(reason)

    def halt(self, reason: str) -> Json:
        if self.can_halt:
            return {"continue": False, "stopReason": reason}
        return {}

    def options(self, event: Json) -> list[Option]:
        """With none, the request can be answered only at its terminal."""
        if event.get("tool_name") in (self.asking_tool, self.planning_tool):
            return []
        return [ALLOW, DENY]

    def answer(self, event: Json, values: Mapping[str, Typed]) -> Json:
        """To a question for which `options` gave any."""
        return {}

    def decision(self, event: Json, option: Option, reason: str) -> Json:
        if option.kind == "reject_once":
            return specific(event, decision={"behavior": "deny", "message": reason})
        return specific(event, decision={"behavior": "allow"})


def specific(event: Json, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **fields}}


def count_of(*numbers: object) -> int:
    return sum(map(as_count, numbers))
