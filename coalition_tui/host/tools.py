"""Agents' tools. MCP, A2A and HTTP all call them through `Toolbox.call`, which is also their witness."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from pydantic import ValidationError

from coalition_tui.host import capture
from coalition_tui.host.caller import Caller
from coalition_tui.host.execute import Outcome
from coalition_tui.host.host import Host
from coalition_tui.host.reading import Json, UnreadSteering
from coalition_tui.host.witness import Observation
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, invalid, quoted
from coalition_tui.protocol.shape import Input
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.holds import hold_on

A = TypeVar("A", bound=Input)
Identify = Callable[[Caller, list[object]], Awaitable[None]]
"""Checks the ids that a call names for its caller, and gives a shared key's caller its id."""


class InRoom(Input):
    room: str


@dataclass(frozen=True)
class Visit:
    """Who calls a tool, and in which room."""

    host: Host
    caller: Caller
    room_id: str

    def seat(self) -> tuple[Room, Member]:
        return self.host.seat(self.caller, self.room_id)

    async def run(self, command: Command) -> Outcome:
        return await self.host.run(self.caller, self.room_id, command)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[Visit, A], Awaitable[Json]]
    public: tuple[str, ...] = ()
    """The arguments whose values the room may see, besides `room`."""
    summary: Callable[[Json], str] = lambda result: "ok"
    """The result as the room sees it: ids and numbers, never free text."""
    polled: bool = False

    def schema(self) -> Json:
        schema: Json = _trimmed(self.arguments.model_json_schema())
        schema.pop("description", None)
        return schema


def _trimmed(schema: Any) -> Any:
    """A JSON schema without what a model does not need. Every agent pays for each byte on every turn."""
    if not isinstance(schema, dict):
        return schema
    if len(options := [one for one in schema.get("anyOf", []) if one != {"type": "null"}]) == 1:
        schema = {**schema, **options[0], "anyOf": None}
    if schema.get("type") == "integer" and schema.get("maximum", 0) > 2**32:
        schema = {**schema, "minimum": None, "maximum": None}
    noise = ("title", "additionalProperties", "minLength", "maxLength", "maxItems")
    return {
        key: {name: _trimmed(one) for name, one in value.items()} if key == "properties" else _trimmed(value)
        for key, value in schema.items()
        if key not in noise and value is not None and not (key == "default" and not value)
    }


class Toolbox:
    def __init__(self, host: Host, tools: Iterable[Tool[Any]], identify: Identify) -> None:
        self._identify = identify
        self.tools = {tool.name: tool for tool in tools}
        self._host = host
        self._unread = UnreadSteering(host)

    async def call(self, caller: Caller, door: str, name: str, arguments: Mapping[str, Any]) -> Json:
        """The tool's result, or `{"error": …}`."""
        visit = Visit(self._host, caller, str(arguments.get("room", "")))
        tool = self.tools.get(name)
        parsed, shown = self._parse(name, arguments)
        named = [caller.named, arguments.get("agent") if "agent" in shown else None]
        if not caller.id or any(name is not None for name in named):
            try:
                await self._identify(caller, named)
            except CoalitionError as error:
                parsed = error
        quiet: Literal["poll", "refusal"] | None = "poll" if tool and tool.polled else None
        if not quiet and (refusal := self._host.rate.refusal(caller)):
            parsed, quiet = refusal, "refusal"
        room, member = _seat_of(visit) if name != "list_rooms" else (None, None)
        seen = Observation("")
        watch: AbstractContextManager[Observation] = nullcontext(seen)
        if room and member:
            if room.archived or member.role == "viewer":  # Or a refused status would be a way to write.
                shown = dict.fromkeys(shown)
            label, shown = f"{door}:{name if tool else 'unknown'}", {**shown, "room": room.id}
            wait = bool(getattr(parsed, "wait_s", 0))
            watch = self._host.witness.observe(
                room.id, caller.id, label, shown, wait=wait, quiet=quiet, end_only=door == "a2a"
            )
        try:
            with watch as seen:
                seen.events = caller.produced
                if isinstance(parsed, CoalitionError):
                    raise parsed
                result = await self.tools[name].run(visit, parsed)
                seen.result = self.tools[name].summary(result)
            result = _ignored(self.tools[name], arguments) | result
        except CoalitionError as error:
            result = error.body() | ({"retry_after": round(error.retry_after, 3)} if error.retry_after else {})
        if room:
            result |= await self._reminders(visit)
            capture.keep(self._host, caller.id, room.id, seen.call, name, arguments, result, failed="error" in result)
        return result

    def _parse(self, name: str, arguments: Mapping[str, Any]) -> tuple[Input | CoalitionError, Json]:
        """The arguments or what is wrong with them, and what the room may see of them."""
        tool = self.tools.get(name)
        if tool is None:
            return CoalitionError("unknown_tool", f"No tool {quoted(name)}.{did_you_mean(name, self.tools)}"), {}
        declared = {key: value for key, value in arguments.items() if key in tool.arguments.model_fields}
        shown: Json = dict.fromkeys(declared)
        try:
            parsed = tool.arguments(**{key: value for key, value in declared.items() if value is not None})
        except ValidationError as error:
            # A value that is not what the tool declares could be any text, so only the valid ones show.
            valid = set(tool.public) - {problem["loc"][0] for problem in error.errors() if problem["loc"]}
            return invalid(error.errors()), shown | {key: declared[key] for key in declared.keys() & valid}
        except CoalitionError as error:
            return error, shown
        return parsed, shown | {key: declared[key] for key in tool.public if key in declared}

    async def _reminders(self, visit: Visit) -> Json:
        """What a busy agent must hear of, whichever tool it called."""
        reminders: Json = {}
        with suppress(CoalitionError):
            room, member = visit.seat()
            if hold := hold_on(room, member):
                reminders["held"] = hold.body()["error"]
            if unread := await self._unread.count(room, member):
                reminders["unread_steering"] = unread
        return reminders


def _seat_of(visit: Visit) -> tuple[Room, Member] | tuple[None, None]:
    try:
        return visit.seat()
    except CoalitionError:
        return None, None


def _ignored(tool: Tool[Any], arguments: Mapping[str, Any]) -> Json:
    unknown = [quoted(name) for name in arguments if name not in tool.arguments.model_fields]
    return {"warning": f"{tool.name} has no argument {', '.join(unknown[:5])}; it was ignored."} if unknown else {}
