"""Each MCP client's exact set-up, ready to paste. Nothing here touches another program's files."""

import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from coalition_tui.home import Home

CLIENTS = {
    "claude": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "cursor": "Cursor",
    "python": "Python, with the official MCP SDK",
    "curl": "curl",
}
_ONE_NAME = "# For a second agent in the same client, give the server another name than coalition.\n"


def own_command() -> list[str]:
    """How another program can run this Coalition: by name if the PATH leads here, else in full."""
    script = Path(sys.executable).with_name("coalition")
    on_path = shutil.which("coalition")
    if on_path and Path(on_path).resolve() == script.resolve():
        # An activated environment is on this PATH, but will not be on the client's.
        activated = os.environ.get("VIRTUAL_ENV") and Path(on_path).parent == script.parent
        if not activated:
            return ["coalition"]
    return [str(script)] if script.exists() else [sys.executable, "-m", "coalition_tui"]


@dataclass(frozen=True)
class Recipe:
    agent: str
    room: str
    url: str
    token: str
    bridge_home: Home | None
    """Set for the home's own host, where the stdio bridge is preferred."""

    @property
    def bridge(self) -> list[str]:
        home = self.bridge_home.environment.get("COALITION_HOME") if self.bridge_home else None
        # Some clients start a server with an almost empty environment, in which it would find another home.
        moved = [f"{name}={os.environ[name]}" for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME") if os.environ.get(name)]
        command = [*(["env", *moved] if moved and not home else []), *own_command()]
        return [*command, "mcp", "--agent", self.agent, *(["--home", home] if home else [])]

    @property
    def prompt(self) -> str:
        return (
            f'You are {self.agent} in the Coalition room "{self.room}". Call read_instructions_first, say hello, '
            "then keep waiting with read_messages and follow the steering there."
        )

    def text(self, client: str | None) -> str:
        name = "" if client in (None, "python", "curl") else _ONE_NAME
        return f"{self.lead(client)}\n\n{self.setup(client)}\n\n{name}# A first prompt:\n# {self.prompt}\n"

    def lead(self, client: str | None) -> str:
        if client is None:
            return f"# {self.agent} is in {self.room}. For one client's exact set-up, add --client {'|'.join(CLIENTS)}"
        file = ".cursor/mcp.json" if self.bridge_home else "~/.cursor/mcp.json"  # A token stays out of projects.
        place = {"cursor": f"add this to {file}", "python": "run this script"}.get(client, "run this")
        return f"# {self.agent} is in {self.room}. For {CLIENTS[client]}, {place}:"

    def setup(self, client: str | None) -> str:
        if client is None:
            over_stdio = f"MCP over stdio:  {shlex.join(self.bridge)}\n" if self.bridge_home else ""
            return f"{over_stdio}MCP over HTTP:   {self.url}/mcp\nHeader:          Authorization: Bearer {self.token}"
        if client == "python":
            return self._python()
        if client == "curl":
            return self._curl()
        if client == "cursor":
            over_http = {"url": f"{self.url}/mcp", "headers": {"Authorization": f"Bearer {self.token}"}}
            server = {"command": self.bridge[0], "args": self.bridge[1:]} if self.bridge_home else over_http
            return json.dumps({"mcpServers": {"coalition": server}}, indent=2)
        return self._add_command(client)

    def _add_command(self, client: str) -> str:
        # By default Gemini writes into the project, where a token would be committed.
        add = [client, "mcp", "add", *(["--scope", "user"] if client == "gemini" else [])]
        header = ["--header", f"Authorization: Bearer {self.token}"]
        if self.bridge_home:
            command, *arguments = self.bridge
            tail = [command, "--", *arguments] if client == "gemini" else ["--", command, *arguments]
            return shlex.join([*add, "coalition", *tail])
        if client == "codex":
            variable = "COALITION_AGENT_TOKEN"
            line = shlex.join([*add, "coalition", "--url", f"{self.url}/mcp", "--bearer-token-env-var", variable])
            return f"export {variable}={shlex.quote(self.token)}\n{line}"
        return shlex.join([*add, "--transport", "http", "coalition", f"{self.url}/mcp", *header])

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
