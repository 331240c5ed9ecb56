"""The app: it owns the session and the main screen, and runs actions."""

import asyncio
import gc
import inspect
import os
import signal
import traceback
from collections.abc import Awaitable, Coroutine, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from textual import events
from textual.filter import LineFilter, NoColor
from textual.message import Message as TextualMessage
from textual.widgets import Input, TextArea

from coalition_tui.local.home import write_atomically
from coalition_tui.local.saved_text import saved_at
from coalition_tui.local.terminal_info import in_tmux, speaks_utf8, tmux_option
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import Teammate
from coalition_tui.tui import commands
from coalition_tui.tui.action import Action
from coalition_tui.tui.all_actions import keymap_for
from coalition_tui.tui.bugs import BugLog
from coalition_tui.tui.dialogs.dialog import Dialog
from coalition_tui.tui.keyboard import Keyboard
from coalition_tui.tui.main_screen import MainScreen
from coalition_tui.tui.panes.signals import ItemChosen, RunAction
from coalition_tui.tui.questions import CONFIRM, REFUSE, Form, Picker, Question, Reader, Window
from coalition_tui.tui.screen_actions.activity import inspect_call
from coalition_tui.tui.screen_actions.context import ScreenContext
from coalition_tui.tui.screen_actions.writing import steer
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.terminal.capabilities import Drawable
from coalition_tui.tui.terminal.pacer import Pacer
from coalition_tui.tui.terminal.textual_internals import AppWithInternals
from coalition_tui.tui.theming import Theming
from coalition_tui.tui.view import View, features_of
from coalition_tui.tui.watcher import AppWatcher

if TYPE_CHECKING:
    from coalition_tui.review.reading.review_state import Scope

T = TypeVar("T")
_FORMS_KEPT = 20


