"""The inspector's list: calls under their turns, as a waterfall."""

import math
from collections.abc import Sequence

from rich.style import Style
from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.text import duration, one_line, plural
from coalition_tui.room.work_words import token_words
from coalition_tui.tui.panes.calls import details, mark, took, what
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.panes.signals import NeedsRepaint, RunAction
from coalition_tui.tui.session.call_log import CallLog
from coalition_tui.tui.session.call_tree import CallRow, Stretch, nested, seconds_of
from coalition_tui.tui.style.drawing import BOLD, REVERSE, column, does, joined, line, packed, shown_if, spread
from coalition_tui.tui.view import View

_SLOW_SECONDS = 1
_VERY_SLOW_SECONDS = 10
_DEEPEST_INDENT = 5
_TIME_WIDTH = 7


class CallList(ListPane[CallRow | Stretch]):
    """The pane with the list of calls."""

    SCOPES = ("inspector", "activity", "moving")
    KEEPS_ITS_CURSOR = True

    def __init__(self, view: View, calls: CallLog) -> None:
        super().__init__(view, id="call-list")
        self.calls = calls
        self.agent_width = 4
        self.marked: Call | None = None
        """The first of two to compare."""
        self._listed: list[CallRow | Stretch] = []
        self._built_from: object = None
        self._settled_for: object = None

    def items(self) -> Sequence[CallRow | Stretch]:
        log = self.calls
        now = log.now
        has_clock = any(call.status == "started" for call in log.calls)
        sources = (log.calls, log.turns, log.is_nested, has_clock and now[:19])
        if sources != self._built_from:
            self._built_from = sources
            if log.is_nested:
                self._listed = nested(log.calls, log.turns, now)
            else:
                self._listed = list(map(CallRow, log.calls))
        return self._listed

    def identify(self, item: CallRow | Stretch) -> str | None:
        if isinstance(item, CallRow):
            return item.call.call
        return None

    @property
    def subject(self) -> Call | None:
        row = self.selected
        if isinstance(row, CallRow):
            return row.call
        return None

    @property
    def calls_in_order(self) -> list[Call]:
        return [row.call for row in self.items() if isinstance(row, CallRow)]

    @property
    def visible_calls(self) -> list[Call]:
        return [row.call for row in self.visible_items if isinstance(row, CallRow)]

    def tag(self, agent: str) -> str:
        if self.session.live:
            return self.session.live.room.tag(agent)
        return agent

    def select(self, key: object) -> None:
        super().select(key)
        self.post_message(NeedsRepaint())

    def reached_end(self) -> None:
        self.post_message(RunAction("older_calls", quiet=True))

    def settle(self, width: int, height: int) -> None:
        log = self.calls
        callers = {call.seat for call in log.calls}
        self.agent_width = min(24, max((len(self.tag(agent)) for agent in callers), default=4))
        self.caption("Calls", f"~ reported · {len(log.calls):,} loaded{', more below' if log.more else ''}")
        self.EMPTY = "No call matches."
        if log.is_nested and not log.call_filter.seat:
            self.EMPTY = "No calls yet. Those of `coalition watch -- python agent.py` show in the room lobby."
        space = height - len(self.heading(width - 1))
        self._top = min(self._top, len(self.items()) - space)
        if self._settled_for != (log.is_current, log.call_filter, height):
            self._settled_for = (log.is_current, log.call_filter, height)
            cursor = self._index(self.items()) or 0
            self._top = max(min(self._top, cursor - 1), cursor - space + 1)
        super().settle(width, height)

    def heading(self, width: int) -> list[Strip]:
        ink = self.ink
        query = self.calls.call_filter

        def chip(action: str, text: str, active: object) -> Strip:
            style = (ink.warning + REVERSE if active else ink.muted) + does(action)
            return line((f"{self.view.keymap.shown(action)} ", ink.accent + BOLD + does(action)), (text, style))

        chips = [
            chip("search_calls", one_line(query.grep or "search", 24), query.grep),
            chip("filter_agent", query.seat or "agent", query.seat),
            chip("filter_tool", one_line(query.tool or "tool", 30), query.tool),
            chip("filter_failed", "failed", query.failed),
            chip("sort_calls", "slowest", query.slowest),
            chip("filter_routine", "routine", query.routine),
            chip("freeze", "frozen" if self.calls.frozen else "freeze", self.calls.frozen),
        ]
        return packed(width - 1, " ", chips)

    def draw_item(self, item: CallRow | Stretch, width: int) -> list[Strip]:
        bar_width = max(0, min(24, width // 4 - 6))
        if isinstance(item, Stretch):
            return [self._turn_line(item, width)]
        call = item.call
        ink = self.ink
        place = line("  " * min(item.depth, _DEEPEST_INDENT))
        if self.marked and self.marked.call == call.call:
            sign = line(("◆", ink.human))
        else:
            sign = mark(call, ink)
        name = column(self.tag(call.seat), min(self.agent_width, width // 5))
        agent = shown_if(item.within is None, (name, self.session.colour_of(call.seat, ink)))
        public = shown_if(not call.title and call.source == "observed", details(call, ink))
        loop = shown_if(call.repeats, (f"↻{call.repeats}", ink.warning + BOLD))
        left = line(place, joined(" ", [sign, loop, agent, what(call, call.title, ink), public]))
        style = self._style_of(call)
        time = (f" {took(call, self.calls.now):>{_TIME_WIDTH}}", style)
        return [spread(left, line(self._bar(item, bar_width, style), time), width)]

    def _turn_line(self, turn: Stretch, width: int) -> Strip:
        ink = self.ink
        facts = [f"{clock.local(turn.at):%H:%M:%S}", plural(turn.calls, "call"), token_words(turn.tokens)]
        about = " · ".join(filter(None, facts))
        title = (one_line(turn.title or "turn"), BOLD)
        left = joined(
            " ",
            [
                ("▾", ink.muted),
                (self.tag(turn.seat), self.session.colour_of(turn.seat, ink) + BOLD),
                shown_if(turn.has_looped, ("↻ loop", ink.warning + BOLD)),
                title,
                (about, ink.muted),
            ],
        )
        return spread(left, line((f"{duration(turn.seconds * 1000):>{_TIME_WIDTH}}", ink.muted)), width)

    def _style_of(self, call: Call) -> Style:
        ink = self.ink
        seconds = 0 if call.wait else seconds_of(call, self.calls.now)
        if seconds >= _SLOW_SECONDS:
            if seconds >= _VERY_SLOW_SECONDS:
                return ink.warning + BOLD
            return ink.warning
        if call.status == "started":
            return ink.accent
        return ink.muted

    def _bar(self, row: CallRow, width: int, style: Style) -> Strip:
        """In a turn it shows when the call ran. Otherwise only how long: a fifth for each tenfold, from 1 ms."""
        call = row.call
        seconds = seconds_of(call, self.calls.now)
        start = 0
        length = round(width * math.log10(max(1, seconds * 1000)) / 5)
        if row.within:
            cells_a_second = width / max(0.001, row.within.seconds)
            start = min(width - 1, int(clock.seconds_between(row.within.at, call.at) * cells_a_second))
            length = round(seconds * cells_a_second)
        cell = "▒" if call.status == "started" else "■"
        colour = self.ink.error if call.status == "failed" else style
        bar = line(" " * start, (("─" if call.wait else cell) * length or "▏", colour))
        return bar.adjust_cell_length(width)
