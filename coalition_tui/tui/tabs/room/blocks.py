"""The transcript as a sequence of blocks of rows, one for each message, made only when asked for."""

from bisect import bisect_left
from typing import NamedTuple

from textual.cache import LRUCache
from textual.strip import Strip

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.events import Author
from coalition_tui.protocol.text import clean
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import WorkEntry
from coalition_tui.room.receipts import Stages, receipts
from coalition_tui.tui.bugs import BugLog
from coalition_tui.tui.session.outbox import Pending
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.style.drawing import BLANK, BOLD, ITALIC, cut, does, line, rule, shown_if, spread, wrapped
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.tabs.room import message_lines as look
from coalition_tui.tui.tabs.room.live_turns import live_turns
from coalition_tui.tui.tabs.room.output_rows import output_rows
from coalition_tui.tui.work_text.work_lines import outcome_row

GUTTER = 3
# Pending messages have no seq yet. They borrow one above every real one.
PENDING = limits.SEQ_MAX
# The live turns come last, as one block.
_LIVE = 2 * PENDING


class Row(NamedTuple):
    """The place of one row.

    `line` counts from the message's heading, so separators above it are negative and do not shift it.
    """

    seq: int
    line: int
    strip: Strip


class Blocks:
    """The transcript's rows, by message."""

    def __init__(self, session: Session, bugs: BugLog) -> None:
        self.looks: dict[int, look.Look] = {}
        """The messages that are unfolded, or show their source."""
        self.messages: list[Message] = []
        self._session = session
        self._bugs = bugs
        self._live_turns: list[Strip] = []
        self._cache: LRUCache[int, tuple[object, list[Row]]] = LRUCache(150)

    def begin(self, width: int, height: int, ink: Ink, selected: int | None, marked: int | None) -> None:
        """Take the state for one repaint. `marked` is the message that the reactions bar shows."""
        self._marked = marked
        self._width = width
        self._ink = ink
        self._selected = selected
        session = self._session
        live = self._session.live
        pending = session.outbox.shown_in(session.room_id, live.room.seq if live else 0)
        self.messages = [*(live.messages if live else ())]
        if not (live and live.more_after):
            self.messages += map(self._as_message, pending)
            below = [live_turns(session, self.text_width, height, ink), output_rows(session, self.text_width, ink)]
            self._live_turns = [row for rows in below if rows for row in (BLANK, *rows)][1:]
            if self._live_turns:
                self.messages.append(Message.model_construct(seq=_LIVE, reply_to=None))

    def _as_message(self, pending: Pending) -> Message:
        me = self._session.me
        host = self._session.host
        author = host.you if host else Author(id="you", name="you", kind="human")
        if me:
            author = me.author
        return Message(
            seq=PENDING + pending.number, at=pending.at, author=author, text=pending.text, reply_to=pending.reply_to
        )

    def index_of(self, seq: int) -> int:
        return min(bisect_left(self.messages, seq, key=lambda message: message.seq), len(self.messages) - 1)

    def rows(self, index: int) -> list[Row]:
        message = self.messages[index]
        live = self._session.live
        if message.seq == _LIVE:
            rows = [Row(_LIVE, at, line(" " * GUTTER, strip)) for at, strip in enumerate(self._live_turns)]
            return [Row(_LIVE, -1, BLANK), *rows]
        above = self._above(index)
        rows = [Row(message.seq, at - len(above), strip) for at, strip in enumerate(above)] + self._body(index)
        if live and live.more_after and index == len(self.messages) - 1:
            button = self._button("load later messages", "load_later")
            rows += [Row(message.seq, rows[-1].line + 1, BLANK), Row(message.seq, rows[-1].line + 2, button)]
        return rows

    def _button(self, label: str, action: str) -> Strip:
        return line(" " * max(0, (self._width - len(label)) // 2), (label, self._ink.accent + BOLD + does(action)))

    def _above(self, index: int) -> list[Strip]:
        message = self.messages[index]
        live = self._session.live
        ink = self._ink
        day = clock.local(message.at)
        strips = [BLANK] if index else []
        if index == 0 and live and live.more_before:
            strips.append(self._button("load earlier messages", "load_earlier"))
        if index == 0 or clock.local(self.messages[index - 1].at).date() != day.date():
            strips.append(line(" ", rule(f"{day:%A} {day.day} {day:%B %Y}", self._width - 2, ink.muted, ink.rule)))
        if live and message.seq == live.first_unread:
            strips.append(line(" ", rule("new", self._width - 2, ink.error + BOLD, ink.error)))
        return strips

    def _body(self, index: int) -> list[Row]:
        message = self.messages[index]
        live = self._session.live
        is_real = live is not None and message.seq < PENDING
        if live and is_real and message.is_steering:
            stages = receipts(live.room, live.delivered, live.work, message)
        else:
            stages = {}
        if live and message.reply_to:
            parent = live.find(message.reply_to)
        else:
            parent = None
        member = live and live.room.member(message.author.id)
        label = member.label if member else "agent"
        follows_its_parent = index > 0 and self.messages[index - 1].seq == message.reply_to
        selected = message.seq == self._selected
        opened = self.looks.get(message.seq)
        marked = message.seq == self._marked
        outcomes = self._session.work.outcomes_under(message) if is_real else []
        outcomes = [one for one in outcomes if one.outcome and (one.outcome.files or one.outcome.calls)]
        looks = (selected, marked, opened, follows_its_parent, self._width, self._ink)
        moment = (message, outcomes, stages, parent, label, looks)
        cached = self._cache.get(message.seq)
        if cached is None or cached[0] != moment:
            try:
                strips = self._lines(message, label, parent, stages, selected=selected, quotes=not follows_its_parent)
                strips = [*strips, *(self._outcome_line(message, entry) for entry in outcomes)]
            except Exception as error:
                problem = f"A message of {message.author.id}, shown as typed because of {self._bugs.note(error)}"
                strips = wrapped(self.text_width, (problem, self._ink.error), "\n", clean(message.text))
            rows = [
                Row(message.seq, at, self._gutter(strip, message, marked and not at)) for at, strip in enumerate(strips)
            ]
            cached = self._cache[message.seq] = (moment, rows)
        return cached[1]

    def _outcome_line(self, message: Message, entry: WorkEntry) -> Strip:
        ink = self._ink
        whose = shown_if(entry.agent != message.author.id, (f"{entry.agent}: ", ink.muted))
        return cut(line(("┊ ", ink.muted), whose, outcome_row(entry, ink)), self.text_width)

    def _lines(
        self, message: Message, label: str, parent: Message | None, stages: Stages, *, selected: bool, quotes: bool
    ) -> list[Strip]:
        ink = self._ink
        width = self.text_width
        below = look.footer(message, stages, width, ink, in_full=selected)
        if message.author.kind == "system":
            return look.system_lines(message, width, ink, whole=message.seq in self.looks) + below
        shows_an_edit = message.edited and not message.deleted
        if shows_an_edit:
            note = "edited"
        else:
            note = ""
        how = self.looks.get(message.seq, "folded")
        if message.seq >= PENDING:
            note = "pending"
        elif how == "source":
            note = f"{note}  source".strip()
        if message.author.kind == "agent":
            colour = self._session.colour_of(message.author.id, ink)
        else:
            colour = ink.human
        top = [
            spread(look.heading(message, label, note, colour, ink), cut(look.arrival(stages, ink), width // 2), width)
        ]
        if message.deleted:
            return [*top, line(("(deleted)", ink.muted + ITALIC))]
        if message.reply_to and quotes:
            top.append(look.quote(message.reply_to, parent, width, ink))
        you = self._session.live.you if self._session.live else ""
        return (
            top + look.with_mentions(look.body(message.text, how, width, ink, you), message.mentions, you, ink) + below
        )

    @property
    def text_width(self) -> int:
        return max(8, self._width - GUTTER - 1)

    def _gutter(self, strip: Strip, message: Message, marked: bool) -> Strip:
        ink = self._ink
        is_steering = message.author.kind == "human"
        bar_style = ink.muted if message.seq >= PENDING else ink.human
        bar = ("▌", bar_style) if is_steering else " "
        strip = line(("›", ink.accent + BOLD) if marked else " ", bar, " ", strip)
        if message.seq == self._selected:
            return strip.extend_cell_length(self._width - 1).apply_style(ink.selected)
        return strip
