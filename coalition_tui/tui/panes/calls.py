"""The activity pane: running calls first, then those that ended last."""

from collections.abc import Sequence

from textual.strip import Strip

from coalition_tui.client.lines import arguments
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.text import duration, one_line
from coalition_tui.tui.drawing import cut, joined, line, spread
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
    result = one_line(call.result or "") if call.result not in ("ok", "passed") else ""
    return joined(
        " ",
        [
            (f"failed: {result}" if result != "error" else "failed", ink.error) if call.status == "failed" else None,
            (shown, ink.muted) if (shown := arguments(call.args)) else None,
            (f"→ {result}", ink.muted) if result and call.status == "done" else None,
            (f"{call.tokens:,} tokens", ink.muted) if call.tokens else None,
        ],
    )


class Calls(ListPane[Call]):
    SCOPES = ("calls", "moving")
    EMPTY = "Each tool call shows here as it runs."

    def items(self) -> Sequence[Call]:
        live = self.session.live
        return [*sorted(live.room.running, key=lambda call: call.wait), *live.calls] if live else []

    def identify(self, item: Call) -> str:
        return item.call

    def draw(self, width: int, height: int) -> list[Strip]:
        self.caption("Activity", f"{self.app.keyboard.shown('activity_view')} every call")
        return super().draw(width, height)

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
