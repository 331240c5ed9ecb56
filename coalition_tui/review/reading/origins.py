"""Which turn has made each hunk of a file."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from coalition_tui.review.journal import Turn
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import ChangedFile
from coalition_tui.workspace.hunks import Hunk, entries_at, hunks_between

_TURNS_LOOKED_AT = 12


class Origin(NamedTuple):
    """A turn, and the message that ordered it. That is 0 for words in private, or at the agent's own terminal."""

    turn: int
    order: int

    @classmethod
    def of(cls, turn: Turn) -> "Origin":
        return cls(turn.number, next(iter(turn.orders), 0))


def _changed_lines(hunks: Sequence[Hunk]) -> Counter[str]:
    return Counter(line.rstrip("\r") for hunk in hunks for line in hunk.lines if line[0] in "+-")


def origins_of(work: AgentWork, file: ChangedFile, hunks: Sequence[Hunk]) -> list[list[Origin]]:
    """For each hunk the turns whose lines it has, the one with the most first. A line counts for its latest turn."""
    unclaimed = [_changed_lines([hunk]) for hunk in hunks]
    shares: list[Counter[Origin]] = [Counter() for _ in hunks]
    for turn, lines in _changes_by_turn(work, file):
        for at, rest in enumerate(unclaimed):
            claimed = Counter({line: count for line, count in rest.items() if line in lines})
            is_more_than_blank_lines = any(line[1:].strip() for line in claimed)
            if claimed and (is_more_than_blank_lines or claimed == rest):
                shares[at][Origin.of(turn)] = sum(2 if line[0] == "+" else 1 for line in claimed.elements())
                unclaimed[at] = rest - claimed
    return [[origin for origin, _ in share.most_common()] for share in shares]


def _changes_by_turn(work: AgentWork, file: ChangedFile) -> list[tuple[Turn, Counter[str]]]:
    """Newest first."""
    git = work.store.git
    turns = work.journal.unlanded_turns()[::-1]
    if running := work.journal.open_turn:
        turns.insert(0, running.replace(after=work.snapshotter.take()))
    trees = [snapshot.tree for turn in turns for snapshot in (turn.before, turn.after) if snapshot]
    entries = entries_at(git, trees, file.path)
    if file.old_path:
        before_the_rename = entries_at(git, trees, file.old_path)
        entries = [new if new.exists else old for new, old in zip(entries, before_the_rename, strict=True)]
    changed = [one for one in zip(turns, entries[::2], entries[1::2], strict=True) if one[1] != one[2]]
    return [(turn, _changed_lines(hunks_between(git, old, new, 0))) for turn, old, new in changed[:_TURNS_LOOKED_AT]]
