"""What the app does about the session's news: repaint, ring, give words back, and move the read mark."""

from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from coalition_tui import __version__
from coalition_tui.connection.endpoints import HomeHost
from coalition_tui.local import servers
from coalition_tui.local.terminal_info import in_tmux
from coalition_tui.protocol.errors import CoalitionError, NoConnection
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.parsing.questions import closing_question
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.tui.main_screen import MainScreen
from coalition_tui.tui.session.drafts import Draft
from coalition_tui.tui.session.outbox import Pending
from coalition_tui.tui.terminal.capabilities import desktop_notification


class Frame(Protocol):
    """The app around the screen."""

    def repaint(self) -> None: ...

    def quietly(self, work: Coroutine[Any, Any, object]) -> None: ...

    def send_to_terminal(self, codes: str) -> None: ...

    def bell(self) -> None: ...


class AppWatcher:
    """The full-screen app's `Watcher`."""

    def __init__(self, frame: Frame, screen: MainScreen, on_first_room: Callable[[], None]) -> None:
        self._frame = frame
        self._screen = screen
        self._session = screen.view.session
        self._on_first_room = on_first_room
        self._greeted = False
        self._in_trouble = False

    def changed(self, events: list[Event]) -> None:
        if self._in_trouble and self._session.state == "live":
            self._in_trouble = False
            self._screen.hints.clear()
        self._frame.repaint()

    def opened(self) -> None:
        self._screen.transcript.reset()
        self._screen.composer.open_draft()
        self._screen.call_next(self._screen.show)
        self._frame.repaint()
        if not self._greeted:
            self._greeted = True
            self._frame.quietly(self._greet())

    def closed(self) -> None:
        self._screen.transcript.reset()
        self._screen.show()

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
        if error.code == "stopped":
            anyway = f" {self._screen.view.keymap.shown('send_anyway')} sends it anyway."
        else:
            anyway = ""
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

    def printed(self, text: str) -> None:
        self._frame.repaint()

    def person_is_here(self) -> None:
        self._session.reading.was_witnessed(self._on_screen())
        for entry in self._session.needs_you:
            is_seen = entry.kind == "private_answer" and self._screen.shows_turn_of(entry.room, entry.agent)
            if is_seen and not self._asks_in_private(entry):
                self._session.dismiss(entry)

    def _asks_in_private(self, entry: NeedsYou) -> bool:
        if self._session.live is None or entry.room != self._session.room_id:
            return False
        pieces = [
            one.text for one in self._session.work.last_turn(entry.agent or "") if one.private and one.kind == "text"
        ]
        return bool(closing_question("".join(pieces)))

    def _on_screen(self) -> set[int]:
        live = self._session.live
        is_in_view = self._screen.is_active and self._screen.transcript.display
        if live and is_in_view:
            return self._screen.transcript.on_screen(live.you)
        return set()

    def mark_read(self, *, has_focus: bool) -> None:
        reading = self._session.reading
        was_behind = reading.is_behind
        if shown := self._on_screen():
            reading.is_on_screen(shown)
        if has_focus:
            reading.was_shown(shown)
        if reading.is_due:
            self._frame.quietly(reading.tell_the_host())
        if reading.is_behind != was_behind:
            self._frame.repaint()
