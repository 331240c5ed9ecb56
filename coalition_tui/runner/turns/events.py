"""What the turn machine can be told."""

from dataclasses import dataclass

from coalition_tui.runner.turns.state import Audience, Hold, Order, Orders, PrivateWord, Timer

# From the room and the operator


@dataclass(frozen=True)
class Ordered:
    """A message wakes the agent. It takes the place of an earlier wording that still waits."""

    order: Order
    is_retry: bool = False


@dataclass(frozen=True)
class Withdrawn:
    """A message is no order any more: it was deleted or edited, or the agent has read it by itself."""

    seq: int


@dataclass(frozen=True)
class Told:
    """The operator has spoken in private."""

    word: PrivateWord


@dataclass(frozen=True)
class HoldChanged:
    """The agent is paused, silenced or free again."""

    hold: Hold


@dataclass(frozen=True)
class Interrupted:
    """The operator wants the turn ended, and its orders dropped."""

    through: int | None = None
    """The room's last event at that moment, if it is known. An interrupt that comes late spares newer orders."""


@dataclass(frozen=True)
class Closing:
    """The runner is ending."""


# From the host, about an earlier runner


@dataclass(frozen=True)
class FoundRunning:
    """An earlier runner left this run open. How it ended follows as `Ended`."""

    orders: Orders
    attempt: int


@dataclass(frozen=True)
class FoundPaused:
    """A pause cut these orders' turn off under an earlier runner."""

    orders: Orders


# Results of effects


@dataclass(frozen=True)
class Opened:
    """The agent is ready for that turn's prompt."""

    turn: int


@dataclass(frozen=True)
class NotOpened:
    """The agent could not be made ready."""

    turn: int
    failure: "Failed"


@dataclass(frozen=True)
class RunBegun:
    """The host has noted that turn's run, so a crash from now on cannot repeat it."""

    turn: int


@dataclass(frozen=True)
class Posted:
    """The host has heard the end of a run."""


@dataclass(frozen=True)
class TimerFired:
    """A timer that was started in that turn has run out."""

    timer: Timer
    turn: int


# From the driver


@dataclass(frozen=True)
class Reachable:
    """What the agent can be given just now. One that is driven by hooks can be reached only during a hook."""

    by_prompt: bool
    by_steering: bool


@dataclass(frozen=True)
class PromptSent:
    """The agent has the whole prompt."""


@dataclass(frozen=True)
class SteerTaken:
    """The agent has the steering that it was offered. A driver tells this, if at all, before `Ended`."""


@dataclass(frozen=True)
class SteerRefused:
    """The agent did not take the steering, which so waits for its next turn."""


@dataclass(frozen=True)
class SteerLost:
    """The agent took these orders, and dropped them unread when its turn was cut off."""

    orders: Orders


@dataclass(frozen=True)
class BeganByItself:
    """The agent works with no prompt of ours. `BOTH` means that its operator has typed at its terminal."""

    audience: Audience


@dataclass(frozen=True)
class HeardPrivateWork:
    """The result of private work has reached the agent during this turn."""


@dataclass(frozen=True)
class Answered:
    """A turn has run to its end."""

    text: str
    for_the_room: str = ""
    """All that may be posted of a turn whose audience is `BOTH`."""


@dataclass(frozen=True)
class Failed:
    """A turn did not finish."""

    reason: str
    """It is fit for the room to see."""
    words: str = ""
    """The agent's own, for its operator."""
    printed: str = ""
    has_started: bool = True
    """False if nothing ran, so that it is safe to try again."""
    tells_the_room: bool = True


@dataclass(frozen=True)
class Stopped:
    """A turn was cut off, and nothing of it runs any more."""

    printed: str = ""
    lost_the_prompt: bool = False
    """It came so early that the agent may not remember its orders."""


Outcome = Answered | Failed | Stopped


@dataclass(frozen=True)
class Ended:
    """The turn that was under way is over."""

    outcome: Outcome


Event = (
    Ordered
    | Withdrawn
    | Told
    | HoldChanged
    | Interrupted
    | Closing
    | FoundRunning
    | FoundPaused
    | Opened
    | NotOpened
    | RunBegun
    | Posted
    | TimerFired
    | Reachable
    | PromptSent
    | SteerTaken
    | SteerRefused
    | SteerLost
    | BeganByItself
    | HeardPrivateWork
    | Ended
)
