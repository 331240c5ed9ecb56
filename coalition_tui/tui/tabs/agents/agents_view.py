"""The Agents tab: the person's team in all rooms, beside the work of the one that is selected."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Container
from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.work import Teammate, WorkEntry
from coalition_tui.room.work_words import context_words, step_words, token_words
from coalition_tui.tui.panes.bars import WIDE
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.panes.small_list import SmallList
from coalition_tui.tui.session.work_log import WorkLog
from coalition_tui.tui.style.drawing import BLANK, BOLD, REVERSE, cut, does, joined, line, spread
from coalition_tui.tui.view import View
from coalition_tui.tui.work_text import agent_rows
from coalition_tui.tui.work_text.agent_rows import WorkRow
from coalition_tui.tui.work_text.work_lines import state_mark, state_text

_PARTS = {"turns": ("show_turns", "turns"), "edits": ("show_files", "files"), "log": ("show_log", "log")}
_NOTHING = {"turns": "It has done nothing yet.", "edits": "It has changed no file.", "log": "Its log is empty."}


class TeamList(SmallList[Teammate]):
    """The list of the person's agents."""

    SCOPES = ("agents", "moving")

    def items(self) -> Sequence[Teammate]:
        session = self.view.session
        return sorted(
            session.personal.team, key=lambda mate: (mate.room != session.room_id, mate.work.state == "stopped")
        )

    def identify(self, item: Teammate) -> tuple[str, str]:
        return item.room, item.id

    def labels(self) -> tuple[str, str]:
        return "Your agents", ""

    def draw_item(self, item: Teammate, width: int) -> list[Strip]:
        ink = self.view.ink
        colour = self.view.session.colour_of(item.id, ink)
        name = (item.id, colour + BOLD + (REVERSE if item == self.subject and not self.has_focus else None))
        top = joined(
            " ", [state_mark(item.work, ink) or " ", name, state_text(item.work, clock.now(), ink, is_yours=True)]
        )
        figures = [step_words(item.work), token_words(item.work.all_tokens), context_words(item.setup)]
        more = " · ".join(filter(None, [item.room, *figures]))
        if width >= 60:
            return [spread(top, line((more, ink.muted)), width)]
        return [cut(top, width), cut(line((f"  {more}", ink.muted)), width)]


class WorkPane(ListPane[WorkRow]):
    """The pane with one agent's work. It stays at the end until the reader moves."""

    SCOPES = ("work", "agents", "moving")

    def __init__(self, view: View, log: WorkLog) -> None:
        super().__init__(view, id="work")
        self._log = log
        self._work_rows: list[WorkRow] = []
        self._built_from: object = None
        self._subject: object = None
        self._follows = True

    def items(self) -> Sequence[WorkRow]:
        return self._work_rows

    def identify(self, item: WorkRow) -> tuple[object, int]:
        return item.key

    def draw_item(self, item: WorkRow, width: int) -> list[Strip]:
        return [item.strip]

    @property
    def subject(self) -> object:
        if self.selected:
            return self.selected.subject
        return None

    def select(self, key: object) -> None:
        self._follows = bool(self._work_rows) and key == self._work_rows[-1].key
        super().select(key)

    def scroll_lines(self, count: int) -> None:
        self._follows = False
        super().scroll_lines(count)

    def scroll_to_share(self, share: float) -> None:
        self._follows = share == 1
        super().scroll_to_share(share)

    def heading(self, width: int) -> list[Strip]:
        mate = self._log.mate
        if mate is None:
            return []
        ink = self.ink
        chips = [
            line(
                (f"{self.view.keymap.shown(name)} ", ink.accent + BOLD + does(name)),
                (f" {label} ", (ink.accent + REVERSE if part == self._log.part else ink.muted) + does(name)),
            )
            for part, (name, label) in _PARTS.items()
        ]
        plan = agent_rows.plan_rows(mate, width - 1, max(1, self.size.height // 4), ink)
        gap = [BLANK] if self.size.height > 16 else []
        return [*agent_rows.about(mate, width - 1, ink), *plan, *gap, cut(joined("  ", chips), width)]

    def settle(self, width: int, height: int) -> None:
        log = self._log
        entries = log.entries
        self.caption(f"{log.mate.id} · {log.mate.room}" if log.mate else "Work")
        self.EMPTY = "" if entries is None else _NOTHING[log.part]
        if log.mate is None:
            self.EMPTY = "You have no agent yet. Type /start to pick one."
        has_clock = any(entry.status == "started" for entry in entries or ())
        sources = (entries, log.orders, log.subject, width, self.ink, has_clock and clock.now()[:19])
        if sources != self._built_from:
            self._built_from = sources
            self._work_rows = self._rows_of(entries or [], width - 2)
        if log.subject != self._subject:
            self._subject = log.subject
            self._follows = True
        if self._follows and self._work_rows:
            self._cursor = self._work_rows[-1].key
            self._top = len(self._work_rows) - (height - len(self.heading(width - 1)))
        super().settle(width, height)

    def _rows_of(self, entries: list[WorkEntry], width: int) -> list[WorkRow]:
        mate = self._log.mate
        if self._log.part == "edits":
            return agent_rows.files(entries, mate.setup.folder if mate and mate.setup else "", width, self.ink)
        if self._log.part == "log":
            return agent_rows.log(entries, width, self.ink)
        return agent_rows.turns(entries, self._log.orders, width, self.ink)


class AgentsView(Container):
    """The layout of the Agents tab."""

    def __init__(self, view: View) -> None:
        super().__init__(id="agents-view")
        self.work_log = WorkLog(view.session)
        self.team = TeamList(view, id="team")
        self.work = WorkPane(view, self.work_log)

    def compose(self) -> ComposeResult:
        yield self.team
        yield self.work

    def show(self) -> None:
        is_wide = self.size.width >= WIDE
        self.set_class(is_wide, "wide")
        self.team.show()
        if is_wide:
            height = self.size.height
        else:
            height = 2 + max(1, min(self.team.line_count, self.size.height // 4))
        if self.team.outer_size.height != height:
            self.team.styles.height = height
        self.work_log.mate = self.team.subject
        self.work.show()
