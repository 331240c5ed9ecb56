"""Proposing a charter's facts from a goal: by the model if there is one, else by libraries."""

import asyncio
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from coalition_tui.features.steward.screening import screen
from coalition_tui.features.table.charter import Facts, ZoneName
from coalition_tui.features.table.commands import SetCharter
from coalition_tui.features.table.host.step_runner import Question, StepRunner, Unusable
from coalition_tui.features.table.shapes import Proposal
from coalition_tui.host.caller import Caller
from coalition_tui.protocol.commands import Sentence
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import HOST_ID
from coalition_tui.protocol.shape import Input

_INSTRUCTIONS = (
    "Give the facts that the goal plainly states. A fact that it does not state, or that could be read in two ways, is "
    "null. For one named day, days is 1. Dates and sums that a piece of work is only about are no facts."
)


class Goal(Input):
    """A goal for which facts are to be proposed."""

    goal: Sentence
    time_zone: ZoneName | None = None


class Reading(Facts):
    """The facts that a model has read in a goal."""

    needs_a_time: Annotated[bool, Field(description="People must find a time that suits them all")] = False
    needs_money: Annotated[bool, Field(description="There will be a budget")] = False


async def with_proposed_facts(command: SetCharter) -> SetCharter:
    """Libraries fill in each fact that the caller did not send. It counts once people have signed it."""
    missing = Facts.model_fields.keys() - command.model_fields_set
    has_no_zone = "time_zone" not in command.model_fields_set
    if has_no_zone and command.start is None:
        missing.add("start")
    if "start" not in missing:
        missing.discard("days")
    if not missing:
        return command
    zone: tzinfo = timezone(timedelta(minutes=command.utc_offset))
    if command.time_zone:
        zone = ZoneInfo(command.time_zone)
    today = datetime.now(zone).date()
    proposal, names_days = await asyncio.to_thread(_by_libraries, command.goal, today, command.time_zone)
    facts = proposal.facts
    if has_no_zone and not names_days:  # Programs for format 1 name no zone, and count on having days.
        facts = facts.replace(start=today + timedelta(days=1))
    return command.replace(**{name: value for name, value in facts if name in missing and value is not None})


async def propose(steps: StepRunner, caller: Caller, goal: Goal) -> Proposal:
    if steps.host.membership(caller, steps.room_id)[1].role != "owner":
        raise CoalitionError("forbidden", "Only the room's owner can set the goal.")
    today = datetime.now(ZoneInfo(goal.time_zone or "UTC")).date()
    plain, _ = await asyncio.to_thread(_by_libraries, goal.goal, today, goal.time_zone)
    # Words that the Steward is about to stop must not reach a model first.
    if steps.model.available and not steps.hold_on(HOST_ID) and not screen([goal.goal]):
        try:
            return _filled_from(plain, await _by_the_model(steps, goal, today))
        except Unusable as failure:
            return plain.replace(set_aside=str(failure))
    return plain


def _filled_from(plain: Proposal, by_the_model: Proposal) -> Proposal:
    """What the model has left open, libraries may have read."""
    read = {name: value for name, value in by_the_model.facts if value}
    return by_the_model.replace(
        facts=plain.facts.replace(**read),
        time_zone=plain.time_zone,
        asks_days=by_the_model.asks_days or plain.asks_days,
        asks_money=by_the_model.asks_money or plain.asks_money,
    )


async def _by_the_model(steps: StepRunner, goal: Goal, today: date) -> Proposal:
    def check(answer: Reading) -> None:
        if answer.start and answer.start < today:
            raise ValueError("The first day must not be in the past.")
        if answer.start and (answer.whole_days or 0) > (answer.days or 0):
            raise ValueError("The whole days must fit in the days to look in.")

    known = {"goal": goal.goal, "today": f"{today:%A} {today}", "time_zone": goal.time_zone}
    reading = await steps.ask_model(HOST_ID, Question("facts", Reading, _INSTRUCTIONS, known, Reading, check))
    return Proposal(
        facts=Facts(**reading.model_dump(include=set(Facts.model_fields))),
        asks_days=reading.needs_a_time or reading.start is not None,
        asks_money=reading.needs_money or reading.amount is not None,
        made="model",
    )


def _by_libraries(goal: str, today: date, zone: str | None) -> tuple[Proposal, bool]:
    from coalition_tui.features.table.reading.facts import proposal_for  # Its libraries are slow to load.

    return proposal_for(goal, today, zone)
