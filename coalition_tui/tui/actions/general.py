"""Actions of the app as a whole: the palette and the menu, Needs you, the local host and help."""

import asyncio
from dataclasses import replace

from textual.strip import Strip

from coalition_tui.connection.endpoints import HomeHost
from coalition_tui.local import host_process
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.tui import commands
from coalition_tui.tui.action import SCOPES, Action, Actions
from coalition_tui.tui.actions.members import offer_retry
from coalition_tui.tui.actions.requests import put_request
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Picker, Reader
from coalition_tui.tui.style.drawing import BLANK, BOLD, line, wrapped

action = Actions()

_ABOUT_THE_DOT = (
    'The green dot means "connected right now": an open stream or a waiting read. It does not mean '
    '"available". An agent that is thinking shows no dot, and its status says what it is doing. '
    "◐ marks one that works or has a running call, and ! one that waits for its operator."
)


@action("ctrl+o", hint="menu", listed=False)
async def menu(ctx: Context) -> None:
    """Open the … menu."""
    offered = [one for one in ctx.view.keymap.offered(ctx) if one.menu and not _is_out_of_sight(ctx, one)]
    await _pick_action(ctx, "Menu", [*offered, ctx.view.keymap.actions["palette"]])


@action("ctrl+p", slash="commands", hint="commands", listed=False)
async def palette(ctx: Context) -> None:
    """All commands."""
    here = {*ctx.scopes, "composer", "transcript"}
    offered = [one for one in ctx.view.keymap.offered(ctx) if one.listed and (one.slash or one.scope in here)]
    await _pick_action(ctx, "Commands", offered)


def _is_out_of_sight(ctx: Context, one: Action) -> bool:
    """Someone who wants only the room is not shown the tabs that they have never used."""
    tab = one.id.removesuffix("_tab")
    return tab in ctx.view.tab_specs and not ctx.view.shows_tab(tab)


def _ways_to(ctx: Context, one: Action) -> list[str]:
    """Its keys, and then its slash command."""
    keys = [] if ctx.view.is_plain else ctx.view.keymap.keys[one.id]
    if one.slash:
        return [*keys, f"/{one.slash} {one.usage}".strip()]
    return keys


async def _pick_action(ctx: Context, title: str, offered: list[Action]) -> None:
    def first_and_last(ways: list[str]) -> str:
        return "  ".join(dict.fromkeys(way.split()[0] for way in ways[:1] + ways[-1:]))

    choices = [Choice(one, one.title, first_and_last(_ways_to(ctx, one))) for one in offered]
    if chosen := await ctx.ui.ask(Picker(title, choices)):
        await commands.run(ctx, chosen)


@action(slash="who", menu=True)
def status_pane(ctx: Context) -> None:
    """In the room: members, status and claims."""
    ctx.ui.show_pane("members")


@action(slash="calls", menu=True)
def activity_pane(ctx: Context) -> None:
    """Activity: the latest calls."""
    ctx.ui.show_pane("calls")


@action("ctrl+n f10", menu=True)
async def needs_you(ctx: Context) -> None:
    """Needs you: an agent's request, or else all that waits on you."""
    if ctx.session.requests:
        await put_request(ctx, ctx.session.requests[0])
    else:
        await needs_list(ctx)


@action(slash="needs")
async def needs_list(ctx: Context) -> None:
    """All that waits on you, in every room."""
    session = ctx.session
    choices = [
        Choice(entry, entry.text, f"{entry.kind.replace('_', ' ')} · {entry.room}") for entry in session.needs_you
    ]
    picker = Picker("Needs you", choices, empty="Nothing waits on you.", on_discard=session.dismiss)
    entry = await ctx.ui.ask(picker)
    if entry and entry.kind == "request":
        await put_request(ctx, entry)
    elif entry:
        await ctx.ui.enter_room(entry.room)
        await _attend_to(replace(ctx, room_id=entry.room, opened=session.live), entry)


async def _attend_to(ctx: Context, entry: NeedsYou) -> None:
    spec = ctx.view.tab_specs.get(entry.tab)
    if spec and spec.attend:
        await commands.run(ctx, ctx.view.keymap.actions[spec.attend], entry.id)
    elif entry.kind == "failed_run":
        await offer_retry(ctx, entry)
    elif entry.tab == "agents":
        await ctx.ui.show_agent(next((mate for mate in ctx.session.team_here if mate.id == entry.agent), None))
        ctx.ui.say(entry.text)
        ctx.session.dismiss(entry)
    elif entry.tab != "room":
        await ctx.ui.open_tab(entry.tab)
    elif entry.seq:
        await ctx.ui.show_message(entry.seq)
        ctx.session.reading.was_witnessed([entry.seq])
        if entry.kind == "question" and (question := ctx.live.find(entry.seq)):
            ctx.ui.begin_reply(question)


def _is_on_the_local_host(ctx: Context) -> bool:
    host = ctx.session.host
    is_served = host is not None and host.kind == "server"
    return isinstance(ctx.session.endpoint, HomeHost) and not is_served and not ctx.view.in_browser


@action(slash="restart", when=_is_on_the_local_host)
async def restart_host(ctx: Context) -> None:
    """Restart the local host, so that it reads the settings again."""
    ctx.ui.say("Restarting the local host…")
    await asyncio.to_thread(host_process.restart_host, ctx.session.home)
    await ctx.session.meet_host()
    ctx.ui.say("The local host has restarted.")


@action("f1", slash="help", hint="help", menu=True)
async def help(ctx: Context) -> None:
    """Help: every key and command."""
    ink = ctx.view.ink
    titles = SCOPES | {name: spec.title for name, spec in ctx.view.tab_specs.items()}
    nearest_first = dict.fromkeys([*ctx.scopes, *titles])
    available = [one for one in ctx.view.keymap.actions.values() if one.is_available(ctx) and _ways_to(ctx, one)]

    def draw(width: int) -> list[Strip]:
        lines: list[Strip] = []
        for scope in nearest_first:
            is_unused = scope in ctx.view.tab_specs and not (ctx.view.is_plain or ctx.view.shows_tab(scope))
            in_scope = [one for one in available if one.scope == scope and not is_unused]
            if not in_scope:
                continue
            lines.append(line((titles[scope], ink.accent + BOLD)))
            if scope == "members":
                lines += wrapped(width, (_ABOUT_THE_DOT, ink.muted))
            for one in in_scope:
                lines += _help_entry("  ".join(_ways_to(ctx, one)), one.title, width)
            lines.append(BLANK)
        return lines[:-1]

    await ctx.ui.ask(Reader("Help", draw))


def _help_entry(how: str, title: str, width: int) -> list[Strip]:
    indent = 28 if width >= 70 else 4
    rows = wrapped(width, title, indent=indent)
    if len(how) + 2 > indent:
        return [*wrapped(width, (how, BOLD)), *rows]
    return [line((how, BOLD), rows[0].crop(len(how))), *rows[1:]]


@action("ctrl+q", slash="quit", hint="quit", menu=True)
def quit(ctx: Context) -> None:
    """Quit. Your agents go on, and only a demo's end."""
    ctx.ui.quit()
