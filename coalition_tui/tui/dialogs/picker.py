"""The window for a `Picker`: the palette, the menu, rooms, search and Needs you."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from rich.text import Text
from textual.binding import Binding
from textual.content import Content
from textual.fuzzy import Matcher
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.dialogs.dialog import Dialog
from coalition_tui.tui.questions import Choice, Picker
from coalition_tui.tui.style.drawing import as_text, cut, line, spread
from coalition_tui.tui.view import View

T = TypeVar("T")
_HAS_EVERY_WORD = 1e6


class PickerDialog(Dialog[T]):
    """A window with a query and a list to choose from."""

    BINDINGS = [
        Binding("down,ctrl+n,tab", "move('cursor_down')", priority=True),
        Binding("up,ctrl+p,shift+tab", "move('cursor_up')", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("enter", "choose", priority=True),
        Binding("delete,ctrl+d", "discard", priority=True),
    ]

    def __init__(self, view: View, picker: Picker[T]) -> None:
        super().__init__(view, picker.title)
        self._picker = picker
        self._source = picker.choices
        self._on_discard = picker.on_discard
        self._shown: Sequence[Choice[T]] = []
        self._shown_for: str | None = None
        self._input = Input(picker.query, placeholder="type to find", compact=True, select_on_focus=False)
        self._input.cursor_blink = False
        self._list = OptionList(compact=True)
        self._list.can_focus = False
        self._empty_text = picker.empty
        self._empty = Static(Content(picker.empty), classes="note")
        self.box.border_subtitle = f"enter choose{' · del dismiss' if picker.on_discard else ''} · esc close"

    def parts(self) -> Iterable[Widget]:
        return self._input, self._list, self._empty

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self._list.styles.max_height = max(3, min(20, self.app.size.height - (3 if self.has_class("short") else 7)))
        self.on_input_changed()

    def on_input_changed(self) -> None:
        # A function, so that one which is overtaken before it starts leaves no coroutine behind.
        update: Callable[[], Any] = partial(self._update, debounce=True)
        self.run_worker(update, exclusive=True)

    async def _update(self, *, debounce: bool = False) -> None:
        query = self._input.value.strip()
        note = self._empty_text
        if query == self._shown_for:
            return
        if not callable(self._source):
            self._shown = _matching(self._source, query)
            if self._source:
                note = "Nothing matches."
        else:
            await asyncio.sleep(0.08 if debounce else 0)
            try:
                self._shown = await self._source(query)
            except CoalitionError as error:
                self._shown = []
                note = error.message
        self._shown_for = query
        self.box.border_title = Content(one_line(" · ".join(filter(None, [self._picker.title, self._picker.remark()]))))
        self._list.set_options([self._draw(choice) for choice in self._shown])
        self._list.highlighted = 0 if self._shown else None
        self._list.display = bool(self._shown)
        self._empty.display = not self._shown
        self._empty.update(Content(one_line(note)))

    def _draw(self, choice: Choice[T]) -> Text:
        width = min(86, self.app.size.width) - 7
        aside = cut(line((one_line(choice.aside, 100), self.view.ink.muted)), width // 2)
        return as_text([line(" ", spread(line(one_line(choice.label, 200)), aside, width))])

    async def action_move(self, how: str) -> None:
        await self._update()
        await self._list.run_action(how)

    async def action_page(self, direction: int) -> None:
        """The list's own paging fails until it has been laid out, and a key can come before that."""
        await self._update()
        if self._list.highlighted is not None:
            self._list.highlighted += direction * max(1, self._list.size.height)  # It stops at the list's ends.

    async def action_choose(self) -> None:
        await self._update()
        if self._list.highlighted is not None:
            self.close(self._shown[self._list.highlighted].value)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(self._shown[event.option_index].value)

    async def action_discard(self) -> None:
        if self._on_discard is None or callable(self._source):
            self._input.action_delete_right()
        elif self._list.highlighted is not None:
            gone = self._shown[self._list.highlighted]
            self._on_discard(gone.value)
            self._source = [choice for choice in self._source if choice is not gone]
            self._shown_for = None
            await self._update()


def _matching(choices: Sequence[Choice[T]], query: str) -> Sequence[Choice[T]]:
    """Whole words that are found rank above letters that are merely in order."""
    if not query:
        return choices
    matcher = Matcher(query[:30])
    words = query.lower().split()

    def score(choice: Choice[T]) -> float:
        label = choice.label.lower()
        if all(word in f"{label} {choice.aside.lower()}" for word in words):
            if label == query.lower():
                return _HAS_EVERY_WORD + 2
            if label.startswith(words[0]):
                return _HAS_EVERY_WORD + 1
            return _HAS_EVERY_WORD
        return matcher.match(label[:60])

    scored = [(score(choice), choice) for choice in choices]
    return [choice for points, choice in sorted(scored, key=lambda pair: -pair[0]) if points]
