"""One person's sitting: the open room, their own stream and their outbox, kept alive together.

The full app and the plain one are both views of this. It has no widgets, and tells of changes through
`Watcher`.
"""

import asyncio
import importlib
import time
from contextlib import aclosing
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, Protocol

from coalition_tui.client.drafts import Drafts
from coalition_tui.client.endpoints import Endpoint
from coalition_tui.client.kept import Kept
from coalition_tui.client.outbox import Outbox, Pending
from coalition_tui.home import Home
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event, EventType
from coalition_tui.protocol.ids import LOBBY, parse_id
from coalition_tui.protocol.personal import NeedsYou, Personal
from coalition_tui.protocol.views import HostInfo, Member
from coalition_tui.settings import Settings
from coalition_tui.tasks import until_one_ends

if TYPE_CHECKING:
    from coalition_tui.client.link import Link
    from coalition_tui.client.live import LiveRoom
    from coalition_tui.client.table_seat import TableSeat

LinkState = Literal["connecting", "live", "reconnecting", "offline"]
_OFFLINE_AFTER = 10
room_of_action: ContextVar[str] = ContextVar("room_of_action")
"""The open room can change while an action waits for an answer. The action must stay in its own."""


class Watcher(Protocol):
    def changed(self, events: list[Event]) -> None: ...

    def opened(self) -> None:
        """`session.live` is a newly loaded room."""

    def refused(self, message: Pending, error: CoalitionError) -> None: ...

    def called(self, entries: list[NeedsYou]) -> None:
        """These entries are new in Needs you."""

    def trouble(self, error: CoalitionError) -> None: ...


