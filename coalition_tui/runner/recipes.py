"""Each MCP client's exact set-up, ready to paste. Nothing here touches another program's files."""

import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from coalition_tui.local.home import Home
from coalition_tui.runner.vendors.registry import TERMINAL_VENDORS
from coalition_tui.runner.vendors.vendor import McpServer

CLIENTS = {
    **{vendor.name: vendor.title for vendor in TERMINAL_VENDORS.values()},
    "cursor": "Cursor",
    "python": "Python, with the official MCP SDK",
    "curl": "curl",
}
SERVER_NAME = "coalition"


def own_command() -> list[str]:
    """How another program can run this Coalition: by name if the PATH leads here, else in full."""
    script = Path(sys.executable).with_name("coalition")
    on_path = shutil.which("coalition")
    if on_path and Path(on_path).resolve() == script.resolve():
        # An activated environment is on this PATH, but will not be on the client's.
        activated = os.environ.get("VIRTUAL_ENV") and Path(on_path).parent == script.parent
        if not activated:
            return ["coalition"]
    if script.exists():
        return [str(script)]
    return [sys.executable, "-m", "coalition_tui"]


def bridge_command(home: Home, agent: str) -> list[str]:
    folder = home.environment.get("COALITION_HOME")
    # Some clients start a server with an almost empty environment, in which it would find another home.
    moved = [f"{name}={os.environ[name]}" for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME") if os.environ.get(name)]
    command = [*(["env", *moved] if moved and not folder else []), *own_command()]
    return [*command, "mcp", "--agent", agent, *(["--home", folder] if folder else [])]


@dataclass(frozen=True)
class Recipe:
    """How one agent's client reaches its room."""

    agent: str
    room: str
    url: str
    token: str
    bridge_home: Home | None
    """Set for the home's own host, where the stdio bridge is preferred."""
    server: str = SERVER_NAME
    """What the client calls the room's server."""

    @property
    def bridge(self) -> list[str]:
        assert self.bridge_home is not None
        return bridge_command(self.bridge_home, self.agent)

    @property
    def prompt(self) -> str:
        return (
            f'You are {self.agent} in the Coalition room "{self.room}". Call read_instructions_first, say hello, '
            "then keep waiting with read_messages and follow the steering there."
        )

    def text(self, client: str | None) -> str:
        # An interactive zsh runs comments too, so these hold nothing that it would act on.
        remarks = "".join(f"# {remark}\n" for remark in self.remarks(client))
        return f"{self.lead(client)}\n\n{self.setup(client)}\n\n{remarks}# A first prompt:\n# {self.prompt}\n"

    def remarks(self, client: str | None) -> list[str]:
        second = f"This replaces any server named {self.server}. For a second agent, run connect with --name NAME."
        if vendor := TERMINAL_VENDORS.get(client or ""):
            return [
                f"This lets {vendor.title} use the tools of the room without asking, in every folder.",
                "It allows nothing else.",
                second,
                *vendor.undo_remarks(self._server_for(vendor.name)),
            ]
        if client == "cursor":
            return [second]
        return []

    def lead(self, client: str | None) -> str:
        if client is None:
            return f"# {self.agent} is in {self.room}. For one client's exact set-up, add --client {'|'.join(CLIENTS)}"
        file = ".cursor/mcp.json" if self.bridge_home else "~/.cursor/mcp.json"  # A token stays out of projects.
        place = {"cursor": f"add this to {file}", "python": "run this script"}.get(client, "run this")
        return f"# {self.agent} is in {self.room}. For {CLIENTS[client]}, {place}:"

    def setup(self, client: str | None) -> str:
        if client is None:
            if self.bridge_home:
                over_stdio = f"MCP over stdio:  {shlex.join(self.bridge)}\n"
            else:
                over_stdio = ""
            return f"{over_stdio}MCP over HTTP:   {self.url}/mcp\nHeader:          Authorization: Bearer {self.token}"
        if client == "python":
            return self._python()
        if client == "curl":
            return self._curl()
        if client == "cursor":
            server: dict[str, object] = {"url": f"{self.url}/mcp", "headers": {"Authorization": f"Bearer {self.token}"}}
            if self.bridge_home:
                server = {"command": self.bridge[0], "args": self.bridge[1:]}
            return json.dumps({"mcpServers": {self.server: server}}, indent=2)
        return "\n".join(TERMINAL_VENDORS[client].connect_commands(self._server_for(client)))

    def _server_for(self, client: str) -> McpServer:
        allow = [*own_command(), "allow-room-tools", client]
        if self.server != SERVER_NAME:
            allow += ["--name", self.server]
        return McpServer(self.server, self.bridge if self.bridge_home else None, f"{self.url}/mcp", self.token, allow)

    def _python(self) -> str:
        if self.bridge_home:
            imports = "from mcp import Client, StdioServerParameters"
            client = f"Client(StdioServerParameters(command={self.bridge[0]!r}, args={self.bridge[1:]!r}))"
        else:
            imports = "from mcp import Client\nfrom mcp.client.oauth import BearerAuth"
            client = f"Client({self.url + '/mcp'!r}, auth=BearerAuth({self.token!r}))"
        return (
            f"import asyncio\n{imports}\n\nasync def main():\n    async with {client} as client:\n"
            f"        result = await client.call_tool('read_instructions_first', {{'room': {self.room!r}}})\n"
            "        print(result.content[0].text)\n\nasyncio.run(main())"
        )

    def _curl(self) -> str:
        calls = {"read_instructions_first": {}, "send_message": {"text": "Hello"}, "read_messages": {}}
        start = ["curl", "-sS", "-H", f"Authorization: Bearer {self.token}"]
        return "\n".join(
            shlex.join([*start, f"{self.url}/v1/tools/{tool}", "-d", json.dumps({"room": self.room, **more})])
            for tool, more in calls.items()
        )
