"""The host under load, beside bare servers on the same libraries."""

import asyncio
import json
import re
import time
from statistics import median

from websockets.asyncio.client import connect

from benchmarks import rig
from benchmarks.rig import Figure, Wire, percentile
from tests.support.members import Member

TEXT = "I would open with the API change, and then list the smaller fixes."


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
            spent = {machine.host_file().pid: [], bare_process.pid: []}
            for _ in range(5):
                for (pid, times), (who, tool) in zip(
                    spent.items(), ((call, "send_message"), (bare, "nothing")), strict=True
                ):
                    before = rig.cpu_ms(pid)
                    for _ in range(400):
                        await _succeed(who, tool, text=TEXT)
                    times.append((rig.cpu_ms(pid) - before) / 400)
            yield Figure("Host CPU for one `send_message`", *map(median, spent.values()), "ms", 2)


async def throughput():
    async def rate(wires, path):
        async def send(wire):
            count = 0
            while time.perf_counter() < deadline:
                await wire.ask(path, {"text": TEXT})
                count += 1
            return count

        deadline = time.perf_counter() + 3
        return sum(await asyncio.gather(*map(send, wires))) / 3

    async with rig.host() as (machine, owner):
        bare_url = (await rig.baseline(machine, "route"))[1]
        ours = [await Wire.to(owner.url, (await owner.add(f"agent-{n}")).token) for n in range(32)]
        bare = [await Wire.to(bare_url) for _ in range(32)]
        runs = [(await rate(ours, "/v1/rooms/lobby/messages"), await rate(bare, "/nothing")) for _ in range(5)]
    yield Figure("Durable messages over HTTP, 32 senders", *map(median, zip(*runs, strict=True)), "a second", 0.5)


_SENT = re.compile(r"sent (\d+) at ([\d.]+)")


async def _fan_out(sockets, senders, seconds=10):
    """The p99 from sending to arriving, over every message on every stream. Each must get all, in one order."""

    async def receive(socket):
        order = []
        while len(order) < seconds * 100:
            frame, now = await socket.recv(), time.perf_counter()
            for count, at in _SENT.findall(frame):
                order.append(count)
                delays.append(now - float(at))
        return tuple(order)

    delays = []
    stamped = [lambda count, send=send: send(f"sent {count} at {time.perf_counter():.6f} {TEXT}") for send in senders]
    _, *orders = await asyncio.gather(rig.at_rate(100, seconds, stamped), *map(receive, sockets))
    assert len(set(orders)) == 1 and len(set(orders[0])) == seconds * 100
    return percentile(delays, 0.99) * 1000


async def streams():
    options = {"compression": None, "ping_interval": None}
    async with rig.host() as (machine, owner):
        bare_url = "ws" + (await rig.baseline(machine, "broadcast"))[1][4:]
        bare = [await connect(f"{bare_url}/listen", proxy=None, **options) for _ in range(200)]
        source = await connect(f"{bare_url}/send", proxy=None, **options)
        members = [await owner.add(f"reader-{n}") for n in range(21)]
        ours = [await members[n % 20].stream(**options) for n in range(200)]
        wires = [await Wire.to(owner.url, owner.token) for _ in range(8)]
        shape = {
            "seq": 1,
            "at": "2026-01-05T10:42:07.120Z",
            "type": "coalition.message",
            "author": {"id": "sam", "name": "sam", "kind": "human"},
        }

        def broadcast(text):
            return source.send(json.dumps({"events": [{**shape, "data": {"text": text}}]}))

        runs = [
            (await _fan_out(ours, [wire.say for wire in wires]), await _fan_out(bare, [broadcast])) for _ in range(3)
        ]
        yield Figure("200 streams, 100 messages a second, p99", *map(median, zip(*runs, strict=True)), "ms", 3)
        await asyncio.gather(*(socket.close() for socket in ours[20:]))
        pid, sizes, healthy = machine.host_file().pid, [], ours[:20]
        before = median([await _fan_out(healthy, [wire.say for wire in wires], 5) for _ in range(3)])
        stalled = await members[20].stream(**options)
        stalled.transport.pause_reading()
        for _ in range(2):
            for _ in range(800):  # 50 MiB, far more than any socket buffer holds.
                await wires[0].say("x " * 32_000)
                await asyncio.gather(*(_skip_to_events(socket) for socket in healthy))
            sizes.append(rig.megabytes(pid))
        after = median([await _fan_out(healthy, [wire.say for wire in wires], 5) for _ in range(3)])
        yield Figure("p99 of 20 streams with one stalled, against none", after, before, "ms", 1.5)
        yield Figure("Host memory 100 MiB behind that stream, against 50", sizes[1], sizes[0], "MiB", 1.05)


async def _skip_to_events(socket):
    while not (await socket.recv()).startswith('{"events"'):
        pass
