"""Tool calls, as the host saw them."""

from typing import Any, Literal

from pydantic import Field

from coalition_tui.protocol.events import Event, Payload
from coalition_tui.protocol.shape import Shape


class Activity(Payload):
    """The start or the end of one call: the data of a `coalition.tool` event.

    The whole room sees it, so a value in `args` is `None` unless it is public anyway, and `result`
    holds no free text. `wait` marks a call whose time is spent waiting for others, not working.
    `events` lists what the call wrote to the log.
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
    tokens: int = 0
    events: list[int] = Field(default_factory=list)
    room: str = Field(default="", exclude=True)

    def wire(self) -> dict[str, Any]:
        return {"args": {}, "ms": None, "result": None, **self.model_dump(mode="json", exclude_defaults=True)}

    def data(self) -> dict[str, Any]:
        return self.wire()


class Call(Activity):
    """One call from start to end. Its `seq` and `at` are those of its first event."""

    seq: int
    at: str

    @classmethod
    def of(cls, event: Event) -> "Call":
        return cls(**event.data, seq=event.seq, at=event.at)


class CallFilter(Shape):
    seat: str | None = None
    tool: str | None = None
    failed: bool = False

    def admits(self, call: Activity) -> bool:
        return (
            self.seat in (None, call.seat)
            and self.tool in (None, call.tool)
            and (not self.failed or call.status == "failed")
        )


class CallPage(Shape):
    calls: list[Call]
    more: bool


class ToolFigures(Shape):
    """The finished calls of one tool. Waits are counted, and left out of the times."""

    tool: str
    count: int
    failed: int
    p50: float | None
    p95: float | None


class Figures(Shape):
    tools: list[ToolFigures]


class Capture(Shape):
    """The whole of one call, for the owner of the agent that made it."""

    room: str
    call: str
    tool: str
    arguments: str
    result: str
    failed: bool
