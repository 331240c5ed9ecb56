"""Gemini CLI."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from coalition_tui.runner.vendors.vendor import McpServer, TerminalVendor

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect
    from coalition_tui.runner.drivers.hooks.dialect import HookDialect


class Gemini(TerminalVendor):
    """Google's coding agent."""

    name = "gemini"
    title = "Gemini CLI"
    package = "@google/gemini-cli"
    tested = "0.72.0"
    acp_command = ("gemini", "--acp")
    acp_package = package
    tested_adapter = tested
    own_name = "gemini-cli"

    def acp_dialect(self) -> "AcpDialect":
        from coalition_tui.runner.vendors.gemini.acp import GeminiAcp

        return GeminiAcp()

    def hook_dialect(self) -> "HookDialect":
        from coalition_tui.runner.vendors.gemini.hooks import GeminiHooks

        return GeminiHooks()

    def answering_command(self, folder: Path) -> list[str]:
        policy = folder / "policy.toml"
        policy.write_text('[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n')
        no_tools = ["--admin-policy", str(policy), "--extensions", "none", "--allowed-mcp-server-names", "none"]
        return ["gemini", "--skip-trust", *no_tools, "--prompt", ""]

    def connect_commands(self, server: McpServer) -> list[str]:
        # By default it writes into the project, where a token would be committed.
        add = ["gemini", "mcp", "add", "--scope", "user", "--trust"]
        if server.bridge:
            return [shlex.join([*add, server.name, server.bridge[0], "--", *server.bridge[1:]])]
        header = ["--header", f"Authorization: Bearer {server.token}"]
        return [shlex.join([*add, "--transport", "http", server.name, server.url, *header])]


VENDOR = Gemini()
