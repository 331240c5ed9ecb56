"""Saying when one is free: in half hours, in whole days, or from a calendar."""

import asyncio

from coalition_tui.features.table.app.action_context import is_decider, open_table, seat_of
from coalition_tui.features.table.rules.times import free_days
from coalition_tui.features.table.rules.wording import day_in_words
from coalition_tui.features.table.shapes import Table
from coalition_tui.local.saved_text import typed_path
from coalition_tui.protocol.text import plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Field, Form, Mistake, Values, Window

action = Actions()


@action("t", scope="table", hint="times", when=lambda ctx: is_decider(ctx) and open_table(ctx).needs_a_time)
async def free_times(ctx: Context) -> None:
    """Say when you are free."""
    from coalition_tui.features.table.app.free_times import FreeTimes

    seat = seat_of(ctx)
    table = open_table(ctx)
    free = await seat.free_times(table)
    if table.charter.whole_days:
        await _free_days(ctx, table, free)
        return
    answer = "import"

    async def read_file(values: Values) -> None:
        nonlocal free
        from coalition_tui.features.table.calendars import free_slots

        free = await asyncio.to_thread(free_slots, typed_path(values["path"]), table.charter)

    note = "It is read here and never sent. What is free from 08:00 to 22:00 is ticked for you to check."
    file_form = Form("Calendar", [Field("path", "An .ics file")], read_file, note=note, verb="read")
    if ctx.view.is_plain:  # It has no grid to tick.
        is_read = await ctx.ui.ask(file_form)
        if is_read and await ctx.confirm("Share them?", f"You are free in {plural(len(free), 'half hour')}.", "share"):
            await seat.share_free_times(table, free)
        return
    while answer == "import":
        dialog = FreeTimes(ctx.view, table.charter, free, alone=len(table.compared) <= 1)
        answer = await ctx.ui.ask(Window[str](dialog)) or ""
        free = dialog.grid.free
        if answer == "import":
            await ctx.ui.ask(file_form)
    if answer:
        await seat.share_free_times(table, free)


async def _free_days(ctx: Context, table: Table, free: set[int]) -> None:
    """A calendar's free days come back as ticks, to be checked before they are shared."""
    charter = table.charter
    from_file: set[int] | None = None

    async def save(values: Values) -> None:
        nonlocal from_file
        if values.get("path"):
            from coalition_tui.features.table.calendars import free_slots

            from_file = await asyncio.to_thread(free_slots, typed_path(values["path"]), charter, charter.zone)
        elif not values["days"]:
            raise Mistake("days", "Tick the days on which you are free, with space.")
        else:
            days = [day for day in charter.dates if str(day) in values["days"]]
            await seat_of(ctx).share_free_times(table, {slot for day in days for slot in charter.waking_slots(day)})

    ticked = free_days(charter, free)
    fields = [
        Field("days", "Free all day", boxes=[Box(str(day), day_in_words(day), day in ticked) for day in charter.dates])
    ]
    if not ctx.view.in_browser:
        fields.append(Field("path", "Or name an .ics file: ^y then ticks its free days, and sends nothing"))
    if len(table.compared) <= 1:
        seen = "all that you tick"
    else:
        seen = "only the days that everyone has"
    note = f"It takes {plural(charter.whole_days or 1, 'day')} in a row. The room will see {seen}."
    await ctx.ui.ask(Form("On which days are you free?", fields, save, note=note, verb="share", careful=True))
    if from_file is not None:
        await _free_days(ctx, table, from_file)
