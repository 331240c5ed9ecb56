"""Putting a runner together and keeping it going, in the foreground or the background."""

import asyncio
import os
import shlex
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from coalition_tui.bridge.client_side import pipe_command
from coalition_tui.connection.host import HostClient
from coalition_tui.connection.link import Link
from coalition_tui.connection.reporter import is_own_host
from coalition_tui.local.async_socket import socket_folder
from coalition_tui.local.home import Home
from coalition_tui.local.local_runners import LocalRunner, announced, own_announcement
from coalition_tui.local.unix_socket import RUNNER_VARIABLE
from coalition_tui.protocol.ids import parse_id
from coalition_tui.review.journal import Author
from coalition_tui.review.recorder import TurnRecorder
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.drivers.driver import Driver
from coalition_tui.runner.drivers.launch import Launch, off_limits
from coalition_tui.runner.drivers.plain_command import PlainCommand
from coalition_tui.runner.drivers.room_tools import RoomTools
from coalition_tui.runner.operator_requests import serve_operator
from coalition_tui.runner.process import runner_socket
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.process.environment import agents_variables, environment_without_token
from coalition_tui.runner.process.orphans import reaper
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.runner.room.host_connection import HostConnection
from coalition_tui.runner.room.policy import Policy
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.runner import Companion, Runner
from coalition_tui.runner.terminal_requests import put_requests
from coalition_tui.runner.vendors.registry import VENDORS, vendor_called, vendor_run_by
from coalition_tui.tasks import until_one_ends

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect


@dataclass(frozen=True)
class Plan:
    """What a runner is to run, and where."""

    agent: str
    room: str
    command: list[str]
    policy: Policy
    folder: Path
    speaks_acp: bool = True
    trust_host: bool = False
    vendor: str | None = None
    project: Path | None = None
    """For an agent in a worktree, the folder that its operator named."""
    branch: str = ""
    conversation: Conversation = field(default_factory=Conversation)
    sign_in: str | None = None
    started_with: str = ""
    """The `token_digest` of its starter's `token` setting."""


async def crash_record_for(link: Link, home: Home, agent: str, room: str) -> CrashRecord:
    return CrashRecord.of(home, parse_id((await HostClient(link).info()).id), room, agent)


def recorder_for(link: Link, home: Home, agent: str, room: str, folder: str, started_with: str) -> TurnRecorder:
    author = Author(agent=agent, room=room, host=link.endpoint.name, folder=folder, started_with=started_with)
    return TurnRecorder(home, author)


Accompany = Callable[[Runner, Link, Home], list[Companion]]
"""Gives the features' parts for a runner."""


async def keep_running(
    link: Link,
    home: Home,
    plan: Plan,
    accompany: Accompany,
    say: Callable[[str], None],
    on_listening: Callable[[AgentState], None],
) -> None:
    """Until a signal ends it. `link` is the agent's."""
    is_trusted = plan.trust_host or await is_own_host(link, home)
    recorder = None
    if plan.speaks_acp:
        recorder = recorder_for(link, home, plan.agent, plan.room, str(plan.folder), plan.started_with)
    connection = HostConnection(link, plan.agent, plan.room)
    session = RoomSession(connection, plan.policy, say, host_is_trusted=is_trusted, recorder=recorder)
    record = await crash_record_for(link, home, plan.agent, plan.room)
    reaper.adopt_orphans()
    with socket_folder() as scratch:
        me = LocalRunner(
            agent=plan.agent,
            room=plan.room,
            host=link.endpoint.name,
            pid=os.getpid(),
            file=str(own_announcement(home)),
            socket=str(scratch / "runner"),
            root=os.getpid(),
            started_with=plan.started_with,
        )
        environment = environment_without_token() | agents_variables(link.endpoint, plan.agent, plan.room)
        environment[RUNNER_VARIABLE] = me.socket
        runner = Runner(session, _driver(home, plan, session, record, environment, scratch), record)
        runner.companions = accompany(runner, link, home)
        async with runner_socket.listening(home, me, partial(serve_operator, link=link, runner=runner)):
            with announced(me):
                listening = runner.listen(lambda: on_listening(session.state))
                await _until_a_signal(until_one_ends(listening, put_requests(session.state)))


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


def _driver(
    home: Home, plan: Plan, session: RoomSession, record: CrashRecord, environment: dict[str, str], scratch: Path
) -> Driver:
    vendor = VENDORS.get(plan.vendor or "") or vendor_run_by(plan.command)
    name = vendor.name if vendor else Path(plan.command[0]).name[:64]
    session.state.describe(kind=name, folder=str(plan.folder), branch=plan.branch)
    if not plan.speaks_acp:
        return PlainCommand(session, record, plan.command, environment)

    from coalition_tui.runner.drivers.acp.driver import AcpDriver

    tools = RoomTools(pipe_command(environment[RUNNER_VARIABLE]))
    project = plan.project or plan.folder
    way_to_start = [
        shlex.join(["coalition", "start", plan.agent, "--room", plan.room, "--dir", str(project)]),
        shlex.join(["--", *plan.command]),
    ]
    denied = off_limits(home, plan.folder)
    launch = Launch(plan.command, environment, plan.folder, project, tools, denied, scratch, way_to_start, plan.sign_in)
    dialect = vendor.acp_dialect() if vendor else None
    return AcpDriver(session, record, launch, plan.conversation, dialect, _dialect_called)


def _dialect_called(name: str) -> "AcpDialect | None":
    if vendor := vendor_called(name):
        return vendor.acp_dialect()
    return None
