"""What a member reads of a room: the stored state, with what the host knows outside the log."""

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import CallFilter, CallPage
from coalition_tui.protocol.views import Member, Message, MessagePage, Room, RoomView
from coalition_tui.room.messages import delivered_to
from coalition_tui.store import calls, queries


def members(host: Host, room: Room) -> list[Member]:
    connected = host.presence.connected(room.id)
    return [member.but(connected=member.id in connected) for member in room.members]


def room_view(host: Host, caller: Caller, room: Room) -> RoomView:
    live = room.but(members=members(host, room), claims=room.live_claims(clock.now()))
    read = host.records.marks(room.id, caller.id).read
    return RoomView(**dict(live), you=caller.id, read=read, delivered=host.delivered(room))


def with_receipts(host: Host, room: Room, messages: list[Message]) -> list[Message]:
    delivered = host.delivered(room)
    return [message.but(delivered_to=delivered_to(room, delivered, message)) for message in messages]


async def message_page(
    host: Host, room: Room, query: str | None, before: int | None, after: int | None, limit: int
) -> MessagePage:
    if query is None:
        page = await host.commits.read(queries.messages, room.id, before, after, limit)
    else:
        page = await host.commits.read(queries.search, room.id, query, before, after, limit)
    return page.but(messages=with_receipts(host, room, page.messages))


async def call_page(host: Host, room_id: str, call_filter: CallFilter, before: int | None, limit: int) -> CallPage:
    """Running and finished calls by when they started, newest first."""
    await host.commits.settle()
    running = [call for call in host.rooms[room_id].running if before is None or call.seq < before]
    finished = await host.commits.read(calls.page, room_id, call_filter, before, limit + 1)
    by_start = {call.seq: call for call in (*filter(call_filter.admits, running), *finished)}
    newest = [by_start[seq] for seq in sorted(by_start, reverse=True)]
    return CallPage(calls=newest[:limit], more=len(newest) > limit)
