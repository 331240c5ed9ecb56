"""The Table's next step, and a need's card: reading its result and judging it."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from textual.strip import Strip

from coalition_tui.features.table.app import charter, editing, exports, planning, private, setup, times
from coalition_tui.features.table.app.action_context import is_decider, open_table, pick_need, seat_of
from coalition_tui.features.table.rules.checks import find_need
from coalition_tui.features.table.rules.contents import against_the_amount, against_the_hour, blanks_in
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.steps import next_step
from coalition_tui.features.table.rules.wording import set_aside_in_words
from coalition_tui.features.table.shapes import Content, Need, PersonalTables, PrivateTable, StoppedResult, Table
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import CONFIRM, Field, Form, Reader
from coalition_tui.tui.style.drawing import BLANK, wrapped

action = Actions()

_Deed = tuple[str, Callable[[], Awaitable[object]]]


@action("enter", scope="table", hint="open", listed=False)
async def table_enter(ctx: Context) -> None:
    """Take the next step, or open the selected need."""
    table = table_of(ctx.live.room)
    if ctx.me is None:
        return
    step = next_step(table, ctx.me)
    if table and isinstance(ctx.subject, Need):
        await _need_card(ctx, table, ctx.subject)
    elif table and step.need and step.action == "offer":
        await planning.offer(ctx, find_need(table, step.need))
    elif table and step.need:
        await _need_card(ctx, table, find_need(table, step.need))
    elif step.action:
        steps: dict[str, Callable[[Context], Awaitable[None]]] = {
            "goal": charter.charter,
            "accept": setup.accept,
            "begin": setup.begin,
            "brief": private.brief,
            "times": times.free_times,
            "vote": planning.vote,
            "judge_all": _all_results,
            "export": exports.export_results,
        }
        await steps[step.action](ctx)


async def _all_results(ctx: Context) -> None:
    from coalition_tui.features.table.app.layouts import table_lines

    table = open_table(ctx)
    keys = {CONFIRM: "accept all", "e": "change one"}
    reader = Reader(
        table.charter.goal, lambda width: table_lines(table, width, ctx.view.ink), keys, after_reading=[CONFIRM]
    )
    key = await ctx.ui.ask(reader)
    if key == CONFIRM:
        for need in table.needs:
            if need.id in table.results:
                await seat_of(ctx).step("judge", need=need.id, version=table.results[need.id].version)
    elif key and (chosen := await pick_need(ctx, "Change", table.needs)):
        await _need_card(ctx, table, chosen)


async def _need_card(ctx: Context, table: Table, need: Need) -> None:
    from coalition_tui.features.table.app.layouts import result_lines
    from coalition_tui.features.table.rules.export import credit, state_of

    result = table.results.get(need.id)
    ink = ctx.view.ink
    own = ctx.session.personal.fields_of(PersonalTables).tables.get(ctx.room_id) or PrivateTable()
    stopped = own.stopped.get(need.id)

    def draw(width: int) -> list[Strip]:
        about = ", ".join(filter(None, [need.kind, credit(table, need), state_of(table, need)]))
        offers = [
            f"{table.label(one.seat)} offers {one.minutes} min, {one.effort} effort" for one in table.offers_on(need.id)
        ]
        if result:
            body = result_lines(table.charter, result, width, ink)
        else:
            body = wrapped(width, "\n".join(offers) or "No offer.")
        cautions = [
            row for text in _cautions(table, need, stopped) for row in wrapped(width, (one_line(text), ink.warning))
        ]
        return [*wrapped(width, (about, ink.muted)), *cautions, BLANK, *body]

    may_judge = is_decider(ctx) and not table.ended
    if may_judge:
        deeds = _deeds(ctx, table, need, stopped)
    else:
        deeds = {}
    key = await ctx.ui.ask(Reader(need.title, draw, {key: label for key, (label, _) in deeds.items()}))
    if key:
        await deeds[key][1]()


def _deeds(ctx: Context, table: Table, need: Need, stopped: StoppedResult | None) -> dict[str, _Deed]:
    """By key, what a decider can do about the need now."""
    step = partial(seat_of(ctx).step, need=need.id)
    result = table.results.get(need.id)
    edit = partial(editing.rewrite, ctx, table.charter, need)
    if need.id not in table.tasks:
        return {"o": ("offer", partial(planning.offer, ctx, need))}
    if result is None:
        return {"e": ("write it myself", partial(edit, Content()))}
    judge = partial(step, "judge", version=result.version)
    deeds: dict[str, _Deed] = {}
    if result.status == "accepted":
        if table.tasks[need.id] == ctx.live.you and need.id not in table.done:
            deeds[CONFIRM] = ("mark done", partial(step, "done"))
        deeds["r"] = ("reopen", partial(step, "reopen"))
    else:
        has_blanks = bool(blanks_in(result.content))
        if has_blanks:
            deeds[CONFIRM] = ("fill in", partial(edit, result.content))
        else:
            deeds[CONFIRM] = ("accept", judge)
        deeds["e"] = ("edit", partial(edit, result.content))
        if stopped:
            deeds["s"] = ("edit the stopped one", partial(edit, stopped.content))
    fields = [Field("note", "What should change?")]
    form = Form(f"Send back: {need.title}", fields, lambda values: judge(**values), verb="send back", careful=True)
    return deeds | {"b": ("send back", partial(ctx.ui.ask, form))}


def _cautions(table: Table, need: Need, stopped: StoppedResult | None) -> Iterator[str]:
    """What to know before accepting a result."""
    result = table.results.get(need.id)
    if table.is_accepted(need.id):
        return
    if awaited := table.awaited_by(need):
        yield f"It waits until you accept {table.titles(awaited)}."
    if result is None:
        return
    if result.outdated_by:
        yield f"{table.titles(result.outdated_by)} changed after this was made. Send it back to have it made anew."
    if result.note:
        yield f"Sent back: {result.note}"
    yield from (set_aside_in_words(table, one) for one in table.set_aside if one.need == need.id)
    if stopped:
        yield f"For you alone: it was stopped because {stopped.reason}."
    if blanks := blanks_in(result.content):
        yield f"It cannot be accepted with blanks, such as {one_line(blanks[0], 60)}."
        yield "To keep words in square brackets, put backticks around them."
    elif result.made == "rules" and result.note:
        yield "Plain rules cannot follow words. Edit it to finish it."
    objections = [against(table.charter, result.content) for against in (against_the_amount, against_the_hour)]
    yield from filter(None, objections)
