"""Putting a runner together and keeping it going, in the foreground or the background."""

import asyncio
import os
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from coalition_tui.client.endpoints import HomeHost
from coalition_tui.client.host import HostClient
from coalition_tui.client.link import Link
from coalition_tui.local.home import Home
from coalition_tui.local.unix_socket import RUNNER_VARIABLE
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.reports import Control
from coalition_tui.protocol.work import Teammate, Waiting
from coalition_tui.runner import runner_socket
from coalition_tui.runner.at_terminal import put_requests
from coalition_tui.runner.attendance import Policy
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.kinds import KINDS, RoomTools, kind_run_by
from coalition_tui.runner.line import Line
from coalition_tui.runner.loose_json import Json
from coalition_tui.runner.one_shot import OneShot
from coalition_tui.runner.orphans import reaper
from coalition_tui.runner.processes import agents_variables, environment_without_token
from coalition_tui.runner.program import Program
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.recipes import bridge_command
from coalition_tui.runner.remembered import Conversation
from coalition_tui.runner.reporter import Reporter, is_own_host
from coalition_tui.runner.runner import Runner
from coalition_tui.tasks import until_one_ends


@dataclass(frozen=True)
class Plan:
    agent: str
    room: str
    command: list[str]
    policy: Policy
    folder: Path
    speaks_acp: bool = True
    trust_host: bool = False
    kind: str | None = None
    project: Path | None = None
    """For an agent in a worktree, the folder that its operator named."""
    branch: str = ""
    conversation: Conversation = field(default_factory=Conversation)


async def journal_for(link: Link, home: Home, agent: str, room: str) -> Journal:
    host = parse_id((await HostClient(link).info()).id)
    return Journal(home.run / "runners" / host / room / agent)


async def keep_running(
    link: Link, home: Home, plan: Plan, say: Callable[[str], None], on_listening: Callable[[Progress], None]
) -> None:
    """Until a signal ends it. `link` is the agent's."""
    line = Line(link, plan.agent, plan.room)
    reporter = Reporter(link, plan.room, host_is_trusted=plan.trust_host or await is_own_host(link, home))
    progress = Progress(reporter, plan.agent, plan.room, line.runner, say)
    journal = await journal_for(link, home, plan.agent, plan.room)
    reaper.adopt_orphans()
    with runner_socket.this_runner(plan.agent, plan.room, link.endpoint.name, root=os.getpid()) as me:
        program = await _program(link, home, plan, journal, progress, me.socket)
        runner = Runner(line, program, journal, progress, plan.policy)

        async def serve(request: Json) -> Json:
            return await serve_operator(request, link, line, progress, runner.obey)

        async with runner_socket.listening(home, me, serve):
            await _until_a_signal(until_one_ends(runner.listen(lambda: on_listening(progress)), put_requests(progress)))


async def _until_a_signal(work: Coroutine[object, object, None]) -> None:
    listening = asyncio.create_task(work)
    for name in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(name, _end_once, listening)
    with suppress(asyncio.CancelledError):
        await listening
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


def _end_once(listening: asyncio.Task[None]) -> None:
    """A second cancel would cut short the ending of the agent's processes."""
    if not listening.cancelling():
        listening.cancel()


async def serve_operator(
    request: Json, link: Link, line: Line, progress: Progress, obey: Callable[[Control], asyncio.Future[str] | None]
) -> Json:
    """The answers that every kind of runner gives on its socket."""
    match request.get("about"):
        case "control":
            answer = obey(Control(**request["control"] | {"turn": progress.turn}))
            return {"answer": await answer if answer and request.get("wait") else None}
        case "address":
            return asdict(await link.address(may_start=False, anew=True))
        case "requests":
            return {"requests": [one.wire() for one in progress.requests]}
        case "state":
            waiting = [Waiting.of(one) for one in progress.requests]
            work = progress.shown_work
            return Teammate(id=line.agent, room=line.room_id, work=work, setup=progress.setup, requests=waiting).wire()
    raise CoalitionError("not_found", "This runner is of another version. Start the agent again.")


async def _program(link: Link, home: Home, plan: Plan, journal: Journal, progress: Progress, socket: str) -> Program:
    at_home = isinstance(link.endpoint, HomeHost)
    environment = environment_without_token()
    environment |= agents_variables(await link.address(), plan.agent, plan.room, on_home_host=at_home)
    environment[RUNNER_VARIABLE] = socket
    kind = KINDS.get(plan.kind or "") or kind_run_by(plan.command)
    name = kind.name if kind else Path(plan.command[0]).name[:64]
    progress.describe(kind=name, folder=str(plan.folder), branch=plan.branch)
    if not plan.speaks_acp:
        return OneShot(plan.command, environment, journal, progress)
    from coalition_tui.runner.acp.agent import AcpAgent
    from coalition_tui.runner.vendors.launch import Launch, off_limits

    tools = RoomTools(bridge_command(home, plan.agent))
    denied = off_limits(home, plan.folder)
    launch = Launch(
        plan.command, environment, plan.folder, plan.project or plan.folder, tools, denied, Path(socket).parent
    )
    return AcpAgent(launch, kind, plan.conversation, journal, progress)
