"""`calls` and `compare`: what the app's inspector shows, for a script."""

from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.shell.options import Agent, AsJson, Server, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.connection.link import Link
    from coalition_tui.inspecting.runs import Run
    from coalition_tui.protocol.activity import Call, CallQuery
    from coalition_tui.protocol.work import Whole

commands = typer.Typer()
_WHOLES_AT_ONCE = 50


@commands.command()
def calls(
    room: Annotated[str, typer.Argument(metavar="[ROOM]", help="The room's id.")] = "lobby",
    seat: Annotated[str | None, typer.Option(metavar="ID", help="Only this agent's.")] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tool's, such as own:Bash.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those that failed.")] = False,
    grep: Annotated[str | None, typer.Option(metavar="TEXT", help="Only yours that hold this text.")] = None,
    slowest: Annotated[bool, typer.Option("--slowest", help="The slowest first, at most 200.")] = False,
    routine: Annotated[bool, typer.Option("--routine", help="Also the runners' own polling and status.")] = False,
    count: Annotated[int, typer.Option("-n", metavar="N", ge=0, help="The last N; 0 is all.")] = 1000,
    as_json: AsJson = False,
    agent: Agent = None,
    server: Server = None,
) -> None:
    """Print a room's calls, oldest first. With --json, one a line, and your own agents' whole."""
    import asyncio

    from coalition_tui.cli.commands.tail import warn_of_typos
    from coalition_tui.protocol.activity import CallQuery

    async def run() -> None:
        async with Place.find(server=server).link(agent) as link:
            named = tool and await _in_full(link, room, seat, tool)
            query = CallQuery(seat=seat, tool=named, failed=failed, routine=routine, grep=grep, slowest=slowest)
            found = await _read(link, room, query, count or limits.SEQ_MAX, whole=as_json)
            if not found and (seat or tool):
                await warn_of_typos(link, room, query)
        for call, whole in found:
            if as_json:
                _print_as_json(call, whole)
            else:
                print(_line(call))

    asyncio.run(run())


async def _in_full(link: "Link", room: str, seat: str | None, tool: str) -> str:
    """A tool may be named without its `own:` or `mcp:`."""
    from coalition_tui.connection.room import RoomClient
    from coalition_tui.protocol.activity import CallFilter

    known = [one.tool for one in (await RoomClient(link, room).figures(CallFilter(seat=seat))).tools]
    alike = (name for name in known if tool in (name, name.partition(":")[2]))
    return next(alike, tool if ":" in tool else f"own:{tool}")


async def _read(
    link: "Link", room: str, query: "CallQuery", count: int, *, whole: bool
) -> list[tuple["Call", "Whole | None"]]:
    from coalition_tui.connection.room import RoomClient

    found: list[tuple[Call, Whole | None]] = []
    wants_every_whole = whole and not query.slowest
    if wants_every_whole:
        at_once = _WHOLES_AT_ONCE
    else:
        at_once = limits.PAGE_MAX
    more = True
    while more and len(found) < count:
        before = found[-1][0].seq if found else None
        page = await RoomClient(link, room).calls(
            query, before=before, limit=min(at_once, count - len(found)), whole=whole
        )
        found += [(call, page.wholes.get(call.call)) for call in page.calls]
        more = page.more and not query.slowest
    if more:
        note(f"coalition: these are the last {count:,}. For all, add -n 0.")
    if query.slowest:
        return found
    return found[::-1]


def _print_as_json(call: "Call", whole: "Whole | None") -> None:
    from coalition_tui.protocol.reporting.call_text import structure_in

    public = call.model_dump(
        include={"call", "seat", "tool", "source", "status", "ms", "parent", "at", "tokens", "repeats"}
    )
    private: dict[str, object] = {"arguments": None, "result": None}
    if whole:
        private["arguments"] = structure_in(whole.arguments)
        private["result"] = None if call.status == "started" else structure_in(whole.result)
        private |= whole.model_dump(include={"diff", "frames", "instructions", "tools", "usage"}, exclude_defaults=True)
    print_json(public | private)


def _line(call: "Call") -> str:
    from coalition_tui.protocol import clock
    from coalition_tui.protocol.text import duration, one_line

    status = "running" if call.status == "started" else call.status
    took = "" if call.ms is None else duration(call.ms)
    what = one_line(call.title or call.tool)
    reported = "~" if call.source == "reported" else " "
    if call.repeats:
        what += f"  (loop: {call.repeats} in a row)"
    return f"{clock.local(call.at):%H:%M:%S} {status:<7} {took:>8}  {call.seat} {reported} {what}"


@commands.command()
def compare(
    numbers: Annotated[
        list[int] | None,
        typer.Argument(metavar="[RUN RUN]", help="[default: the last run, and the last one like it]"),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the runs, with their numbers.")] = False,
    room: Annotated[str, typer.Option(metavar="ROOM", help="The room's id.")] = "lobby",
    server: Server = None,
) -> None:
    """Compare two runs of an agent: where their calls first part, and their time, tokens and results."""
    import asyncio

    from coalition_tui.connection.room import RoomClient
    from coalition_tui.inspecting import comparison
    from coalition_tui.inspecting.runs import latest_runs

    async def run() -> None:
        async with Place.find(server=server).link() as link:
            client = RoomClient(link, room)
            runs = await latest_runs(client)
            if listing:
                for one in reversed(runs):
                    print(f"{one.name}  ({one.figures})")
                return
            sections = await comparison.compare(client, *_two_of(runs, numbers))
        print("\n\n".join("\n".join([title, *lines]) for title, lines in sections))

    asyncio.run(run())


def _two_of(runs: "list[Run]", numbers: list[int] | None) -> "list[Run]":
    if not numbers:
        its_own = [run for run in runs if run.agent == runs[0].agent]
        alike = [run for run in its_own if run.turn.title == runs[0].turn.title]
        two = alike[:2] if len(alike) > 1 else its_own[:2]
        if len(two) < 2:
            raise CoalitionError(
                "not_found", "It takes two runs of one agent, or two numbers from `coalition compare --list`."
            )
        return two[::-1]
    if len(numbers) != 2:
        raise CoalitionError("usage", "Give the numbers of two runs. `coalition compare --list` has them.")
    by_number = {run.number: run for run in runs}
    if unknown := [number for number in numbers if number not in by_number]:
        raise CoalitionError(
            "not_found", f"There is no run {unknown[0]}. `coalition compare --list` has their numbers."
        )
    return [by_number[number] for number in numbers]
