"""Lent tools: MCP servers from the host's config, whose calls the host forwards and so observes."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import mcp_types as types
from mcp import MCPError

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import CallFailed, Observation
from coalition_tui.host.records import Identity
from coalition_tui.host.work import capture
from coalition_tui.local.home import Home
from coalition_tui.local.marks import MARKED
from coalition_tui.local.settings import LentServer
from coalition_tui.local.taps import tapped_servers
from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import LentCall, Made, ServerTool, ServerTools
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.room.holds import hold_on
from coalition_tui.server.lent.upstream import OnProgress, Upstream

_BY_HAND_SECONDS = 120


class Gateway:
    """All lent servers, and who may call them."""

    def __init__(self, host: Host, home: Home) -> None:
        self._host = host
        self._home = home
        self._logs = logs = home.log.parent
        self._servers = {name: Upstream(name, config, logs) for name, config in host.settings.tools.items()}

    async def close(self) -> None:
        for server in self._servers.values():
            await server.stop()

    def server(self, name: str) -> Upstream:
        if name not in self._servers:
            raise CoalitionError("not_found", f"This host lends no tools named {quoted(name)}.")
        return self._servers[name]

    def check_grant(self, caller: Caller, room_id: str | None, name: str) -> None:
        server = self.server(name)
        identity = self._host.records.get(Identity, caller.id)
        if not (identity and identity.owner == self._host.record.owner and caller.id in server.config.agents):
            raise CoalitionError(
                "forbidden", f"{name} is not lent to you. The host's owner lists their agents under [tools.{name}]."
            )
        if not room_id:
            raise CoalitionError("invalid", f"Name the room that will see these calls: /mcp/{name}?room=ROOM")
        if self._host.membership(caller, room_id)[1].role == "viewer":
            raise CoalitionError("forbidden", "You are a viewer in this room, and can only watch.")

    @asynccontextmanager
    async def _for_the_person(self, name: str) -> AsyncIterator[Upstream]:
        """A tapped server is started for this one request, so its client is not disturbed, and an edit of it counts."""
        if name in self._servers:
            yield self._servers[name]
            return
        tapped = tapped_servers(self._home).get(name)
        if tapped is None:
            raise CoalitionError(
                "not_found",
                f"No server {quoted(name)} is lent or tapped. `coalition tools` lists them.",
            )
        # An agent may have written the server, so its processes do not count as the person's.
        config = LentServer(command=[*MARKED, *tapped.command], env=tapped.variables(), timeout=_BY_HAND_SECONDS)
        server = Upstream(name, config, self._logs, tapped.folder)
        try:
            yield server
        except CallFailed:
            raise CoalitionError("tool_failed", f"{name} failed. It printed last: {server.last_words()}") from None
        finally:
            await server.stop()

    async def tools_for_the_person(self, name: str) -> ServerTools:
        async with self._for_the_person(name) as server:
            try:
                return ServerTools(tools=list(map(_server_tool, await server.tools())))
            except MCPError as error:
                raise CoalitionError("tool_failed", f"{name} did not list its tools: {error}") from None

    async def call_as_person(self, caller: Caller, room_id: str, name: str, asked: LentCall) -> Made:
        seen = Observation(self._host.recorder.new_call())
        parameters = types.CallToolRequestParams(name=asked.tool, arguments=asked.arguments)
        async with self._for_the_person(name) as server:
            with suppress(CallFailed, MCPError):  # The call's own record says how it failed.
                await self.call(caller, room_id, server, parameters, seen=seen)
        await self._host.commits.settle()
        return Made(call=seen.call, failed=seen.failed)

    async def call(
        self,
        caller: Caller,
        room_id: str,
        server: Upstream,
        asked: types.CallToolRequestParams,
        on_progress: OnProgress | None = None,
        *,
        seen: Observation | None = None,
    ) -> types.CallToolResult:
        host = self._host
        name = server.name
        tool = asked.name
        arguments = asked.arguments
        room, member = host.membership(caller, room_id)
        host.waits.note_call(caller.id)
        limited = host.rate.refusal(caller) or host.quotas.storage_refusal(caller.id)
        hold = hold_on(room, member)
        holds = ("archived",) if caller.kind == "human" else ("paused", "archived")
        refusal = limited or (hold if hold and hold.code in holds else None)
        try:
            declared = await server.describe(tool)
        except CoalitionError as error:
            declared = None
            refusal = refusal or error
        label = f"mcp:{name}.{tool if declared else 'unknown'}"
        shown = _shown(declared, arguments or {}, [] if hold else server.config.public_args)
        with host.recorder.observe(
            room.id, caller.id, label, shown, quiet="refusal" if limited else None, seen=seen
        ) as seen:
            whole: object = "cancelled"
            try:
                if refusal:
                    raise refusal
                # A lent tool acts outside the room, so the room hears of it before it does.
                await host.commits.settle()
                result = await server.call(asked, on_progress)
                seen.failed = result.is_error
                seen.result = "error" if result.is_error else "ok"
                whole = result.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"result_type"})
                return result
            except (CoalitionError, MCPError) as error:
                seen.failed = True
                seen.result = "error"
                whole = str(error)
                raise
            finally:
                capture.keep(host, caller.id, room.id, seen, f"{name}.{tool}", arguments or {}, whole)


def _server_tool(tool: types.Tool) -> ServerTool:
    read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    return ServerTool(
        name=tool.name, description=tool.description or "", input_schema=tool.input_schema, read_only=read_only
    )


def _shown(declared: types.Tool | None, arguments: dict[str, Any], public: list[str]) -> dict[str, Any]:
    """The declared arguments by name, with the short values of those listed as public."""
    names = declared.input_schema.get("properties", {}) if declared else {}
    return {
        name: value if name in public and len(json.dumps(value)) <= limits.STATUS else None
        for name, value in arguments.items()
        if name in names
    }
