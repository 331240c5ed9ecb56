"""The app beside twenty agents at work, each reporting twenty calls a second and streaming text."""

import asyncio
import os
import time
from contextlib import asynccontextmanager
from statistics import median

from benchmarks import rig
from benchmarks.rig import Figure, percentile
from benchmarks.terminal import BARE, Watched, beside, typing
from coalition_tui.connection.address import Address
from coalition_tui.connection.endpoints import Server
from coalition_tui.connection.link import Link
from coalition_tui.protocol.reporting.reports import WholeCall
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.runner.room.host_connection import HostConnection
from tests.support.processes import COALITION

AGENTS = 20
CALLS_PER_SECOND = 20
OUTPUT = "tests/test_cart.py::test_total PASSED\n" * 25


@asynccontextmanager
async def _agents():
    """Each reports through the runner's own reporter, and holds its line."""
    async with rig.host() as (machine, owner):
        agents, tasks = [], []
        for number in range(AGENTS):
            agent = await owner.add(f"agent-{number}")
            link = Link(Server(Address(owner.url, agent.token)))
            line = HostConnection(link, agent.id, "lobby")
            tasks.append(asyncio.create_task(line.hold()))
            await line.is_open.wait()
            state = AgentState(line, print, host_is_trusted=True)
            tasks.append(asyncio.create_task(state.reporter.run()))
            state.begin_turn()
            agents.append(state)
        yield machine, owner, agents
        for task in tasks:
            task.cancel()


async def _work(owner, agents, seconds):
    """It fails unless the host has every call within two seconds of the last."""
    before = (await owner.view())["seq"]
    round_name = time.monotonic()

    def worker(state):
        async def step(count):
            call = {"call_id": f"{round_name} {count}", "tool": "Bash", "arguments": ["command"]}
            whole = WholeCall(title=f"pytest -q tests/test_{count}.py", arguments=f"pytest -q tests/test_{count}.py")
            state.call(**call, status="started", whole=whole)
            await asyncio.sleep(0.03)
            state.call(**call, status="done", ms=30, whole=whole.replace(result=OUTPUT))
            state.stream(f"Test {count} passes. ")
            if count // AGENTS % 10 == 0:
                state.new_paragraph()

        return step

    await rig.at_rate(AGENTS * CALLS_PER_SECOND, seconds, list(map(worker, agents)))
    await asyncio.gather(*(state.reporter.drain(2) for state in agents))
    events = (await owner.view())["seq"] - before
    assert events == 2 * AGENTS * CALLS_PER_SECOND * seconds, f"the host has only {events} events"


async def team():
    bare = median(await beside(typing, BARE, dict(os.environ), "Transcript", 15))
    async with _agents() as (machine, owner, agents):
        typed = beside(typing, [COALITION], machine.environment(), "live", 30)
        echoes, _ = await asyncio.gather(typed, _work(owner, agents, 42))
        yield Figure("Key echo p50, 20 agents at 20 calls a second", median(echoes), bare, "ms", 3)
        yield Figure("Key echo p99, 20 agents at 20 calls a second", percentile(echoes, 0.99), bare, "ms", 20)

        app = Watched([COALITION], machine.environment())
        sizes = []
        for mark in ("HALFWAY", "FINISHED"):
            shown = asyncio.create_task(asyncio.to_thread(app.read_until, mark, 900))
            await _work(owner, agents, 120)
            await owner.say(mark)
            await shown
            sizes.append(rig.megabytes(app.process.pid))
        app.close()
    yield Figure("App memory after four minutes of that, against two", sizes[1], sizes[0], "MiB", 1.05)
