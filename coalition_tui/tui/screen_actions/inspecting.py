"""What can be done with the call that is selected in the activity view."""

import json

from coalition_tui.protocol.activity import Call, Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import MASK
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.inspecting import make_call, require_a_terminal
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
    from coalition_tui.inspecting.results import result_of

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


@action("m", scope="activity", hint="compare calls")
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


def _can_run_again(ctx: ScreenContext) -> bool:
    inspected = ctx.screen.activity and ctx.screen.activity.inspected
    if not (inspected and inspected.call) or ctx.view.in_browser:
        return False
    is_tapped = inspected.details and inspected.details.whole and inspected.details.whole.server
    return bool(is_tapped) or (inspected.call.tool.startswith("mcp:") and "." in inspected.call.tool)


@action("e", scope="activity", hint="run again", offered_when=_can_run_again)
async def run_again(ctx: ScreenContext) -> None:
    """Run a lent or tapped tool's call again, with edited arguments."""
    from coalition_tui.inspecting import by_hand
    from coalition_tui.protocol.parsing.loose_json import as_text
    from coalition_tui.protocol.reporting.call_text import structure_in

    require_a_terminal(ctx)
    call = _selected(ctx)
    whole = await _whole(ctx, call)
    name, tool = by_hand.server_and_tool_of(call.tool, whole) or ("", "")
    servers = [one for one in await by_hand.servers(ctx.session.link) if one.name == name]
    if not servers:
        raise CoalitionError(
            "conflict", "Only a call of a server that is lent, or tapped on the host's machine, can be run again."
        )

    async def submit(values: Values) -> None:
        ctx.ui.spawn(make_call(ctx, name, tool, _arguments_in(values["arguments"])))

    field = Field("arguments", "Arguments, as JSON", as_text(structure_in(whole.arguments)), True)
    note = by_hand.warning_for(servers[0], read_only=False)
    await ctx.ui.ask(Form(f"Run {name}.{tool} again", [field], submit, note=note, verb="run it", careful=True))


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
