"""Routes for a room's Table."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Request, Response
from pydantic import Field, StringConstraints

from coalition_tui.features.hosted.models import Model
from coalition_tui.features.table.commands import BY_ROUTE, TableCommand
from coalition_tui.features.table.host import private_words, relay
from coalition_tui.features.table.host.desk import Desk
from coalition_tui.features.table.host.views import table_view
from coalition_tui.features.table.rules.export import EXPORTS, Format, export
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import TableView
from coalition_tui.protocol.commands import Sentence, Seq
from coalition_tui.protocol.shape import Input
from coalition_tui.server.routing import room_of, router, run, service_of
from coalition_tui.server.services import behind

routes = router("table", "/v1/rooms/{room}/table")


def _desk(request: Request, room: str) -> Desk:
    host, found = room_of(request, room)
    return Desk(host, service_of(request, Model), found.id)


@routes.get("")
async def read_table(request: Request, room: str) -> TableView:
    services, caller = behind(request)
    return table_view(services.host.records, *services.host.membership(caller, room))


def _add_route(name: str, command: type[TableCommand]) -> None:
    async def take_step(request: Request, room: str, body: TableCommand) -> TableView:
        await run(request, room, body)
        return await read_table(request, room)

    take_step.__annotations__["body"] = command
    routes.post(f"/{name}", name=f"table {name}", description=command.__doc__)(take_step)


for _name, _command in BY_ROUTE.items():
    _add_route(_name, _command)


class Answers(Input):
    answers: Annotated[list[Annotated[str, StringConstraints(max_length=1000)]], Field(max_length=3)] = []


@routes.post("/brief")
async def answer_brief(request: Request, room: str, body: Answers) -> TableView:
    """Answer your agent's questions, in order. They go to your locker. None skips them."""
    await private_words.answer_brief(_desk(request, room), behind(request)[1], body.answers)
    return await read_table(request, room)


class Note(Input):
    text: Sentence


@routes.post("/private")
async def say_in_private(request: Request, room: str, body: Note) -> dict[str, str]:
    """Say a sentence to your own agent."""
    return {"reply": await private_words.hear(_desk(request, room), behind(request)[1], body.text)}


class Move(Input):
    attempt: Seq
    number: Seq
    move: Annotated[str | list[Seq], Field(description="A round in base64, or at the end the common slots")]


@routes.post("/round", status_code=204)
async def send_round(request: Request, room: str, body: Move) -> None:
    """Take your turn in the comparison of free times."""
    services, caller = behind(request)
    await relay.pass_on(services.host, caller, room, body.attempt, body.number, body.move)


@routes.get("/export", response_class=Response)
async def export_results(request: Request, room: str, format: Format = "md") -> Response:
    """The results as Markdown, CSV or iCalendar."""
    found = room_of(request, room)[1]
    return Response(export(table_of(found), found.id, format, datetime.now(UTC)), media_type=EXPORTS[format][1])
