"""Routes for a room's messages, events and calls."""

from typing import Annotated

from fastapi import Query, Request, Response

from coalition_tui.host import views
from coalition_tui.host.needs_you.digest import digest_of
from coalition_tui.host.work.call_pages import call_page
from coalition_tui.host.work_records import tokens_of
from coalition_tui.protocol import commands as c
from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import CallFilter, CallPage, CallQuery, Figures
from coalition_tui.protocol.digest import Digest
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.views import EventPage, Message, MessagePage, Reaction
from coalition_tui.server.http.routing import Limit, SeqInPath, SeqInQuery, room_of, router, run
from coalition_tui.server.services import behind
from coalition_tui.store import calls, queries

routes = router("messages", "/v1/rooms/{room}")
Name = Annotated[str | None, Query(max_length=300, pattern=r"^[^\x00]*$")]


async def _message_after(request: Request, room: str, command: c.Command) -> Message:
    outcome = await run(request, room, command)
    assert outcome.message is not None
    if outcome.events and isinstance(command, c.SendMessage):
        return outcome.message  # It is new, so nobody has it yet.
    return views.with_receipts(behind(request)[0].host, outcome.room, [outcome.message])[0]


@routes.post("/messages")
async def send_message(request: Request, room: str, body: c.SendMessage) -> Message:
    """The same sender and `key` is the same message."""
    return await _message_after(request, room, body)


@routes.get("/messages")
async def read_messages(
    request: Request,
    room: str,
    before: SeqInQuery = None,
    after: SeqInQuery = None,
    limit: Limit = limits.PAGE,
    q: Annotated[str | None, Query(max_length=limits.QUERY)] = None,
    author: str | None = None,
    with_orders: bool = False,
) -> MessagePage:
    """The newest page unless `after` is given; with `q`, the newest hits, and else with `author`, that member's.

    `with_orders` adds the steering that was for that member.
    """
    member = author and parse_id(author)
    return await views.message_page(*room_of(request, room), q, before, after, limit, member, with_orders=with_orders)


@routes.get("/digest")
async def read_digest(request: Request, room: str, after: SeqInQuery = None) -> Digest:
    """What has happened after that event, or else since your read mark."""
    host, found = room_of(request, room)
    return await digest_of(host, found, behind(request)[1].id, after)


@routes.patch("/messages/{seq}")
async def edit_message(request: Request, room: str, seq: SeqInPath, body: c.NewText) -> Message:
    return await _message_after(request, room, c.EditMessage(message=seq, **dict(body)))


@routes.delete("/messages/{seq}")
async def delete_message(request: Request, room: str, seq: SeqInPath) -> Message:
    """Erases the text from the log and the search index."""
    return await _message_after(request, room, c.DeleteMessage(message=seq))


@routes.put("/messages/{seq}/reactions/{name}")
async def add_reaction(request: Request, room: str, seq: SeqInPath, name: Reaction) -> Message:
    return await _message_after(request, room, c.React(message=seq, reaction=name))


@routes.delete("/messages/{seq}/reactions/{name}")
async def remove_reaction(request: Request, room: str, seq: SeqInPath, name: Reaction) -> Message:
    return await _message_after(request, room, c.React(message=seq, reaction=name, remove=True))


@routes.get("/events", response_model=EventPage)
async def read_events(request: Request, room: str, after: SeqInQuery = 0, limit: Limit = limits.PAGE) -> Response:
    host, found = room_of(request, room)
    await host.commits.settle()
    events = await host.commits.read(queries.events, found.id, after or 0, limit + 1)
    more = "true" if len(events) > limit else "false"
    return Response(f'{{"events":[{",".join(events[:limit])}],"more":{more}}}', media_type="application/json")


@routes.get("/calls")
async def read_calls(
    request: Request,
    room: str,
    seat: Name = None,
    tool: Name = None,
    failed: bool = False,
    routine: bool = True,
    grep: Annotated[str | None, Query(max_length=limits.QUERY)] = None,
    slowest: bool = False,
    whole: bool = False,
    before: SeqInQuery = None,
    limit: Limit = limits.PAGE,
) -> CallPage:
    """Calls by when they started, newest first. `routine=false` leaves out the runners' own reads and status.

    `grep` searches the arguments and results of your own agents' calls, and `whole` adds those to the page.
    """
    host, found = room_of(request, room)
    query = CallQuery(seat=seat, tool=tool, failed=failed, routine=routine, grep=grep, slowest=slowest)
    return await call_page(host, behind(request)[1], found.id, query, before, limit, whole=whole)


@routes.get("/calls/figures")
async def read_figures(
    request: Request, room: str, seat: Name = None, tool: Name = None, routine: bool = True
) -> Figures:
    """Count, failures, p50 and p95 for each tool, and each agent's tokens."""
    host, found = room_of(request, room)
    await host.commits.settle()
    tools = await host.commits.read(calls.figures, found.id, CallFilter(seat=seat, tool=tool, routine=routine))
    tokens = {member.id: tokens_of(host.records, found.id, member.id) for member in found.members}
    return Figures(tools=tools, tokens={agent: count for agent, count in tokens.items() if count})
