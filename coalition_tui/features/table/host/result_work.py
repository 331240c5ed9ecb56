"""Making a need's result and laying it out. No locker is read here, so none can leak into a result."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import create_model

from coalition_tui.features.table.commands import LayOut, MakeResult
from coalition_tui.features.table.host.desk import Desk, Question
from coalition_tui.features.table.host.search import WebSearch
from coalition_tui.features.table.host.seat_work import agent_of
from coalition_tui.features.table.rules import plain_rules
from coalition_tui.features.table.rules.results import FIELDS, LAYOUTS, among_hits, check_content
from coalition_tui.features.table.rules.times import stretches
from coalition_tui.features.table.shapes import Content, Layout, Maker, Need, NeedKind, Place, Result, Seat
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Input
from coalition_tui.store import queries

_HOW: dict[NeedKind, str] = {
    "place": "Name up to three places from the pages, each with exactly its url. With none, say what to look for.",
    "schedule": "Choose a start, with its UTC offset, and the minutes. It must lie wholly inside one common time.",
    "budget": "Give lines that add up exactly to the total, which must stay within any sum that the goal names.",
    "list": "Give the items.",
    "draft": "Write the text. Put what you do not know in [brackets].",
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
    layout: Layout


async def make_result(desk: Desk, search: WebSearch, seat: Seat, need: Need) -> None:
    table = desk.table
    hits = list[Place]()
    before = table.results.get(need.id)
    limit = plain_rules.money_in(table.charter.goal)
    if search.is_on and need.wants_search:
        with suppress(CoalitionError):
            hits = await search.pages_for(desk.room_id, table, need, agent_of(seat))

    def content_of(answer: Input) -> Content:
        return among_hits(Content(**dict(answer)), [hit.url for hit in hits])

    def check(answer: Input) -> None:
        content = content_of(answer)
        check_content(table, need, content)
        if limit and content.total and content.total > limit[0]:
            raise ValueError(f"The total must not be more than {limit[0]:g}.")

    async def publish(answer: Input, made: Maker) -> None:
        version = before.version + 1 if before else 1
        command = MakeResult(need=need.id, content=content_of(answer), version=version, made=made)
        await desk.host.run(desk.caller(agent_of(seat)), desk.room_id, command)

    question = Question(
        "result",
        _shape(need.kind),
        f"Make the result for this need. Invent no facts. {_HOW[need.kind]}",
        {**await _facts(desk, need, before), "pages": [hit.wire() for hit in hits]},
        lambda: plain_rules.make_result(table, need, hits, datetime.now(UTC)),
        check,
        need.id,
    )
    await desk.work(agent_of(seat), question, publish)


async def _facts(desk: Desk, need: Need, before: Result | None) -> dict[str, Any]:
    table = desk.table
    zone = desk.table.charter.zone
    recent = await desk.host.commits.read(queries.messages, desk.room_id, None, table.id, 200)
    common = stretches(table.charter, table.common or [])[:40]
    return {
        "goal": table.charter.goal,
        "need": need.title,
        "common_times": [[moment.astimezone(zone).isoformat() for moment in stretch] for stretch in common],
        "what_people_said": [message.text[:500] for message in recent.messages if message.is_steering][-10:],
        "accepted_results": [
            one.content.model_dump(mode="json", exclude_defaults=True)
            for one in table.results.values()
            if one.status == "accepted"
        ],
        **({"sent_back": {"result": before.content.wire(), "because": before.note}} if before else {}),
    }


async def lay_out(desk: Desk, seat: Seat, need: Need, result: Result) -> None:
    layouts = LAYOUTS[need.kind]

    def check(answer: Composition) -> None:
        if answer.layout not in layouts:
            raise ValueError(f"Choose one of: {', '.join(layouts)}.")

    async def publish(answer: Composition, made: Maker) -> None:
        command = LayOut(need=need.id, version=result.version, layout=answer.layout)
        await desk.host.run(desk.caller(agent_of(seat)), desk.room_id, command)

    facts = {"result": result.content.model_dump(mode="json", exclude_defaults=True), "layouts": layouts}
    instructions = "Choose the layout that shows this result best in a terminal."
    question = Question(
        "composer", Composition, instructions, facts, lambda: Composition(layout=layouts[0]), check, need.id
    )
    await desk.work(agent_of(seat), question, publish)
