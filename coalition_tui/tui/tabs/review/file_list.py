"""The pane with an agent's changed files and, for one turn, its calls."""

from collections.abc import Callable, Hashable, Sequence

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line, plural, shown_path
from coalition_tui.protocol.work import WorkEntry
from coalition_tui.review import words
from coalition_tui.review.reading.comments import PlacedComment
from coalition_tui.review.reading.review_state import ReviewState
from coalition_tui.review.records import Finding
from coalition_tui.tui.panes.bars import WIDE
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.style.drawing import BLANK, BOLD, cut, line, packed, spread
from coalition_tui.tui.tabs.review.standing import standing_rows
from coalition_tui.tui.view import View
from coalition_tui.tui.work_text.work_lines import added_and_removed, call_row
from coalition_tui.workspace.changes import ChangedFile

Item = ChangedFile | PlacedComment | Finding | WorkEntry | str
"""A text is a heading."""


class FileList(ListPane[Item]):
    """The list whose file the diff pane shows."""

    SCOPES = ("files", "review", "moving")
    KEEPS_ITS_CURSOR = True

    def __init__(self, view: View) -> None:
        super().__init__(view, id="files")
        self.on_select: Callable[[], None] = lambda: None
        self._items: list[Item] = []
        self._built_from: object = None
        self._subject: object = None

    def items(self) -> Sequence[Item]:
        return self._items

    def identify(self, item: Item) -> tuple[str, str] | None:
        if isinstance(item, ChangedFile):
            return "file", item.path
        if isinstance(item, WorkEntry):
            return "call", item.id
        if isinstance(item, PlacedComment):
            return "comment", str(item.comment.id)
        if isinstance(item, Finding):
            return "finding", item.reviewer
        return None

    def select(self, key: Hashable | None) -> None:
        super().select(key)
        self.on_select()

    def select_file(self, path: str) -> None:
        self.select(("file", path))

    def heading(self, width: int) -> list[Strip]:
        state = self.view.review.state
        if state is None:
            return []
        is_narrow = self.screen.size.width < WIDE
        rows = packed(width - 1, "   " if is_narrow else " " * width, standing_rows(state, self.view))
        if is_narrow:  # The pane is as high as this asks for, up to a third of the screen.
            return rows[:3]
        return [*rows[: self.size.height // 2], BLANK] if rows else []

    def lines_wanted(self, width: int) -> int:
        return len(self.heading(width)) + max(2, len(self._items))

    def follow_the_review(self) -> None:
        review = self.view.review
        changes = review.changes
        if (review.state, review.calls) != self._built_from:
            self._built_from = (review.state, review.calls)
            self._items = _items_of(review.state, review.calls)
        subject = (review.mate and (review.mate.room, review.mate.id), review.scope)
        if subject != self._subject:
            self._subject = subject
            self._cursor = None
            self._top = 0
        selected = self.selected
        if isinstance(selected, ChangedFile):
            review.file = selected
        else:
            path = selected.comment.path if isinstance(selected, PlacedComment) else review.file and review.file.path
            review.file = next((file for file in (changes.files if changes else ()) if file.path == path), None)

    def settle(self, width: int, height: int) -> None:
        self.follow_the_review()
        review = self.view.review
        changes = review.changes
        title = review.mate.id if review.mate else "Files"
        if changes and changes.has_worktree:
            title = f"{changes.agent} → {one_line(changes.base, 40)}"
        self.caption(title, words.size_of(changes.files) if changes and changes.files else "")
        self.EMPTY = one_line(review.problem) or self._why_empty()
        super().settle(width, height)

    def _why_empty(self) -> str:
        review = self.view.review
        if review.mate is None:
            return "None of your agents works in a git repository yet. /start brings one in."
        if review.changes is None:
            return ""
        if review.changes.turn:
            return "This turn changed no file."
        return "It has no work to review."

    def draw_item(self, item: Item, width: int) -> list[Strip]:
        ink = self.ink
        if isinstance(item, str):
            return [line((item, ink.accent + BOLD))]
        if isinstance(item, WorkEntry):
            return [call_row(item, clock.now(), width, ink)]
        if isinstance(item, Finding):
            return [cut(line((f"{item.reviewer}: ", BOLD), one_line(item.text, 200)), width)]
        if isinstance(item, PlacedComment):
            place = shown_path(item.place.rpartition("/")[2])
            text = line(("┃ ", ink.human), (f"{place} ", ink.muted), one_line(item.comment.text, 200))
            last_word = "" if item.comment.sent_after_turn is None else item.state.split()[-1]
            return [spread(text, line((last_word, ink.muted)), width)]
        return [self._file_row(item, width)]

    def _file_row(self, item: ChangedFile, width: int) -> Strip:
        ink = self.ink
        state = self.view.review.state
        styles = {"added": ink.success, "deleted": ink.error, "renamed": ink.accent}
        letter = (words.STATUS_LETTERS[item.status], styles.get(item.status, ink.muted))
        if state and item.path in state.seen_files:
            letter = ("✓", ink.success)
        counts = added_and_removed(item.added, item.removed, ink) or line((words.remark_on(item)[:12], ink.muted))
        space = width - counts.cell_length - 3
        name = shown_path(item.path)
        if len(name) > space:  # Its end tells more than its start.
            name = f"…{name[-max(1, space - 1) :]}"
        return spread(line(letter, " ", name), counts, width)


def _items_of(state: ReviewState | None, calls: list[WorkEntry]) -> list[Item]:
    if state is None:
        return []
    items: list[Item] = [*state.changes.files]
    sections: dict[str, Sequence[Item]] = {"comment": state.comments, "review": state.findings, "call": calls}
    for noun, section in sections.items():
        if section:
            items += [plural(len(section), noun), *section]
    return items
