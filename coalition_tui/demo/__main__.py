"""The example agents' process. It reads its cast from standard input, and ends when that closes."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from coalition_tui.connection.address import Address
from coalition_tui.connection.endpoints import Server
from coalition_tui.connection.link import Link
from coalition_tui.demo import JOBS, project
from coalition_tui.demo.example_agent import RESTING, ExampleAgent, greeting
from coalition_tui.demo.mcp_link import mcp_client
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.host_connection import HostConnection
from coalition_tui.runner.room.policy import Policy
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.runner import Runner
from coalition_tui.tasks import until_one_ends


async def run_agent(job: str, ids: dict[str, str], room: str, address: Address, scratch: Path) -> None:
    link = Link(Server(address))
    async with mcp_client(address) as tools:
        policy = Policy(anyone_wakes=True, anyone_steers=True, resting_status=RESTING)
        # Any host may be trusted with agents that can only do these few things to a scratch folder.
        session = RoomSession(HostConnection(link, ids[job], room), policy, lambda _: None, host_is_trusted=True)
        session.state.describe(kind="rule-driven example", folder=str(scratch / "shop"), mode="asks first")
        agent = ExampleAgent(session, job, tools, scratch / "shop")
        if job == JOBS[0]:
            await agent.call("send_message", text=greeting(**ids), key="hello")
        await Runner(session, agent, CrashRecord()).listen()


async def main() -> None:
    cast = json.loads(sys.stdin.readline())
    ids = {one["job"]: one["id"] for one in cast["agents"]}
    with tempfile.TemporaryDirectory(prefix="coalition-demo-") as scratch:
        project.lay_out(Path(scratch, "shop"))
        running = [
            run_agent(one["job"], ids, cast["room"], Address(**one["address"]), Path(scratch)) for one in cast["agents"]
        ]
        await until_one_ends(asyncio.to_thread(sys.stdin.read), *running)


asyncio.run(main())
