"""What the turn machine can ask for."""

from dataclasses import dataclass
from typing import Literal

from coalition_tui.runner.turns.events import Failed
from coalition_tui.runner.turns.state import Orders, Stop, Timer, Words

# For the driver


@dataclass(frozen=True)
class Open:
    """Make the agent ready for a prompt. Answered by `Opened` or `NotOpened`."""

    turn: int


@dataclass(frozen=True)
class Prompt:
    """Give the agent its orders, or else private words. Answered by `PromptSent`, and in any case by `Ended`."""

    orders: Orders = ()
    words: Words = ()
    is_private: bool = False
    goes_on: bool = False
    """It is to go on with a turn that a pause cut off."""
    paused_orders: Orders = ()
    """The orders of that turn."""
    joins_typed_words: bool = False


@dataclass(frozen=True)
class Steer:
    """Put orders into the running turn. Answered by `SteerTaken` or `SteerRefused`, unless it ends first."""

    orders: Orders
    joins_typed_words: bool = False


@dataclass(frozen=True)
class Cancel:
    """Ask the agent to stop, and end its commands. Answered by `Ended`."""

    why: Stop


@dataclass(frozen=True)
class Kill:
    """End the agent's process. Answered by `Ended`."""


# For the loop


@dataclass(frozen=True)
class StartTimer:
    """Answered by `TimerFired`."""

    timer: Timer
    turn: int
    seconds: float


# For the room


@dataclass(frozen=True)
class BeginRun:
    """Tell the host which orders this turn carries out, or carries out now. Answered by `RunBegun`."""

    turn: int
    orders: Orders
    through: int
    """No order up to this event needs another run."""
    attempt: int


@dataclass(frozen=True)
class MarkDelivered:
    """Show these orders as having reached the agent."""

    orders: Orders
    in_mid_turn: bool


@dataclass(frozen=True)
class MarkUndelivered:
    """Show these orders as not having reached the agent."""

    orders: Orders
    are_dropped: bool
    """Otherwise they wait for another turn."""


@dataclass(frozen=True)
class PostAnswer:
    """Post the answer, unless it is empty, and end the run. Answered by `Posted`."""

    orders: Orders
    text: str


@dataclass(frozen=True)
class PostFailure:
    """Tell the room of a failure. Unless it is tried again, that ends the run. Answered by `Posted`."""

    orders: Orders
    failure: Failed
    is_tried_again: bool


@dataclass(frozen=True)
class EndRun:
    """End the run without a word. Answered by `Posted`."""

    how: Literal["dropped", "paused", "not begun"]


# For the operator alone


@dataclass(frozen=True)
class Note:
    """A line in the agent's work."""

    kind: Literal["told", "note", "failure"]
    text: str


@dataclass(frozen=True)
class AnswerInPrivate:
    """Give whoever waits for the answer to these words that answer."""

    words: Words
    text: str
    has_finished: bool = False
    """Otherwise the text says why it has not."""


Effect = (
    Open
    | Prompt
    | Steer
    | Cancel
    | Kill
    | StartTimer
    | BeginRun
    | MarkDelivered
    | MarkUndelivered
    | PostAnswer
    | PostFailure
    | EndRun
    | Note
    | AnswerInPrivate
)
