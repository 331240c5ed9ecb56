"""Writing a result by hand."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from coalition_tui.features.table.app.action_context import seat_of
from coalition_tui.features.table.charter import MOST_DAYS, Charter
from coalition_tui.features.table.rules.contents import blanks_in
from coalition_tui.features.table.shapes import MOST_MINUTES, TO_DO, Content, Need
from coalition_tui.protocol.errors import quoted
from coalition_tui.tui.actions.asking import number_in
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Field, Form, Mistake, Values

_YEARS = range(2000, 3000)


def _time_fields(charter: Charter, content: Content) -> list[Field]:
    start = content.start.astimezone(charter.zone) if content.start else None
    if days := content.days or charter.whole_days:
        first = f"{start:%Y-%m-%d}" if start else ""
        return [Field("start", "First day, as 2026-03-14", first), Field("days", "Whole days", str(days))]
    return [
        Field("start", f"Start in {charter.zone}, as 2026-03-14 19:00", f"{start:%Y-%m-%d %H:%M}" if start else ""),
        Field("minutes", "Minutes", str(content.minutes or 60)),
    ]


def _fields(charter: Charter, need: Need, content: Content) -> list[Field]:
    amounts = "\n".join(f"{one.label}: {one.amount:.2f}" for one in content.lines)
    places = "\n".join(" | ".join([one.name, one.url, one.note]).rstrip(" |") for one in content.places)
    items = [Field("items", "One item a line", "\n".join(content.items), many_lines=True)]
    own = {
        "budget": [
            Field("lines", "Lines of label: amount", amounts, many_lines=True),
            Field("currency", "Currency", content.currency or (charter.amount.currency if charter.amount else "")),
        ],
        "schedule": _time_fields(charter, content),
        "place": [Field("places", "Lines of name | link or address | note", places, many_lines=True)],
        "list": items,
        "task": items,
    }
    fields = [*own.get(need.kind, []), Field("text", "Text", content.text, many_lines=True)]
    blanks = blanks_in(content)
    return [replace(field, selected=next((blank for blank in blanks if blank in field.value), "")) for field in fields]


def _content(charter: Charter, values: Values) -> dict[str, Any]:
    def rows(name: str) -> list[str]:
        return [row.strip() for row in values.get(name, "").split("\n") if row.strip()]

    content: dict[str, Any] = {"text": values["text"], "items": rows("items"), "currency": values.get("currency", "")}
    content["places"] = [
        dict(zip(("name", "url", "note"), map(str.strip, row.split("|", 2)), strict=False)) for row in rows("places")
    ]
    if lines := [_budget_line(row) for row in rows("lines")]:
        content |= {"lines": lines, "total": round(sum(one["amount"] for one in lines), 2)}
    if values.get("start"):
        unit = "days" if "days" in values else "minutes"
        length = number_in(values, unit, unit.title(), MOST_DAYS if unit == "days" else MOST_MINUTES)
        content |= {"start": _start(charter, values["start"]), unit: length}
    return content


def _start(charter: Charter, typed: str) -> str:
    with suppress(ValueError):
        start = datetime.fromisoformat(typed)
        if start.year in _YEARS:
            return start.replace(tzinfo=start.tzinfo or charter.zone).isoformat()
    raise Mistake("start", f"{quoted(typed)} is not a time like 2026-03-14 19:00.")


def _budget_line(row: str) -> dict[str, Any]:
    from coalition_tui.features.table.reading.money import number_of

    label, _, typed = row.rpartition(":")
    if not label.strip() or (amount := number_of(typed)) is None:
        raise Mistake("lines", f"{quoted(row)} is not a line like Food: 1200.50.")
    return {"label": label.strip(), "amount": amount}


async def rewrite(ctx: Context, charter: Charter, need: Need, content: Content) -> None:
    async def save(values: Values) -> None:
        await seat_of(ctx).step("result", need=need.id, content=_content(charter, values), anyway=values["anyway"])

    if content.text.startswith(TO_DO):  # What the person writes takes its place.
        content = content.replace(text=content.text.partition("\n\n")[2])
    await ctx.ui.ask(Form(f"Edit: {need.title}", _fields(charter, need, content), save, careful=True))
