"""The same work in a large room and vault as in small ones."""

import asyncio
import os
import random
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import filling, rig
from benchmarks.rig import Figure, Wire, timed, typical
from benchmarks.terminal import Watched
from coalition_tui.connection.address import Address
from coalition_tui.connection.endpoints import Server
from coalition_tui.connection.link import Link
from coalition_tui.connection.live import LiveRoom
from coalition_tui.connection.room import RoomClient
from coalition_tui.local.host_process import sign_in
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.payloads import Posted
from coalition_tui.room.fold import Fold
from tests.support.processes import COALITION

_ASKED_OF_A_ROOM = {
    "A search for a rare word": ("messages?q=needle", 1.5),
    "A search as the app sends it, `needle*`": ("messages?q=needle*", 3),
    "The same for `word*`, which every message has": ("messages?q=word*", 3),
    "The same for `word12*`, which a quarter have": ("messages?q=word12*", 3),
    "The same for `word123*`, which one in forty has": ("messages?q=word123*", 3),
    "The same for `needle word*`": ("messages?q=needle+word*", 3),
    "The figures for each tool": ("calls/figures", 3),
    "The failed calls": ("calls?failed=true", 3),
    "The slowest calls": ("calls?slowest=true", 3),
}


async def _measure(machine, events):
    began = time.perf_counter()
    process = await machine.serve()
    restart, found = (time.perf_counter() - began) * 1000, machine.host_file()
    token = sign_in(found)
    link, wire = Link(Server(Address(found.url, token))), await Wire.to(found.url, token)
    middles = [random.Random(n).randrange(500, events) for n in range(40)]
    figures = {
        "Opening a room": median([await timed(LiveRoom.open(RoomClient(link, "lobby"), Fold())) for _ in range(40)]),
        "A page of history": median([await timed(wire.ask(f"/v1/rooms/lobby/messages?before={at}")) for at in middles]),
        **{
            name: median([await timed(wire.ask(f"/v1/rooms/lobby/{path}")) for _ in range(40)])
            for name, (path, _) in _ASKED_OF_A_ROOM.items()
        },
        "A host restart": restart,
        "Host memory after those": rig.megabytes(process.pid),
    }
    assert (await wire.ask("/v1/rooms/lobby/messages?q=needle")).count(b"needle") == 3
    await link.close()
    process.terminate()
    await asyncio.to_thread(process.wait)
    return figures


async def rooms():
    with ExitStack() as stack:
        machines = {events: stack.enter_context(rig.machine()) for events in (1_000_000, 10_000)}
        for events, machine in machines.items():
            await filling.fill(machine, events)
        runs = [[await _measure(machine, events) for events, machine in machines.items()] for _ in range(5)]
    for name in runs[0][0]:
        large, small = typical((large[name], small[name]) for large, small in runs)
        unit = "MiB" if "memory" in name else "ms"
        _, target = _ASKED_OF_A_ROOM.get(name, ("", 1.5))
        yield Figure(f"{name}, 1,000,000 events against 10,000", large, small, unit, target)


async def _cpu_with_the_app_open(rooms):
    """The messages go to a room that the app is not showing, so its unread count changes each time."""
    async with rig.host() as (machine, owner):
        wire = await Wire.to(owner.url, owner.token)
        for count in range(rooms - 1):
            await wire.ask("/v1/rooms", {"id": f"room-{count}"})
        busy = owner.inside("room-0")
        await busy.settings(loop_guard=0)
        agent = await Wire.to(owner.url, (await busy.add("agent")).token, busy.room)
        app = Watched([COALITION, "open", "lobby"], machine.environment())
        app.read_until("live")
        app.read_until(seconds=3)
        before = rig.cpu_ms(machine.host_file().pid)
        await asyncio.gather(asyncio.to_thread(app.read_until, None, 30), rig.at_rate(5, 30, [lambda _: agent.post()]))
        used = rig.cpu_ms(machine.host_file().pid) - before
        app.close()
    return used / 30


async def many_rooms():
    rounds = [await asyncio.gather(_cpu_with_the_app_open(1000), _cpu_with_the_app_open(10)) for _ in range(3)]
    name = "Host CPU at 5 messages a second with the app open, 1,000 rooms against 10"
    yield Figure(name, *typical(rounds), "ms a second", 1.5)


async def _disk_for_one(size):
    """The messages are pieces of Python's own source, which is prose and code as agents write them."""
    library = sorted(Path(os.__file__).parent.glob("*.py"))
    source = b"".join(path.read_bytes() for path in library).decode("ascii", "ignore")
    texts = [source[at : at + size] for at in range(0, min(len(source) - size, 2000 * size), size)]
    with rig.machine() as machine:
        await filling.write(machine, [])
        empty = (machine.home / "coalition.db").stat().st_size
        await filling.write(machine, ([Draft(filling.AUTHOR, Posted(text=text))] for text in texts))
        return ((machine.home / "coalition.db").stat().st_size - empty) / len(texts)


async def disk():
    sizes = [*range(1000, 5000, 200), 6000, 8000, 16_000, 64_000]
    used = {size: await _disk_for_one(size) for size in sizes}
    yield Figure("Disk for a message of 1,000 bytes", used[1000], 1000, "bytes", 4)
    worst = max(sizes, key=lambda size: used[size] / size)
    yield Figure(f"The same at the worst of {len(sizes)} sizes up to 64,000", used[worst], worst, "bytes", 4)


_QUESTIONS = {"a rare word": "what is the size of note {}?", "words that every note has": "what size is the work?"}


async def vault():
    times = {}
    for notes in (10_000, 100):
        async with rig.host() as (machine, owner):
            (folder := machine.home / "vault/notes").mkdir(parents=True)
            for count in range(notes):
                (folder / f"Note {count}.md").write_text(
                    f"---\ntype: note\ntags: [work]\nfacts:\n  size: {count}\n---\nProse.\n"
                )
            wire = await Wire.to(owner.url, (await owner.add("agent")).token)
            await wire.ask("/v1/tools/ask_canon", {"room": "lobby", "query": "size"})
            for kind, name in (("an existing", "Note"), ("a new", "Fresh")):
                facts = ({"room": "lobby", "note": f"{name} {n}", "field": "colour", "value": "red"} for n in range(60))
                times[kind, notes] = median([await timed(wire.ask("/v1/tools/remember", fact)) for fact in facts])
            for kind, question in _QUESTIONS.items():
                asked = ({"room": "lobby", "query": question.format(n)} for n in range(60))
                times[kind, notes] = median([await timed(wire.ask("/v1/tools/ask_canon", one)) for one in asked])
            opened = ({"room": "lobby", "note": f"Note {n}"} for n in range(60))
            times["read", notes] = median([await timed(wire.ask("/v1/tools/read_note", one)) for one in opened])
    for kind in _QUESTIONS:
        yield Figure(
            f"A question with {kind}, 10,000 notes against 100", times[kind, 10_000], times[kind, 100], "ms", 3
        )
    yield Figure("`read_note`, 10,000 notes against 100", times["read", 10_000], times["read", 100], "ms", 3)
    for kind in ("an existing", "a new"):
        yield Figure(
            f"`remember` on {kind} note, 10,000 notes against 100", times[kind, 10_000], times[kind, 100], "ms", 3
        )
