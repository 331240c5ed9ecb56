"""The rooms and records that the host holds in memory. They hold only what is on disk."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from coalition_tui.host.records import Change, Records, Unread
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.views import Room
from coalition_tui.room.fold import Fold
from coalition_tui.store import queries
from coalition_tui.store.database import Database
from coalition_tui.store.log_writer import Stored
from coalition_tui.store.queries import Head

# A process that is further behind than this starts from the room's snapshot.
_CATCH_UP_EVENTS = 2000
NOT_BEGUN = Head(0, 0)


class Rooms(dict[str, Room]):
    """The listed rooms, by id."""

    def __missing__(self, room_id: str) -> Room:
        """It can be purged while something is under way in it."""
        raise CoalitionError("room_not_found", f"No room {quoted(room_id)}.")


class Advance(NamedTuple):
    """A room's later state, with the last events before it. It has no room if it is not listed any more."""

    head: Head
    room: Room | None
    news: list[Stored]


@dataclass
class Update:
    """The rooms and records that have changed."""

    rooms: dict[str, Advance] = field(default_factory=dict)
    records: list[Change] = field(default_factory=list)


@dataclass(frozen=True)
class Known:
    """The rooms as of one moment. It is replaced and never changed, so another thread can go on reading it."""

    rooms: Rooms = field(default_factory=Rooms)
    heads: dict[str, Head] = field(default_factory=dict)
    moment: str = ""
    """All that any process had committed by then is in memory."""

    def advance(self, database: Database, fold: Fold, room_id: str, head: Head) -> Advance | None:
        """None if that head is no news."""
        known = self.heads.get(room_id, NOT_BEGUN)
        if head <= known:
            return None
        if not head.seq:
            return Advance(head, None, [])
        room = self.rooms.get(room_id) if known.life == head.life else None
        if room is None or head.seq - room.seq > _CATCH_UP_EVENTS:
            room = queries.load_room(database, fold, room_id, head.seq)
        news = []
        for body in queries.event_range(database, room_id, room.seq, head.seq):
            news.append(Stored(Event.model_validate_json(body), body))
            room = fold.apply(room, news[-1].event)
        return Advance(head, room, news)


def unread(records: list[tuple[str, str, str | None]]) -> list[Change]:
    return [(kind, key, None if body is None else Unread(body)) for kind, key, body in records]


class Memory:
    """All rooms and records, as they are on disk. It changes only on the event loop."""

    def __init__(self, database: Database, on_update: Callable[[Update], None]) -> None:
        self.fold = Fold([])
        self.known = Known()
        self.records = Records()
        self._database = database
        self._on_update = on_update
        self._rooms_by_member: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._places: defaultdict[str, int] = defaultdict(count().__next__)
        self._reader = ThreadPoolExecutor(1, "coalition-catch-up")
        self._one_look_at_a_time = asyncio.Lock()
        self._next_look: asyncio.Task[None] | None = None

    def rooms_of(self, member: str) -> list[Room]:
        """In the order in which the host came to know them."""
        places = self._rooms_by_member.get(member, {})
        return list(map(self.known.rooms.__getitem__, sorted(places, key=places.__getitem__)))

    async def catch_up(self) -> None:
        """Take in all that has been committed so far. It waits for no commit that is under way."""
        await asyncio.shield(self.catch_up_soon())

    def catch_up_soon(self) -> asyncio.Task[None]:
        """All who ask before a look has begun share that one."""
        if self._next_look is None:
            self._next_look = asyncio.create_task(self._look())
            self._next_look.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._next_look

    async def _look(self) -> None:
        async with self._one_look_at_a_time:
            self._next_look = None
            moment, update = await asyncio.get_running_loop().run_in_executor(self._reader, self._read, self.known)
            self.take(update)
            # Last, or the writer's thread could take the old rooms for those of the new moment.
            self.known = Known(self.known.rooms, self.known.heads, moment)

    def _read(self, known: Known) -> tuple[str, Update]:
        moment, heads, records = queries.changes(self._database, known.moment)
        rooms = {room: known.advance(self._database, self.fold, room, head) for room, head in heads.items()}
        return moment, Update({room: advance for room, advance in rooms.items() if advance}, unread(records))

    def take(self, update: Update) -> None:
        """A room's news can come both from this process's own commit and from a look. Only the first counts."""
        fresh = {}
        for room_id, advance in update.rooms.items():
            known = self.known.heads.get(room_id, NOT_BEGUN)
            if advance.head > known:
                last = known.seq if known.life == advance.head.life else 0
                fresh[room_id] = advance._replace(news=[one for one in advance.news if one.event.seq > last])
        if fresh:
            self._move_on(fresh)
        self.records.update(update.records)
        if fresh or update.records:
            self._on_update(Update(fresh, update.records))

    def _move_on(self, advances: dict[str, Advance]) -> None:
        rooms = Rooms(self.known.rooms)
        for room_id, advance in advances.items():
            self._note_members(room_id, rooms.get(room_id), advance.room)
            if advance.room:
                rooms[room_id] = advance.room
            else:
                rooms.pop(room_id, None)
        heads = self.known.heads | {room_id: advance.head for room_id, advance in advances.items()}
        self.known = Known(rooms, heads, self.known.moment)

    def _note_members(self, room_id: str, before: Room | None, after: Room | None) -> None:
        if before and after and before.members is after.members:
            return
        for member in before.members if before else ():
            self._rooms_by_member[member.id].pop(room_id, None)
        for member in after.members if after else ():
            self._rooms_by_member[member.id][room_id] = self._places[room_id]

    def close(self) -> None:
        """It blocks until a look that is under way has ended."""
        self._reader.shutdown()
