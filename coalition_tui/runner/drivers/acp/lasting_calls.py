"""Commands that run on while their agent does something else, perhaps after their turn has ended."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import psutil

from coalition_tui.local.ending import end_processes, is_alive
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.dialect import BackgroundCommand
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.tasks import Tasks

_LOOK_SECONDS = 0.5
_TELLS_WITHIN_SECONDS = 1


class LastingCalls:
    """Follows each such command to its end, and can stop them."""

    def __init__(self, state: AgentState, report: Callable[[ToolCall], None]) -> None:
        self._state = state
        self._report = report
        self._following = Tasks()
        self._processes: dict[int, list[psutil.Process]] = {}
        """By the step of each call that is followed by its processes."""
        self._calls: dict[int, ToolCall] = {}
        self._stopped: set[int] = set()

    def with_id(self, call_id: str) -> ToolCall | None:
        """One whose end its agent may yet tell."""
        return next((self._calls[step] for step in self._processes if self._calls[step].id == call_id), None)

    @property
    def would_wake_the_agent(self) -> bool:
        """Its agent watches such a command, and would take its death for news."""
        return bool(self._calls.keys() - self._processes.keys())

    def follow_command(self, call: ToolCall, command: BackgroundCommand) -> None:
        async def until_it_ends() -> None:
            failed, output = await command.outcome()
            call.printed = [output]
            call.end("failed" if failed else "done")

        self._follow(call, self._following.start(until_it_ends()))

    def follow_processes(self, call: ToolCall, processes: list[psutil.Process]) -> None:
        async def until_they_end() -> None:
            while call.is_running and any(map(is_alive, processes)):
                await asyncio.sleep(_LOOK_SECONDS)
            if call.is_running and call.step not in self._stopped:
                await asyncio.sleep(_TELLS_WITHIN_SECONDS)
            if call.is_running and call.step not in self._stopped:
                call.print("\n(It has ended. The agent does not tell how.)")
                call.end("done")

        self._processes[call.step] = processes
        self._follow(call, self._following.start(until_they_end()))

    def _follow(self, call: ToolCall, following: asyncio.Task[None]) -> None:
        def forget(_: object) -> None:
            if call.is_running or call.step in self._stopped:
                call.print("\n(It was stopped.)")
                call.end("failed")
            del self._calls[call.step]
            self._processes.pop(call.step, None)
            self._stopped.discard(call.step)
            self._report(call)
            self._state.change(commands=len(self._calls))

        call.is_in_background = True
        call.status = "started"
        call.ms = None
        self._calls[call.step] = call
        following.add_done_callback(forget)
        self._state.change(commands=len(self._calls))

    async def stop(self) -> None:
        self._stopped.update(self._processes)
        known = [process for processes in self._processes.values() for process in processes]

        def with_their_children() -> list[psutil.Process]:
            found = list(filter(is_alive, known))
            for process in list(found):
                with suppress(psutil.Error):
                    found += process.children(recursive=True)
            return found

        await end_processes(with_their_children)

    def give_up(self) -> None:
        """The agent's process has ended, and they with it."""
        self._following.cancel()
