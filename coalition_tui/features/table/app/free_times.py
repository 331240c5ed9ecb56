"""Ticking free times on the charter's grid, shown in the person's own time."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from coalition_tui.features.table.charter import WAKING_HOURS, Charter
from coalition_tui.protocol.text import plural
from coalition_tui.tui.dialogs.dialog import Dialog, buttons
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.questions import CONFIRM
from coalition_tui.tui.style.drawing import BOLD, REVERSE, line
from coalition_tui.tui.view import View

_LABEL = 6
_COLUMN = 7


class Grid(Pane, can_focus=True):
    """A column for each local day, and a row for each half hour of it."""

    BINDINGS = [
        Binding("up,k", "move(0, -1)"),
        Binding("down,j", "move(0, 1)"),
        Binding("left,h", "move(-1, 0)"),
        Binding("right,l", "move(1, 0)"),
        Binding("pageup", "move(0, -8)"),
        Binding("pagedown", "move(0, 8)"),
    ]

    def __init__(self, view: View, charter: Charter, free: set[int]) -> None:
        super().__init__(view, id="grid")
        self.free = free
        # The hour that daylight saving repeats has two slots in one cell, and the one that it skips has none.
        self._cells: defaultdict[tuple[date, int], set[int]] = defaultdict(set)
        for slot in range(charter.slots):
            at = charter.time_of(slot).astimezone()
            self._cells[at.date(), at.hour * 2 + at.minute // 30].add(slot)
        self._minute = charter.time_of(0).astimezone().minute % 30
        self._days = sorted({day for day, _ in self._cells})
        self._day = self._days.index(charter.start) if charter.start in self._days else 0
        self._row = self._first_row = WAKING_HOURS.start * 2
        self._first_day = 0
        self._painting: bool | None = None

    def settle(self, width: int, height: int) -> None:
        """Scroll so that the cursor shows."""
        across = max(1, (width - _LABEL) // _COLUMN)
        down = height - 1
        self._first_day = min(self._day, max(self._first_day, self._day - across + 1))
        self._first_row = max(0, min(self._row, 48 - down, max(self._first_row, self._row - down + 1)))

    def draw(self, width: int, height: int) -> list[Strip]:
        across = max(1, (width - _LABEL) // _COLUMN)
        down = height - 1
        ink = self.ink
        days = self._days[self._first_day : self._first_day + across]
        goes_on = {
            "<": self._first_day > 0,
            ">": days[-1] != self._days[-1],
            "↑": self._first_row > 0,
            "↓": self._first_row + down < 48,
        }
        more = "".join(arrow for arrow, holds in goes_on.items() if holds)
        lines = [line((f"{more:{_LABEL}}", ink.accent), *((f"{day:%a %d} ", BOLD) for day in days))]
        for row in range(self._first_row, min(48, self._first_row + down)):
            label = (f"{row // 2:02}:{row % 2 * 30 + self._minute:02} ", ink.muted)
            lines.append(line(label, *(self._cell(day, row) for day in days)))
        return lines

    def _cell(self, day: date, row: int) -> Strip:
        slots = self._cells.get((day, row))
        ink = self.ink
        cell = (" ·  " if slots else "    ", ink.muted)
        if slots and slots <= self.free:
            cell = ("free", ink.success + REVERSE)
        left, right = "[]" if (day, row) == (self._days[self._day], self._row) else "  "
        return line((left, ink.human + BOLD), cell, (f"{right} ", ink.human + BOLD))

    def action_move(self, across: int, down: int) -> None:
        self._day = min(len(self._days) - 1, max(0, self._day + across))
        self._row = min(47, max(0, self._row + down))
        self.show()

    def scroll_lines(self, count: int) -> None:
        self.action_move(0, count)

    def tick(self, rows: Iterable[int] | None = None, free: bool | None = None) -> bool:
        """Tick these rows of the cursor's day, or clear them if all are ticked. Returns which it did."""
        day = self._days[self._day]
        slots = {slot for row in rows or [self._row] for slot in self._cells.get((day, row), ())}
        free = not slots <= self.free if free is None else free
        self.free = self.free | slots if free else self.free - slots
        self.show()
        return free

    def _point_at(self, event: events.MouseEvent) -> bool:
        day = self._first_day + (event.x - _LABEL) // _COLUMN
        row = self._first_row + event.y - 1
        if event.x < _LABEL or event.y < 1 or day >= len(self._days) or row > 47:
            return False
        self._day = day
        self._row = row
        return True

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._point_at(event):
            self._painting = self.tick()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and self._painting is not None and self._point_at(event):
            self.tick(free=self._painting)


class FreeTimes(Dialog[str]):
    """The window in which a person ticks their free times.

    It answers "share" or "import". The ticks are in `grid.free` either way.
    """

    BINDINGS = [
        Binding("space", "tick"),
        Binding("d", "tick_day"),
        Binding("i", "answer('import')"),
        Binding(CONFIRM, "answer('share')"),
    ]

    def __init__(self, view: View, charter: Charter, free: set[int], *, alone: bool) -> None:
        first = charter.time_of(0)
        is_elsewhere = charter.time_zone and first.astimezone(charter.zone).time() != first.astimezone().time()
        if is_elsewhere:
            zones = f"your own time, not that of {charter.time_zone}"
        else:
            zones = "your own time"
        super().__init__(view, f"When are you free? {plural(charter.days, 'day')}, in {zones}")
        self.grid = Grid(view, charter, free)
        self._alone = alone

    def parts(self) -> Iterable[Widget]:
        shown = "Nobody else is compared, so the room will see all that you tick."
        hidden = "Your ticks stay on this machine. The room sees only the times that everyone has."
        self.grid.styles.height = max(4, min(29, self.app.size.height - (9 if self.app.size.width < 86 else 6)))
        keys = [("space", "tick", "tick"), ("d", "day", "tick_day")]
        if not self.view.in_browser:
            keys.append(("i", ".ics file", "answer('import')"))
        yield Static(Content(shown if self._alone else hidden), classes="note")
        yield self.grid
        yield buttons(self.inner_width, *keys, (CONFIRM, "share", "answer('share')"), ("esc", "cancel", "close"))

    def on_mount(self) -> None:
        self.set_focus(self.grid)

    def closes_on_outside_click(self) -> bool:
        return False

    def action_tick(self) -> None:
        self.grid.tick()
        self.grid.action_move(0, 1)

    def action_tick_day(self) -> None:
        self.grid.tick(range(WAKING_HOURS.start * 2, WAKING_HOURS.stop * 2))

    def action_answer(self, answer: str) -> None:
        if answer == "share" or not self.view.in_browser:
            self.close(answer)
