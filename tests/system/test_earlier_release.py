"""Each release's own programs, taken from the repository's history, which write a home for today's."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import COALITION
from tests.support.team import ACP_AGENT

pytestmark = pytest.mark.system
RELEASES = ["48ca91a", "835ead4"]


def command_of(release, folder):
    """The command line that runs it."""
    git = ["git", "-C", Path(__file__).parents[2], "archive", release, "coalition_tui", "themes"]
    archive = subprocess.run(git, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history does not go back to {release}")
    (folder / "release").mkdir()
    subprocess.run(["tar", "-x", "-C", folder / "release"], input=archive.stdout, check=True)
    # Its runners are started with -P -m, so they find it by this too.
    return ["env", f"PYTHONPATH={folder / 'release'}", sys.executable, "-P", "-m", "coalition_tui"]


async def run(machine, *command):
    done = await asyncio.to_thread(subprocess.run, command, env=machine.environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("release", RELEASES)
async def test_a_home_that_it_wrote_opens_whole(machine, tmp_path, release):
    old = command_of(release, tmp_path)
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


async def test_an_agent_in_a_worktree_of_the_last_release_goes_on_and_its_work_lands(machine, tmp_path):
    old = command_of(RELEASES[-1], tmp_path)
    shop = tmp_path / "shop"
    identity = "git config user.name sam; git config user.email sam@example.org"
    await run(machine, "sh", "-ec", f"git init -qb main {shop}; cd {shop}; {identity}; git commit -qm a --allow-empty")
    await run(machine, *old, "start", "bot", "--dir", str(shop), "--worktree", "--", *ACP_AGENT)
    (tmp_path / "shop.worktrees/bot/cart.py").write_text("its work\n")
    await run(machine, *old, "end", "--all")
    await run(machine, *old, "stop")

    await run(machine, COALITION, "start")
    await run(machine, COALITION, "land", "bot", "--unchecked")
    assert (shop / "cart.py").read_text() == "its work\n"
