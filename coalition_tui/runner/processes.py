"""Starting and ending an agent's process."""

import asyncio
import os
import secrets
import signal
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from coalition_tui.client.address import Address
from coalition_tui.local import host_process
from coalition_tui.local.agent_mark import mark_this_process
from coalition_tui.protocol import limits
from coalition_tui.runner.orphans import reaper

MARK = "COALITION_RUN"
_ROUNDS = 50


def environment_without_token() -> dict[str, str]:
    """This process's environment, for one that outlives it. Any agent could read a token in there."""
    return {name: value for name, value in os.environ.items() if name != "COALITION_TOKEN"}


def agents_variables(address: Address, agent: str, room: str, *, on_home_host: bool) -> dict[str, str]:
    """With these and a way to its token, any `coalition` command that the agent runs acts as the agent."""
    environment = {"COALITION_AGENT": agent, "COALITION_ROOM": room}
    environment["COALITION_SERVER"] = "local" if on_home_host else address.url
    if address.ca and not on_home_host:
        environment["COALITION_CA"] = address.ca
    return environment


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _is_marked(process: psutil.Process, mark: str) -> bool:
    with suppress(psutil.Error, OSError):
        return process.environ().get(MARK) == mark
    return False


def kill(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    killed = []
    for process in processes:
        with suppress(psutil.Error):
            # An agent's bridge may have started the host, which serves everyone.
            if host_process.MODULE not in process.cmdline() and process.status() != psutil.STATUS_ZOMBIE:
                process.kill()
                killed.append(process)
    return killed


def kill_marked(mark: str) -> None:
    kill(process for process in psutil.process_iter() if _is_marked(process, mark))


def _session_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


class Family:
    """An agent's process and all that it starts.

    Coding agents run each command in a session of its own, and a command can leave its parent. So a process counts
    as one of the family if it descends from the agent, or has inherited the mark in its environment.
    """

    def __init__(self, process: asyncio.subprocess.Process, mark: str) -> None:
        self.process = process
        self.mark = mark
        self._before_the_turn: set[int] = set()

    @classmethod
    async def start(
        cls, command: Sequence[str], environment: dict[str, str], folder: Path | None = None, **streams: Any
    ) -> "Family":
        mark = secrets.token_hex(8)
        starting = asyncio.create_subprocess_exec(
            *command,
            env=environment | {MARK: mark},
            cwd=folder,
            start_new_session=True,
            preexec_fn=mark_this_process,
            limit=64 * limits.MIB,
            **streams,
        )
        return cls(await reaper.sparing(starting), mark)

    def begin_turn(self) -> None:
        self._before_the_turn = set(psutil.pids())

    def _members(self, but: Collection[int] = ()) -> list[psutil.Process]:
        descendants: list[psutil.Process] = []
        with suppress(psutil.Error):
            descendants = psutil.Process(self.process.pid).children(recursive=True)
        others = (process for process in psutil.process_iter() if process.pid not in but)
        return [process for process in others if process in descendants or _is_marked(process, self.mark)]

    def commands_of_the_turn(self, *, run_apart: bool) -> list[psutil.Process]:
        """With `run_apart`, what runs in the agent's own session is a server of its tools, and no command."""
        spared = {_session_of(pid) for pid in self._before_the_turn}
        if not run_apart:
            spared.discard(self.process.pid)
        return [process for process in self._members(self._before_the_turn) if _session_of(process.pid) not in spared]

    async def end_commands(self, known: Iterable[psutil.Process], *, run_apart: bool) -> None:
        """`known` were found while they still had their parents."""
        kill(known)
        await self._until_none(lambda: self.commands_of_the_turn(run_apart=run_apart))

    async def end(self) -> None:
        members = self._members()
        kill_group(self.process.pid)
        kill(members)
        await self._until_none(self._members)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), 2)

    @staticmethod
    async def _until_none(find: Callable[[], list[psutil.Process]]) -> None:
        """A command may start another just as it is killed."""
        for _ in range(_ROUNDS):
            if not kill(find()):
                return
            await asyncio.sleep(0.02)
