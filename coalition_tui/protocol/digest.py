"""What has happened in a room since some event, for a person who comes back."""

from typing import Literal

from coalition_tui.protocol.shape import Shape


class DigestLine(Shape):
    """One thing that has happened."""

    kind: Literal["task", "for you", "last word", "finished", "failed", "cut off", "claimed", "released"]
    member: str
    text: str
    seq: int | None = None
    """A message to go to."""
    state: str | None = None


class Digest(Shape):
    """What has happened since some event."""

    messages: int
    lines: list[DigestLine]
