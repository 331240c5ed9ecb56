"""Many streams in one room, beside a bare broadcast."""

import asyncio
import json
import re
import time
from contextlib import asynccontextmanager

from websockets.asyncio.client import connect

from benchmarks import rig
from benchmarks.host import TEXT
from benchmarks.rig import Figure, Wire, percentile, typical
from tests.support.waiting import until

_SENT = re.compile(rb"sent (\d+) at ([\d.]+);")
_OPTIONS = {"compression": None, "ping_interval": None, "max_queue": None}
# What a bare broadcast carries around the text, so that its frames are as large as the host's.
_EVENT = {
    "seq": 1,
    "at": "2026-01-05T10:42:07.120Z",
    "type": "coalition.message",
    "author": {"id": "sam", "name": "sam", "kind": "human"},
}


class Stopwatch(asyncio.Protocol):
    """Notes when bytes arrive, and reads them later: 200 full clients would need a core to themselves."""

    def __init__(self):
        self.arrivals = []

    def data_received(self, data):
        self.arrivals.append((time.perf_counter(), data))

    def messages(self):
        rest = b""
        for now, data in self.arrivals:
            rest += data
            while found := _SENT.search(rest):
                yield int(found[1]), now - float(found[2])
                rest = rest[found.end() :]

    def has_ended(self):
        return b"THE END" in b"".join(data for _, data in self.arrivals[-3:])


@asynccontextmanager
async def _stopwatches(openings):
    sockets, watches = [await opening for opening in openings], []
    for socket in sockets:
        watches.append(Stopwatch())
        socket.transport.set_protocol(watches[-1])
    yield watches
    for socket in sockets:
        socket.transport.set_protocol(socket)
        socket.transport.abort()


async def _p99(openings, senders, seconds=10):
    """From sending to arriving, over every message on every stream. Each must get all, in one order."""
    stamped = [lambda count, send=send: send(f"sent {count} at {time.perf_counter():.6f}; {TEXT}") for send in senders]
    async with _stopwatches(openings) as watches:
        await asyncio.sleep(0.5)  # For the news of who has connected to go round.
        await rig.at_rate(100, seconds, stamped)
        await senders[0]("THE END")
        await until(lambda: all(watch.has_ended() for watch in watches))
    orders, delays = zip(*(zip(*watch.messages(), strict=True) for watch in watches), strict=True)
    assert len(set(orders)) == 1 and sorted(orders[0]) == list(range(seconds * 100))
    return percentile([delay for stream in delays for delay in stream], 0.99) * 1000


async def streams():
    async with rig.host() as (machine, owner):
        bare_url = "ws" + (await rig.baseline(machine, "broadcast"))[1][4:]
        source = await connect(f"{bare_url}/send", proxy=None, **_OPTIONS)
        members = [await owner.add(f"reader-{n}") for n in range(20)]
        senders = [(await Wire.to(owner.url, owner.token)).say for _ in range(8)]

        def ours(count):
            return (members[n % 20].stream(**_OPTIONS) for n in range(count))

        def bare(count):
            return (connect(f"{bare_url}/listen", proxy=None, **_OPTIONS) for _ in range(count))

        def broadcast(text):
            return source.send(json.dumps({"events": [{**_EVENT, "data": {"text": text}}]}))

        runs = [(await _p99(ours(200), senders), await _p99(bare(200), [broadcast])) for _ in range(5)]
        yield Figure("200 streams, 100 messages a second, p99", *typical(runs), "ms", 3)

        runs = []
        for _ in range(5):
            alone = await _p99(ours(20), senders, 5)
            async with _stalled(owner, mebibytes=10):
                runs.append((await _p99(ours(20), senders, 5), alone))
        yield Figure("20 streams beside a stalled one, p99, against alone", *typical(runs), "ms", 1.5)

        sizes = []
        for mebibytes in (20, 200):
            async with _stalled(owner, mebibytes):
                sizes.append(rig.megabytes(machine.host_file().pid))
        yield Figure("Host memory with a stream 200 MiB behind, against 20", sizes[1], sizes[0], "MiB", 1.05)


@asynccontextmanager
async def _stalled(owner, mebibytes):
    """A stream that has stopped reading, and is that far behind. It must still be open afterwards."""
    stream, wire = await owner.stream(**_OPTIONS), await Wire.to(owner.url, owner.token)
    stream.transport.pause_reading()
    for _ in range(mebibytes * 16):
        await wire.say("x" * 65_536)
    yield
    members = (await owner.ok("GET", ""))["members"]
    assert next(member["connected"] for member in members if member["role"] == "owner")
    stream.transport.abort()
