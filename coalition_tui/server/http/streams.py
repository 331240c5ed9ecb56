"""The two WebSockets: a room's events, and what is for one member alone."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from coalition_tui.host.needs_you.attention import Attention
from coalition_tui.host.work_records import work_in
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.server import uvicorn_internals
from coalition_tui.server.http.routing import room_of
from coalition_tui.server.services import behind
from coalition_tui.store import queries
from coalition_tui.tasks import until_one_ends

routes = APIRouter(prefix="/v1")

# Characters can be four bytes, and a frame must stay under the limit of 1 MiB.
_FRAME_CHARACTERS = limits.BODY_BYTES // 5
_PERSONAL_PAUSE = 0.2
# Some of what waits on a person comes with time or from a file, and not with a commit.
_PERSONAL_TICK = 2


@routes.websocket("/rooms/{room}/stream")
async def room_stream(socket: WebSocket, room: str) -> None:
    host, found = room_of(socket, room)
    after = socket.query_params.get("after", str(found.seq))
    if not (after.isascii() and after.isdigit() and len(after) < 17 and int(after) <= found.seq):
        raise CoalitionError("bad_position", f"`after` must be a seq from 0 to {found.seq}, the room's last.")
    with host.presence.connection(behind(socket)[1].id, found.id):
        await serve_stream(socket, _send_room(socket, found.id, int(after)))


@routes.websocket("/me/stream")
async def personal_stream(socket: WebSocket) -> None:
    services, caller = behind(socket)
    with services.host.presence.connection(caller.id):
        await serve_stream(socket, _send_personal(socket))


async def serve_stream(socket: WebSocket, sending: Coroutine[Any, Any, None]) -> None:
    """Send until the client leaves, or close with the code of the error that ended it."""

    async def listen() -> None:
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass

    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            await until_one_ends(sending, listen())
        except CoalitionError as error:
            await socket.close(4000 + error.status, error.code)


async def _send_room(socket: WebSocket, room_id: str, position: int) -> None:
    services, caller = behind(socket)
    host = services.host
    feed = services.host.feeds[room_id]
    told: dict[str, object] = {}
    standing = -1
    members = None
    push = socket.scope["extensions"][uvicorn_internals.EXTENSION]["push"]
    while True:
        room = host.rooms[room_id]
        if standing != feed.standing or members is not room.members:
            standing = feed.standing
            members = room.members
            host.check_standing(caller)
            host.membership(caller, room_id)
            now: dict[str, object] = {"connected": host.presence.connected(room_id), "delivered": host.delivered(room)}
            work = work_in(host.records, room)
            if work or "work" in told:
                now["work"] = {agent: one.wire() for agent, one in work.items()}
            for name, value in now.items():
                if told.get(name) != value:
                    await socket.send_text(json.dumps({name: value}))
            told = now
        elif position < room.seq:
            events = feed.since(position)
            if events is None:
                count = min(limits.PAGE, room.seq - position)
                events = await host.commits.read(queries.events, room_id, position, count)
            events = _one_frame(events)
            await socket.send_text(_as_text(events))
            position += len(events)
        else:
            position = max(position, await feed.follow(partial(_push_events, push)))


def _push_events(push: Callable[[bytes], bool], events: tuple[str, ...]) -> bool:
    frame = _framed(events)
    return frame is not None and push(frame)


def _as_text(events: Sequence[str]) -> str:
    return f'{{"events":[{",".join(events)}]}}'


@lru_cache(maxsize=1)
def _framed(events: tuple[str, ...]) -> bytes | None:
    """Made once for all of a room's streams. None if the events need more than one frame."""
    if sum(map(len, events)) <= _FRAME_CHARACTERS:
        return uvicorn_internals.text_frame(_as_text(events))
    return None


def _one_frame(events: list[str]) -> list[str]:
    size = 0
    for count, event in enumerate(events):
        size += len(event)
        if count and size > _FRAME_CHARACTERS:
            return events[:count]
    return events


async def _send_personal(socket: WebSocket) -> None:
    services, caller = behind(socket)
    host = services.host
    attention = Attention(services.host, caller.id)
    told = None
    while True:
        seen = host.changed.count
        host.check_standing(caller)
        personal = await attention.personal(caller)
        if personal != told:
            await socket.send_text(personal)
            told = personal
        await asyncio.sleep(_PERSONAL_PAUSE)
        await host.changed.after(seen, _PERSONAL_TICK)
