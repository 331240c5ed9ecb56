"""The first release's own programs, taken from the repository's history, which write a home for today's."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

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
