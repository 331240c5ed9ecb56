"""The example agents' process. It reads its cast from standard input, and ends when that closes."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from coalition_tui.client.address import Address
from coalition_tui.client.endpoints import Server
from coalition_tui.client.link import Link
from coalition_tui.demo import JOBS, project
from coalition_tui.demo.example_agent import RESTING, ExampleAgent, greeting
from coalition_tui.demo.hands import Hands
from coalition_tui.demo.mcp_link import mcp_client
from coalition_tui.runner.attendance import Policy
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.line import Line
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.reporter import Reporter
from coalition_tui.runner.runner import Runner
from coalition_tui.tasks import until_one_ends


async def run_agent(job: str, ids: dict[str, str], room: str, address: Address, scratch: Path) -> None:
    link = Link(Server(address))
    async with mcp_client(address) as tools:
        line = Line(link, ids[job], room)
        # Any host may be trusted with agents that can only do these few things to a scratch folder.
        progress = Progress(Reporter(link, room, host_is_trusted=True), ids[job], room, line.runner, lambda text: None)
        progress.describe(kind="rule-driven example", folder=str(scratch / "shop"), mode="asks first")
        journal = Journal(scratch / job)
        agent = ExampleAgent(job, room, tools, Hands(scratch / "shop", journal, progress))
        if job == JOBS[0]:
            await agent.call("send_message", text=greeting(**ids), key="hello")
        policy = Policy(anyone_wakes=True, anyone_steers=True, resting_status=RESTING)
        await Runner(line, agent, journal, progress, policy).listen(lambda: None)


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
