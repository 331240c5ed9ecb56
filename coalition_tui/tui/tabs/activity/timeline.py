"""The inspector's timeline."""

from enum import IntEnum

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.text import duration
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.style.drawing import BOLD, column, line, spread
from coalition_tui.tui.tabs.activity.call_list import CallList

_MOST_LANES = 5


class _Cell(IntEnum):
    """What one cell of a lane shows. Where calls overlap, the highest wins."""

    IDLE, WAITED, RAN, RUNNING, FAILING, FAILED = range(6)


def _cell_of(call: Call, *, is_last: bool) -> _Cell:
    if call.status == "failed":  # One cross for each, so that two in a row read as two.
        if is_last:
            return _Cell.FAILED
        return _Cell.FAILING
    if call.wait:
        return _Cell.WAITED
    if call.status == "started":
        return _Cell.RUNNING
    return _Cell.RAN


class Timeline(Pane):
    """One lane for each agent, over the time that the visible calls span."""

    def __init__(self, listed: CallList) -> None:
        super().__init__(listed.view, id="timeline", classes="boxed")
        self._listed = listed

    def _agents(self) -> list[str]:
        calls = self._listed.visible_calls
        return sorted(list(dict.fromkeys(call.seat for call in calls))[:_MOST_LANES])

    def settle(self, width: int, height: int) -> None:
        self.caption("Timeline", "█ ran  ✗ failed  ▒ running  ─ waited")
        if len(self._agents()) + 1 != height:
            self.styles.height = len(self._agents()) + 3

    def draw(self, width: int, height: int) -> list[Strip]:
        visible = self._listed.visible_calls
        callers = self._agents()
        if not visible:
            return []
        origin = min(call.at for call in visible)
        span = max(0.001, *(self._interval(call, origin)[1] for call in visible))
        label = min(self._listed.agent_width, width // 3)
        tag = self._listed.tag
        cells = max(1, width - label - 3)
        names = {agent: (column(tag(agent), label), self.session.colour_of(agent, self.ink)) for agent in callers}
        lanes = [line(" ", names[agent], " ", self._lane(agent, origin, span, cells)) for agent in callers]
        start, end = (f"{clock.local(at):%H:%M:%S}" for at in (origin, clock.later(origin, span)))
        axis = spread(line(start), line(f"{duration(span * 1000)} later, {end}" if cells > 40 else end), cells)
        return [*lanes, line(" " * (label + 2), axis.apply_style(self.ink.muted))]

    def _interval(self, call: Call, origin: str) -> tuple[float, float]:
        start = clock.seconds_between(origin, call.at)
        length = (call.ms or 0) / 1000
        if call.status == "started":
            return start, max(start, clock.seconds_between(origin, self._listed.calls.now))
        # These are recorded once, after they ran.
        if call.tool.startswith(("a2a:", "steward:")):
            return (start - length, start)
        return (start, start + length)

    def _lane(self, agent: str, origin: str, span: float, cells: int) -> Strip:
        ink = self.ink
        chosen = self._listed.subject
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
