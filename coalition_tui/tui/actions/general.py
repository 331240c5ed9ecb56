"""Actions of the app as a whole: tabs and panes, the palette and menu, Needs you, themes and help."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from textual.strip import Strip

from coalition_tui.client import local
from coalition_tui.client.endpoints import HomeHost
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.surroundings import in_tmux, tmux_option
from coalition_tui.tui.dialogs import Choice, Picker, Reader
from coalition_tui.tui.drawing import BLANK, BOLD, line, wrapped
from coalition_tui.tui.panes.status import DOT_HELP
from coalition_tui.tui.registry import ACTIONS, SCOPES, Action, action
from coalition_tui.tui.themes import theme_names

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp


@action("ctrl+o", hint="menu", listed=False)
async def menu(app: CoalitionApp) -> None:
    """Open the … menu."""
    offered = [one for one in app.keyboard.available() if one.menu]
    await _pick_action(app, "Menu", [*offered, ACTIONS["palette"]])


@action("ctrl+p", hint="commands", listed=False)
async def palette(app: CoalitionApp) -> None:
    """All commands."""
    here = {*app.keyboard.scopes(), "composer", "transcript"}
    offered = [one for one in app.keyboard.available() if one.listed and (one.slash or one.scope in here)]
    await _pick_action(app, "Commands", offered)


def _how(app: CoalitionApp, one: Action) -> str:
    return "  ".join([*app.keyboard.keys[one.id][:1], *([f"/{one.slash}"] if one.slash else [])])


async def _pick_action(app: CoalitionApp, title: str, offered: list[Action]) -> None:
    if name := await app.ask(Picker(title, [Choice(one.id, one.title, _how(app, one)) for one in offered])):
        app.do(name)


@action(slash="who", menu=True)
def status_pane(app: CoalitionApp) -> None:
    """In the room: members, status and claims."""
    app.main.go_to(app.main.status)


@action(slash="calls", menu=True)
def activity_pane(app: CoalitionApp) -> None:
    """Activity: the latest calls."""
    app.main.go_to(app.main.calls)


@action("f2", menu=True)
async def room_tab(app: CoalitionApp) -> None:
    """Room tab."""
    await app.main.open_tab("room")


@action("tab", listed=False)
def next_pane(app: CoalitionApp) -> None:
    """Next pane."""
    _step_focus(app, +1)


@action("shift+tab", listed=False)
def previous_pane(app: CoalitionApp) -> None:
    """Previous pane."""
    _step_focus(app, -1)


def _step_focus(app: CoalitionApp, step: int) -> None:
    stops, focused = app.main.stops(), app.main.focused
    app.main.set_focus(stops[(stops.index(focused) + step) % len(stops)] if focused in stops else stops[0])


@action("ctrl+n", slash="needs", menu=True)
async def needs_you(app: CoalitionApp) -> None:
    """Needs you: all that waits on you, in every room."""
    session = app.session
    choices = [
        Choice(entry, entry.text, f"{entry.kind.replace('_', ' ')} · {entry.room}") for entry in session.needs_you
    ]
    if entry := await app.ask(Picker("Needs you", choices, empty="Nothing waits on you.", on_discard=session.dismiss)):
        await _attend_to(app, entry)


async def _attend_to(app: CoalitionApp, entry: NeedsYou) -> None:
    await app.enter_room(entry.room)
    await app.main.open_tab(entry.tab)
    if entry.kind == "failed_run":
        app.do("offer_retry", entry.id)
    elif entry.tab == "party":
        app.do("attend_to_party", entry.id)
    elif entry.tab == "room" and entry.seq:
        app.do("go_to", str(entry.seq))
        if entry.kind == "mention":
            await app.session.open_room.mark_read(entry.seq)


@action(slash="theme", usage="[NAME]")
async def theme(app: CoalitionApp, name: str = "") -> None:
    """Choose a theme."""
    names = theme_names(app.session.home)
    choices = [Choice(one, one, "in use" * (one == app.theme_name)) for one in names]
    if name := name or await app.ask(Picker("Theme", choices)) or "":
        app.use_theme(name)
        app.session.kept.set("theme", name)


async def copy_text(app: CoalitionApp, text: str) -> None:
    """A program cannot know whether OSC 52 arrived, so this says what was tried and what stands in its way."""
    app.copy_to_clipboard(text)
    if in_tmux() and not app.in_browser and await asyncio.to_thread(tmux_option, "set-clipboard") != "on":
        app.say("tmux drops what programs copy. Run: tmux set -g set-clipboard on", error=True)
    else:
        app.say("Sent to your terminal's clipboard (OSC 52).")


@action("ctrl+c", listed=False)
async def copy_selection(app: CoalitionApp) -> None:
    """Copy the selected text."""
    if text := app.screen.get_selected_text() or app.main.composer.selected_text:
        await copy_text(app, text)
    else:
        app.say(f"Nothing is selected. To quit, press {app.keyboard.shown('quit')}.")


def _on_local_host(app: CoalitionApp) -> bool:
    host = app.session.host
    return isinstance(app.session.endpoint, HomeHost) and not app.in_browser and (host is None or host.kind == "local")


@action(slash="restart", when=_on_local_host)
async def restart_host(app: CoalitionApp) -> None:
    """Restart the local host, so that it reads the settings again."""
    app.say("Restarting the local host…")
    await asyncio.to_thread(local.restart_host, app.session.home)
    await app.session.meet_host()
    app.say("The local host has restarted.")


@action("f1", slash="help", hint="help", menu=True)
async def help(app: CoalitionApp) -> None:
    """Help: every key and command."""
    ink, here = app.ink, app.keyboard.scopes()

    def draw(width: int) -> list[Strip]:
        lines: list[Strip] = []
        for scope in sorted(SCOPES, key=lambda scope: (*here, scope).index(scope)):
            lines += [line((SCOPES[scope], ink.accent + BOLD))]
            lines += wrapped(width, (DOT_HELP, ink.muted)) if scope == "members" else []
            for one in app.keyboard.available():
                how = "  ".join(
                    filter(None, [" ".join(app.keyboard.keys[one.id]), one.slash and f"/{one.slash} {one.usage}"])
                )
                if one.scope == scope and how:
                    lines += _entry(how.strip(), one.title, width)
            lines.append(BLANK)
        return lines[:-1]

    await app.ask(Reader("Help", draw))


def _entry(how: str, title: str, width: int) -> list[Strip]:
    indent = 28 if width >= 70 else 4
    rows = wrapped(width, title, indent=indent)
    if len(how) + 2 > indent:
        return [*wrapped(width, (how, BOLD)), *rows]
    return [line((how, BOLD), rows[0].crop(len(how))), *rows[1:]]


@action("ctrl+q", slash="quit", hint="quit", menu=True)
def quit(app: CoalitionApp) -> None:
    """Quit. The host and the agents go on."""
    app.exit()
