"""`agents` and `end`: the coding agents that run in the background."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.runner.vendors.registry import VENDORS, installed_vendors
from coalition_tui.shell.options import AsJson, InRoom, Server, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.protocol.work import Setup, Work
    from coalition_tui.runner.remembered import Remembered

commands = typer.Typer()
AnyId = Annotated[str | None, typer.Argument(metavar="[ID]", help="The agent's id.")]


class _Row(NamedTuple):
    """One agent in the list. One that is only traced has no `work`."""

    id: str
    room: str
    tokens: int
    work: "Work | None" = None
    setup: "Setup | None" = None

    def wire(self) -> dict[str, Any]:
        setup = self.setup.wire() if self.setup else {}
        known = {name: setup.get(name) or None for name in ("model", "mode", "branch", "context", "cost")}
        own = {"id": self.id, "room": self.room, "state": self.work and self.work.state, "tokens": self.tokens}
        return own | {"dir": setup.get("folder")} | known

    def text(self) -> str:
        from coalition_tui.room.work_words import setup_words

        state = self.work.state.replace("blocked", "needs you") if self.work else "traced"
        about = [one_line(self.setup.folder) if self.setup else "", *setup_words(self.setup)]
        if self.work and self.work.commands:
            about.append(f"{plural(self.work.commands, 'command')} running")
        tokens = f"{self.tokens:,} tokens"
        return f"{self.id:<16} {self.room:<16} {state:<9} {tokens:>18}  {' · '.join(filter(None, about))}"


async def _rows(place: Place, remembered: "Remembered") -> list[_Row]:
    from coalition_tui.protocol.work import Setup, Work

    async with place.operator() as operator:
        team = await operator.team()
        traced = {(one.id, one.room): one.tokens for one in await operator.traced_agents()}
    starts = {(start.id, start.room): start for start in remembered.all()}
    rows = []
    for mate in team:
        tokens = mate.work.tokens + traced.pop((mate.id, mate.room), 0)
        if mate.work.state != "stopped" or (mate.id, mate.room) in starts:
            rows.append(_Row(mate.id, mate.room, tokens, mate.work, mate.setup))
    rows += [_Row(agent, room, tokens) for (agent, room), tokens in traced.items()]
    listed = {(row.id, row.room) for row in rows}
    for key, start in starts.items():
        if key not in listed:
            rows.append(_Row(start.id, start.room, 0, Work(state="stopped"), Setup(folder=start.folder)))
    return rows


@commands.command()
def agents(as_json: AsJson = False, server: Server = None) -> None:
    """List your agents: their rooms, states, tokens, folders, models, contexts and costs."""
    import asyncio

    place = Place.find(server=server).as_person("list their agents")
    if place.ssh:
        place.run_on_the_far_machine("agents")
    remembered = place.remembered()
    rows = asyncio.run(_rows(place, remembered))
    if as_json:
        team = [(start.id, start.room) for start in remembered.team()]
        listed = [row.wire() | {"remembered": (row.id, row.room) in team} for row in rows]
        print_json({"agents": listed, "remembered": [agent for agent, _ in team], "installed": installed_vendors()})
        return
    for row in rows:
        print(row.text())
    if not rows:
        note(f"You have no agent yet. Start one with: coalition start {'|'.join(VENDORS)}")


@commands.command()
def end(
    agent: AnyId = None,
    every: Annotated[bool, typer.Option("--all", help="All of your agents on this machine.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Also take it out of its room, and forget it.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Also forget it, and remove its worktree and branch, if no work is lost.")
    ] = False,
    room: InRoom = None,
    server: Server = None,
) -> None:
    """End an agent's process. Without --remove its files, worktree and branch stay."""
    place = Place.find(server=server).as_person("end an agent")
    if place.ssh:
        place.run_on_the_far_machine("end")
    import asyncio

    from coalition_tui.connection.room import room_path
    from coalition_tui.local import local_runners
    from coalition_tui.runner import background
    from coalition_tui.runner.process.crash_record import end_leftovers

    if bool(agent) == every:
        raise CoalitionError("usage", "Give an agent's id, or --all.")
    running = {(runner.agent, runner.room): runner for runner in local_runners.runners(place.home, place.host_name)}
    meant = _meant_by_end(place, agent, room, running)
    removals = {key: _removal_of(place, *key) for key in meant if remove}
    forget = forget or remove
    background.end([runner for key, runner in running.items() if key in meant])
    for one, its_room in meant:
        asyncio.run(end_leftovers(place.home, one, its_room))
        if removal := removals.get((one, its_room)):
            print(one_line(removal()))
        if forget:
            _forget(place, one, its_room)
            with suppress(CoalitionError):  # It may have left already, and ending needs no host.
                place.request("DELETE", f"{room_path(its_room)}/members/{one}", seconds=5)
        has_namesakes = len([key for key in meant if key[0] == one]) > 1
        name = f"{one} in {its_room}" if has_namesakes else one
        outcome = "has ended" if (one, its_room) in running else "was not running"
        print(f"{name} {outcome}{', and is forgotten' if forget else ''}.")


def _removal_of(place: Place, agent: str, room: str) -> Callable[[], str] | None:
    """What removes its worktree. None if that is gone already. It raises if work would be lost."""
    from coalition_tui.cli.commands.reviewing import work_of
    from coalition_tui.review.changing import removing
    from coalition_tui.review.workbench import Workbench

    bench = Workbench(place.home, place.host_name)
    if not Path(bench.journal_of(agent, room).author.folder).exists():
        return None
    work = work_of(place, bench, agent, room)
    removing.require_nothing_to_lose(bench, work)
    return partial(removing.remove, bench, work)


def _meant_by_end(
    place: Place, agent: str | None, room: str | None, running: Collection[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Each as its id and its room."""
    from coalition_tui.protocol.ids import parse_id
    from coalition_tui.review.journal import Journal

    remembered = place.remembered()
    known = {*running, *((one, its_room) for one in remembered.ids() for its_room in remembered.rooms_of(one))}
    if agent is None:
        return sorted(key for key in known if room in (None, key[1]))
    agent = parse_id(agent.removeprefix("@"))
    room = place.room_meant(agent, room)
    wrapped = {(one.author.agent, one.author.room) for one in Journal.all_of(place.home, place.host_name)}
    fitting = {key for key in known | wrapped if key[0] == agent and room in (None, key[1])}
    meant = sorted(fitting & known or fitting)
    if not meant:
        hint = did_you_mean(agent, {one for one, _ in known} - {agent})
        raise CoalitionError("member_not_found", f"No agent {quoted(agent)} was started on this machine.{hint}")
    rooms = [its_room for _, its_room in meant]
    if len(rooms) > 1 and any(map(place.projects().in_room, rooms)):
        raise CoalitionError("ambiguous", f"There is a {agent} in {' and '.join(rooms)}. Name one with --room.")
    return meant


def _forget(place: Place, agent: str, room: str) -> None:
    from coalition_tui.review import keeping
    from coalition_tui.review.journal import Journal
    from coalition_tui.runner.process.crash_record import CrashRecord

    place.remembered().forget(agent, room)
    for folder, record in CrashRecord.all_of(place.home, agent).items():
        if folder.parent.name == room:
            record.forget_words()
    for journal in Journal.all_of(place.home, place.host_name):
        if (journal.author.agent, journal.author.room) == (agent, room):
            journal.forget()
            keeping.tidy(place.home)
