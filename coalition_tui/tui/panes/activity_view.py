"""The full-screen activity view: every call by page, a timeline, and figures for each tool."""

from collections.abc import Sequence
from enum import IntEnum

from textual.app import ComposeResult
from textual.containers import Container
from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call, ToolFigures
from coalition_tui.protocol.text import duration, one_line
from coalition_tui.tui.drawing import BOLD, REVERSE, Part, column, cut, does, joined, line, shown_if, spread
from coalition_tui.tui.panes.calls import details, mark, took, what
from coalition_tui.tui.panes.pane import ListPane, Pane
from coalition_tui.tui.panes.signals import RunAction
from coalition_tui.tui.panes.small_list import SmallList
from coalition_tui.tui.session.call_log import CallLog
from coalition_tui.tui.view import View

_MOST_LANES = 8


class CallList(ListPane[Call]):
    SCOPES = ("calls", "activity", "moving")
    EMPTY = "No calls match."

    def __init__(self, view: View, calls: CallLog) -> None:
        super().__init__(view, id="call-list")
        self.calls = calls
        self.agent_width = 4

    def items(self) -> Sequence[Call]:
        return self.calls.calls

    def identify(self, item: Call) -> str:
        return item.call

    def tag(self, agent: str) -> str:
        return self.session.live.room.tag(agent) if self.session.live else agent

    def reached_end(self) -> None:
        self.post_message(RunAction("older_calls", quiet=True))

    def settle(self, width: int, height: int) -> None:
        callers = {call.seat for call in self.calls.calls}
        self.agent_width = min(24, max((len(self.tag(agent)) for agent in callers), default=4))
        self.caption("Calls", f"{len(self.calls.calls):,} loaded{', more below' if self.calls.more else ''}")
        super().settle(width, height)

    def heading(self, width: int) -> list[Strip]:
        calls = self.calls
        ink = self.ink
        key = self.view.keymap.shown

        def chip(action: str, text: str, active: object) -> Strip:
            style = (ink.warning + REVERSE if active else ink.muted) + does(action)
            return line((f"{key(action)} ", ink.accent + BOLD + does(action)), (text, style))

        call_filter = calls.call_filter
        chips = [
            chip("filter_agent", call_filter.seat or "any agent", call_filter.seat),
            chip("filter_tool", one_line(call_filter.tool or "any tool"), call_filter.tool),
            chip("filter_failed", "failed only" if call_filter.failed else "any result", call_filter.failed),
            chip(
                "filter_routine",
                "with runners' own" if call_filter.routine else "runners' own hidden",
                call_filter.routine,
            ),
            chip("freeze", "frozen" if calls.frozen else "freeze", calls.frozen),
        ]
        return [cut(joined("  ", chips), width)]

    def draw_item(self, item: Call, width: int) -> list[Strip]:
        ink = self.ink
        wide = width >= 70
        agent = (column(self.tag(item.seat), self.agent_width if wide else 7), ink.agent)
        time = (f"{took(item, self.calls.now):>7}", ink.accent if item.status == "started" else ink.page.without_color)
        if not wide:
            return [spread(joined(" ", [mark(item, ink), agent, what(item, item.title, ink)]), line(time), width)]
        when = (f"{clock.local(item.at):%H:%M:%S}", ink.muted)
        parts: list[Part] = [
            mark(item, ink),
            when,
            agent,
            cut(what(item, "", ink), 27).adjust_cell_length(27),
            time,
            line(" ", one_line(item.title) or details(item, ink)),
        ]
        return [cut(joined(" ", parts), width)]


class _Cell(IntEnum):
    """What one cell of a lane shows. Where calls overlap, the highest wins."""

    IDLE, WAITED, RAN, RUNNING, FAILING, FAILED = range(6)


def _cell_of(call: Call, *, is_last: bool) -> _Cell:
    if call.status == "failed":  # One cross for each, so that two in a row read as two.
        return _Cell.FAILED if is_last else _Cell.FAILING
    if call.wait:
        return _Cell.WAITED
    return _Cell.RUNNING if call.status == "started" else _Cell.RAN


