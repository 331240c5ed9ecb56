"""Snapshots and diffs of large repositories, beside git's own commands."""

import os
import subprocess
import time
from contextlib import contextmanager
from unittest.mock import patch

from benchmarks import rig
from benchmarks.rig import Figure, typical
from benchmarks.terminal import Watched
from tests.support.processes import COALITION
from tests.support.repositories import GIT_CONFIG, Coder, sh
from tests.support.team import ACP_AGENT, Operated


def _milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def _git(folder, *arguments):
    return _milliseconds(lambda: subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True))


@contextmanager
def _repository(files):
    with rig.machine() as machine:
        config = machine.home.with_name("gitconfig")
        config.write_text(GIT_CONFIG + "[gc]\nauto = 0\n")
        folder = machine.home.with_name("shop")
        for number in range(files):
            path = folder / f"package{number // 1000}" / f"module{number // 25 % 40}" / f"file{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"value = {number}\n" * 30)
        with patch.dict(os.environ, COALITION_HOME=str(machine.home), GIT_CONFIG_GLOBAL=str(config)):
            time.sleep(1)  # Git reads a file again that is as new as its index.
            sh(folder, "git init -q; echo heard.jsonl > .git/info/exclude; git add -A; git commit -qm first")
            yield machine, folder


async def snapshots():
    for files in (10_000, 100_000):
        with _repository(files) as (_, folder):
            recorder = Coder(folder).recorder
            recorder.open()
            rounds = []
            for number in range(15):
                sh(folder, f"echo {number} >> package0/module0/file0.py; echo new > new{number}.py")
                rounds.append((_milliseconds(recorder.open), _git(folder, "status")))
            yield Figure(f"A snapshot of {files:,} files, after an edit and a new file", *typical(rounds), "ms", 2)


async def diffs():
    with _repository(5000) as (machine, folder):
        await machine.run("start", "bot", "--dir", folder, "--worktree", "--", *ACP_AGENT)
        bot = Operated(await machine.owner(), "bot", folder.with_name("shop.worktrees") / "bot")
        await bot.operator.say("run:git+ls-files|xargs+sed+-i+1s/value/changed/ say:done")
        await bot.says("done", 120)
        for name, command in (("One turn's diff", "/diff bot 1"), ("All its work", "/diff bot")):
            rounds = [(_until_shown(machine, command), _git(bot.folder, "diff", "--stat")) for _ in range(5)]
            yield Figure(f"{name}, of 5,000 files, on screen", *typical(rounds), "ms", 2)


def _until_shown(machine, command):
    """In a new app, from Enter until the first hunk shows."""
    app = Watched([COALITION, "open"], machine.environment())
    app.read_until("Review")
    os.write(app.fd, command.encode())
    app.read_until(seconds=1)
    began = time.perf_counter()
    os.write(app.fd, b"\r")
    shown = app.read_until("┄┄ 1")
    app.close()
    return (shown - began) * 1000
