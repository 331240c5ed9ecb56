"""The transcript: which rows are on screen, which message is selected, and selecting text with the mouse.

The view is anchored to a line of a message, not to an offset from the top. So no message has to be
rendered before it is seen, and loading or dropping messages elsewhere moves nothing.
"""

import re

from rich.cells import cell_len
from textual import events
from textual.geometry import Offset
from textual.selection import Selection
from textual.strip import Strip

from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.text import plural
from coalition_tui.protocol.views import Message
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.panes.signals import NeedsRepaint, ReactionHovered, RunAction, TextPressed
from coalition_tui.tui.style.drawing import REVERSE, line
from coalition_tui.tui.tabs.room import message_lines
from coalition_tui.tui.tabs.room.blocks import GUTTER, PENDING, Blocks, Row
from coalition_tui.tui.tabs.room.welcome import welcome
from coalition_tui.tui.view import View


def _text_y(row: Row) -> int:
    """A number for the row that keeps its order and does not change as the view scrolls."""
    return (row.seq << 20) + row.line + 16


class Transcript(Pane, can_focus=True):
    """The pane with the room's messages."""

    ALLOW_SELECT = True
    FOCUS_ON_CLICK = False  # Or the next words typed would be taken for keys such as `d`, which deletes.
    SCOPES = ("transcript", "moving")

    def __init__(self, view: View) -> None:
        self.is_pointed_at = False
        """Set while the mouse is on the reactions, so that an arriving message does not take the mark."""
        super().__init__(view, id="transcript", classes="boxed")
        self._loading = False
        self.reset()

    @property
    def follows_the_newest(self) -> bool:
        return self._anchor is None

    def reset(self) -> None:
        self._rows: list[Row] = []
        self._anchor: tuple[int, int] | None = None
        """The message and line at the top of the view. None follows the newest."""
        self._selected: int | None = None
        self._marked: int | None = None
        """The message that had the mark when the screen was last drawn."""
        self._blocks = Blocks(self.session, self.view.bugs)

    @property
    def has_chosen(self) -> bool:
        return self._selected is not None

    @property
    def selected(self) -> Message | None:
        """The message that keys and the reactions act on: the one that the person sees marked."""
        live = self.session.live
        if not (live and live.messages):
            return None
        return live.find(self._selected or self._marked or 0) or live.messages[-1]

    def settle(self, width: int, height: int) -> None:
        live = self.session.live
        blocks = self._blocks
        is_held = self.has_focus or self.is_pointed_at
        if live and live.messages and not is_held:
            self._marked = live.messages[-1].seq
        chosen = self.selected
        self._marked = chosen.seq if chosen else None
        blocks.begin(width, height, self.ink, self._marked if self.has_focus or self._selected else None, self._marked)
        was_shown = self._shows(self._marked)
        self._rows = self._lay_out(height) if blocks.messages else []
        if self._anchor is None and self._marked and not self._shows(self._marked):
            if is_held and was_shown:
                self._anchor = (self._marked, 0)
                self._rows = self._lay_out(height)
            elif self._selected:
                self._selected = self._marked = None
                self.settle(width, height)
                return
        if live:
            live.hold(self._anchor is not None)
        if live and live.arrived:
            arrived = f"↓ {plural(live.arrived, 'new message')}"
        else:
            arrived = "↓ newest"
        if live and live.author and live.author == self.session.focus:
            title = f"{live.author} and your orders · /focus all shows the room"
        elif live and live.author:
            title = f"Transcript · only {live.author} · /from shows all"
        else:
            title = "Transcript"
        self.caption(title, arrived if self._anchor else "")

    def draw(self, width: int, height: int) -> list[Strip]:
        strips = [row.strip for row in self._rows]
        return strips + welcome(self.view, width, height - len(strips), below=bool(strips))

    def _shows(self, seq: int | None) -> bool:
        return any(row.seq == seq for row in self._rows)

    def _lay_out(self, height: int) -> list[Row]:
        blocks = self._blocks
        live = self.session.live
        if self._anchor:
            first = last = blocks.index_of(self._anchor[0])
            rows = blocks.rows(first)
            start = self._anchor[1] - rows[0].line
            while start < 0 and first > 0:
                first -= 1
                earlier = blocks.rows(first)
                rows = earlier + rows
                start = start + len(earlier)
            start = max(0, start)
            while len(rows) <= start + height and last < len(blocks.messages) - 1:
                last += 1
                rows += blocks.rows(last)
            if len(rows) > start + height:
                return self._hold(rows[start : start + height])
        rows = []
        index = len(blocks.messages)
        while len(rows) < height and index > 0:
            index -= 1
            rows = blocks.rows(index) + rows
        self._anchor = None
        if live and live.more_after:
            return self._hold(rows[-height:])
        return rows[-height:]

    def _hold(self, rows: list[Row]) -> list[Row]:
        self._anchor = rows[0][:2]
        return rows

    def extent(self) -> tuple[int, int, int] | None:
        if not self._rows:
            return None
        first, last = (self._blocks.index_of(self._rows[at].seq) for at in (0, -1))
        return first, last - first + 1, len(self._blocks.messages)

    def scroll_lines(self, count: int) -> None:
        if not self._rows:
            return
        top = self._rows[0]
        self._note_as_shown()
        self._anchor = (top.seq, top.line + count)
        self.show()
        self._note_as_shown()
        if self._rows[0][:2] == top[:2]:
            self.post_message(RunAction("load_earlier" if count < 0 else "load_later", quiet=True))

    def _note_as_shown(self) -> None:
        """Keys can come faster than the app repaints, and each page has still been passed."""
        if live := self.session.live:
            self.session.reading.was_shown(self.on_screen(live.you))

    def scroll_to_share(self, share: float) -> None:
        if messages := self._blocks.messages:
            if share == 1:
                self._anchor = None
            else:
                self._anchor = (messages[round(share * (len(messages) - 1))].seq, -4)
            self.show()

    def page(self, direction: int) -> None:
        self.scroll_lines(direction * max(1, self.size.height - 2))
        shown = [row.seq for row in self._rows if row.seq < PENDING and row.line >= 0]
        if shown and self.has_focus and self._selected not in shown:
            self._selected = shown[0 if direction < 0 else -1]
            self.show()

    def move(self, step: int) -> None:
        live = self.session.live
        current = self.selected
        if not (live and current):
            return
        if self._runs_off(current.seq, step):
            self._selected = current.seq
            self.scroll_lines(step * 3)
        elif 0 <= (at := live.index_of(current.seq) + step) < len(live.messages):
            self.select(live.messages[at].seq)
        else:
            self.scroll_lines(step * 3)

    def _runs_off(self, seq: int, step: int) -> bool:
        """Whether the message goes on past the edge of the view, and must be read to its end first."""
        if not self._rows:
            return False
        edge = self._rows[0 if step < 0 else -1]
        if edge.seq != seq:
            return False
        if step < 0:
            return edge.line > 0
        return edge.line < self._blocks.rows(self._blocks.index_of(seq))[-1].line

    def select(self, seq: int | None) -> None:
        """Put the cursor on a loaded message, and scroll just enough to show it."""
        self._selected = seq
        if seq and self._rows:
            last = self._blocks.rows(self._blocks.index_of(seq))[-1].line
            height = self.size.height
            if (seq, 0) < self._rows[0][:2] or last >= height:
                self._anchor = (seq, 0)
            elif (seq, last) > self._rows[-1][:2]:
                self._anchor = (seq, last - height + 1)
        self.show()

    async def go_to(self, seq: int) -> None:
        """Show any message of the room with some of what came before it."""
        live = self.session.open_room
        live.holding = True
        if live.author and live.index_of(seq) == live.index_of(seq + 1):
            await live.show_only(None)
        await live.load_around(seq)
        self._selected = seq
        self._anchor = (seq, -max(2, self.size.height // 3))
        self.show()

    async def to_start(self) -> None:
        """To the top of what is loaded, and from there to the room's first message."""
        live = self.session.open_room
        before = self._rows[:1]
        if live.messages:
            self._selected = live.messages[0].seq
            self._anchor = (live.messages[0].seq, -8)
            self.show()
            if live.more_before and before and before[0][:2] == self._rows[0][:2]:
                await live.load_around(1)
                self._anchor = (live.messages[0].seq, -8)
                self.select(live.messages[0].seq)

    async def to_end(self) -> None:
        live = self.session.live
        if live and live.more_after:
            await live.load_newest()
        self._selected = self._marked = self._anchor = None
        self.show()

    async def load(self, *, earlier: bool) -> None:
        live = self.session.open_room
        if self._loading or not (live.more_before if earlier else live.more_after):
            return
        self._loading = True
        try:
            if earlier:
                await live.load_earlier()
            else:
                await live.load_later()
        finally:
            self._loading = False
        self.show()

    def _fold_in(self, message: Message) -> Row | None:
        if not self._rows:  # A key can come before the room is first drawn.
            return None
        rows = self._blocks.rows(self._blocks.index_of(message.seq))
        folds = [row for row in rows if message_lines.is_a_fold(row.strip)]
        return next((row for row in folds if row in self._rows), next(iter(folds), None))

    def is_expandable(self, message: Message) -> bool:
        return message.author.kind == "system" or message.seq in self._blocks.looks or bool(self._fold_in(message))

    def toggle_look(self, message: Message, look: message_lines.Look) -> None:
        """What has changed comes into view: the first new line, or else the message's heading."""
        looks = self._blocks.looks
        fold = self._fold_in(message) if look == "whole" else None
        if looks.pop(message.seq, None) not in (look, "source"):
            looks[message.seq] = look
        place = (message.seq, fold.line if fold else 0)
        upper_rows = [row[:2] for row in self._rows[: self.size.height // 2]]
        if fold or place not in upper_rows:
            self._anchor = upper_rows[0] if place in upper_rows else (place[0], place[1] - 2)
        self._selected = message.seq
        self.show()

    def on_screen(self, you: str) -> set[int]:
        """The messages that show. One that mentions the reader counts only if the mention does."""
        mention = re.compile(rf"(?i)[@＠](?:{re.escape(you)}|{EVERYONE})")
        shown = {row.seq for row in self._rows if row.seq < PENDING and row.line >= 0}
        with_a_mention = {row.seq for row in self._rows if row.line > 0 and mention.search(row.strip.text)}
        for seq in shown - with_a_mention:
            index = self._blocks.index_of(seq)
            is_for_you = {you, EVERYONE} & set(self._blocks.messages[index].mentions)
            if is_for_you and any(row.line > 0 and mention.search(row.strip.text) for row in self._blocks.rows(index)):
                shown.remove(seq)
        return shown

    def quoted_seqs(self) -> set[int]:
        """The messages that those on screen reply to."""
        shown = {row.seq for row in self._rows}
        return {message.reply_to for message in self._blocks.messages if message.reply_to and message.seq in shown}

    def on_click(self, event: events.Click) -> None:
        at = self.place_of(event, rows=len(self._rows))
        row = None if at is None else self._rows[at.y]
        if event.chain > 1:
            event.prevent_default()  # Textual would select all of the pane.
            if at is not None and row:
                self._select_text(row, at.x, whole_line=event.chain > 2)
        elif self.is_plain_click(event):
            if event.y == self.outer_size.height - 1:
                self.post_message(RunAction("to_newest"))
            elif row and row.seq < PENDING and row.line >= 0:
                self._selected = row.seq
        self.post_message(NeedsRepaint())

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.post_message(TextPressed())

    def _select_text(self, row: Row, x: int, *, whole_line: bool) -> None:
        for found in re.finditer(r".+" if whole_line else r"\S+", row.strip.text):
            start, end = _cells(row.strip, found.span())
            if start <= x < end:
                y = _text_y(row)
                self.screen.selections = {self: Selection(Offset(found.start(), y), Offset(found.end(), y))}
                self.post_message(RunAction("copy_selection"))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self.post_message(ReactionHovered(event.style.meta.get("reaction")))

    def on_focus(self) -> None:
        self.post_message(NeedsRepaint())

    def on_blur(self) -> None:
        self.post_message(NeedsRepaint())

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        if y >= len(self._rows):
            return strip
        row = self._rows[y]
        if self.text_selection and (span := self.text_selection.get_span(_text_y(row))):
            start, end = _cells(row.strip, span)
            strip = line(strip.crop(0, start), strip.crop(start, end).apply_style(REVERSE), strip.crop(end))
        if self.is_mouse_over:
            return strip.apply_offsets(0, _text_y(row))
        return strip

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        if not self._rows:
            return None
        # A drag that ends on the border or in empty space has a row number of the screen, not one of ours.
        ends = (selection.start, selection.end)
        selection = Selection(*(end if end and end.y >> 20 else None for end in ends))
        first = selection.start.y >> 20 if selection.start else self._rows[0].seq
        last = selection.end.y >> 20 if selection.end else self._rows[-1].seq
        lines = []
        for index in range(self._blocks.index_of(first), self._blocks.index_of(last) + 1):
            for row in self._blocks.rows(index):
                if span := selection.get_span(_text_y(row)):
                    lines.append(row.strip.crop(*_cells(row.strip, span)).text.rstrip())
        return "\n".join(lines), "\n"


def _cells(strip: Strip, span: tuple[int, int]) -> tuple[int, int]:
    """A selection's span, which counts characters, in cells and without the gutter."""
    start, end = (strip.cell_length if at < 0 else cell_len(strip.text[:at]) for at in span)
    return max(GUTTER, start), max(GUTTER, end)
