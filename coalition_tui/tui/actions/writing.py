"""Actions of the composer."""

from __future__ import annotations

import inspect
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Awaitable
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from coalition_tui.client.drafts import Draft
from coalition_tui.client.typed import parse_typed
from coalition_tui.home import private_folder
from coalition_tui.protocol.commands import check_text
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room.addressing import known_mentions, steering_to, steering_warning, strays_in
from coalition_tui.saved_text import decode
from coalition_tui.tui.dialogs import CONFIRM, Reader
from coalition_tui.tui.registry import Action, action

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp


@action("enter", scope="composer", hint="send", listed=False)
def send(app: CoalitionApp) -> None:
    """Send the message, or run the /command."""
    _submit(app, anyway=False)


@action("ctrl+s", scope="composer", listed=False)
def send_anyway(app: CoalitionApp) -> None:
    """Send words that the Steward stopped."""
    _submit(app, anyway=True)


def _submit(app: CoalitionApp, *, anyway: bool) -> None:
    composer, session = app.main.composer, app.session
    typed = composer.text
    if not typed.strip():
        return
    app.main.hints.clear()
    if composer.editing:
        app.spawn(_save_edit(app, composer.editing, check_text(typed), anyway))
        return
    command, text = parse_typed(typed, app.keyboard.commands)
    if command is None:
        _steer(app, check_text(text), anyway=anyway)
        return
    composer.clear_sent()
    if command != "private":
        session.kept.add_to_history(typed)
    app.spawn(_run_command(app, app.keyboard.commands[command], text, typed))


def _steer(app: CoalitionApp, text: str, *, anyway: bool) -> None:
    live, reply_to = app.session.live, app.main.composer.reply_to
    if live is None:
        _send(app, text, anyway=anyway)
        return
    to = steering_to(live.room, text, live.find(reply_to) if reply_to else None)
    warning = steering_warning(live.room, text, to)
    # A reply reaches the agent that it answers. With a mistyped name in it, that is hardly what was meant.
    if warning and not (to != [] and known_mentions(live.room, text)):
        app.spawn(_ask_before_sending(app, live.room, text, warning, anyway=anyway))
        return
    _send(app, text, anyway=anyway)
    if warning:
        app.say(warning, error=True)


async def _ask_before_sending(app: CoalitionApp, room: Room, text: str, warning: str, *, anyway: bool) -> None:
    keys = {CONFIRM: "send it as it is"}
    stray = next(iter(strays_in(room, text)), None)
    if stray and stray.meant:
        keys = {"ctrl+r": f"change it to @{stray.meant}", **keys}
    key = await app.ask(Reader("Send it like this?", warning, keys))
    if app.session.room_id != room.id:
        return  # It is still that room's draft.
    if key == CONFIRM:
        _send(app, text, anyway=anyway)
    elif key and stray:
        app.main.composer.set_text(re.sub(rf"@{re.escape(stray.name)}(?![^\W_]|-)", f"@{stray.meant}", text))


def _send(app: CoalitionApp, text: str, *, anyway: bool) -> None:
    composer, session = app.main.composer, app.session
    session.outbox.add(session.room_id, text, composer.reply_to, anyway=anyway)
    session.kept.add_to_history(composer.text)
    composer.clear_sent()
    app.spawn(app.main.transcript.to_end(), quiet=True)


async def _run_command(app: CoalitionApp, command: Action, text: str, typed: str) -> None:
    room = app.session.room_id
    try:
        if command.when and not command.when(app):
            raise CoalitionError("forbidden", f"/{command.slash} is not available here.")
        if text and not command.usage:
            raise CoalitionError("usage", f"/{command.slash} takes nothing after it. To post this, begin with //")
        outcome: Awaitable[object] | None = command.run(app, text) if command.usage else command.run(app)
        if inspect.isawaitable(outcome):
            await outcome
    except CoalitionError:
        app.main.composer.give_back(room, Draft(text=typed))
        raise


async def _save_edit(app: CoalitionApp, message: Message, text: str, anyway: bool) -> None:
    edited = Message(**await app.session.in_room("PATCH", f"/messages/{message.seq}", {"text": text, "anyway": anyway}))
    if warning := steering_warning(app.session.open_room.room, text, edited.to):
        app.say(warning, error=True)
    app.session.kept.forget(message.text)
    if app.main.composer.editing is message:
        app.main.composer.cancel()


@action("ctrl+j shift+enter", scope="composer", hint="new line", listed=False)
def new_line(app: CoalitionApp) -> None:
    """Break the line."""
    app.main.composer.type("\n")


@action("escape", scope="composer", hint="transcript", listed=False)
async def leave_composer(app: CoalitionApp) -> None:
    """Cancel a reply or an edit; else go to the transcript."""
    main = app.main
    if main.composer.cancel():
        return
    main.go_to(main.tabs["table"] if main.tab == "table" else main.transcript)
    if not main.transcript.has_chosen:
        await main.transcript.to_end()
    if marked := main.transcript.selected:
        main.transcript.select(marked.seq)


@action("tab", scope="composer", listed=False)
def complete(app: CoalitionApp) -> None:
    """Complete an @name or a /command; else go to the next pane."""
    if not app.main.composer.complete():
        app.do("next_pane")


@action("up", scope="composer", listed=False)
def earlier_input(app: CoalitionApp) -> bool:
    """Recall earlier input."""
    return app.main.composer.recall(-1)


@action("down", scope="composer", listed=False)
def later_input(app: CoalitionApp) -> bool:
    """Recall later input."""
    return app.main.composer.recall(+1)


@action("ctrl+g", scope="composer", slash="editor", when=lambda app: not app.in_browser)
def editor(app: CoalitionApp) -> None:
    """Write in $EDITOR."""
    command, composer = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi", app.main.composer
    with tempfile.TemporaryDirectory(dir=private_folder(app.session.kept.folder)) as folder:
        path = Path(folder, "message.md")
        path.write_text(composer.text, encoding="utf-8")
        try:
            with app.suspend():
                problem = _edit(command, path)
        except SuspendNotSupported:
            problem = "cannot run in this terminal"
        if problem:
            raise CoalitionError("no_editor", f"The editor ({command}) {problem}. Your draft is unchanged.")
        composer.set_text(decode(path.read_bytes(), "The editor's file").text.rstrip("\n"))
    app.main.go_to(composer)


def _edit(command: str, path: Path) -> str | None:
    """What went wrong, if anything. It must not raise: the app would stay suspended."""
    try:
        status = subprocess.call([*shlex.split(command), str(path)])
    except (OSError, ValueError):
        return "could not be started; set $EDITOR"
    return f"exited with status {status}" if status else None if path.exists() else "left no file"
