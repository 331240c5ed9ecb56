"""The Table, from a goal to a plan."""

import asyncio
import re
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from textual.strip import Strip

from coalition_tui.features.table.rules.checks import table_if_open
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import NEED_KINDS, Need, Table
from coalition_tui.local.saved_text import typed_path
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.asking import whole_number
from coalition_tui.tui.context import Context
from coalition_tui.tui.drawing import BLANK, BOLD, line, shown_if, wrapped
from coalition_tui.tui.questions import CONFIRM, Box, Choice, Field, Form, Picker, Reader, Values, Window

if TYPE_CHECKING:
    from coalition_tui.features.table.seat import TableSeat

action = Actions()


def seat_of(ctx: Context) -> "TableSeat":
    from coalition_tui.features.table.seat import TableSeat

    return TableSeat(ctx.session.link, ctx.room_id, ctx.session.home)


def open_table(ctx: Context) -> Table:
    table = _table_now(ctx)
    if table is None:
        raise CoalitionError("conflict", "This room has no open Table. /goal starts one.")
    return table


def _table_now(ctx: Context) -> Table | None:
    return table_if_open(ctx.opened.room) if ctx.opened else None


def _may_correct_needs(ctx: Context) -> bool:
    table = _table_now(ctx)
    return ctx.owns_room and table is not None and not table.begun


def is_decider(ctx: Context) -> bool:
    table = _table_now(ctx)
    return bool(table and table.begun and ctx.live.you in table.deciders)


@action("f3", slash="table", menu=True)
async def table_tab(ctx: Context) -> None:
    """Table tab: take a goal to finished results."""
    await ctx.ui.open_tab("table")


@action("c", scope="table", slash="goal", usage="[SENTENCE]", hint="charter", when=lambda ctx: ctx.owns_room)
async def charter(ctx: Context, goal: str = "") -> None:
    """Give the room a goal, or change the charter."""
    old = table.charter if (table := _table_now(ctx)) else None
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
        await seat_of(ctx).step("charter", **values | numbers | {"start": _day(values["start"]), "utc_offset": minutes})

    await ctx.ui.open_tab("table")
    note = "A change starts the Table again: everyone must accept anew." if old else ""
    if not old and (last := table_of(ctx.live.room)) and last.results:
        note = "A new goal takes the place of the last one's results. To keep them, export them first with /results."
    await ctx.ui.ask(Form("Charter", fields, save, note=note, careful=bool(note)))


def _day(text: str) -> str | None:
    try:
        return str(date.fromisoformat(text)) if text else None
    except ValueError:
        raise CoalitionError("invalid", f"{quoted(text)} is not a day. Write one like {date.today()}.") from None


async def accept(ctx: Context) -> None:
    table = open_table(ctx)
    terms = table.charter
    text = (
        f"{terms.goal}\n\n{plural(terms.seats, 'seat')}. Times are looked for in the {plural(terms.days, 'day')} from "
        f"{terms.start:%A %d %B %Y}.\n\nSeated people decide on every plan and result. Your yes is signed with your "
        "owner key, which stays on this machine, and holds for this revision alone."
    )
    if await ctx.confirm(f"Charter, revision {terms.revision}", text, "accept and take a seat"):
        await seat_of(ctx).accept(table)


@action("n", scope="table", hint="needs", when=_may_correct_needs)
async def correct_needs(ctx: Context) -> None:
    """Correct the needs."""
    typed = "\n".join(f"{need.kind}{'+search' if need.search else ''}: {need.title}" for need in open_table(ctx).needs)

    async def save(values: Values) -> None:
        needs = [_need(row) for row in values["needs"].split("\n") if row.strip()]
        await seat_of(ctx).step("needs", needs=needs, anyway=values["anyway"])

    note = f"Two to six lines of kind: title. Kinds: {', '.join(NEED_KINDS)}. list+search and draft+search use the web."
    await ctx.ui.ask(Form("Needs", [Field("needs", "One a line", typed, many_lines=True)], save, note=note))


def _need(row: str) -> dict[str, Any]:
    match = re.fullmatch(rf"\s*({'|'.join(NEED_KINDS)})(\+search)?\s*:(.+)", row, re.IGNORECASE)
    kind, search, title = match.groups() if match else ("task", None, row)
    return {"kind": kind.lower(), "search": bool(search), "title": title.strip()}


