"""The Gardener: it reads the goal into needs, and names the plans that code has built."""

import asyncio
from typing import Annotated

from pydantic import StringConstraints

from coalition_tui.features.table.commands import ProposePlans, ReadNeeds
from coalition_tui.features.table.host.step_runner import Question, StepRunner
from coalition_tui.features.table.reading import needs
from coalition_tui.features.table.rules.planning import build_plans
from coalition_tui.features.table.rules.seating import check_order
from coalition_tui.features.table.shapes import AnsweredNeed, Line, Maker, NewNeed
from coalition_tui.host.caller import Caller
from coalition_tui.protocol.ids import HOST_ID
from coalition_tui.protocol.shape import Input, at_most


class Needs(Input):
    """A model's reading of the goal into needs."""

    needs: Annotated[list[NewNeed], at_most(6, min_length=1)]


class Naming(Input):
    """A model's name and reason for one plan."""

    name: Annotated[str, StringConstraints(min_length=1, max_length=40)]
    why: Line


class Namings(Input):
    """A model's names for all of a round's plans."""

    plans: Annotated[list[Naming], at_most(3, min_length=1)]


async def read_needs(steps: StepRunner) -> None:
    charter = steps.table.charter
    # A charter without a zone always has days, whether or not the goal names any.
    named = charter.facts if charter.time_zone else charter.facts.replace(start=None)

    async def publish(answer: Needs, made: Maker) -> None:
        proposed = [AnsweredNeed(**dict(need)) for need in answer.needs]
        command = ReadNeeds(needs=needs.in_order(proposed), revision=charter.revision, made=made)
        await steps.host.run(Caller.host(), steps.room_id, command)

    question = Question(
        "needs",
        Needs,
        "Break the goal into one to six needs, each with a short title that begins with a verb. Kinds: place (where), "
        "schedule (a time that suits everyone), budget, list, draft (a text), or task for anything else. Set search "
        "only on a list or draft that asks for facts from the web. Their ids are n1, n2 and so on, in order. In "
        "after, name the needs whose results a need builds on.",
        steps.about(),
        lambda: Needs(needs=[*needs.read_needs(charter.goal, named)] or [needs.job(charter.goal)]),
        lambda answer: check_order(answer.needs),
    )
    await steps.work(HOST_ID, question, publish)


async def propose_plans(steps: StepRunner) -> None:
    table = steps.table
    plans = await asyncio.to_thread(build_plans, table)

    def check(answer: Namings) -> None:
        if len(answer.plans) != len(plans):
            raise ValueError(f"Name exactly {len(plans)} plans, in the order given.")

    async def publish(answer: Namings, made: Maker) -> None:
        named = [plan.replace(**naming.wire()) for plan, naming in zip(plans, answer.plans, strict=True)]
        await steps.host.run(Caller.host(), steps.room_id, ProposePlans(round=table.round, plans=named, made=made))

    shown = [{"aim": p.name, "load": p.why, "tasks": {n: table.label(s) for n, s in p.tasks.items()}} for p in plans]
    question = Question(
        "plan",
        Namings,
        "Give each plan, in order, a name of two or three words and one sentence on why to choose it. Change nothing.",
        {**steps.about(), "plans": shown},
        lambda: Namings(plans=[Naming(name=plan.name, why=plan.why) for plan in plans]),
        check,
    )
    await steps.work(HOST_ID, question, publish, by_rules=bool(steps.model.agent))  # Names are not worth its start.
