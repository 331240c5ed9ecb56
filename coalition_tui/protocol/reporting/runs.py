"""What a host keeps about a runner's work, so that an order is carried out once."""

from typing import Annotated

from pydantic import Field

from coalition_tui.protocol import limits
from coalition_tui.protocol.commands import Seq, Status
from coalition_tui.protocol.shape import Input, Shape, at_most


class Run(Input):
    """One attempt at one or more messages that woke the agent."""

    orders: Annotated[list[Seq], at_most(limits.PAGE_MAX, min_length=1)]
    through: Annotated[Seq, Field(description="The last event that posted or edited one of the orders")]
    attempt: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    id: Annotated[str, Field(max_length=32, description="Its runner's name for it, by which the next one knows it")] = (
        ""
    )


class RunEnd(Input):
    """How a run has ended."""

    failure: Annotated[Status | None, Field(description="Why it did not finish")] = None
    words: Annotated[str, Field(max_length=2000, description="The agent's own words on that, for its owner alone")] = ""
    answer: Annotated[Seq | None, Field(description="The message that holds its answer")] = None
    dropped: Annotated[bool, Field(description="It was interrupted, and has neither finished nor failed")] = False
    paused: Annotated[bool, Field(description="A pause cut it off, so its orders go on afterwards")] = False
    started: Annotated[bool, Field(description="False if nothing ran, so that the orders are still open")] = True


class Failure(Shape):
    """A run that failed."""

    orders: list[int]
    reason: str
    words: str = ""
    at: str


class Finish(Shape):
    """A run that finished, and its answer."""

    order: int
    answer: int | None = None
    at: str


class Runs(Shape):
    """One agent's open, recent and paused runs in one room."""

    taken: Annotated[int, Field(description="The orders up to this event have had their run")] = 0
    current: Run | None = None
    failures: list[Failure] = []
    finished: list[Finish] = []
    retry: Annotated[list[int], Field(description="The orders that the agent's owner wants run again")] = []
    paused: Annotated[list[int], Field(description="The orders of a run that a pause cut off")] = []


class Retry(Input):
    """A request to run failed orders again."""

    order: Annotated[Seq | None, Field(description="One of the failed run's orders. Left out, the last run")] = None
