"""The charter's form. It shows what was read out of the goal, and asks for what was not clear."""

import asyncio
from dataclasses import dataclass
from typing import Any

from coalition_tui.features.table.app.action_context import seat_of, seatable_agents, table_now
from coalition_tui.features.table.app.fact_fields import fact_fields, facts_typed, zone_typed
from coalition_tui.features.table.commands import MOST_SEATS
from coalition_tui.features.table.own_zone import own_zone
from coalition_tui.features.table.reading.needs import needs_for, steps_in
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import AnsweredNeed, Proposal, Table
from coalition_tui.protocol.text import plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.asking import number_in
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Field, Form, Mistake, Values

action = Actions()

_USUAL_SEATS = 3
_LOOK_AGAIN_SECONDS = 0.2
_QUESTIONS = {"place": "where, if you know", "task": "how, if you know", "list": "what, with commas between"}


@action("c", scope="table", slash="goal", usage="[SENTENCE]", hint="charter", when=lambda ctx: ctx.owns_room)
async def charter(ctx: Context, goal: str = "") -> None:
    """Give the room a goal, or change the charter."""
    await ctx.ui.open_tab("table")
    table = table_now(ctx)
    if table and goal in ("", table.charter.goal):
        signed = table.charter
        needs = [AnsweredNeed(**need.model_dump(exclude={"id"})) for need in table.needs]
        everything = Proposal(facts=signed.facts, needs=needs, asks_days=signed.due is None, asks_money=True)
        await _CharterForm(ctx, signed.goal, everything, signed.time_zone or own_zone(), signed.seats).ask("")
    elif goal := goal or await _ask_goal(ctx):
        last = table_of(ctx.live.room)
        zone = own_zone() or (last.charter.time_zone if last else None)
        ctx.ui.say("Reading the goal…")
        proposal = Proposal(**await seat_of(ctx).step("proposal", goal=goal, time_zone=zone))
        ctx.ui.say("")
        await _CharterForm(ctx, goal, proposal, proposal.time_zone or zone, _seats_for(ctx, proposal)).ask(
            _about(proposal)
        )


async def _ask_goal(ctx: Context) -> str:
    typed = ""

    async def keep(values: Values) -> None:
        nonlocal typed
        typed = values["goal"]

    await ctx.ui.ask(Form("Goal", [Field("goal", "The goal, in a sentence")], keep, verb="go on"))
    return typed


def _people(ctx: Context) -> int:
    return sum(member.kind == "human" and member.role != "viewer" for member in ctx.live.room.members)


def _seats_for(ctx: Context, proposal: Proposal) -> int:
    """One for everyone who is here, and at least one for an agent."""
    seats = min(MOST_SEATS, _people(ctx) + max(1, len(seatable_agents(ctx))))
    if proposal.asks_days:
        return max(seats, _USUAL_SEATS)
    return seats


def _about(proposal: Proposal) -> str:
    if not proposal.needs and proposal.made == "rules":
        return "This goal does not say what it takes. What are its steps?"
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
    if table.alone:
        effect = "A change starts the Table again."
    if table.ended:
        effect = "This takes the place of the Table that has ended."
    kept = f" Its {plural(len(table.results), 'result')} can still be read and exported with /tables."
    if table.results:
        return effect + kept
    return effect


