"""What Coalition costs a coding agent: each hook of a wrapped session, and the start of the bridge."""

import asyncio
import json
import signal
import subprocess
import sys
import time
from statistics import median

from benchmarks import rig
from benchmarks.rig import Figure
from tests.support.processes import COALITION
from tests.support.wrapped import HookedSession

ROUNDS = 41
CALL = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}, "tool_response": {"stdout": "passed\n" * 200}}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def _ms(work, *arguments, **named):
    began = time.perf_counter()
    work(*arguments, **named)
    return (time.perf_counter() - began) * 1000


def _bare_python():
    return _ms(subprocess.run, [sys.executable, "-c", "pass"])


def _bridge_answers(machine):
    """The times from its start to its greeting, and to its list of tools."""
    began = time.perf_counter()
    times = []
    command = [COALITION, "mcp", "--agent", "writer"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=machine.environment()) as bridge:
        for request in ({"method": "initialize", "params": HELLO}, {"method": "tools/list"}):
            bridge.stdin.write(json.dumps({"jsonrpc": "2.0", "id": len(times), **request}).encode() + b"\n")
            bridge.stdin.flush()
            assert "result" in json.loads(bridge.stdout.readline())
            times.append((time.perf_counter() - began) * 1000)
    return times


async def hooks():
    with rig.machine() as machine:
        host = await machine.serve()
        session = await HookedSession(machine).begun()
        rounds = []
        for number in range(ROUNDS):
            session.fire_now("PreToolUse", tool_use_id=str(number), **CALL)
            await asyncio.sleep(0.2)
            rounds.append((_ms(session.fire_now, "PostToolUse", tool_use_id=str(number), **CALL), _bare_python()))
        owner = await machine.owner()
        await owner.say("mind the tax")
        assert "mind the tax" in json.dumps(session.fire_now("PostToolUse", **CALL))
        yield Figure("A hook after a call, with its question to the host", *rig.typical(rounds), "ms", 4)

        starts = [(*_bridge_answers(machine), _bare_python()) for _ in range(ROUNDS)]
        greeting, tools, bare = map(median, zip(*starts, strict=True))
        yield Figure("The bridge's start, to its first answer", greeting, bare, "ms", 15)
        yield Figure("The bridge's start, to its list of tools", tools, bare, "ms", None)

        host.send_signal(signal.SIGSTOP)
        slowest = max(_ms(session.fire_now, event, **CALL) for event in ("PermissionRequest", "PostToolUse", "Stop"))
        yield Figure("The slowest hook with the host stalled, against a second", slowest, 1000, "ms", 1)
