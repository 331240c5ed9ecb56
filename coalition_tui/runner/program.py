"""What a runner runs, and the ways in which a run can fail."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from coalition_tui.runner.journal import Journal

SetStatus = Callable[[str], Awaitable[None]]


class RunFailed(Exception):
    """A run that did not finish, and may have had effects. The message is fit for the room to see."""


class NotStarted(RunFailed):
    """Nothing ran, so it is safe to try again."""


class Program(Protocol):
    async def run(self, standing_orders: str, prompt: str, journal: Journal, set_status: SetStatus) -> None:
        """Do one run, and write its answer to the journal as it comes."""

    async def close(self) -> None: ...
