"""The activity pane: running calls first, then those that ended last."""

from collections.abc import Sequence

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.text import duration, one_line
from coalition_tui.room.lines import arguments
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.style.drawing import cut, joined, line, shown_if, spread
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import noticeable_time, status_mark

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
    _is_mixed = False

    def items(self) -> Sequence[Call]:
        live = self.session.live
        if live is None:
            return []
        running = (call for call in live.room.running if not call.routine)
        return [*sorted(running, key=lambda call: call.wait), *live.calls]

    def identify(self, item: Call) -> str:
        return item.call

    def settle(self, width: int, height: int) -> None:
        sources = {call.source for call in self.items()}
        self._is_mixed = len(sources) > 1
        legend = ""
        if "reported" in sources:
            legend = f"{REPORTED_MARK} reported · " if self._is_mixed else "as reported · "
        self.caption("Activity", f"{legend}{self.view.keymap.shown('activity_view')} every call")
        super().settle(width, height)

    def draw_item(self, item: Call, width: int) -> list[Strip]:
        ink = self.ink
        agent = (self.session.open_room.room.tag(item.seat), self.session.colour_of(item.seat, ink))
        who = line(mark(item, ink), " ", agent, " ")
        time = line((noticeable_time(item.ms or 0), ink.muted))
        if item.status == "started":
            time = line((took(item, clock.now()), ink.accent))
        if item.source == "observed":
            text = joined(" ", [what(item, "", ink), details(item, ink)])
        elif self._is_mixed:
            text = what(item, self._title_of(item), ink)
        else:
            text = line(one_line(self._title_of(item) or item.tool))
        space = width - who.cell_length - time.cell_length - 1
        if text.cell_length <= space:
            return [spread(line(who, text), time, width)]
        end = text.text.rfind(" ", space // 2, space + 1)
        if end < 0 or not text.text.isascii():
            end = space
        return [spread(line(who, text.crop(0, end)), time, width), cut(line("  ", text.crop(end)), width)]

    def _title_of(self, call: Call) -> str:
        """Without the agent's own folder, which would fill the line."""
        title = self.session.work.title_of(call.call) or call.title
        setup = self.session.setup_of(call.seat)
        if setup and setup.folder:
            return title.removeprefix(f"cd {setup.folder} && ").replace(f"{setup.folder}/", "")
        return title

    def on_blur(self) -> None:
        self.select(None)
