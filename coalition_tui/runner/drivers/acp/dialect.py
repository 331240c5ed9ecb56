"""Where ACP agents differ. The base class is an agent that follows the protocol and no more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from coalition_tui.protocol.choices import AgentOption
from coalition_tui.protocol.parsing.loose_json import Json, part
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


class Notice(NamedTuple):
    """Words of the program's own, which it sends as if they were its model's."""

    text: str
    is_error: bool = False
    mode: str | None = None
    """The mode that they say it has changed to."""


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
    steers_by_prompt = False
    """A second prompt joins the running turn."""
    fetches_steering = ""
    """The method by which it asks for steering, between two model requests."""
    lists_commands = False
    """It always does so, though perhaps only a while after its session has opened."""
    unlisted_commands: tuple[str, ...] = ()
    embeds_safely = True
    """False if an `@path` inside an embedded file would attach that file too."""
    locks_its_forks = False
    """No other process can load a fork while the one that made it lives."""
    tells_session_total = False
    """The tokens in the answer to a prompt are those of the whole session, and not of that turn."""
    total_restarts = False
    """That total begins at zero in each process."""

    async def prepare(self, launch: Launch) -> Launch:
        """The launch, changed so that it may do no more than when it is started by hand. It raises `NotStarted`."""
        return launch

    def unattended_sign_in(self, launch: Launch) -> str | None:
        """The id of a method that needs no person, and overrules no choice of theirs."""
        return None

    def tool_name(self, call: ToolCall) -> str:
        """Where the call's `name` does not give it."""
        return ""

    def told_exit_code(self, call: ToolCall) -> object:
        """From the call's own updates."""
        return part(call.output, "exitCode") or part(call.output, "exit_code")

    def needs_no_permission(self, call: ToolCall) -> bool:
        """For a program that cannot be told beforehand that it may use the room's tools."""
        return False

    def is_a_question(self, call: ToolCall) -> bool:
        """For a program that sends its questions as requests for permission."""
        return False

    def with_answers(self, outcome: Json, answers: list[str]) -> Json:
        """The reply to such a request."""
        return outcome

    def steering_reply(self, texts: list[str]) -> Json:
        """For a program that `fetches_steering`."""
        return {}

    def has_dropped(self, steer: CutOffSteer) -> bool:
        """No adapter says when its model has a steer, so that is inferred."""
        return False

    def notice_in(self, text: str, *, is_mid_message: bool) -> Notice | None:
        """Where a piece of its answer is the program's own."""
        return None

    def request_tokens_in(self, update: object) -> int:
        """Of one model request, where it tells them in a way of its own."""
        return 0

    def context_size(self, opened: Json, options: Sequence[AgentOption]) -> int:
        """For a program that tells `request_tokens_in`."""
        return 0

    def session_tokens_in(self, update: schema.UsageUpdate) -> int:
        if update.cumulative_usage:
            return update.cumulative_usage.total_tokens
        return 0

    async def session_tokens(self, session: str, launch: Launch) -> int:
        """For a program that has the session's total only in its own records."""
        return 0

    def conversation_in(self, method: str, parameters: object) -> str | None:
        """The id of a new conversation, from a notification of its own."""
        return None

    def activity_in(self, update: schema.SessionInfoUpdate) -> str | None:
        """`active`, `error` or another word, where it tells whether it is at work."""
        return None

    def background_command(self, call: ToolCall, update: CallUpdate) -> BackgroundCommand | None:
        return None

    def untold_calls(self, session: str, since: str) -> list[schema.ToolCallStart]:
        """The calls since that time which may be only in the program's own records. It is called off the event loop."""
        return []

    def goes_on(self, call: ToolCall) -> bool:
        """It calls the command completed, though that still runs."""
        return False

    def hides_exit_code(self, call: ToolCall) -> bool:
        return False

    async def exit_code(self, session: str, call: ToolCall) -> int | None:
        """Of a call that `hides_exit_code`. None if it cannot be found."""
        return None
