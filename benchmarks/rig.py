"""What the benchmarks share: processes, a lean HTTP client, and a figure."""

import asyncio
import json
import math
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.processes import Machine, free_port
from tests.support.waiting import until

TEXT = "I would open with the API change, and then list the smaller fixes."
BASELINES = [sys.executable, str(Path(__file__).with_name("baselines.py"))]


class Figure(NamedTuple):
    name: str
    value: float
    baseline: float
    unit: str
    target: float | None
    """The highest ratio that meets it or, if under 1, the lowest."""

    def row(self):
        ratio = self.value / self.baseline
        value, baseline = (
            f"{number:,.0f}" if number >= 100 else f"{number:.3g}" for number in (self.value, self.baseline)
        )
        return f"| {self.name} | {value} {self.unit} | {baseline} {self.unit} | {ratio:.2f}× | {self._verdict(ratio)} |"

    def _verdict(self, ratio):
        if self.target is None:
            return "none"
        met = ratio >= self.target if self.target < 1 else ratio <= self.target
        return f"{'≥' if self.target < 1 else '≤'} {self.target:g}×{'' if met else ' **missed**'}"


def typical(rounds):
    """Of (measured, baseline) pairs, the one with the median ratio. A machine's speed drifts between rounds."""
    ordered = sorted(rounds, key=lambda pair: pair[0] / pair[1])
    return ordered[len(ordered) // 2]


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share) - 1]


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def cpu_ms(pid):
    return sum(psutil.Process(pid).cpu_times()[:2]) * 1000


@contextmanager
def machine():
    with tempfile.TemporaryDirectory(prefix="coalition-bench-") as folder, closing(Machine(f"{folder}/home")) as one:
        one.configure("rate_limit = 0")
        yield one


@asynccontextmanager
async def host():
    """A served host with no rate limit and no loop guard, and its owner."""
    with machine() as one:
        await one.serve()
        owner = await one.owner()
        await owner.settings(loop_guard=0)
        yield one, owner


async def baseline(on, name):
    port = free_port()
    process = on.adopt(subprocess.Popen([*BASELINES, name, str(port)], stderr=subprocess.DEVNULL))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    await until(listens)
    return process, f"http://127.0.0.1:{port}"


class Wire:
    """One kept-alive connection. httpx would use more of the two cores than the server that it measures."""

    @classmethod
    async def to(cls, url, token="", room="lobby"):
        wire = cls()
        wire.room = room
        wire.reader, wire.writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        wire.headers = f"Host: {url[7:]}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n"
        return wire

    async def ask(self, path, body=None, method=None):
        content = b"" if body is None else json.dumps(body).encode()
        method = method or ("POST" if content else "GET")
        start = f"{method} {path} HTTP/1.1\r\n{self.headers}Content-Length: {len(content)}\r\n\r\n"
        self.writer.write(start.encode() + content)
        head = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(int(head.lower().partition(b"content-length:")[2].split()[0]))
        assert head.startswith(b"HTTP/1.1 200"), f"refused: {answer}"
        return answer

    def say(self, text):
        return self.ask(f"/v1/rooms/{self.room}/messages", {"text": text})

    def post(self):
        return self.say(TEXT)

    def tool(self, name, **arguments):
        return self.ask(f"/v1/tools/{name}", {"room": self.room, **arguments})


async def timed(work):
    """In milliseconds."""
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


async def all_connected(wire, count):
    while (await wire.ask(f"/v1/rooms/{wire.room}")).count(b'"connected":true') < count:
        await asyncio.sleep(0.2)


async def rate_of(senders, seconds=3):
    """How many requests a second they make between them, each as fast as it is answered."""
    began = time.perf_counter()
    deadline = began + seconds

    async def count_for(send):
        count = 0
        while time.perf_counter() < deadline:
            await send()
            count += 1
        return count

    counts = await asyncio.gather(*map(count_for, senders))
    return sum(counts) / (time.perf_counter() - began)


async def at_rate(per_second, seconds, senders):
    """Call each sender in turn with a count, on a fixed schedule. Fails if the rate was not kept."""
    loop, total = asyncio.get_running_loop(), round(per_second * seconds)
    began = loop.time()

    async def send(first, sender):
        for count in range(first, total, len(senders)):
            await asyncio.sleep(began + count / per_second - loop.time())
            await sender(count)

    await asyncio.gather(*(send(first, sender) for first, sender in enumerate(senders)))
    assert loop.time() - began < seconds * 1.05, (
        f"only {total / (loop.time() - began):.0f} of {per_second} a second were sent"
    )
