"""Finding a call in the activity view."""

from typing import TYPE_CHECKING

from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import Call, CallQuery, ToolFigures
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import HOST_ID
from coalition_tui.tui.action import Actions
from coalition_tui.tui.questions import Choice, Field, Form, Picker, Values
from coalition_tui.tui.screen_actions.context import ScreenContext

if TYPE_CHECKING:
    from coalition_tui.tui.session.call_log import CallLog
    from coalition_tui.tui.tabs.activity.activity_view import ActivityView

action = Actions()

_PAGES_SEARCHED = 9


def open_view(ctx: ScreenContext) -> "ActivityView":
    if ctx.screen.activity is None:
        raise CoalitionError("not_found", "The activity view is not open.")
    return ctx.screen.activity


def _log(ctx: ScreenContext) -> "CallLog":
    return open_view(ctx).calls


@action("f5", slash="activity", menu=True)
async def activity_view(ctx: ScreenContext) -> None:
    """Activity view: inspect every call."""
    await ctx.ui.open_tab("room" if ctx.screen.tab == "activity" else "activity")


@action("a", scope="activity")
async def filter_agent(ctx: ScreenContext) -> None:
    """Filter by agent."""
    log = _log(ctx)
    agents = {member.id for member in ctx.live.room.members if member.kind == "agent"}
    callers = sorted({HOST_ID, *agents, *(call.seat for call in log.calls)})
    agent = await ctx.ui.ask(Picker("Agent", [Choice("", "any agent"), *(Choice(agent, agent) for agent in callers)]))
    if agent is not None:
        await log.filter(log.call_filter.replace(seat=agent or None))


@action("t", scope="activity")
async def filter_tool(ctx: ScreenContext) -> None:
    """Filter by tool."""
    log = _log(ctx)
    tools = sorted({one.tool for one in log.figures} | {call.tool for call in log.calls})
    tool = await ctx.ui.ask(Picker("Tool", [Choice("", "any tool"), *(Choice(tool, tool) for tool in tools)]))
    if tool is not None:
        await log.filter(log.call_filter.replace(tool=tool or None))


@action("f", scope="activity")
async def filter_failed(ctx: ScreenContext) -> None:
    """Show failed calls only, or all again."""
    log = _log(ctx)
    await log.filter(log.call_filter.replace(failed=not log.call_filter.failed))


@action("r", scope="activity")
async def filter_routine(ctx: ScreenContext) -> None:
    """Show the runners' own polling and status calls, or hide them again."""
    log = _log(ctx)
    await log.filter(log.call_filter.replace(routine=not log.call_filter.routine))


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
        await log.filter(log.call_filter.replace(tool=None if log.call_filter.tool == figures.tool else figures.tool))


@action("enter", scope="calls", hint="inspect", listed=False)
async def call_card(ctx: ScreenContext) -> None:
    """Open this call in the activity view."""
    if isinstance(ctx.subject, Call):
        await inspect_call(ctx, ctx.subject.call)


@action(usage="CALL", listed=False)
async def inspect_call(ctx: ScreenContext, call: str) -> None:
    """Open a call in the activity view."""
    await ctx.ui.open_tab("activity")
    _log(ctx).freeze(False)
    await _log(ctx).filter(CallQuery(routine=False))
    open_view(ctx).listed.select(call)


@action("/", scope="activity")
async def search_calls(ctx: ScreenContext) -> None:
    """Search the arguments and results of your agents' calls."""
    log = _log(ctx)

    async def submit(values: Values) -> None:
        await log.filter(log.call_filter.replace(grep=values["text"] or None))

    field = Field("text", "Text in arguments or results. Empty shows all again", log.call_filter.grep or "")
    await ctx.ui.ask(Form("Search calls", [field], submit, verb="search"))


@action("s", scope="activity")
async def sort_calls(ctx: ScreenContext) -> None:
    """Sort calls by duration, or by time again."""
    log = _log(ctx)
    await log.filter(log.call_filter.replace(slowest=not log.call_filter.slowest))
    open_view(ctx).listed.move(-limits.SEQ_MAX)


@action("n", scope="activity", hint="next failure")
async def next_failure(ctx: ScreenContext) -> None:
    """Go to the next call that failed."""
    listed = open_view(ctx).listed
    log = _log(ctx)
    here = listed.subject
    for _ in range(_PAGES_SEARCHED):
        calls = listed.calls_in_order
        at = next((at for at, call in enumerate(calls) if here and call.call == here.call), -1)
        found = next((call for call in calls[at + 1 :] if call.status == "failed"), None)
        if found or not log.more:
            break
        await log.load_older()
    found = found or next((call for call in calls if call.status == "failed"), None)
    if found is None:
        raise CoalitionError("not_found", "No call in this list has failed.")
    listed.select(found.call)
