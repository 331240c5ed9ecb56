"""The activity pane: running calls first, then those that ended last."""

from collections.abc import Sequence

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.text import duration, one_line
from coalition_tui.room.lines import arguments
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.style.drawing import BLANK, cut, joined, line, shown_if, spread
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import status_mark

REPORTED_MARK = "~"


def mark(call: Call, ink: Ink) -> Strip:
    return status_mark(call.status, ink)


def took(call: Call, now: str) -> str:
    if call.status == "started":
        seconds = max(0, int(clock.seconds_between(call.at, now)))
        if seconds < 120:
            return f"{seconds} s"
        return f"{seconds // 60} min"
    if call.ms is None:
        return ""
    return duration(call.ms)


def what(call: Call, title: str, ink: Ink) -> Strip:
    """For its agent's operator the call's title, and for anyone else its tool."""
    if call.source == "observed":
        return line(one_line(title or call.tool))
    return line((f"{REPORTED_MARK} ", ink.muted), one_line(title or call.tool))


def details(call: Call, ink: Ink) -> Strip:
    says_more = call.result not in (None, "", "ok", "passed", "error")
    result = one_line(call.result or "") if says_more else ""
    failure = f"failed: {result}" if result else "failed"
    parts = [
        shown_if(call.status == "failed", (failure, ink.error)),
        shown_if(arguments(call.args), (arguments(call.args), ink.muted)),
        shown_if(result and call.status == "done", (f"→ {result}", ink.muted)),
        shown_if(call.tokens, (f"{call.tokens:,} tokens", ink.muted)),
    ]
    return joined(" ", parts)


class Calls(ListPane[Call]):
    """The pane with the room's latest calls."""

    SCOPES = ("calls", "moving")
    EMPTY = "Each tool call shows here as it runs."

    def items(self) -> Sequence[Call]:
        live = self.session.live
        if live is None:
            return []
        running = (call for call in live.room.running if not call.routine)
        return [*sorted(running, key=lambda call: call.wait), *live.calls]

    def identify(self, item: Call) -> str:
        return item.call

    def settle(self, width: int, height: int) -> None:
        has_reported = any(call.source == "reported" for call in self.items())
        legend = f"{REPORTED_MARK} reported · " if has_reported else ""
        self.caption("Activity", f"{legend}{self.view.keymap.shown('activity_view')} every call")
        super().settle(width, height)

    def draw_item(self, item: Call, width: int) -> list[Strip]:
        ink = self.ink
        title = self.session.work.title_of(item.call) or item.title
        agent = (self.session.open_room.room.tag(item.seat), self.session.colour_of(item.seat, ink))
        top = line(mark(item, ink), " ", agent, " ", what(item, title if item.source == "reported" else "", ink))
        time = line((took(item, clock.now()), ink.accent if item.status == "started" else ink.muted))
        more = details(item, ink) if item.source == "observed" else BLANK
        if top.cell_length + more.cell_length + time.cell_length + 2 <= width or not more.cell_length:
            return [spread(joined(" ", [top, more]), time, width)]
        return [spread(top, time, width), cut(line("  ", more), width)]

    def on_blur(self) -> None:
        self.select(None)
