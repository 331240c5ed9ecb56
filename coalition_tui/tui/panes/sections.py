"""The pane for a feature's tab: headed sections, in which some entries can be chosen."""

from collections.abc import Sequence

from textual.strip import Strip

from coalition_tui.protocol.text import one_line
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.view import Entry, TabSpec, View


class SectionPane(ListPane[Entry]):
    """A pane that draws a feature's tab."""

    def __init__(self, view: View, spec: TabSpec) -> None:
        super().__init__(view, id=spec.name)
        self.add_class("tab")
        self.SCOPES = (spec.name, "moving")
        self.content = view.tab(spec.name)
        self._title = spec.title
        self._entries: list[Entry] = []
        self._built_from: object = None
        self._occasion: object = None

    def settle(self, width: int, height: int) -> None:
        self.caption(self._title, one_line(self.content.subtitle(), max(1, width - 8)))
        sources = (self.content.sources(), self.ink)
        if sources != self._built_from:
            self._entries = self.content.entries()
            self._built_from = sources
        if self._occasion != self.content.occasion():
            self._occasion = self.content.occasion()
            self._cursor = None
            self._top = 0
        if self._cursor is None and self.selected:  # It stays on its entry if that moves.
            self._cursor = self.selected.key
        super().settle(width, height)

    def items(self) -> Sequence[Entry]:
        return self._entries

    @property
    def subject(self) -> object:
        if self.selected:
            return self.selected.subject
        return None

    def identify(self, item: Entry) -> str | None:
        return item.key

    def heading(self, width: int) -> list[Strip]:
        return self.content.heading(width, self.size.height)

    def draw_item(self, item: Entry, width: int) -> list[Strip]:
        return item.lines(width)
