"""The app on a real pseudo-terminal of 120x40, beside a bare Textual app."""

import asyncio
import os
import random
import select
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from statistics import median

from benchmarks import rig
from benchmarks.rig import Figure, Wire, percentile, typical
from coalition_tui.local.home import Home
from coalition_tui.local.host_process import stop_host
from tests.support.processes import COALITION
from tests.support.terminal import spawn

BARE = [*rig.BASELINES, "app"]
# No message holds these, so seeing one is seeing its echo.
LETTERS = "абвгдежзиклмнопрстуфхцчшщэюя"
MESSAGES = [
    "Looking at the failing test in the parser module now, number {}.",
    "The **second** draft of `notes.md` is ready for review ({}).",
    "I would open with the API change, and then list the smaller fixes in order of their impact on users, {}.",
    "Two things are left, {}:\n\n- the changelog\n- the upgrade guide",
]


class Watched:
    """A program's output, read as fast as it comes or at a link's rate. It answers as a terminal does."""

    def __init__(self, command, environment, bits_per_second=None):
        self.began = time.perf_counter()
        with chdir("/"):  # In a repository the app would open that project's room.
            self.process, self.fd = spawn(command, environment, 120, 40)
        self._rate, self._free_at, self._unseen = bits_per_second, 0.0, b""

    def read_until(self, wanted=None, seconds=60):
        """The moment at which `wanted` has arrived. With None, just read for that long."""
        deadline, mark = time.perf_counter() + seconds, wanted and wanted.encode()
        while not (mark and mark in self._unseen):
            self._unseen = self._unseen[-16:]
            left = deadline - time.perf_counter()
            if left <= 0 or not select.select([self.fd], [], [], left)[0]:
                assert wanted is None, f"{wanted} never showed"
                self._unseen = b""
                return None
            self._read()
        self._unseen = self._unseen.partition(mark)[2]
        return time.perf_counter()

    def _read(self):
        data = os.read(self.fd, 256 if self._rate else 1 << 16)
        if self._rate:
            now = time.perf_counter()
            self._free_at = max(self._free_at, now - 0.001) + len(data) * 8 / self._rate
            time.sleep(max(0, self._free_at - now))
        os.write(self.fd, b"\x1b[1;1R" * (self._unseen[-3:] + data).count(b"\x1b[6n"))
        self._unseen += data

    def echoes(self, seconds):
        """Type at about ten keys a second, each at a moment that the program cannot foresee."""
        chance, times, deadline = random.Random(1), [], time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            letter = LETTERS[len(times) % len(LETTERS)]
            if letter == LETTERS[0]:
                os.write(self.fd, b"\x15")
                self.read_until(seconds=0.3)
            self.read_until(seconds=chance.uniform(0.05, 0.13))
            pressed = time.perf_counter()
            os.write(self.fd, letter.encode())
            times.append((self.read_until(letter) - pressed) * 1000)
        return times

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)


def start_times(command, environment, *marks):
    app = Watched(command, environment)
    times = [(app.read_until(mark) - app.began) * 1000 for mark in marks]
    app.close()
    return times


def typing(command, environment, ready, seconds, bits_per_second=None, first=""):
    app = Watched(command, environment, bits_per_second)
    app.read_until(ready)
    app.read_until(seconds=2)
    for key in first:
        os.write(app.fd, key.encode())
        app.read_until(seconds=0.2)
    times = app.echoes(seconds)
    app.close()
    return times


async def beside(function, *arguments):
    """In a process of its own, so that sending the load does not delay the stopwatch."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return await asyncio.wrap_future(pool.submit(function, *arguments))


async def start():
    with rig.machine() as machine:
        environment, runs = machine.environment(), []
        await machine.run("rooms")
        owner = await machine.owner()
        for count in range(60):
            await owner.say(MESSAGES[count % len(MESSAGES)].format(count))
        await owner.say("The last one is READY.")
        for _ in range(16):
            bare = start_times(BARE, environment, "Transcript")
            stop_host(Home.at(machine.home))
            cold = start_times([COALITION], environment, "READY")
            runs.append([*bare, *cold, *start_times([COALITION], environment, "Transcript", "READY")])
    bare, *ours = zip(*runs[1:], strict=True)
    cold, first, readable = (typical(zip(times, bare, strict=True)) for times in ours)
    yield Figure("First frame", *first, "ms", None)
    yield Figure("Readable transcript, host running", *readable, "ms", 1.5)
    yield Figure("Readable transcript, host to be started", *cold, "ms", 6)


async def _typing_under(per_second, bits_per_second=None, text=None):
    async with rig.host() as (machine, owner):
        wires = [await Wire.to(owner.url, (await owner.add(f"agent-{n % 4}-{n}")).token) for n in range(12)]
        senders = [
            lambda n, wire=wire: wire.say(text(n) if text else MESSAGES[n % len(MESSAGES)].format(n)) for wire in wires
        ]
        typed = beside(typing, [COALITION], machine.environment(), "live", 30, bits_per_second)
        return (await asyncio.gather(typed, rig.at_rate(per_second, 42, senders)))[0]


async def echo():
    bare = median(await beside(typing, BARE, dict(os.environ), "Transcript", 15))
    flood = await _typing_under(500)
    yield Figure("Key echo p50, 500 messages a second", median(flood), bare, "ms", 3)
    yield Figure("Key echo p99, 500 messages a second", percentile(flood, 0.99), bare, "ms", 20)
    slow = await _typing_under(50, 1_000_000)
    yield Figure("Key echo p99, 50 messages a second at 1 Mbit/s", percentile(slow, 0.99), bare, "ms", 25)
    large = await _typing_under(
        1, text=lambda n: f"```python\n{f'value_{n} = compute(1, 2)  # why{chr(10)}' * 2100}"[:65_536]
    )
    yield Figure("Key echo p99, a 64 KiB message every second", percentile(large, 0.99), bare, "ms", 20)


async def memory():
    bare = Watched(BARE, dict(os.environ))
    bare.read_until("Transcript")
    bare.read_until(seconds=1)
    baseline, sizes = rig.megabytes(bare.process.pid), []
    bare.close()
    async with rig.host() as (machine, owner):
        token = (await owner.add("agent")).token
        wires = [await Wire.to(owner.url, token) for _ in range(16)]
        app = Watched([COALITION], machine.environment())
        app.read_until("live")

        async def send(wire, counts):
            for count in counts:  # Each is three events: the call's start, the message and the call's end.
                await wire.ask("/v1/tools/send_message", {"room": "lobby", "text": MESSAGES[count % 4].format(count)})

        for half, mark in enumerate(("HALFWAY", "FINISHED")):
            shown = asyncio.create_task(asyncio.to_thread(app.read_until, mark, 900))
            counts = range(half * 33_334, (half + 1) * 33_334)
            await asyncio.gather(*(send(wire, counts[first :: len(wires)]) for first, wire in enumerate(wires)))
            await owner.say(mark)
            await shown
            sizes.append(rig.megabytes(app.process.pid))
        app.close()
    yield Figure("App memory after 200,000 events", sizes[1], baseline, "MiB", 3)
    yield Figure("App memory after 200,000 events, against 100,000", sizes[1], sizes[0], "MiB", 1.05)
