"""What `coalition wrap` tells the runner that it starts."""

from coalition_tui.protocol.shape import Shape


class Wrapping(Shape):
    """A program that is about to start, and the room that it is to join."""

    vendor: str
    agent: str | None
    """None for the first id of that vendor which is free."""
    room: str
    anyone: bool
    trust_host: bool
    pid: int
    """The process that is about to become the program."""
    folder: str
    terminal: str | None
    """None for a headless run."""
    socket: str
    socket_descriptor: int
    """The runner's socket listens before the runner does, so the program need not wait for that."""
    port_descriptor: int | None
    """So does the port for hooks over HTTP, if the program can use one."""
