"""Actions of the composer."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from textual.app import SuspendNotSupported

from coalition_tui.local.home import private_folder
from coalition_tui.local.saved_text import decode
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import check_text
from coalition_tui.protocol.views import Room
from coalition_tui.room.addressing import known_mentions, steering_to, steering_warning, strays_in
from coalition_tui.tui import commands
from coalition_tui.tui.action import Action, Actions
from coalition_tui.tui.actions.shell import offers_output, send_output_with
from coalition_tui.tui.questions import CONFIRM, Reader
from coalition_tui.tui.screen_actions.context import ScreenContext
from coalition_tui.tui.screen_actions.moving import next_pane
from coalition_tui.tui.session.drafts import Draft, Edit

action = Actions()

_NOT_FOUND = 127


@action("enter", scope="composer", hint="send", listed=False)
def send(ctx: ScreenContext) -> None:
    """Send the message, or run the /command."""
    _submit(ctx, anyway=False)


@action("ctrl+s", hint="send the output", listed=False, when=lambda ctx: _may_send_output(ctx))
def send_output(ctx: ScreenContext) -> None:
    """Send the output of your last `!COMMAND`, after what you have typed."""
    send_output_with(ctx, ctx.screen.composer.text)


def _may_send_output(ctx: ScreenContext) -> bool:
    composer = ctx.screen.composer
    return offers_output(ctx) and not (composer.editing or composer.text.startswith(("/", "!")))


@action(
    "ctrl+s",
    scope="composer",
    listed=False,
    when=lambda ctx: bool(ctx.screen.composer.text.strip()) and not _may_send_output(ctx),
)
def send_anyway(ctx: ScreenContext) -> None:
    """Send words that the Steward stopped."""
    _submit(ctx, anyway=True)


def _submit(ctx: ScreenContext, *, anyway: bool) -> None:
    composer = ctx.screen.composer
    session = ctx.session
    typed = composer.text
    if not typed.strip():
        return
    ctx.screen.hints.clear()
    if composer.editing:
        ctx.ui.spawn(_save_edit(ctx, composer.editing, check_text(typed), anyway))
        return
    command, text = ctx.view.keymap.parse(
        typed, [ctx.mate] if ctx.mate and typed.startswith("/") else session.team_here
    )
    if command is None:
        steer(ctx, check_text(text), anyway=anyway)
        return
    composer.clear_sent()
    chosen = ctx.view.keymap.commands[command]
    if not chosen.private:
        session.files.add_to_history(typed)
    ctx.ui.spawn(_run_command(ctx, chosen, text, typed))


def steer(ctx: ScreenContext, text: str, *, anyway: bool) -> None:
    live = ctx.opened
    reply_to = ctx.screen.composer.reply_to
    text = ctx.session.addressed(text, reply_to)
    if live is None:
        _send(ctx, text, anyway=anyway)
        return
    to = steering_to(live.room, text, live.find(reply_to) if reply_to else None)
    warning = steering_warning(live.room, text, to)
    # A reply reaches the agent that it answers. With a mistyped name in it, that is hardly what was meant.
    if warning and not (to != [] and known_mentions(live.room, text)):
        ctx.ui.spawn(_ask_before_sending(ctx, live.room, text, warning, anyway=anyway))
        return
    _send(ctx, text, anyway=anyway)
    if warning:
        ctx.ui.say(warning, error=True)


async def _ask_before_sending(ctx: ScreenContext, room: Room, text: str, warning: str, *, anyway: bool) -> None:
    keys = {CONFIRM: "send it as it is"}
    stray = next(iter(strays_in(room, text)), None)
    if stray and stray.meant:
        keys = {"ctrl+r": f"change it to @{stray.meant}", **keys}
    key = await ctx.ui.ask(Reader("Send it like this?", warning, keys))
    if ctx.session.room_id != room.id:
        return  # It is still that room's draft.
    if key == CONFIRM:
        _send(ctx, text, anyway=anyway)
    elif key and stray:
        ctx.screen.composer.set_text(re.sub(rf"@{re.escape(stray.name)}(?![^\W_]|-)", f"@{stray.meant}", text))


def _send(ctx: ScreenContext, text: str, *, anyway: bool) -> None:
    composer = ctx.screen.composer
    session = ctx.session
    session.outbox.add(session.room_id, text, composer.reply_to, anyway=anyway)
    session.files.add_to_history(composer.text)
    for output in session.outputs.all:
        output.was_passed_over = bool(output.ended)
    composer.clear_sent()
    ctx.ui.spawn(_show_what_was_sent(ctx, text))


async def _show_what_was_sent(ctx: ScreenContext, text: str) -> None:
    live = ctx.opened
    if live and live.author:
        is_for_the_focus = live.author == ctx.session.focus and live.author in known_mentions(live.room, text)
        if not is_for_the_focus:
            await live.show_only(None)
    await ctx.screen.transcript.to_end()


async def _run_command(ctx: ScreenContext, command: Action, text: str, typed: str) -> None:
    try:
        await commands.run(ctx, command, text)
    except CoalitionError:
        ctx.screen.composer.give_back(ctx.room_id, Draft(text=typed))
        raise


async def _save_edit(ctx: ScreenContext, edit: Edit, text: str, anyway: bool) -> None:
    earlier = ctx.live.find(edit.message)
    edited = await ctx.room.edit(edit.message, text, anyway=anyway)
    if warning := steering_warning(ctx.live.room, text, edited.to):
        ctx.ui.say(warning, error=True)
    if earlier:
        ctx.session.files.forget(earlier.text)
    if ctx.screen.composer.editing is edit:
        ctx.screen.composer.cancel()


@action("ctrl+j shift+enter", scope="composer", hint="new line", listed=False)
def new_line(ctx: ScreenContext) -> None:
    """Break the line."""
    ctx.screen.composer.type("\n")


@action("escape", scope="composer", hint="transcript", listed=False)
async def leave_composer(ctx: ScreenContext) -> None:
    """Cancel a reply or an edit; else go to the transcript."""
    main = ctx.screen
    if main.composer.cancel():
        return
    main.go_to(main.own_pane or main.transcript)
    if not main.transcript.has_chosen:
        await main.transcript.to_end()
    if marked := main.transcript.selected:
        main.transcript.select(marked.seq)


@action("tab", scope="composer", listed=False)
def complete(ctx: ScreenContext) -> None:
    """Complete an @name, an @path or a /command; else go to the next pane."""
    if not ctx.screen.composer.complete():
        next_pane(ctx)


@action("up", scope="composer", listed=False)
def earlier_input(ctx: ScreenContext) -> bool:
    """Recall earlier input."""
    return ctx.screen.composer.recall(-1)


@action("down", scope="composer", listed=False)
def later_input(ctx: ScreenContext) -> bool:
    """Recall later input."""
    return ctx.screen.composer.recall(+1)


@action("ctrl+g", scope="composer", slash="editor", when=lambda ctx: not ctx.view.in_browser)
def editor(ctx: ScreenContext) -> None:
    """Write in $EDITOR."""
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    composer = ctx.screen.composer
    with tempfile.TemporaryDirectory(dir=private_folder(ctx.session.files.folder)) as folder:
        path = Path(folder, "message.md")
        path.write_text(composer.text, encoding="utf-8")
        problem = run_in_the_terminal(ctx, ["sh", "-c", f'exec {command} "$1"', "coalition-editor", str(path)])
        if not (problem or path.exists()):
            problem = "left no file"
        if problem:
            raise CoalitionError("no_editor", f"The editor ({command}) {problem}. Your draft is unchanged.")
        composer.set_text(decode(path.read_bytes(), "The editor's file").text.rstrip("\n"))
    ctx.screen.go_to(composer)


def run_in_the_terminal(ctx: ScreenContext, command: list[str]) -> str | None:
    """Give an editor the terminal until it ends. Returns what went wrong, if anything."""
    status = _NOT_FOUND
    try:
        with ctx.screen.app.suspend(), suppress(OSError, ValueError):  # After an error the app would stay suspended.
            status = subprocess.call(command)
    except SuspendNotSupported:
        return "cannot run in this terminal"
    if status == _NOT_FOUND:
        return "could not be started; set $EDITOR"
    if status:
        return f"exited with status {status}"
    return None


@action(scope="members", usage="ID", listed=False)
def mention(ctx: ScreenContext, member: str) -> None:
    """Mention a member."""
    ctx.screen.go_to(ctx.screen.composer)
    ctx.screen.composer.type(f"@{member} ")
