"""What waits on a person in their rooms: unread messages, mentions, unheard steering and stuck calls."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.needs_you import own_agents
from coalition_tui.host.needs_you.unseen import Mentions, mentions_of, unseen_mentions
from coalition_tui.host.work.controls import team_of
from coalition_tui.host.work.runs import answers_for, failures_of
from coalition_tui.host.work_records import OpenQuestions, is_only_traced, work_in
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call, CallFilter
from coalition_tui.protocol.parsing.questions import closing_question
from coalition_tui.protocol.personal import NeedsYou, Personal
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Message, Room, RoomSummary
from coalition_tui.protocol.work import Teammate
from coalition_tui.room.addressing import is_for
from coalition_tui.room.holds import circling
from coalition_tui.store import calls, queries
from coalition_tui.store.database import Database

UNHEARD_SECONDS = 120
# A call is unusually long at three times its tool's p95, but never under the first figure.
# The second serves until the tool has been timed five times.
LONG_CALL_SECONDS = (10, 60)


@dataclass(frozen=True)
class _Unread:
    """What one person has not read in one room."""

    count: int
    mentions: list[Message]
    answers: list[Message]
    unheard: dict[str, queries.Worded]
    """For each agent, the member's oldest steering for it that it has not been handed."""
    searched: dict[str, int]
    """For each agent, the seq up to which there is no such steering. The next search begins there."""
    quoted: dict[int, Message]
    """The open questions, and the orders of failed runs."""


class _Question(NamedTuple):
    """All that the look-up depends on. It is made again only when this changes."""

    last_said: int
    read: int
    behind: dict[str, int]
    heard: dict[str, list[int]]
    answers: list[int]
    mentions: Mentions
    quoted: list[int]


def _look_up(database: Database, room: Room, member: str, question: _Question) -> _Unread:
    steering_after = cache(partial(queries.steering_after, database, room.id, member))
    unheard: dict[str, queries.Worded] = {}
    searched = dict(question.behind)
    for agent in question.behind:
        while agent not in unheard and (page := steering_after(searched[agent])):
            for worded in page:
                if is_for(worded.message, agent) and worded.message.worded not in question.heard.get(agent, ()):
                    unheard[agent] = worded
                    break
                searched[agent] = worded.message.worded
    quoted = {message.seq: message for message in queries.messages_at(database, room.id, question.quoted)}
    if room.last_said <= question.read and not (question.answers or question.mentions.passed):
        return _Unread(0, [], [], unheard, searched, quoted)
    count = queries.unread_count(database, room.id, member, question.read)
    mentions = unseen_mentions(database, room.id, member, question.read, question.mentions)
    found = (queries.message(database, room.id, seq) for seq in question.answers)
    answers = [message for message in found if message and not message.deleted and message not in mentions]
    return _Unread(count, mentions, answers, unheard, searched, quoted)


class _Waiting(NamedTuple):
    """What a room holds for the member besides its summary. Most rooms hold nothing."""

    entries: list[NeedsYou]
    team: list[Teammate]
    adds_fields: bool
    may_change_with_time: bool


