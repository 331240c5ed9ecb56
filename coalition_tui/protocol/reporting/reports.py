"""What is reported from beside an agent, and what its operator sends back.

Every source of reports is a translation into these few shapes. Sending a report again changes nothing.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import Options, Words
from coalition_tui.protocol.clock import Stamp
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.commands import Text
from coalition_tui.protocol.forms import Typed
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.reporting.runs import Runs
from coalition_tui.protocol.shape import Input, Shape, at_most, unless_empty
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import (
    Answer,
    Count,
    FileChange,
    PathText,
    Question,
    Setup,
    Short,
    TurnOutcome,
    Whole,
    Work,
)


class _OfATurn(Input):
    """A report that belongs to a turn."""

    id: Annotated[str, Field(min_length=1, max_length=200, description="A later report with it replaces this one")]
    turn: Short = ""
    private: bool = False


class WholeCall(Whole, Input):
    """The part of a call that only the agent's operator sees."""

    title: str = ""
    files: Annotated[list[FileChange], at_most(100)] = []

    def fit_to_store(self) -> "WholeCall":
        parts = {name: storable(getattr(self, name), limits.WHOLE_PART_BYTES) for name in Whole.model_fields}
        return self.replace(**parts, title=one_line(storable(self.title, 4 * limits.KIB), limits.TITLE))


class _Timed(_OfATurn):
    """A report of something that takes time."""

    parent: Annotated[str, Field(max_length=200, description="The id of the call or span inside which it ran")] = ""
    began: Annotated[Stamp | None, Field(description="When it started, if that was not just now")] = None
    ms: Annotated[float | None, Field(ge=0, le=1e11, description="Until it ends, how long it has run so far")] = None


class CallReport(_Timed):
    """A call has started or ended. The room sees its tool, the names of its arguments, its status and its time."""

    kind: Literal["call"] = "call"
    tool: str
    arguments: Annotated[list[str], at_most(10_000)] = []
    status: Literal["started", "done", "failed"]
    whole: WholeCall | None = None
    tokens: Annotated[int, Field(ge=0, le=10**9)] = 0
    of_a_model: bool = False
    leased: Annotated[bool, Field(description="It fails unless its start is reported again every few seconds")] = False

    def for_the_room(self) -> "CallReport":
        return self.replace(whole=None)


class SpanReport(_Timed):
    """Something that is no call, and only gives calls their structure. One with no parent names its turn."""

    kind: Literal["span"] = "span"
    name: Short

    def for_the_room(self) -> "SpanReport":
        return self.replace(name="")


class TextReport(_OfATurn):
    """Words for the operator: a piece of the answer, their own private word, a note, a failure or a log line."""

    kind: Literal["text", "told", "note", "failure", "log"]
    text: str


class ChangesReport(_OfATurn):
    """The files that changed during a turn, and its outcome."""

    kind: Literal["changes"] = "changes"
    whole: WholeCall
    outcome: TurnOutcome | None = None


class StateReport(Input):
    """All of a runner's state. Only the runner that holds the agent's line can send it."""

    kind: Literal["state"] = "state"
    runner: Short
    turn: Short = ""
    work: Work
    delivered: Annotated[Count, Field(description="The agent has been handed every message up to this event")] = 0
    setup: Setup | None = None
    options: Annotated[Options | None, Field(description="Left out while they have not changed")] = None
    requests: Annotated[list[Question], at_most(20)] = []
    taken: Annotated[Count, Field(description="The number of the last control that it has acted on")] = 0
    refused: Annotated[dict[Count, Short], Field(max_length=20, description="Why some had no effect, by number")] = {}


Report = Annotated[CallReport | SpanReport | TextReport | ChangesReport | StateReport, Field(discriminator="kind")]


class Reports(Input):
    """The reports of one request."""

    reports: Annotated[list[Report], at_most(limits.REPORTS_AT_ONCE)]


UploadId = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


class PrivateWord(Input):
    """Words for one agent alone."""

    text: Text
    files: Annotated[list[UploadId], at_most(limits.ATTACHMENTS, description="Uploads to attach")] = []


class UploadPiece(Input):
    """A piece of a file for an agent. The pieces of one file are sent in order."""

    id: Annotated[UploadId, Field(description="A random one for each file")]
    name: Annotated[PathText, Field(min_length=1, description="Its path, as you write it in your words")]
    data: Annotated[str, Field(pattern="^[A-Za-z0-9+/]*={0,2}$", description="In base64")]


class NewValue(Input):
    """A change to one of an agent's options."""

    option: Words
    value: Words


class Control(Shape):
    """Something that an operator wants of their agent's runner."""

    kind: Literal["interrupt", "tell", "answer", "upload", "set", "fresh"]
    number: int = 0
    id: str = ""
    """An interrupt is sent two ways, and is known by this when it comes the second time."""
    through: int | None = None
    """For an interrupt, the room's last event at that moment. One that comes late spares newer orders."""
    text: str = ""
    request: str = ""
    option: str = ""
    """Of a request, or the one to set to `text`."""
    values: dict[str, Typed] | None = None
    files: list[UploadId] = []
    piece: UploadPiece | None = None

    @classmethod
    def answering(cls, request: str, answer: Answer) -> "Control":
        return cls(kind="answer", request=request, option=answer.option, text=answer.reason, values=answer.values)


class Directions(Shape):
    """What a runner's line sends, whenever it changes."""

    runs: Runs = Runs()
    hold: Code | None = None
    operator: str = ""
    own: Annotated[list[str], Field(description="The operator, and their other agents in the room")] = []
    controls: list[Control] = []
    interrupt: Annotated[Control | None, Field(description="The latest one, even if it could not be stored")] = None
    withdrawn: Annotated[list[int], unless_empty("Orders that must not begin any more")] = []
    features: Annotated[dict[str, Any], unless_empty("By a feature's name, what its part beside the runner needs")] = {}
