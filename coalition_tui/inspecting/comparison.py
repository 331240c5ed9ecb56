"""Two runs side by side: where their calls first part, and what changed in time, tokens and results."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from coalition_tui.connection.room import RoomClient
from coalition_tui.inspecting.differences import differences
from coalition_tui.inspecting.runs import Run, load_wholes
from coalition_tui.protocol.activity import OF_A_MODEL, Call
from coalition_tui.protocol.text import clean, duration, one_line

_MOST_DIFF_LINES = 40


class Section(NamedTuple):
    """One titled part of a comparison. Its lines are marked as a diff's are."""

    title: str
    lines: list[str]


class _Pair(NamedTuple):
    """A call of each run that stand for each other. One of them may be missing."""

    first: Call | None
    second: Call | None
    changes: dict[str, list[str]]

    @property
    def differs(self) -> bool:
        return not (self.first and self.second) or bool(self.changes)


async def compare(room: RoomClient, first: Run, second: Run) -> list[Section]:
    for run in (first, second):
        await load_wholes(room, run)
    pairs = list(_pairs(first, second))
    return [
        Section("Runs", [f"- {first.name}", f"+ {second.name}"]),
        Section("Totals", list(_totals(first, second))),
        _parting(pairs, are_whole=first.is_whole and second.is_whole),
        Section("Call by call", [line for number, pair in enumerate(pairs, 1) for line in _lines_of(number, pair)]),
    ]


def _kind_of(call: Call) -> str:
    """A run on another model is still compared call by call."""
    if call.tool.startswith(OF_A_MODEL):
        return OF_A_MODEL
    return call.tool


def _pairs(first: Run, second: Run) -> Iterator[_Pair]:
    kinds = [list(map(_kind_of, run.calls)) for run in (first, second)]
    # A common beginning is paired first: a matcher would seek the longest match, wherever that lies.
    common = next((at for at, (one, other) in enumerate(zip_longest(*kinds)) if one != other), len(kinds[0]))
    for one, other in zip(first.calls[:common], second.calls, strict=False):
        yield _Pair(one, other, _changes(first, one, second, other))
    matcher = SequenceMatcher(None, kinds[0][common:], kinds[1][common:], autojunk=False)
    for operation, start, end, other_start, other_end in matcher.get_opcodes():
        ones = first.calls[common + start : common + end]
        others = second.calls[common + other_start : common + other_end]
        if operation == "equal":
            for one, other in zip(ones, others, strict=True):
                yield _Pair(one, other, _changes(first, one, second, other))
        else:
            yield from (_Pair(one, None, {}) for one in ones)
            yield from (_Pair(None, other, {}) for other in others)


def _changes(first: Run, one: Call, second: Run, other: Call) -> dict[str, list[str]]:
    changes = {}
    if one.tool != other.tool:
        changes["Model"] = [f"-{one.tool.removeprefix(OF_A_MODEL)}", f"+{other.tool.removeprefix(OF_A_MODEL)}"]
    if one.call in first.wholes and other.call in second.wholes:
        changes |= differences(
            first.wholes[one.call], second.wholes[other.call], are_of_a_model=_kind_of(one) == OF_A_MODEL
        )
    if one.status != other.status:
        changes["Status"] = [f"-{one.status}", f"+{other.status}"]
    return {title: lines for title, lines in changes.items() if lines}


def _totals(first: Run, second: Run) -> Iterator[str]:
    slower = second.ms - first.ms
    sign = "+" if slower >= 0 else "-"
    yield f"  Time    {duration(first.ms)} → {duration(second.ms)} ({sign}{duration(abs(slower))})"
    counts = {
        "Tokens": (first.tokens, second.tokens),
        "Calls": (len(first.calls), len(second.calls)),
        "Failed": (first.failed, second.failed),
    }
    for label, (before, after) in counts.items():
        yield f"  {label:<7} {before:,} → {after:,} ({after - before:+,})"


def _title_of(call: Call) -> str:
    return one_line(call.title or call.tool, 70)


def _parting(pairs: list[_Pair], *, are_whole: bool) -> Section:
    number, pair = next(((number, pair) for number, pair in enumerate(pairs, 1) if pair.differs), (0, None))
    if pair is None and are_whole:
        return Section("They do not part", ["  The same calls had the same results."])
    if pair is None:
        return Section(
            "They are the same as far as can be seen", ["  Some values were cut, not kept, or not yours to see."]
        )
    title = f"They first part at call {number}"
    if pair.first and pair.second:
        lines = [f"  {_title_of(pair.first)}"]
        for part, diff in pair.changes.items():
            lines += [f"@@ {part}", *(clean(line) for line in diff[:_MOST_DIFF_LINES] if not line.startswith("@@"))]
        return Section(title, lines)
    return Section(title, list(_lines_of(number, pair)))


def _lines_of(number: int, pair: _Pair) -> Iterator[str]:
    first, second, changes = pair
    if first and second:
        facts = [f"{duration(first.ms or 0)} → {duration(second.ms or 0)}"]
        if first.tokens or second.tokens:
            facts.append(f"{first.tokens:,} → {second.tokens:,} tokens")
        if changes:
            facts.append(f"changed: {', '.join(changes).lower()}")
        yield f"{'~' if changes else ' '} {number:>2} {_title_of(second)}"
        yield f"       {' · '.join(facts)}"
    elif first:
        yield f"- {number:>2} {_title_of(first)} (only in the first)"
    elif second:
        yield f"+ {number:>2} {_title_of(second)} (only in the second)"
