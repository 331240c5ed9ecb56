"""What a member reads of a room: the stored state, with what the host knows outside the log."""

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.work_records import work_in
from coalition_tui.protocol import clock
from coalition_tui.protocol.views import Member, Message, MessagePage, Room, RoomView
from coalition_tui.room.receipts import delivered_to
from coalition_tui.store import queries
from coalition_tui.store.search import search


def members(host: Host, room: Room) -> list[Member]:
    connected = host.presence.connected(room.id)
    states = {agent: work.state for agent, work in work_in(host.records, room).items()}
    return [member.replace(connected=member.id in connected, state=states.get(member.id)) for member in room.members]


def room_view(host: Host, caller: Caller, room: Room) -> RoomView:
    live = room.replace(members=members(host, room), claims=room.live_claims(clock.now()))
    read = host.records.marks(room.id, caller.id).read
    return RoomView(
        **dict(live), you=caller.id, read=read, delivered=host.delivered(room), work=work_in(host.records, room)
    )


def with_receipts(host: Host, room: Room, messages: list[Message]) -> list[Message]:
    delivered = host.delivered(room)
    work = work_in(host.records, room)
    return [message.replace(delivered_to=delivered_to(room, delivered, work, message)) for message in messages]


async def message_page(
    host: Host,
    room: Room,
    query: str | None,
    before: int | None,
    after: int | None,
    limit: int,
    author: str | None = None,
    *,
    with_orders: bool = False,
) -> MessagePage:
    if query is None and author and with_orders:
        page = await host.commits.read(queries.conversation, room.id, before, after, limit, author)
    elif query is None:
        page = await host.commits.read(queries.messages, room.id, before, after, limit, author)
    else:
        page = await host.commits.read(search, room.id, query, before, after, limit)
    return page.replace(messages=with_receipts(host, room, page.messages))
