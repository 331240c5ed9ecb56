"""Tasks beside an agent's runner. The work is in `clerk`, which is loaded only once the room has a task."""

import asyncio
from collections import deque

from coalition_tui.connection.link import Link
from coalition_tui.local.home import Home
from coalition_tui.runner.runner import Runner
from coalition_tui.runner.turns.state import Ending, State

_ENDINGS_KEPT = 50


class TaskCompanion:
    """Notes how each turn ends, and wakes the clerk."""

    def __init__(self, runner: Runner, link: Link, home: Home) -> None:
        self._runner = runner
        self._link = link
        self._home = home
        self._woken = asyncio.Event()
        self._endings: deque[Ending] = deque(maxlen=_ENDINGS_KEPT)
        self._last_ending: Ending | None = None
        runner.session.turns.watchers.append(self._watch)

    def _watch(self, state: State) -> None:
        if state.last_ending and state.last_ending is not self._last_ending:
            self._last_ending = state.last_ending
            self._endings.append(state.last_ending)
        self._woken.set()

    def directions_changed(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        while "tasks" not in self._runner.session.connection.directions.features:
            await self._woken.wait()
            self._woken.clear()
        from coalition_tui.features.tasks.runner.clerk import Clerk

        await Clerk(self._runner, self._link, self._home, self._woken, self._endings).run()
