"""Hosts on a PostgreSQL server that shares their two cores."""

import asyncio
import json
from contextlib import ExitStack, closing

from benchmarks import rig
from benchmarks.rig import Figure, Wire, typical
from tests.support.system import Postgres

AGENTS = 500
WAIT_SECONDS = 45
SENDERS = 32


async def _idle_cpu(*arguments):
    """Agents that do nothing but wait, and wait again, with their first waits spread out."""

    async def idle(wire, first_wait):
        cursor = json.loads(await wire.tool("read_messages", wait_s=first_wait))["cursor"]
        while True:
            await wire.tool("read_messages", cursor=cursor, wait_s=WAIT_SECONDS)

    with rig.machine() as machine:
        process = await machine.serve(*arguments)
        owner = await machine.owner()
        rooms = [await owner.new_room("one"), await owner.new_room("two")]
        agents = [await rooms[n % 2].add(f"agent-{n}") for n in range(AGENTS)]
        wires = [await Wire.to(owner.url, agent.token, agent.room) for agent in agents]
        idling = asyncio.gather(*(idle(wire, 5 + n * WAIT_SECONDS / AGENTS) for n, wire in enumerate(wires)))
        await asyncio.sleep(5)
        before = rig.cpu_ms(process.pid)
        await asyncio.wait([idling], timeout=2 * WAIT_SECONDS)
        assert not idling.done(), idling.result()
        used = rig.cpu_ms(process.pid) - before
        idling.cancel()
        await asyncio.gather(idling, return_exceptions=True)
    return used / (2 * WAIT_SECONDS)


async def idle():
    with closing(Postgres()) as server:
        both = await asyncio.gather(_idle_cpu("--database", server.new_database()), _idle_cpu())
    yield Figure(f"Host CPU with {AGENTS} idle agents, PostgreSQL against SQLite", *both, "ms a second", 2)


async def hosts():
    with closing(Postgres()) as server, ExitStack() as stack:
        database = server.new_database()
        machines = [stack.enter_context(rig.machine()) for _ in range(2)]
        for machine in machines:
            await machine.serve("--database", database)
        urls = [machine.host_file().url for machine in machines]
        owner = await machines[0].owner()
        rooms = [await owner.new_room(name) for name in ("one", "two")]
        for room in rooms:
            await room.settings(loop_guard=0)
        agents = [await rooms[n % 2].add(f"agent-{n}") for n in range(SENDERS)]

        async def wires(host_of):
            return [await Wire.to(urls[host_of(n)], agent.token, agent.room) for n, agent in enumerate(agents)]

        ways = [await wires(lambda n: 0), await wires(lambda n: n % 2), await wires(lambda n: n // 2 % 2)]
        one, apart, mixed = zip(
            *[[await rig.rate_of([wire.post for wire in way]) for way in ways] for _ in range(7)], strict=True
        )
    name = "Messages on PostgreSQL, two hosts against one"
    yield Figure(f"{name}, a room on each", *typical(zip(apart, one, strict=True)), "a second", None)
    yield Figure(f"{name}, both rooms on both", *typical(zip(mixed, one, strict=True)), "a second", None)
