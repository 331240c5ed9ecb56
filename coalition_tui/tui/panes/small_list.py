"""A list that is short enough to draw whole, on Textual's own `OptionList`."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

from textual import events
from textual.content import Content
from textual.strip import Strip
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from coalition_tui.tui.panes.signals import ItemChosen, NeedsRepaint, RunAction
from coalition_tui.tui.style.drawing import as_text, line
from coalition_tui.tui.view import View

T = TypeVar("T")


class SmallList(OptionList, Generic[T], inherit_bindings=False):
    """A list pane whose items are all drawn."""

    SCOPES: tuple[str, ...] = ()

    def __init__(self, view: View, *, id: str) -> None:
        super().__init__(id=id, classes="boxed")
        self.view = view
        self._items: Sequence[T] = []
        self._drawn: list[list[Strip]] = []
        self._caption = ("", "")
        self._asked_for: Hashable | None = None

    def items(self) -> Sequence[T]:
        raise NotImplementedError

    def identify(self, item: T) -> Hashable:
        raise NotImplementedError

    def draw_item(self, item: T, width: int) -> list[Strip]:
        raise NotImplementedError

    def labels(self) -> tuple[str, str]:
        """For the top and the bottom of its border."""
        raise NotImplementedError

    @property
    def subject(self) -> T | None:
        if self.highlighted is not None and self._items:
            return self._items[self.highlighted]
        return None

    @property
    def line_count(self) -> int:
        return sum(map(len, self._drawn))

    def show(self) -> None:
        """Only what has changed is replaced, so a list at rest sends nothing to the terminal."""
        if not (self.display and self.size.width):
            return
        if self.labels() != self._caption:
            self._caption = self.labels()
            self.border_title, self.border_subtitle = map(Content, self._caption)
        chosen = None if self.subject is None else self.identify(self.subject)
        if self._asked_for is not None:
            chosen = self._asked_for
            self._asked_for = None
        self._items = self.items()
        cursor = next((at for at, item in enumerate(self._items) if self.identify(item) == chosen), 0)
        drawn = [self._lines_of(item, is_cursor=at == cursor) for at, item in enumerate(self._items)]
        if len(drawn) != len(self._drawn):
            self.set_options([Option(as_text(lines)) for lines in drawn])
        else:
            for at, lines in enumerate(drawn):
                if lines != self._drawn[at]:
                    self.replace_option_prompt_at_index(at, as_text(lines))
        self._drawn = drawn
        self.highlighted = cursor if drawn else None

    def _lines_of(self, item: T, *, is_cursor: bool) -> list[Strip]:
        first, *rest = self.draw_item(item, self.size.width - 2)
        is_pointed_at = is_cursor and self.has_focus
        if is_pointed_at:
            mark = "›"
        else:
            mark = " "
        return [line((mark, self.view.ink.accent), first), *(line(" ", row) for row in rest)]

    def select(self, key: Hashable) -> None:
        self._asked_for = key
        self.show()

    def move(self, step: int) -> None:
        if self._items:
            self.highlighted = max(0, min(len(self._items) - 1, (self.highlighted or 0) + step))
            self.show()

    def page(self, direction: int) -> None:
        self.move(direction * max(1, self.size.height // 2))

    def on_click(self, event: events.Click) -> None:
        if event.chain == 1 and (clicked := event.style.meta.get("does")):
            event.prevent_default()
            self.post_message(RunAction(*clicked))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.post_message(ItemChosen(self.SCOPES))

    def on_resize(self) -> None:
        self.post_message(NeedsRepaint())

    on_focus = on_blur = on_resize