class Timeline(Pane):
    """One lane for each agent, over the time that the visible calls span."""

    def __init__(self, listed: CallList) -> None:
        super().__init__(listed.view, id="timeline", classes="boxed")
        self._listed = listed

    def _agents(self) -> list[str]:
        calls = [*self._listed.visible_items, *self._listed.calls.calls[:200]]
        return sorted(list(dict.fromkeys(call.seat for call in calls))[:_MOST_LANES])

    def settle(self, width: int, height: int) -> None:
        self.caption("Timeline", "█ ran  ✗ failed  ▒ running  ─ waited")
        if len(self._agents()) + 1 != height:
            self.styles.height = len(self._agents()) + 3

    def draw(self, width: int, height: int) -> list[Strip]:
        visible = self._listed.visible_items
        callers = self._agents()
        if not visible:
            return []
        origin = min(call.at for call in visible)
        span = max(0.001, *(self._interval(call, origin)[1] for call in visible))
        label = min(self._listed.agent_width, width // 3)
        tag = self._listed.tag
        cells = max(1, width - label - 3)
        lanes = [
            line(" ", (column(tag(s), label), self.ink.agent), " ", self._lane(s, origin, span, cells)) for s in callers
        ]
        start, end = (f"{clock.local(at):%H:%M:%S}" for at in (origin, clock.later(origin, span)))
        axis = spread(line(start), line(f"{duration(span * 1000)} later, {end}" if cells > 40 else end), cells)
        return [*lanes, line(" " * (label + 2), axis.apply_style(self.ink.muted))]

    def _interval(self, call: Call, origin: str) -> tuple[float, float]:
        start = clock.seconds_between(origin, call.at)
        length = (call.ms or 0) / 1000
        if call.status == "started":
            return start, max(start, clock.seconds_between(origin, self._listed.calls.now))
        # These are recorded once, after they ran.
        return (start - length, start) if call.tool.startswith(("a2a:", "steward:")) else (start, start + length)

    def _lane(self, agent: str, origin: str, span: float, cells: int) -> Strip:
        ink = self.ink
        chosen = self._listed.selected
        lane = [_Cell.IDLE] * cells
        cursor = range(0)
        for call in self._listed.calls.calls:
            if call.seat == agent:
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


class Figures(SmallList[ToolFigures]):
    SCOPES = ("figures", "activity", "moving")

    def __init__(self, view: View, calls: CallLog) -> None:
        super().__init__(view, id="figures")
        self._calls = calls

    def items(self) -> Sequence[ToolFigures]:
        return self._calls.figures

    def identify(self, item: ToolFigures) -> str:
        return item.tool

    def labels(self) -> tuple[str, str]:
        return "By tool", "times leave out waits"

    def draw_item(self, item: ToolFigures, width: int) -> list[Strip]:
        ink = self.view.ink
        rate = f"{item.failed / item.count:.0%}"
        if item.failed and rate == "0%":
            rate = "<1%"
        p50, p95 = ("-" if ms is None else duration(ms) for ms in (item.p50, item.p95))
        cells = [
            shown_if(width >= 76, line(f"{item.count:>7,}", (" calls", ink.muted))),
            line((f"{rate:>5} failed", ink.error if item.failed else ink.muted)),
            shown_if(width >= 56, line(("  p50", ink.muted), f"{p50:>8}")),
            line(("  p95", ink.muted), f"{p95:>8}"),
        ]
        return [spread(line(one_line(item.tool)), line(*cells), min(width, 84))]


class ActivityView(Container):
    def __init__(self, view: View) -> None:
        super().__init__(id="activity-view")
        self.calls = CallLog(view.session)
        self.listed = CallList(view, self.calls)
        self.figures = Figures(view, self.calls)
        self._timeline = Timeline(self.listed)

    def compose(self) -> ComposeResult:
        yield self._timeline
        yield self.listed
        yield self.figures

    def show(self) -> None:
        rows = min(len(self.calls.figures), max(2, self.size.height // 6)) + 2
        if self.figures.outer_size.height != rows:
            self.figures.styles.height = rows
        for pane in (self.listed, self.figures, self._timeline):
            pane.show()
