"""What every window has: a titled box, Esc to close, and a row of buttons that are also keys."""

from collections.abc import Iterable
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from coalition_tui.protocol.text import one_line
from coalition_tui.tui.view import View

T = TypeVar("T")
USUAL_WIDTH = 86


def buttons(width: int, *keys: tuple[str, str, str]) -> Static:
    """Each is a key, its label and a Textual action."""
    drawn = [
        Content.from_markup(
            f"[@click=screen.{run}][b $accent]$key[/] $label[/]", key=key.replace("ctrl+", "^"), label=label
        )
        for key, label, run in keys
    ]
    rows: list[Content] = []
    for button in drawn:
        if rows and rows[-1].cell_length + 3 + button.cell_length <= width:
            rows[-1] = Content("   ").join([rows[-1], button])
        else:
            rows.append(button)
    row = Static(Content("\n").join(rows), id="buttons")
    row.auto_links = False
    return row


class Dialog(ModalScreen[T | None]):
    """The base of every window."""

    BINDINGS = [Binding("escape", "close", priority=True)]

    def __init__(self, view: View, title: str) -> None:
        super().__init__()
        self.view = view
        self.box = Vertical(id="box")
        self.box.border_title = Content(one_line(title, 80))

    @property
    def inner_width(self) -> int:
        return min(USUAL_WIDTH, self.app.size.width) - 4

    def parts(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self.set_class(self.app.size.height < 20, "short")
        with self.box:
            yield from self.parts()

    def close(self, answer: T | None = None) -> None:
        if self.app.screen is self:
            self.dismiss(answer)

    def action_close(self) -> None:
        self.close()

    def on_click(self, event: events.Click) -> None:
        if not self.box.region.contains_point(event.screen_offset) and self.closes_on_outside_click():
            self.close()

    def gives_way_to(self, key: str) -> bool:
        """Whether that letter closes it and goes to the composer."""
        return False

    def closes_on_outside_click(self) -> bool:
        return True
