"""Running `coalition start` and `end` for the app: here, or over ssh on the far machine. Never through the host."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import suppress

from coalition_tui.connection.endpoints import Endpoint
from coalition_tui.connection.ssh import Ssh
from coalition_tui.local.home import Home
from coalition_tui.local.settings import Settings
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.remembered import Remembered
from coalition_tui.runner.vendors.registry import installed_vendors


class Launcher:
    """Starts and ends agents by running the shell commands."""

    def __init__(self, home: Home, settings: Settings, endpoint: Endpoint) -> None:
        self.installed: list[str] = []
        self.remembered: list[str] = []
        self._home = home
        self._settings = settings
        self._endpoint = endpoint

    @property
    def is_far(self) -> bool:
        return isinstance(self._endpoint, Ssh)

    async def look(self) -> None:
        """Find out which agents are installed and which are remembered."""
        with suppress(CoalitionError, ValueError, KeyError):
            if self.is_far:
                found = json.loads((await self.run(["agents", "--json"])).rpartition("\n")[2])
                self.installed = found["installed"]
                self.remembered = found["remembered"]
            else:
                self.installed = installed_vendors()
                self.remembered = [start.id for start in Remembered(self._home, self._endpoint.name).team()]

    async def run(self, arguments: list[str]) -> str:
        """What it printed."""
        if isinstance(self._endpoint, Ssh):
            done = await asyncio.to_thread(self._endpoint.run_coalition, arguments)
        else:
            done = await self._run_here(arguments)
        if done.returncode:
            raise CoalitionError("no_command", done.stderr.strip().removeprefix("coalition: ") or "That failed.")
        return done.stdout.strip()

    async def _run_here(self, arguments: list[str]) -> subprocess.CompletedProcess[str]:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "coalition_tui", *arguments),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **self._home.environment, **self._settings.way_to_the_host()},
            start_new_session=True,
        )
        printed, complained = (output.decode(errors="replace") for output in await process.communicate())
        return subprocess.CompletedProcess(arguments, await process.wait(), printed, complained)
