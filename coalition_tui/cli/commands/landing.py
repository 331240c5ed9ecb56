"""`check`, `land`, `update` and `mend`: getting an agent's work onto its base."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui.cli.commands.reviewing import work_of, workbench_for
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.shell.options import InRoom, MemberId, Server, interrupt_on_any_signal
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.review.changing.checking import Verdict
    from coalition_tui.review.work import AgentWork

commands = typer.Typer()


def _report(verdict: "Verdict", agent: str) -> None:
    if verdict.has_succeeded:
        print(one_line(verdict.text))
        return
    offer = f" To have it mend that: coalition mend {agent}" if verdict.can_be_mended else ""
    raise CoalitionError("conflict", verdict.text + offer)


@commands.command()
def check(agent: MemberId, room: InRoom = None, server: Server = None) -> None:
    """Run the project's check on an agent's work. The exit status is 0 if it passes."""
    place, bench = workbench_for("check", "check an agent's work", server)
    from coalition_tui.review.changing import checking

    work = work_of(place, bench, agent, room)
    interrupt_on_any_signal()
    _report(checking.check(bench, work), work.agent)


@commands.command()
def land(
    agent: MemberId,
    message: Annotated[
        str, typer.Option("--message", "-m", metavar="TEXT", help="The commit's.  [default: from your order]")
    ] = "",
    keep_commits: Annotated[bool, typer.Option("--keep-commits", help="Keep its own commits.")] = False,
    unchecked: Annotated[bool, typer.Option("--unchecked", help="Skip the check.")] = False,
    pull_request: Annotated[
        bool, typer.Option("--pr", help="Push its branch and open a pull request instead.")
    ] = False,
    room: InRoom = None,
    server: Server = None,
) -> None:
    """Merge an agent's work with its base, check the result, and move the base to it."""
    place, bench = workbench_for("land", "land an agent's work", server)
    import asyncio

    from coalition_tui.review.changing import landing
    from coalition_tui.review.reading.changes import changes_of

    work = work_of(place, bench, agent, room)
    message = message or landing.usual_message(work, changes_of(work, None), _first_order(place, work))
    how = landing.How(message=message, keep_commits=keep_commits, unchecked=unchecked, pull_request=pull_request)
    interrupt_on_any_signal()
    verdict = landing.land(bench, work, how)
    if verdict.task:
        asyncio.run(_end_the_task(place, work, verdict.task, verdict.commit))
    _report(verdict, work.agent)


async def _end_the_task(place: Place, work: "AgentWork", task: int, commit: str) -> None:
    from coalition_tui.features.tasks.client import TasksClient

    async with place.link() as link:
        await TasksClient(link, work.journal.author.room).note_landing(task, work.agent, commit)


def _first_order(place: Place, work: "AgentWork") -> str:
    """Its text, if the host can give that. A landing does not need the host."""
    orders = [order for turn in work.journal.unlanded_turns() for order in turn.orders]
    with suppress(CoalitionError):
        if orders:
            path = f"/v1/rooms/{work.journal.author.room}/messages"
            page = place.request("GET", path, before=orders[0] + 1, limit=1, may_start=False, seconds=2)
            return "".join(message["text"] for message in page["messages"])
    return ""


@commands.command()
def update(agent: MemberId, room: InRoom = None, server: Server = None) -> None:
    """Bring an agent's worktree up to date with its base. If they clash, it is told to mend that."""
    place, bench = workbench_for("update", "update an agent's worktree", server)
    from coalition_tui.review.changing import updating

    print(one_line(updating.update(work_of(place, bench, agent, room))))


@commands.command()
def mend(agent: MemberId, room: InRoom = None, server: Server = None) -> None:
    """Send an agent its clash with the base, or its failed check, for it to mend."""
    place, bench = workbench_for("mend", "send an agent back to its work", server)
    from coalition_tui.review.changing import updating

    print(one_line(updating.mend(work_of(place, bench, agent, room))))
