"""What differs between the programs: how each is wired, what its hooks may reply, and what its own record tells."""

import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import psutil

from coalition_tui.protocol.work import Option
from coalition_tui.runner.kinds import RoomTools
from coalition_tui.runner.loose_json import Json, as_text
from coalition_tui.runner.wrap import hook

Moment = Literal["session", "prompt", "call", "request", "waiting", "result", "batch", "stop", "abort"]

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
    call: str
    failed: bool
    output: str


@dataclass(frozen=True)
class TurnEnded:
    failure: str = ""
    """In the program's own words. Without one, the person at its terminal has ended the turn."""


Sign = Tokens | CallEnded | TurnEnded


@dataclass(frozen=True)
class Outcome:
    failed: bool
    output: str
    was_cancelled: bool = False
    """By the person at the terminal. No model reads what is added to such a result."""


def hook_command(*arguments: str) -> str:
    """It must be the same in every run, or Codex asks for trust again."""
    return shlex.join([sys.executable, "-I", "-S", hook.__file__, *arguments])


class Dialect(ABC):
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
    can_be_woken: ClassVar[bool] = False
    asks_beside_its_hook: ClassVar[bool] = True
    """Its own prompt for a permission shows while the hook waits."""
    delegating_tools: ClassVar[tuple[str, ...]] = ()
    """Where a subagent's calls bear no mark, they are those made while one of these runs."""

    # Before it starts

    @abstractmethod
    def is_headless(self, arguments: list[str]) -> bool: ...

    @abstractmethod
    def wired(
        self, arguments: list[str], tools: RoomTools, folder: Path, off_limits: list[Path], *, is_interactive: bool
    ) -> list[str]:
        """The user's arguments, with ours. `folder` is private, and lasts as long as the session."""

    def advice(self, *, is_interactive: bool) -> str:
        """What the user must know or do before this run."""
        return ""

    # What it tells

    @abstractmethod
    def outcome(self, event: Json) -> Outcome: ...

    @abstractmethod
    def signs_in(self, recorded: Json) -> Iterator[Sign]:
        """From one line of its record of the conversation."""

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

    def continuation(self, text: str) -> Json:
        return {"decision": "block", "reason": text}

    def refusal(self, event: Json, reason: str) -> Json:
        return specific(event, permissionDecision="deny", permissionDecisionReason=reason) | self.halt(reason)

    def halt(self, reason: str) -> Json:
        return {"continue": False, "stopReason": reason} if self.can_halt else {}

    def options(self, event: Json) -> list[Option]:
        return [ALLOW, DENY]

    def decision(self, event: Json, option: Option, reason: str) -> Json:
        if option == DENY:
            return specific(event, decision={"behavior": "deny", "message": reason})
        return specific(event, decision={"behavior": "allow"})


def specific(event: Json, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **fields}}


def count_of(*numbers: object) -> int:
    return sum(number for number in numbers if isinstance(number, int) and number > 0)
