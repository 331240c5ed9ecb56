"""What Coalition weighs beside hcom, with the real coding agents on the same scripted turns.

It runs in the sandbox of `make test-agents`. Every process in there is counted, except the benchmark's and the
vendor's own, and what the bare program shows is taken off.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks import rig
from benchmarks.rig import Figure
from tests.support import seal
from tests.support.coding_agents import IS_READY, UNATTENDED, Workstation
from tests.support.scripted_model import Shell
from tests.support.terminal import Terminal
from tests.support.waiting import until

CALLS = 100
LAUNCHES = 5
SLOW = 90
TYPED = "my own words"
MOST_MIB = 30


class Weight(NamedTuple):
    cpu_ms_a_call: float
    private_mib: float
    shared_mib: float
    first_request: int


@contextmanager
def _workstation():
    with (
        rig.machine() as machine,
        tempfile.TemporaryDirectory() as folder,
        closing(Workstation(Path(folder), machine)) as station,
    ):
        yield station
    for process in psutil.Process(1).children():  # What hcom leaves. All in the sandbox is this benchmark's.
        if process.pid != psutil.Process().pid:
            with suppress(psutil.Error):
                process.kill()


def _command(tool, kind):
    starter = {"bare": [kind], "hcom": ["hcom", kind], "wrap": ["coalition", "wrap", kind, "--yes", "--"]}
    return [*starter[tool], *UNATTENDED[kind]]


async def _launch(station, tool, kind):
    """Its terminal, and the milliseconds until it takes keys."""
    began = time.perf_counter()
    terminal = Terminal(station.machine, "env", "-C", station.project, *_command(tool, kind), **station.variables)
    await until(lambda: IS_READY[kind].encode() in terminal.raw, why=lambda: terminal.text)
    terminal.type("ж")
    await until(lambda: "ж".encode() in terminal.raw, why=lambda: terminal.text)
    return terminal, (time.perf_counter() - began) * 1000


def _is_the_vendors(process):
    words = " ".join([process.exe(), *process.cmdline()[:3]])
    return "node_modules" in words or process.name() == "node"


def _processes():
    return [one for one in psutil.process_iter() if one.pid > 2 and one.status() != psutil.STATUS_ZOMBIE]


def _cpu_ms():
    """A hook that has ended is counted in its parent's time for children."""
    seconds = 0
    for process in _processes():
        with suppress(psutil.Error):
            times = process.cpu_times()
            seconds += times.children_user + times.children_system
            if not _is_the_vendors(process):
                seconds += times.user + times.system
    return seconds * 1000


def _private_mib(station):
    """Of what serves this agent alone, and of the fork server. The host is left out, as it was there before."""
    host = station.machine.host_file()
    own = 0
    shared = 0
    for process in _processes():
        with suppress(psutil.Error):
            size = process.memory_full_info().uss / 2**20
            if process.ppid() == 1 and "coalition_tui.cli.fork_server" in process.cmdline():
                shared += size
            elif not _is_the_vendors(process) and not (host and host.pid == process.pid):
                own += size
    return own, shared


async def _weigh(station, kind, order):
    """`order` makes the agent begin a turn."""
    model = station.models[kind]
    marks = []

    def marked(step):
        return lambda request: marks.append(_cpu_ms()) or step

    calls = [Shell(f"true {number}") for number in range(CALLS + 5)]
    model.plays(*calls[:5], marked(calls[5]), *calls[6:], marked("Done."))
    await order()
    await until(lambda: len(marks) == 2, SLOW, why=lambda: f"{len(model.requests)} requests")
    await asyncio.sleep(2)
    return Weight((marks[1] - marks[0]) / CALLS, *_private_mib(station), len(model.requests[0].text))


async def _at_a_terminal(tool, kind):
    with _workstation() as station:
        terminal, _ = await _launch(station, tool, kind)

        async def order():
            await asyncio.sleep(3)
            terminal.type(TYPED)
            await terminal.shows(TYPED)
            await terminal.press("", "", "", "enter")

        return await _weigh(station, kind, order)


def _our_characters(request):
    """There is no bare run to take off, so our tools and our prompt are counted."""
    ours = [declared for name, (declared, _) in request.tools.items() if "coalition" in name]
    blocks = request.body["messages"][0]["content"]
    texts = [block["text"] for block in blocks if "Coalition room" in block.get("text", "")]
    return len(json.dumps([*ours, *texts], ensure_ascii=False)) - len(TYPED)


async def _run(station, *words):
    done = await station.run("coalition", *words)
    assert done.status == 0, done.err


async def _started():
    with _workstation() as station:
        await _run(station, "start", "claude", "--mode", "bypassPermissions")
        weight = await _weigh(station, "claude", lambda: _run(station, "say", "lobby", TYPED))
        return weight._replace(first_request=_our_characters(station.models["claude"].requests[0]))


async def _launches():
    """The first `wrap` finds nothing of Coalition's running."""
    times = {"bare": [], "hcom": [], "wrap": []}
    with _workstation() as ours, _workstation() as theirs:
        for _ in range(LAUNCHES + 1):
            for tool, taken in times.items():
                terminal, milliseconds = await _launch(theirs if tool == "hcom" else ours, tool, "claude")
                taken.append(milliseconds)
                await asyncio.sleep(2)
                await terminal.press("^c", "^c", "^c")  # Killed, it would leave a lock that holds up the next.
                await terminal.exits()
                await asyncio.sleep(1)
    bare = median(times["bare"][1:])
    yield Figure("Launch of Claude Code: `wrap`, against the bare program", median(times["wrap"][1:]), bare, "ms", 1.25)
    yield Figure("The same, when nothing of Coalition runs yet", times["wrap"][0], bare, "ms", None)
    yield Figure("Launch of Claude Code: hcom, against the bare program", median(times["hcom"][1:]), bare, "ms", None)


async def _beside_hcom(kind):
    bare, hcom, wrap = [await _at_a_terminal(tool, kind) for tool in ("bare", "hcom", "wrap")]
    cpu = [one.cpu_ms_a_call - bare.cpu_ms_a_call for one in (wrap, hcom)]
    yield Figure(f"CPU for each call: `wrap {kind}`, against hcom", *cpu, "ms", 1 if kind == "claude" else None)
    if kind != "claude":
        return
    started = await _started()
    hcom_adds = hcom.first_request - bare.first_request
    yield Figure("Added to a request: `wrap`, against hcom", wrap.first_request - bare.first_request, hcom_adds, "", 1)
    yield Figure("Added to a request: `start`, against hcom", started.first_request, hcom_adds, "", 1)
    for name, weight, target in (("`wrap`", wrap, 1), ("`start`", started, 1), ("hcom", hcom, None)):
        yield Figure(f"Private memory beside the agent: {name}", weight.private_mib, MOST_MIB, "MiB", target)
    yield Figure("Private memory of the fork server, once for all agents", wrap.shared_mib, MOST_MIB, "MiB", None)


async def _print_figures(part):
    async for figure in _launches() if part == "launch" else _beside_hcom(part):
        print(json.dumps(figure), flush=True)


async def weight():
    for part in ("claude", "launch", "codex", "gemini"):
        command = seal.sealed([sys.executable, "-m", "benchmarks.weight", part])
        for line in (await asyncio.to_thread(subprocess.check_output, command)).splitlines():
            yield Figure(*json.loads(line))


if __name__ == "__main__":
    seal.require("hcom")
    asyncio.run(_print_figures(sys.argv[1]))
