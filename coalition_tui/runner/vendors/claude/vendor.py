"""Claude Code."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from coalition_tui.runner.vendors.vendor import McpServer, TerminalVendor

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect
    from coalition_tui.runner.drivers.hooks.dialect import HookDialect


class Claude(TerminalVendor):
    """Anthropic's coding agent."""

    name = "claude"
    title = "Claude Code"
    package = "@anthropic-ai/claude-code"
    tested = "2.1.358"
    acp_command = ("claude-agent-acp",)
    acp_package = "@agentclientprotocol/claude-agent-acp"
    tested_adapter = "0.101.0"
    own_name = acp_package

    def acp_dialect(self) -> "AcpDialect":
        from coalition_tui.runner.vendors.claude.acp import ClaudeAcp

        return ClaudeAcp()

    def hook_dialect(self) -> "HookDialect":
        from coalition_tui.runner.vendors.claude.hooks import ClaudeHooks

        return ClaudeHooks()

    def answering_command(self, folder: Path) -> list[str]:
        no_tools = ["--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
        return ["claude", "--print", "--no-session-persistence", *no_tools]

    def connect_commands(self, server: McpServer) -> list[str]:
        entry: dict[str, object] = {"type": "http", "url": server.url, "headers": server.headers}
        if server.bridge:
            entry = {"type": "stdio", "command": server.bridge[0], "args": server.bridge[1:]}
        entry["alwaysLoad"] = True  # Or the model would have to search for the tools first.
        return [
            f"claude mcp remove --scope user {server.name} >/dev/null 2>&1 || true",  # It refuses a name that it has.
            shlex.join(["claude", "mcp", "add-json", "--scope", "user", server.name, json.dumps(entry)]),
            shlex.join(server.allow_command),
        ]

    def undo_remarks(self, server: McpServer) -> list[str]:
        return [*super().undo_remarks(server), f"and: {shlex.join([*server.allow_command, '--undo'])}"]

    def allow_room_tools(self, server: str, bearer: str | None, *, undo: bool) -> str:
        from coalition_tui.runner.vendors.claude.settings import allow_server

        return allow_server(server, undo=undo)


VENDOR = Claude()
