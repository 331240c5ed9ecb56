"""The window for a `Reader`."""

from collections.abc import Iterable

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from coalition_tui.protocol.text import plural
from coalition_tui.tui.dialogs.dialog import Dialog, buttons
from coalition_tui.tui.questions import Reader
from coalition_tui.tui.style.drawing import as_text
from coalition_tui.tui.terminal.textual_internals import bindings_of
from coalition_tui.tui.view import View


class ReaderDialog(Dialog[str]):
    """A window with text to scroll, and keys to act on it."""

    BINDINGS = [Binding("j", "read('scroll_down')"), Binding("k", "read('scroll_up')")]

    def __init__(self, view: View, reader: Reader) -> None:
        super().__init__(view, reader.title)
        self._reader = reader
        self._has_been_read = False
        self._notice = ""
        self._text = Static()
        self._text.auto_links = False
        self._scroll = VerticalScroll(self._text, id="scroll")
        for key in reader.keys:
            bindings_of(self).bind(key, f"choose('{key}')", priority=True)

    def parts(self) -> Iterable[Widget]:
        self.on_resize()
        offered = [
            (key, label, f"choose('{key}')")
            for key, label in self._reader.keys.items()
            if key not in self._reader.named_in_the_body
        ]
        return self._scroll, buttons(*offered, ("esc", "close", "close"))

    def on_mount(self) -> None:
        self.set_focus(self._scroll)
        if self._reader.after_reading or self._reader.while_true:
            self.set_interval(0.1, self._look_again)

    def _lines_below(self) -> int:
        return round(self._scroll.max_scroll_y - self._scroll.scroll_y)

    def _look_again(self) -> None:
        if self._reader.while_true and not self._reader.while_true():
            self.close()
        below = self._lines_below()
        self._has_been_read = self._has_been_read or not below
        notice = f"↓ {plural(below, 'more line')}" if below else ""
        if notice != self._notice:
            self._notice = notice
            self.box.border_subtitle = Content(notice)

    def on_resize(self) -> None:
        self._text.update(as_text(self._reader.lines(min(86, self.app.size.width) - 5)))

    def action_choose(self, key: str) -> None:
        if key in self._reader.after_reading and not self._has_been_read:
            self._scroll.scroll_page_down(animate=False)
        else:
            self.close(key)

    async def action_read(self, how: str) -> None:
        await self._scroll.run_action(how)
