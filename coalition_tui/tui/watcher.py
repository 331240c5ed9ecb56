"""What the app does about the session's news: repaint, ring, give words back, and move the read mark."""

import time
from typing import TYPE_CHECKING

from coalition_tui import __version__
from coalition_tui.client import servers
from coalition_tui.client.drafts import Draft
from coalition_tui.client.endpoints import HomeHost
from coalition_tui.client.outbox import Pending
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.surroundings import in_tmux
from coalition_tui.tui.terminal import desktop_notification

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp

_MARK_EVERY = 0.5


class AppWatcher:
    def __init__(self, app: "CoalitionApp", first_action: str | None) -> None:
        self._app = app
        self._first_action = first_action
        self._greeted = False
        self._in_trouble = False
        self._witnessed = 0
        """The last message that was on screen when the person pressed a key."""
        self._marked_at = 0.0

    def changed(self, events: list[Event]) -> None:
        if self._in_trouble and self._app.session.state == "live":
            self._in_trouble = False
            self._app.main.hints.clear()
        self._app.repaint()

    def opened(self) -> None:
        app = self._app
        self._witnessed = 0
        app.main.transcript.reset()
        app.main.composer.open_draft()
        if parent := app.main.composer.reply_to:
            app.quietly(app.session.open_room.load_parent(parent))
        app.call_next(app.main.show)
        if not self._greeted:
            self._greeted = True
            app.call_after_refresh(app.settle_memory)
            app.quietly(self._greet())

    async def _greet(self) -> None:
        app, session = self._app, self._app.session
        host = session.host
        if warning := (await session.link.address()).clear_text_warning:
            app.say(warning, error=True)
        elif host and host.kind == "local" and isinstance(session.endpoint, HomeHost):
            if host.version != __version__:
                app.say(
                    f"The local host is version {host.version}, not {__version__}. /restart restarts it.", error=True
                )
            elif host.settings != session.settings.digest():
                app.say("The local host started with other settings. /restart restarts it with yours.", error=True)
            elif not session.open_room.room.last_said and (joined := list(servers.saved(session.home))):
                app.say(f"This is your own local host. For the one you joined: coalition --server {joined[-1]}")
        if self._first_action:
            app.do(self._first_action)

    def refused(self, message: Pending, error: CoalitionError) -> None:
        app = self._app
        app.main.composer.give_back(message.room, Draft(text=message.text, reply_to=message.reply_to))
        where = "" if message.room == app.session.room_id else f" in {message.room}"
        anyway = f" {app.keyboard.shown('send_anyway')} sends it anyway." if error.code == "stopped" else ""
        app.say(f"Not sent{where}: {error.message}{anyway}", error=True)

    def called(self, entries: list[NeedsYou]) -> None:
        app, how = self._app, self._app.session.settings.notify
        if how == "desktop":
            app.send_to_terminal(desktop_notification(f"{entries[0].room}: {entries[0].text}", in_tmux=in_tmux()))
        elif how == "bell":
            app.bell()

    def trouble(self, error: CoalitionError) -> None:
        # For an ordinary lost connection the header says enough.
        if not error.message.startswith("Cannot reach"):
            self._in_trouble = self._app.session.state != "live"
            self._app.say(error.message, error=True)

    def person_is_here(self) -> None:
        self._witnessed = max(self._witnessed, self._seen())

    def _seen(self) -> int:
        main = self._app.main
        return main.transcript.last_seen if self._app.screen is main and main.transcript.display else 0

    def mark_read(self) -> None:
        """What is on screen counts as read. A mention also takes a key press: nobody may be looking."""
        live, seen = self._app.session.live, self._seen()
        if not (live and self._app.app_focus and seen > live.read) or time.monotonic() - self._marked_at < _MARK_EVERY:
            return
        for message in live.messages[live.index_of(max(live.read, self._witnessed) + 1) :]:
            if message.author.id != live.you and {live.you, EVERYONE} & set(message.mentions):
                seen = min(seen, message.seq - 1)
                break
        if seen > live.read and self._app.session.state == "live":
            self._marked_at = time.monotonic()
            self._app.quietly(live.mark_read(seen))
