"""An agent's own work: what the room sees of it, and what its operator sees."""

import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import Words
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.forms import MOST_FIELDS, FormField, Typed, checked_answer
from coalition_tui.protocol.shape import Input, Shape, at_most, unless_empty

State = Literal["idle", "working", "blocked", "failed", "stopped"]
BUSY: tuple[State, ...] = ("working", "blocked")

MOST_COMMANDS = 300
_NEARLY_FULL_PERCENT = 80
_COMMAND = re.compile(r"/([^\W\d_][\w:-]*|\$[\w:-]+)(?:\s|$)")

Count = Annotated[int, Field(ge=0, le=limits.SEQ_MAX)]
Short = Annotated[str, Field(max_length=limits.TITLE)]
PathText = Annotated[str, Field(max_length=4096)]
Wordings = Annotated[list[Count], at_most(limits.WORDINGS_KEPT)]


class Work(Shape):
    """What every member sees of an agent that reports its work. It holds no free text."""

    state: State = "idle"
    since: Annotated[str, Field(description="When its turn began, or else when it came into this state")] = ""
    stopping: Annotated[bool, Field(description="It was interrupted, and has not stopped yet")] = False
    paused: Annotated[bool, unless_empty("A pause or a mute holds it")] = False
    was_cut_off: Annotated[bool, unless_empty("It has stopped in the middle of a turn")] = False
    steps_done: Count = 0
    steps: Count = 0
    tokens: Count = 0
    traced_tokens: Annotated[Count, unless_empty("Those of its traced calls, which the host adds up")] = 0
    commands: Annotated[Count, unless_empty("How many of its commands run on after their turns")] = 0
    anyone: Annotated[bool, Field(description="Anyone can wake it, and not only its operator and their agents")] = True
    mid_turn: Annotated[
        Literal["nobody", "operator", "anyone"], Field(description="Whose steering reaches it during this turn")
    ] = "nobody"
    wakes: Annotated[bool, Field(description="False if steering must wait until its operator begins a turn")] = True
    heard: Annotated[Wordings, Field(description="The wordings that it was handed in mid-turn")] = []
    handed: Annotated[Wordings, unless_empty("Orders that it has, though they are past its delivery mark")] = []
    waiting: Annotated[Wordings, unless_empty("Orders that it lacks, though its delivery mark is past them")] = []
    dropped: Annotated[Wordings, unless_empty("Orders that an interrupt dropped before it had them")] = []

    @property
    def all_tokens(self) -> int:
        return self.tokens + self.traced_tokens


class Step(Shape):
    """One step of an agent's plan."""

    text: Short
    status: Literal["pending", "in_progress", "completed"]


class ContextUse(Shape):
    """How many tokens a conversation holds, and how many its model can take."""

    used: Count
    size: Annotated[Count, Field(gt=0)]

    @property
    def percent(self) -> int:
        return round(100 * self.used / self.size)

    @property
    def is_nearly_full(self) -> bool:
        return self.percent >= _NEARLY_FULL_PERCENT


class Cost(Shape):
    """What an agent says that it has cost so far."""

    amount: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    currency: Short


def command_word(text: str) -> str | None:
    """The `compact` of `/compact now`. A path such as `/etc/hosts` has none."""
    if found := _COMMAND.match(text.strip()):
        return found[1]
    return None


class Setup(Shape):
    """How an agent runs, for its operator alone."""

    kind: Short = ""
    machine: Short = ""
    folder: PathText = ""
    branch: Short = ""
    mode: Short = ""
    model: Short = ""
    context: ContextUse | None = None
    nearly_full_since: Annotated[Short, Field(description="When its context came close to its size")] = ""
    cost: Cost | None = None
    commands: Annotated[list[Short], at_most(MOST_COMMANDS, description="Its own, without their slash")] = []
    takes_private_words: bool = False
    takes_files: bool = False
    takes_pictures: bool = False
    can_fork: bool = False
    interrupt_means: Annotated[Short, Field(description="Set where an interrupt cannot end the turn at once")] = ""
    warning: Annotated[Short, Field(description="What its operator must mend")] = ""
    plan: Annotated[list[Step], at_most(100)] = []


class Option(Shape):
    """One way to answer a request."""

    id: Short
    name: Annotated[str, Field(max_length=4000)]
    kind: Literal["allow_once", "allow_always", "reject_once", "reject_always"]


class Question(Shape):
    """What an agent asks: a permission, or the `fields` of a form. With no options only its terminal can answer."""

    nonce: Short
    title: Short
    detail: Annotated[str, Field(max_length=limits.REQUEST_BYTES * 2)]  # Masks can make it longer.
    options: Annotated[list[Option], at_most(12)]
    not_whole: Annotated[Short, Field(description="Why it is not shown whole. It then offers no way to allow it")] = ""
    is_plan: Annotated[bool, unless_empty("Its detail is a plan, in Markdown")] = False
    fields: Annotated[
        Annotated[list[FormField], at_most(MOST_FIELDS)] | None,
        Field(description="Only a question has these", exclude_if=lambda fields: fields is None),
    ] = None

    def digest(self) -> str:
        """The request's id. It comes from all that is shown, so an answer cannot fit anything else."""
        shown = self.model_dump_json(include=set(Question.model_fields))
        return hashlib.sha256(shown.encode()).hexdigest()[:12]


