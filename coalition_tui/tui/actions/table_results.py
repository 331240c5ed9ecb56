"""The Table's next step, and its results: reading, rewriting, judging and exporting them."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.strip import Strip

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import numbered
from coalition_tui.protocol.table import Content, Need, Step, Table
from coalition_tui.protocol.text import one_line
from coalition_tui.saved_text import typed_path
from coalition_tui.tui.actions import table_setup
from coalition_tui.tui.actions.general import copy_text
from coalition_tui.tui.actions.rooms import whole_number
from coalition_tui.tui.dialogs import CONFIRM, Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.drawing import BLANK, wrapped
from coalition_tui.tui.registry import action

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp


@action("enter", scope="table", hint="open", listed=False)
async def table_enter(app: CoalitionApp) -> None:
    """Take the next step, or open the selected need."""
    pane = app.main.tabs["table"]
    step: Step = pane.step
    need: Need | None = pane.subject or (pane.table.need(step.need) if step.need else None)
    if need and (pane.subject or step.action != "offer"):
        await _need_card(app, pane.table, need)
    elif need:
        await table_setup.offer(app, need)
    elif step.action:
        steps = {"goal": table_setup.charter, "times": table_setup.free_times, "export": export_results}
        await (steps.get(step.action) or getattr(table_setup, step.action))(app)


async def _need_card(app: CoalitionApp, table: Table, need: Need) -> None:
    from coalition_tui.table.export import credit, state_of
    from coalition_tui.tui.panes.result_layouts import result_lines

    result, ink, you = table.results.get(need.id), app.ink, app.session.open_room.you

    def draw(width: int) -> list[Strip]:
        about = ", ".join(filter(None, [need.kind, credit(table, need), state_of(table, need)]))
        offers = [
            f"{table.label(one.seat)} offers {one.minutes} min, {one.effort} effort" for one in table.offers_on(need.id)
        ]
        body = result_lines(result, width, ink) if result else wrapped(width, "\n".join(offers) or "No offer.")
        cautions = [row for text in _cautions(table, need) for row in wrapped(width, (text, ink.warning))]
        return [*wrapped(width, (about, ink.muted)), *cautions, BLANK, *body]

    accepted, planned = bool(result and result.status == "accepted"), need.id in table.tasks
    possible = {
        CONFIRM: ("mark done", table.tasks[need.id] == you) if accepted else ("accept", result),
        "b": ("send back", result),
        "e": ("edit", planned and not accepted),
        "o": ("offer", not planned),
    }
    can_act = table_setup.is_decider(app) and need.id not in table.done
    key = await app.ask(
        Reader(need.title, draw, {key: label for key, (label, can) in possible.items() if can and can_act})
    )
    seat, judged = app.session.seat(), {"need": need.id, "version": result.version if result else 0}
    if key == CONFIRM and not accepted:
        await seat.step("judge", **judged)
    elif key == CONFIRM:
        await seat.step("done", need=need.id)
    elif key == "b":
        fields = [Field("note", "What should change?")]
        await app.ask(
            Form(
                f"Send back: {need.title}",
                fields,
                lambda values: seat.step("judge", **judged, **values),
                verb="send back",
                careful=True,
            )
        )
    elif key == "e":
        await _rewrite(app, need, result.content if result else Content())
    elif key == "o":
        await table_setup.offer(app, need)


def _cautions(table: Table, need: Need) -> Iterator[str]:
    """What to know before accepting a result."""
    from coalition_tui.table.plain_rules import money_in

    result, limit = table.results.get(need.id), money_in(table.charter.goal)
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
    from coalition_tui.table.plain_rules import amount_of

    label, _, typed = row.rpartition(":")
    if not label.strip() or (amount := amount_of(typed)) is None:
        raise CoalitionError("invalid", f"{quoted(row)} is not a line like Food: 1200.50.")
    return {"label": label.strip(), "amount": amount}


async def _rewrite(app: CoalitionApp, need: Need, content: Content) -> None:
    async def save(values: Values) -> None:
        await app.session.seat().step("result", need=need.id, content=_content(values), anyway=values["anyway"])

    await app.ask(Form(f"Edit: {need.title}", _fields(need, content), save, careful=True))


def _has_results(app: CoalitionApp) -> bool:
    return bool(app.session.live and (table := app.session.live.room.table) and (table.results or table.ended))


@action("e", scope="table", slash="results", hint="export", when=_has_results)
async def export_results(app: CoalitionApp) -> None:
    """Export the Table's results as Markdown, CSV and ICS."""
    from coalition_tui.table.export import EXPORTS, export

    room, now = app.session.open_room.room, datetime.now(UTC)
    has_time = bool(room.table and any(result.content.start for result in room.table.results.values()))
    texts = {form: export(room.table, room.id, form, now) for form in EXPORTS if form != "ics" or has_time}
    if app.in_browser:
        if form := await app.ask(Picker("Copy the results", [Choice(form, form.upper()) for form in texts])):
            await copy_text(app, texts[form])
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
        app.say(f"Wrote {folder / stem}.{', .'.join(texts)}")

    await app.ask(
        Form("Export the results", [Field("folder", "Into this folder", str(Path.cwd()))], save, verb="export")
    )
