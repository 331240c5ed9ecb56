"""From offers to a plan: offering, going on without someone, and the vote."""

from textual.strip import Strip

from coalition_tui.features.table.app.action_context import is_decider, open_table, pick_need, seat_of, table_now
from coalition_tui.features.table.shapes import Need, Table
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.asking import whole_number
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.style.drawing import BLANK, BOLD, line, shown_if, wrapped

action = Actions()


@action(
    "o",
    scope="table",
    hint="offer",
    when=lambda ctx: is_decider(ctx) and len(open_table(ctx).tasks) < len(open_table(ctx).needs),
)
async def offer(ctx: Context, need: Need | None = None) -> None:
    """Offer to take a need."""
    table = open_table(ctx)
    chosen = need or await pick_need(ctx, "Offer on", [one for one in table.needs if one.id not in table.tasks])
    if chosen is None:
        return

    async def save(values: Values) -> None:
        minutes = whole_number(values["minutes"], "Minutes")
        await seat_of(ctx).step("offer", need=chosen.id, minutes=minutes, effort=values["effort"].lower(), fit=3)

    fields = [Field("minutes", "Minutes", "20"), Field("effort", "Effort: low, medium or high", "medium")]
    await ctx.ui.ask(Form(f"Offer: {chosen.title}", fields, save, verb="offer"))


@action("x", scope="table", when=is_decider)
async def withdraw(ctx: Context) -> None:
    """Say that you can't do a need after all."""
    table = open_table(ctx)
    you = ctx.live.you
    yours = [n for n in table.needs if n.id not in table.done and any(o.seat == you for o in table.offers_on(n.id))]
    need = await pick_need(ctx, "I can't do", yours)
    if need is None:
        return
    has_result = table.tasks.get(need.id) == you and need.id in table.results
    consequence = "The need is planned again" + (", and its result is made anew." if has_result else ".")
    if await ctx.confirm(need.title, f"Take back your offer? {consequence}", "take it back"):
        await seat_of(ctx).step("withdraw", need=need.id)


def _is_waiting(ctx: Context) -> bool:
    table = table_now(ctx)
    return bool(ctx.owns_room and table and table.phase in ("brief", "offers", "times"))


@action("w", scope="table", hint="stop waiting", when=_is_waiting)
async def stop_waiting(ctx: Context) -> None:
    """Go on without someone."""
    table = open_table(ctx)
    live = ctx.live
    what = {"brief": "Skip the briefs that are not answered", "offers": "Go on with the offers that there are"}
    choices = [
        Choice(person, f"Leave {person} out of the free times", "connected" if person in live.connected else "offline")
        for person in (table.compared if table.phase == "times" and len(table.compared) > 1 else ())
    ]
    choices.append(Choice("+", what.get(table.phase, "Go on without a common time")))
    person = await ctx.ui.ask(Picker("Stop waiting", choices))
    chosen = next((choice.label for choice in choices if choice.value == person), "")
    if not (person and await ctx.confirm("Stop waiting?", f"{chosen}.", "go on")):
        return
    if person == "+":
        await seat_of(ctx).step("go-on")
    else:
        await seat_of(ctx).step("leave-out", person=person)


async def vote(ctx: Context) -> None:
    table = open_table(ctx)
    ink = ctx.view.ink
    minutes = {(one.need, one.seat): one.minutes for one in table.offers}

    def draw(width: int) -> list[Strip]:
        rows: list[Strip] = []
        for number, plan in enumerate(table.plans, 1):
            voters = ", ".join(person for person, chosen in table.votes.items() if chosen == plan.id)
            rows += wrapped(
                width,
                (f"{number}  ", ink.accent + BOLD),
                (one_line(plan.name), BOLD),
                shown_if(voters, (f"  yes: {voters}", ink.success)),
            )
            rows += wrapped(width, (one_line(plan.why), ink.muted), indent=3)
            for need in table.needs:
                if seat := plan.tasks.get(need.id):
                    taker = (table.label(seat), ink.of("human" if seat in table.deciders else "agent"))
                    rows += wrapped(
                        width,
                        f"{one_line(need.title)}: ",
                        taker,
                        (f", {minutes[need.id, seat]} min", ink.muted),
                        indent=3,
                    )
            if plan.leaves_out:
                left_out = f"Leaves out {table.titles(plan.leaves_out)}: nobody has offered."
                rows += wrapped(width, (one_line(left_out), ink.warning), indent=3)
            rows.append(BLANK)
        named = "named by a model" if table.plans_made == "model" else "named by plain rules"
        return [*rows, line((f"Built by code from the offers, {named}.", ink.muted))]

    keys = {str(number): "yes" for number in range(1, len(table.plans) + 1)} | {"n": "no to all"}
    key = await ctx.ui.ask(Reader("Decide on a plan", draw, keys))
    if key == "n":
        await _decline(ctx, table)
    elif key:
        plan = table.plans[int(key) - 1]
        if await ctx.confirm(
            f"Say yes to {plan.name}?", "Your yes is signed with a key that stays on this machine.", "sign"
        ):
            await seat_of(ctx).vote(table, plan.id)


async def _decline(ctx: Context, table: Table) -> None:
    async def save(values: Values) -> None:
        await seat_of(ctx).step("decline", round=table.round, needs=values["needs"])

    options = [Box(need.id, need.title, True) for need in table.unplanned]
    await ctx.ui.ask(
        Form("No", [Field("needs", "Plan these another way", boxes=options)], save, verb="plan again", careful=True)
    )
