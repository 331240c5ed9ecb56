"""What long jobs and crowds in one room cost everyone else."""

import asyncio
import json
import math
import sqlite3
from contextlib import closing

from benchmarks import filling, rig
from benchmarks.rig import Figure, Wire, percentile, timed, typical

OTHER = "/v1/rooms/other/messages"
CROWD = 499


async def _while(job, pause, *requests):
    """The times of these requests, made in turn until the job has ended.

    One that stalls also stands for those that would have been made meanwhile, or a long stall would count only once.
    """
    running = asyncio.ensure_future(job)
    times = []
    while not running.done():
        for request in requests:
            ms = await timed(request())
            times += [ms - late for late in range(0, math.ceil(ms), round(pause * 1000))]
        await asyncio.wait([running], timeout=pause)
    await running
    return times


async def _other_room(owner):
    """A post and a read there."""
    await owner.new_room("other")
    wire = await Wire.to(owner.url, owner.token)
    return lambda: wire.ask(OTHER, {"text": "Meanwhile, in another room."}), lambda: wire.ask(OTHER)


async def deletes():
    with rig.machine() as machine:
        await filling.fill(machine, 90_000, words=100)
        await machine.serve()
        owner = await machine.owner()
        post, _ = await _other_room(owner)
        wire = await Wire.to(owner.url, owner.token)
        spans = []

        async def delete():
            seq = json.loads(await wire.say("The key is zqxsecretword."))["seq"]
            spans.append(await timed(wire.ask(f"/v1/rooms/lobby/messages/{seq}", method="DELETE")))

        for _ in range(9):
            await _while(delete(), 0.2, post)
            await delete()
            assert _is_erased(machine)
        rounds = zip(spans[::2], spans[1::2], strict=True)
        yield Figure("A delete among 30,000, with 5 posts a second in another room", *typical(rounds), "ms", 2)

        async def delete_and_linger():
            await delete()
            await asyncio.sleep(2)

        idle = await _while(asyncio.sleep(4), 0.01, post)
        with closing(sqlite3.connect(machine.home / "coalition.db", isolation_level=None)) as outsider:
            outsider.executescript("BEGIN; SELECT count(*) FROM events")
            busy = await _while(delete_and_linger(), 0.01, post)
        name = "Another writer during a delete, with an outside reader open, p99"
        yield Figure(name, percentile(busy, 0.99), percentile(idle, 0.99), "ms", 20)
        await rig.until(lambda: _is_erased(machine))


def _is_erased(machine):
    return not any(b"zqxsecretword" in path.read_bytes() for path in machine.home.glob("coalition.db*"))


async def imports():
    with rig.machine() as machine:
        await filling.fill(machine, 100_000)
        await machine.serve()
        export = machine.home.with_name("lobby.jsonl")
        export.write_text((await machine.run("export", "lobby", "--format", "jsonl")).out)
        requests = await _other_room(await machine.owner())

        async def run_import():
            done = await machine.run("import", export)
            assert done.status == 0, done.err

        idle = await _while(asyncio.sleep(5), 0.01, *requests)
        busy = await _while(run_import(), 0.01, *requests)
    name = "Another room during an import of 100,000 events"
    yield Figure(f"{name}, p99", percentile(busy, 0.99), percentile(idle, 0.99), "ms", 20)
    yield Figure(f"{name}, the slowest", max(busy), max(idle), "ms", None)


async def _stop_reaches_all(owner, agents, *, with_acks):
    """Each agent acks and then waits, as they do in life. The time is from the person's word until all have it."""
    person = await Wire.to(owner.url, owner.token)
    order = json.loads(await person.say("Begin."))["seq"]

    async def read(wire, cursor=None, wait_s=0):
        return json.loads(await wire.tool("read_messages", cursor=cursor, wait_s=wait_s))

    async def hear_stop(wire, cursor):
        if with_acks:
            await wire.tool("react", message=order, reaction="ack")
        assert (await read(wire, cursor, 50))["messages"][-1]["text"] == "stop"

    async def caught_up(wire):
        return (await read(wire, (await read(wire))["cursor"]))["cursor"]

    cursors = await asyncio.gather(*(caught_up(wire) for wire in agents))
    hearing = asyncio.gather(*(hear_stop(wire, cursor) for wire, cursor in zip(agents, cursors, strict=True)))
    await rig.all_connected(person, len(agents))
    return await timed(asyncio.gather(person.say("stop"), hearing))


async def acks():
    async with rig.host() as (_, owner):
        tokens = [(await owner.add(f"agent-{n}")).token for n in range(CROWD)]
        agents = [await Wire.to(owner.url, token) for token in tokens]
        rounds = [[await _stop_reaches_all(owner, agents, with_acks=ack) for ack in (True, False)] for _ in range(5)]
    yield Figure(f'"stop" reaches {CROWD} waiting agents that have each acked', *typical(rounds), "ms", 2)
