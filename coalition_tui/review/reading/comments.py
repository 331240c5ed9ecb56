"""The person's comments on lines of the work, and what has become of those lines."""

import posixpath

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.shape import Shape
from coalition_tui.review.records import Comment, Comments
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.hunks import Hunk, entries_at, hunks_between, text_of

_LINES_SHOWN = 30
_LONGEST_QUOTED = 300


class PlacedComment(Shape):
    """A comment, and its lines as a later snapshot has them."""

    comment: Comment
    first: int
    last: int
    """Less than `first` if they are gone."""
    lines_now: list[str] | None = None
    """None if they are unchanged."""
    is_answered: bool = False
    """The agent has had a turn since it was sent."""

    @property
    def place(self) -> str:
        lines = self.first if self.last <= self.first else f"{self.first}-{self.last}"
        return f"{self.comment.path}:{lines}"

    @property
    def state(self) -> str:
        if self.comment.sent_after_turn is None:
            return "not sent" if self.lines_now != [] else "not sent, and its lines are gone"
        if self.lines_now == []:
            return "its lines are gone"
        if self.lines_now:
            return "its lines have changed"
        if self.is_answered:
            return "its lines are unchanged"
        return "sent"


def keep_comment(work: AgentWork, comment: Comment) -> None:
    """One with an id takes the place of the earlier. With no text, that is dropped."""
    with work.journal.editing(Comments) as kept:
        new_id = max((one.id for one in kept.comments), default=0) + 1
        comments = [one for one in kept.comments if one.id != comment.id]
        if comment.text.strip():
            shortened = [line[:_LONGEST_QUOTED] for line in comment.quoted[:_LINES_SHOWN]]
            comments.append(comment.replace(id=comment.id or new_id, quoted=shortened, sent_after_turn=None))
        work.journal.write(kept.replace(comments=sorted(comments, key=lambda one: (one.path, one.first))))


def comment_on_the_file(work: AgentWork, path: str, first: int, last: int, text: str) -> Comment:
    path = posixpath.normpath(path).removeprefix(f"{work.repository.top}/")
    if path.startswith(("/", "../")) or first > last:
        raise CoalitionError("invalid", "Give a path from the project's top, and the lower line number first.")
    snapshot = work.snapshotter.take().tree
    (entry,) = entries_at(work.store.git, [snapshot], path)
    if not entry.exists:
        raise CoalitionError("not_found", f"{work.agent}'s folder has no file {quoted(path)}.")
    lines = text_of(work.store.git, entry).removesuffix("\n").split("\n")
    if not 1 <= first <= last <= len(lines):
        raise CoalitionError("invalid", f"{quoted(path)} has the lines 1 to {len(lines):,}.")
    shown = [f" {line}" for line in lines[first - 1 : last]]
    return Comment(path=path, first=first, last=last, snapshot=snapshot, quoted=shown, text=text)


def placed_comments(work: AgentWork, snapshot: str) -> list[PlacedComment]:
    ended_turns = work.journal.progress.turns - bool(work.journal.open_turn)
    placed = []
    for comment in (work.journal.read(Comments) or Comments()).comments:
        is_answered = comment.sent_after_turn is not None and ended_turns > comment.sent_after_turn
        placed.append(_followed(work, comment, snapshot).replace(is_answered=is_answered))
    return placed


def _followed(work: AgentWork, comment: Comment, snapshot: str) -> PlacedComment:
    git = work.store.git
    unchanged = PlacedComment(comment=comment, first=comment.first, last=comment.last)
    if comment.snapshot == snapshot:
        return unchanged
    old, new = entries_at(git, [comment.snapshot, snapshot], comment.path)
    if old == new:
        return unchanged
    if not new.exists:
        return unchanged.replace(lines_now=[])
    first, last, has_changed = follow_lines(hunks_between(git, old, new, context=0), comment.first, comment.last)
    lines_now = text_of(git, new).split("\n")[first - 1 : last][:_LINES_SHOWN] if has_changed else None
    return PlacedComment(comment=comment, first=first, last=last, lines_now=lines_now)


def follow_lines(hunks: list[Hunk], first: int, last: int) -> tuple[int, int, bool]:
    """Where those lines are after hunks that have no context, and whether any of those has touched them."""
    new_first = first
    new_last = last
    has_changed = False
    for hunk in hunks:
        removed = sum(line[0] == "-" for line in hunk.lines)
        added = sum(line[0] == "+" for line in hunk.lines)
        end = hunk.old_start + removed
        # Lines that are put in just above or below are most often the answer.
        is_right_beside = not removed and first <= hunk.old_start <= last + 1
        if is_right_beside or (end > first and hunk.old_start <= last):
            has_changed = True
            new_first = min(new_first, hunk.new_start)
            new_last = hunk.new_start + added - 1 + max(0, last + 1 - end)
        elif end <= first:
            new_first += added - removed
            new_last += added - removed
    return new_first, new_last, has_changed
