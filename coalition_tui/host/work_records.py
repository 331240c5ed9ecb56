"""The records about an agent's work. Each is under `room/agent`, unless it says otherwise."""

from coalition_tui.host.records import Record, Records
from coalition_tui.protocol.choices import AgentOption
from coalition_tui.protocol.reporting.reports import Control
from coalition_tui.protocol.views import Room
from coalition_tui.protocol.work import Request, Setup, Work


class WorkRecord(Record):
    """What the whole room sees."""

    KIND = "work"
    work: Work


class ControlQueue(Record):
    """What lies between an operator and their agent's runner."""

    KIND = "desk"
    runner: str = ""
    """The random name of the runner that holds the line, or held it last."""
    turn: str = ""
    turn_began: str = ""
    setup: Setup | None = None
    requests: list[Request] = []
    asked_at: dict[str, str] = {}
    """By each request's id."""
    controls: list[Control] = []
    """Those that the runner has not acted on yet."""
    last_control: int = 0
    refused: dict[int, str] = {}
    private_answer: str | None = None
    """The last turn that answered a private word."""

    @property
    def open_requests(self) -> list[Request]:
        answered = {control.request for control in self.controls}
        return [request for request in self.requests if request.id not in answered]


class OfferedOptions(Record):
    """What its operator can change in it. Unlike its `Setup`, this travels only when it is asked for."""

    KIND = "options"
    options: list[AgentOption] = []


class OpenQuestions(Record):
    """Under `room/person`: by agent, the message in which it has asked them something that they have not answered."""

    KIND = "questions"
    seqs: dict[str, int] = {}


class Edits(Record):
    """When the agent last edited each of a few files, by their whole paths."""

    KIND = "edits"
    files: dict[str, str] = {}


class Spent(Record):
    """The tokens of its reported calls. Every agent that reports calls with no runner has one."""

    KIND = "spent"
    tokens: int = 0


class Leases(Record):
    """When each of its running calls fails, unless it is reported again."""

    KIND = "leases"
    until: dict[str, str] = {}


class Circle(Record):
    """A loop that an agent is in. It keeps making one call, and getting one result."""

    KIND = "circle"
    tool: str
    since: str


class WorkCounter(Record):
    """Under a room's id: the last number given to a change in its `work` entries."""

    KIND = "work counter"
    last: int = 0
    untrimmed: dict[str, int] = {}
    """For each agent, the bytes written since its entries were last trimmed."""


def control_queue_of(records: Records, room: str, agent: str) -> ControlQueue:
    return records.get(ControlQueue, f"{room}/{agent}") or ControlQueue()


def work_of(records: Records, room: str, agent: str) -> Work | None:
    record = records.get(WorkRecord, f"{room}/{agent}")
    if record:
        return record.work
    return None


def tokens_of(records: Records, room: str, agent: str) -> int:
    work = work_of(records, room, agent)
    return (work.tokens if work else 0) + (records.get(Spent, f"{room}/{agent}") or Spent()).tokens


def is_only_traced(records: Records, room: str, agent: str) -> bool:
    """Its calls are reported, and it has never read the room."""
    has_read = work_of(records, room, agent) is not None or records.marks(room, agent).delivered > 0
    return not has_read and records.get(Spent, f"{room}/{agent}") is not None


def work_in(records: Records, room: Room) -> dict[str, Work]:
    found = {member.id: work_of(records, room.id, member.id) for member in room.members if member.kind == "agent"}
    return {agent: work for agent, work in found.items() if work}
