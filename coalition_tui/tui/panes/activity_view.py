"""The full-screen activity view: every call by page, a timeline, and figures for each tool."""

import time
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult
from textual.containers import Container
from textual.strip import Strip

from coalition_tui.client.call_log import CallLog
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call, ToolFigures
from coalition_tui.protocol.text import duration, one_line
from coalition_tui.tui.drawing import BOLD, REVERSE, Part, column, cut, does, joined, line, spread
from coalition_tui.tui.panes.calls import details, mark, took
from coalition_tui.tui.panes.pane import ListPane, Pane

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp

_MOST_LANES = 8


class CallList(ListPane[Call]):
    SCOPES = ("calls", "activity", "moving")
    EMPTY = "No calls match."

    def __init__(self, calls: CallLog) -> None:
        super().__init__(id="call-list")
        self.calls = calls
        self.seat_width = 4

    def items(self) -> Sequence[Call]:
        return self.calls.calls

    def identify(self, item: Call) -> str:
        return item.call

    def tag(self, seat: str) -> str:
        return self.session.live.room.tag(seat) if self.session.live else seat

    def reached_end(self) -> None:
        self.app.quietly(self.calls.load_older())

    def heading(self, width: int) -> list[Strip]:
        calls, ink, key = self.calls, self.ink, self.app.keyboard.shown
        self.seat_width = min(24, max((len(self.tag(seat)) for seat in {call.seat for call in calls.calls}), default=4))
        self.caption("Calls", f"{len(calls.calls):,} loaded{', more below' * calls.more}")

        def chip(action: str, text: str, active: object) -> Strip:
            style = (ink.warning + REVERSE if active else ink.muted) + does(action)
            return line((f"{key(action)} ", ink.accent + BOLD + does(action)), (text, style))

        wanted = calls.wanted
        chips = [
            chip("filter_agent", wanted.seat or "any agent", wanted.seat),
            chip("filter_tool", one_line(wanted.tool or "any tool"), wanted.tool),
            chip("filter_failed", "failed only" if wanted.failed else "any result", wanted.failed),
            chip("freeze", "frozen" if calls.frozen else "freeze", calls.frozen),
        ]
        return [cut(joined("  ", chips), width)]

    def draw_item(self, item: Call, width: int) -> list[Strip]:
        ink, wide = self.ink, width >= 70
        seat = (column(self.tag(item.seat), self.seat_width if wide else 7), ink.agent)
        time = (f"{took(item, self.calls.now):>7}", ink.accent if item.status == "started" else ink.page.without_color)
        if not wide:
            return [spread(joined(" ", [mark(item, ink), seat, one_line(item.tool)]), line(time), width)]
        when = (f"{clock.local(item.at):%H:%M:%S}", ink.muted)
        parts: list[Part] = [
            mark(item, ink),
            when,
            seat,
            column(one_line(item.tool), 27),
            time,
            line(" ", details(item, ink)),
        ]
        return [cut(joined(" ", parts), width)]


class _Cell(IntEnum):
    """What one cell of a lane shows. Where calls overlap, the highest wins."""

    IDLE, WAITED, RAN, RUNNING, FAILING, FAILED = range(6)


def _cell_of(call: Call, *, is_last: bool) -> _Cell:
    if call.status == "failed":  # One cross for each, so that two in a row read as two.
        return _Cell.FAILED if is_last else _Cell.FAILING
    return _Cell.WAITED if call.wait else _Cell.RUNNING if call.status == "started" else _Cell.RAN


