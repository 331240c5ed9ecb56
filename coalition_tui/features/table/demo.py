"""A whole Table, played by two example people through the same routes, keys and comparison as real ones."""

import asyncio
import tempfile
from collections.abc import Awaitable
from contextlib import AsyncExitStack, aclosing
from datetime import UTC, datetime
from functools import partial

from coalition_tui.connection.host import HostClient
from coalition_tui.connection.link import Link
from coalition_tui.connection.room import RoomClient
from coalition_tui.demo.stage import Printer, first_free
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.lines import describe
from coalition_tui.features.table.own_zone import own_zone
from coalition_tui.features.table.rules.export import export
from coalition_tui.features.table.seat import TableSeat
from coalition_tui.features.table.shapes import Table, TableView, Wishes
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event
from coalition_tui.tasks import until_one_ends

GOAL = "Plan a team dinner for six next week, 300 euros"
# What each example person tells their agent, and the days on which their evening is free.
_PEOPLE = {
    "example-a": (Wishes(take=["n1", "n2"], refuse=["n4"], minutes=60), (1, 2, 3)),
    "example-b": (Wishes(take=["n4"], refuse=["n3"], minutes=45), (0, 3, 4)),
}


async def new_room(link: Link) -> str:
    topic = "Two example people and a helper agent, all rule-driven"
    return (await first_free("demo-table", partial(HostClient(link).create_room, topic=topic)))[0]


async def _token_for(link: Link, room: str, name: str, person: str) -> str:
    """An example person needs a new id each time: nobody can get the token of one that exists."""
    admitted = await RoomClient(link, room).add_member(person, "human", name=name)
    if admitted.token is None:
        await RoomClient(link, room).remove_member(person)
        raise CoalitionError("id_taken", f"{person} exists.")
    return admitted.token


async def play(link: Link, room: str, pause: float) -> None:
    """`pause` is how long an example person takes over each step."""
    owner = TableSeat(link, room)
    seats = []
    async with AsyncExitStack() as stack:
        keys = stack.enter_context(tempfile.TemporaryDirectory(prefix="coalition-demo-"))
        for base, habits in _PEOPLE.items():
            name = f"Example person {base[-1].upper()}"
            prefix = base + room.removeprefix("demo-table")
            _, token = await first_free(prefix, partial(_token_for, link, room, name))
            own_link = Link(link.endpoint, token)
            stack.push_async_callback(own_link.close)
            seats.append((TableSeat(own_link, room, keys), *habits))
        await owner.step("charter", goal=GOAL, seats=3, time_zone=own_zone() or "UTC")
        while (view := await owner.view()).phase != "ended":
            if view.table and view.phase == "begin" and len(view.table.deciders) >= len(seats):
                await asyncio.sleep(pause)
                await _unless_outdated(owner.step("begin", helpers=True))
            for seat, wishes, days in seats:
                await _unless_outdated(_take_turn(seat, wishes, days, pause))
            await asyncio.sleep(0.1)


async def _unless_outdated(step: Awaitable[object]) -> None:
    """Someone watching may take a step of their own, and so make an example person's too late."""
    try:
        await step
    except CoalitionError as error:
        if error.code != "conflict":
            raise


async def _take_turn(seat: TableSeat, wishes: Wishes, days: tuple[int, ...], pause: float) -> None:
    view = await seat.view()
    table = view.table
    step = view.next
    if view.private.turn:
        await seat.compare()
    if table is None or step.action in (None, "export"):
        return
    await asyncio.sleep(pause)
    match step.action:
        case "accept":
            await seat.accept(table)
        case "brief":
            await seat.step("brief", **wishes.wire())
        case "times":
            await seat.share_free_times(table, _evenings(table, days))
        case "vote":
            await seat.vote(table, next(iter(table.votes.values()), table.plans[0].id))
        case "offer":
            await seat.step("offer", need=step.need, minutes=20)
        case "judge":
            await _judge(seat, view, table)
        case "done":
            await seat.step("done", need=step.need)


async def _judge(seat: TableSeat, view: TableView, table: Table) -> None:
    """Rules know no restaurant, so an example person names one, as a real one would."""
    need = view.next.need or ""
    result = table.results[need]
    if result.is_left_to_do:
        await seat.step("result", need=need, content={"text": "The example people's usual place"})
    else:
        await seat.step("judge", need=need, version=result.version)


def _evenings(table: Table, days: tuple[int, ...]) -> list[int]:
    charter = table.charter
    moments = ((slot, charter.time_of(slot).astimezone(charter.zone)) for slot in range(charter.slots))
    free = [day for number, day in enumerate(charter.dates) if number in days]
    return [slot for slot, at in moments if at.date() in free and 18 <= at.hour < 22]


async def play_in_lines(link: Link) -> None:
    def ended(event: Event) -> bool:
        return event.type == p.Ended.TYPE

    room = await new_room(link)
    print(f"Room {room}: two rule-driven example people and a helper agent take a goal to results.")

    async def play_then_wait() -> None:
        await play(link, room, pause=0)
        await asyncio.Future()

    async with aclosing(RoomClient(link, room).events(0)) as events:
        await until_one_ends(play_then_wait(), Printer(events, [describe]).until(ended))
    print("\n" + export((await TableSeat(link, room).view()).table, room, "md", datetime.now(UTC)))
