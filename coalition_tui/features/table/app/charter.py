"""The charter's form. It shows what was read out of the goal, and asks for what was not clear."""

import asyncio
from datetime import date, datetime, timedelta
from typing import Any

from coalition_tui.features.table.app.action_context import seat_of, seatable_agents, table_now
from coalition_tui.features.table.charter import MOST_DAYS, MOST_HEADS, Facts, Proposal, known_zone
from coalition_tui.features.table.commands import MOST_SEATS
from coalition_tui.features.table.own_zone import own_zone
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import Table
from coalition_tui.protocol.errors import quoted
from coalition_tui.protocol.text import plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.asking import number_in
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Field, Form, Mistake, Values

action = Actions()

_USUAL_SEATS = 3


@action("c", scope="table", slash="goal", usage="[SENTENCE]", hint="charter", when=lambda ctx: ctx.owns_room)
async def charter(ctx: Context, goal: str = "") -> None:
    """Give the room a goal, or change the charter."""
    await ctx.ui.open_tab("table")
    table = table_now(ctx)
    if table and goal in ("", table.charter.goal):
        signed = table.charter
        everything = Proposal(facts=signed.facts, asks_days=True, asks_money=True)
        await _confirm(ctx, signed.goal, everything, signed.time_zone or own_zone(), signed.seats, "")
    elif goal := goal or await _ask_goal(ctx):
        last = table_of(ctx.live.room)
        zone = own_zone() or (last.charter.time_zone if last else None)
        ctx.ui.say("Reading the goal…")
        proposal = Proposal(**await seat_of(ctx).step("proposal", goal=goal, time_zone=zone))
        ctx.ui.say("")
        await _confirm(ctx, goal, proposal, zone, _seats_for(ctx, proposal), _about(proposal))


async def _ask_goal(ctx: Context) -> str:
    typed = ""

    async def keep(values: Values) -> None:
        nonlocal typed
        typed = values["goal"]

    await ctx.ui.ask(Form("Goal", [Field("goal", "The goal, in a sentence")], keep, verb="go on"))
    return typed


def _seats_for(ctx: Context, proposal: Proposal) -> int:
    """One for everyone who is here, and at least one for an agent."""
    people = sum(member.kind == "human" and member.role != "viewer" for member in ctx.live.room.members)
    seats = min(MOST_SEATS, people + max(1, len(seatable_agents(ctx))))
    if proposal.asks_days:
        return max(seats, _USUAL_SEATS)
    return seats


def _about(proposal: Proposal) -> str:
    if not (proposal.asks_days or proposal.asks_money):
        return "This goal needs no days and no money. If it does, press c in the tab afterwards."
    by = "a model" if proposal.made == "model" else "plain rules"
    if proposal.set_aside:
        set_aside = f" The model's reading was set aside. {proposal.set_aside}"
    else:
        set_aside = ""
    return f"Read from the goal by {by}. Check it, and fill in what was not clear.{set_aside}"


def _consequence(table: Table | None) -> str:
    if table is None:
        return ""
    effect = "A change starts the Table again: seats, briefs, offers and the plan are dropped, and all must sign anew."
    if table.ended:
        effect = "This takes the place of the Table that has ended."
    kept = f" Its {plural(len(table.results), 'result')} can still be read and exported with /tables."
    if table.results:
        return effect + kept
    return effect


