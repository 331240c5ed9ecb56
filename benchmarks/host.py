"""The host under load, beside bare servers on the same libraries."""

import asyncio
import time
from functools import partial
from statistics import median

from benchmarks import rig
from benchmarks.rig import TEXT, Figure, Wire, typical
from tests.support.members import Member


async def _succeed(call, tool, **arguments):
    answer = await call(tool, **arguments)
    assert "error" not in answer, f"refused: {answer}"
    return answer


async def tools():
    async with rig.host() as (machine, owner):
        bare_process, bare_url = await rig.baseline(machine, "mcp")
        agent, wire = await owner.add("agent"), await Wire.to(owner.url, owner.token)
        async with agent.mcp() as call, Member(bare_url, "none").mcp() as bare:
            cursor, trips, arrivals = (await call("read_instructions_first"))["cursor"], [], []
            for _ in range(330):
                began = time.perf_counter()
                await bare("nothing", text=TEXT)
                trips.append(time.perf_counter() - began)
                waiting = asyncio.create_task(_succeed(call, "read_messages", cursor=cursor, wait_s=30))
                while b'"connected":true' not in await wire.ask("/v1/rooms/lobby"):
                    await asyncio.sleep(0.005)
                began, sending = time.perf_counter(), asyncio.create_task(wire.say(TEXT))
                page = await waiting
                arrivals.append(time.perf_counter() - began)
                cursor, (_,), _ = page["cursor"], page["messages"], await sending
            yield Figure(
                "Steering reaches a waiting agent, p50",
                median(arrivals[30:]) * 1000,
                median(trips[30:]) * 1000,
                "ms",
                4,
            )
            host_pid, bare_pid = machine.host_file().pid, bare_process.pid
            rivals = [(host_pid, call, "send_message"), (bare_pid, bare, "nothing"), (bare_pid, bare, "store")]
            runs = [[await _cpu_for_one(*rival) for rival in rivals] for _ in range(9)]
            ours, *others = zip(*runs, strict=True)
            nothing, one_row = (typical(zip(ours, times, strict=True)) for times in others)
            yield Figure("Host CPU for one `send_message`", *nothing, "ms", None)
            yield Figure("The same, against a tool that stores one row", *one_row, "ms", 2)


async def _cpu_for_one(pid, call, tool):
    before = rig.cpu_ms(pid)
    for _ in range(400):
        await _succeed(call, tool, text=TEXT)
    return (rig.cpu_ms(pid) - before) / 400


async def throughput():
    async with rig.host() as (machine, owner):
        bare_url = (await rig.baseline(machine, "route"))[1]
        ours = [await Wire.to(owner.url, (await owner.add(f"agent-{n}")).token) for n in range(32)]
        bare = [await Wire.to(bare_url) for _ in range(32)]
        posts = [wire.post for wire in ours]
        nothings = [partial(wire.ask, "/nothing", {"text": TEXT}) for wire in bare]
        # Short rounds with the baseline in the middle, so that the machine drifts little between a figure and it.
        runs = [[await rig.rate_of(senders, seconds=1) for senders in (posts, nothings)] for _ in range(27)]
    yield Figure("Durable messages over HTTP, 32 senders", *typical(runs), "a second", None)
