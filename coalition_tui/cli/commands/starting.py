"""`start` and `fork`: running a coding agent in the background."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.runner.vendors.registry import VENDORS, installed_vendors, vendor_named, vendor_run_by
from coalition_tui.shell.options import Anyone, MemberId, Server, TrustHost
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.local.local_runners import LocalRunner
    from coalition_tui.runner.remembered import Remembered, Start

commands = typer.Typer()
AnyId = Annotated[str | None, typer.Argument(metavar="[ID]", help="The agent's id.")]


@commands.command()
def start(
    agent: AnyId = None,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Any ACP agent.")] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="KIND", help=f"One of {', '.join(VENDORS)}. Not needed if the id is.")
    ] = None,
    room: Annotated[str | None, typer.Option(metavar="ROOM", help="The room to put it in.  [default: lobby]")] = None,
    folder: Annotated[str | None, typer.Option("--dir", metavar="DIR", help="Where it works.  [default: here]")] = None,
    worktree: Annotated[bool, typer.Option("--worktree", help="Give it a git worktree and branch of its own.")] = False,
    model: Annotated[str | None, typer.Option(metavar="MODEL", help="One of the agent's own models.")] = None,
    mode: Annotated[str | None, typer.Option(metavar="MODE", help="One of the agent's own permission modes.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Begin a new conversation.")] = False,
    sign_in: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Sign in first, in a way that it offers.")
    ] = None,
    anyone: Anyone = False,
    trust_host: TrustHost = False,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", min=0.01, help="The longest turn.")] = None,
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
        "mode": mode,
        "options": model and {"model": model},
        "fresh": fresh,
        "sign_in": sign_in,
        "anyone": anyone,
        "trust_host": trust_host,
        "timeout": timeout,
    }
    given = {name: value for name, value in chosen.items() if value}
    remembered = place.remembered()
    if agent or kind:
        agent = parse_member_id(agent or kind or "")
        if _change_if_running(place, remembered.find(agent), given):
            return
        starts = [_one_start(remembered, agent, given)]
    elif given:
        raise CoalitionError("usage", f"Give the agent's id with those options, as in: coalition start {_example()}")
    else:
        starts = _whole_team(remembered)
    _start_all(place, remembered, starts, is_by_name=bool(agent or kind))


def _runner_of(place: Place, agent: str) -> "LocalRunner | None":
    from coalition_tui.local import local_runners

    return next((one for one in local_runners.runners(place.home, place.host_name) if one.agent == agent), None)


def _change_if_running(place: Place, earlier: "Start | None", given: dict[str, Any]) -> bool:
    """A running agent can take another model, mode or conversation. False if that is not what was asked for."""
    import asyncio

    from coalition_tui.protocol.text import one_line

    if earlier is None or _runner_of(place, earlier.id) is None:
        return False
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
    server: Server = None,
) -> None:
    """Start a second agent from this one's conversation, with the same folder, model and mode."""
    place = Place.find(server=server).as_person("fork an agent")
    if place.ssh:
        place.run_on_the_far_machine("fork")
    import asyncio

    from coalition_tui.protocol.ids import parse_id, parse_member_id

    remembered = place.remembered()
    agent = parse_id(agent.removeprefix("@"))
    source = remembered.find(agent)
    runner = _runner_of(place, agent)
    if source is None:
        raise CoalitionError("member_not_found", f"{agent} was not started here, so it cannot be forked.")
    if runner is None:
        raise CoalitionError("conflict", f"{agent} is not running. Start it first: coalition start {agent}")
    start = asyncio.run(_fork_of(place, source, runner, new and parse_member_id(new), remembered.ids()))
    _start_all(place, remembered, [start], is_by_name=True)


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
    return start.replace(id=new or next(free), forked=conversation, worktree_of=source.worktree_of or source.id)


def _example() -> str:
    return [*installed_vendors(), *VENDORS][0]


