"""A form's list of boxes to tick."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text
from textual.binding import Binding
from textual.widgets import OptionList

from coalition_tui.protocol.text import one_line
from coalition_tui.tui.questions import Box


class Ticks(OptionList):
    """Textual's own lists cut a long label, and tell a ticked box from an empty one by colour alone."""

    BINDINGS = [Binding("space", "select")]

    def __init__(self, boxes: Sequence[Box], *, picks_one: bool) -> None:
        self.picks_one = picks_one
        self._boxes = boxes
        self._ticked = {number for number, box in enumerate(boxes) if box.ticked}
        super().__init__(*map(self._drawn, range(len(boxes))), compact=True)

    @property
    def values(self) -> list[str]:
        return [self._boxes[number].value for number in sorted(self._ticked)]

    def _drawn(self, number: int) -> Table:
        empty, ticked = ("( )", "(*)") if self.picks_one else ("[ ]", "[x]")
        row = Table.grid(padding=(0, 1))
        row.add_column(no_wrap=True)
        row.add_column(overflow="fold")
        row.add_row(Text(ticked if number in self._ticked else empty), Text(one_line(self._boxes[number].label)))
        return row

    def _tick(self, ticked: set[int]) -> None:
        changed = ticked ^ self._ticked
        self._ticked = ticked
        for number in changed:
            self.replace_option_prompt_at_index(number, self._drawn(number))

    def action_select(self) -> None:
        """For the space bar and a click."""
        if self.highlighted is None:
            return
        others = set() if self.picks_one else self._ticked - {self.highlighted}
        self._tick(others | ({self.highlighted} - self._ticked))

    def pick_the_highlighted(self) -> None:
        if self.picks_one and self.highlighted is not None:
            self._tick({self.highlighted})

    def on_mount(self) -> None:
        if self.picks_one and self._ticked:
            self.highlighted = min(self._ticked)