class Timeline(Pane):
    """One lane for each seat, over the time that the visible calls span."""

    def __init__(self, listed: CallList) -> None:
        super().__init__(id="timeline", classes="boxed")
        self._listed = listed

    def draw(self, width: int, height: int) -> list[Strip]:
        self.caption("Timeline", "█ ran  ✗ failed  ▒ running  ─ waited")
        log, visible = self._listed.calls, self._listed.visible_items
        seats = sorted(list(dict.fromkeys(call.seat for call in (*visible, *log.calls[:200])))[:_MOST_LANES])
        if len(seats) + 1 != height:
            self.styles.height = len(seats) + 3
        if not visible:
            return []
        origin = min(call.at for call in visible)
        span = max(0.001, *(self._interval(call, origin)[1] for call in visible))
        label, tag = min(self._listed.seat_width, width // 3), self._listed.tag
        cells = max(1, width - label - 3)
        lanes = [
            line(" ", (column(tag(s), label), self.ink.agent), " ", self._lane(s, origin, span, cells)) for s in seats
        ]
        start, end = (f"{clock.local(at):%H:%M:%S}" for at in (origin, clock.later(origin, span)))
        axis = spread(line(start), line(f"{duration(span * 1000)} later, {end}" if cells > 40 else end), cells)
        return [*lanes, line(" " * (label + 2), axis.apply_style(self.ink.muted))]

    def _interval(self, call: Call, origin: str) -> tuple[float, float]:
        start, length = clock.seconds_between(origin, call.at), (call.ms or 0) / 1000
        if call.status == "started":
            return start, max(start, clock.seconds_between(origin, self._listed.calls.now))
        # These are recorded once, after they ran.
        return (start - length, start) if call.tool.startswith(("a2a:", "steward:")) else (start, start + length)

    def _lane(self, seat: str, origin: str, span: float, cells: int) -> Strip:
        ink, chosen = self.ink, self._listed.selected
        lane, cursor = [_Cell.IDLE] * cells, range(0)
        for call in self._listed.calls.calls:
            if call.seat == seat:
                start, end = (round(at / span * (cells - 1)) for at in self._interval(call, origin))
                covered = range(max(0, start), min(cells, end + 1))
                cursor = covered if call is chosen else cursor
                for at in covered:
                    lane[at] = max(lane[at], _cell_of(call, is_last=at == covered[-1]))
        looks = {
            _Cell.IDLE: ("·", ink.rule),
            _Cell.WAITED: ("─", ink.muted),
            _Cell.RAN: ("█", ink.success),
            _Cell.RUNNING: ("▒", ink.accent),
            _Cell.FAILING: ("█", ink.error),
            _Cell.FAILED: ("✗", ink.error + BOLD),
        }
        drawn = [looks[cell] for cell in lane]
        for at in cursor:
            drawn[at] = (drawn[at][0], drawn[at][1] + ink.human)
        return line(*drawn).simplify()


class Figures(ListPane[ToolFigures]):
    SCOPES = ("figures", "activity", "moving")

    def __init__(self, calls: CallLog) -> None:
        super().__init__(id="figures")
        self._calls = calls

    def items(self) -> Sequence[ToolFigures]:
        return self._calls.figures

    def identify(self, item: ToolFigures) -> str:
        return item.tool

    def _row(self, tool: str, cells: list[Strip], width: int) -> Strip:
        return spread(line(tool), line(*(cells if width >= 50 else cells[1:])), min(width, 72))

    def heading(self, width: int) -> list[Strip]:
        self.caption("By tool", "times leave out waits")
        titles = [line(f"{title:>8}") for title in ("calls", "failed", "p50", "p95")]
        return [self._row("tool", titles, width - 1).apply_style(self.ink.muted)]

    def draw_item(self, item: ToolFigures, width: int) -> list[Strip]:
        rate = f"{item.failed / item.count:.0%}"
        failed = (
            f"{'<1%' if item.failed and rate == '0%' else rate:>8}",
            self.ink.error if item.failed else self.ink.muted,
        )
        times = [line(f"{'-' if ms is None else duration(ms):>8}") for ms in (item.p50, item.p95)]
        return [self._row(one_line(item.tool), [line(f"{item.count:>8,}"), line(failed), *times], width)]


class ActivityView(Container):
    def __init__(self) -> None:
        super().__init__(id="activity-view")
        self.calls = calls = CallLog(cast("CoalitionApp", self.app).session)
        self.listed = CallList(calls)
        self.figures = Figures(calls)
        self._timeline = Timeline(self.listed)
        self._asked_at = 0.0

    def compose(self) -> ComposeResult:
        yield self._timeline
        yield self.listed
        yield self.figures

    def show(self) -> None:
        if self.calls.is_stale and time.monotonic() - self._asked_at > 0.4:
            self._asked_at = time.monotonic()
            self.listed.app.quietly(self.calls.refresh())
        rows = min(len(self.calls.figures), max(2, self.size.height // 6)) + 3
        if self.figures.outer_size.height != rows:
            self.figures.styles.height = rows
        for pane in (self.listed, self.figures, self._timeline):
            pane.show()
