"""The Table, from a goal to a plan."""

from __future__ import annotations

import asyncio
import re
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from textual.strip import Strip

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.table import NEED_KINDS, Need, Table
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.saved_text import typed_path
from coalition_tui.tui.actions.rooms import whole_number
from coalition_tui.tui.dialogs import CONFIRM, Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.drawing import BLANK, BOLD, line, wrapped
from coalition_tui.tui.registry import action

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp


def open_table(app: CoalitionApp) -> Table:
    table = app.session.open_room.room.table
    if table is None or table.ended:
        raise CoalitionError("conflict", "This room has no open Table. /goal starts one.")
    return table


def _table_now(app: CoalitionApp) -> Table | None:
    table = app.session.live.room.table if app.session.live else None
    return table if table and not table.ended else None


def _owns(app: CoalitionApp) -> bool:
    return bool(app.session.me and app.session.me.role == "owner")


def is_decider(app: CoalitionApp) -> bool:
    table = _table_now(app)
    return bool(table and table.begun and app.session.open_room.you in table.deciders)


@action("f3", slash="table", menu=True)
async def table_tab(app: CoalitionApp) -> None:
    """Table tab: take a goal to finished results."""
    await app.main.open_tab("table")


@action("c", scope="table", slash="goal", usage="[SENTENCE]", hint="charter", when=_owns)
async def charter(app: CoalitionApp, goal: str = "") -> None:
    """Give the room a goal, or change the charter."""
    old = table.charter if (table := _table_now(app)) else None
    fields = [
        Field("goal", "The goal, in a sentence", goal or (old.goal if old else "")),
        Field("seats", "Seats, for people and agents together", str(old.seats if old else 3)),
        Field("start", "First day to look for a time in (empty: as the goal says)", str(old.start) if old else ""),
        Field("days", "Days to look in", str(old.days if old else 7)),
    ]

    async def save(values: Values) -> None:
        numbers = {name: whole_number(values[name], name.title()) for name in ("seats", "days")}
        offset = datetime.now().astimezone().utcoffset()
        minutes = int(offset.total_seconds() // 60) if offset else 0
        await app.session.seat().step(
            "charter", **values | numbers | {"start": _day(values["start"]), "utc_offset": minutes}
        )

    await app.main.open_tab("table")
    note = "A change starts the Table again: everyone must accept anew." if old else ""
    if not old and (last := app.session.open_room.room.table) and last.results:
        note = "A new goal takes the place of the last one's results. To keep them, export them first with /results."
    await app.ask(Form("Charter", fields, save, note=note, careful=bool(note)))


def _day(text: str) -> str | None:
    try:
        return str(date.fromisoformat(text)) if text else None
    except ValueError:
        raise CoalitionError("invalid", f"{quoted(text)} is not a day. Write one like {date.today()}.") from None


async def accept(app: CoalitionApp) -> None:
    table = open_table(app)
    terms = table.charter
    text = (
        f"{terms.goal}\n\n{plural(terms.seats, 'seat')}. Times are looked for in the {plural(terms.days, 'day')} from "
        f"{terms.start:%A %d %B %Y}.\n\nSeated people decide on every plan and result. Your yes is signed with your "
        "owner key, which stays on this machine, and holds for this revision alone."
    )
    if await app.confirm(f"Charter, revision {terms.revision}", text, "accept and take a seat"):
        await app.session.seat().accept(table)


@action("n", scope="table", hint="needs", when=lambda app: _owns(app) and bool((t := _table_now(app)) and not t.begun))
async def correct_needs(app: CoalitionApp) -> None:
    """Correct the needs."""
    typed = "\n".join(f"{need.kind}{'+search' * need.search}: {need.title}" for need in open_table(app).needs)

    async def save(values: Values) -> None:
        needs = [_need(row) for row in values["needs"].split("\n") if row.strip()]
        await app.session.seat().step("needs", needs=needs, anyway=values["anyway"])

    note = f"Two to six lines of kind: title. Kinds: {', '.join(NEED_KINDS)}. list+search and draft+search use the web."
    await app.ask(Form("Needs", [Field("needs", "One a line", typed, many_lines=True)], save, note=note))


def _need(row: str) -> dict[str, Any]:
    match = re.fullmatch(rf"\s*({'|'.join(NEED_KINDS)})(\+search)?\s*:(.+)", row, re.IGNORECASE)
    kind, search, title = match.groups() if match else ("task", None, row)
    return {"kind": kind.lower(), "search": bool(search), "title": title.strip()}


async def begin(app: CoalitionApp) -> None:
    table, members = open_table(app), app.session.open_room.room.members
    outside = [m for m in members if m.kind == "agent" and not m.hosted and m.role != "viewer"]
    options = [
        ("+", "Helper agents fill the seats that stay open", True),
        *((m.id, f"Seat {m.id} (agent)", False) for m in outside),
    ]

    async def start(values: Values) -> None:
        chosen = values.get("seats", [])
        await app.session.seat().step("begin", helpers="+" in chosen, agents=[one for one in chosen if one != "+"])

    fields = [Field("seats", plural(table.open_seats, "open seat"), options=options)] if table.open_seats else []
    note = f"Seated: {', '.join(table.deciders)}. After this, no other person can take a seat and the needs are fixed."
    await app.ask(Form("Begin", fields, start, note=note, verb="begin", careful=True))


async def brief(app: CoalitionApp) -> None:
    questions = (await app.session.seat().view()).private.questions
    if not questions:
        if await app.ask(Reader("Brief", "Your agent has no questions ready yet.", {CONFIRM: "skip them"})):
            await app.session.seat().step("brief")
        return

    async def answer(values: Values) -> None:
        await app.session.seat().step("brief", answers=[values[str(at)] for at in range(len(questions))])

    needs = "; ".join(f"{need.title} ({need.kind})" for need in open_table(app).needs)
    note = f"No other member sees your answers. Leave any empty to skip it.\nThe needs: {needs}"
    fields = [Field(str(at), question) for at, question in enumerate(questions)]
    await app.ask(Form("Your agent asks, in private", fields, answer, note=note, verb="done"))


async def pick_need(app: CoalitionApp, title: str, among: list[Need]) -> Need | None:
    """The need under the cursor, if it is among these, or else one that the person picks."""
    under_cursor: Need | None = app.main.tabs["table"].subject if app.main.tab == "table" else None
    if under_cursor in among:
        return under_cursor
    return await app.ask(Picker(title, [Choice(need, need.title, need.kind) for need in among], empty="There is none."))


@action(
    "o",
    scope="table",
    hint="offer",
    when=lambda app: is_decider(app) and len(open_table(app).tasks) < len(open_table(app).needs),
)
async def offer(app: CoalitionApp, need: Need | None = None) -> None:
    """Offer to take a need."""
    table = open_table(app)
    chosen = need or await pick_need(app, "Offer on", [one for one in table.needs if one.id not in table.tasks])
    if chosen is None:
        return

    async def save(values: Values) -> None:
        minutes = whole_number(values["minutes"], "Minutes")
        await app.session.seat().step("offer", need=chosen.id, minutes=minutes, effort=values["effort"].lower(), fit=3)

    fields = [Field("minutes", "Minutes", "20"), Field("effort", "Effort: low, medium or high", "medium")]
    await app.ask(Form(f"Offer: {chosen.title}", fields, save, verb="offer"))


@action("x", scope="table", when=is_decider)
async def withdraw(app: CoalitionApp) -> None:
    """Say that you can't do a need after all."""
    table, you = open_table(app), app.session.open_room.you
    yours = [n for n in table.needs if n.id not in table.done and any(o.seat == you for o in table.offers_on(n.id))]
    need = await pick_need(app, "I can't do", yours)
    if need is None:
        return
    if await app.confirm(need.title, "Take back your offer? The need is planned again.", "take it back"):
        await app.session.seat().step("withdraw", need=need.id)


@action("p", scope="table", slash="private", usage="[SENTENCE]", hint="private word", when=is_decider)
async def private_word(app: CoalitionApp, text: str = "") -> None:
    """Say something to your own agent, in private."""

    async def say(values: Values) -> None:
        app.say(f"Your agent: {(await app.session.seat().step('private', text=values['text']))['reply']}")

    note = 'The room sees only what it leads to. Try "I can\'t do the list after all" or "tell the room I am late".'
    await (
        say({"text": text})
        if text
        else app.ask(Form("To your own agent", [Field("text", "In private")], say, note=note, verb="say", careful=True))
    )


@action("t", scope="table", hint="times", when=lambda app: is_decider(app) and open_table(app).needs_a_time)
async def free_times(app: CoalitionApp) -> None:
    """Say when you are free."""
    from coalition_tui.tui.dialogs.free_times import FreeTimes

    seat, table = app.session.seat(), open_table(app)
    free, answer = await seat.free_times(table), "import"

    async def read_file(values: Values) -> None:
        nonlocal free
        from coalition_tui.client.calendars import free_slots

        free = await asyncio.to_thread(free_slots, typed_path(values["path"]), table.charter)

    while answer == "import":
        dialog = FreeTimes(table.charter, free, alone=len(table.compared) <= 1)
        answer, free = await app.ask(dialog) or "", dialog.grid.free
        if answer == "import":
            note = "It is read here and never sent. What is free from 08:00 to 22:00 is ticked for you to check."
            await app.ask(Form("Calendar", [Field("path", "An .ics file")], read_file, note=note, verb="read"))
    if answer:
        await seat.share_free_times(table, free)


def _is_waiting(app: CoalitionApp) -> bool:
    table = _table_now(app)
    return bool(_owns(app) and table and table.phase in ("brief", "offers", "times"))


@action("w", scope="table", hint="stop waiting", when=_is_waiting)
async def stop_waiting(app: CoalitionApp) -> None:
    """Go on without someone."""
    table, live = open_table(app), app.session.open_room
    what = {"brief": "Skip the briefs that are not answered", "offers": "Go on with the offers that there are"}
    choices = [
        Choice(person, f"Leave {person} out of the free times", "connected" if person in live.connected else "offline")
        for person in (table.compared if table.phase == "times" and len(table.compared) > 1 else ())
    ]
    choices.append(Choice("+", what.get(table.phase, "Go on without a common time")))
    person = await app.ask(Picker("Stop waiting", choices))
    chosen = next((choice.label for choice in choices if choice.value == person), "")
    if person and await app.confirm("Stop waiting?", f"{chosen}.", "go on"):
        await (
            app.session.seat().step("go-on") if person == "+" else app.session.seat().step("leave-out", person=person)
        )


async def vote(app: CoalitionApp) -> None:
    table, ink = open_table(app), app.ink
    minutes = {(one.need, one.seat): one.minutes for one in table.offers}

    def draw(width: int) -> list[Strip]:
        rows: list[Strip] = []
        for number, plan in enumerate(table.plans, 1):
            voters = ", ".join(person for person, chosen in table.votes.items() if chosen == plan.id)
            rows += wrapped(
                width,
                (f"{number}  ", ink.accent + BOLD),
                (one_line(plan.name), BOLD),
                (f"  yes: {voters}" * bool(voters), ink.success),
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
            rows.append(BLANK)
        named = "named by a model" if table.plans_made == "model" else "named by plain rules"
        return [*rows, line((f"Built by code from the offers, {named}.", ink.muted))]

    keys = {str(number): "yes" for number in range(1, len(table.plans) + 1)} | {"n": "no to all"}
    key = await app.ask(Reader("Decide on a plan", draw, keys))
    if key == "n":
        await _decline(app, table)
    elif key:
        plan = table.plans[int(key) - 1]
        if await app.confirm(f"Say yes to {plan.name}?", "Your yes is signed with your owner key.", "sign"):
            await app.session.seat().vote(table, plan.id)


async def _decline(app: CoalitionApp, table: Table) -> None:
    async def save(values: Values) -> None:
        await app.session.seat().step("decline", round=table.round, needs=values["needs"])

    options = [(need.id, need.title, True) for need in table.unplanned]
    await app.ask(
        Form("No", [Field("needs", "Plan these another way", options=options)], save, verb="plan again", careful=True)
    )


@action("E", scope="table", when=lambda app: _owns(app) and _table_now(app) is not None)
async def end_table(app: CoalitionApp) -> None:
    """End the Table."""
    text = "Its results stay and can be exported. Its helpers leave, and every locker is erased."
    if await app.confirm("End the Table?", text, "end it"):
        await app.session.seat().step("end")
