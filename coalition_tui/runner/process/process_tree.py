"""Starting an agent's process, and ending it or the commands of one turn."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from coalition_tui.local import ending
from coalition_tui.local.ending import MARK_VARIABLE, Mark, Watchdog, end_processes, marked_processes
from coalition_tui.local.marks import mark_this_process
from coalition_tui.protocol import limits
from coalition_tui.runner.process.fork_watch import ForkWatch, session_of
from coalition_tui.runner.process.orphans import reaper
from coalition_tui.tasks import wait_at_most

_EXIT_SECONDS = 2


class ProcessTree:
    """An agent's process and all that it starts.

    Coding agents run each command in a session of its own, and a command can leave its parent. So a process belongs
    to the tree if it descends from the agent, or has inherited its mark.
    """

    def __init__(self, process: asyncio.subprocess.Process, mark: Mark, watchdog: Watchdog) -> None:
        self.process = process
        self.mark = mark
        self._watchdog = watchdog
        self._forks = ForkWatch(process.pid)
        self._before_the_turn: set[int] = set()

    @classmethod
    async def start(
        cls, command: Sequence[str], environment: dict[str, str], folder: Path | None = None, **streams: Any
    ) -> "ProcessTree":
        mark = Mark.new()
        watchdog = Watchdog(mark)
        starting = asyncio.create_subprocess_exec(
            *command,
            env=environment | {MARK_VARIABLE: mark.variable},
            cwd=folder,
            start_new_session=True,
            preexec_fn=partial(mark_this_process, mark.limit),
            limit=64 * limits.MIB,
            **streams,
        )
        try:
            return cls(await reaper.sparing(starting), mark, watchdog)
        except BaseException:
            await ending.end_marked(mark)
            watchdog.dismiss()
            raise

    def begin_turn(self) -> None:
        self._before_the_turn = set(psutil.pids())

    def _members(self, spared: Collection[int] = ()) -> list[psutil.Process]:
        roots = set(self._forks.pids)
        if self.process.returncode is None:
            roots.add(self.process.pid)
        return marked_processes(self.mark, roots, spared)

    def commands_of_the_turn(self, *, run_apart: bool) -> list[psutil.Process]:
        """With `run_apart`, what runs in the agent's own session is a server of its tools, and no command."""
        spared = {session_of(pid) for pid in self._before_the_turn}
        if not run_apart:
            spared.discard(self.process.pid)
        return [process for process in self._members(self._before_the_turn) if session_of(process.pid) not in spared]

    async def end_commands(self, known: Iterable[psutil.Process] = (), *, run_apart: bool) -> None:
        """`known` were found while they still had their parents."""
        await end_processes(partial(self.commands_of_the_turn, run_apart=run_apart), known)

    async def end(self) -> None:
        await end_processes(self._members)
        self.let_go()
        await wait_at_most(_EXIT_SECONDS, self.process.wait())

    def let_go(self) -> None:
        """Leave whatever still runs to itself."""
        self._forks.close()
        self._watchdog.dismiss()
