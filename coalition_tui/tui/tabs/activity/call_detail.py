"""The inspector's second pane: the selected call, whole if it is yours."""

import json

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.panes.calls import mark, took
from coalition_tui.tui.panes.pane import TextPane
from coalition_tui.tui.panes.signals import NeedsRepaint
from coalition_tui.tui.session.inspected import Details, Inspected
from coalition_tui.tui.style.drawing import joined, line, shown_if, wrapped
from coalition_tui.tui.tabs.activity.call_list import CallList
from coalition_tui.tui.work_text.call_parts import CallPart, Row, drawn, parts_of, rows_of


class CallDetail(TextPane, can_focus=True):
    """The pane with the selected call."""

    SCOPES = ("activity", "moving")

    def __init__(self, listed: CallList, inspected: Inspected) -> None:
        super().__init__(listed.view, id="call-detail", classes="boxed")
        self.shows_frames = False
        self._listed = listed
        self._inspected = inspected
        self._heading: list[Strip] = []
        self._rows: list[Row] = []
        self._built_from: object = None
        self._shown: object = None
        self._top = 0

    @property
    def subject(self) -> Call | None:
        return self._inspected.call

    @property
    def _sought(self) -> str:
        return self._listed.calls.call_filter.grep or ""

    def settle(self, width: int, height: int) -> None:
        call = self._inspected.call
        details = self._inspected.details
        title = f"{self._listed.tag(call.seat)} · {one_line(call.tool)}" if call else "Call"
        self.caption(title)
        self._heading = self._about(call, details, width - 2) if call else []
        sources = (call and call.call, details, width, self.shows_frames)
        if sources != self._built_from:
            self._built_from = sources
            if call and details:
                self._rows = rows_of(self._parts(call, details), width - 2)
            else:
                self._rows = []
        shown = (call and call.call, self.shows_frames, self._sought, details is None)
        if shown != self._shown:
            self._shown = shown
            self._top = self._first_hit(height)
        self._top = max(0, min(self._top, self._total - height))

    @property
    def _total(self) -> int:
        return len(self._heading) + len(self._rows)

    def _first_hit(self, height: int) -> int:
        sought = self._sought.lower()
        hits = (at for at, row in enumerate(self._rows, len(self._heading)) if sought and sought in row.text.lower())
        hit = next(hits, 0)
        if hit < height:
            return 0
        return hit - height // 3

    def _about(self, call: Call, details: Details | None, width: int) -> list[Strip]:
        ink = self.ink
        usage = details and details.whole and details.whole.usage
        facts = [
            f"{clock.local(call.at):%d %b %H:%M:%S}",
            took(call, self._listed.calls.now) or "not timed",
            usage or shown_if(call.tokens, f"{call.tokens:,} tokens"),
            shown_if(call.repeats, f"the same call and result {call.repeats} times in a row"),
            "reported" if call.source == "reported" else "seen by the host",
        ]
        status = "running" if call.status == "started" else call.status
        rows = wrapped(width, mark(call, ink), f" {status}  ", joined(" · ", facts).apply_style(ink.muted))
        server, is_lent, _ = call.tool.removeprefix("mcp:").partition(".")
        if is_lent and call.source == "observed" and call.status == "failed":
            rows += wrapped(width, (f"What the server printed is in the host's logs/tools-{server}.log", ink.muted))
        if details and details.why_not_whole:
            rows += wrapped(width, (details.why_not_whole, ink.muted))
        return rows

    def _parts(self, call: Call, details: Details) -> list[CallPart]:
        whole = details.whole
        if whole and whole.frames and self.shows_frames:
            return [CallPart("Raw frames", "text", whole.frames)]
        public = (f"{name} = {_public_value(value)}" for name, value in call.args.items())
        parts = [CallPart("Arguments", "text", "\n".join(public)), CallPart("Result", "text", call.result or "")]
        events = CallPart("Events", "text", "\n".join(details.events))
        return [part for part in (*(parts_of(whole) if whole else parts), events) if part.text]

    def draw(self, width: int, height: int) -> list[Strip]:
        first = max(0, self._top - len(self._heading))
        rows = [drawn(row, self.ink, self._sought) for row in self._rows[first : first + height]]
        return [line(" ", row) for row in (*self._heading[self._top :], *rows)][:height]

    def extent(self) -> tuple[int, int, int]:
        return self._top, self.size.height, self._total

    def scroll_lines(self, count: int) -> None:
        self._top += count
        self.show()

    move = scroll_lines

    def page(self, direction: int) -> None:
        self.scroll_lines(direction * max(1, self.size.height - 2))

    def scroll_to_share(self, share: float) -> None:
        self._top = round(share * (self._total - self.size.height))
        self.show()

    def on_focus(self) -> None:
        self.post_message(NeedsRepaint())

    on_blur = on_focus


def _public_value(value: object) -> str:
    if value is None:
        return "not public"
    return json.dumps(value, ensure_ascii=False)
