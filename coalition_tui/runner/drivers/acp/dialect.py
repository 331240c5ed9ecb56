"""Where ACP agents differ. The base class is an agent that follows the protocol and no more."""

from dataclasses import dataclass
from typing import Protocol

from coalition_tui.runner.drivers.acp.calls import CallUpdate, ToolCall
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.launch import Launch


class BackgroundCommand(Protocol):
    """A command that runs on after its call has been reported as completed."""

    def has_ended(self) -> bool: ...

    async def outcome(self) -> tuple[bool, str]:
        """Once it has ended: whether it failed, and its output."""


@dataclass(frozen=True)
class CutOffSteer:
    """What is known of a steer whose turn was cut off before the running calls had all ended."""

    came_during_a_call: bool
    model_went_on: bool
    """It has begun a call or a message since."""
    calls_were_running: bool
    """When the turn was cut off."""


class AcpDialect:
    """One program's way of speaking ACP. A vendor overrides what its program does differently."""

    login = ""
    """The command with which its user logs in."""
    runs_commands_apart = False
    """Each command has a session of its own, so what runs in the agent's session is a server of its tools."""
    names_its_messages = False
    """Then text that has no `messageId` is the adapter's own: a warning or an error."""
    stops_for_a_reason = False
    """The reason for a refusal cannot be steered in, and it is better to cancel the turn than to let it go on."""
    seconds_of_thought = 1.5
    """How long it can be silent within a turn that it began by itself, unless it has `concluded`."""

    async def prepare(self, launch: Launch) -> Launch:
        """The launch, changed so that it may do no more than when it is started by hand. It raises `NotStarted`."""
        return launch

    def tool_name(self, call: ToolCall) -> str:
        """Where the call's `name` does not give it."""
        return ""

    def needs_no_permission(self, call: schema.ToolCallUpdate) -> bool:
        """For a program that cannot be told beforehand that it may use the room's tools."""
        return False

    def has_dropped(self, steer: CutOffSteer) -> bool:
        """No adapter says when its model has a steer, so that is inferred."""
        return False

    def mode_in(self, text: str) -> str | None:
        """A new mode that it tells of in a piece of its answer."""
        return None

    def conversation_in(self, method: str, parameters: object) -> str | None:
        """The id of a new conversation, from a notification of its own."""
        return None

    def activity_in(self, update: schema.SessionInfoUpdate) -> str | None:
        """`active`, `error` or another word, where it tells whether it is at work."""
        return None

    def background_command(self, call: ToolCall, update: CallUpdate) -> BackgroundCommand | None:
        return None

    def hides_exit_code(self, call: ToolCall) -> bool:
        return False

    async def exit_code(self, session: str, call: ToolCall) -> int | None:
        """Of a call that `hides_exit_code`. None if it cannot be found."""
        return None
