"""One person's sitting: the open room, their own stream and their outbox, kept alive together.

The full app and the plain one are both views of this. It has no widgets, and tells of changes through
`Watcher`.
"""

import asyncio
import importlib
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from coalition_tui.connection.endpoints import Endpoint, HomeHost
from coalition_tui.connection.failures import pauses
from coalition_tui.connection.first_look import FirstLook
from coalition_tui.connection.host import HostClient
from coalition_tui.connection.link import Link
from coalition_tui.connection.live import LiveRoom
from coalition_tui.connection.live_work import LiveWork
from coalition_tui.connection.room import RoomClient
from coalition_tui.local.home import Home
from coalition_tui.local.host_process import running_host
from coalition_tui.local.settings import Settings
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event, payload_as
from coalition_tui.protocol.ids import LOBBY, parse_id
from coalition_tui.protocol.personal import NeedsYou, Personal
from coalition_tui.protocol.views import HostInfo, Member, Room
from coalition_tui.protocol.work import Setup, Teammate
from coalition_tui.room.addressing import known_mentions, strays_in
from coalition_tui.room.fold import Fold, RoomPart
from coalition_tui.room.lines import Describe, event_line
from coalition_tui.tasks import until_one_ends
from coalition_tui.tui.session.app_files import AppFiles
from coalition_tui.tui.session.drafts import Drafts
from coalition_tui.tui.session.launcher import Launcher
from coalition_tui.tui.session.named_files import NamedFiles, meant_by
from coalition_tui.tui.session.notifying import run_notify_command
from coalition_tui.tui.session.outbox import Outbox, Pending
from coalition_tui.tui.session.outputs import Output, Outputs
from coalition_tui.tui.session.projects import ProjectWatch, first_choice_of_room
from coalition_tui.tui.session.reading import Reading
from coalition_tui.tui.session.workbench import WorkbenchClient
from coalition_tui.tui.style.agent_colours import place_of

if TYPE_CHECKING:
    from rich.style import Style

    from coalition_tui.connection.operator import Operator
    from coalition_tui.review.changing.checking import Verdict
    from coalition_tui.tui.style.themes import Ink
LinkState = Literal["connecting", "live", "reconnecting", "offline"]
_OFFLINE_AFTER = 10


class Watcher(Protocol):
    """What a session tells the screen, or plain mode."""

    def changed(self, events: list[Event]) -> None: ...

    def opened(self) -> None:
        """`session.live` is a newly loaded room."""

    def closed(self) -> None:
        """`session.live` is None again. What is kept of that room must go now, not at the next repaint."""

    def refused(self, message: Pending, error: CoalitionError) -> None: ...

    def called(self, entries: list[NeedsYou]) -> None:
        """These entries are new in Needs you."""

    def trouble(self, error: CoalitionError) -> None: ...

    def printed(self, text: str) -> None:
        """One of the session's `outputs` has changed."""


@dataclass(frozen=True)
class SessionFeature:
    """What a feature adds to a session. `AppFeature` adds what is seen of it."""

    part: RoomPart[Any] | None = None
    describe: Describe | None = None
    """Its events as lines."""
    member_note: Callable[["Session", Member], str | None] = lambda session, member: None
    """A line under a member in the status pane."""
    after_landing: Callable[["Session", Teammate, "Verdict"], Coroutine[Any, Any, None]] | None = None
    background: Callable[["Session", Callable[[CoalitionError], None]], Coroutine[Any, Any, None]] | None = None
    """It runs for as long as the app does, and is given a function that shows an error."""


