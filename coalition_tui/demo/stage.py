"""Setting up a demo room, and playing it through where there is no terminal."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import count
from typing import Any, TypeVar

from coalition_tui.connection.agent_keys import agent_token
from coalition_tui.connection.host import HostClient
from coalition_tui.connection.link import Link
from coalition_tui.connection.room import RoomClient
from coalition_tui.demo import JOBS, TOPIC
from coalition_tui.local.home import Home
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event, payload_of
from coalition_tui.protocol.ids import numbered
from coalition_tui.protocol.text import clean
from coalition_tui.protocol.views import EventPage, HostInfo
from coalition_tui.protocol.work import Answer
from coalition_tui.room.lines import Describe, event_line

T = TypeVar("T")
_PATIENCE = 150
_CLEARING_SECONDS = 3
_STALLED = CoalitionError("demo_stalled", "The demo stalled. See `coalition logs`.")


async def first_free(base: str, take: Callable[[str], Awaitable[T]]) -> tuple[str, T]:
    """Take `base`, or else `base-2`, and so on."""
    for number in count(1):
        try:
            return numbered(base, number), await take(numbered(base, number))
        except CoalitionError as error:
            if error.code not in ("room_exists", "id_taken", "forbidden") or number == 1000:
                raise
    raise AssertionError


@asynccontextmanager
async def demo_room(
    link: Link, home: Home, room: str | None = None, *, keeps_the_room: bool = False
) -> AsyncIterator[tuple[str, list[str]]]:
    """The room, a new one if none is given, and its agents' ids. They run in their own process, as real ones would."""
    room = room or (await first_free("demo", lambda name: HostClient(link).create_room(name, topic=TOPIC)))[0]
    address = await link.address()
    agents = []
    for job in JOBS:
        add_agent = partial(agent_token, link, home, room=room, create=True, name=f"{job.title()} (example)")
        agent, token = await first_free(f"demo-{job}", add_agent)
        agents.append({"job": job, "id": agent, "address": asdict(replace(address, token=token))})
    quiet = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        "coalition_tui.cli.example_agents",
        stdin=asyncio.subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
    )
    assert process.stdin is not None
    place = {"home": [str(home.config_dir), str(home.data_dir)], "host": link.endpoint.name}
    process.stdin.write(json.dumps({"room": room, "agents": agents, **place}).encode() + b"\n")
    ids = [str(agent["id"]) for agent in agents]
    try:
        yield room, ids
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), 4)
        except TimeoutError:
            process.terminate()
            await process.wait()
        if not keeps_the_room:
            with suppress(CoalitionError):
                await _clear_away(link, room, ids)


async def _clear_away(link: Link, room: str, examples: list[str]) -> None:
    """A room that anyone else has ever been in may hold real work, and stays."""
    request = partial(link.request, may_start=False, seconds=_CLEARING_SECONDS)
    host = HostInfo(**await request("GET", "/v1/host"))
    if await _members_ever(request, room) <= {host.you.id, *examples}:
        try:
            await request("DELETE", f"/v1/host/rooms/{room}")
        except CoalitionError as error:
            if error.code != "forbidden":
                raise
            await request("PATCH", f"/v1/rooms/{room}", {"archived": True})  # Only a server's owner can erase it.


async def _members_ever(request: Callable[..., Awaitable[Any]], room: str) -> set[str]:
    members = set()
    after = 0
    while events := EventPage(**await request("GET", f"/v1/rooms/{room}/events", after=after)).events:
        members |= {joined.id for joined in map(payload_of, events) if isinstance(joined, p.MemberJoined)}
        after = events[-1].seq
    return members


class Printer:
    """Prints a room's events as lines, up to the one that a script is waiting for."""

    def __init__(self, events: AsyncIterator[Event], describers: Sequence[Describe] = ()) -> None:
        self._describers = describers
        self._events = events

    async def until(self, is_awaited: Callable[[Event], bool], times: int = 1) -> None:
        while times:
            try:
                event = await asyncio.wait_for(anext(self._events), _PATIENCE)
            except TimeoutError:
                raise _STALLED from None
            call = payload_of(event)
            is_noise = isinstance(call, Activity) and (call.status == "started" or call.routine)
            if not is_noise and (line := event_line(event, self._describers)):
                print(line, flush=True)
            if is_awaited(event):
                times -= 1


async def play_room(link: Link, home: Home) -> None:
    def agent_spoke(event: Event) -> bool:
        return event.type == p.Posted.TYPE and event.author.kind == "agent"

    async with (
        demo_room(link, home) as (room, (writer, critic, tester)),
        aclosing(RoomClient(link, room).events(0)) as events,
    ):
        print(
            f"Room {room}: {writer}, {critic} and {tester} are rule-driven examples that work on a scratch repository."
        )
        printer = Printer(events)
        await printer.until(agent_spoke)
        client = RoomClient(link, room)
        await client.send(f"@{writer} fix the cart.")
        await _allow_its_request(HostClient(link), writer)
        await printer.until(agent_spoke)
        for steering in (f"@{writer} take the draft.", f"@{tester} take the draft. @{critic} review.", "Stop."):
            await client.send(steering)
            await printer.until(agent_spoke, times=max(1, steering.count("@")))


async def _allow_its_request(host: HostClient, agent: str) -> None:
    for _ in range(_PATIENCE * 10):
        for request in await host.requests():
            if request.agent == agent:
                print(f"{agent} asks to {request.title}, and the demo allows it:\n{clean(request.detail)}", flush=True)
                await host.answer(request, Answer(option=request.options[0].id))
                return
        await asyncio.sleep(0.1)
    raise _STALLED
