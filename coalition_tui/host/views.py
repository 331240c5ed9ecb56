"""What a member reads of a room: the stored state, with what the host knows outside the log."""

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.work.controls import operates
from coalition_tui.host.work.records import work_in
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call, CallFilter, CallPage
from coalition_tui.protocol.views import Member, Message, MessagePage, Room, RoomView
from coalition_tui.room.messages import delivered_to
from coalition_tui.store import calls, queries
from coalition_tui.store import work as stored_work
from coalition_tui.store.database import Database


def members(host: Host, room: Room) -> list[Member]:
    connected = host.presence.connected(room.id)
    states = {agent: work.state for agent, work in work_in(host.records, room).items()}
    return [member.but(connected=member.id in connected, state=states.get(member.id)) for member in room.members]


def room_view(host: Host, caller: Caller, room: Room) -> RoomView:
    live = room.but(members=members(host, room), claims=room.live_claims(clock.now()))
    read = host.records.marks(room.id, caller.id).read
    return RoomView(
        **dict(live), you=caller.id, read=read, delivered=host.delivered(room), work=work_in(host.records, room)
    )


def with_receipts(host: Host, room: Room, messages: list[Message]) -> list[Message]:
    delivered = host.delivered(room)
    work = work_in(host.records, room)
    return [message.but(delivered_to=delivered_to(room, delivered, work, message)) for message in messages]


async def message_page(
    host: Host, room: Room, query: str | None, before: int | None, after: int | None, limit: int
) -> MessagePage:
    if query is None:
        page = await host.commits.read(queries.messages, room.id, before, after, limit)
    else:
        page = await host.commits.read(queries.search, room.id, query, before, after, limit)
    return page.but(messages=with_receipts(host, room, page.messages))


async def call_page(
    host: Host, caller: Caller, room_id: str, call_filter: CallFilter, before: int | None, limit: int
) -> CallPage:
    """Running and finished calls by when they started, newest first."""
    await host.commits.settle()
    running = [call for call in host.rooms[room_id].running if before is None or call.seq < before]
    finished = await host.commits.read(calls.page, room_id, call_filter, before, limit + 1)
    by_start = {call.seq: call for call in (*filter(call_filter.admits, running), *finished)}
    newest = [by_start[seq] for seq in sorted(by_start, reverse=True)]
    own = {member.id for member in host.rooms[room_id].members if operates(caller, member)}
    titled = await host.commits.read(_with_titles, room_id, own, newest[:limit])
    return CallPage(calls=titled, more=len(newest) > limit)


def _with_titles(database: Database, room: str, own: set[str], page: list[Call]) -> list[Call]:
    titles: dict[str, str] = {}
    for agent in own & {call.seat for call in page}:
        entries = stored_work.by_id(database, room, agent, [call.call for call in page if call.seat == agent])
        titles |= {call: entry.text for call, entry in entries.items()}
    return [call.but(title=titles[call.call]) if titles.get(call.call) else call for call in page]