class Session:
    def __init__(self, home: Home, settings: Settings, endpoint: Endpoint, room: str | None = None) -> None:
        self.home = home
        self.settings = settings
        self.endpoint = endpoint
        self.kept = Kept(home, endpoint.name, settings.token)
        self.drafts = Drafts(self.kept.folder / "drafts")
        self.outbox = Outbox(self.kept.folder / "outbox")
        self.room_id = parse_id(room or self.kept.get("room", LOBBY))
        self.host: HostInfo | None = None
        self.live: LiveRoom | None = None
        self.personal = Personal.model_construct()
        self.problem: CoalitionError | None = None
        self.dismissed = set(self.kept.dismissed())
        self._room_was_named = room is not None
        self._link: Link | None = None
        self._is_live = False
        self._lost_at = time.monotonic()
        self._switched = asyncio.Event()
        self._personal_changed = asyncio.Event()

    @property
    def link(self) -> "Link":
        if self._link is None:
            raise CoalitionError("unreachable", "Still connecting. Try again in a moment.")
        return self._link

    @property
    def open_room(self) -> "LiveRoom":
        if self.live is None:
            raise self.problem or CoalitionError("unreachable", "The room is not open yet.")
        return self.live

    @property
    def me(self) -> Member | None:
        return self.live.room.member(self.live.you) if self.live else None

    @property
    def state(self) -> LinkState:
        if self._is_live:
            return "live"
        if self.problem is None:
            return "connecting"
        recent = time.monotonic() - self._lost_at < _OFFLINE_AFTER
        return "reconnecting" if recent and self.problem.retryable else "offline"

    @property
    def needs_you(self) -> list[NeedsYou]:
        return [entry for entry in self.personal.needs_you if entry.id not in self.dismissed]

    def dismiss(self, entry: NeedsYou) -> None:
        self.dismissed = {*self.kept.dismissed(), entry.id}
        self.kept.dismiss(entry.id)

    async def in_room(self, method: str, path: str = "", body: object = None, **query: Any) -> Any:
        """A request to a route of the room in which the running action began."""
        return await self.link.request(method, f"/v1/rooms/{room_of_action.get(self.room_id)}{path}", body, **query)

    def seat(self, room: str | None = None) -> "TableSeat":
        from coalition_tui.client.api import client_on
        from coalition_tui.client.table_seat import TableSeat

        return TableSeat(client_on(self.link), room or room_of_action.get(self.room_id), self.home)

    def switch(self, room: str) -> None:
        if room != self.room_id or self.live is None:
            self.room_id, self.live, self.problem, self._is_live = room, None, None, False
            self._switched.set()

    async def opened(self) -> None:
        """Wait until the room is loaded, or say why it is not."""
        while self.live is None:
            if self.problem:
                raise self.problem
            await asyncio.sleep(0.01)

    async def meet_host(self) -> None:
        self.host = HostInfo(**await self.link.request("GET", "/v1/host"))

    async def run(self, watcher: Watcher) -> None:
        """Until cancelled. It raises only when the first connection shows that it can never work."""
        await asyncio.to_thread(importlib.import_module, "coalition_tui.client.live")
        from coalition_tui.client.link import Link

        self._link = Link(self.endpoint)

        def answered(message: Pending, refusal: CoalitionError | None) -> None:
            if refusal:
                watcher.refused(message, refusal)
            watcher.changed([])

        try:
            await until_one_ends(self._keep_room_open(watcher), self.outbox.deliver(self.link, answered))
        finally:
            await self.link.close()

    async def _keep_room_open(self, watcher: Watcher) -> None:
        await self._wait_for_host(watcher)

        async def each_room() -> None:
            while True:
                self._switched.clear()
                await until_one_ends(self._follow_room(watcher), self._switched.wait())

        await until_one_ends(each_room(), self._follow_personal(watcher), self._compare_free_times(watcher))

    async def _wait_for_host(self, watcher: Watcher) -> None:
        from coalition_tui.client.link import pauses

        for pause in pauses():
            try:
                await self.meet_host()
                return
            except CoalitionError as error:
                if not error.retryable:
                    raise
                self._set_state(watcher, error)
                await asyncio.sleep(pause)

    async def _follow_room(self, watcher: Watcher) -> None:
        from coalition_tui.client.link import pauses
        from coalition_tui.client.live import LiveRoom

        for pause in pauses():
            try:
                self.live = await LiveRoom.open(self.link, self.room_id, wanted=self.problem is None)
                self._room_was_named = False
                self.kept.set("room", self.room_id)
                watcher.opened()
                await self.live.follow(
                    lambda events: self._heard(watcher, events), lambda error: self._set_state(watcher, error)
                )
            except CoalitionError as error:
                if error.code == "room_not_found" and self._room_was_named:
                    raise
                self._set_state(watcher, error)
                if error.code == "room_not_found":
                    self.live = None
                    if self.personal.rooms and all(room.id != self.room_id for room in self.personal.rooms):
                        self.room_id = self.personal.rooms[0].id
                await asyncio.sleep(pause)

    def _heard(self, watcher: Watcher, events: list[Event]) -> None:
        for event in events:
            if event.type == EventType.MESSAGE and event.author.id == self.open_room.you:
                self.outbox.stored(event.data.get("key"), event.seq)
        watcher.changed(events)

    def _set_state(self, watcher: Watcher, error: CoalitionError | None) -> None:
        if self._is_live or self.problem is None:
            self._lost_at = time.monotonic()
        is_news = error and (self.problem is None or self.problem.message != error.message)
        self._is_live, self.problem = error is None, error
        if error and is_news:
            watcher.trouble(error)
        watcher.changed([])

    async def _follow_personal(self, watcher: Watcher) -> None:
        known: set[str] | None = None
        while True:
            try:
                async with aclosing(self.link.follow(lambda: "/v1/me/stream")) as stream:
                    async for frame in stream:
                        self.personal = Personal.model_validate_json(frame)
                        self._personal_changed.set()
                        fresh = [entry for entry in self.needs_you if known is not None and entry.id not in known]
                        known = {entry.id for entry in self.personal.needs_you}
                        if fresh:
                            watcher.called(fresh)
                        watcher.changed([])
            except CoalitionError:
                await asyncio.sleep(4)  # The room's stream was refused too, and has said why.

    async def _compare_free_times(self, watcher: Watcher) -> None:
        """Take each turn that the host relays, in any room, and forget the slots once a Table is over."""
        seated: set[str] = set()
        while True:
            await self._personal_changed.wait()
            self._personal_changed.clear()
            tables = self.personal.tables
            try:
                for room in seated - tables.keys():
                    await self.seat(room).forget_free_times()
                seated = set(tables)
                for room in (room for room, private in tables.items() if private.turn):
                    await self.seat(room).compare()
            except CoalitionError as error:
                if error.retryable:
                    await asyncio.sleep(1)
                    self._personal_changed.set()
                elif error.code != "conflict":
                    watcher.trouble(error)
