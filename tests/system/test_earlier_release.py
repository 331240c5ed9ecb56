"""The first release's own programs, taken from the repository's history, beside today's host."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.members import Tools
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.system
FIRST_RELEASE = "48ca91a"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The command line that runs it."""
    folder = tmp_path_factory.mktemp("release")
    git = ["git", "-C", Path(__file__).parents[2], "archive", FIRST_RELEASE, "coalition_tui", "themes"]
    archive = subprocess.run(git, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history does not go back to {FIRST_RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "coalition_tui"]


async def run(machine, *command):
    done = await asyncio.to_thread(subprocess.run, command, env=machine.environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def test_its_app_reads_and_steers_a_room_with_reported_calls(machine, old, start_agent, sam):
    agent = await start_agent()
    call = {"kind": "call", "id": "1", "tool": "Bash", "status": "done"}
    await (await sam.add("tracer")).ok("POST", "/reports", {"reports": [call]})
    await sam.say("from the new side")
    app = Terminal(machine, *old)
    await app.shows("● live", "from the new side", agent.id)
    await app.press("from the old side", "enter")
    await app.shows("▌ from the old side")
    await app.hides("pending")
    assert "from the old side" in await sam.texts("sam")


async def test_its_bridge_and_its_runner_still_work(machine, old, sam):
    await run(machine, *old, "connect", "writer")
    bridge = StdioServerParameters(
        command="env", args=[*old[1:], "mcp", "--agent", "writer"], env=machine.environment()
    )
    async with Client(bridge, mode="legacy") as client:
        assert "seq" in await Tools(client)("send_message", text="over the old bridge")
    machine.adopt(subprocess.Popen([*old, "run", "echo", "--", "echo", "heard"], env=machine.environment()))
    await until(lambda: has_member(sam, "echo"))
    await sam.is_connected("echo")
    await sam.say("@echo go")
    assert await until(lambda: sam.texts("echo")) == ["heard"]


async def has_member(sam, id):
    return id in [member["id"] for member in (await sam.view())["members"]]


async def test_a_home_that_it_wrote_opens_whole(machine, old):
    assert await run(machine, *old, "--version") != (await machine.run("--version")).out
    await run(machine, *old, "demo")
    await run(machine, *old, "demo", "--table")
    rooms = [line.split()[0] for line in (await run(machine, *old, "rooms")).splitlines()]
    before = [await run(machine, *old, "export", room, "--format", "jsonl") for room in rooms]
    await run(machine, *old, "stop")
    after = [(await machine.run("export", room, "--format", "jsonl")).out for room in rooms]
    assert len(rooms) == 3
    for then, now in zip(before, after, strict=True):  # The stop may have added the ends of calls.
        assert now.splitlines()[1 : len(then.splitlines())] == then.splitlines()[1:]
