"""The same work in a large room and vault as in small ones."""

import asyncio
import random
import time
from contextlib import ExitStack
from statistics import median

from benchmarks import rig
from benchmarks.rig import Figure, Wire, typical
from coalition_tui import features
from coalition_tui.client.address import Address
from coalition_tui.client.endpoints import Server
from coalition_tui.client.link import Link
from coalition_tui.client.live import LiveRoom
from coalition_tui.client.room import RoomClient
from coalition_tui.host.witness import tool_event
from coalition_tui.local.home import Home
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.events import Author, Draft
from coalition_tui.room.fold import Fold
from coalition_tui.server.assembly import start_host
from coalition_tui.server.listening import Listen


async def _fill(machine, events):
    """Through the host's own writer: for each message a call's start and end, as over MCP."""
    chance, author = random.Random(1), Author(id="agent", name="agent", kind="agent")
    words = [f"word{n}" for n in range(5000)]

    def drafts(first):
        for count in range(first, min(first + 1000, events // 3)):
            call = Activity(call=f"c{count}", seat="agent", tool="mcp:send_message", status="started")
            text = " ".join(chance.choices(words, k=12)) + " needle" * (count in (7, 1500, 3000))
            yield from (tool_event(call), Draft(author, p.Posted(text=text)))
            yield tool_event(call.but(status="done", ms=chance.uniform(1, 9)))

    async with start_host(Home.at(machine.home), HostSettings(), Listen(), "server", features.for_host) as started:
        for first in range(0, events // 3, 1000):
            await started.host.commits.write(lambda batch, first=first: len(batch.append("lobby", drafts(first))))


async def _timed(work):
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


async def _measure(machine, events):
    began = time.perf_counter()
    process = await machine.serve()
    restart, found = (time.perf_counter() - began) * 1000, machine.host_file()
    link, wire = Link(Server(Address(found.url, found.token))), await Wire.to(found.url, found.token)
    middles = [random.Random(n).randrange(500, events) for n in range(40)]
    figures = {
        "Opening a room": median([await _timed(LiveRoom.open(RoomClient(link, "lobby"), Fold())) for _ in range(40)]),
        "A page of history": median(
            [await _timed(wire.ask(f"/v1/rooms/lobby/messages?before={at}")) for at in middles]
        ),
        "A search for a rare word": median(
            [await _timed(wire.ask("/v1/rooms/lobby/messages?q=needle")) for _ in range(40)]
        ),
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
            await _fill(machine, events)
        runs = [[await _measure(machine, events) for events, machine in machines.items()] for _ in range(5)]
    for name in runs[0][0]:
        large, small = typical((large[name], small[name]) for large, small in runs)
        yield Figure(f"{name}, 1,000,000 events against 10,000", large, small, "MiB" if "memory" in name else "ms", 1.5)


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
                times[kind, notes] = median([await _timed(wire.ask("/v1/tools/remember", fact)) for fact in facts])
            for kind, question in _QUESTIONS.items():
                asked = ({"room": "lobby", "query": question.format(n)} for n in range(60))
                times[kind, notes] = median([await _timed(wire.ask("/v1/tools/ask_canon", one)) for one in asked])
            opened = ({"room": "lobby", "note": f"Note {n}"} for n in range(60))
            times["read", notes] = median([await _timed(wire.ask("/v1/tools/read_note", one)) for one in opened])
    for kind in _QUESTIONS:
        yield Figure(
            f"A question with {kind}, 10,000 notes against 100", times[kind, 10_000], times[kind, 100], "ms", 3
        )
    yield Figure("`read_note`, 10,000 notes against 100", times["read", 10_000], times["read", 100], "ms", 3)
    for kind in ("an existing", "a new"):
        yield Figure(
            f"`remember` on {kind} note, 10,000 notes against 100", times[kind, 10_000], times[kind, 100], "ms", 3
        )
