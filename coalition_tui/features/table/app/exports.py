"""Exporting results, and reading those of earlier Tables."""

from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from coalition_tui.features.table.app.action_context import seat_of
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import Table
from coalition_tui.local.saved_text import typed_path
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import numbered
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Field, Form, Picker, Reader, Values

action = Actions()


def _has_results(ctx: Context) -> bool:
    table = table_of(ctx.opened.room) if ctx.opened else None
    return table is not None and (bool(table.results) or table.ended)


@action("e", scope="table", slash="results", hint="export", when=_has_results)
async def export_results(ctx: Context) -> None:
    """Export the Table's results as Markdown, CSV and ICS."""
    table = table_of(ctx.live.room)
    assert table is not None
    await _export(ctx, table)


@action("h", scope="table", slash="tables", when=lambda ctx: bool(ctx.opened and table_of(ctx.opened.room)))
async def earlier_tables(ctx: Context) -> None:
    """Read or export the results of earlier Tables."""
    from coalition_tui.features.table.app.layouts import table_lines

    tables = await seat_of(ctx).earlier()
    choices = [
        Choice(table, f"{number}. {one_line(table.charter.goal)}", plural(len(table.results), "result"))
        for number, table in enumerate(tables, 1)
    ]
    chosen = await ctx.ui.ask(Picker("Earlier Tables", choices[::-1], empty="No earlier Table here had results."))
    if chosen is None:
        return
    reader = Reader(chosen.charter.goal, lambda width: table_lines(chosen, width, ctx.view.ink), {"e": "export"})
    if await ctx.ui.ask(reader):
        await _export(ctx, chosen)


async def _export(ctx: Context, table: Table) -> None:
    from coalition_tui.features.table.rules.export import EXPORTS, export

    room = ctx.live.room
    now = datetime.now(UTC)
    has_time = any(result.content.start for result in table.results.values())
    texts = {form: export(table, room.id, form, now) for form in EXPORTS if form != "ics" or has_time}
    if ctx.view.in_browser:
        if form := await ctx.ui.ask(Picker("Copy the results", [Choice(form, form.upper()) for form in texts])):
            await ctx.ui.copy(texts[form])
        return

    async def save(values: Values) -> None:
        folder = typed_path(values["folder"])
        stems = (numbered(f"{room.id}-results", number) for number in count(1))
        stem = next(one for one in stems if not any((folder / f"{one}.{form}").exists() for form in texts))
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for form, text in texts.items():
                (folder / f"{stem}.{form}").write_bytes(text.encode())
        except OSError as error:
            raise CoalitionError("bad_file", f"{folder}: {error.strerror}.") from None
        ctx.ui.say(f"Wrote {folder / stem}.{', .'.join(texts)}")

    await ctx.ui.ask(
        Form("Export the results", [Field("folder", "Into this folder", str(Path.cwd()))], save, verb="export")
    )
