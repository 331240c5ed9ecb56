"""The example agents' process. It reads its cast from standard input, and ends when that closes."""

import asyncio
import json
import os
import signal
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from coalition_tui.connection.address import Address
from coalition_tui.connection.endpoints import Server
from coalition_tui.connection.link import Link
from coalition_tui.demo import JOBS, project
from coalition_tui.demo.example_agent import RESTING, ExampleAgent, greeting
from coalition_tui.demo.mcp_link import mcp_client
from coalition_tui.local.async_socket import socket_folder
from coalition_tui.local.home import Home
from coalition_tui.local.local_runners import LocalRunner, announced, own_announcement
from coalition_tui.review.workbench import Workbench
from coalition_tui.runner.assembly import Accompany, recorder_for
from coalition_tui.runner.operator_requests import serve_operator
from coalition_tui.runner.process import runner_socket
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.host_connection import HostConnection
from coalition_tui.runner.room.policy import Policy
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.runner import Runner
from coalition_tui.tasks import in_a_daemon_thread, until_one_ends


@dataclass(frozen=True)
class _Cast:
    """What the three agents share."""

    bench: Workbench
    room: str
    ids: dict[str, str]
    """By job."""
    worktree: Path
    accompany: Accompany

    async def run(self, job: str, address: Address) -> None:
        """The writer has the worktree. The others only read and run what is in it."""
        link = Link(Server(address, self.bench.host))
        session = self._session_of(job, link)
        async with mcp_client(address) as tools:
            agent = ExampleAgent(session, job, tools, self.worktree)
            if job == JOBS[0]:
                await agent.call("send_message", text=greeting(**self.ids), key="hello")
            runner = Runner(session, agent, CrashRecord())
            runner.companions = self.accompany(runner, link, self.bench.home)
            await self._listen(job, link, runner)

    def _session_of(self, job: str, link: Link) -> RoomSession:
        agent = self.ids[job]
        recorder = None
        if job == JOBS[0]:
            recorder = recorder_for(link, self.bench.home, agent, self.room, str(self.worktree), "")
        policy = Policy(anyone_wakes=True, anyone_steers=True, resting_status=RESTING)
        connection = HostConnection(link, agent, self.room)
        # Any host may be trusted with agents that can only do these few things to a scratch folder.
        session = RoomSession(connection, policy, lambda _: None, host_is_trusted=True, recorder=recorder)
        session.state.describe(kind="rule-driven example", folder=str(self.worktree), mode="asks first")
        return session

    async def _listen(self, job: str, link: Link, runner: Runner) -> None:
        home = self.bench.home
        announcement = own_announcement(home).with_stem(f"{os.getpid()}-{job}")
        with socket_folder() as scratch:
            me = LocalRunner(
                agent=self.ids[job],
                room=self.room,
                host=self.bench.host,
                pid=os.getpid(),
                file=str(announcement),
                socket=str(scratch / "runner"),
                root=os.getpid(),
            )
            async with runner_socket.listening(home, me, partial(serve_operator, link=link, runner=runner)):
                with announced(me):
                    await runner.listen()


async def play(accompany: Accompany) -> None:
    given = json.loads(sys.stdin.readline())
    ids = {one["job"]: one["id"] for one in given["agents"]}
    bench = Workbench(Home(*map(Path, given["home"])), given["host"])
    is_signalled = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, is_signalled.set)
    with project.scratch_repository(bench, given["room"], ids[JOBS[0]]) as worktree:
        cast = _Cast(bench, given["room"], ids, worktree, accompany)
        running = [cast.run(one["job"], Address(**one["address"])) for one in given["agents"]]
        await until_one_ends(in_a_daemon_thread(partial(os.read, 0, 1)), is_signalled.wait(), *running)
