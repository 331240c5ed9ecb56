"""A pane made of headed sections, in which some entries can be chosen. The Table and the party are such panes."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from textual.strip import Strip

from coalition_tui.tui.drawing import BLANK, BOLD, Part, line, spread, wrapped
from coalition_tui.tui.panes.pane import ListPane

T = TypeVar("T")


class Entry(NamedTuple, Generic[T]):
    text: Strip
    aside: Strip = BLANK
    details: Sequence[Part] = ()
    key: str | None = None
    """Set on an entry that the cursor can stop at."""
    subject: T | None = None


class SectionPane(ListPane[Entry[T]]):
    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._entries: list[Entry[T]] = []
        self._built_from: object = None

    def sources(self) -> object:
        """Whatever `build` reads. The entries are built again only when it differs."""
        raise NotImplementedError

    def build(self) -> list[Entry[T]]:
        raise NotImplementedError

    def items(self) -> Sequence[Entry[T]]:
        if (sources := (self.sources(), self.ink)) != self._built_from:
            self._entries, self._built_from = self.build(), sources
        return self._entries

    @property
    def subject(self) -> T | None:
        return entry.subject if (entry := self.selected) else None

    def identify(self, item: Entry[T]) -> str | None:
        return item.key

    def section(self, title: str, aside: str = "") -> list[Entry[T]]:
        return [Entry(BLANK), Entry(line((title, self.ink.accent + BOLD), (f"  {aside}", self.ink.muted)))]

    def note(self, text: str) -> Entry[T]:
        return Entry(line((text, self.ink.muted)))

    def draw_item(self, item: Entry[T], width: int) -> list[Strip]:
        top = [spread(item.text, item.aside, width)] if item.aside.cell_length else wrapped(width, item.text)
        return top + [row for detail in item.details if detail for row in wrapped(width, detail, indent=2)]
