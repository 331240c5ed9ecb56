"""Calling the tools of a lent or tapped MCP server by hand."""

from coalition_tui.connection.link import Link
from coalition_tui.protocol.activity import Capture, ServerTool, ServerTools, ToolServer, ToolServers
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.text import one_line, some_of

NO_SERVERS = "No MCP server is lent or has been tapped. Put `coalition tap --` before a server's command in its client."
_START_SECONDS = 90


async def servers(link: Link) -> list[ToolServer]:
    return ToolServers(**await link.request("GET", "/v1/lent")).servers


async def tools_of(link: Link, server: str) -> list[ServerTool]:
    return ServerTools(**await link.request("GET", f"/v1/lent/{parse_id(server)}", seconds=_START_SECONDS)).tools


def tool_named(tools: list[ServerTool], name: str) -> ServerTool:
    for tool in tools:
        if tool.name == name:
            return tool
    known = one_line(some_of([tool.name for tool in tools], 30)) or "none"
    raise CoalitionError("not_found", f"The server has no tool {quoted(name)}. It has: {known}.")


def server_and_tool_of(called: str, whole: Capture) -> tuple[str, str] | None:
    """For a call that can be run again. `called` is its tool as the room sees it."""
    server, is_lent, tool = called.removeprefix("mcp:").partition(".")
    if called.startswith("mcp:") and is_lent:
        return server, tool
    if whole.server:
        return whole.server, whole.title.partition(" ")[0]
    return None


def warning_for(server: ToolServer, *, read_only: bool) -> str:
    effect = "This really runs the tool, with whatever it does outside the room."
    if read_only:
        effect = "The server marks this tool as read-only."
    if server.kind == "tapped":
        return one_line(f"{effect} A fresh copy of the server is started for it, in {server.folder}: {server.command}")
    return effect
