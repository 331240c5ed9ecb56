"""What can be done with the call that is selected in the activity view."""

import json

from coalition_tui.protocol.activity import Call, Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import MASK
from coalition_tui.tui.action import Actions
from coalition_tui.tui.questions import Field, Form, Reader, Values
from coalition_tui.tui.screen_actions.activity import open_view
from coalition_tui.tui.screen_actions.context import ScreenContext

action = Actions()


def _selected(ctx: ScreenContext) -> Call:
    call = open_view(ctx).listed.subject
    if call is None:
        raise CoalitionError("not_found", "There is no call yet.")
    return call


async def _whole(ctx: ScreenContext, call: Call) -> Capture:
    details = await open_view(ctx).inspected.load(call)
    if details.whole is None:
        raise CoalitionError("not_found", details.why_not_whole)
    return details.whole


@action("enter", scope="inspector", listed=False)
def read_call(ctx: ScreenContext) -> None:
    """Go over to the call, to scroll it."""
    ctx.screen.set_focus(open_view(ctx).detail)


@action("y", scope="activity", hint="copy")
async def copy_result(ctx: ScreenContext) -> None:
    """Copy the call's result."""
    from coalition_tui.tui.work_text.call_parts import result_of

    whole = await _whole(ctx, _selected(ctx))
    await ctx.ui.copy(result_of(whole) or whole.diff)


@action("Y", scope="activity")
async def copy_arguments(ctx: ScreenContext) -> None:
    """Copy the call's arguments."""
    await ctx.ui.copy((await _whole(ctx, _selected(ctx))).arguments)


def _has_frames(ctx: ScreenContext) -> bool:
    details = ctx.screen.activity.inspected.details if ctx.screen.activity else None
    return bool(details and details.whole and details.whole.frames)


@action("v", scope="activity", hint="raw frames", offered_when=_has_frames)
def raw_frames(ctx: ScreenContext) -> None:
    """Show a tapped call's raw frames, or its arguments and result again."""
    if not _has_frames(ctx):
        raise CoalitionError("not_found", "Only a call through `coalition tap` has raw frames.")
    detail = open_view(ctx).detail
    detail.shows_frames = not detail.shows_frames


@action("m", scope="activity", hint="compare")
async def mark_call(ctx: ScreenContext) -> None:
    """Mark the call. Marking a second one shows how the two differ."""
    from coalition_tui.tui.work_text.call_parts import difference, for_a_window

    listed = open_view(ctx).listed
    call = _selected(ctx)
    whole = await _whole(ctx, call)
    first = listed.marked
    listed.marked = None if first else call
    if first is None:
        ctx.ui.say(f"Marked. Press {ctx.view.keymap.shown('mark_call')} on another call to see the difference.")
    elif first.call != call.call:
        parts = difference(await _whole(ctx, first), whole)
        title = "Difference: − the marked call, + this one"
        await ctx.ui.ask(Reader(title, lambda width: for_a_window(parts, width, ctx.view.ink)))


def _is_lent(ctx: ScreenContext) -> bool:
    call = ctx.screen.activity.listed.subject if ctx.screen.activity else None
    return call is not None and call.tool.startswith("mcp:") and "." in call.tool and not ctx.view.in_browser


@action("e", scope="activity", hint="run again", offered_when=_is_lent)
async def run_again(ctx: ScreenContext) -> None:
    """Run a lent tool's call again, with edited arguments."""
    from coalition_tui.protocol.parsing.loose_json import as_text
    from coalition_tui.protocol.reporting.call_text import structure_in

    if not _is_lent(ctx):
        raise CoalitionError("conflict", "Only a call of a tool that the host lends can be run again, from a terminal.")
    call = _selected(ctx)
    server, _, tool = call.tool.removeprefix("mcp:").partition(".")
    view = open_view(ctx)

    async def run(arguments: dict[str, object]) -> None:
        made = await ctx.room.call_lent_tool(server, tool, arguments)
        view.calls.freeze(False)
        await view.calls.filter(view.calls.call_filter.replace(seat=None, failed=False, grep=None))
        view.listed.select(made.call)
        ctx.ui.say(f"Your call of {tool} {'failed' if made.failed else 'is done'}.", error=made.failed)

    async def submit(values: Values) -> None:
        ctx.ui.spawn(run(_arguments_in(values["arguments"])))

    field = Field("arguments", "Arguments, as JSON", as_text(structure_in((await _whole(ctx, call)).arguments)), True)
    note = "This really runs the tool, with whatever it does outside the room. It is recorded as your own call."
    await ctx.ui.ask(Form(f"Run {server}.{tool} again", [field], submit, note=note, verb="run it", careful=True))


def _arguments_in(text: str) -> dict[str, object]:
    if MASK in text:
        raise CoalitionError("invalid", f"A credential was kept only as {MASK}. Put the real value in its place.")
    try:
        arguments = json.loads(text or "{}")
    except ValueError as error:
        raise CoalitionError("invalid", f"That is not JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise CoalitionError("invalid", "The arguments must be one JSON object, in braces.")
    return arguments
