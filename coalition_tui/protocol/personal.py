"""What is for one member alone, and travels on their own stream."""

from typing import TypeVar

from pydantic import ConfigDict, Field

from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.views import RoomSummary
from coalition_tui.protocol.work import Teammate

S = TypeVar("S", bound=Shape)


class NeedsYou(Shape):
    """One thing that waits on a person. Its `id` stays the same for as long as it waits."""

    id: str
    kind: str
    room: str
    text: str
    tab: str = "room"
    seq: int | None = None
    agent: str | None = None
    request: str | None = None
    task: int | None = None


class Personal(Shape):
    """A whole snapshot. The stream sends a new one whenever it differs from the last."""

    # Features add fields of their own.
    model_config = ConfigDict(extra="allow")

    rooms: list[RoomSummary] = Field(default_factory=list)
    needs_you: list[NeedsYou] = Field(default_factory=list)
    team: list[Teammate] = Field(default_factory=list)

    def fields_of(self, shape: type[S]) -> S:
        return shape.model_validate(self.model_extra or {})