async def begin(ctx: Context) -> None:
    table = open_table(ctx)
    members = ctx.live.room.members
    outside = [m for m in members if m.kind == "agent" and not m.hosted and m.role != "viewer"]
    options = [
        Box("+", "Helper agents fill the seats that stay open", True),
        *(Box(m.id, f"Seat {m.id} (agent)", False) for m in outside),
    ]

    async def start(values: Values) -> None:
        chosen = values.get("seats", [])
        await seat_of(ctx).step("begin", helpers="+" in chosen, agents=[one for one in chosen if one != "+"])

    fields = [Field("seats", plural(table.open_seats, "open seat"), boxes=options)] if table.open_seats else []
    note = f"Seated: {', '.join(table.deciders)}. After this, no other person can take a seat and the needs are fixed."
    await ctx.ui.ask(Form("Begin", fields, start, note=note, verb="begin", careful=True))


async def brief(ctx: Context) -> None:
    questions = (await seat_of(ctx).view()).private.questions
    if not questions:
        if await ctx.ui.ask(Reader("Brief", "Your agent has no questions ready yet.", {CONFIRM: "skip them"})):
            await seat_of(ctx).step("brief")
        return

    async def answer(values: Values) -> None:
        await seat_of(ctx).step("brief", answers=[values[str(at)] for at in range(len(questions))])

    needs = "; ".join(f"{need.title} ({need.kind})" for need in open_table(ctx).needs)
    note = f"No other member sees your answers. Leave any empty to skip it.\nThe needs: {needs}"
    fields = [Field(str(at), question) for at, question in enumerate(questions)]
    await ctx.ui.ask(Form("Your agent asks, in private", fields, answer, note=note, verb="done"))


async def pick_need(ctx: Context, title: str, among: list[Need]) -> Need | None:
    """The need under the cursor, if it is among these, or else one that the person picks."""
    if isinstance(ctx.subject, Need) and ctx.subject in among:
        return ctx.subject
    return await ctx.ui.ask(
        Picker(title, [Choice(need, need.title, need.kind) for need in among], empty="There is none.")
    )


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
    if await ctx.confirm(need.title, "Take back your offer? The need is planned again.", "take it back"):
        await seat_of(ctx).step("withdraw", need=need.id)


@action("p", scope="table", slash="private", usage="[SENTENCE]", private=True, hint="private word", when=is_decider)
async def private_word(ctx: Context, text: str = "") -> None:
    """Say something to your own agent, in private."""

    async def say(values: Values) -> None:
        ctx.ui.say(f"Your agent: {(await seat_of(ctx).step('private', text=values['text']))['reply']}")

    note = 'The room sees only what it leads to. Try "I can\'t do the list after all" or "tell the room I am late".'
    if text:
        await say({"text": text})
    else:
        await ctx.ui.ask(
            Form("To your own agent", [Field("text", "In private")], say, note=note, verb="say", careful=True)
        )


@action("t", scope="table", hint="times", when=lambda ctx: is_decider(ctx) and open_table(ctx).needs_a_time)
async def free_times(ctx: Context) -> None:
    """Say when you are free."""
    from coalition_tui.features.table.app.free_times import FreeTimes

    seat = seat_of(ctx)
    table = open_table(ctx)
    free = await seat.free_times(table)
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


def _is_waiting(ctx: Context) -> bool:
    table = _table_now(ctx)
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
            rows.append(BLANK)
        named = "named by a model" if table.plans_made == "model" else "named by plain rules"
        return [*rows, line((f"Built by code from the offers, {named}.", ink.muted))]

    keys = {str(number): "yes" for number in range(1, len(table.plans) + 1)} | {"n": "no to all"}
    key = await ctx.ui.ask(Reader("Decide on a plan", draw, keys))
    if key == "n":
        await _decline(ctx, table)
    elif key:
        plan = table.plans[int(key) - 1]
        if await ctx.confirm(f"Say yes to {plan.name}?", "Your yes is signed with your owner key.", "sign"):
            await seat_of(ctx).vote(table, plan.id)


async def _decline(ctx: Context, table: Table) -> None:
    async def save(values: Values) -> None:
        await seat_of(ctx).step("decline", round=table.round, needs=values["needs"])

    options = [Box(need.id, need.title, True) for need in table.unplanned]
    await ctx.ui.ask(
        Form("No", [Field("needs", "Plan these another way", boxes=options)], save, verb="plan again", careful=True)
    )


@action("E", scope="table", when=lambda ctx: ctx.owns_room and _table_now(ctx) is not None)
async def end_table(ctx: Context) -> None:
    """End the Table."""
    text = "Its results stay and can be exported. Its helpers leave, and every locker is erased."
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
