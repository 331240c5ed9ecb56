"""Making a need's result and laying it out. No locker is read here, so none can leak into a result."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import create_model

from coalition_tui.features.steward.review import Stopped
from coalition_tui.features.table.commands import LayOut, MakeResult
from coalition_tui.features.table.host.records import KeptBack
from coalition_tui.features.table.host.search import WebSearch
from coalition_tui.features.table.host.seat_work import agent_of
from coalition_tui.features.table.host.step_runner import Question, StepRunner
from coalition_tui.features.table.rules import plain_results
from coalition_tui.features.table.rules.agreement import check_agreement
from coalition_tui.features.table.rules.contents import FIELDS, LAYOUTS, among_hits, blanks_in, check_content
from coalition_tui.features.table.rules.times import common_times
from coalition_tui.features.table.rules.wording import when
from coalition_tui.features.table.shapes import Content, Layout, Maker, Need, NeedKind, Place, Result, Seat, Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Input
from coalition_tui.store import queries

_HOW: dict[NeedKind, str] = {
    "place": "Name up to three places from the pages, each with exactly its url. With none, say what to look for.",
    "schedule": (
        "Choose a start, with its UTC offset, wholly inside one common time. If the signed facts have whole_days, give "
        "that as days. Else give the minutes."
    ),
    "budget": "Give lines that add up exactly to the total, which must stay within most_in_all.",
    "list": "Give the items.",
    "draft": "Write the text from the accepted results. Leave out what you do not know.",
    "task": "Give the steps as items.",
}


@cache
def _shape(kind: NeedKind) -> type[Input]:
    """Only the fields of this kind, so that a small model has less to get wrong."""
    fields: dict[str, Any] = {
        name: (field.annotation, field)
        for name, field in Content.model_fields.items()
        if name in {"text", *FIELDS[kind]}
    }
    return create_model("Result", __base__=Input, **fields)


class Composition(Input):
    """A model's choice of layout for a result."""

    layout: Layout


async def make_result(steps: StepRunner, search: WebSearch, seat: Seat, need: Need) -> None:
    table = steps.table
    hits = list[Place]()
    before = table.results.get(need.id)
    version = before.version + 1 if before else 1
    if search.is_on and need.wants_search:
        with suppress(CoalitionError):
            hits = await search.pages_for(steps.room_id, table, need, agent_of(seat))

    given = bool(need.answer)

    def content_of(answer: Input) -> Content:
        if given:
            return Content(**dict(answer))
        return among_hits(Content(**dict(answer)), [hit.url for hit in hits])

    def check(answer: Input) -> None:
        content = content_of(answer)
        check_content(table, need, content)
        check_agreement(table, need, content)
        if blanks := blanks_in(content):
            raise ValueError(f"It has a blank, {blanks[0]}. Leave out what you do not know.")

    async def publish(answer: Input, made: Maker) -> None:
        command = MakeResult(need=need.id, content=content_of(answer), version=version, made=made)
        try:
            await steps.host.run(steps.caller(agent_of(seat)), steps.room_id, command)
        except Stopped as stop:
            if made == "model":
                kept = KeptBack(seat=seat.member, version=version, reason=stop.reason, content=command.content)
                await steps.host.commits.write(lambda batch: batch.put(f"{steps.room_id}/{need.id}", kept))
            raise

    question = Question(
        "result",
        _shape(need.kind),
        f"Make the result for this need. Invent no facts, and respect the signed constraints. {_HOW[need.kind]}",
        {**await _facts(steps, need, before), "pages": [hit.wire() for hit in hits]},
        lambda: plain_results.make_result(table, need, hits, datetime.now(UTC)),
        check,
        need.id,
    )
    # What the person has said needs no model. Nor does a time or a sum that leaves no choice.
    is_settled = given or (table.alone and need.kind in ("schedule", "budget") and before is None)
    await steps.work(agent_of(seat), question, publish, by_rules=is_settled)


async def _facts(steps: StepRunner, need: Need, before: Result | None) -> dict[str, Any]:
    table = steps.table
    recent = await steps.host.commits.read(queries.messages, steps.room_id, None, table.id, 200)
    return {
        "goal": table.charter.goal,
        "signed_facts": table.charter.facts.known(),
        "most_in_all": table.charter.limit,
        "time_zone": str(table.charter.zone),
        "need": need.title,
        "common_times": common_times(table)[:40],
        "what_people_said": [message.text[:500] for message in recent.messages if message.is_steering][-10:],
        "accepted_results": [_accepted(table, other) for other in table.needs if _is_settled(table, need, other)],
        **({"sent_back": {"result": before.content.wire(), "because": before.note}} if before else {}),
    }


def _is_settled(table: Table, need: Need, other: Need) -> bool:
    result = table.results.get(other.id)
    return bool(result and not result.is_left_to_do and (result.status == "accepted" or other.id in need.after))


def _accepted(table: Table, need: Need) -> dict[str, Any]:
    """A time is given in words, so that no model has to move it between zones."""
    content = table.results[need.id].content
    shown = {"need": need.title, **content.model_dump(mode="json", exclude_defaults=True, exclude={"start"})}
    if content.start:
        return shown | {"when": ", ".join(when(table.charter, content))}
    return shown


async def lay_out(steps: StepRunner, seat: Seat, need: Need, result: Result) -> None:
    layouts = LAYOUTS[need.kind]

    def check(answer: Composition) -> None:
        if answer.layout not in layouts:
            raise ValueError(f"Choose one of: {', '.join(layouts)}.")

    async def publish(answer: Composition, made: Maker) -> None:
        command = LayOut(need=need.id, version=result.version, layout=answer.layout)
        await steps.host.run(steps.caller(agent_of(seat)), steps.room_id, command)

    facts = {"result": result.content.model_dump(mode="json", exclude_defaults=True), "layouts": layouts}
    instructions = "Choose the layout that shows this result best in a terminal."
    question = Question(
        "composer", Composition, instructions, facts, lambda: Composition(layout=layouts[0]), check, need.id
    )
    await steps.work(agent_of(seat), question, publish, by_rules=bool(steps.model.agent))  # It is not worth its start.
