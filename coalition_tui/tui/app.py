"""The app: it owns the session and the main screen, and runs the registry's actions."""

import asyncio
import gc
import inspect
import os
import signal
import traceback
from collections.abc import Awaitable, Coroutine, Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

from textual import events
from textual.app import App
from textual.filter import LineFilter, NoColor
from textual.message import Message
from textual.widget import Widget

from coalition_tui.client.session import Session, room_of_action
from coalition_tui.home import write_atomically
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.saved_text import saved_at
from coalition_tui.surroundings import speaks_utf8
from coalition_tui.tui import actions as actions
from coalition_tui.tui import pasting, themes
from coalition_tui.tui.bugs import BugLog
from coalition_tui.tui.dialogs import CONFIRM, Reader
from coalition_tui.tui.dialogs.dialog import Dialog
from coalition_tui.tui.keyboard import Keyboard, keys_for
from coalition_tui.tui.main_screen import MainScreen
from coalition_tui.tui.pacer import Pacer
from coalition_tui.tui.registry import ACTIONS, Action
from coalition_tui.tui.terminal import Drawable
from coalition_tui.tui.watcher import AppWatcher

T = TypeVar("T")


class CoalitionApp(App[CoalitionError], inherit_bindings=False):
    """It exits with the error, if any, that the command should report."""

    CSS_PATH = "app.tcss"
    TITLE = "Coalition"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, session: Session, *, first_action: str | None = None) -> None:
        super().__init__()
        self.session = session
        self.bugs = BugLog(session.home)
        pasting.use_in(self.driver_class)
        self.keyboard = Keyboard(self, keys_for(session.settings.keys, session.home.config))
        self.pacer = Pacer(self._paint, self._ask_cursor_position)
        self.watcher = AppWatcher(self, first_action)
        ascii_only = session.settings.ascii
        self.ascii_only = not (speaks_utf8() or self.in_browser) if ascii_only is None else ascii_only
        self.animation_level = "none"
        self._drawable = [Drawable(ascii_only=self.ascii_only), *([NoColor()] if self.no_color else [])]
        self._last_press: tuple[events.MouseDown, object] | None = None
        """The last press of a mouse button, and the screen that it was on."""
        self._opening: Awaitable[object] | None = None
        self._tasks: set[asyncio.Task[object]] = set()
        self._config_saved_at = saved_at(session.home.config)
        self.use_theme(self._first_theme())

    @property
    def in_browser(self) -> bool:
        """There the visitor may not be at this machine, so nothing runs a program or opens a file by name."""
        return "web_driver" in os.environ.get("TEXTUAL_DRIVER", "")

    def _first_theme(self) -> str:
        settings = self.session.settings
        if "theme" in settings.model_fields_set:
            return settings.theme
        remembered: str = self.session.kept.get("theme", "")
        if remembered in themes.theme_names(self.session.home):
            return remembered
        return "terminal" if self.console.color_system in ("standard", "windows") else settings.theme

    def use_theme(self, name: str) -> None:
        home = self.session.home
        self.theme_name, self._theme_saved_at = name, saved_at(themes.own_file(home, name))
        theme = themes.load_theme(home, name)
        if self.no_color:
            theme = themes.load_theme(home, "terminal")
        # Textual restyles only when the name changes, and a saved file keeps its name.
        old, new = self.theme, f"coalition-{hash(theme.model_dump_json())}"
        self.register_theme(theme.for_textual(new))
        self.ink, self.theme = theme.ink, new
        if old != new and old.startswith("coalition-"):
            self.unregister_theme(old)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._drawable

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.session, self.keyboard)
        return self.main

    def on_ready(self) -> None:
        for name in ("SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT") if not self.is_headless else ():
            with suppress(AttributeError, NotImplementedError):
                asyncio.get_running_loop().add_signal_handler(getattr(signal, name), self.exit)
        self.set_interval(1, self._tick)
        self.spawn(self._run_session())

    async def _run_session(self) -> None:
        try:
            await self.session.run(self.watcher)
        except CoalitionError as error:
            self.exit(error, return_code=1)
        except Exception as error:  # With no session the screen would look live and be dead.
            self.exit(CoalitionError("internal", f"The app ended because of {self.bugs.note(error)}"), return_code=1)

    def settle_memory(self) -> None:
        """What exists once a room is open lives as long as the app. Looking it over again would stall typing."""
        if not self.is_headless and not gc.get_freeze_count():
            gc.freeze()
            gc.set_threshold(10_000, 2, 2)  # Drawn lines refer to themselves: only a full collection frees old ones.

    async def on_unmount(self) -> None:
        self.pacer.stop()
        self.main.composer.save_draft()
        self.session.drafts.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _tick(self) -> None:
        home = self.session.home
        if saved_at(home.config) != self._config_saved_at:
            self._config_saved_at = saved_at(home.config)
            self.say(f"{home.config.name} has changed. /restart gives it to the local host; the app reads it at start.")
        if saved_at(themes.own_file(home, self.theme_name)) != self._theme_saved_at:
            try:
                self.use_theme(self.theme_name)
            except CoalitionError as error:
                self.say(error.message, error=True)
        self.repaint()

    def repaint(self) -> None:
        self.pacer.request()

    def _paint(self) -> None:
        if self.is_running:
            self.call_next(self._show)

    def _show(self) -> None:
        self.main.show()
        self.watcher.mark_read()

    def _ask_cursor_position(self) -> None:
        self.call_after_refresh(self.send_to_terminal, "\x1b[6n")

    def send_to_terminal(self, codes: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(codes)

    def say(self, text: str, *, error: bool = False) -> None:
        self.main.hints.say(text, error=error)

    def do(self, name: str, text: str = "") -> bool:
        """Run an action. What it refuses is shown. False if it had nothing to do with the key."""
        context = copy_context()
        context.run(room_of_action.set, self.session.room_id)
        return context.run(self._do, ACTIONS[name], text)

    def _do(self, action: Action, text: str) -> bool:
        try:
            outcome = action.run(self, text) if action.usage else action.run(self)
        except Exception as error:
            self._say_failure(error)
            return True
        if inspect.iscoroutine(outcome):
            self.spawn(outcome)
        self.repaint()
        return outcome is not False

    def _say_failure(self, error: BaseException) -> None:
        if isinstance(error, CoalitionError):
            self.say(error.message, error=True)
        else:
            self.say(f"That failed because of {self.bugs.note(error)}", error=True)

    async def enter_room(self, room: str) -> None:
        room_of_action.set(room)
        self.session.switch(room)
        self.main.composer.open_draft()
        await self.main.open_tab("room")
        await self.session.opened()

    def press_enter_in(self, pane: Widget) -> None:
        if action := self.keyboard.action_for("enter", getattr(pane, "SCOPES", ())):
            self.do(action.id)

    def spawn(self, work: Coroutine[Any, Any, object], *, quiet: bool = False) -> None:
        """Run work beside the screen, show its refusal if it has one, and repaint when it is done."""

        def finished(task: asyncio.Task[object]) -> None:
            self._tasks.discard(task)
            error = None if task.cancelled() else task.exception()
            if not self.is_running:
                return
            if error is None:
                self.repaint()
            elif not (quiet and isinstance(error, CoalitionError)):
                self._say_failure(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finished)

    def quietly(self, work: Coroutine[Any, Any, object]) -> None:
        """For what the person did not ask for. The header already says when the host is away."""
        self.spawn(work, quiet=True)

    async def ask(self, dialog: Dialog[T]) -> T | None:
        """Open a window and wait for its answer. None means that it was closed."""
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self._opening = self.push_screen(dialog, lambda result: None if answer.done() else answer.set_result(result))
        return await answer

    async def confirm(self, question: str, consequence: str, verb: str) -> bool:
        return await self.ask(Reader(question, consequence, {CONFIRM: verb})) is not None

    def post_message(self, message: Message) -> bool:
        if isinstance(message, events.Key) and not message.is_forwarded:
            self.keyboard.arrived(message)
        return super().post_message(message)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.CursorPosition):
            self.pacer.terminal_answered()
        is_input = isinstance(event, events.Key | events.Paste | events.MouseDown) and not event.is_forwarded
        if is_input and await self._take_input(event):
            return
        await super().on_event(event)

    async def _take_input(self, event: events.Event) -> bool:
        opening, self._opening = self._opening, None
        if opening:
            await opening
        self.app_focus = True
        self.on_app_focus()
        self.pacer.typed()
        self.watcher.person_is_here()
        self.main.hints.key_pressed()
        if isinstance(event, events.MouseDown) and self._is_stray_second_click(event):
            self._mouse_down_widget = None  # So its release makes no click.
            return True
        if isinstance(event, events.Paste):
            if self.screen is self.main and self.main.composer.display:
                self.main.go_to(self.main.composer)
            self.keyboard.type(event.text.replace("\r\n", "\n").replace("\r", "\n"))
            return True
        taken = isinstance(event, events.Key) and await self.keyboard.handle(event)
        self.main.hints.show()
        return taken

    def _is_stray_second_click(self, press: events.MouseDown) -> bool:
        """The second half of a double-click must not answer a window that the first half opened."""
        last, self._last_press = self._last_press, (press, self.screen)
        if last is None:
            return False
        first, screen = last
        is_double = (
            first.screen_offset == press.screen_offset and press.time - first.time < self.CLICK_CHAIN_TIME_THRESHOLD
        )
        return is_double and screen is not self.screen

    def on_app_focus(self) -> None:
        """An app that starts in the background, as it does in a browser, has no focus to come back to."""
        if self.screen is self.main and self.focused is None:
            self.main.set_focus(self.main.stops()[-1])

    def on_text_selected(self) -> None:
        if self.screen.get_selected_text():
            self.do("copy_selection")

    def _fatal_error(self) -> None:
        """Textual would print every local variable, tokens among them."""
        report = self.session.home.log.with_name("crash.log")
        with suppress(OSError):
            write_atomically(report, "".join(traceback.format_exception(self._exception)))
        self._return_value = CoalitionError("internal", f"The app hit a bug. Your draft is safe; see {report}")
        self._close_messages_no_wait()
