"""Pages of a room's calls: what the log has, and what is kept beside it of their nesting, times and words."""

from collections import defaultdict

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.work.controls import operates
from coalition_tui.host.work.intake import turn_id
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.activity import Call, CallPage, CallQuery, Turn
from coalition_tui.protocol.views import Room
from coalition_tui.protocol.work import Whole, WorkEntry
from coalition_tui.store import calls, work
from coalition_tui.store.database import Database

_DEEPEST = 50


async def call_page(
    host: Host, caller: Caller, room_id: str, query: CallQuery, before: int | None, limit: int, *, whole: bool
) -> CallPage:
    """Running and finished calls: by when they were first reported, newest first, or else the slowest first."""
    await host.commits.settle()
    room = host.rooms[room_id]
    own = {member.id for member in room.members if operates(caller, member)}
    if caller.kind == "human":
        own.add(caller.id)

    def read(database: Database) -> CallPage:
        found = _find(database, room, own, query, before, limit + 1)
        page = _Completion(database, room.id, own).of(found[:limit])
        if whole:
            wholes = _wholes(database, room.id, [call for call in page.calls if call.seat in own])
        else:
            wholes = {}
        return page.replace(more=len(found) > limit, wholes=wholes)

    return await host.commits.read(read)


def _find(
    database: Database, room: Room, own: set[str], query: CallQuery, before: int | None, limit: int
) -> list[Call]:
    running = [call for call in room.running if query.admits(call) and call.seq < (before or limits.SEQ_MAX)]
    if query.grep:
        agents = own & {query.seat} if query.seat else own
        is_narrowed = query.tool or query.failed or query.slowest
        seqs = work.calls_holding(database, room.id, agents, query.grep, before, None if is_narrowed else limit)
        running = [call for call in running if call.seq in seqs]
        finished = list(filter(query.admits, calls.starting_at(database, room.id, seqs)))
    elif query.slowest:
        finished = calls.slowest(database, room.id, query, before, limit)
    else:
        finished = calls.page(database, room.id, query, before, limit)
    found = {call.seq: call for call in (*running, *finished)}.values()
    return sorted(found, key=_time_so_far if query.slowest else lambda call: call.seq, reverse=True)[:limit]


def _time_so_far(call: Call) -> float:
    if call.wait:
        return 0
    if call.status == "started":
        return clock.seconds_between(call.at, clock.now()) * 1000
    return call.ms or 0


def _wholes(database: Database, room: str, own_calls: list[Call]) -> dict[str, Whole]:
    found = {call.call: work.whole(database, room, call.seat, call.call) for call in own_calls}
    return {call: Whole(**dict(whole)) for call, whole in found.items() if whole}


class _Completion:
    """Adds to calls from the log what is kept beside it."""

    def __init__(self, database: Database, room: str, own: set[str]) -> None:
        self._database = database
        self._room = room
        self._own = own
        self._entries: dict[str, WorkEntry] = {}

    def of(self, page: list[Call]) -> CallPage:
        wanted: defaultdict[str, set[str]] = defaultdict(set)
        for call in page:
            if call.source == "reported" or call.seat in self._own:
                wanted[call.seat].add(call.call)
        for agent, ids in wanted.items():
            self._load_with_ancestors(agent, ids)
        completed = list(map(self._completed, page))
        heads = filter(None, map(self._entries.get, dict.fromkeys(call.turn for call in completed)))
        turns = [Turn(id=head.id, title=self._title(head), at=head.at, ms=head.ms) for head in heads]
        return CallPage(calls=completed, more=False, turns=turns)

    def _load_with_ancestors(self, agent: str, ids: set[str]) -> None:
        asked: set[str] = set()
        for _ in range(_DEEPEST):
            found = work.by_id(self._database, self._room, agent, ids)
            self._entries |= found
            asked |= ids
            turns = {turn_id(agent, turn) for turn in {entry.turn for entry in found.values()} if turn}
            ids = ({entry.parent for entry in found.values() if entry.parent} | turns) - asked
            if not ids:
                return

    def _title(self, entry: WorkEntry) -> str:
        if entry.agent in self._own:
            return entry.text
        return ""

    def _completed(self, call: Call) -> Call:
        entry = self._entries.get(call.call)
        if entry is None:
            return call
        if entry.repeats and entry.agent in self._own:
            call = call.replace(repeats=entry.repeats)
        if call.source == "observed":
            return call.replace(title=self._title(entry))
        turn = turn_id(entry.agent, entry.turn) if entry.turn else ""
        parent = self._call_around(entry) or (turn if entry.parent else None)
        return call.replace(title=self._title(entry), at=entry.at, turn=turn, parent=parent)

    def _call_around(self, entry: WorkEntry) -> str | None:
        """Spans that are no calls lie between."""
        around = self._entries.get(entry.parent)
        for _ in range(_DEEPEST):
            if around is None or around.id == entry.id:
                return None
            if around.kind == "call":
                return around.id
            around = self._entries.get(around.parent)
        return None
