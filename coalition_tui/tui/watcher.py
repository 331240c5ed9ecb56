"""What the app does about the session's news: repaint, ring, give words back, and move the read mark."""

import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Protocol

from coalition_tui import __version__
from coalition_tui.client.endpoints import HomeHost
from coalition_tui.local import servers
from coalition_tui.local.terminal_info import in_tmux
from coalition_tui.protocol.errors import CoalitionError, NoConnection
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.views import Message
from coalition_tui.tui.main_screen import MainScreen
from coalition_tui.tui.session.drafts import Draft
from coalition_tui.tui.session.outbox import Pending
from coalition_tui.tui.terminal import desktop_notification

if TYPE_CHECKING:
    from coalition_tui.client.live import LiveRoom

_MARK_EVERY = 0.5


class Frame(Protocol):
    """The app around the screen."""

    def repaint(self) -> None: ...

    def quietly(self, work: Coroutine[Any, Any, object]) -> None: ...

    def send_to_terminal(self, codes: str) -> None: ...

    def bell(self) -> None: ...


class AppWatcher:
    def __init__(self, frame: Frame, screen: MainScreen, on_first_room: Callable[[], None]) -> None:
        self._frame = frame
        self._screen = screen
        self._session = screen.view.session
        self._on_first_room = on_first_room
        self._greeted = False
        self._in_trouble = False
        self._witnessed = 0
        """The last message that was on screen when the person pressed a key."""
        self._marked_at = 0.0

    def changed(self, events: list[Event]) -> None:
        if self._in_trouble and self._session.state == "live":
            self._in_trouble = False
            self._screen.hints.clear()
        self._frame.repaint()

    def opened(self) -> None:
        self._witnessed = 0
        self._screen.transcript.reset()
        self._screen.composer.open_draft()
        self._screen.call_next(self._screen.show)
        self._frame.repaint()
        if not self._greeted:
            self._greeted = True
            self._frame.quietly(self._greet())

    async def _greet(self) -> None:
        session = self._session
        say = self._screen.hints.say
        host = session.host
        if warning := (await session.link.address()).clear_text_warning:
            say(warning, error=True)
        elif host and host.kind == "local" and isinstance(session.endpoint, HomeHost):
            if host.version != __version__:
                say(f"The local host is version {host.version}, not {__version__}. /restart restarts it.", error=True)
            elif host.settings != session.settings.digest():
                say("The local host started with other settings. /restart restarts it with yours.", error=True)
            elif not session.open_room.room.last_said and (joined := list(servers.saved(session.home))):
                say(f"This is your own local host. For the one you joined: coalition --server {joined[-1]}")
        self._on_first_room()
        if not self._screen.view.in_browser:
            await session.launcher.look()

    def refused(self, message: Pending, error: CoalitionError) -> None:
        self._screen.composer.give_back(message.room, Draft(text=message.text, reply_to=message.reply_to))
        where = "" if message.room == self._session.room_id else f" in {message.room}"
        anyway = f" {self._screen.view.keymap.shown('send_anyway')} sends it anyway." if error.code == "stopped" else ""
        self._screen.hints.say(f"Not sent{where}: {error.message}{anyway}", error=True)

    def called(self, entries: list[NeedsYou]) -> None:
        how = self._session.settings.notify
        if how == "desktop":
            self._frame.send_to_terminal(
                desktop_notification(f"{entries[0].room}: {entries[0].text}", in_tmux=in_tmux())
            )
        elif how != "off":
            self._frame.bell()

    def trouble(self, error: CoalitionError) -> None:
        if not isinstance(error, NoConnection):  # For that the header says enough.
            self._in_trouble = self._session.state != "live"
            self._screen.hints.say(error.message, error=True)

    def person_is_here(self) -> None:
        self._witnessed = max(self._witnessed, self._seen())
        for entry in self._session.needs_you:
            if entry.kind == "private_answer" and self._screen.shows_turn_of(entry.room, entry.agent):
                self._session.dismiss(entry)

    def _seen(self) -> int:
        is_in_view = self._screen.is_active and self._screen.transcript.display
        return self._screen.transcript.last_seen if is_in_view else 0

    def mark_read(self) -> None:
        """What is on screen counts as read. A mention or an answer also takes a key press: nobody may be looking."""
        live = self._session.live
        seen = self._seen()
        if live is None or seen <= live.read or time.monotonic() - self._marked_at < _MARK_EVERY:
            return
        for message in live.messages[live.index_of(max(live.read, self._witnessed) + 1) :]:
            is_mention = message.author.id != live.you and {live.you, EVERYONE} & set(message.mentions)
            if is_mention or _may_be_an_answer(live, message):
                seen = min(seen, message.seq - 1)
                break
        if seen > live.read and self._session.state == "live":
            self._marked_at = time.monotonic()
            self._frame.quietly(live.mark_read(seen))


def _may_be_an_answer(live: "LiveRoom", message: Message) -> bool:
    """Needs you hears of an answer a moment after its message has come."""
    return message.author.id in live.work and message.reply_to is not None
