"""Calling agents' tools. MCP, A2A and HTTP all go through `Toolbox.call`, which is also their witness."""

import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ValidationError

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import Observation
from coalition_tui.host.tools.reading import Json, UnreadSteering
from coalition_tui.host.tools.tool import Tool, ToolContext
from coalition_tui.host.work import capture
from coalition_tui.host.work_records import work_of
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, invalid, quoted
from coalition_tui.protocol.ids import parse_member_id
from coalition_tui.protocol.parsing.arguments import given_arguments, without_sigil
from coalition_tui.protocol.parsing.fillers import means_nothing
from coalition_tui.protocol.shape import Input
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.holds import hold_on, silence_of

Endpoint = Literal["mcp", "a2a", "http"]
_A_RUNNERS_ROUTINE = ("read_messages", "set_status", "react", "send_message")


@dataclass
class _Attempt:
    """One call on its way to its tool. A call that will be refused still goes all the way, to be witnessed."""

    caller: Caller
    endpoint: Endpoint
    name: str
    arguments: Mapping[str, Any]
    tool: Tool[Any] | None
    room_id: str = ""
    parsed: Input | None = None
    shown: Json = field(default_factory=dict)
    """What the room may see of the arguments."""
    refusal: CoalitionError | None = None
    quiet: Literal["poll", "refusal"] | None = None

    @property
    def waits(self) -> bool:
        return self.refusal is None and bool(getattr(self.parsed, "wait_s", 0))


