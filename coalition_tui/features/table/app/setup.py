"""The Table's tab, its needs, its beginning and its end."""

import re
from typing import Any

from coalition_tui.features.table.app.action_context import (
    open_table,
    seat_of,
    seatable_agents,
    table_now,
)
from coalition_tui.features.table.reading.needs import steps_in
from coalition_tui.features.table.rules.wording import facts_in_words, set_aside_in_words
from coalition_tui.features.table.shapes import NEED_KINDS, Need, Table
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.text import plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Field, Form, Values

action = Actions()

_NEED = re.compile(
    rf"\s*(?:n\d[.)]? +)?(?:({'|'.join(NEED_KINDS)})(\+search)?\s*:)?(.*?)(?:\(after +(n\d(?:[, ]+n\d)*)\))?\s*", re.I
)
_SIGNING = "Seated people decide on every plan and result. Your yes is signed with a key that stays on this machine."


def _may_correct_needs(ctx: Context) -> bool:
    table = table_now(ctx)
    return ctx.owns_room and table is not None and not table.begun


@action("f3", slash="table", menu=True)
async def table_tab(ctx: Context) -> None:
    """Table tab: take a goal to finished results."""
    await ctx.ui.open_tab("table")


def _terms(table: Table) -> str:
    """All that a person signs, and the needs that were read from it."""
    needs = [
        f"{need.id} {need.title}"
        + (f" (after {', '.join(need.after)})" if need.after else "")
        + (f": {need.answer}" if need.answer else "")
        for need in table.needs
    ]
    doubts = [set_aside_in_words(table, one) for one in table.set_aside]
    parts = [[table.charter.goal, *facts_in_words(table.charter)], needs + doubts]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


async def accept(ctx: Context) -> None:
    table = open_table(ctx)
    people = [member for member in ctx.live.room.members if member.kind == "human" and member.role != "viewer"]
    if len(people) == 1 and ctx.owns_room and table.needs:  # There is nobody to wait for.
        await begin(ctx)
        return
    text = f"{_terms(table)}\n\n{plural(table.charter.seats, 'seat')}. {_SIGNING} It holds for this revision alone."
    if await ctx.confirm(f"Charter, revision {table.charter.revision}", text, "accept and take a seat"):
        await seat_of(ctx).accept(table)


@action("n", scope="table", hint="needs", when=_may_correct_needs)
async def correct_needs(ctx: Context) -> None:
    """Correct the needs."""

    async def save(values: Values) -> None:
        answers = {need.title: need.answer for need in open_table(ctx).needs}
        needs = [need | {"answer": answers.get(need["title"], "")} for need in _needs_typed(values["needs"])]
        await seat_of(ctx).step("needs", needs=needs, anyway=values["anyway"])

    note = (
        f"One to six lines like: n2 draft: Write the note (after n1). Kinds: {', '.join(NEED_KINDS)}. "
        "A need waits until those after which it comes are accepted. list+search and draft+search use the web."
    )
    typed = "\n".join(map(_as_typed, open_table(ctx).needs))
    await ctx.ui.ask(Form("Needs", [Field("needs", "One a line", typed, many_lines=True)], save, note=note))


def _as_typed(need: Need) -> str:
    search = "+search" if need.search else ""
    after = f" (after {', '.join(need.after)})" if need.after else ""
    return f"{need.id} {need.kind}{search}: {need.title}{after}"


def _needs_typed(text: str) -> list[dict[str, Any]]:
    """Lines may have been moved or removed, so what waits for n3 waits for the line that is labelled n3."""
    rows = [row for row in text.split("\n") if row.strip()]
    labels = [re.match(r"\s*(n\d)\b", row.lower()) for row in rows]
    ids = {label[1] if label else f"n{number}": f"n{number}" for number, label in enumerate(labels, 1)}
    needs = []
    for row in rows:
        match = _NEED.fullmatch(row)
        assert match is not None
        kind, search, title, after = match.groups()
        awaited = re.findall(r"n\d", (after or "").lower())
        if gone := [label for label in awaited if label not in ids]:
            raise CoalitionError("invalid", f"{quoted(title.strip())} waits for {gone[0]}, which is not in the list.")
        fields = {"kind": (kind or "task").lower(), "search": bool(search), "title": title.strip()}
        needs.append(fields | {"after": [ids[label] for label in awaited]})
    return needs


async def begin(ctx: Context) -> None:
    """Someone who has not signed yet does so in the same step."""
    table = open_table(ctx)
    you = ctx.live.you
    must_sign = not table.deciders
    open_seats = table.open_seats - must_sign
    agents = seatable_agents(ctx)
    own = [agent.id for agent in agents if agent.owner == you and agent.id in ctx.live.work]
    ticked = own[:open_seats] if steps_in(table.charter.goal) else []
    options = [
        *(Box(agent.id, f"Seat {agent.id} (agent)", agent.id in ticked) for agent in agents),
        Box("+", "Helper agents fill the seats that stay open", not ticked),
    ]

    async def start(values: Values) -> None:
        chosen = values.get("seats", [])
        if must_sign:
            await seat_of(ctx).accept(table)
        await seat_of(ctx).step("begin", helpers="+" in chosen, agents=[one for one in chosen if one != "+"])

    if open_seats:
        fields = [Field("seats", plural(open_seats, "open seat"), boxes=options)]
    else:
        fields = []
    if must_sign:
        seated = _SIGNING
    else:
        seated = f"Seated: {', '.join(table.deciders)}. After this, no other person can be."
    note = f"{_terms(table)}\n\n{seated} To correct the needs first, cancel and press n."
    await ctx.ui.ask(
        Form("Begin", fields, start, note=note, verb="sign and begin" if must_sign else "begin", careful=True)
    )


@action("E", scope="table", when=lambda ctx: ctx.owns_room and table_now(ctx) is not None)
async def end_table(ctx: Context) -> None:
    """End the Table."""
    text = "Its results stay and can be exported. Its helpers leave, and all private words are erased."
    if await ctx.confirm("End the Table?", text, "end it"):
        await seat_of(ctx).step("end")


@action(slash="demo-table")
async def demo_table(ctx: Context) -> None:
    """Watch two example people and a helper play a whole Table."""
    from coalition_tui.features.table import demo

    room = await demo.new_room(ctx.session.link)
    await ctx.ui.enter_room(room)
    ctx.ui.spawn(demo.play(ctx.session.link, room, pause=1.2))
    await ctx.ui.open_tab("table")
