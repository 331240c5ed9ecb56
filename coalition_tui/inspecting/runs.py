"""Runs: the calls of one turn of an agent, or of one run of a watched program."""

from dataclasses import dataclass, field

from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.activity import Call, CallQuery, Turn
from coalition_tui.protocol.text import duration, one_line, plural
from coalition_tui.protocol.work import Whole

_MOST_CALLS = 5000
_WHOLES_AT_ONCE = 50


@dataclass
class Run:
    """A turn and its calls, in the order in which they began."""

    turn: Turn
    calls: list[Call]
    wholes: dict[str, Whole] = field(default_factory=dict)

    @property
    def number(self) -> int:
        """That of its first event in the room's log."""
        return min(call.seq for call in self.calls)

    @property
    def agent(self) -> str:
        return self.calls[0].seat

    @property
    def ms(self) -> float:
        began = self.turn.at or self.calls[0].at
        ends = [clock.seconds_between(began, call.at) * 1000 + (call.ms or 0) for call in self.calls]
        return max(self.turn.ms or 0, *ends)

    @property
    def is_whole(self) -> bool:
        wholes = [self.wholes.get(call.call) for call in self.calls]
        return all(whole and "bytes were cut here" not in whole.arguments + whole.result for whole in wholes)

    @property
    def tokens(self) -> int:
        return sum(call.tokens for call in self.calls)

    @property
    def failed(self) -> int:
        return sum(call.status == "failed" for call in self.calls)

    @property
    def name(self) -> str:
        began = f"{clock.local(self.calls[0].at):%d %b %H:%M:%S}"
        return f"{self.number}  {began}  {self.agent}  {one_line(self.turn.title, 60)}".rstrip()

    @property
    def figures(self) -> str:
        failed = f", {self.failed} failed" if self.failed else ""
        return f"{plural(len(self.calls), 'call')}{failed} · {duration(self.ms)} · {self.tokens:,} tokens"


async def latest_runs(room: RoomClient) -> list[Run]:
    """Newest first."""
    calls: list[Call] = []
    turns: dict[str, Turn] = {}
    more = True
    while more and len(calls) < _MOST_CALLS:
        page = await room.calls(
            CallQuery(routine=False), before=calls[-1].seq if calls else None, limit=limits.PAGE_MAX
        )
        calls += page.calls
        turns |= {turn.id: turn for turn in page.turns}
        more = page.more
    runs: dict[str, Run] = {}
    for call in sorted(calls, key=lambda call: (call.at, call.seq)):
        if call.turn:
            runs.setdefault(call.turn, Run(turns.get(call.turn) or Turn(id=call.turn), [])).calls.append(call)
    return list(reversed(runs.values()))


async def load_wholes(room: RoomClient, run: Run) -> None:
    before = max(call.seq for call in run.calls) + 1
    while before > run.number:
        page = await room.calls(
            CallQuery(seat=run.agent, routine=False), before=before, limit=_WHOLES_AT_ONCE, whole=True
        )
        run.wholes |= page.wholes
        before = min((call.seq for call in page.calls), default=0)
