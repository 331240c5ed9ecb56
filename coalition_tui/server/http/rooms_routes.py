"""Routes for rooms and their members."""

from fastapi import Request

from coalition_tui.host import views
from coalition_tui.host.access import admission, room_creation
from coalition_tui.host.needs_you.attention import Attention
from coalition_tui.host.needs_you.unseen import note_reading
from coalition_tui.protocol import commands as c
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.views import Admission, Invited, Member, Room, RoomList, RoomView
from coalition_tui.room.members import find_member
from coalition_tui.server.http.routing import room_of, router, run
from coalition_tui.server.services import behind

routes = router("rooms", "/v1/rooms")


async def view(request: Request, room: Room) -> RoomView:
    services, caller = behind(request)
    return views.room_view(services.host, caller, room)


def _member(request: Request, room: Room, member_id: str) -> Member:
    return find_member(room.replace(members=views.members(behind(request)[0].host, room)), member_id)


@routes.get("")
async def list_rooms(request: Request) -> RoomList:
    services, caller = behind(request)
    attention = Attention(services.host, caller.id)
    return RoomList(rooms=[await attention.summary(room) for room in services.host.rooms_of(caller)])


@routes.post("")
async def create_room(request: Request, body: c.CreateRoom) -> RoomView:
    services, caller = behind(request)
    return await view(request, await room_creation.create_room(services.host, caller, body))


@routes.get("/{room}")
async def read_room(request: Request, room: str) -> RoomView:
    await room_of(request, room)[0].commits.settle()
    return await view(request, room_of(request, room)[1])


@routes.patch("/{room}")
async def change_room(request: Request, room: str, body: c.ChangeRoom) -> RoomView:
    """Settings merge: those left out stay as they are."""
    return await view(request, (await run(request, room, body)).room)


@routes.post("/{room}/members", response_model_exclude_none=True)
async def add_member(request: Request, room: str, body: c.NewMember) -> Admission:
    services, caller = behind(request)
    return await admission.admit(services.host, caller, room, body)


@routes.patch("/{room}/members/{id}")
async def change_member(request: Request, room: str, id: str, body: c.MemberChange) -> Member:
    command = c.ChangeMember(id=parse_id(id), **dict(body))
    return _member(request, (await run(request, room, command)).room, command.id)


@routes.delete("/{room}/members/{id}")
async def remove_member(request: Request, room: str, id: str) -> dict[str, list[str]]:
    """A person's agents leave with them."""
    outcome = await run(request, room, c.RemoveMember(id=parse_id(id)))
    return {"removed": [p.MemberLeft.model_validate(event.data).id for event in outcome.events]}


@routes.patch("/{room}/me")
async def change_me(request: Request, room: str, body: c.ChangeMe) -> Member:
    """`read` is private and only moves forward."""
    host, found = room_of(request, room)
    caller = behind(request)[1]
    if body.name is not None or body.status is not None:
        found = (await run(request, room, body)).room
    if body.read is not None or body.seen:
        await note_reading(host, found.id, caller.id, min(body.read or 0, found.seq), body.seen)
    return _member(request, found, caller.id)


@routes.post("/{room}/claims")
async def claim(request: Request, room: str, body: c.ClaimName) -> RoomView:
    """Take, renew or release a claim."""
    return await view(request, (await run(request, room, body)).room)


@routes.post("/{room}/invitations")
async def invite(request: Request, room: str, body: c.Invite) -> Invited:
    services, caller = behind(request)
    invited = await admission.invite(services.host, caller, room, body)
    # The code follows a '#', which no browser or proxy sends on.
    return invited.replace(link=invited.code and f"{services.base_url(request)}/join#{invited.code}")
