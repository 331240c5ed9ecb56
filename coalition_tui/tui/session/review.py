"""What the Review tab has loaded: one agent's changes, and the diff of one file."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from textual.cache import LRUCache

from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Teammate, WorkEntry
from coalition_tui.review import operations
from coalition_tui.review.reading.changes import Changes
from coalition_tui.review.reading.origins import Origin
from coalition_tui.review.reading.review_state import ReviewState, Scope
from coalition_tui.tui.session.file_diff import FileDiff
from coalition_tui.tui.session.session import Session
from coalition_tui.workspace.changes import ChangedFile

_FRESH_SECONDS = 2
_SHARE_OF_THE_TIME = 0.1
"""In a large repository, looking again takes no more than this."""


class Review:
    """The agent under review. Its changes are read again for as long as they are on screen."""

    def __init__(self, session: Session) -> None:
        self.scope: Scope = None
        self.state: ReviewState | None = None
        self.orders: dict[tuple[str, int], str] = {}
        """The text of the messages that ordered its turns, by room and seq."""
        self.calls: list[WorkEntry] = []
        """Of the turn that is shown."""
        self.problem = ""
        self.file: ChangedFile | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._session = session
        self._agent: tuple[str, str] | None = None
        self._diffs: LRUCache[ChangedFile, FileDiff] = LRUCache(20)
        self._fresh_until = 0.0
        self._begins_a_look = False
        """What changes while the tab stays open has not been looked at."""
        self._is_reading = False
        self._is_reading_a_file = False

    @property
    def changes(self) -> Changes | None:
        if self.state:
            return self.state.changes
        return None

    def order_of(self, origin: Origin) -> str:
        """The turn in words, with its order."""
        room = self._agent[0] if self._agent else ""
        if text := self.orders.get((room, origin.order)):
            return f'turn {origin.turn}: "{one_line(text, 200)}"'
        return f"turn {origin.turn}"

    async def order_text(self, room: str, seq: int) -> str:
        if seq and (room, seq) not in self.orders:
            with suppress(CoalitionError):  # The diff needs no host.
                page = await RoomClient(self._session.link, room).unasked.messages(before=seq + 1, limit=1)
                self.orders[room, seq] = "".join(message.text for message in page.messages)
        return self.orders.get((room, seq), "")

    @property
    def team(self) -> list[Teammate]:
        """The agents that have work to review, and the one that is shown. Those of the open room come first."""
        session = self._session
        summaries = session.projects.summaries

        def is_listed(mate: Teammate) -> bool:
            summary = summaries.get((mate.room, mate.id))
            return (mate.room, mate.id) == self._agent or bool(summary and summary.files)

        return sorted(filter(is_listed, session.personal.team), key=lambda mate: mate.room != session.room_id)

    @property
    def mate(self) -> Teammate | None:
        return next((mate for mate in self._session.personal.team if (mate.room, mate.id) == self._agent), None)

    def turn_to(self, mate: Teammate | None, scope: Scope = None) -> None:
        """With no `mate`, the one that it was on, or else the first that has something to review."""
        if mate is None:
            summaries = self._session.projects.summaries
            here = [one for one in self._session.team_here if (one.room, one.id) in summaries]
            with_work = [one for one in here if summaries[one.room, one.id].files]
            candidates = with_work or here or self.team
            mate = self.mate if self.mate in candidates else next(iter(candidates), None)
        agent = (mate.room, mate.id) if mate else None
        if (agent, scope) != (self._agent, self.scope):
            self._agent = agent
            self.scope = scope
            self.state = None
            self.calls = []
            self.problem = ""
            self.file = None
            self._diffs.clear()
        self._begins_a_look = True
        self.outdate()

    def outdate(self) -> None:
        self._fresh_until = 0
        self._session.projects.look_soon()
        self.on_change()

    @property
    def is_stale(self) -> bool:
        return not self._is_reading and time.monotonic() > self._fresh_until

    async def refresh(self) -> None:
        if not self.is_stale:
            return
        self._is_reading = True
        try:
            if self._agent is None:
                self.turn_to(None)
            began = time.monotonic()
            self._fresh_until = float("inf")
            await self._read()
            pause = max(_FRESH_SECONDS, (time.monotonic() - began) / _SHARE_OF_THE_TIME)
            self._fresh_until = min(self._fresh_until, time.monotonic() + pause)
        finally:
            self._is_reading = False

    async def _read(self) -> None:
        wanted = (self._agent, self.scope)
        if self._agent is None:
            return
        room, agent = self._agent
        is_a_look = self._begins_a_look
        self._begins_a_look = False
        state = None
        calls = []
        problem = ""
        try:
            state = await self._session.workbench.call(operations.review, agent, room, self.scope, is_a_look=is_a_look)
        except CoalitionError as error:
            problem = error.message
        if state and state.changes.turn:
            with suppress(CoalitionError):
                client = RoomClient(self._session.link, room).unasked
                entries = await client.work_of(agent, "turns", limits.PAGE_MAX, state.changes.turn.id)
                calls = [entry for entry in entries if entry.kind == "call"]
        if wanted == (self._agent, self.scope):
            self.problem = problem
            self.calls = calls
            if state != self.state:
                self.state = state

    # One file

    @property
    def diff(self) -> FileDiff | None:
        """Of the selected file, once it has been loaded."""
        if self.file:
            return self._diffs.get(self.file)
        return None

    @property
    def lacks_its_diff(self) -> bool:
        return self.file is not None and self.diff is None and not self._is_reading_a_file

    async def load_diff(self) -> None:
        if self._is_reading_a_file:
            return
        self._is_reading_a_file = True
        try:
            while self.file and self.changes and self.diff is None:
                await self.diff_of(self.changes, self.file)
        finally:
            self._is_reading_a_file = False

    async def diff_of(self, changes: Changes, file: ChangedFile) -> FileDiff:
        if known := self._diffs.get(file):
            return known
        diff = FileDiff(file, [])
        if file.kind in ("text", "link"):
            try:
                found = await self._session.workbench.call(
                    operations.hunks,
                    changes.agent,
                    changes.room,
                    file,
                    Origin.of(changes.turn) if changes.turn else None,
                    is_against_the_base=changes.is_against_the_base,
                )
                for order in {origin.order for origins in found.origins for origin in origins}:
                    await self.order_text(changes.room, order)
                diff = await asyncio.to_thread(FileDiff, file, *found)
            except CoalitionError as error:
                diff.problem = error.message
        self._diffs[file] = diff
        return diff