class Session:
    """The app's connection to a host, and all that it has loaded."""

    work: LiveWork
    """Of the open room. It is there whenever `live` is."""

    def __init__(
        self,
        home: Home,
        settings: Settings,
        endpoint: Endpoint,
        features: Callable[[], Sequence[SessionFeature]],
        room: str | None = None,
    ) -> None:
        self.features: Sequence[SessionFeature] = ()
        self.fold = Fold()
        self._unloaded_features: Callable[[], Sequence[SessionFeature]] | None = features
        self.home = home
        self.settings = settings
        self.endpoint = endpoint
        self.files = AppFiles(home, endpoint.name, settings.token)
        self.drafts = Drafts(self.files.folder / "drafts")
        self.outbox = Outbox(self.files.folder / "outbox")
        self.room_id = parse_id(room or self.files.get("room", LOBBY))
        self.host: HostInfo | None = None
        self.live: LiveRoom | None = None
        self.personal = Personal.model_construct()
        self.problem: CoalitionError | None = None
        self.dismissed = set(self.files.dismissed())
        self.reading = Reading(self)
        self.workbench = WorkbenchClient(home, endpoint)
        self.projects = ProjectWatch(self.workbench, lambda: self.room_id)
        self.outputs = Outputs()
        self._focus: dict[str, str] = self.files.get("focus", {})
        self._project_to_open: Path | None = None
        self._knows_its_room = True
        self._room_was_named = room is not None
        self._to_notify: asyncio.Queue[list[NeedsYou]] = asyncio.Queue()
        self.link = Link(endpoint)
        self._is_opened_ahead = False
        self._is_live = False
        self._lost_at = time.monotonic()
        self._switched = asyncio.Event()
        self._on_closed: Callable[[], None] = lambda: None
        self._personal_listeners: list[asyncio.Event] = []
        self._personal_changed = self.watch_personal()

    def begin_in_this_project(self) -> None:
        """In a git repository, open its room. Only on the person's own host is that made unasked."""
        from coalition_tui.review.projects import Projects, project_repository

        try:
            repository = project_repository(Path())
        except CoalitionError:
            return
        room = Projects(self.home, self.endpoint.name).room_of(repository)
        may_make_it = isinstance(self.endpoint, HomeHost) and repository.top != Path.home().resolve()
        if may_make_it:
            self._project_to_open = repository.top
        if room or may_make_it:
            self.room_id = room or first_choice_of_room(repository.main_checkout)
        self._knows_its_room = room is not None or not may_make_it

    @property
    def open_room(self) -> LiveRoom:
        if self.live is None:
            raise self.problem or CoalitionError("unreachable", "The room is not open yet.")
        return self.live

    @property
    def me(self) -> Member | None:
        if self.live:
            return self.live.room.member(self.live.you)
        return None

    @property
    def state(self) -> LinkState:
        if self._is_live:
            return "live"
        if self.problem is None:
            return "connecting"
        recent = time.monotonic() - self._lost_at < _OFFLINE_AFTER
        if recent and self.problem.retryable:
            return "reconnecting"
        return "offline"

    @property
    def needs_you(self) -> list[NeedsYou]:
        return [entry for entry in self.personal.needs_you if entry.id not in self.dismissed]

    @property
    def team_here(self) -> list[Teammate]:
        return [mate for mate in self.personal.team if mate.room == self.room_id]

    @property
    def requests(self) -> list[NeedsYou]:
        """Oldest first. An agent waits on each, so none can be dismissed."""
        return [entry for entry in self.personal.needs_you if entry.kind == "request"]

    @property
    def focus(self) -> str | None:
        """The agent that the composer addresses in the open room."""
        agent = self._focus.get(self.room_id)
        has_left = self.live is not None and agent is not None and self.live.room.member(agent) is None
        if has_left:
            return None
        return agent

    @property
    def focused_mate(self) -> Teammate | None:
        return next((mate for mate in self.team_here if mate.id == self.focus), None)

    async def focus_on(self, agent: str | None) -> None:
        self._focus = {room: one for room, one in (self._focus | {self.room_id: agent}).items() if one}
        self.files.set("focus", self._focus)
        await self.open_room.show_only(agent)

    def is_fresh(self, output: Output) -> bool:
        """One that has ended stays in view until the person speaks. Another agent's view never has it."""
        live = self.open_room
        if output.agent and self.focus not in (None, output.agent):
            return False
        spoke_at = next((message.at for message in reversed(live.messages) if message.author.id == live.you), "")
        return not output.ended or output.ended > spoke_at

    def addressed(self, text: str, reply_to: int | None) -> str:
        """The text as it is sent. Unless it says whom it is for, it is for the agent in focus."""
        room = self.live.room if self.live else Room(id=self.room_id)
        names_someone = known_mentions(room, text) or strays_in(room, text)
        if self.focus is None or names_someone or reply_to:
            return text
        begins_a_block = text.startswith(("```", "~~~", "#", "|", ">", "- ", "1. "))
        return f"@{self.focus}{chr(10) if begins_a_block else ' '}{text}"

    @cached_property
    def launcher(self) -> Launcher:
        return Launcher(self.home, self.settings, self.endpoint)

    @cached_property
    def named_files(self) -> NamedFiles:
        return NamedFiles(self.workbench)

    def operator(self) -> "Operator":
        from coalition_tui.connection.operator import Operator

        return Operator(self.link, self.home, self.settings.token)

    def setup_of(self, agent: str) -> Setup | None:
        """For one of the person's own agents in the open room."""
        return next((mate.setup for mate in self.team_here if mate.id == agent), None)

    async def _upload_files_of(self, message: Pending) -> None:
        team = [mate for mate in self.personal.team if mate.room == message.room]
        await self.named_files.upload(message.text, meant_by(message.text, team), self.operator)

    def dismiss(self, entry: NeedsYou) -> None:
        if entry.kind == "request":
            return
        self.dismissed = {*self.files.dismissed(), entry.id}
        self.files.dismiss(entry.id)
        self.reading.dismissed(entry)

    def colour_of(self, agent: str, ink: "Ink") -> "Style":
        members = self.live.room.members if self.live else ()
        return ink.agents[place_of(agent, tuple(member.id for member in members if member.kind == "agent"))]

    def line_for(self, event: Event) -> str | None:
        return event_line(event, [feature.describe for feature in self.features if feature.describe])

    def watch_personal(self) -> asyncio.Event:
        """It is set whenever `personal` changes."""
        self._personal_listeners.append(asyncio.Event())
        return self._personal_listeners[-1]

    def switch(self, room: str) -> None:
        if room != self.room_id or self.live is None:
            self.room_id = room
            self.problem = None
            self._is_live = False
            self._project_to_open = None
            self._close_room()
            self._switched.set()
            self.projects.look_soon()

    def _close_room(self) -> None:
        self.live = None
        self._on_closed()

    async def opened(self) -> None:
        """Wait until the room is loaded, or say why it is not."""
        while self.live is None:
            if self.problem:
                raise self.problem
            await asyncio.sleep(0.01)

    async def meet_host(self) -> None:
        self.host = await HostClient(self.link).info()

    def load_features(self) -> bool:
        """The first frame need not wait for their imports. False if they were loaded already."""
        if self._unloaded_features is None:
            return False
        self.features = self._unloaded_features()
        self._unloaded_features = None
        self.fold = Fold([feature.part for feature in self.features if feature.part])
        if self.live:
            self.live.go_on_with(RoomClient(self.link, self.room_id), self.fold)
        return True

    async def open_ahead(self) -> None:
        """Where the local host is running, load the room now, so that the first frame has it."""
        host = running_host(self.home) if isinstance(self.endpoint, HomeHost) else None
        if host and self._knows_its_room and not host.certificate:
            with suppress(CoalitionError):
                self._take(await LiveRoom.open(RoomClient(FirstLook(self.endpoint), self.room_id), self.fold))
                self.open_room.go_on_with(RoomClient(self.link, self.room_id), self.fold)
                self._is_opened_ahead = True

    def forget_the_focus(self) -> None:
        """For plain mode, where nothing would show whom a line is for."""
        self._focus = {}

    def _take(self, live: LiveRoom) -> None:
        self.live = live
        self._room_was_named = False
        self.files.set("room", self.room_id)
        self.work = LiveWork()
        self.reading = Reading(self)

    async def run(self, watcher: Watcher) -> None:
        """Until cancelled. It raises only when the first connection shows that it can never work."""
        self._on_closed = watcher.closed
        self.outputs.on_change = watcher.printed
        await asyncio.to_thread(importlib.import_module, "coalition_tui.connection.transport")

        def answered(message: Pending, refusal: CoalitionError | None) -> None:
            if refusal:
                watcher.refused(message, refusal)
            if self.live:
                self.outbox.forget_those_shown(self.room_id, self.live.room.seq)
            watcher.changed([])

        try:
            await until_one_ends(
                self._keep_room_open(watcher), self.outbox.deliver(self.link, self._upload_files_of, answered)
            )
        finally:
            await self.link.close()
            await self.workbench.close()

    async def _keep_room_open(self, watcher: Watcher) -> None:
        await self._wait_for_host(watcher)
        await self._find_the_projects_room(watcher)

        async def each_room() -> None:
            while True:
                self._switched.clear()
                await until_one_ends(self._follow_room(watcher), self._switched.wait())

        background = [feature.background(self, watcher.trouble) for feature in self.features if feature.background]
        background.append(self.projects.keep_looking(lambda: watcher.changed([])))
        await until_one_ends(each_room(), *background, self._follow_personal(watcher), self._notify(watcher))

    async def _find_the_projects_room(self, watcher: Watcher) -> None:
        if self._project_to_open is None or self.live:
            return
        try:
            room = await self.projects.room_for(HostClient(self.link), str(self._project_to_open))
        except CoalitionError as error:
            room = LOBBY
            watcher.trouble(error)
        if self._project_to_open:  # Otherwise the person has picked a room meanwhile.
            self.room_id = room

    async def _wait_for_host(self, watcher: Watcher) -> None:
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
        was_open = False
        for pause in pauses():
            try:
                if not (self._is_opened_ahead and self.live):
                    client = RoomClient(self.link, self.room_id)
                    self._take(await LiveRoom.open(client, self.fold, may_start=self.problem is None))
                self._is_opened_ahead = False
                was_open = True
                if self.focus:
                    await self.open_room.show_only(self.focus)
                watcher.opened()
                following = self.open_room.follow(
                    lambda events: self._heard(watcher, events), lambda error: self._set_state(watcher, error)
                )
                await until_one_ends(following, self._follow_work(watcher))
            except CoalitionError as error:
                if error.code == "room_not_found" and self._room_was_named:
                    raise
                if error.code == "room_not_found":
                    self._lose_room(watcher, error, was_open=was_open)
                else:
                    self._set_state(watcher, error)
                await asyncio.sleep(pause)

    def _lose_room(self, watcher: Watcher, error: CoalitionError, *, was_open: bool) -> None:
        """It moves to another room only at the start. Later, what is being typed would go to the wrong people."""
        self._close_room()
        if was_open:
            gone = f"You were removed from {self.room_id}, or it was purged. /room opens another."
            error = CoalitionError("room_not_found", gone)
        elif self.personal.rooms and all(room.id != self.room_id for room in self.personal.rooms):
            self.room_id = self.personal.rooms[0].id
        self._set_state(watcher, error)

    async def _follow_work(self, watcher: Watcher) -> None:
        """Its stream is opened only where the person has an agent that reports."""

        while not self.team_here:
            await self._personal_changed.wait()
            self._personal_changed.clear()
        while True:
            with suppress(CoalitionError):  # The room's stream was refused too, and says why.
                client = RoomClient(self.link, self.room_id)
                await self.work.load_outcomes(client, [mate.id for mate in self.team_here])
                await self.work.follow(client, lambda: watcher.changed([]))
            await asyncio.sleep(4)

    async def _notify(self, watcher: Watcher) -> None:
        while True:
            entries = await self._to_notify.get()
            if isinstance(self.settings.notify, list):
                try:
                    await run_notify_command(self.settings.notify, entries)
                except CoalitionError as error:
                    watcher.trouble(error)

    def _heard(self, watcher: Watcher, events: list[Event]) -> None:
        for event in events:
            if event.author.id == self.open_room.you and (posted := payload_as(event, p.Posted)):
                self.outbox.stored(posted.key, event.seq)
            elif event.type == p.Deleted.TYPE:
                self.work.forget()
        self.outbox.forget_those_shown(self.room_id, self.open_room.room.seq)
        watcher.changed(events)

    def _set_state(self, watcher: Watcher, error: CoalitionError | None) -> None:
        if self._is_live or self.problem is None:
            self._lost_at = time.monotonic()
        is_news = error and (self.problem is None or self.problem.message != error.message)
        self._is_live = error is None
        self.problem = error
        if error and is_news:
            watcher.trouble(error)
        watcher.changed([])

    async def _follow_personal(self, watcher: Watcher) -> None:
        known: set[str] | None = None
        while True:
            try:
                async with aclosing(HostClient(self.link).personal()) as stream:
                    async for personal in stream:
                        self.personal = personal
                        for listener in self._personal_listeners:
                            listener.set()
                        fresh = [entry for entry in self.needs_you if _is_fresh(entry, known)]
                        known = {entry.id for entry in self.personal.needs_you}
                        if fresh:
                            watcher.called(fresh)
                            self._to_notify.put_nowait(fresh)
                        watcher.changed([])
            except CoalitionError:
                await asyncio.sleep(4)  # The room's stream was refused too, and has said why.


def _is_fresh(entry: NeedsYou, known: set[str] | None) -> bool:
    """What was there when the app opened does not call, unless an agent is waiting on it."""
    if known is None:
        return entry.kind == "request"
    return entry.id not in known