class Attention:
    """One member's view. It is asked again after every commit, so it looks only at the rooms that have changed."""

    def __init__(self, host: Host, member: str) -> None:
        self._host = host
        self._member = member
        self._unread: dict[str, tuple[object, _Unread]] = {}
        self._patience: dict[str, dict[str, float]] = {}
        self._summaries: dict[str, str] = {}
        """As JSON, since encoding a thousand of them would be most of the work."""
        self._waiting: dict[str, _Waiting] = {}

    async def personal(self, caller: Caller) -> str:
        """The JSON of a `Personal`: all that the member's own stream tells."""
        await self._look_at_what_changed(caller)
        waiting = [self._waiting[room] for room in filter(self._waiting.__contains__, self._summaries)]
        team = [mate for one in waiting for mate in one.team]
        records = self._host.records
        # An agent that waits for an answer is what matters most, so its requests come first.
        of_the_team = [
            *own_agents.requests(team),
            *own_agents.collisions(records, team),
            *own_agents.outcomes(records, team),
        ]
        entries = {entry.id: entry for entry in of_the_team}
        for one in waiting:
            for entry in one.entries:  # One that is about no one room keeps the first in which it comes up.
                entries.setdefault(entry.id, entry)
        rooms = list(filter(None, map(self._host.rooms.get, self._waiting)))
        fields: dict[str, Any] = {}
        for feature in self._host.features:
            fields.update(feature.personal(caller, rooms) or {})
        rest = Personal(needs_you=list(entries.values()), team=team, **fields).model_dump_json(exclude={"rooms"})
        return f'{{"rooms":[{",".join(self._summaries.values())}],{rest.removeprefix("{")}'

    async def _look_at_what_changed(self, caller: Caller) -> None:
        changed = self._host.changed.rooms_for(self)
        if changed is None:
            changed = {*self._summaries, *(room.id for room in self._host.rooms_of(caller))}
        changed.update(room for room, one in self._waiting.items() if one.may_change_with_time)
        has_joined = False
        for room_id in changed:
            room = self._host.rooms.get(room_id)
            me = room and room.member(caller.id)
            if room and me:
                has_joined = has_joined or room_id not in self._summaries
                await self._look_at(room, me, caller)
            else:
                for kept in (self._summaries, self._waiting, self._unread, self._patience):
                    kept.pop(room_id, None)
        if has_joined:
            in_order = (room.id for room in self._host.rooms_of(caller))
            self._summaries = {room: self._summaries[room] for room in in_order if room in self._summaries}

    async def _look_at(self, room: Room, me: Member, caller: Caller) -> None:
        self._summaries[room.id] = (await self.summary(room)).model_dump_json()
        waiting = _Waiting(
            entries=await self._needs_you(room, me) if me.kind == "human" else [],
            team=team_of(self._host, caller, [room]),
            adds_fields=any(feature.tells_of(room) for feature in self._host.features),
            may_change_with_time=bool(room.running or (await self._unread_in(room)).unheard),
        )
        if waiting.entries or waiting.team or waiting.adds_fields or waiting.may_change_with_time:
            self._waiting[room.id] = waiting
        else:
            self._waiting.pop(room.id, None)

    async def summary(self, room: Room) -> RoomSummary:
        unread = await self._unread_in(room)
        return RoomSummary(**dict(room), unread=unread.count, mentions=len(unread.mentions))

    async def _needs_you(self, room: Room, me: Member) -> list[NeedsYou]:
        entries = [] if room.archived else await self._rooms_own_entries(room, me)
        for feature in self._host.features:
            entries += feature.needs_you(me, room)
        return list({entry.id: entry for entry in entries}.values())  # A feature may say an entry in its own words.

    async def _rooms_own_entries(self, room: Room, me: Member) -> list[NeedsYou]:
        now = clock.now()
        unread = await self._unread_in(room)
        questions = [one for seq in self._open_questions(room) if (one := unread.quoted.get(seq))]
        asked = {one.seq: closing_question(one.text) for one in questions}
        entries = [
            entry_for(room, "question", m.seq, f"{m.author.id} asks: {one_line(asked[m.seq], 200)}", m.seq).replace(
                agent=m.author.id
            )
            for m in questions
            if asked[m.seq]
        ]
        entries += [
            entry_for(room, "mention", m.seq, f"{m.author.id}: {one_line(m.text, 120)}", m.seq)
            for m in unread.mentions
            if not asked.get(m.seq)
        ]
        entries += [
            entry_for(room, "answer", m.seq, f"{m.author.id} answered: {one_line(m.text, 120)}", m.seq)
            for m in unread.answers
            if not asked.get(m.seq)
        ]
        if me.role == "viewer":
            return entries
        entries += [
            entry_for(
                room, "unheard", f"{agent}/{m.worded}", f"{agent} has not picked up: {one_line(m.text, 80)}", m.seq
            )
            for agent, (m, worded_at) in unread.unheard.items()
            if clock.seconds_between(worded_at, now) >= UNHEARD_SECONDS
            and not is_only_traced(self._host.records, room.id, agent)
        ]
        for call in await self._long_calls(room, now):
            text = f"{call.seat}'s {call.tool} is running unusually long"
            entries.append(entry_for(room, "long_call", call.call, text, call.seq).replace(tab="activity"))
        entries += own_agents.failed_runs(self._host.records, room, me.id, unread.quoted)
        entries += own_agents.loops(self._host.records, room, me.id)
        if circling(room):
            entries.append(entry_for(room, "loop_guard", room.last_steering, "Agents are held until a person speaks"))
        return entries

    def _open_questions(self, room: Room) -> list[int]:
        asked = self._host.records.get(OpenQuestions, f"{room.id}/{self._member}") or OpenQuestions()
        return sorted(seq for agent, seq in asked.seqs.items() if room.member(agent))

    async def _unread_in(self, room: Room) -> _Unread:
        read = self._host.records.marks(room.id, self._member).read
        delivered = self._host.delivered(room)
        heard = {m.id: max(delivered[m.id], m.joined) for m in room.members if m.id in delivered}
        behind = {agent: seq for agent, seq in heard.items() if seq < room.last_steering}
        in_mid_turn = {agent: work.heard for agent, work in work_in(self._host.records, room).items()}
        answers = answers_for(self._host.records, room.id, self._member)
        mentions = mentions_of(self._host.records, room.id, self._member)
        failed = [failure.orders[-1] for _, failure in failures_of(self._host.records, room, self._member)]
        quoted = [*self._open_questions(room), *failed]
        question = _Question(room.last_said, read, behind, in_mid_turn, answers, mentions, quoted)
        if room.last_said <= read and not (behind or answers or mentions.passed or quoted):
            return _Unread(0, [], [], {}, {}, {})
        if room.id not in self._unread or self._unread[room.id][0] != question:
            searched = self._unread[room.id][1].searched if room.id in self._unread else {}
            starts = {agent: max(seq, searched.get(agent, 0)) for agent, seq in behind.items()}
            found = await self._host.commits.read(_look_up, room, self._member, question._replace(behind=starts))
            self._unread[room.id] = (question, found)
        return self._unread[room.id][1]

    async def _long_calls(self, room: Room, now: str) -> list[Call]:
        ages = {
            call.call: clock.seconds_between(call.at, now)
            for call in room.running
            if not call.wait and call.source == "observed"
        }
        slow = [call for call in room.running if ages.get(call.call, 0) >= LONG_CALL_SECONDS[0]]
        known = self._patience.get(room.id, {})
        patience = {call.call: known.get(call.call) or await self._usual_limit(room, call) for call in slow}
        self._patience[room.id] = patience
        return [call for call in slow if ages[call.call] >= patience[call.call]]

    async def _usual_limit(self, room: Room, call: Call) -> float:
        for figures in await self._host.commits.read(calls.figures, room.id, CallFilter(tool=call.tool)):
            if figures.p95 is not None and figures.count >= 5:
                return max(LONG_CALL_SECONDS[0], 3 * figures.p95 / 1000)
        return LONG_CALL_SECONDS[1]


def entry_for(room: Room, kind: str, which: object, text: str, seq: int | None = None) -> NeedsYou:
    return NeedsYou(id=f"{room.id}/{kind}/{which}", kind=kind, room=room.id, text=text, seq=seq)
