"""The activity pane: running calls first, then those that ended last."""

from collections.abc import Sequence

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.text import duration, one_line
from coalition_tui.room.lines import arguments
from coalition_tui.tui.drawing import cut, joined, line, shown_if, spread
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.themes import Ink


def mark(call: Call, ink: Ink) -> Strip:
    marks = {"started": ("◐", ink.accent), "done": ("✓", ink.success), "failed": ("✗", ink.error)}
    return line(marks[call.status])


def took(call: Call, now: str) -> str:
    if call.status == "started":
        seconds = max(0, int(clock.seconds_between(call.at, now)))
        return f"{seconds} s" if seconds < 120 else f"{seconds // 60} min"
    return "" if call.ms is None else duration(call.ms)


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
    SCOPES = ("calls", "moving")
    EMPTY = "Each tool call shows here as it runs."

    def items(self) -> Sequence[Call]:
        live = self.session.live
        return [*sorted(live.room.running, key=lambda call: call.wait), *live.calls] if live else []

    def identify(self, item: Call) -> str:
        return item.call

    def settle(self, width: int, height: int) -> None:
        self.caption("Activity", f"{self.view.keymap.shown('activity_view')} every call")
        super().settle(width, height)

    def draw_item(self, item: Call, width: int) -> list[Strip]:
        ink = self.ink
        top = line(
            mark(item, ink), " ", (self.session.open_room.room.tag(item.seat), ink.agent), " ", one_line(item.tool)
        )
        time = line((took(item, clock.now()), ink.accent if item.status == "started" else ink.muted))
        more = details(item, ink)
        if top.cell_length + more.cell_length + time.cell_length + 2 <= width or not more.cell_length:
            return [spread(joined(" ", [top, more]), time, width)]
        return [spread(top, time, width), cut(line("  ", more), width)]

    def on_blur(self) -> None:
        self.select(None)
