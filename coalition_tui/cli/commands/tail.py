"""`tail`: a room's messages or calls, as they happen."""

import os
import select
import stat
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import CALL_EVENTS
from coalition_tui.shell.options import Agent, AsJson, Room, Server, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.connection.link import Link
    from coalition_tui.protocol.activity import CallFilter
    from coalition_tui.protocol.errors import CoalitionError

commands = typer.Typer()


@commands.command()
def tail(
    room: Room,
    lines: Annotated[int, typer.Option("-n", "--lines", metavar="N", ge=0, help="Begin this many back.")] = 20,
    follow: Annotated[bool, typer.Option("--follow/--no-follow", "-f", help="Go on as more arrive.")] = True,
    tools: Annotated[bool, typer.Option("--tools", help="Tool calls instead of messages.")] = False,
    seat: Annotated[str | None, typer.Option(metavar="ID", help="Only this agent's calls.")] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tool's, such as mcp:claim.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only failed calls.")] = False,
    figures: Annotated[bool, typer.Option("--figures", help="Print count, failures, p50 and p95 by tool.")] = False,
    as_json: AsJson = False,
    agent: Agent = None,
    server: Server = None,
) -> None:
    """Print a room's messages, or its tool calls. With --json, one event a line."""
    import asyncio

    from coalition_tui.protocol.activity import CallFilter
    from coalition_tui.tasks import until_one_ends

    wants_calls = tools or seat or tool or failed
    if wants_calls:
        call_filter = CallFilter(seat=seat, tool=tool, failed=failed)
    else:
        call_filter = None

    async def run() -> None:
        async with Place.find(server=server).link(agent) as link:
            if call_filter and (call_filter.seat or call_filter.tool):
                await warn_of_typos(link, room, call_filter)
            if figures:
                await _print_figures(link, room, call_filter or CallFilter(), as_json)
            else:
                await until_one_ends(_print_events(link, room, call_filter, lines, follow, as_json), _reader_gone())

    asyncio.run(run())


async def warn_of_typos(link: "Link", room: str, call_filter: "CallFilter") -> None:
    from coalition_tui.connection.room import room_path
    from coalition_tui.protocol.errors import did_you_mean, quoted

    path = room_path(room)
    if not (await link.request("GET", f"{path}/calls", seat=call_filter.seat, tool=call_filter.tool, limit=1))["calls"]:
        members = [member["id"] for member in (await link.request("GET", path))["members"]]
        tools = [one["tool"] for one in (await link.request("GET", f"{path}/calls/figures"))["tools"]]
        for name, known in ((call_filter.seat, members), (call_filter.tool, tools)):
            if name and name not in known:
                note(f"coalition: warning: no call of {quoted(name)} so far.{did_you_mean(name, known)}")


async def _start(link: "Link", path: str, call_filter: "CallFilter | None", count: int, head: int) -> int:
    """The seq before the last `count` messages or calls."""
    what = "calls" if call_filter else "messages"
    first = head + 1
    while count > 0:
        query = {**(call_filter.wire() if call_filter else {}), "before": first, "limit": min(count, limits.PAGE_MAX)}
        page = await link.request("GET", f"{path}/{what}", **query)
        first = min((item["seq"] for item in page[what]), default=first)
        count = count - len(page[what]) if page["more"] else 0
    return first - 1


async def _print_events(
    link: "Link", room: str, call_filter: "CallFilter | None", count: int, follow: bool, as_json: bool
) -> None:
    from contextlib import aclosing

    from coalition_tui.connection.room import RoomClient, room_path
    from coalition_tui.protocol import payloads as p
    from coalition_tui.protocol.activity import Activity
    from coalition_tui.room.lines import event_line

    head = (await link.request("GET", room_path(room)))["seq"]
    after = await _start(link, room_path(room), call_filter, count, head)
    if after == head and not follow:
        return
    async with aclosing(RoomClient(link, room).frames(after, _Connection().changed)) as stream:
        async for frame in stream:
            for event in frame.events or ():
                if call_filter:
                    shown = event.type in CALL_EVENTS and call_filter.admits(Activity(**event.data))
                else:
                    shown = event.about is not None and event.type != p.Reacted.TYPE
                if shown and as_json:
                    print_json(event.wire())
                elif shown and (line := event_line(event)):
                    print(line, flush=True)
                if event.seq == head and not follow:
                    return


class _Connection:
    """Tells the reader when the stream is lost, and when it is back."""

    lost = False

    def changed(self, error: "CoalitionError | None") -> None:
        if self.lost != bool(error):
            self.lost = bool(error)
            note("coalition: the host is away; reconnecting" if error else "coalition: reconnected")


async def _reader_gone() -> None:
    """`tail | head` should end when `head` does, even if the room is quiet."""
    import asyncio

    if not (hasattr(select, "poll") and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)):
        await asyncio.Future()
    poll = select.poll()
    poll.register(sys.stdout, select.POLLERR | select.POLLHUP)
    while not poll.poll(0):
        await asyncio.sleep(0.2)


async def _print_figures(link: "Link", room: str, call_filter: "CallFilter", as_json: bool) -> None:
    from coalition_tui.connection.room import room_path
    from coalition_tui.protocol.text import duration, one_line

    answer = await link.request("GET", f"{room_path(room)}/calls/figures", seat=call_filter.seat, tool=call_filter.tool)
    if as_json:
        print_json(answer)
        return
    print(f"{'tool':32}{'calls':>9}{'failed':>9}{'p50':>10}{'p95':>10}")
    for one in answer["tools"]:
        times = "".join(f"{'-' if one[p] is None else duration(one[p]):>10}" for p in ("p50", "p95"))
        print(f"{one_line(one['tool']):32}{one['count']:>9}{one['failed'] / one['count']:>9.1%}{times}")
