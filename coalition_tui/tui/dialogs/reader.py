"""The window for a `Reader`."""

import math
import time
from collections.abc import Iterable

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from coalition_tui.protocol.text import plural
from coalition_tui.tui.dialogs.dialog import USUAL_WIDTH, Dialog, buttons
from coalition_tui.tui.questions import Reader
from coalition_tui.tui.style.drawing import as_text
from coalition_tui.tui.terminal.textual_internals import bind_only
from coalition_tui.tui.view import View

_LARGE_WIDTH = 120
_GUARD_SECONDS = 0.3
# A key that is held starts to repeat only after a pause: on X11, the slowest of the usual settings, 0.66 s.
_REPEAT_DELAY_SECONDS = 0.7


class ReaderDialog(Dialog[str]):
    """A window with text to scroll, and keys to act on it."""

    BINDINGS = [
        Binding("j", "read('scroll_down')"),
        Binding("k", "read('scroll_up')"),
        Binding("space", "page(1)"),
        Binding("b", "page(-1)"),
        Binding("G,end", "page(1000000)", priority=True),
        Binding("ctrl+shift+a", "select_all"),
    ]

    def __init__(self, view: View, reader: Reader) -> None:
        super().__init__(view, reader.title)
        self._reader = reader
        self._has_been_read = False
        self._notice = ""
        self._guarded_until = math.inf if reader.follows_an_answer else -math.inf
        self._text = Static()
        self._text.auto_links = False
        self._scroll = VerticalScroll(self._text, id="scroll")
        for key in reader.keys:
            bind_only(self, key, f"choose('{key}')")

    def parts(self) -> Iterable[Widget]:
        self.on_resize()
        offered = [
            (key, label, f"choose('{key}')")
            for key, label in self._reader.keys.items()
            if key not in self._reader.named_in_the_body
        ]
        return self._scroll, buttons(self.inner_width, *offered, ("esc", "close", "close"))

    def on_mount(self) -> None:
        self.set_focus(self._scroll)
        if self._reader.after_reading or self._reader.while_true:
            self.set_interval(0.1, self._look_again)
        if self._reader.follows_an_answer:
            self.call_after_refresh(self._start_guard, self.view.last_input_at)

    def _start_guard(self, answered_at: float) -> None:
        """No key answers until the window has been drawn for a moment, and a held key would have shown itself."""
        self._guarded_until = max(time.monotonic() + _GUARD_SECONDS, answered_at + _REPEAT_DELAY_SECONDS)

    def _lines_below(self) -> int:
        return round(self._scroll.max_scroll_y - self._scroll.scroll_y)

    def _look_again(self) -> None:
        if self._reader.while_true and not self._reader.while_true():
            self.close()
        below = self._lines_below()
        self._has_been_read = self._has_been_read or not below
        notice = f"↓ {plural(below, 'more line')} · space turns the page · end goes to the last" if below else ""
        if notice != self._notice:
            self._notice = notice
            self.box.border_subtitle = Content(notice)

    def on_resize(self) -> None:
        width, height = self.app.size
        lines = self._reader.lines(min(USUAL_WIDTH, width) - 5)
        is_large = len(lines) > height - 4 and width > USUAL_WIDTH
        if is_large:
            lines = self._reader.lines(min(_LARGE_WIDTH, width) - 5)
        self.set_class(is_large, "large")
        self._text.update(as_text(lines))

    def gives_way_to(self, key: str) -> bool:
        has_a_job = key == "space" or (key in self.active_bindings and self._scroll.max_scroll_y > 0)
        return self._reader.gives_way_to_typing and not has_a_job

    def action_page(self, pages: int) -> None:
        self._scroll.scroll_relative(y=pages * max(1, self._scroll.size.height - 1), animate=False, immediate=True)

    def action_select_all(self) -> None:
        self._text.text_select_all()

    def action_choose(self, key: str) -> None:
        typed_at = self.view.last_input_at
        if typed_at < self._guarded_until:
            self._guarded_until = max(self._guarded_until, typed_at + _GUARD_SECONDS)
        elif key in self._reader.after_reading and not self._has_been_read:
            self._scroll.scroll_page_down(animate=False)
        else:
            self.close(key)

    async def action_read(self, how: str) -> None:
        await self._scroll.run_action(how)
