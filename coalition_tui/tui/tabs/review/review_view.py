"""The Review tab's layout: the agents in a line, one's files, and the diff of one of those."""

from collections.abc import Awaitable, Callable

from textual.app import ComposeResult
from textual.containers import Container
from textual.strip import Strip

from coalition_tui.protocol.work import Teammate
from coalition_tui.review import words
from coalition_tui.tui.panes.bars import WIDE
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.session.outputs import Output
from coalition_tui.tui.style.drawing import BOLD, REVERSE, Part, does, joined, line, spread
from coalition_tui.tui.tabs.review.attempts import AttemptsPane
from coalition_tui.tui.tabs.review.diff_pane import DiffPane
from coalition_tui.tui.tabs.review.file_list import FileList
from coalition_tui.tui.tabs.room.output_rows import rows_of
from coalition_tui.tui.view import View
from coalition_tui.tui.work_text.review_lines import summary_parts

_ATTEMPTS_HEIGHT = 5


class AuthorBar(Pane):
    """The line with the agents that have work to review."""

    def draw(self, width: int, height: int) -> list[Strip]:
        review = self.view.review
        right = line()
        if review.changes:
            click = does("pick_scope")
            key = (self.view.keymap.shown("pick_scope"), self.ink.accent + BOLD + click)
            right = line(key, (f" {words.scope_of(review.changes)} ", self.ink.muted + click))
        team = review.team
        chips = [self._chip(mate) for mate in team]
        shown = team.index(review.mate) if review.mate in team else 0
        while shown and joined("  ", chips[: shown + 1]).cell_length > width - right.cell_length - 2:
            del chips[0]
            shown -= 1
        return [spread(line(" ", joined("  ", chips)), right, width)]

    def _chip(self, mate: Teammate) -> Strip:
        ink = self.ink
        name = mate.id if mate.room == self.session.room_id else f"{mate.id} in {mate.room}"
        style = self.session.colour_of(mate.id, ink) + BOLD
        if mate == self.view.review.mate:
            style += REVERSE
        summary = self.session.projects.summaries.get((mate.room, mate.id))
        parts: list[Part] = [(f" {name} ", style), *summary_parts(summary, ink)[: 3 if self.size.width >= WIDE else 1]]
        return joined(" ", parts).apply_style(does("review_author", f"{mate.room} {mate.id}"))


class OutputPane(Pane):
    """The last lines of the agent's check or landing, while that runs or if it has failed."""

    @property
    def output(self) -> Output | None:
        mate = self.view.review.mate
        outputs = [one for one in self.session.outputs.all if mate and one.room == mate.room and one.lines]
        last = next((one for one in reversed(outputs) if mate and one.title.endswith(f" {mate.id}")), None)
        summary = self.view.review.state and self.view.review.state.summary
        has_failed = last and last.status == "failed" and summary and summary.check == "failed"
        if last and (has_failed or not last.ended):
            return last
        return None

    def draw(self, width: int, height: int) -> list[Strip]:
        if self.output is None:
            return []
        heading, *last = rows_of(self.output, width - 1, self.ink)
        return [line(" ", row) for row in (heading, *last[1 - height :])]


class ReviewView(Container):
    """The layout of the Review tab."""

    def __init__(self, view: View) -> None:
        super().__init__(id="review-view")
        self.review = view.review
        self.authors = AuthorBar(view, id="authors")
        self.attempts = AttemptsPane(view, id="attempts")
        self.files = FileList(view)
        self.diff = DiffPane(view)
        self.output = OutputPane(view, id="review-output")
        self.review.on_change = self.files.on_select = self.show

    def compose(self) -> ComposeResult:
        yield self.authors
        yield self.attempts
        yield Container(self.files, self.diff, id="review-panes")
        yield self.output

    def show(self) -> None:
        width, height = self.size
        if not (self.display and height):
            return
        is_wide = width >= WIDE
        self.set_class(is_wide, "wide")
        self.files.follow_the_review()
        output = self.output.output
        output_height = min(1 + len(output.lines), 7, height // 4) if output else 0
        self.output.display = bool(output_height)
        if output_height and self.output.size.height != output_height:
            self.output.styles.height = output_height
        self.attempts.display = bool(self.attempts.attempts)
        files_height = height - 1 - output_height - _ATTEMPTS_HEIGHT * self.attempts.display
        if not is_wide:
            files_height = 2 + min(self.files.lines_wanted(width - 3), max(2, height // 3 - 1))
        if self.files.outer_size.height != files_height:
            self.files.styles.height = files_height
        for pane in (self.authors, self.attempts, self.files, self.diff, self.output):
            pane.show()
        if self.review.is_stale:
            self.run_worker(self._show_after(self.review.refresh), exit_on_error=False)
        if self.review.lacks_its_diff:
            self.run_worker(self._show_after(self.review.load_diff), exit_on_error=False)

    async def _show_after(self, load: Callable[[], Awaitable[None]]) -> None:
        """The person waits for this, so it does not wait for the app's next repaint."""
        try:
            await load()
        except Exception as error:
            self.review.problem = f"That failed because of {self.files.view.bugs.note(error)}"
            self.files.show()
        else:
            self.show()

    def on_resize(self) -> None:
        self.show()
