"""The pane with one file's diff: in one column, or side by side where there is room."""

from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from textual import events
from textual.strip import Strip

from coalition_tui.protocol.text import clean, one_line, plural
from coalition_tui.review import words
from coalition_tui.review.reading.comments import PlacedComment
from coalition_tui.tui.panes.pane import CursorPane
from coalition_tui.tui.session.file_diff import HEADING, FileDiff
from coalition_tui.tui.style.drawing import BLANK, BOLD, REVERSE, cut, does, line, spread, wrapped
from coalition_tui.tui.tabs.review.diff_text import DiffText
from coalition_tui.tui.view import View

_SIDE_BY_SIDE = 120
_NO_LINES = {
    "binary": "It is not text.",
    "submodule": "It is a submodule. A turn's changes list the files in it.",
    "uncopied": "It is too large or cannot be read, so it is listed and not copied.",
}


class DiffPane(CursorPane):
    """Only the rows in view are drawn. The cursor is a line's place in the file's diff."""

    SCOPES = ("diff", "review", "moving")

    def __init__(self, view: View) -> None:
        super().__init__(view, id="diff", classes="boxed")
        self.cursor = 0
        self.selection_start: int | None = None
        """Where a selection of lines has begun."""
        self.sought = ""
        self._comments: dict[int, list[PlacedComment]] = {}
        """By the line that they stand under."""
        self._comments_of: object = None
        self._top = 0
        """The line that stands first."""
        self._path = ""
        self._text: DiffText | None = None
        self._drawn: list[Strip] = []
        self._row_at: list[int] = []

    @property
    def diff(self) -> FileDiff | None:
        if self._text:
            return self._text.diff
        return None

    # A row is one line or, side by side, a pair of them. It may take several lines of the screen.

    @property
    def _has_two_sides(self) -> bool:
        file = self.diff and self.diff.file
        return bool(file and file.old.exists and file.new.exists and self.size.width >= _SIDE_BY_SIDE)

    @property
    def _row_count(self) -> int:
        if self.diff is None:
            return 0
        return len(self.diff.pairs if self._has_two_sides else self.diff.lines)

    def _row_of(self, at: int) -> int:
        if self.diff and self._has_two_sides:
            return self.diff.row_of.get(at, 0)
        return at

    def lines_in(self, row: int) -> list[int]:
        if self.diff and self._has_two_sides:
            return sorted({at for at in self.diff.pairs[row] if at is not None})
        return [row]

    def _line_in(self, row: int) -> int:
        if not self._row_count:
            return 0
        return self.lines_in(max(0, min(row, self._row_count - 1)))[-1]

    @property
    def _chosen_rows(self) -> range:
        first, last = sorted(
            self._row_of(at)
            for at in (self.cursor, self.cursor if self.selection_start is None else self.selection_start)
        )
        return range(first, last + 1)

    @property
    def chosen_lines(self) -> list[int]:
        """Those under the cursor or in the selection. On a hunk's heading, all that the hunk has changed."""
        diff = self.diff
        if not (diff and diff.lines):
            return []
        if self.selection_start is None and diff.lines[self.cursor].sign == HEADING:
            end = next((start for start in diff.hunk_starts if start > self.cursor), len(diff.lines))
            return [at for at in range(self.cursor, end) if diff.lines[at].sign in "+-"]
        places = sorted(at for row in self._chosen_rows for at in self.lines_in(row))
        return [at for at in places if diff.lines[at].sign in " +-"]

    @property
    def subject(self) -> PlacedComment | None:
        """The unsent comment under the cursor."""
        here = [placed for at in self.chosen_lines[-2:] for placed in self._comments.get(at, ())]
        return next((placed for placed in here if placed.comment.sent_after_turn is None), None)

    # Moving

    def move(self, step: int) -> None:
        self.go_to(self._line_in(self._row_of(self.cursor) + step))

    def page(self, direction: int) -> None:
        rows = direction * max(1, len(set(self._row_at)) - 2)
        self.scroll_lines(rows)
        self.move(rows)

    def go_to(self, at: int, *, near_the_top: bool = False) -> None:
        self.cursor = at
        row = self._row_of(at)
        if near_the_top and row not in self._row_at[: self.size.height // 2]:
            self._top = self._line_in(row - 1)
        elif self._row_count:
            first = max(self._row_of(self._top), self._first_row_above(row))
            self._top = self._line_in(min(row, first))
        self.show()

    def _first_row_above(self, row: int) -> int:
        """The highest that can stand first while this one is still in view."""
        width, space = self.size
        first = row + 1
        while first > 0 and (space := space - len(self._strips_of(first - 1, width - 1))) >= 0:
            first -= 1
        return min(first, row)

    def scroll_lines(self, count: int) -> None:
        if self._row_count:
            self._top = self._line_in(min(self._row_of(self._top) + count, self._first_row_above(self._row_count - 1)))
            self.show()

    def scroll_to_share(self, share: float) -> None:
        self.scroll_lines(round(share * self._row_count) - self._row_of(self._top))

    def extent(self) -> tuple[int, int, int]:
        return self._row_of(self._top), len(set(self._row_at)), self._row_count

    def on_click(self, event: events.Click) -> None:
        if at := self.place_of(event, rows=len(self._row_at)):
            self.go_to(self._line_in(self._row_at[at.y]))

    # Drawing

    def follow_the_review(self) -> None:
        """While a newer diff of the same file is loading, the older one stays."""
        review = self.view.review
        path = review.file.path if review.file else ""
        if path != self._path:
            self._path = path
            self._text = None
            self.cursor = 0
            self.selection_start = None
            self._top = 0
        diff = review.diff or self.diff
        if diff and (diff is not self.diff or (self._text and self._text.ink is not self.ink)):
            self._text = DiffText(diff, self.ink)
            self.cursor = min(self.cursor, max(0, len(diff.lines) - 1))
            self._top = min(self._top, self.cursor)
            self.selection_start = self.selection_start and min(self.selection_start, self.cursor)
        comments = [one for one in (review.state.comments if review.state else ()) if one.comment.path == path]
        if (diff, comments) != self._comments_of:
            self._comments_of = (diff, comments)
            self._comments = {}
            for placed in comments:
                if diff and (under := diff.place_under(placed)) is not None:
                    self._comments.setdefault(under, []).append(placed)

    def settle(self, width: int, height: int) -> None:
        self.follow_the_review()
        review = self.view.review
        title = words.name_of(review.file) if review.file else "Diff"
        self.caption(title[-max(1, width - 4) :], words.scope_of(review.changes) if review.changes else "")
        self._drawn = []
        self._row_at = []
        for row in range(self._row_of(self._top), self._row_count):
            if len(self._drawn) >= height:
                break
            strips = self._strips_of(row, width - 1)
            self._drawn += strips
            self._row_at += [row] * len(strips)

    def draw(self, width: int, height: int) -> list[Strip]:
        diff = self.diff
        if self._drawn or diff is None:
            return self._drawn
        remark = words.remark_on(diff.file)
        why = diff.problem or _NO_LINES.get(diff.file.kind, "No line of it has changed.")
        about = ", ".join(filter(None, [diff.file.status, remark])).capitalize()
        return [BLANK, *wrapped(width - 1, (f"{about}. {one_line(why)}", self.ink.muted), indent=2)]

    def _strips_of(self, row: int, width: int) -> list[Strip]:
        diff = self.diff
        assert diff is not None
        places = self.lines_in(row)
        if diff.lines[places[0]].sign == HEADING:
            strips = [self._heading(places[0], width - 1)]
        elif self._has_two_sides:
            half = (width - 2) // 2
            left, right = diff.pairs[row]
            sides = zip_longest(self._cell(left, half, ("old",)), self._cell(right, half, ("new",)), fillvalue=BLANK)
            strips = [line(one.extend_cell_length(half), ("│", self.ink.rule), other) for one, other in sides]
        else:
            strips = self._cell(row, width - 1, ("old", "new"))
        for placed in (placed for at in places for placed in self._comments.get(at, ())):
            strips += self._comment_strips(placed, width - 1)
        mark = line(("›", self.ink.accent + BOLD) if self.cursor in places else " ")
        return [line(mark if not number else " ", strip) for number, strip in enumerate(strips)]

    def _comment_strips(self, placed: PlacedComment, width: int) -> list[Strip]:
        """Where its lines have changed, they stand as they are now above it, so it shows how they were."""
        ink = self.ink
        was = [text[1:] for text in placed.comment.quoted if text[0] != "-"] if placed.lines_now is not None else []
        rows = [cut(line((f"was {clean(text.rstrip()).expandtabs(4)}", ink.muted)), width - 8) for text in was[:4]]
        said = [("you: ", ink.human + BOLD), (clean(placed.comment.text), ink.human), (f"  {placed.state}", ink.muted)]
        return [line(("      ┃ ", ink.human), row) for row in (*rows, *wrapped(width - 8, *said))]

    def _heading(self, at: int, width: int) -> Strip:
        assert self.diff is not None
        heading = self.diff.lines[at]
        place = line((f"┄┄ {heading.new} ", self.ink.accent), (one_line(heading.text, 200), self.ink.muted))
        origin = line(("not from one of its turns", self.ink.muted))
        if origins := self.diff.origins_at(at):
            more = f" and {plural(len(origins) - 1, 'more turn')}" if origins[1:] else ""
            origin = cut(line(self.view.review.order_of(origins[0]), (more, self.ink.muted)), width * 2 // 3)
            origin = origin.apply_style(self.ink.agent + does("show_turn", str(origins[0].turn)))
        return spread(place, origin, width).apply_style(self.ink.surface)

    def _cell(self, at: int | None, width: int, sides: tuple[str, ...]) -> list[Strip]:
        """One line with its numbers, broken to that width."""
        if at is None or self._text is None:
            return []
        diff = self._text.diff
        shown = diff.lines[at]
        is_the_cursor = self.has_focus and self._row_of(at) in self._chosen_rows
        numbers = " ".join(f"{getattr(shown, side) or '':>{diff.digits}}" for side in sides)
        sign_style = {"+": self.ink.success, "-": self.ink.error}.get(shown.sign, self.ink.muted)
        number_style = self.ink.accent + REVERSE if is_the_cursor else self.ink.muted
        gutter = line((numbers, number_style), (f" {shown.sign} ", sign_style))
        goes_on = line((f"{'↪ ':>{gutter.cell_length}}", self.ink.muted))
        pieces = _broken(self._text.strip(at, self.sought), max(4, width - gutter.cell_length))
        strips = [line(goes_on if number else gutter, piece) for number, piece in enumerate(pieces)]
        if shown.sign in "+-":
            return [
                strip.extend_cell_length(width).apply_style(self.ink.changed_lines[shown.sign][0]) for strip in strips
            ]
        return strips


def _broken(strip: Strip, width: int) -> list[Strip]:
    if strip.cell_length <= width:
        return [strip]
    pieces = []
    start = 0
    for text in chop_cells(strip.text, width):
        pieces.append(strip.crop(start, start + cell_len(text)))
        start += cell_len(text)
    return pieces
