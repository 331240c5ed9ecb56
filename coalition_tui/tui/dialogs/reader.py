"""Something to read, with a key for each thing that can be done about it."""

from collections.abc import Callable, Iterable

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from coalition_tui.protocol.text import clean
from coalition_tui.tui.dialogs.dialog import Dialog, as_text, buttons
from coalition_tui.tui.drawing import wrapped

Draw = Callable[[int], list[Strip]]


class Reader(Dialog[str]):
    """It answers with the key that was chosen."""

    BINDINGS = [Binding("j", "read('scroll_down')"), Binding("k", "read('scroll_up')")]

    def __init__(self, title: str, body: str | Draw, keys: dict[str, str] | None = None) -> None:
        super().__init__(title)
        self._draw = body if callable(body) else lambda width: wrapped(width, clean(body))
        self._keys = keys or {}
        self._text = Static()
        self._scroll = VerticalScroll(self._text, id="scroll")
        for key in self._keys:
            self._bindings.bind(key, f"choose('{key}')", priority=True)

    def parts(self) -> Iterable[Widget]:
        self.on_resize()
        offered = [(key, label, f"choose('{key}')") for key, label in self._keys.items()]
        return self._scroll, buttons(*offered, ("esc", "close", "close"))

    def on_mount(self) -> None:
        self.set_focus(self._scroll)

    def on_resize(self) -> None:
        self._text.update(as_text(self._draw(min(86, self.app.size.width) - 5)))

    def action_choose(self, key: str) -> None:
        self.close(key)

    async def action_read(self, how: str) -> None:
        await self._scroll.run_action(how)
