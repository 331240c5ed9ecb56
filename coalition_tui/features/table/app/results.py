"""The Table's next step, and its results: reading, rewriting, judging and exporting them."""

from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from textual.strip import Strip

from coalition_tui.features.table.app import setup
from coalition_tui.features.table.app.setup import seat_of
from coalition_tui.features.table.rules.checks import find_need
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.steps import next_step
from coalition_tui.features.table.shapes import Content, Need, Table
from coalition_tui.local.saved_text import typed_path
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import numbered
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.asking import whole_number
from coalition_tui.tui.context import Context
from coalition_tui.tui.drawing import BLANK, wrapped
from coalition_tui.tui.questions import CONFIRM, Choice, Field, Form, Picker, Reader, Values

action = Actions()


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
        await setup.offer(ctx, find_need(table, step.need))
    elif table and step.need:
        await _need_card(ctx, table, find_need(table, step.need))
    elif step.action:
        steps: dict[str, Callable[[Context], Awaitable[None]]] = {
            "goal": setup.charter,
            "accept": setup.accept,
            "begin": setup.begin,
            "brief": setup.brief,
            "times": setup.free_times,
            "vote": setup.vote,
            "export": export_results,
        }
        await steps[step.action](ctx)


async def _need_card(ctx: Context, table: Table, need: Need) -> None:
    from coalition_tui.features.table.app.layouts import result_lines
    from coalition_tui.features.table.rules.export import credit, state_of

    result = table.results.get(need.id)
    ink = ctx.view.ink
    you = ctx.live.you

    def draw(width: int) -> list[Strip]:
        about = ", ".join(filter(None, [need.kind, credit(table, need), state_of(table, need)]))
        offers = [
            f"{table.label(one.seat)} offers {one.minutes} min, {one.effort} effort" for one in table.offers_on(need.id)
        ]
        body = result_lines(result, width, ink) if result else wrapped(width, "\n".join(offers) or "No offer.")
        cautions = [row for text in _cautions(table, need) for row in wrapped(width, (text, ink.warning))]
        return [*wrapped(width, (about, ink.muted)), *cautions, BLANK, *body]

    accepted = bool(result and result.status == "accepted")
    planned = need.id in table.tasks
    possible = {
        CONFIRM: ("mark done", table.tasks[need.id] == you) if accepted else ("accept", result),
        "b": ("send back", result),
        "e": ("edit", planned and not accepted),
        "o": ("offer", not planned),
    }
    can_act = setup.is_decider(ctx) and need.id not in table.done
    key = await ctx.ui.ask(
        Reader(need.title, draw, {key: label for key, (label, can) in possible.items() if can and can_act})
    )
    seat = seat_of(ctx)
    judged = {"need": need.id, "version": result.version if result else 0}
    if key == CONFIRM and not accepted:
        await seat.step("judge", **judged)
    elif key == CONFIRM:
        await seat.step("done", need=need.id)
    elif key == "b":
        fields = [Field("note", "What should change?")]
        await ctx.ui.ask(
            Form(
                f"Send back: {need.title}",
                fields,
                lambda values: seat.step("judge", **judged, **values),
                verb="send back",
                careful=True,
            )
        )
    elif key == "e":
        await _rewrite(ctx, need, result.content if result else Content())
    elif key == "o":
        await setup.offer(ctx, need)


def _cautions(table: Table, need: Need) -> Iterator[str]:
    """What to know before accepting a result."""
    from coalition_tui.features.table.rules.plain_rules import money_in

    result = table.results.get(need.id)
    limit = money_in(table.charter.goal)
    if result is None or result.status == "accepted":
        return
    if result.note:
        yield f"Sent back: {one_line(result.note)}"
    if result.made == "rules" and (result.note or any("]" in text for text in result.content.texts())):
        yield "Plain rules cannot write or follow words. Edit it to finish it."
    if limit and (result.content.total or 0) > limit[0]:
        yield f"That is more than the goal's {limit[0]:,.2f} {limit[1]}."


def _fields(need: Need, content: Content) -> list[Field]:
    start = f"{content.start.astimezone():%Y-%m-%d %H:%M}" if content.start else ""
    amounts = "\n".join(f"{one.label}: {one.amount:.2f}" for one in content.lines)
    places = "\n".join(" | ".join([one.name, one.url, one.note]).rstrip(" |") for one in content.places)
    items = [Field("items", "One item a line", "\n".join(content.items), many_lines=True)]
    own = {
        "budget": [
            Field("lines", "Lines of label: amount", amounts, many_lines=True),
            Field("currency", "Currency", content.currency),
        ],
        "schedule": [
            Field("start", "Start, as 2026-03-14 19:00", start),
            Field("minutes", "Minutes", str(content.minutes or 60)),
        ],
        "place": [Field("places", "Lines of name | link or address | note", places, many_lines=True)],
        "list": items,
        "task": items,
    }
    return [*own.get(need.kind, []), Field("text", "Text", content.text, many_lines=True)]


def _content(values: Values) -> dict[str, Any]:
    def rows(name: str) -> list[str]:
        return [row.strip() for row in values.get(name, "").split("\n") if row.strip()]

    content: dict[str, Any] = {"text": values["text"], "items": rows("items"), "currency": values.get("currency", "")}
    content["places"] = [
        dict(zip(("name", "url", "note"), map(str.strip, row.split("|", 2)), strict=False)) for row in rows("places")
    ]
    if lines := [_budget_line(row) for row in rows("lines")]:
        content |= {"lines": lines, "total": round(sum(one["amount"] for one in lines), 2)}
    if values.get("start"):
        try:
            start = datetime.fromisoformat(values["start"]).astimezone().isoformat()
        except (ValueError, OverflowError):
            raise CoalitionError("invalid", f"{quoted(values['start'])} is not a time like 2026-03-14 19:00.") from None
        content |= {"start": start, "minutes": whole_number(values["minutes"], "Minutes")}
    return content


def _budget_line(row: str) -> dict[str, Any]:
    from coalition_tui.features.table.rules.plain_rules import amount_of

    label, _, typed = row.rpartition(":")
    if not label.strip() or (amount := amount_of(typed)) is None:
        raise CoalitionError("invalid", f"{quoted(row)} is not a line like Food: 1200.50.")
    return {"label": label.strip(), "amount": amount}


async def _rewrite(ctx: Context, need: Need, content: Content) -> None:
    async def save(values: Values) -> None:
        await seat_of(ctx).step("result", need=need.id, content=_content(values), anyway=values["anyway"])

    await ctx.ui.ask(Form(f"Edit: {need.title}", _fields(need, content), save, careful=True))


def _has_results(ctx: Context) -> bool:
    table = table_of(ctx.opened.room) if ctx.opened else None
    return table is not None and (bool(table.results) or table.ended)


@action("e", scope="table", slash="results", hint="export", when=_has_results)
async def export_results(ctx: Context) -> None:
    """Export the Table's results as Markdown, CSV and ICS."""
    from coalition_tui.features.table.rules.export import EXPORTS, export

    room = ctx.live.room
    now = datetime.now(UTC)
    table = table_of(room)
    has_time = table is not None and any(result.content.start for result in table.results.values())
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
