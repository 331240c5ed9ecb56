"""Who is connected right now: an open stream or a waiting read."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from coalition_tui.host.commit.commit_queue import CommitQueue
from coalition_tui.host.records import Identity, Present
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError

_SHARE_SECONDS = 0.3


class Presence:
    """The members who are connected, by room."""

    def __init__(self, commits: CommitQueue, process: str, on_change: Callable[[str], None]) -> None:
        self._commits = commits
        self._process = process
        self._on_change = on_change
        self._by_member: Counter[tuple[str, bool]] = Counter()
        self._by_room: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._shared: Present | None = None
        self._sharing: asyncio.TimerHandle | None = None

    def connected(self, room: str) -> list[str]:
        elsewhere = self._commits.records.all(Present)
        elsewhere.pop(self._process, None)
        ids = {member for present in elsewhere.values() for member in present.rooms.get(room, [])}
        return sorted(ids | self._by_room[room].keys())

    @contextmanager
    def connection(self, member: str, room: str | None = None) -> Iterator[None]:
        """With no `room` it is the member's own stream. Those count apart, or each open app would count twice."""
        if self._by_member[member, room is None] >= limits.CONNECTIONS:
            raise CoalitionError(
                "too_many_connections",
                f"A member can have {limits.CONNECTIONS} streams and waiting reads at once. Close one.",
                retry_after=1,
            )
        self._count(member, room, +1)
        try:
            yield
        finally:
            self._count(member, room, -1)

    def _count(self, member: str, room: str | None, step: int) -> None:
        self._by_member[member, room is None] += step
        if room is None:
            return
        present = self._by_room[room]
        present[member] += step
        if not present[member]:
            del present[member]
        first_arrival = step > 0 and present[member] == 1
        last_departure = step < 0 and member not in present
        if first_arrival or last_departure:
            self._on_change(room)
            self._share_soon()

    def _share_soon(self) -> None:
        """An idle agent leaves when its wait ends, and is back in a moment. That is not worth two commits."""
        if self._commits.database.shared and not self._sharing:
            self._sharing = asyncio.get_running_loop().call_later(_SHARE_SECONDS, self.share_if_stale)

    def anyone(self) -> bool:
        """Whether anyone is connected but the host's own agents."""
        identities = (self._commits.records.get(Identity, member) for member, _ in +self._by_member)
        return any(not (identity and identity.hosted) for identity in identities)

    def share_if_stale(self) -> None:
        """Tell the other processes on a shared database who is connected through this one."""
        self._sharing = None
        if self._commits.database.shared:
            mine = Present(rooms={room: sorted(present) for room, present in self._by_room.items() if present})
            if mine != self._shared or mine != self._commits.records.get(Present, self._process):
                self._shared = mine
                self._commits.write_soon(lambda batch: batch.put(self._process, mine))
