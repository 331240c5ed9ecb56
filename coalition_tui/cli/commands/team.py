"""`start`, `agents` and `end`: the coding agents that run in the background."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.runner.vendors.registry import VENDORS, installed_vendors, vendor_named, vendor_run_by
from coalition_tui.shell.options import Anyone, AsJson, Server, TrustHost, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.runner.remembered import Remembered, Start

commands = typer.Typer()
AnyId = Annotated[str | None, typer.Argument(metavar="[ID]", help="The agent's id.")]


@commands.command()
def start(
    agent: AnyId = None,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Any ACP agent.")] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="|".join(VENDORS), help="Not needed if the id is one of these.")
    ] = None,
    room: Annotated[str | None, typer.Option(metavar="ROOM", help="The room to put it in.  [default: lobby]")] = None,
    folder: Annotated[str | None, typer.Option("--dir", metavar="DIR", help="Where it works.  [default: here]")] = None,
    worktree: Annotated[bool, typer.Option("--worktree", help="Give it a git worktree and branch of its own.")] = False,
    mode: Annotated[str | None, typer.Option(metavar="MODE", help="One of the agent's own permission modes.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Begin a new conversation.")] = False,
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
        "fresh": fresh,
        "anyone": anyone,
        "trust_host": trust_host,
        "timeout": timeout,
    }
    given = {name: value for name, value in chosen.items() if value}
    remembered = _remembered(place)
    if agent or kind:
        starts = [_one_start(remembered, parse_member_id(agent or kind or ""), given)]
    elif given:
        raise CoalitionError("usage", f"Give the agent's id with those options, as in: coalition start {_example()}")
    else:
        starts = _whole_team(remembered)
    _start_all(place, remembered, starts, is_by_name=bool(agent or kind))


def _example() -> str:
    return [*installed_vendors(), *VENDORS][0]


def _findable_from_anywhere(program: str) -> str:
    if "/" in program:
        return str(Path(program).absolute())
    return program


def _remembered(place: Place) -> "Remembered":
    from coalition_tui.runner.remembered import Remembered

    return Remembered(place.home, place.host_name)


def _one_start(remembered: "Remembered", agent: str, given: dict[str, Any]) -> "Start":
    """With no choices it is the agent as it was. With any, `--anyone` and `--trust-host` must be given again."""
    from coalition_tui.runner.remembered import Start

    earlier = remembered.find(agent)
    if earlier and given.keys() <= {"room", "fresh"}:
        return earlier.replace(**given, was_removed=False)
    known: dict[str, Any] = {"room": "lobby", "folder": str(Path.cwd())}
    if earlier:
        known = earlier.model_dump(include={"room", "folder", "worktree"})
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
    if earlier and start.mode is None and _program_of(start) == _program_of(earlier):
        return start.replace(mode=earlier.mode)
    return start


def _program_of(start: "Start") -> object:
    """A mode means something only to the program whose mode it is."""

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


def _started(start: "Start", folder: str, branch: str, mode: str, remarks: str) -> str:
    from coalition_tui.protocol.text import one_line

    on_branch = f", on the branch {branch}" if branch else ""
    who = "Anyone in the room" if start.anyone else "Only you and your other agents"
    return one_line(f"{_listening(start, mode)} It works in {folder}{on_branch}. {who} can set it to work. {remarks}")


@commands.command()
def agents(as_json: AsJson = False, server: Server = None) -> None:
    """List your agents: their rooms, states, folders and tokens."""
    import asyncio

    from coalition_tui.protocol.text import one_line

    place = Place.find(server=server).as_person("list their agents")
    if place.ssh:
        place.run_on_the_far_machine("agents")

    async def read() -> list[dict[str, Any]]:
        async with place.operator() as operator:
            team = await operator.team()
            traced = {(one.id, one.room): one.tokens for one in await operator.traced_agents()}
        rows: list[dict[str, Any]] = [
            {"id": mate.id, "room": mate.room, "state": mate.work.state}
            | {"tokens": mate.work.tokens + traced.pop((mate.id, mate.room), 0)}
            | {"dir": mate.setup.folder if mate.setup else None}
            for mate in team
        ]
        return rows + [
            {"id": agent, "room": room, "state": None, "tokens": tokens, "dir": None}
            for (agent, room), tokens in traced.items()
        ]

    remembered = _remembered(place)
    starts = {start.id: start for agent in remembered.ids() if (start := remembered.find(agent))}
    rows = [row for row in asyncio.run(read()) if row["state"] != "stopped" or row["id"] in starts]
    listed = {row["id"] for row in rows}
    for start in starts.values():
        if start.id not in listed:
            rows.append({"id": start.id, "room": start.room, "state": "stopped", "tokens": 0, "dir": start.folder})
    if as_json:
        team = [start.id for start in remembered.team()]
        print_json({"agents": rows, "remembered": team, "installed": installed_vendors()})
        return
    for row in rows:
        tokens = f"{row['tokens']:,} tokens"
        state = {None: "traced", "blocked": "needs you"}.get(row["state"], row["state"])
        print(f"{row['id']:<16} {row['room']:<16} {state:<9} {tokens:>18}  {one_line(row['dir'] or '')}")
    if not rows:
        note(f"You have no agent yet. Start one with: coalition start {'|'.join(VENDORS)}")


@commands.command()
def end(
    agent: AnyId = None,
    every: Annotated[bool, typer.Option("--all", help="All of your agents on this machine.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Also drop what is remembered of it.")] = False,
    server: Server = None,
) -> None:
    """End an agent's process. Its files, worktree and branch stay."""
    place = Place.find(server=server).as_person("end an agent")
    if place.ssh:
        place.run_on_the_far_machine("end")
    import asyncio

    from coalition_tui.local import local_runners
    from coalition_tui.protocol.ids import parse_id
    from coalition_tui.runner import background
    from coalition_tui.runner.process.crash_record import CrashRecord, end_leftovers

    if bool(agent) == every:
        raise CoalitionError("usage", "Give an agent's id, or --all.")
    remembered = _remembered(place)
    running = local_runners.runners(place.home, place.host_name)
    known = sorted({*remembered.ids(), *(runner.agent for runner in running)})
    ids = [parse_id(agent.removeprefix("@"))] if agent else known
    if agent and ids[0] not in known:
        hint = did_you_mean(agent, known)
        raise CoalitionError("member_not_found", f"No agent {quoted(agent)} was started on this machine.{hint}")
    background.end([runner for runner in running if runner.agent in ids])
    for one in ids:
        asyncio.run(end_leftovers(place.home, one))
    for one in ids:
        was_running = any(runner.agent == one for runner in running)
        if forget:
            remembered.forget(one)
            for record in CrashRecord.all_of(place.home, one).values():
                record.note_words([])
        print(f"{one} {'has ended' if was_running else 'was not running'}{', and is forgotten' if forget else ''}.")
