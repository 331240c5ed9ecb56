"""The output of what runs for the person alone, such as a worktree's set-up."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import without_colours

_LINES_KEPT = 2000


@dataclass(eq=False)
class Output:
    """One command's last lines, and how it stands."""

    room: str
    title: str
    on_change: Callable[[str], None]
    """It is given the new text, if any."""
    status: Literal["started", "done", "failed"] = "started"
    began: str = field(default_factory=clock.now)
    ended: str = ""
    stop: Callable[[], object] | None = None
    is_a_shell_command: bool = False
    agent: str | None = None
    """The one in whose folder a shell command runs."""
    was_sent: bool = False
    was_passed_over: bool = False
    """The person has sent something else since it ended."""
    lines: deque[str] = field(default_factory=lambda: deque(maxlen=_LINES_KEPT))

    def add(self, text: str) -> None:
        shown = without_colours(text)
        self.lines.extend(shown.split("\n"))
        self.on_change(shown)

    def end(self, *, failed: bool) -> None:
        self.status = "failed" if failed else "done"
        self.ended = clock.now()
        self.on_change("")


class Outputs:
    """Those of this sitting. A newer one takes the place of an ended one with its title."""

    def __init__(self) -> None:
        self.all: list[Output] = []
        self.on_change: Callable[[str], None] = lambda text: None

    @property
    def running(self) -> list[Output]:
        """Those that can be stopped."""
        return [output for output in self.all if output.stop and not output.ended]

    def begin(self, room: str, title: str) -> Output:
        output = Output(room, title, lambda text: self.on_change(text))
        others = [one for one in self.all if not one.ended or (one.room, one.title) != (room, title)]
        self.all = [*others[-20:], output]
        return output
