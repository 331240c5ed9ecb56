"""The pane with an agent's changed files and, for one turn, its calls."""

from collections.abc import Callable, Hashable, Sequence

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.protocol.work import WorkEntry
from coalition_tui.review import words
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.style.drawing import BOLD, line, spread, wrapped
from coalition_tui.tui.view import View
from coalition_tui.tui.work_text.work_lines import added_and_removed, call_row
from coalition_tui.workspace.changes import ChangedFile

Item = ChangedFile | WorkEntry | str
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
        return None

    def select(self, key: Hashable | None) -> None:
        super().select(key)
        self.on_select()

    def select_file(self, path: str) -> None:
        self.select(("file", path))

    def heading(self, width: int) -> list[Strip]:
        changes = self.view.review.changes
        if changes is None:
            return []
        rows = [row for text in words.remarks_on(changes) for row in wrapped(width - 1, (text, self.ink.warning))]
        return rows[: max(1, self.size.height // 2)]

    def lines_wanted(self, width: int) -> int:
        return len(self.heading(width)) + max(2, len(self._items))

    def follow_the_review(self) -> None:
        review = self.view.review
        changes = review.changes
        if (id(changes), review.calls) != self._built_from:
            self._built_from = (id(changes), review.calls)
            self._items = list(changes.files) if changes else []
            if review.calls:
                self._items += [plural(len(review.calls), "call"), *review.calls]
        subject = (review.mate and (review.mate.room, review.mate.id), review.which)
        if subject != self._subject:
            self._subject = subject
            self._cursor = None
            self._top = 0
        selected = self.selected
        if isinstance(selected, ChangedFile):
            review.file = selected
        elif not (changes and changes.files):
            review.file = None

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
        styles = {"added": ink.success, "deleted": ink.error, "renamed": ink.accent}
        letter = (words.STATUS_LETTERS[item.status], styles.get(item.status, ink.muted))
        counts = added_and_removed(item.added, item.removed, ink) or line((words.remark_on(item)[:12], ink.muted))
        space = width - counts.cell_length - 3
        name = words.shown_path(item.path)
        if len(name) > space:  # Its end tells more than its start.
            name = f"…{name[-max(1, space - 1) :]}"
        return [spread(line(letter, " ", name), counts, width)]
