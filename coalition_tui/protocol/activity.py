"""Tool calls: those that the host saw, and those that were reported from beside an agent."""

from typing import Annotated, Any, Literal

from pydantic import Field

from coalition_tui.protocol.events import Event, Payload
from coalition_tui.protocol.shape import Input, Shape, unless_empty
from coalition_tui.protocol.work import Whole


class Activity(Payload):
    """The start or the end of one call: the data of a `coalition.tool` event.

    The whole room sees it, so a value in `args` is `None` unless it is public anyway, and `result`
    holds no free text. `wait` marks a call whose time is spent waiting for others, not working.
    `events` lists what the call wrote to the log. `routine` marks a runner's own reads, acks, status and posts.
    """

    TYPE = "coalition.tool"
    call: str
    seat: str
    """The member that made the call. It has nothing to do with a seat at the Table."""
    tool: str
    args: dict[str, Any] = Field(default_factory=dict)
    status: Literal["started", "done", "failed"]
    ms: float | None = None
    result: str | None = None
    wait: bool = False
    routine: bool = False
    tokens: int = 0
    events: list[int] = Field(default_factory=list)
    room: str = Field(default="", exclude=True)

    def wire(self) -> dict[str, Any]:
        return {"args": {}, "ms": None, "result": None, **self.model_dump(mode="json", exclude_defaults=True)}

    def data(self) -> dict[str, Any]:
        return self.wire()


class Reported(Activity):
    """A call of the agent's own tools, which the host did not see. It holds names and times, and no value."""

    TYPE = "coalition.tool.reported"

    def data(self) -> dict[str, Any]:
        return {name: value for name, value in self.wire().items() if name != "result"}


OF_A_MODEL = "own:model:"
"""How the tool of a reported model call begins."""
CALL_EVENTS = (Activity.TYPE, Reported.TYPE)


class Call(Activity):
    """One call from start to end. Its `seq` and `at` are those of its first event."""

    seq: int
    at: str
    source: Literal["observed", "reported"] = "observed"
    title: Annotated[str, Field(description="What it did, in a line. Only its agent's owner is given this")] = ""
    turn: Annotated[str, Field(description="For a reported call, the turn or trace that it belongs to")] = ""
    parent: Annotated[
        str | None, Field(description="The call inside which it ran, or its turn if it ran in a span")
    ] = None
    repeats: Annotated[int, unless_empty("In a loop, how many times in a row it has been made. For its owner")] = 0

    @classmethod
    def of(cls, event: Event) -> "Call":
        source = "reported" if event.type == Reported.TYPE else "observed"
        return cls.model_validate(event.data | {"seq": event.seq, "at": event.at, "source": source, "title": ""})


class CallFilter(Shape):
    """Which calls are wanted."""

    seat: str | None = None
    tool: str | None = None
    failed: bool = False
    routine: bool = True
    """Whether to include the runners' own calls. One that failed is never routine."""

    def admits(self, call: Activity) -> bool:
        return (
            self.seat in (None, call.seat)
            and self.tool in (None, call.tool)
            and (not self.failed or call.status == "failed")
            and (self.routine or not call.routine)
        )


class CallQuery(CallFilter):
    """What only the host can answer."""

    grep: str | None = None
    """Text in a call's arguments or result, in any case. It finds only the calls of one's own agents."""
    slowest: bool = False


class Turn(Shape):
    """The turn that some calls belong to."""

    id: str
    title: Annotated[str, Field(description="Only its agent's owner is given this")] = ""
    at: str | None = None
    ms: float | None = None


class CallPage(Shape):
    """One page of a room's calls."""

    calls: list[Call]
    more: bool
    turns: Annotated[list[Turn], Field(description="Those of these calls, where more is known of them than an id")] = []
    wholes: Annotated[dict[str, Whole], Field(description="If asked for: by call, for your own agents")] = {}


class ToolFigures(Shape):
    """The finished calls of one tool. Waits are counted, and left out of the times."""

    tool: str
    count: int
    failed: int
    p50: float | None
    p95: float | None


class Figures(Shape):
    """Counts and times for each tool, and tokens for each agent."""

    tools: list[ToolFigures]
    tokens: Annotated[dict[str, int], Field(description="Each agent's total")] = {}


class Capture(Whole):
    """The whole of one call, for the owner of the agent that made it."""

    room: str
    call: str
    tool: str
    failed: bool
    title: str = ""

    @property
    def is_of_a_model(self) -> bool:
        return self.tool.startswith(OF_A_MODEL)


class ServerTool(Shape):
    """A tool of an MCP server."""

    name: str
    description: str = ""
    input_schema: dict[str, Any]
    read_only: Annotated[bool, Field(description="As the server marks it")] = False


class ToolServer(Shape):
    """An MCP server that the host's owner can call by hand."""

    name: str
    kind: Literal["lent", "tapped"]
    command: Annotated[str, Field(description="For a tapped one, what is started for each call")] = ""
    folder: str = ""


class ToolServers(Shape):
    """The servers that the host lends, and those that were tapped on its machine."""

    servers: list[ToolServer]


class ServerTools(Shape):
    """The tools of one server."""

    tools: list[ServerTool]


class LentCall(Input):
    """A person's own call of a lent or tapped server's tool."""

    tool: Annotated[str, Field(max_length=200)]
    arguments: dict[str, Any] = {}


class Made(Shape):
    """The call that was made, and whether it failed."""

    call: str
    failed: bool
