"""Noticing an agent that goes in circles: the same call, with the same result, again and again."""

import re

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.commit_queue import CommitQueue
from coalition_tui.host.work_records import Circle

TIMES = 5
# Asking again until something changes is what these are for.
_POLL = re.compile(
    r"(?i)(?<![a-z])(?:poll|wait|sleep)|"
    r"read_(?:messages|table|instructions_first)|write_stdin|(?:Bash|Task)Output|read_background_output"
)


class LoopDetector:
    """The count is in memory, so only a circle's beginning and end cost a write."""

    def __init__(self, commits: CommitQueue) -> None:
        self._commits = commits
        self._last: dict[str, tuple[int | None, int]] = {}

    def note(self, room: str, agent: str, tool: str, whole: tuple[str, str] | None, turn: str = "") -> int:
        """`whole` is the call's arguments and result, if they are known. Returns the count in a loop, and else 0."""
        if _POLL.search(tool):
            return 0
        key = f"{room}/{agent}"
        sameness = hash((tool, whole, turn)) if whole else None
        last, times = self._last.get(key, (None, 0))
        was_circling = times >= TIMES or self._commits.records.get(Circle, key) is not None
        is_a_repeat = sameness is not None and sameness == last
        if is_a_repeat:
            times = times + 1
        else:
            times = 1
        self._last[key] = (sameness, times)

        def begin(batch: Batch) -> None:
            batch.put(key, Circle(tool=tool, since=batch.now))

        if times == TIMES:
            self._commits.write_soon(begin)
        elif times == 1 and was_circling:
            self._commits.write_soon(lambda batch: batch.remove(Circle, key))
        if times < TIMES:
            return 0
        return times
