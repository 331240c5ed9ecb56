"""Several agents' attempts at one task, side by side."""

from textual.strip import Strip

from coalition_tui.protocol.text import duration, plural
from coalition_tui.review.records import Summary
from coalition_tui.room.work_words import cost_words, token_words
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.style.drawing import BOLD, REVERSE, cut, does, joined, line
from coalition_tui.tui.work_text.review_lines import check_mark
from coalition_tui.tui.work_text.work_lines import added_and_removed

_LABELS = ("size", "check", "time", "cost")
_WIDEST_COLUMN = 26


class AttemptsPane(Pane):
    """A column for each attempt at the task that is under review. A click on one shows its work."""

    @property
    def attempts(self) -> list[Summary]:
        mate = self.view.review.mate
        summaries = self.session.projects.summaries
        shown = mate and summaries.get((mate.room, mate.id))
        if not (shown and shown.assignment and shown.assignment.is_one_of_several):
            return []
        here = [one for one in summaries.values() if one.room == shown.room]
        return [one for one in here if one.assignment and one.assignment.task == shown.assignment.task]

    def draw(self, width: int, height: int) -> list[Strip]:
        attempts = self.attempts
        if not (attempts and attempts[0].assignment):
            return []
        labels = [f"task {attempts[0].assignment.task}", *_LABELS]
        indent = 3 + len(labels[0])
        each = min(_WIDEST_COLUMN, (width - indent) // len(attempts))
        columns = [self._cells_of(one) for one in attempts]
        rows = []
        for at, label in enumerate(labels):
            cells = [cut(cells[at], each - 1).extend_cell_length(each) for cells in columns]
            rows.append(line((f" {label}".ljust(indent), self.ink.muted), *cells))
        return rows

    def _cells_of(self, summary: Summary) -> list[Strip]:
        ink = self.ink
        assignment = summary.assignment
        assert assignment is not None
        mate = self.view.review.mate
        name = self.session.colour_of(summary.agent, ink) + BOLD
        if mate and mate.id == summary.agent:
            name += REVERSE
        has_ended = assignment.turns > assignment.turns_before
        cells = [
            line((summary.agent, name)),
            joined(" ", [plural(summary.files, "file"), added_and_removed(summary.added, summary.removed, ink)]),
            line(check_mark(summary.check, ink) if summary.check else ("not checked", ink.muted)),
            line(duration(assignment.seconds * 1000) if has_ended else ("working", ink.accent)),
            joined(" · ", [cost_words(assignment.cost), token_words(assignment.tokens)])
            or line(("not told", ink.muted)),
        ]
        return [cell.apply_style(does("review_author", f"{summary.room} {summary.agent}")) for cell in cells]
