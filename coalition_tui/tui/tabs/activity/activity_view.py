"""The inspector: a list of calls beside the one that is selected, with a timeline and figures for each tool."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Container
from textual.strip import Strip
from textual.widget import Widget

from coalition_tui.protocol.activity import ToolFigures
from coalition_tui.protocol.text import duration, one_line
from coalition_tui.room.work_words import token_words
from coalition_tui.tui.panes.bars import WIDE
from coalition_tui.tui.panes.small_list import SmallList
from coalition_tui.tui.session.call_log import CallLog
from coalition_tui.tui.session.inspected import Inspected
from coalition_tui.tui.style.drawing import line, shown_if, spread
from coalition_tui.tui.tabs.activity.call_detail import CallDetail
from coalition_tui.tui.tabs.activity.call_list import CallList
from coalition_tui.tui.tabs.activity.timeline import Timeline
from coalition_tui.tui.view import View

_ROOMY_ROWS = 30


class Figures(SmallList[ToolFigures]):
    """The table of counts and times for each tool."""

    SCOPES = ("figures", "activity", "moving")

    def __init__(self, view: View, calls: CallLog) -> None:
        super().__init__(view, id="figures")
        self._calls = calls

    def items(self) -> Sequence[ToolFigures]:
        return self._calls.figures

    def identify(self, item: ToolFigures) -> str:
        return item.tool

    def show(self) -> None:
        if not self.has_focus:  # The worst stay in view as the order changes.
            self.highlighted = None
            self.scroll_home(animate=False)
        super().show()

    def labels(self) -> tuple[str, str]:
        totals = sorted(self._calls.tokens.items(), key=lambda total: -total[1])
        tokens = " · ".join(f"{agent} {token_words(count)}" for agent, count in totals)
        return "By tool", tokens or "times leave out waits"

    def draw_item(self, item: ToolFigures, width: int) -> list[Strip]:
        ink = self.view.ink
        rate = f"{item.failed / item.count:.0%}"
        if item.failed and rate == "0%":
            rate = "<1%"
        p50, p95 = ("-" if ms is None else duration(ms) for ms in (item.p50, item.p95))
        cells = [
            shown_if(width >= 76, line(f"{item.count:>7,}", (" call " if item.count == 1 else " calls", ink.muted))),
            line((f"{rate:>5} failed", ink.error if item.failed else ink.muted)),
            shown_if(width >= 56, line(("  p50", ink.muted), f"{p50:>8}")),
            line(("  p95", ink.muted), f"{p95:>8}"),
        ]
        return [spread(line(one_line(item.tool)), line(*cells), min(width, 84))]


class ActivityView(Container):
    """The layout of the Activity tab."""

    def __init__(self, view: View) -> None:
        super().__init__(id="activity-view")
        self.calls = CallLog(view.session)
        self.inspected = Inspected(view.session)
        self.listed = CallList(view, self.calls)
        self.detail = CallDetail(self.listed, self.inspected)
        self.figures = Figures(view, self.calls)
        self._timeline = Timeline(self.listed)

    def compose(self) -> ComposeResult:
        yield self._timeline
        yield Container(self.listed, self.detail, id="inspector")
        yield self.figures

    def stops(self) -> list[Widget]:
        return [self.listed, self.detail, self.figures]

    def show(self) -> None:
        is_roomy = self.size.height >= _ROOMY_ROWS
        self.set_class(self.size.width >= WIDE, "wide")
        self._timeline.display = is_roomy and not self._timeline.has_class("zoomed-away")
        shows_the_figures = is_roomy or self.figures.has_focus
        if shows_the_figures:
            most_rows = max(2, self.size.height // 8)
        else:
            most_rows = 1
        rows = min(len(self.calls.figures), most_rows) + 2
        if self.figures.has_class("zoomed"):
            rows = self.size.height
        if self.figures.outer_size.height != rows:
            self.figures.styles.height = rows
        self.listed.show()
        self.inspected.call = self.listed.subject
        for pane in (self.detail, self.figures, self._timeline):
            pane.show()
