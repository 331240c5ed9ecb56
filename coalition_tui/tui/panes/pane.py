"""The kinds of pane: one that draws lines, one with a cursor, and one that draws a list."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.geometry import Offset, Region
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from coalition_tui.tui.panes.signals import ItemChosen, NeedsRepaint, RunAction
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.style.drawing import BLANK, REVERSE, line, wrapped
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.view import View

T = TypeVar("T")
_WHEEL_LINES = 3


class Pane(Widget):
    """Draws only what is visible, and sends the terminal only the lines that changed."""

    ALLOW_SELECT = False
    SCOPES: tuple[str, ...] = ()
    """The scopes whose keys work while this pane has the focus."""

    def __init__(self, view: View, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.view = view
        self._caption = ("", "")
        self.auto_links = False
        self._lines: list[Strip] = []
        self._was_drawn = False
        self._thumb = range(0)
        self._pressed_at: Offset | None = None

    @property
    def session(self) -> Session:
        return self.view.session

    @property
    def ink(self) -> Ink:
        return self.view.ink

    def settle(self, width: int, height: int) -> None:
        """Bring the pane's own state up to date: its scroll position, its labels, its height."""

    def draw(self, width: int, height: int) -> list[Strip]:
        """It changes nothing, and asks for nothing."""
        raise NotImplementedError

    def extent(self) -> tuple[int, int, int] | None:
        """For the scroll bar: the first visible item, how many are visible, and how many there are."""
        return None

    def scroll_lines(self, count: int) -> None:
        """The mouse wheel turned."""

    def scroll_to_share(self, share: float) -> None:
        """The scroll bar was clicked or dragged."""

    def show(self) -> None:
        width, height = self.size
        if not (self.display and width and height):
            return
        self._was_drawn = True
        old = self._lines
        old_thumb = self._thumb
        try:
            self.settle(width, height)
            self._lines = self.draw(width, height)[:height]
        except Exception as error:
            self._lines = wrapped(
                width, (f"This cannot be drawn because of {self.view.bugs.note(error)}", self.ink.error)
            )
        self._thumb = self._thumb_rows(height)
        changed = []
        for y in range(height):
            was, now = (lines[y] if y < len(lines) else BLANK for lines in (old, self._lines))
            if (y in old_thumb) != (y in self._thumb):
                changed.append(Region(0, y, width, 1))
            elif was is not now and was != now:
                changed.append(Region(0, y, min(width, max(was.cell_length, now.cell_length)), 1))
        if changed:
            self.refresh(*changed)

    def _thumb_rows(self, height: int) -> range:
        first, visible, total = self.extent() or (0, 0, 0)
        if visible >= total:
            return range(0)
        size = max(1, height * visible // total)
        top = round((height - size) * first / (total - visible))
        return range(top, top + size)

    def caption(self, title: str, subtitle: str = "") -> None:
        """Set the border's two labels, as plain text, and only if they changed."""
        if (title, subtitle) != self._caption:
            self._caption = (title, subtitle)
            self.border_title = Content(title)
            self.border_subtitle = Content(subtitle)

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual paints a new widget before it tells it its size, and that frame would be empty.
        if not self._was_drawn:
            self.show()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        strip = self._lines[y] if y < len(self._lines) else BLANK
        width = self.size.width
        if y in self._thumb:
            strip = line(strip.adjust_cell_length(width - 1), ("▐", self.ink.rule))
        return strip.adjust_cell_length(width).apply_style(self.rich_style).simplify()

    def on_resize(self) -> None:
        self.show()

    def place_of(self, event: events.MouseEvent, *, rows: int) -> Offset | None:
        """None unless it is on one of the first `rows`. After a resize, Textual can place it above them all."""
        at = event.get_content_offset(self)
        if at is not None and 0 <= at.y < rows:
            return at
        return None

    def is_plain_click(self, event: events.Click) -> bool:
        """Textual also calls the end of a drag a click, and each half of a double-click."""
        return event.chain == 1 and event.screen_offset == self._pressed_at

    def on_click(self, event: events.Click) -> None:
        if self.is_plain_click(event) and (clicked := event.style.meta.get("does")):
            event.stop()
            self.post_message(RunAction(*clicked))

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(_WHEEL_LINES)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pressed_at = event.screen_offset
        at = event.get_content_offset(self)
        if self._thumb and at and at.x == self.size.width - 1:
            self.capture_mouse()
            self.screen.clear_selection()
            self._drag_thumb(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag_thumb(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _drag_thumb(self, event: events.MouseEvent) -> None:
        row = event.screen_y - self.content_region.y
        self.scroll_to_share(min(1, max(0, row / max(1, self.size.height - 1))))


class TextPane(Pane):
    """A pane whose text can be selected with the mouse."""

    ALLOW_SELECT = True

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        if self.text_selection and (span := self.text_selection.get_span(y)) and y < len(self._lines):
            text = self._lines[y].text
            start, end = (cell_len(text if at < 0 else text[:at]) for at in span)
            strip = line(strip.crop(0, start), strip.crop(start, end).apply_style(REVERSE), strip.crop(end))
        return strip.apply_offsets(0, y)

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        spans = ((row.text, selection.get_span(y)) for y, row in enumerate(self._lines))
        rows = [text[span[0] : None if span[1] < 0 else span[1]].rstrip() for text, span in spans if span]
        return "\n".join(rows), "\n"


class CursorPane(Pane, can_focus=True):
    """A pane that the keys for moving work in."""

    def move(self, step: int) -> None:
        raise NotImplementedError

    def page(self, direction: int) -> None:
        raise NotImplementedError

    def on_focus(self) -> None:
        self.post_message(NeedsRepaint())

    def on_blur(self) -> None:
        self.post_message(NeedsRepaint())


class ListPane(CursorPane, Generic[T]):
    """The cursor stays on its item while others come and go around it."""

    EMPTY = ""
    KEEPS_ITS_CURSOR = False
    """It shows without the focus too, since another pane follows it."""

    def __init__(self, view: View, *, id: str | None = None) -> None:
        super().__init__(view, id=id, classes="boxed")
        self._rows: list[Strip] = []
        self._cursor: Hashable | None = None
        self._top = 0
        self._item_at: list[int] = []
        self._count = 0

    def items(self) -> Sequence[T]:
        raise NotImplementedError

    def identify(self, item: T) -> Hashable | None:
        """None for an item that the cursor skips, such as a heading."""
        raise NotImplementedError

    def draw_item(self, item: T, width: int) -> list[Strip]:
        raise NotImplementedError

    def heading(self, width: int) -> list[Strip]:
        """Lines that stay above the list."""
        return []

    def reached_end(self) -> None:
        """The reader has come to the last item."""

    @property
    def selected(self) -> T | None:
        items = self.items()
        at = self._index(items)
        if at is None:
            return None
        return items[at]

    @property
    def subject(self) -> object:
        """What an action is about while this pane has the focus."""
        return self.selected

    @property
    def visible_items(self) -> Sequence[T]:
        return self.items()[self._top : max(self._item_at, default=-1) + 1]

    def _index(self, items: Sequence[T]) -> int | None:
        first = None
        for at, item in enumerate(items):
            if (key := self.identify(item)) is not None:
                if self._cursor in (None, key):
                    return at
                first = at if first is None else first
        return first

    def select(self, key: Hashable | None) -> None:
        self._cursor = key
        self._reveal()

    def move(self, step: int) -> None:
        items = self.items()
        stops = [at for at, item in enumerate(items) if self.identify(item) is not None]
        if not stops:
            self.scroll_lines(step)
            return
        place = min(len(stops) - 1, max(0, stops.index(self._index(items) or stops[0]) + step))
        if place == 0:
            self._top = 0
        self.select(self.identify(items[stops[place]]))

    def page(self, direction: int) -> None:
        self.move(direction * max(1, len(set(self._item_at)) - 2))

    def _reveal(self) -> None:
        items = self.items()
        (width, height) = self.size
        if (at := self._index(items)) is not None and height:
            space = height - len(self.heading(width - 1))
            top = at + 1
            while top > self._top and (space := space - len(self.draw_item(items[top - 1], width - 2))) >= 0:
                top -= 1
            self._top = min(at, top)
            if at == len(items) - 1:
                self.reached_end()
        self.show()

    def scroll_lines(self, count: int) -> None:
        if count < 0 or max(self._item_at, default=0) < self._count - 1 or len(self._item_at) > self.size.height:
            self._top = max(0, self._top + (count if abs(count) < self._count // 10 else count // abs(count)))
        else:
            self.reached_end()
        self.show()

    def scroll_to_share(self, share: float) -> None:
        self._top = round(share * max(0, self._count - len(set(self._item_at) - {-1})))
        self.show()

    def extent(self) -> tuple[int, int, int]:
        return self._top, len(set(self._item_at) - {-1}), self._count

    def settle(self, width: int, height: int) -> None:
        items = self.items()
        lines = [line(" ", row) for row in self.heading(width - 1)]
        self._count = len(items)
        self._item_at = [-1] * len(lines)
        self._top = max(0, min(self._top, len(items) - 1))
        shows_its_cursor = self.has_focus or self.KEEPS_ITS_CURSOR
        if shows_its_cursor:
            cursor = self._index(items)
        else:
            cursor = None
        for at in range(self._top, len(items)):
            if len(lines) >= height:
                break
            for number, row in enumerate(self.draw_item(items[at], width - 2)):
                marked = line(("›" if at == cursor and not number else " ", self.ink.accent), row)
                chosen = at == cursor and row.cell_length
                lines.append(marked.extend_cell_length(width - 1).apply_style(self.ink.selected) if chosen else marked)
                self._item_at.append(at)
        self._rows = lines

    def draw(self, width: int, height: int) -> list[Strip]:
        if self._count:
            return self._rows
        return [*self._rows, *wrapped(width - 1, (self.EMPTY, self.ink.muted), indent=1)]

    def on_click(self, event: events.Click) -> None:
        at = self.place_of(event, rows=len(self._item_at))
        items = self.items()
        if at is not None and 0 <= self._item_at[at.y] < len(items):
            key = self.identify(items[self._item_at[at.y]])
            if key is not None and at.x < self.size.width - 1:
                self.select(key)
                if self.is_plain_click(event) and "does" not in event.style.meta:
                    self.post_message(ItemChosen(self.SCOPES))
