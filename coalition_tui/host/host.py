"""The host: what every endpoint, and every agent that it runs, goes through."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, TypeVar
from weakref import WeakValueDictionary

from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch, RecordedRefusal
from coalition_tui.host.commit.commit_queue import CommitQueue
from coalition_tui.host.commit.execute import Outcome, execute, membership
from coalition_tui.host.commit.memory import Advance, Memory, Rooms, Update
from coalition_tui.host.commit.scrubber import Scrubber
from coalition_tui.host.commit.shared_reads import SharedReads
from coalition_tui.host.feature import FeatureHooks, Features
from coalition_tui.host.live.call_recorder import CallRecorder
from coalition_tui.host.live.feed import Changed, Feed, Signal
from coalition_tui.host.live.loop_detection import LoopDetector
from coalition_tui.host.live.presence import Presence
from coalition_tui.host.live.quotas import Quotas
from coalition_tui.host.live.rate import RateLimit
from coalition_tui.host.live.waits import Waits
from coalition_tui.host.records import HostRecord, Identity, Marks, Present, Record, Records, Token
from coalition_tui.host.work_records import WorkRecord
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol import limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.commands import ChangeMember, ChangeRoom, Command, DeleteMessage, RemoveMember
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import Control
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.holds import circling, over_budget
from coalition_tui.store.database import Database

T = TypeVar("T")
_MARK_SECONDS = 1
_TIDYING = (DeleteMessage, RemoveMember, ChangeMember)
_OF_STANDING = (p.RoomChanged.TYPE, p.MemberJoined.TYPE, p.MemberChanged.TYPE, p.MemberLeft.TYPE)


class Host:
    """All of a host's rooms, and the parts that serve them."""

    def __init__(
        self,
        database: Database,
        settings: HostSettings,
        kind: Literal["local", "server"],
        on_activity: Callable[[Activity], object] | None = None,
    ) -> None:
        self.settings = settings
        self.kind = kind
        self.process = secrets.token_hex(4)
        self.feeds: defaultdict[str, Feed] = defaultdict(Feed)
        self.features = Features()
        self.changed = Changed()
        self._memory = Memory(database, self._updated)
        self.commits = CommitQueue(database, self._memory, self._committed)
        self.reads = SharedReads(self.commits)
        self.scrubber = Scrubber(self.commits)
        self.quotas = Quotas(self.commits, settings)
        self.importing: set[str] = set()
        """The uploads that this process is making into rooms."""
        self.presence = Presence(self.commits, self.process, lambda room: self.feeds[room].standing_changed())
        self.recorder = CallRecorder(self.commits, self.process, self._is_secret, on_activity)
        self.waits = Waits()
        self.loops = LoopDetector(self.commits)
        self._record_signals: WeakValueDictionary[tuple[str, str], Signal] = WeakValueDictionary()
        self.rate = RateLimit(settings.rate_limit)
        self.report_rate = RateLimit(limits.REPORTS_PER_SECOND, of="reports: the limit")
        self.owners_session: str | None = None
        """The token that the sign-in socket gives out. It is in no file and no record, and ends with this process."""
        self.session_digest: str | None = None
        self.given_out: dict[str, str] = {}
        """By member, the stored token that this process last made for them."""
        self.interrupts: dict[str, Control | None] = {}
        """For each runner that is connected to this process, under `room/agent`, the latest interrupt."""
        self._limits_reached: dict[str, tuple[bool, bool]] = {}
        self.closing = False
        self.last_used = time.monotonic()

    def install(self, features: Sequence[FeatureHooks]) -> None:
        """Call this before anything is awaited: rooms are folded with their features from the first read on."""
        self.features = Features(features)
        self.commits.install(self.features.rulebook)

    @property
    def rooms(self) -> Rooms:
        return self.commits.rooms

    @property
    def records(self) -> Records:
        return self.commits.records

    @property
    def record(self) -> HostRecord:
        record = self.records.get(HostRecord, "host")
        assert record is not None, "the host has not been founded"
        return record

    def _is_secret(self, room: Room, value: object) -> bool:
        return self.features.is_secret(room, value)

    def require_owner(self, caller: Caller, deed: str) -> None:
        if caller.id != self.record.owner:
            raise CoalitionError("forbidden", f"Only the host's owner can {deed}.")

    def check_standing(self, caller: Caller) -> None:
        """Streams and waits call this whenever they wake, so that they end with the token or the host."""
        if self.closing:
            raise CoalitionError("unavailable", "The host is shutting down. Try again shortly.")
        is_session = caller.token == self.session_digest
        if caller.token and not (is_session or self.records.get(Token, caller.token)):
            raise CoalitionError("unauthorized", "This token was revoked or replaced. Ask for a new one.")

    def membership(self, caller: Caller, room_id: str) -> tuple[Room, Member]:
        return membership(self.rooms, caller, room_id)

    def life_of(self, room: Room) -> int:
        """How often a room of that id has been purged."""
        return self._memory.known.heads[room.id].life

    def rooms_of(self, caller: Caller) -> list[Room]:
        rooms = self._memory.rooms_of(caller.id)
        if caller.only_room:
            return [room for room in rooms if room.id == caller.only_room]
        return rooms

    async def run(self, caller: Caller, room_id: str, command: Command) -> Outcome:
        """Decide the command and return once its events are on disk."""
        if not _is_within_any_quota(command):
            self.quotas.check_storage(caller.id)
        outcome = await self.write(caller, lambda batch: execute(batch, caller, room_id, command))
        caller.produced += [event.seq for event in outcome.events]
        return outcome

    async def write(self, caller: Caller, work: Callable[[Batch], T]) -> T:
        """Do a caller's write: within their rate limit, and with whatever it erases gone before it returns."""
        self.rate.charge(caller)
        try:
            value, erased = await self.commits.write(lambda batch: _noting_erasure(batch, work))
        except RecordedRefusal as refusal:
            await self.commits.write(refusal.record)
            raise
        if erased:
            await self.scrubber.scrub()
        return value

    def delivered(self, room: Room) -> dict[str, int]:
        return {m.id: self.records.marks(room.id, m.id).delivered for m in room.members if m.since is not None}

    async def move_marks(self, room_id: str, member: str, **marks: int) -> None:
        def moved(records: Records) -> Marks | None:
            old = records.marks(room_id, member)
            forward = {name: seq for name, seq in marks.items() if seq > getattr(old, name)}
            if forward:
                return old.replace(**forward)
            return None

        def store(batch: Batch) -> None:
            if new := moved(batch.records):
                batch.put(f"{room_id}/{member}", new)

        # Reads go on when the disk is full, or another process is stuck in the room.
        # A mark that stays behind repeats a message, and never skips one.
        if moved(self.records):
            with suppress(CoalitionError, TimeoutError):
                async with asyncio.timeout(_MARK_SECONDS if self.commits.database.shared else None):
                    await self.commits.write(store)

    def signal_for(self, shape: type[Record], key: str) -> Signal:
        """Fires when that record changes, and whenever a caller's standing or a hold on them may have."""
        return self._record_signals.setdefault((shape.KIND, key), Signal())

    def end_owners_session(self) -> None:
        self.owners_session = None
        self.session_digest = None
        self._wake_everyone()

    def begin_closing(self) -> None:
        self.closing = True
        self._wake_everyone()

    def _wake_everyone(self) -> None:
        for feed in self.feeds.values():
            feed.standing_changed()
            feed.spoken.fire()
        for signal in self._record_signals.values():
            signal.fire()
        self.changed.fire()

    def _committed(self, batch: Batch) -> None:
        self.quotas.note(batch)
        for activity in batch.calls:
            self.recorder.tell_listener(activity)

    def _updated(self, update: Update) -> None:
        for room_id, advance in update.rooms.items():
            self._tell_of(room_id, advance)
        for kind, key, _ in update.records:
            if signal := self._record_signals.get((kind, key)):
                signal.fire()
            if kind in (Marks.KIND, WorkRecord.KIND):
                self.feeds[key.partition("/")[0]].standing_changed()
        kinds = {kind for kind, _, _ in update.records}
        if Present.KIND in kinds:
            for feed in self.feeds.values():
                feed.standing_changed()
        if any(kind == Token.KIND and value is None for kind, _, value in update.records):
            self._wake_everyone()
        with_new_records = (key.partition("/")[0] for _, key, _ in update.records if "/" in key)
        self.changed.fire(None if Identity.KIND in kinds else {*update.rooms, *with_new_records})

    def _tell_of(self, room_id: str, advance: Advance) -> None:
        if advance.room is None:
            self.quotas.note_purge(room_id)
        self.feeds[room_id].publish(advance.news, advance.head.seq)
        types = {stored.event.type for stored in advance.news}
        changes_standing = not (types.isdisjoint(_OF_STANDING) and types.isdisjoint(self.features.directing_events))
        changes_limits = self._note_limits(room_id, advance.room)
        if changes_standing or changes_limits or not advance.news:
            for (_, key), signal in self._record_signals.items():
                if key.partition("/")[0] == room_id:
                    signal.fire()

    def _note_limits(self, room_id: str, room: Room | None) -> bool:
        """Whether the loop guard or the budget has set in, or has been lifted."""
        earlier = self._limits_reached.pop(room_id, None)
        if room:
            self._limits_reached[room_id] = (circling(room), over_budget(room))
        return earlier != self._limits_reached.get(room_id)


def _is_within_any_quota(command: Command) -> bool:
    """Someone who has no room left can still tidy up, and stop their agents."""
    if isinstance(command, ChangeRoom):
        return command.name is None and command.topic is None
    return isinstance(command, _TIDYING)


def _noting_erasure(batch: Batch, work: Callable[[Batch], T]) -> tuple[T, bool]:
    before = batch.erasures
    return work(batch), batch.erasures > before
