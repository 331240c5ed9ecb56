"""A room's tasks, as its log gives them."""

from typing import Annotated, Literal

from pydantic import Field

from coalition_tui.protocol.events import Author
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Part

TaskState = Literal["proposed", "waiting", "working", "review", "done", "failed", "dropped"]
Reported = Literal["working", "landing", "asked", "review", "done", "failed"]
"""The phases that a runner can report of its agent's attempt."""
Phase = Reported | Literal["cut off", "dropped", "again", "moved"]
"""It is `cut off` while its agent's runner is away.

After `again` the same agent goes on with a new attempt, and after `moved` another does.
"""

OVER: tuple[Phase, ...] = ("dropped", "again", "moved")
MOST_MENDS = 2
UNDONE = "its changes were undone or removed"


class Attempt(Shape):
    """One agent's go at a task."""

    agent: str
    order: Annotated[int, Field(description="The message that set it to work")]
    phase: Phase = "working"
    why: str = ""
    holds_its_agent: Annotated[bool, Field(description="It has failed so that the next task must not follow")] = False
    has_had_a_turn: bool = False
    was_broken_off: Annotated[bool, Field(description="A turn of it has failed or was stopped")] = False
    was_landing: Annotated[bool, Field(description="It was cut off after its turns had ended well")] = False
    answer: int | None = None
    files: int = 0
    added: int = 0
    removed: int = 0
    mends: Annotated[int, Field(description="How often a landing has sent it back")] = 0
    changed: Annotated[int, Field(description="The event of its last change")] = 0

    @property
    def is_running(self) -> bool:
        return self.phase in ("working", "landing")

    @property
    def has_failed(self) -> bool:
        return self.phase in ("failed", "cut off")

    @property
    def was_undone(self) -> bool:
        return self.phase == "failed" and self.why == UNDONE

    @property
    def is_open(self) -> bool:
        """Its agent's turns count toward it, and the agent takes no other task."""
        if self.phase == "failed":
            return self.holds_its_agent or self.files > 0
        return self.is_running or self.phase in ("asked", "review", "cut off")


class Terms(Shape):
    """What a task asks, and of whom."""

    text: str
    agents: Annotated[list[str], Field(description="Each makes an attempt. With none, the first free one does")] = []
    after: list[int] = []
    land: bool = False
    backers: Annotated[list[str], Field(description="The people who have written or accepted it")] = []
    open_to_anyone: Annotated[list[str], Field(description="Those of its agents that need no acceptance")] = []


class Task(Terms):
    """An order that waits its turn."""

    number: int
    author: Author
    owner: Annotated[str, Field(description="Its author, or the operator of the agent that proposed it")]
    key: str | None = None
    attempts: list[Attempt] = []
    ended: Literal["done", "dropped"] | None = None
    commit: Annotated[str, Field(description="What it has landed as")] = ""
    is_forced: Annotated[bool, Field(description="It may begin on top of other work, or without some")] = False
    changed: int = 0

    @property
    def title(self) -> str:
        return one_line(self.text.strip().partition("\n")[0], 80)

    @property
    def present_attempts(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.phase not in OVER]

    def attempt_of(self, agent: str) -> Attempt | None:
        """Its latest."""
        return next((attempt for attempt in reversed(self.attempts) if attempt.agent == agent), None)

    def wants(self, agent: str) -> bool:
        """Whether it still lacks an attempt that this agent could make."""
        at_work = [attempt.agent for attempt in self.present_attempts]
        if self.ended:
            return False
        if self.agents:
            return agent in self.agents and agent not in at_work
        return not at_work

    @property
    def shown_agents(self) -> list[str]:
        at_work = [attempt.agent for attempt in self.present_attempts]
        if self.ended and at_work:
            return at_work
        return self.agents or at_work or [attempt.agent for attempt in self.attempts[-1:]]

    @property
    def answer(self) -> int | None:
        return next((attempt.answer for attempt in reversed(self.present_attempts) if attempt.answer), None)


class Board(Part):
    """A room's open tasks in their order, and the latest that have ended."""

    tasks: list[Task] = []
    count: int = 0
    changed: int = 0
    hindrances: Annotated[dict[str, dict[int, str]], Field(description="By agent and task, why it cannot begin")] = {}

    def task(self, number: int) -> Task | None:
        return next((task for task in self.tasks if task.number == number), None)

    def attempts_of(self, agent: str) -> list[tuple[Task, Attempt]]:
        """Oldest first."""
        found = [(task, attempt) for task in self.tasks for attempt in task.attempts if attempt.agent == agent]
        return sorted(found, key=lambda pair: pair[1].order)

    def latest_of(self, agent: str) -> tuple[Task, Attempt] | None:
        return next(reversed(self.attempts_of(agent)), None)

    def in_hand(self, agent: str) -> tuple[Task, Attempt] | None:
        """What keeps the agent from its next task."""
        latest = self.latest_of(agent)
        if latest and latest[1].is_open:
            return latest
        return None


class AttemptView(Shape):
    """An attempt, as it is listed."""

    agent: str
    phase: Phase
    files: int
    added: int
    removed: int


class TaskView(Shape):
    """A task, as it is listed."""

    task: int
    text: str
    state: TaskState
    agent: Annotated[str | None, Field(description="None until it has one, and while it has several")]
    agents: list[str]
    after: list[int]
    land: bool
    author: str
    why: Annotated[str, Field(description="What it waits for, or why it has stopped")]
    answer: str | None
    commit: str | None
    attempts: list[AttemptView]


class TaskList(Shape):
    """A room's tasks, in their order."""

    tasks: list[TaskView]


class Changed(Shape):
    """The answer to a change."""

    seq: Annotated[int, Field(description="The last event that changed the room's tasks")]
    tasks: Annotated[list[int], Field(description="Those that were added")] = []


class Handover(Shape):
    """The earlier attempts that a task goes on from."""

    agent: str
    """That of the last one."""
    why: str
    agents: list[str]
    since: int
    until: int


class Offer(Shape):
    """A task that an agent may begin now."""

    number: int
    is_one_of_several: bool
    is_forced: bool
    senders: list[str]
    commits: dict[int, str]
    """By each task that it comes after. Empty for one that has not landed."""
    handover: Handover | None = None


class Held(Shape):
    """The task that an agent has had last."""

    number: int
    title: str
    attempt: Attempt
    is_to_land: bool
    follows_a_failure: bool


class Duty(Shape):
    """All that an agent's runner is told of the tasks."""

    seq: int
    held: Held | None = None
    offers: list[Offer] = []
    hindrances: dict[int, str] = {}
