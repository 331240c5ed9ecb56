"""The activity view's filters, and the card for one call."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call, ToolFigures
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import HOST_ID
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.members import capture
from coalition_tui.tui.actions.team import show_whole_call
from coalition_tui.tui.drawing import BLANK, BOLD, Part, line, wrapped
from coalition_tui.tui.panes.calls import mark, took
from coalition_tui.tui.questions import CONFIRM, Choice, Picker, Reader
from coalition_tui.tui.screen_actions.context import ScreenContext

if TYPE_CHECKING:
    from coalition_tui.tui.session.call_log import CallLog

action = Actions()

_SHOWN_CHARACTERS = 8000


def _log(ctx: ScreenContext) -> "CallLog":
    if ctx.screen.activity is None:
        raise CoalitionError("not_found", "The activity view is not open.")
    return ctx.screen.activity.calls


@action("f5", slash="activity", menu=True)
async def activity_view(ctx: ScreenContext) -> None:
    """Activity view: every call, timings and a timeline."""
    await ctx.ui.open_tab("room" if ctx.screen.tab == "activity" else "activity")


@action("a", scope="activity")
async def filter_agent(ctx: ScreenContext) -> None:
    """Filter by agent."""
    log = _log(ctx)
    agents = {member.id for member in ctx.live.room.members if member.kind == "agent"}
    callers = sorted({HOST_ID, *agents, *(call.seat for call in log.calls)})
    agent = await ctx.ui.ask(Picker("Agent", [Choice("", "any agent"), *(Choice(agent, agent) for agent in callers)]))
    if agent is not None:
        await log.filter(log.call_filter.but(seat=agent or None))


@action("t", scope="activity")
async def filter_tool(ctx: ScreenContext) -> None:
    """Filter by tool."""
    log = _log(ctx)
    tools = sorted({one.tool for one in log.figures} | {call.tool for call in log.calls})
    tool = await ctx.ui.ask(Picker("Tool", [Choice("", "any tool"), *(Choice(tool, tool) for tool in tools)]))
    if tool is not None:
        await log.filter(log.call_filter.but(tool=tool or None))


@action("f", scope="activity")
async def filter_failed(ctx: ScreenContext) -> None:
    """Show failed calls only, or all again."""
    log = _log(ctx)
    await log.filter(log.call_filter.but(failed=not log.call_filter.failed))


@action("r", scope="activity")
async def filter_routine(ctx: ScreenContext) -> None:
    """Show the runners' own polling and status calls, or hide them again."""
    log = _log(ctx)
    await log.filter(log.call_filter.but(routine=not log.call_filter.routine))


@action("space", scope="activity")
def freeze(ctx: ScreenContext) -> None:
    """Freeze the view while calls keep coming, or let it run."""
    _log(ctx).freeze(not _log(ctx).frozen)


@action(scope="activity", listed=False)
async def older_calls(ctx: ScreenContext) -> None:
    """Load the calls before those in the list."""
    await _log(ctx).load_older()


@action("enter", scope="figures", hint="filter by it", listed=False)
async def filter_this_tool(ctx: ScreenContext) -> None:
    """Filter by this tool."""
    log = _log(ctx)
    figures = ctx.subject
    if isinstance(figures, ToolFigures) and ctx.screen.activity:
        ctx.screen.set_focus(ctx.screen.activity.listed)
        await log.filter(log.call_filter.but(tool=None if log.call_filter.tool == figures.tool else figures.tool))


@action("enter", scope="calls", hint="card", listed=False)
async def call_card(ctx: ScreenContext) -> None:
    """The call's card: arguments, result and the events that it produced."""
    call = ctx.subject
    if not isinstance(call, Call):
        return
    ink = ctx.view.ink
    member = ctx.live.room.member(call.seat)
    is_yours = bool(member and member.owner == ctx.live.you and not member.hosted)
    whole = None
    why_not_whole = None
    if is_yours:
        try:
            whole = await ctx.host.captured(call.seat, call.call)
        except CoalitionError as error:
            why_not_whole = error.message
    tokens = f", {call.tokens:,} tokens" if call.tokens else ""
    timing = f"{clock.local(call.at):%d %b %H:%M:%S}, {took(call, clock.now()) or 'not timed'}{tokens}"
    sections: dict[str, list[Part]] = {
        "": [
            line(mark(call, ink), f" {'running' if call.status == 'started' else call.status}  ", (timing, ink.muted))
        ],
        "Arguments": [
            line(f"{one_line(name)} = ", ("not public", ink.muted) if value is None else _json(value))
            for name, value in call.args.items()
        ],
        "Result": [one_line(call.result)] if call.result else [],
        "Events": [await _event(ctx, seq) for seq in call.events[:10]],
    }
    server, is_lent, _ = call.tool.removeprefix("mcp:").partition(".")
    if is_lent and call.status == "failed":
        sections["Result"].append((f"What the server printed is in the host's logs/tools-{server}.log", ink.muted))
    keys = {}
    if call.source == "reported":
        sections[""].append(("Reported from beside the agent. The host did not see it.", ink.muted))
    if whole and call.source == "reported":
        await show_whole_call(ctx, call.seat, whole, sections[""])
        return
    if whole:
        sections["Whole arguments, for you alone"] = [clean(whole.arguments[:_SHOWN_CHARACTERS])]
        sections[f"Whole {'error' if whole.failed else 'result'}, for you alone"] = [
            clean(_unwrapped(whole.result)[:_SHOWN_CHARACTERS])
        ]
        keys["y"] = "copy all of it"
    elif why_not_whole and call.source == "observed":
        sections["Whole call"] = [(why_not_whole, ink.muted)]
        keys[CONFIRM] = "capture its next calls"

    def draw(width: int) -> list[Strip]:
        rows: list[Strip] = []
        for title, parts in sections.items():
            if title and parts:
                rows += [BLANK, line((title, ink.accent + BOLD))]
            rows += [row for part in parts for row in wrapped(width, part, indent=2 if title else 0)]
        return rows

    key = await ctx.ui.ask(Reader(f"{ctx.live.room.tag(call.seat)} · {call.tool}", draw, keys))
    if key == CONFIRM:
        await capture(ctx, call.seat)
    elif key and whole:
        await ctx.ui.copy(f"{whole.arguments}\n{whole.result}")


def _unwrapped(result: str) -> str:
    """A lent tool's own text first, since in MCP's envelope a traceback is one escaped line."""
    with suppress(ValueError, TypeError, KeyError):
        return "\n".join([*(part["text"] for part in json.loads(result)["content"]), "", result])
    return result


def _json(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False))


async def _event(ctx: ScreenContext, seq: int) -> str:
    events = await ctx.room.event_page(after=seq - 1, limit=1)
    told = next((ctx.session.line_for(event) or f"{event.type} {_json(event.data)}" for event in events), "")
    return f"{seq}  {one_line(told, 300)}"
