"""All that the turn machine knows."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from coalition_tui.protocol.views import Message
from coalition_tui.room import prompts


class Phase(Enum):
    """What an agent is at."""

    IDLE = auto()
    OPENING = auto()
    RUNNING = auto()
    STOPPING = auto()
    POSTING = auto()
    WAITING_TO_RETRY = auto()


class Audience(Enum):
    """Who may hear a turn's answer."""

    ROOM = auto()
    OPERATOR = auto()
    BOTH = auto()
    """The turn holds something private too, so the room gets only a part that is marked as its own."""


class Hold(Enum):
    """How far the room holds the agent back."""

    NONE = auto()
    SILENCED = auto()
    """By the loop guard or the budget. No turn begins for the room, and a running one goes on."""
    PAUSED = auto()
    """By a person. No turn begins at all, and a running one is stopped."""


class Stop(Enum):
    """Why a turn is being stopped. A later reason overrules an earlier one."""

    PAUSED = auto()
    TIMED_OUT = auto()
    CLOSED = auto()
    INTERRUPTED = auto()


class Timer(Enum):
    """What the machine can wait for."""

    TIMEOUT = auto()
    """Time in which the agent waits for its operator does not count."""
    KILL = auto()
    RETRY = auto()


@dataclass(frozen=True)
class Order:
    """A message that wakes the agent."""

    message: Message
    size: int
    """The characters that it takes in a prompt."""
    may_steer: bool
    """Whether its author may reach the agent in mid-turn."""

    @property
    def seq(self) -> int:
        return self.message.seq

    @property
    def worded(self) -> int:
        return self.message.worded


@dataclass(frozen=True)
class PrivateWord:
    """Words from the operator that the room must not hear, and neither their answer."""

    id: str
    text: str
    is_command: bool = False
    """One of the agent's own, such as `/compact`. It must be the only text of its prompt."""
    files: tuple[str, ...] = ()
    """The uploads that go with it."""
    is_aside: bool = False
    """It is about something else than the agent's own work, such as a review of another's."""

    @property
    def size(self) -> int:
        return prompts.size_of(prompts.in_private([self.text]))


Orders = tuple[Order, ...]
Words = tuple[PrivateWord, ...]


@dataclass(frozen=True)
class Rules:
    """What differs from one kind of agent to another."""

    can_pause: bool = True
    """False for a command that cannot go on later, and so is left to finish."""
    retries: int = 0
    start_retries: int = 2
    """For a turn in which nothing ran."""
    timeout: float | None = None
    stop_seconds: float | None = None
    """How long after a cancel it is killed. None for an agent that cannot be killed."""
    most_characters: int = 70_000
    """Of the orders or words in one prompt. The rest wait for the next."""


@dataclass(frozen=True)
class Turn:
    """One turn, from the moment that it is due to its end."""

    number: int
    audience: Audience
    is_under_way: bool = False
    """The agent has been prompted, or has begun by itself."""
    is_typed: bool = False
    """The operator has typed in it at the agent's own terminal, so no pause stops it."""
    orders: Orders = ()
    """Those that it answers, all of which the agent has."""
    words: Words = ()
    inherited: Orders = ()
    """Those of its orders that the agent got in an earlier turn."""
    is_offering: bool = False
    """A prompt or a steer is on its way to the agent, with `offered` and `offered_words`."""
    offered: Orders = ()
    offered_words: Words = ()
    noted: Orders = ()
    """The orders that the host has been told of, as this turn's run."""
    refuses_steering: bool = False
    """It has turned the waiting orders down. A new one is worth another try."""
    stop: Stop | None = None
    is_unprompted: bool = False
    """The agent has begun it by itself, and nobody has typed."""

    @property
    def is_at_its_work(self) -> bool:
        """Whether a person has set it going, with words about the agent's own work."""
        words = [word for word in (*self.words, *self.offered_words) if not (word.is_aside or word.is_command)]
        has_orders = bool(self.orders or self.offered or self.noted)
        was_steered = self.orders != self.inherited
        return self.is_typed or bool(words) or (has_orders and (was_steered or not self.is_unprompted))


@dataclass(frozen=True)
class Ending:
    """How a turn at the agent's own work has ended."""

    how: Literal["finished", "failed", "not started", "stopped"]
    orders: tuple[int, ...]
    text: str
    """Its answer, or else why it failed, in words that are fit for the room."""


@dataclass(frozen=True)
class State:
    """An agent's turns, and what waits for one."""

    rules: Rules = Rules()
    turn: Turn | None = None
    turns_begun: int = 0
    hold: Hold = Hold.NONE
    takes_prompts: bool = True
    takes_steering: bool = False
    waiting: Orders = ()
    is_due: bool = False
    """False while the only waiting orders are those that could not be started. They join the next one's turn."""
    words: Words = ()
    paused_orders: Orders = ()
    """Those of a turn that a pause cut off. The agent goes on with them afterwards."""
    paused_words: Words = ()
    last_orders: Orders = ()
    """What a public turn that the agent begins by itself answers."""
    taken_through: int = 0
    """The newest wording that has had a turn."""
    drop_through: int = 0
    """An interrupt has overtaken the orders up to this event, so they are dropped as they arrive."""
    unposted: int = 0
    """How many ends of runs the host has yet to hear of."""
    attempt: int = 1
    awaits_retry: bool = False
    has_failed: bool = False
    is_closing: bool = False
    last_ending: Ending | None = None

    @property
    def is_at_rest(self) -> bool:
        """No turn runs, and none is due or paused."""
        has_more_to_do = self.words or self.paused_words or self.paused_orders or (self.waiting and self.is_due)
        return self.phase is Phase.IDLE and not has_more_to_do

    @property
    def phase(self) -> Phase:
        if self.turn and self.turn.stop:
            return Phase.STOPPING
        if self.turn and self.turn.is_under_way:
            return Phase.RUNNING
        if self.turn:
            return Phase.OPENING
        if self.unposted:
            return Phase.POSTING
        if self.awaits_retry:
            return Phase.WAITING_TO_RETRY
        return Phase.IDLE

    @property
    def unsent_words(self) -> Words:
        """The private words that the agent does not have yet."""
        if self.turn:
            return (*self.turn.offered_words, *self.words)
        return self.words