@dataclass
class _CharterForm:
    """The one form. For someone who is alone, it also signs and begins."""

    ctx: Context
    goal: str
    proposal: Proposal
    zone: str | None
    seats: int

    @property
    def _has_steps(self) -> bool:
        """Its needs are plain steps, or nobody knows them yet."""
        if self.proposal.made == "model":
            return False
        return bool(steps_in(self.goal)) or not self.proposal.needs

    async def ask(self, about: str) -> None:
        ctx = self.ctx
        is_alone = _people(ctx) == 1
        facts = fact_fields(self.proposal, self.goal, self.zone, is_alone=is_alone)
        fields = [*facts, *self._questions()]
        if self._has_steps:
            steps = "; ".join(need.title for need in self.proposal.needs)
            fields.insert(0, Field("steps", "Its steps, with ; between", steps))
        if is_alone:
            fields.append(
                Field("shared", "Who does it", boxes=[Box("yes", "Other people or my agents take seats too", False)])
            )
        elif self.proposal.asks_days:
            fields.append(Field("seats", "Seats, for people and agents together", str(self.seats)))
        fields.append(Field("goal", "The goal, in a sentence", self.goal))
        note = "\n".join(filter(None, [self.goal, _consequence(table_of(ctx.live.room)), about]))
        verb = "make the results" if is_alone else "save"
        await ctx.ui.ask(Form("Charter", fields, self._save, note=note, verb=verb, careful=table_now(ctx) is not None))

    def _questions(self) -> list[Field]:
        """For the needs that no rule can meet."""
        if self._has_steps:
            return []
        return [
            Field(f"answer {at}", f"{need.title}: {_QUESTIONS[need.kind]}", need.answer)
            for at, need in enumerate(self.proposal.needs)
            if need.kind in _QUESTIONS
        ]

    def _needs_typed(self, values: Values, facts: dict[str, Any]) -> list[AnsweredNeed]:
        proposed = self.proposal.needs
        if self._has_steps:
            steps = [step.strip() for step in values["steps"].split(";") if step.strip()]
            if not steps:
                raise Mistake("steps", "Name at least one step.")
            is_unchanged = steps == [need.title for need in proposed]
            return proposed if is_unchanged else needs_for(steps, in_turn=True)
        needs = [need.replace(answer=values.get(f"answer {at}", "")) for at, need in enumerate(proposed)]
        if needs and facts["amount"] and all(need.kind != "budget" for need in needs):
            return _with_a_budget(needs)
        return needs

    async def _save(self, values: Values) -> None:
        seat = seat_of(self.ctx)
        zone = zone_typed(values.get("time_zone", self.zone))
        facts = await asyncio.to_thread(facts_typed, values, zone)
        is_alone = "shared" in values and not values["shared"]
        needs = self._needs_typed(values, facts) if values["goal"] == self.goal else []
        if any(need.kind == "schedule" for need in needs):
            _require_its_days(facts, values, is_alone=is_alone)
        seats = number_in(values, "seats", "Seats", MOST_SEATS) if "seats" in values else self.seats
        await seat.step("charter", goal=values["goal"], seats=seats, time_zone=zone, anyway=values["anyway"], **facts)
        table = (await seat.view()).table
        if table is None or table.begun:  # Nothing was changed.
            return
        if needs:
            await seat.step("needs", needs=[need.wire() for need in needs], anyway=values["anyway"])
        if is_alone:
            await seat.accept(table)
            self.ctx.ui.spawn(self._begin_alone())

    async def _begin_alone(self) -> None:
        seat = seat_of(self.ctx)
        while (await seat.view()).phase == "needs":  # A model is reading the goal.
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        await seat.step("begin", alone=True)


def _with_a_budget(needs: list[AnsweredNeed]) -> list[AnsweredNeed]:
    budget = f"n{len(needs) + 1}"
    waiting = [need.replace(after=[*need.after, budget]) if need.kind == "draft" else need for need in needs]
    return [*waiting, AnsweredNeed(kind="budget", title="Split the budget")]


def _require_its_days(facts: dict[str, Any], values: Values, *, is_alone: bool) -> None:
    """With nobody to compare free times with, nothing could choose among several days."""
    if not facts["start"]:
        raise Mistake("days", "When is it? Give the day, or the days to look in.")
    if not is_alone:
        return
    if "whole_days" in values and not facts["whole_days"]:
        facts["whole_days"] = facts["days"]
    if facts["days"] > (facts["whole_days"] or 1):
        raise Mistake("days", "Which of these days is it? Give just that one, or just those that it lasts.")
    if "at" in values and not facts["at"]:
        raise Mistake("at", "At what time does it begin?")
