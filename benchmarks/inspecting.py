"""What an agent's developer waits for: a tapped call, and a search of their calls."""

import asyncio
import json
import random
import sys
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks import rig
from benchmarks.rig import Figure
from coalition_tui.protocol import limits
from tests.support.processes import COALITION
from tests.support.spans import export, tool
from tests.support.waiting import until

SERVER = [sys.executable, str(Path(__file__).parents[1] / "tests/support/lent_server.py")]
CALLS = 100
ROUNDS = 9


async def _ms_of_a_call(client):
    began = time.perf_counter()
    for _ in range(CALLS):
        await client.call_tool("work", {"path": "a.py", "words": "hello " * 50})
    return (time.perf_counter() - began) * 1000 / CALLS


async def tap():
    with rig.machine() as machine:
        await machine.serve()
        owner = await machine.owner()
        direct = StdioServerParameters(command=SERVER[0], args=SERVER[1:])
        tapped = StdioServerParameters(command=COALITION, args=["tap", "--", *SERVER], env=machine.environment())
        rounds = []
        async with Client(direct) as plain, Client(tapped) as watched:
            for number in range(1, ROUNDS + 1):
                baseline = await _ms_of_a_call(plain)
                rounds.append((await _ms_of_a_call(watched), baseline))

                async def all_are_stored(count=number * CALLS):
                    return [one["count"] for one in (await owner.ok("GET", "/calls/figures"))["tools"]] == [count]

                await until(all_are_stored)
        yield Figure("A tapped call", *rig.typical(rounds), "ms", 2)


async def _fill(agent):
    """To both limits at once: as many calls as are kept, of the size at which they fill the bytes that are kept."""
    words = [f"{word:x}" for word in range(4096, 60000)]
    draw = random.Random(1)
    size = limits.KEPT_BYTES // limits.KEPT_ENTRIES - 450
    for first in range(1, limits.KEPT_ENTRIES, 100):
        results = (" ".join(draw.choices(words, k=size // 5)) for _ in range(100))
        body = export(
            *(tool(number, "read", {"page": f"p{number}."}, text) for number, text in enumerate(results, first))
        )
        while (await agent.http("POST", "/v1/traces", body)).status_code == 429:
            await asyncio.sleep(0.5)


async def search():
    async with rig.host() as (_, owner):
        agent = await owner.add("reader")
        await owner.ok("PUT", "/v1/members/reader/capture", {"on": True})
        await _fill(agent)
        wire = await rig.Wire.to(owner.url, owner.token)

        async def timed(query, count):
            began = time.perf_counter()
            answer = await wire.ask(f"/v1/rooms/lobby/calls?routine=false&limit={limits.PAGE_MAX}{query}")
            took = (time.perf_counter() - began) * 1000
            assert len(json.loads(answer)["calls"]) == count
            return took

        rounds = [(await timed("&grep=p500.", 1), await timed("", limits.PAGE_MAX)) for _ in range(21)]
        yield Figure("Searching a full store of calls, against a page of them", *rig.typical(rounds), "ms", 10)
