"""What an agent's tool is. `Toolbox` calls them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.execute import Outcome
from coalition_tui.host.host import Host
from coalition_tui.host.tools.reading import Json
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.shape import Input
from coalition_tui.protocol.views import Member, Room

A = TypeVar("A", bound=Input)

# Every agent pays for each byte of a schema on every turn. Gemini's API also rejects the exclusive bounds.
_LEFT_OUT_OF_SCHEMAS = frozenset(
    {"title", "additionalProperties", "minLength", "maxLength", "maxItems", "exclusiveMinimum", "exclusiveMaximum"}
)


class InRoom(Input):
    """The arguments of a tool that works in one room."""

    room: str
    """A caller that is in one room may leave it out. The toolbox then fills it in."""


@dataclass(frozen=True)
class ToolContext:
    """Who calls a tool, and in which room."""

    host: Host
    caller: Caller
    room_id: str

    def membership(self) -> tuple[Room, Member]:
        return self.host.membership(self.caller, self.room_id)

    async def run(self, command: Command) -> Outcome:
        return await self.host.run(self.caller, self.room_id, command)


class Effect(Enum):
    """What a call does. No tool destroys anything: what one replaces stays in the log or in a fact's history."""

    READS = auto()
    SEARCHES_THE_WEB = auto()
    SETS = auto()
    """The same call again changes nothing more."""
    ADDS = auto()


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A tool for agents: its arguments, what it does, and what the room sees of a call."""

    name: str
    description: str
    arguments: type[A]
    run: Callable[[ToolContext, A], Awaitable[Json]]
    effect: Effect
    public: tuple[str, ...] = ()
    """The arguments whose values the room may see, besides `room`."""
    summary: Callable[[Json], str] = lambda result: "ok"
    """The result as the room sees it: ids and numbers, never free text."""
    polled: bool = False
    to_keep: Callable[[Json, Json], Json] = lambda arguments, result: arguments
    """The arguments as a capture may hold them."""
    never_ignored: str = ""
    """An unknown argument whose name matches this pattern is refused, where any other gets a warning."""
    is_at_hand: Callable[[Room], bool] = lambda room: False
    """Whether a coding agent in that room has it listed. It reaches the others through one more tool."""

    @property
    def takes_room(self) -> bool:
        return "room" in self.arguments.model_fields

    def schema(self) -> Json:
        schema = _trimmed(self.arguments.model_json_schema())
        schema.pop("description", None)
        if required := [name for name in schema.pop("required", []) if name != "room"]:
            schema["required"] = required
        return schema

    def annotations(self) -> dict[str, bool]:
        """MCP's hints. One is left out only where the specification's default is true of the tool."""
        hints = {"readOnlyHint": self.effect in (Effect.READS, Effect.SEARCHES_THE_WEB)}
        hints["openWorldHint"] = self.effect is Effect.SEARCHES_THE_WEB
        if not hints["readOnlyHint"]:
            hints["destructiveHint"] = False
        if self.effect is Effect.SETS:
            hints["idempotentHint"] = True
        return hints


def _trimmed(schema: Json) -> Json:
    """A JSON schema without what a model does not need."""
    options = [option for option in schema.get("anyOf", []) if option != {"type": "null"}]
    if len(options) == 1:
        schema = {**schema, **options[0], "anyOf": None}
    is_any_seq = schema.get("type") == "integer" and schema.get("maximum", 0) > 2**32
    if is_any_seq:
        schema = {**schema, "minimum": None, "maximum": None}

    trimmed: dict[str, Any] = {}
    for key, value in schema.items():
        says_nothing = value is None or (key == "default" and not value)
        if key in _LEFT_OUT_OF_SCHEMAS or says_nothing:
            continue
        if key == "properties":
            trimmed[key] = {name: _trimmed(inner) for name, inner in value.items()}
        else:
            trimmed[key] = _trimmed(value) if isinstance(value, dict) else value
    return trimmed