def _findable_from_anywhere(program: str) -> str:
    if "/" in program:
        return str(Path(program).absolute())
    return program


def _one_start(remembered: "Remembered", agent: str, given: dict[str, Any]) -> "Start":
    """With no choices it is the agent as it was. With any, `--anyone` and `--trust-host` must be given again."""
    from coalition_tui.runner.remembered import Start

    earlier = remembered.find(agent)
    if earlier and given.keys() <= {"room", "fresh", "sign_in", "options"}:
        options = earlier.options | given.get("options", {})
        return earlier.replace(**given | {"options": options}, was_removed=False)
    known: dict[str, Any] = {"room": "lobby", "folder": str(Path.cwd())}
    if earlier:
        known = earlier.model_dump(include={"room", "folder", "worktree", "worktree_of"})
    if not given.keys() & {"kind", "command"}:
        if earlier:
            known |= earlier.model_dump(include={"kind", "command"})
        elif agent in VENDORS:
            known["kind"] = agent
        else:
            hint = did_you_mean(agent, [*VENDORS, *remembered.ids()])
            problem = f"What runs {quoted(agent)}? Add --kind {'|'.join(VENDORS)}, or -- and an ACP agent's command."
            raise CoalitionError("usage", problem + hint)
    start = Start(id=agent, **known | given)
    if earlier and _program_of(start) == _program_of(earlier):
        return start.with_chosen(earlier.chosen | start.chosen)
    return start


def _program_of(start: "Start") -> object:
    """A mode or a model means something only to its own program."""
    vendor = vendor_run_by(start.command)
    return start.kind or (vendor and vendor.name) or start.command[:1]


def _whole_team(remembered: "Remembered") -> list["Start"]:

    starts = remembered.team()
    if not starts:
        example = _example()
        raise CoalitionError("not_found", f"No agent is remembered yet. Start one, as in: coalition start {example}")
    return starts


def _start_all(place: Place, remembered: "Remembered", starts: list["Start"], *, is_by_name: bool) -> None:
    from coalition_tui.local import local_runners
    from coalition_tui.runner.background import Starting

    running = {runner.agent: runner for runner in local_runners.runners(place.home, place.host_name)}
    starting = []
    for start in starts:
        if start.id not in running:
            starting.append(Starting(place.home, place.settings, start, remembered.log_of(start.id)))
        elif is_by_name and start != remembered.find(start.id):
            raise CoalitionError(
                "runner_exists",
                f"{start.id} is running already, in {running[start.id].room}. End it first, or start a second under "
                f"another id, as in: start {start.id}-2 --kind {start.kind or 'KIND'}",
            )
        elif is_by_name:
            print(f"{start.id} is running already, in {running[start.id].room}.")
    if not (starting or is_by_name):
        print("All of your agents are running already.")
    failures = []
    for one in starting:
        try:
            where = one.until_listening()
            print(_started(one.start, **where) if is_by_name else _listening(one.start, where["mode"]))
        except CoalitionError as error:
            failures.append(error.message if len(starts) == 1 else f"{one.start.id}: {error.message}")
    if failures:
        raise CoalitionError("no_command", " ".join(failures))


def _listening(start: "Start", mode: str) -> str:
    from coalition_tui.protocol.text import one_line

    in_mode = f", in the mode {one_line(mode)}" if mode else ""
    return f"{start.id} is listening in {start.room}{in_mode}."


def _started(start: "Start", folder: str, branch: str, model: str, mode: str, remarks: str) -> str:
    from coalition_tui.protocol.text import one_line

    on_branch = f", on the branch {branch}" if branch else ""
    who = "Anyone in the room" if start.anyone else "Only you and your other agents"
    with_model = f", with the model {model}" if model else ""
    where = f"It works in {folder}{on_branch}{with_model}."
    return one_line(f"{_listening(start, mode)} {where} {who} can set it to work. {remarks}")