async def _confirm(ctx: Context, goal: str, proposal: Proposal, zone: str | None, seats: int, about: str) -> None:
    fields = [Field("goal", "The goal, in a sentence", goal), *_fact_fields(proposal, zone)]
    if proposal.asks_days:
        fields.append(Field("seats", "Seats, for people and agents together", str(seats)))
    table = table_now(ctx)
    if table and table.charter.goal == goal:
        needs_days = table.has_schedule
    else:
        needs_days = False

    async def save(values: Values) -> None:
        named_zone = _zone_typed(values.get("time_zone", zone))
        facts = await asyncio.to_thread(_facts_typed, values, named_zone)
        if needs_days and not facts["start"]:
            raise Mistake("days", "A time is to be found, so give the first day to look in.")
        if "seats" in values:
            count = number_in(values, "seats", "Seats", MOST_SEATS)
        else:
            count = seats
        body = {"goal": values["goal"], "seats": count, "time_zone": named_zone, "anyway": values["anyway"]}
        await seat_of(ctx).step("charter", **body, **facts)

    note = "\n".join(filter(None, [_consequence(table_of(ctx.live.room)), about]))
    await ctx.ui.ask(Form("Charter", fields, save, note=note, careful=table is not None))


def _fact_fields(proposal: Proposal, zone: str | None) -> list[Field]:
    facts = proposal.facts
    fields = []
    if proposal.asks_days:
        fields += [
            Field("days", f"Days to look in, as {_example_days()}", _days_shown(facts)),
            Field("time_zone", "Time zone", zone or ""),
            Field("whole_days", "Whole days that it lasts (empty for a few hours)", str(facts.whole_days or "")),
        ]
    if proposal.asks_days or proposal.asks_money:
        fields += [
            Field("heads", "Head count", str(facts.heads or "")),
            Field("amount", "Amount, as 300 EUR in all or 50 EUR each", str(facts.amount or "")),
        ]
    return fields


def _example_days() -> str:
    today = date.today()
    return f"{today} or {today} to {today + timedelta(days=6)}"


def _days_shown(facts: Facts) -> str:
    if facts.start is None or facts.days in (None, 1):
        return str(facts.start or "")
    return f"{facts.start} to {facts.start + timedelta(days=(facts.days or 1) - 1)}"


def _facts_typed(values: Values, zone: str | None) -> dict[str, Any]:
    """Every fact is sent, so that the host proposes none behind the form."""
    facts: dict[str, Any] = dict.fromkeys(Facts.model_fields.keys() - {"days"})
    for name, label, most in (("whole_days", "Whole days", MOST_DAYS), ("heads", "The head count", MOST_HEADS)):
        if values.get(name):
            facts[name] = number_in(values, name, label, most)
    if values.get("days"):
        if zone is None:
            raise Mistake("time_zone", "Name the time zone, such as Europe/Berlin.")
        facts["start"], facts["days"] = _days_typed(values["days"])
    if values.get("amount"):
        facts["amount"] = _amount_typed(values["amount"], zone)
        if facts["amount"]["per"] == "each" and not facts["heads"]:
            raise Mistake("heads", "The amount is for each person, so give the head count.")
    return facts


def _zone_typed(text: str | None) -> str | None:
    try:
        if text:
            return known_zone(text)
        return None
    except ValueError as error:
        raise Mistake("time_zone", str(error)) from None


def _days_typed(text: str) -> tuple[str, int]:
    first_typed, _, last_typed = text.partition(" to ")
    try:
        first, last = (
            datetime.strptime(one.strip(), "%Y-%m-%d").date() for one in (first_typed, last_typed or first_typed)
        )
    except ValueError:
        raise Mistake("days", f"{quoted(text)} names no days. Write them as {_example_days()}.") from None
    count = (last - first).days + 1
    if not 1 <= count <= MOST_DAYS:
        raise Mistake("days", f"The last day must follow the first, within {MOST_DAYS} days.")
    if last < date.today() - timedelta(days=1):
        raise Mistake("days", f"{last} is in the past.")
    return str(first), count


def _amount_typed(text: str, zone: str | None) -> dict[str, Any]:
    from coalition_tui.features.table.reading.money import amount_among, sums_in

    sums = sums_in(text, zone)
    amount = amount_among(sums)
    if amount is None or len(sums) != 1 or sums[0].per is None:
        example = "a sum, its currency, and in all or each: 300 EUR in all"
        raise Mistake("amount", f"{quoted(text)} is not a whole amount. Write {example}.")
    return amount.wire()