class Request(Question):
    """A question that waits for its answer, and who asks it."""

    id: str
    agent: str
    room: str

    @classmethod
    def of(cls, question: Question, agent: str, room: str) -> "Request":
        return cls(**dict(question), id=question.digest(), agent=agent, room=room)

    def options_of(self, kind: str) -> list[Option]:
        return [option for option in self.options if option.kind == kind]

    def check(self, answer: "Answer") -> None:
        """It raises unless the request can be answered so."""
        if answer.values is None:
            if answer.option not in [option.id for option in self.options]:
                raise CoalitionError("invalid", f"option: the request has no option {quoted(answer.option)}.")
        elif self.fields is None:
            raise CoalitionError("invalid", "That request is no question. Allow or deny it.")
        elif not self.options:
            raise CoalitionError("invalid", f"{self.agent} can be answered only in its own terminal.")
        elif answer.option:
            raise CoalitionError("invalid", "Give an option or values, not both.")
        else:
            checked_answer(self.fields, answer.values)

    @property
    def refusal(self) -> Option | None:
        """Its plain no. Whichever of several is taken, nothing is done."""
        return next(iter(self.options_of("reject_once")), None)


class RequestList(Shape):
    """The requests that wait on you."""

    requests: list[Request]


class Waiting(Shape):
    """A request, without what is long about it."""

    id: str
    title: str
    is_at_its_terminal: bool = False
    since: str = ""

    @classmethod
    def of(cls, request: Request, since: str = "") -> "Waiting":
        return cls(id=request.id, title=request.title, is_at_its_terminal=not request.options, since=since)

    @property
    def verb(self) -> str:
        if self.is_at_its_terminal:
            return "asks in its own terminal"
        return "asks"


class Teammate(Shape):
    """One of a person's own agents, in one room."""

    id: str
    room: str
    work: Work
    turn: str = ""
    setup: Annotated[Setup | None, Field(description="None if the agent does not trust this host with it")] = None
    requests: list[Waiting] = []
    remark: Annotated[str, unless_empty("From its runner: what an interrupt has done besides ending a turn")] = ""


class Spender(Shape):
    """An agent whose calls are traced, and its tokens."""

    id: str
    room: str
    tokens: int


class Team(Shape):
    """Your agents, in all your rooms."""

    agents: list[Teammate]
    traced: Annotated[list[Spender], Field(description="Your agents whose calls are traced or tapped")] = []


class FileChange(Shape):
    """How many lines of a file were added and removed."""

    path: PathText
    added: Count = 0
    removed: Count = 0


class TurnOutcome(Shape):
    """What a turn has done, as its folder and its calls tell it."""

    turn: Annotated[Count, Field(description="Its number, from 1. With 0 its changes are not known")] = 0
    files: Count = 0
    added: Count = 0
    removed: Count = 0
    calls: Count = 0
    failed: Count = 0
    running: Count = 0
    is_shared: Annotated[bool, Field(description="Someone else may have made some of the changes")] = False
    why_unknown: Short = ""
    order: Annotated[Count, Field(description="The last message that it carried out")] = 0
    answer_key: Annotated[Short, Field(description="The key of its answer, if it has posted one")] = ""


EntryKind = Literal["call", "span", "text", "told", "changes", "note", "failure", "log"]


class WorkEntry(Shape):
    """One thing that an agent did or said, for its operator. The long parts of a call are in its `Whole`."""

    id: str
    agent: str
    number: Annotated[int, Field(description="Its place in the order of the room's entries")]
    changed: Annotated[int, Field(description="Rises whenever the entry changes")]
    at: str
    kind: EntryKind
    turn: str = ""
    private: Annotated[bool, Field(description="It belongs to a private word, or to the answer")] = False
    text: Annotated[str, Field(description="For a call, its title")] = ""
    tool: str = ""
    status: Literal["started", "done", "failed"] | None = None
    ms: float | None = None
    files: list[FileChange] = []
    seq: Annotated[int, Field(description="For a call, its first event in the room's log")] = 0
    parent: Annotated[str, Field(description="The call or span inside which it ran")] = ""
    repeats: Annotated[int, unless_empty("For a call in a loop, how many times in a row it has been made")] = 0
    outcome: Annotated[TurnOutcome | None, unless_empty("For an entry of the kind `changes`")] = None


class Whole(Shape):
    """The long parts of a call."""

    arguments: str = ""
    result: str = ""
    diff: str = ""
    frames: Annotated[str, Field(description="What went over the wire, for a tapped call")] = ""
    server: Annotated[str, unless_empty("For a tapped call, the name under which its server can be called")] = ""
    instructions: Annotated[str, unless_empty("For a model call. Its `arguments` are the new messages")] = ""
    tools: Annotated[str, unless_empty("For a model call, those that it was offered")] = ""
    usage: Annotated[str, unless_empty("For a model call, its tokens and their price")] = ""


class WholeEntry(WorkEntry, Whole):
    """A work entry with its long parts."""


class WorkPage(Shape):
    """Work entries, oldest first."""

    entries: list[WorkEntry]


class Answer(Input):
    """An operator's answer to a request."""

    option: Annotated[Short, Field(description="The id of one of the request's options")] = ""
    values: Annotated[
        Annotated[dict[Words, Typed], Field(max_length=MOST_FIELDS)] | None,
        Field(description="For a question, in place of an option: by the names of its fields"),
    ] = None
    reason: Annotated[str, Field(max_length=limits.TOPIC, description="Words for the agent")] = ""

    @classmethod
    def to_a_question(cls, values: Mapping[str, Typed]) -> "Answer":
        try:
            return cls(values=dict(values))
        except ValidationError:
            problem = f"An answer can have {MOST_FIELDS} fields, each of {limits.TOPIC:,} characters."
            raise CoalitionError("invalid", problem) from None
