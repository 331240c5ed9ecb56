"""Adopting the processes that an agent's commands leave behind, so that they stay known as the agent's."""

import asyncio
import ctypes
import os
import signal
import sys
from collections.abc import Awaitable
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


class Reaper:
    """Collects the adopted processes that have ended, and leaves those alone whose exit status someone awaits."""

    def __init__(self) -> None:
        self._is_adopting = False
        self._starts_under_way = 0
        self._started: list[asyncio.subprocess.Process] = []

    def adopt_orphans(self) -> None:
        """Make this process a subreaper. Only Linux has those."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._reap)
            self._is_adopting = True

    async def sparing(self, start: Awaitable[asyncio.subprocess.Process]) -> asyncio.subprocess.Process:
        """Start a process that asyncio will collect."""
        self._starts_under_way += 1
        try:
            process = await start
            self._started = [*(one for one in self._started if one.returncode is None), process]
            return process
        finally:
            self._starts_under_way -= 1
            self._reap()

    def _reap(self) -> None:
        if self._starts_under_way or not self._is_adopting:
            return
        awaited = {process.pid for process in self._started if process.returncode is None}
        for child in psutil.Process().children():
            with suppress(OSError):
                is_a_helper = os.getsid(child.pid) == os.getsid(0)  # Such as git. An agent has a session of its own.
                if child.pid not in awaited and not is_a_helper:
                    os.waitpid(child.pid, os.WNOHANG)


reaper = Reaper()
