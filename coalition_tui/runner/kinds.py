"""The coding agents that Coalition knows by name, and how each is given the room's tools for one run."""

import json
import re
import shutil
from dataclasses import dataclass
from typing import Any

from coalition_tui.protocol.errors import CoalitionError

SERVER = "coalition"
_ROOM_TOOL = re.compile(rf"(?:mcp[_.]+)?{SERVER}(?:[_-]room)?[_./]+\w+")


def is_room_tool(name: str) -> bool:
    """Each program puts the server's name before a tool's in a way of its own."""
    return bool(_ROOM_TOOL.fullmatch(name))


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    acp_command: tuple[str, ...]
    acp_package: str
    login: str
    package: str
    tested: str
    """The version that `make test-agents` runs."""
    tested_adapter: str

    @property
    def is_installed(self) -> bool:
        return bool(shutil.which(self.name) or shutil.which(self.acp_command[0]))

    def require_adapter(self) -> None:
        if not shutil.which(self.acp_command[0]):
            raise CoalitionError(
                "no_command",
                f"{self.title} needs `{self.acp_command[0]}`, which is not on the PATH. "
                f"Install it with: npm install -g {self.acp_package}",
            )


KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            name="claude",
            title="Claude Code",
            acp_command=("claude-agent-acp",),
            acp_package="@agentclientprotocol/claude-agent-acp",
            login="claude /login",
            package="@anthropic-ai/claude-code",
            tested="2.1.358",
            tested_adapter="0.101.0",
        ),
        Kind(
            name="codex",
            title="Codex",
            acp_command=("codex-acp",),
            acp_package="@agentclientprotocol/codex-acp",
            login="codex login",
            package="@openai/codex",
            tested="0.177.3",
            tested_adapter="2.13.0",
        ),
        Kind(
            name="gemini",
            title="Gemini CLI",
            acp_command=("gemini", "--acp"),
            acp_package="@google/gemini-cli",
            login="gemini",
            package="@google/gemini-cli",
            tested="0.72.0",
            tested_adapter="0.72.0",
        ),
    )
}


def installed_kinds() -> list[str]:
    return [kind.name for kind in KINDS.values() if kind.is_installed]


def kind_called(name: object) -> Kind | None:
    """By the name that an adapter gives for itself, which is its package's, perhaps without the scope."""
    return next(
        (kind for kind in KINDS.values() if name in (kind.acp_package, kind.acp_package.partition("/")[2])), None
    )


def kind_run_by(command: list[str]) -> Kind | None:
    """Also for a command such as `npx @agentclientprotocol/codex-acp@latest`."""
    for word in command[:3]:
        program = word.rpartition("/")[2].partition("@")[0]
        for kind in KINDS.values():
            if program in (kind.acp_command[0], kind.acp_package.rpartition("/")[2]):
                return kind
    return None


@dataclass(frozen=True)
class RoomTools:
    """The MCP server with the room's tools. It takes the place of any server of that name in the user's settings."""

    command: list[str]

    def _server(self) -> dict[str, Any]:
        return {"command": self.command[0], "args": self.command[1:]}

    def for_acp(self) -> dict[str, Any]:
        return {"name": SERVER, **self._server(), "env": []}

    def for_claude(self) -> dict[str, Any]:
        # Without `alwaysLoad` the model would have to search for the tools first.
        return {SERVER: {"type": "stdio", **self._server(), "alwaysLoad": True}}

    def for_codex(self) -> dict[str, Any]:
        """Codex merges servers field by field, so one of the user's that has an address cannot be replaced."""
        from coalition_tui.runner.client_settings import codex_table

        server = self._server() | {"enabled": True, "required": True, "default_tools_approval_mode": "approve"}
        if "url" in codex_table("mcp_servers", SERVER):
            return {SERVER: {"enabled": False}, f"{SERVER}_room": server}
        return {SERVER: server}

    def codex_config(self, users_own: str | None) -> str:
        """For the variable CODEX_CONFIG of its adapter."""
        try:
            config = json.loads(users_own or "{}")
            config["mcp_servers"] = config.get("mcp_servers", {}) | self.for_codex()
        except (ValueError, TypeError, AttributeError):
            raise CoalitionError("invalid", "The variable CODEX_CONFIG does not hold a JSON object.") from None
        return json.dumps(config)
