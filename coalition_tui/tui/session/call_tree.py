"""Calls in the order in which the inspector lists them: each turn with its calls below it, as they nest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call, Turn


class Stretch(NamedTuple):
    """A turn, as far as its calls are loaded."""

    id: str
    seat: str
    title: str
    at: str
    seconds: float
    calls: int
    tokens: int
    has_looped: bool


class CallRow(NamedTuple):
    """A call, and how deep it lies in its turn."""

    call: Call
    within: Stretch | None = None
    depth: int = 0


def seconds_of(call: Call, now: str) -> float:
    if call.status == "started":
        return max(0, clock.seconds_between(call.at, now))
    return (call.ms or 0) / 1000


def nested(calls: Sequence[Call], turns: Mapping[str, Turn], now: str) -> list[CallRow | Stretch]:
    """`calls` are newest first, and so are the turns. Inside a turn, time runs down."""
    groups: defaultdict[str, list[Call]] = defaultdict(list)
    for call in calls:
        groups[call.turn or call.call].append(call)
    rows: list[CallRow | Stretch] = []
    for turn, group in groups.items():
        if len(group) == 1 and turn not in turns:
            rows.append(CallRow(group[0]))
        else:
            stretch = _stretch(turns.get(turn) or Turn(id=turn), group, now)
            rows += [stretch, *_in_order(group, stretch)]
    return rows


def _stretch(turn: Turn, group: list[Call], now: str) -> Stretch:
    at = min(filter(None, [turn.at, *(call.at for call in group)]))
    ends = [clock.seconds_between(at, call.at) + seconds_of(call, now) for call in group]
    seconds = max((turn.ms or 0) / 1000, *ends)
    tokens = sum(call.tokens for call in group)
    has_looped = any(call.repeats for call in group)
    return Stretch(turn.id, group[0].seat, turn.title, at, seconds, len(group), tokens, has_looped)


def _in_order(group: list[Call], stretch: Stretch) -> Iterator[CallRow]:
    by_time = sorted(group, key=lambda call: (call.at, call.seq))
    left = {call.call for call in group}
    children: defaultdict[str | None, list[Call]] = defaultdict(list)
    for call in by_time:
        children[call.parent if call.parent in left else None].append(call)
    # Calls that name each other as parents have no root, so every call is offered as one at the end.
    waiting = [(call, 1) for call in reversed([*children[None], *by_time])]
    while waiting:
        call, depth = waiting.pop()
        if call.call in left:
            left.remove(call.call)
            yield CallRow(call, stretch, depth)
            waiting += [(child, depth + 1) for child in reversed(children[call.call])]