class Toolbox:
    """All tools, and the one way to call them."""

    def __init__(self, host: Host, tools: Iterable[Tool[Any]]) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self._host = host
        self._unread = UnreadSteering(host)

    async def call(self, caller: Caller, endpoint: Endpoint, name: str, arguments: Mapping[str, Any]) -> Json:
        """The tool's result, or `{"error": …}`."""
        attempt = _Attempt(caller, endpoint, name, arguments, self.tools.get(name))
        await self._check_identity(attempt)
        self._choose_room(attempt)
        self._parse(attempt)
        self._check_rate(attempt)
        self._host.waits.note_call(caller.id, waits_in=attempt.room_id.lower() if attempt.waits else None)

        context = ToolContext(self._host, caller, attempt.room_id)
        try:
            room, member = context.membership()
        except CoalitionError:  # There is no room to show it in.
            return await self._run(attempt, context, nullcontext(Observation("")))
        seen = Observation(self._host.recorder.new_call())
        result = await self._run(attempt, context, self._recorder(attempt, room, member, seen))
        result |= await self._reminders(context)
        if not caller.is_runner:
            label = name if attempt.tool else "unknown"
            if attempt.tool:
                kept = attempt.tool.to_keep(dict(arguments), result)
            else:
                kept = dict(arguments)
            capture.keep(self._host, caller.id, room.id, seen, label, kept, result)
        return result

    async def _check_identity(self, attempt: _Attempt) -> None:
        named: list[object] = [attempt.caller.named]
        if attempt.tool and "agent" in attempt.tool.arguments.model_fields:
            named.append(attempt.arguments.get("agent"))
        names = [str(without_sigil(name)) for name in named if not means_nothing(name)]
        try:
            await self._identify(attempt.caller, names)
        except CoalitionError as error:
            attempt.refusal = error

    async def _identify(self, caller: Caller, names: list[str]) -> None:
        """Give a shared key's caller the id that it names, if it may. Others may name only their own."""
        ids = {*map(parse_member_id, names), caller.id} - {""}
        if len(ids) > 1:
            raise CoalitionError("forbidden", "One connection speaks as one agent, and this names another.")
        if not caller.has_shared_key:
            return
        if not ids:
            raise CoalitionError(
                "invalid", "This key is shared. Say who you are with ?agent=ID or the `agent` argument."
            )
        (agent,) = ids
        for feature in self._host.features:
            if feature.admit_by_shared_key:
                await feature.admit_by_shared_key(caller, agent)
                caller.id = agent

    def _choose_room(self, attempt: _Attempt) -> None:
        if attempt.tool and not attempt.tool.takes_room:
            return
        named = without_sigil(attempt.arguments.get("room"))
        if not means_nothing(named):
            attempt.room_id = str(named)
            return
        rooms = self._host.rooms_of(attempt.caller)
        # A room may really be called null.
        choices = [room for room in rooms if room.id == named] or [room for room in rooms if not room.archived] or rooms
        # A2A names the room with `contextId`, and without one means a new conversation.
        if len(choices) == 1 and (named or attempt.endpoint != "a2a"):
            attempt.room_id = choices[0].id
        elif attempt.tool and not attempt.refusal:
            ids = ", ".join(room.id for room in choices[:8]) or "none"
            field = "contextId" if attempt.endpoint == "a2a" else "room"
            attempt.refusal = CoalitionError("invalid", f"{field}: say which room you mean. You are in: {ids}.")

    def _parse(self, attempt: _Attempt) -> None:
        tool = attempt.tool
        if tool is None:
            hint = did_you_mean(attempt.name, self.tools)
            attempt.refusal = attempt.refusal or CoalitionError(
                "unknown_tool", f"No tool {quoted(attempt.name)}.{hint}"
            )
            return
        attempt.refusal = attempt.refusal or _unsafe_to_ignore(tool, attempt.arguments)
        given = given_arguments(tool.arguments, attempt.arguments)
        if tool.takes_room:
            given["room"] = attempt.room_id
        attempt.shown = {name: None for name in attempt.arguments if name in tool.arguments.model_fields}
        public = set(tool.public)
        try:
            attempt.parsed = tool.arguments(**given)
        except ValidationError as error:
            attempt.refusal = attempt.refusal or invalid(error.errors())
            # A value that is not what the tool declares could be any text, so only the valid ones show.
            public -= {problem["loc"][0] for problem in error.errors() if problem["loc"]}
        except CoalitionError as error:
            attempt.refusal = attempt.refusal or error
            public.clear()
        attempt.shown |= {name: value for name, value in given.items() if name in public}

    def _check_rate(self, attempt: _Attempt) -> None:
        if attempt.tool and attempt.tool.polled:
            attempt.quiet = "poll"
        elif refusal := self._host.rate.refusal(attempt.caller) or self._host.quotas.storage_refusal(attempt.caller.id):
            attempt.refusal = refusal
            attempt.quiet = "refusal"

    def _recorder(
        self, attempt: _Attempt, room: Room, member: Member, seen: Observation
    ) -> AbstractContextManager[Observation]:
        shown = attempt.shown
        # Or a refused status would be a way to write.
        if room.archived or member.role == "viewer" or silence_of(room, member):
            shown = dict.fromkeys(shown)
        return self._host.recorder.observe(
            room.id,
            member.id,
            f"{attempt.endpoint}:{attempt.name if attempt.tool else 'unknown'}",
            {**shown, "room": room.id},
            wait=attempt.waits,
            quiet=attempt.quiet,
            end_only=attempt.endpoint == "a2a",
            routine=attempt.caller.is_runner and attempt.name in _A_RUNNERS_ROUTINE,
            seen=seen,
        )

    async def _run(
        self, attempt: _Attempt, context: ToolContext, recorder: AbstractContextManager[Observation]
    ) -> Json:
        try:
            with recorder as seen:
                seen.events = attempt.caller.produced
                if attempt.refusal:
                    raise attempt.refusal
                assert attempt.tool is not None
                result = await attempt.tool.run(context, attempt.parsed)
                seen.result = attempt.tool.summary(result)
        except CoalitionError as error:
            if error.retry_after:
                return error.body() | {"retry_after": round(error.retry_after, 3)}
            return error.body()
        return _ignored_arguments(attempt.tool, attempt.arguments) | result

    async def _reminders(self, context: ToolContext) -> Json:
        """What a busy agent must hear of, whichever tool it called."""
        reminders: Json = {}
        with suppress(CoalitionError):
            room, member = context.membership()
            if hold := hold_on(room, member):
                reminders["held"] = hold.body()["error"]
            work = work_of(self._host.records, room.id, member.id)
            is_handed_steering = work is not None and work.state != "stopped"
            if not is_handed_steering and (unread := await self._unread.count(room, member)):
                reminders["unread_steering"] = unread
        return reminders


def _unsafe_to_ignore(tool: Tool[Any], arguments: Mapping[str, Any]) -> CoalitionError | None:
    known = tool.arguments.model_fields
    for name in arguments.keys() - known.keys():
        if tool.never_ignored and re.search(tool.never_ignored, name, re.IGNORECASE):
            has = ", ".join(known)
            return CoalitionError("invalid", f"Nothing was done: {tool.name} has no {quoted(name)}. It has {has}.")
    return None


def _ignored_arguments(tool: Tool[Any], arguments: Mapping[str, Any]) -> Json:
    unknown = [quoted(name) for name in arguments if name not in tool.arguments.model_fields]
    if not unknown:
        return {}
    return {"warning": f"{tool.name} has no argument {', '.join(unknown[:5])}; it was ignored."}
