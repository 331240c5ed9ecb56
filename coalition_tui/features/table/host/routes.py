"""Routes for a room's Table."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Request, Response
from pydantic import Field, StringConstraints

from coalition_tui.features.hosted.allowance import SharedModel
from coalition_tui.features.table.commands import BY_ROUTE, SetCharter, TableCommand
from coalition_tui.features.table.host import private_words, proposing, relay
from coalition_tui.features.table.host.step_runner import StepRunner
from coalition_tui.features.table.host.views import table_view
from coalition_tui.features.table.rules.export import EXPORTS, Format, export
from coalition_tui.features.table.rules.fold import FOLDED_TYPES, earlier_tables, table_of
from coalition_tui.features.table.shapes import EarlierTables, Intent, Proposal, Table, TableView
from coalition_tui.protocol.commands import Sentence, Seq
from coalition_tui.protocol.shape import Input, Shape, at_most
from coalition_tui.protocol.views import Room
from coalition_tui.server.http.routing import room_of, router, run, service_of
from coalition_tui.server.services import behind
from coalition_tui.store import queries
from coalition_tui.store.database import Database

routes = router("table", "/v1/rooms/{room}/table")


def _steps(request: Request, room: str) -> StepRunner:
    host, found = room_of(request, room)
    return StepRunner(host, service_of(request, SharedModel).in_room(found.id), found.id)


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


@routes.post("/proposal")
async def propose_facts(request: Request, room: str, body: proposing.Goal) -> Proposal:
    """The facts that a goal seems to state, for its owner to correct. The Table does not change."""
    return await proposing.propose(_steps(request, room), behind(request)[1], body)


@routes.post("/charter", name="table charter", description=SetCharter.__doc__)
async def set_charter(request: Request, room: str, body: SetCharter) -> TableView:
    room_of(request, room)  # A stranger is refused before any work is done for them.
    await run(request, room, await proposing.with_proposed_facts(body))
    return await read_table(request, room)


class HelpersAgent(Input):
    """The coding agent through which a room's helpers work."""

    vendor: Annotated[str | None, Field(max_length=40, description="Such as claude. Null is the host's own model")]


@routes.post("/helpers", status_code=204)
async def pick_helpers_agent(request: Request, room: str, body: HelpersAgent) -> None:
    """For the host's owner: let the helpers ask a coding agent on the host's machine, with no tools."""
    await _steps(request, room).model.pick_agent(behind(request)[1], body.vendor)


@routes.post("/brief")
async def answer_brief(request: Request, room: str, body: private_words.Answers) -> TableView:
    """Give your agent its brief, which goes to your locker. An empty one skips it."""
    await private_words.answer_brief(_steps(request, room), behind(request)[1], body)
    return await read_table(request, room)


class Note(Input):
    """Private words to your own agent."""

    text: Sentence


class Reply(Shape):
    """Your agent's answer, and what it wants you to confirm."""

    reply: str
    to_confirm: Intent | None = None


@routes.post("/private")
async def say_in_private(request: Request, room: str, body: Note) -> Reply:
    """Say a sentence to your own agent. What it would change in the room waits for `confirm`."""
    reply, intent = await private_words.hear(_steps(request, room), behind(request)[1], body.text)
    return Reply(reply=reply, to_confirm=intent)


class Confirmation(Input):
    """Your yes or no to what your agent is about to do."""

    id: Annotated[str, StringConstraints(max_length=16), Field(description="That of `to_confirm`")]
    yes: bool = True


@routes.post("/confirm")
async def confirm_private_word(request: Request, room: str, body: Confirmation) -> Reply:
    """Let your agent do what it said it would, or tell it not to."""
    return Reply(reply=await private_words.confirm(_steps(request, room), behind(request)[1], body.id, body.yes))


_Slots = Annotated[list[Seq], at_most(100_000)]


class Move(Input):
    """One turn in the comparison of free times."""

    attempt: Seq
    number: Seq
    move: Annotated[str | _Slots, Field(description="A round in base64, or at the end the common slots")]


@routes.post("/round", status_code=204)
async def send_round(request: Request, room: str, body: Move) -> None:
    """Take your turn in the comparison of free times."""
    services, caller = behind(request)
    await relay.pass_on(services.host, caller, room, body.attempt, body.number, body.move)


@routes.get("/earlier")
async def read_earlier(request: Request, room: str) -> EarlierTables:
    """The room's earlier Tables with their results, oldest first."""
    host, found = room_of(request, room)
    return EarlierTables(tables=await host.commits.read(_earlier, found))


def _earlier(database: Database, room: Room) -> list[Table]:
    return earlier_tables(queries.events_of(database, room.id, FOLDED_TYPES, 0, room.seq))


@routes.get("/export", response_class=Response)
async def export_results(request: Request, room: str, format: Format = "md", earlier: Seq | None = None) -> Response:
    """The results as Markdown, CSV or iCalendar. `earlier` is the number of an earlier Table, from 1."""
    found = room_of(request, room)[1]
    if earlier is None:
        table = table_of(found)
    else:
        table = (await read_earlier(request, room)).numbered(earlier)
    return Response(export(table, found.id, format, datetime.now(UTC)), media_type=EXPORTS[format][1])
