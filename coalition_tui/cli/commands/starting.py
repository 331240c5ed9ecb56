"""`start` and `fork`: running a coding agent in the background."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.vendors.registry import VENDORS, installed_vendors, vendor_named
from coalition_tui.shell.options import Anyone, InRoom, MemberId, RoomToJoin, Server, TrustHost
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.local.local_runners import LocalRunner
    from coalition_tui.runner.remembered import Start

commands = typer.Typer()
AnyId = Annotated[str | None, typer.Argument(metavar="[ID]", help="The agent's id.")]


@commands.command()
def start(
    agent: AnyId = None,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Any ACP agent.")] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="KIND", help=f"One of {', '.join(VENDORS)}. Not needed if the id is.")
    ] = None,
    room: RoomToJoin = None,
    folder: Annotated[str | None, typer.Option("--dir", metavar="DIR", help="Where it works.  [default: here]")] = None,
    worktree: Annotated[bool, typer.Option("--worktree", help="Give it a git worktree and branch of its own.")] = False,
    base: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="What its worktree begins from.  [default: your branch]")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="MODEL", help="One of the agent's own models.")] = None,
    mode: Annotated[str | None, typer.Option(metavar="MODE", help="One of the agent's own permission modes.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Begin a new conversation.")] = False,
    sign_in: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Sign in first, in a way that it offers.")
    ] = None,
    anyone: Anyone = False,
    trust_host: TrustHost = False,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", ge=0.01, help="The longest turn.")] = None,
    server: Server = None,
) -> None:
    """Run a coding agent in the background. With no id, bring back all that you started before."""
    place = Place.find(server=server).as_person("start an agent")
    if place.ssh:
        place.run_on_the_far_machine("start")
    from coalition_tui.protocol.ids import parse_id, parse_member_id

    chosen: dict[str, Any] = {
        "kind": kind and vendor_named(kind).name,
        "command": [_findable_from_anywhere(command[0]), *command[1:]] if command else None,
        "room": room and parse_id(room),
        "folder": folder and str(Path(os.path.expanduser(folder)).resolve()),  # noqa: PTH111
        "worktree": worktree,
        "base": base,
        "mode": mode,
        "options": model and {"model": model},
        "fresh": fresh,
        "sign_in": sign_in,
        "anyone": anyone,
        "trust_host": trust_host,
        "timeout": timeout,
    }
    given = {name: value for name, value in chosen.items() if value}
    if agent or kind:
        _start_by_name(place, parse_member_id(agent or kind or ""), given)
    elif given:
        raise CoalitionError("usage", f"Give the agent's id with those options, as in: coalition start {_example()}")
    else:
        _start_whole_team(place)


def _start_by_name(place: Place, agent: str, given: dict[str, Any]) -> None:
    from coalition_tui.cli.starting_agents import runner_of, start_one
    from coalition_tui.runner.choosing import Choices

    choices = Choices(place.remembered(), place.projects(), agent, given)
    earlier = choices.earlier()
    is_running = earlier is not None and runner_of(place, earlier) is not None
    if earlier and is_running and _change_while_running(place, earlier, given):
        return
    start = choices.start(earlier)
    if not (is_running or runner_of(place, start)):
        start_one(place, start, makes_a_worktree=choices.asks_for_a_worktree)
    elif start == earlier:
        print(f"{agent} is running already, in {start.room}.")
    else:
        raise CoalitionError(
            "runner_exists",
            f"{agent} is running already, in {(earlier or start).room}. End it first, or start a second under "
            f"another id, as in: start {agent}-2 --kind {start.kind or 'KIND'}",
        )


def _start_whole_team(place: Place) -> None:
    from coalition_tui.cli.starting_agents import start_team

    team = place.remembered().team()
    if not team:
        example = _example()
        raise CoalitionError("not_found", f"No agent is remembered yet. Start one, as in: coalition start {example}")
    start_team(place, team)


def _change_while_running(place: Place, earlier: "Start", given: dict[str, Any]) -> bool:
    """A running agent can take another model, mode or conversation. False if that is not what was asked for."""
    import asyncio

    from coalition_tui.protocol.text import one_line

    others = {name: value for name, value in given.items() if name not in ("options", "mode", "fresh")}
    if others == given or earlier.replace(**others) != earlier:
        return False
    chosen = earlier.replace(options=given.get("options", {}), mode=given.get("mode")).chosen

    async def change() -> None:
        async with place.operator() as operator:
            mate = await operator.find_one(earlier.id, earlier.room)
            for name, value in chosen.items():
                option = await operator.set_option(mate, name, value)
                print(one_line(f"{mate.id}'s {option.id} is now {option.label}."))
            if given.get("fresh"):
                await operator.begin_anew(mate)
                print(f"{mate.id} has a new conversation, with the same folder and options.")

    asyncio.run(change())
    return True


@commands.command()
def fork(
    agent: MemberId,
    new: Annotated[str | None, typer.Argument(metavar="[NEW-ID]", help="[default: ID-2]")] = None,
    room: InRoom = None,
    server: Server = None,
) -> None:
    """Start a second agent from this one's conversation, with the same folder, model and mode."""
    place = Place.find(server=server).as_person("fork an agent")
    if place.ssh:
        place.run_on_the_far_machine("fork")
    import asyncio

    from coalition_tui.cli.starting_agents import runner_of, start_one
    from coalition_tui.protocol.ids import parse_id, parse_member_id

    remembered = place.remembered()
    agent = parse_id(agent.removeprefix("@"))
    room = place.room_meant(agent, room)
    sources = [start for start in remembered.all(agent) if room in (None, start.room)]
    if not sources:
        raise CoalitionError("member_not_found", f"{agent} was not started here, so it cannot be forked.")
    if len(sources) > 1:
        raise CoalitionError("ambiguous", f"{agent} runs in several rooms. Name one with --room.")
    runner = runner_of(place, sources[0])
    if runner is None:
        raise CoalitionError("conflict", f"{agent} is not running. Start it first: coalition start {agent}")
    start_one(place, asyncio.run(_fork_of(place, sources[0], runner, new and parse_member_id(new), remembered.ids())))


async def _fork_of(
    place: Place, source: "Start", runner: "LocalRunner", new: str | None, remembered: list[str]
) -> "Start":
    from itertools import count

    from coalition_tui.connection.operator import ask
    from coalition_tui.connection.room import RoomClient
    from coalition_tui.protocol.choices import MODE, MODEL, OptionList
    from coalition_tui.protocol.ids import numbered

    async with place.link() as link:
        taken = {*remembered, *(member.id for member in (await RoomClient(link, source.room).view()).members)}
    if new in taken:
        raise CoalitionError("conflict", f"The id {new} is taken. Give the fork another.")
    free = (name for number in count(2) if (name := numbered(source.id, number)) not in taken)
    options = OptionList(**await ask(runner, "options")).options
    present = {option.id: option.value for option in options if option.id in (MODEL, MODE) and option.choices}
    conversation = (await ask(runner, "fork"))["conversation"]
    start = source.with_chosen(source.chosen | present)
    return start.replace(id=new or next(free), forked=conversation, worktree_of=source.worktree_name)


def _example() -> str:
    return [*installed_vendors(), *VENDORS][0]


def _findable_from_anywhere(program: str) -> str:
    if "/" in program:
        return str(Path(program).absolute())
    return program
