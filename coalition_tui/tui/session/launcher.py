"""Running `coalition start` and `end` for the app: here, or over ssh on the far machine. Never through the host."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing, suppress

from coalition_tui.connection.endpoints import Endpoint
from coalition_tui.connection.ssh import Ssh
from coalition_tui.local.home import Home
from coalition_tui.local.settings import Settings
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.vendors.registry import installed_vendors


class Launcher:
    """Starts and ends agents by running the shell commands."""

    def __init__(self, home: Home, settings: Settings, endpoint: Endpoint) -> None:
        self.installed: list[str] = []
        self.remembered: set[tuple[str, str]] = set()
        """Each as its room and its id."""
        self._home = home
        self._settings = settings
        self._endpoint = endpoint

    @property
    def is_far(self) -> bool:
        return isinstance(self._endpoint, Ssh)

    async def look(self) -> None:
        """Find out which agents are installed and which are remembered."""
        from coalition_tui.runner.remembered import Remembered  # The first frame does not wait for it.

        with suppress(CoalitionError, ValueError, KeyError):
            if self.is_far:
                found = json.loads((await self.run(["agents", "--json"])).rpartition("\n")[2])
                self.installed = found["installed"]
                self.remembered = {(one["room"], one["id"]) for one in found["agents"] if one["remembered"]}
            else:
                self.installed = installed_vendors()
                self.remembered = {(one.room, one.id) for one in Remembered(self._home, self._endpoint.name).team()}

    async def run(self, arguments: list[str], say: Callable[[str], None] = lambda line: None) -> str:
        """What it printed. `say` is given its progress, line by line."""
        command = [sys.executable, "-P", "-m", "coalition_tui", *arguments]
        if isinstance(self._endpoint, Ssh):
            command = self._endpoint.command_for(arguments)
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=subprocess.PIPE,  # Over ssh, the far command stops when this closes.
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **self._home.environment, **self._settings.way_to_the_host()},
            start_new_session=True,
        )
        assert process.stdin and process.stdout and process.stderr
        with closing(process.stdin):
            printed, complaint = await asyncio.gather(process.stdout.read(), _last_complaint(process.stderr, say))
            if await process.wait():
                raise CoalitionError("no_command", complaint or "That failed.")
        return printed.decode(errors="replace").strip()


async def _last_complaint(errors: asyncio.StreamReader, say: Callable[[str], None]) -> str:
    last = ""
    async for raw in errors:
        line = raw.decode(errors="replace").rstrip("\n")
        last = line.removeprefix("coalition: ") or last
        if not line.startswith("coalition: "):
            say(line)
    return last
