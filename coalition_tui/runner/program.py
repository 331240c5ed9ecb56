"""What a runner runs, and the ways in which a run can fail."""

import asyncio
from collections.abc import Callable
from typing import Protocol


class RunFailed(Exception):
    """A run that did not finish, and may have had effects."""

    def __init__(self, reason: str, words: str = "") -> None:
        """`reason` is fit for the room to see. `words` are the agent's own, for its operator."""
        super().__init__(reason)
        self.words = words.strip()


class NotStarted(RunFailed):
    """Nothing ran, so it is safe to try again."""


class SaidNothing(RunFailed):
    """The turn ended in order, but with no text. Only the operator is told."""


class Program(Protocol):
    converses: bool
    """It keeps one conversation, so a turn can be paused, and a private word has somewhere to go."""

    stirred: asyncio.Event
    """Set when it has begun to work with no prompt. A `run` with an empty prompt then follows that turn."""

    @property
    def knows_history(self) -> bool:
        """Whether its conversation holds the room's earlier messages already."""

    @property
    def takes_steering(self) -> bool:
        """Whether `steer` can work."""

    @property
    def may_wake_in_private(self) -> bool:
        """Whether a turn that it begins by itself could come from private work."""

    async def open(self) -> None:
        """Make it ready for a run, if it is not. It raises `NotStarted`."""

    async def run(self, standing_orders: str, prompt: str, on_handed_over: Callable[[], None]) -> None:
        """Do one turn. If this is cancelled, the turn and its commands have stopped by the time it returns."""

    async def steer(self, text: str, on_lost: Callable[[], None]) -> bool:
        """Put words into the running turn. `on_lost` is called if the turn is cut off before its model has them."""

    async def close(self) -> None: ...
