"""What `coalition wrap` tells the runner that it starts."""

from coalition_tui.protocol.shape import Shape


class Wrapping(Shape):
    kind: str
    agent: str | None
    """None for the first id of that kind which is free."""
    room: str
    anyone: bool
    trust_host: bool
    pid: int
    """The process that is about to become the program."""
    folder: str
    terminal: str | None
    """None for a headless run."""
