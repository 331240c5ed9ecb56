"""One file's diff as a list of lines, with each removed line paired to the one that took its place."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, zip_longest

from coalition_tui.review.reading.comments import PlacedComment
from coalition_tui.review.reading.origins import Origin
from coalition_tui.workspace.changes import ChangedFile
from coalition_tui.workspace.hunks import Hunk, Line

HEADING = "@"
"""The sign of the line that begins a hunk."""
Pair = tuple[int | None, int | None]
"""The lines on the left and on the right of one row, by their place in the list."""


class FileDiff:
    """The lines of all hunks of a file."""

    def __init__(self, file: ChangedFile, hunks: Sequence[Hunk], origins: Sequence[list[Origin]] = ()) -> None:
        self.file = file
        self.problem = ""
        self.origins = origins
        """For each hunk."""
        self.lines: list[Line] = []
        self.hunk_starts: list[int] = []
        for hunk in hunks:
            self.hunk_starts.append(len(self.lines))
            self.lines.append(Line(HEADING, hunk.heading, hunk.old_start, hunk.new_start))
            self.lines += hunk.numbered()
        self.pairs = self._side_by_side()
        self.partners = {one: other for pair in self.pairs if None not in pair for one, other in (pair, pair[::-1])}

    def _side_by_side(self) -> list[Pair]:
        pairs: list[Pair] = []
        for is_changed, run in groupby(range(len(self.lines)), key=lambda at: self.lines[at].sign in "+-\\"):
            places = list(run)
            if is_changed:
                removed = [at for at in places if self._side_of(at) == "-"]
                added = [at for at in places if self._side_of(at) != "-"]
                pairs += zip_longest(removed, added)
            else:
                pairs += ((at, at) for at in places)
        return pairs

    def _side_of(self, at: int) -> str:
        """Git's remark on a missing line break belongs to the line before it."""
        if self.lines[at].sign == "\\":
            return self.lines[at - 1].sign
        return self.lines[at].sign

    @cached_property
    def row_of(self) -> dict[int, int]:
        """For each line, its row when the sides stand next to each other."""
        return {at: row for row, pair in enumerate(self.pairs) for at in pair if at is not None}

    @cached_property
    def digits(self) -> int:
        return max(2, len(str(max((max(line.old, line.new) for line in self.lines[-3:]), default=0))))

    def origins_at(self, at: int) -> list[Origin]:
        hunk = bisect_right(self.hunk_starts, at) - 1
        if 0 <= hunk < len(self.origins):
            return self.origins[hunk]
        return []

    def position_of(self, at: int) -> int:
        """A line's number in the new file. For a removed one, that of the line which follows it there."""
        above = next(place for place in range(at, -1, -1) if self.lines[place].new)
        is_after_it = above != at and self.lines[above].sign != HEADING
        return self.lines[above].new + is_after_it

    def place_of(self, number: int, sign: str = "+") -> int | None:
        """Of the line with that number in the new file or, for the sign `-`, in the old."""
        side = "old" if sign == "-" else "new"
        fitting = (at for at, line in enumerate(self.lines) if getattr(line, side) == number and line.sign != HEADING)
        return next(fitting, None)

    def place_under(self, placed: PlacedComment) -> int | None:
        """The line below which a comment stands. None if its lines are in no hunk."""
        at = self.place_of(max(placed.first, placed.last))
        is_on_removed_lines = all(line.startswith("-") for line in placed.comment.quoted)
        if not is_on_removed_lines:
            return at
        above = len(self.lines) if at is None else at
        last_removed = (place for place in range(above - 1, -1, -1) if self.lines[place].sign == "-")
        return next((place for place in last_removed if self.position_of(place) == placed.last), at)
