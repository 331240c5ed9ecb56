"""Codex."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from coalition_tui.runner.vendors.vendor import McpServer, TerminalVendor

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect
    from coalition_tui.runner.drivers.hooks.dialect import HookDialect

_FEATURES_WITH_TOOLS = (
    "shell_tool unified_exec view_image multi_agent goals apps plugins browser_use computer_use image_generation "
    "sleep_tool tool_suggest"
)


class Codex(TerminalVendor):
    """OpenAI's coding agent."""

    name = "codex"
    title = "Codex"
    package = "@openai/codex"
    tested = "0.177.3"
    acp_command = ("codex-acp",)
    acp_package = "@agentclientprotocol/codex-acp"
    tested_adapter = "2.13.0"
    own_name = acp_package

    def acp_dialect(self) -> "AcpDialect":
        from coalition_tui.runner.vendors.codex.acp import CodexAcp

        return CodexAcp()

    def hook_dialect(self) -> "HookDialect":
        from coalition_tui.runner.vendors.codex.hooks import CodexHooks

        return CodexHooks()

    def answering_command(self, folder: Path) -> list[str]:
        from coalition_tui.runner.vendors.codex.settings import codex_table

        settings = [
            'web_search="disabled"',
            "tools.experimental_request_user_input.enabled=false",
            *(f"features.{name}=false" for name in _FEATURES_WITH_TOOLS.split()),
            *(f"mcp_servers.{name}.enabled=false" for name in codex_table("mcp_servers")),
        ]
        options = [word for setting in settings for word in ("-c", setting)]
        return ["codex", "exec", "--sandbox", "read-only", "--ephemeral", "--skip-git-repo-check", *options, "-"]

    def connect_commands(self, server: McpServer) -> list[str]:
        add = ["codex", "mcp", "add", server.name]
        if server.bridge:
            return [shlex.join([*add, "--", *server.bridge]), shlex.join(server.allow_command)]
        # Its own command takes a token only from a variable, which the next terminal would lack.
        return [shlex.join([*add, "--url", server.url]), shlex.join([*server.allow_command, "--bearer", server.token])]

    def undo_remarks(self, server: McpServer) -> list[str]:
        return [
            f"To undo it: codex mcp remove {server.name}",
            "Until then, Codex does not start while it cannot reach the host.",
        ]

    def allow_room_tools(self, server: str, bearer: str | None, *, undo: bool) -> str:
        from coalition_tui.runner.vendors.codex.settings import allow_server

        return allow_server(server, bearer, undo=undo)


VENDOR = Codex()
