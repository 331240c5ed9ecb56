"""The window for a `Reader`."""

from collections.abc import Iterable

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from coalition_tui.tui.dialogs.dialog import Dialog, buttons
from coalition_tui.tui.drawing import as_text
from coalition_tui.tui.questions import Reader
from coalition_tui.tui.textual_internals import bindings_of
from coalition_tui.tui.view import View


class ReaderDialog(Dialog[str]):
    BINDINGS = [Binding("j", "read('scroll_down')"), Binding("k", "read('scroll_up')")]

    def __init__(self, view: View, reader: Reader) -> None:
        super().__init__(view, reader.title)
        self._reader = reader
        self._text = Static()
        self._scroll = VerticalScroll(self._text, id="scroll")
        for key in reader.keys:
            bindings_of(self).bind(key, f"choose('{key}')", priority=True)

    def parts(self) -> Iterable[Widget]:
        self.on_resize()
        offered = [(key, label, f"choose('{key}')") for key, label in self._reader.keys.items()]
        return self._scroll, buttons(*offered, ("esc", "close", "close"))

    def on_mount(self) -> None:
        self.set_focus(self._scroll)

    def on_resize(self) -> None:
        self._text.update(as_text(self._reader.lines(min(86, self.app.size.width) - 5)))

    def action_choose(self, key: str) -> None:
        self.close(key)

    async def action_read(self, how: str) -> None:
        await self._scroll.run_action(how)
