"""`agents` and `end`: the coding agents that run in the background."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.runner.vendors.registry import VENDORS, installed_vendors
from coalition_tui.shell.options import AsJson, Server, note, print_json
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
        from coalition_tui.protocol.text import one_line, plural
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
    starts = {start.id: start for agent in remembered.ids() if (start := remembered.find(agent))}
    rows = []
    for mate in team:
        tokens = mate.work.tokens + traced.pop((mate.id, mate.room), 0)
        if mate.work.state != "stopped" or mate.id in starts:
            rows.append(_Row(mate.id, mate.room, tokens, mate.work, mate.setup))
    rows += [_Row(agent, room, tokens) for (agent, room), tokens in traced.items()]
    listed = {row.id for row in rows}
    for start in starts.values():
        if start.id not in listed:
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
        team = [start.id for start in remembered.team()]
        print_json({"agents": [row.wire() for row in rows], "remembered": team, "installed": installed_vendors()})
        return
    for row in rows:
        print(row.text())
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
    remembered = place.remembered()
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
                record.forget_words()
        print(f"{one} {'has ended' if was_running else 'was not running'}{', and is forgotten' if forget else ''}.")


@commands.command(hidden=True)
def project_files(folder: str) -> None:
    """For the app under --ssh, which completes paths from this."""
    from coalition_tui.workspace.project_files import files_of

    print(json.dumps(files_of(Path(folder))))
