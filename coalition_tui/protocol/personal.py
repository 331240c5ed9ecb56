"""What is for one member alone, and travels on their own stream."""

from typing import Literal

from pydantic import Field

from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.table import PrivateTable
from coalition_tui.protocol.views import RoomSummary


class NeedsYou(Shape):
    """One thing that waits on a person. Its `id` stays the same for as long as it waits."""

    id: str
    kind: str
    room: str
    text: str
    tab: Literal["room", "activity", "table", "party"] = "room"
    seq: int | None = None
    agent: str | None = None


class Personal(Shape):
    """A whole snapshot. The stream sends a new one whenever it differs from the last."""

    rooms: list[RoomSummary] = Field(default_factory=list)
    needs_you: list[NeedsYou] = Field(default_factory=list)
    tables: dict[str, PrivateTable] = Field(default_factory=dict)
    lanes: dict[str, str] = Field(default_factory=dict)
    vault_version: int = 0
