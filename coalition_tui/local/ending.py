"""Finding an agent's processes by their mark, and ending them.

Run as a program, with a mark, it ends what a killed runner has left behind.
"""

import asyncio
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil

from coalition_tui.local import host_process, marks

MARK_VARIABLE = "COALITION_RUN"
_ASKING_SECONDS = 0.3
_LOOK_SECONDS = 0.01
_ROUNDS = 100


class Mark(NamedTuple):
    """What all of one agent's processes inherit. A command can clear the variable, and only Linux has the limit."""

    variable: str
    limit: int

    @classmethod
    def new(cls) -> "Mark":
        return cls(secrets.token_hex(8), marks.new_mark())

    def is_on(self, process: psutil.Process) -> bool:
        if marks.bears_mark(process.pid, self.limit):
            return True
        with suppress(psutil.Error, OSError):
            return process.environ().get(MARK_VARIABLE) == self.variable
        return False


def marked_processes(mark: Mark, roots: Collection[int] = (), spared: Collection[int] = ()) -> list[psutil.Process]:
    """Those that bear the mark, and all that descend from them or from the roots. `spared` are not looked at."""
    parents = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid not in spared:
                parents[process] = process.ppid()
    pids = {*roots, *(process.pid for process in parents if mark.is_on(process))}
    while children := {process.pid for process, parent in parents.items() if parent in pids} - pids:
        pids |= children
    return [process for process in parents if process.pid in pids]


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _reach(processes: Iterable[psutil.Process], number: signal.Signals) -> list[psutil.Process]:
    reached = []
    for process in processes:
        with suppress(psutil.Error):
            is_the_host = host_process.MODULE in process.cmdline()  # An agent's bridge may have started it.
            if is_alive(process) and not is_the_host:
                process.send_signal(number)
                reached.append(process)
    return reached


def send_signal(processes: Iterable[psutil.Process], number: signal.Signals) -> list[psutil.Process]:
    """All get it at once, or a shell whose command died first would go on to its next. Returns those that got it."""
    frozen = _reach(processes, signal.SIGSTOP)
    _reach(frozen, number)
    _reach(frozen, signal.SIGCONT)
    return frozen


async def end_processes(find: Callable[[], list[psutil.Process]], known: Iterable[psutil.Process] = ()) -> bool:
    """Ask them to end, so that git and its like remove their locks, and kill what is left. False if none ran."""
    asked = send_signal({*known, *find()}, signal.SIGTERM)
    deadline = time.monotonic() + _ASKING_SECONDS
    try:
        while any(map(is_alive, asked)) and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_SECONDS)
    finally:
        send_signal(asked, signal.SIGKILL)
    for _ in range(_ROUNDS):  # A command may start another just as it is killed.
        if not (asked and send_signal({*asked, *find()}, signal.SIGKILL)):
            break
        await asyncio.sleep(_LOOK_SECONDS)
    return bool(asked)


async def end_marked(mark: Mark) -> bool:
    return await end_processes(lambda: marked_processes(mark))


class Watchdog:
    """A shell that waits on a pipe from this process. If that closes without a word, it ends the marked processes."""

    def __init__(self, mark: Mark) -> None:
        end_them = [sys.executable, "-P", "-m", __name__, mark.variable, str(mark.limit)]
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r word || exec "$@"', "coalition-watchdog", *end_them],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    def dismiss(self) -> None:
        self._shell.kill()
        self._shell.__exit__(None, None, None)


if __name__ == "__main__":
    asyncio.run(end_marked(Mark(sys.argv[1], int(sys.argv[2]))))