class CoalitionApp(AppWithInternals[CoalitionError], inherit_bindings=False):
    """The full-screen app. It exits with the error, if any, that the command should report."""

    CSS_PATH = "app.tcss"
    TITLE = "Coalition"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, session: Session, *, first_action: str | None = None) -> None:
        super().__init__()
        self.session = session
        self.animation_level = "none"
        self.theming = Theming(self, session)
        in_browser = "web_driver" in os.environ.get("TEXTUAL_DRIVER", "")
        ascii_only = session.settings.ascii
        if ascii_only is None:
            ascii_only = not (speaks_utf8() or in_browser)
        if session.settings.keys:  # They may name a feature's actions.
            session.load_features()
        keymap = keymap_for(features_of(session), session.settings, session.home, in_browser=in_browser)
        self.view = View(session, keymap, self.theming.ink, BugLog(session.home), ascii_only, in_browser)
        self.view.unsent_forms = session.files.get("forms", {})
        session.named_files.is_on = not in_browser
        session.named_files.on_listed = self._show_hints
        self.pacer = Pacer(self._paint, self._ask_cursor_position)
        self._first_action = first_action
        self._drawable = [Drawable(ascii_only=ascii_only), *([NoColor()] if self.no_color else [])]
        self._opening: Awaitable[object] | None = None
        self._last_press: tuple[events.MouseDown, object] | None = None
        """The last press of a mouse button, and the screen that it was on."""
        self._tasks: set[asyncio.Task[object]] = set()
        self._config_saved_at = saved_at(session.home.config)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._drawable

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.view)
        self.keyboard = Keyboard(self, self.main.composer, self._run_key)
        self.watcher = AppWatcher(self, self.main, self._first_room_opened)
        return self.main

    async def on_load(self) -> None:
        await self.session.open_ahead()

    def on_ready(self) -> None:
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.set_interval(1, self._tick)
        self._show()
        self.call_after_refresh(lambda: self.spawn(self._run_session()))

    def _load_features(self) -> None:
        session = self.session
        if session.load_features():
            self.view.keymap = keymap_for(
                features_of(session), session.settings, session.home, in_browser=self.view.in_browser
            )
            self.main.composer.commands = self.view.keymap.commands
            self.repaint()

    async def _run_session(self) -> None:
        try:
            self._load_features()
            await self.session.run(self.watcher)
        except CoalitionError as error:
            self.exit(error, return_code=1)
        except Exception as error:  # With no session the screen would look live and be dead.
            self.exit(self.outcome_of_crash(error), return_code=1)

    def _first_room_opened(self) -> None:
        self.call_after_refresh(self._freeze_memory)
        was_cut_off_in_a_demo = self.view.in_browser and self.session.files.get("demo", "") == self.session.room_id
        if self._first_action or was_cut_off_in_a_demo:
            self.do(self._first_action or "demo")

    def _freeze_memory(self) -> None:
        """What exists once a room is open lives as long as the app. Looking it over again would stall typing."""
        if not self.is_headless and not gc.get_freeze_count():
            gc.freeze()
            gc.set_threshold(10_000, 2, 2)  # Drawn lines refer to themselves: only a full collection frees old ones.

    async def on_unmount(self) -> None:
        self.pacer.stop()
        self.main.composer.save_draft()
        self.session.drafts.close()
        self.session.files.set("forms", dict(list(self.view.unsent_forms.items())[-_FORMS_KEPT:]))
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def outcome_of_crash(self, error: BaseException) -> CoalitionError:
        report = self.session.home.log.with_name("crash.log")
        with suppress(OSError):
            write_atomically(report, "".join(traceback.format_exception(error)))
        return CoalitionError("internal", f"The app hit a bug. Your draft is safe; see {report}")

    # Painting

    def _tick(self) -> None:
        config = self.session.home.config
        if saved_at(config) != self._config_saved_at:
            self._config_saved_at = saved_at(config)
            self.say(f"{config.name} has changed. /restart gives it to the local host; the app reads it at start.")
        try:
            self.theming.reload_if_saved()
        except CoalitionError as error:
            self.say(error.message, error=True)
        self.repaint()

    def repaint(self) -> None:
        self.pacer.request()

    def on_needs_repaint(self) -> None:
        self.repaint()

    def _paint(self) -> None:
        if self.is_running:
            self.call_next(self._show)

    def _show(self) -> None:
        self.view.ink = self.theming.ink
        self.main.show()
        self._show_hints()
        for fetch in self.main.fetches():
            self.quietly(fetch)
        self.watcher.mark_read(has_focus=self.app_focus)

    def _show_hints(self) -> None:
        self.main.show_hints(self.view.keymap.hinted(self.main.scopes, self.context()))

    def _ask_cursor_position(self) -> None:
        self.call_after_refresh(self.send_to_terminal, "\x1b[6n")

    # Running actions

    def context(self) -> ScreenContext:
        main = self.main
        return ScreenContext(
            self.view,
            self,
            self.session.room_id,
            self.session.live,
            marked=main.transcript.selected,
            subject=getattr(main.focused, "subject", None),
            scopes=main.scopes,
            mate=main.mate,
            screen=main,
            theming=self.theming,
        )

    def do(self, name: str, text: str = "", *, quiet: bool = False) -> bool:
        """Run an action. What it refuses is shown. False if it had nothing to do with the key."""
        try:
            outcome = commands.start(self.context(), self.view.keymap.actions[name], text)
        except Exception as error:
            self._say_failure(error, quiet=quiet)
            return True
        if inspect.iscoroutine(outcome):
            self.spawn(outcome, quiet=quiet)
        self.repaint()
        return outcome is not False

    def on_run_action(self, message: RunAction) -> None:
        self.do(message.name, message.text, quiet=message.quiet)

    def on_item_chosen(self, message: ItemChosen) -> None:
        action = self.view.keymap.action_for("enter", message.scopes, self.context())
        if action and self.screen is self.main:
            self.do(action.id)

    def on_text_selected(self) -> None:
        if self.screen.selections:
            self.do("copy_selection", quiet=True)

    def _cut(self) -> bool:
        """With text selected, ctrl+x does its usual job. False if there is none."""
        focused = self.focused
        if isinstance(focused, Input | TextArea) and focused.selected_text:
            focused.action_cut()
            return True
        if self.view.in_browser and self.screen.get_selected_text():
            self.do("copy_selection")
            self.call_after_refresh(self.screen.clear_selection)
            return True
        return False

    def _action_for(self, key: str) -> Action | None:
        scopes = self.main.scopes if self.screen is self.main else ("app",)
        return self.view.keymap.action_for(key, scopes, self.context())

    def _run_key(self, key: str) -> bool:
        if key == "ctrl+x" and self._cut():
            return True
        on_main = self.screen is self.main
        action = self._action_for(key)
        if action is None or not (on_main or action.id in ("quit", "interrupt")):
            return False
        return self.do(action.id)

    def _say_failure(self, error: BaseException, *, quiet: bool) -> None:
        if not isinstance(error, CoalitionError):
            self.say(f"That failed because of {self.view.bugs.note(error)}", error=True)
        elif not quiet:
            self.say(error.message, error=True)

    def spawn(self, work: Coroutine[Any, Any, object], *, quiet: bool = False) -> None:
        """Run work beside the screen, show its refusal if it has one, and repaint when it is done."""

        def finished(task: asyncio.Task[object]) -> None:
            self._tasks.discard(task)
            error = None if task.cancelled() else task.exception()
            if not self.is_running:
                return
            if error:
                self._say_failure(error, quiet=quiet)
            else:
                self.repaint()

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finished)

    def quietly(self, work: Coroutine[Any, Any, object]) -> None:
        """For what the person did not ask for. The header already says when the host is away."""
        self.spawn(work, quiet=True)

    # What actions may ask of it

    def say(self, text: str, *, error: bool = False) -> None:
        self.main.hints.say(text, error=error)

    async def ask(self, question: Question[T]) -> T | None:
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

        def closed(result: T | None) -> None:
            if not answer.done():
                answer.set_result(result)

        self._opening = self.push_screen(self._dialog_for(question), closed)
        return await answer

    def _dialog_for(self, question: Question[Any]) -> Dialog[Any]:
        from coalition_tui.tui.dialogs.form import FormDialog
        from coalition_tui.tui.dialogs.picker import PickerDialog
        from coalition_tui.tui.dialogs.reader import ReaderDialog

        match question:
            case Picker():
                return PickerDialog(self.view, question)
            case Reader():
                return ReaderDialog(self.view, question)
            case Form():
                return FormDialog(self.view, question)
            case Window(dialog=Dialog() as dialog):
                return dialog
        raise TypeError(f"no window for {type(question).__name__}")

    async def copy(self, text: str) -> None:
        """A program cannot know whether OSC 52 arrived, so this says what was tried and what stands in its way."""
        self.copy_to_clipboard(text)
        if self.view.in_browser:
            self.say("Copied.")
        elif in_tmux() and await asyncio.to_thread(tmux_option, "set-clipboard") != "on":
            self.say("tmux drops what programs copy. Run: tmux set -g set-clipboard on", error=True)
        else:
            self.say("Sent to your terminal's clipboard (OSC 52).")

    async def enter_room(self, room: str) -> None:
        self.session.switch(room)
        self.main.composer.open_draft()
        await self.main.open_tab("room")
        await self.session.opened()

    async def open_tab(self, name: str) -> None:
        await self.main.open_tab(name)
        self.repaint()

    async def show_agent(self, mate: Teammate | None) -> None:
        await self.open_tab("agents")
        shown = self.main.mate
        if mate is None and not (shown and shown.room == self.session.room_id and not self.session.focus):
            here = sorted(self.session.team_here, key=lambda one: one.work.state == "stopped")
            mate = self.session.focused_mate or next(iter(here), None)
        if mate and self.main.agents:
            self.main.agents.team.select((mate.room, mate.id))

    async def show_changes(self, mate: Teammate | None, scope: "Scope") -> None:
        self.view.review.turn_to(mate, scope)
        await self.open_tab("review")

    def shows_tab(self, name: str) -> bool:
        return self.main.tab == name

    def show_pane(self, name: Literal["members", "calls"]) -> None:
        self.main.go_to(self.main.status if name == "members" else self.main.calls)

    async def show_own_call(self, call: str) -> None:
        await inspect_call(self.context(), call)

    async def show_message(self, seq: int) -> None:
        self.main.go_to(self.main.transcript)
        await self.main.transcript.go_to(seq)

    def steer(self, text: str, reply_to: int | None) -> None:
        self.main.composer.reply_to = reply_to
        self.main.composer.set_text(text)
        steer(self.context(), text, anyway=False)

    def begin_reply(self, message: Message) -> None:
        self.main.composer.begin_reply(message.seq)
        self.main.go_to(self.main.composer)

    def begin_edit(self, message: Message) -> None:
        self.main.composer.begin_edit(message)
        self.main.go_to(self.main.composer)

    def quit(self) -> None:
        self.exit()

    # Input

    def post_message(self, message: TextualMessage) -> bool:
        if isinstance(message, events.Key) and not message.is_forwarded and hasattr(self, "keyboard"):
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
        """False leaves the event to Textual."""
        self._load_features()
        if opening := self._opening:
            self._opening = None
            await opening
        self.app_focus = True
        self.on_app_focus()
        self.pacer.typed()
        self.watcher.person_is_here()
        self.main.hints.key_pressed()
        self.view.last_input_at = event.time
        may_be_doubled = isinstance(event, events.Key) and event.key in (CONFIRM, REFUSE)
        if self.screen is self.main and not may_be_doubled:
            self.view.other_inputs += 1
        if isinstance(event, events.MouseDown):
            return self._drop_if_stray(event)
        if isinstance(event, events.Paste):
            if self.screen is self.main and self.main.composer.display:
                self.main.go_to(self.main.composer)
            self.keyboard.paste(event.text)
            return True
        if isinstance(event, events.Key) and self._begins_a_message(event):
            if self.screen is not self.main:
                self.screen.dismiss()
            self.main.go_to(self.main.composer)
        try:
            taken = isinstance(event, events.Key) and await self.keyboard.handle(event)
        except Exception as error:  # A window's or a text field's own key, which `do` does not run.
            self._say_failure(error, quiet=False)
            return True
        self._show_hints()
        return taken

    def _begins_a_message(self, key: events.Key) -> bool:
        """Someone who thinks that they are in the composer must not have their letters taken as keys."""
        if not (key.is_printable and self.main.composer.display):
            return False
        if self.screen is self.main:
            is_in_a_field = isinstance(self.focused, Input | TextArea)
            return key.character in ("@", "!") and not is_in_a_field and not self._action_for(key.key)
        return isinstance(self.screen, Dialog) and self.screen.gives_way_to(key.key)

    def _drop_if_stray(self, press: events.MouseDown) -> bool:
        """The second half of a double-click must not answer a window that the first half opened."""
        last = self._last_press
        self._last_press = (press, self.screen)
        if last is None:
            return False
        first, screen = last
        is_quick = press.time - first.time < self.CLICK_CHAIN_TIME_THRESHOLD
        is_stray = is_quick and first.screen_offset == press.screen_offset and screen is not self.screen
        if is_stray:
            self.forget_mouse_press()
        return is_stray

    def on_app_focus(self) -> None:
        """An app that starts in the background, as it does in a browser, has no focus to come back to."""
        if self.screen is self.main and self.focused is None:
            self.main.set_focus(self.main.stops()[-1])
