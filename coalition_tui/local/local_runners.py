"""The runners on this machine. The bridge reads this as it starts, so it imports little."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from coalition_tui.local.home import Home, read_if_there, write_atomically


@dataclass(frozen=True)
class LocalRunner:
    """A runner's announcement: whose it is, and how to reach it."""

    agent: str
    room: str
    host: str
    """The name of the host's endpoint."""
    pid: int
    created: float
    """A pid alone can pass to another process."""
    socket: str
    root: int
    """All that descends from this process is the agent's. It is the runner itself, or a wrapped program."""

    @property
    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if process.create_time() == self.created and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    @property
    def name(self) -> str:
        return f"The runner of {self.agent}"


def _folder(home: Home) -> Path:
    return home.run / "runners"


@contextmanager
def announced(home: Home, runner: LocalRunner) -> Iterator[None]:
    file = _folder(home) / f"{runner.pid}.json"
    write_atomically(file, json.dumps(asdict(runner)), durable=False)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def runners(home: Home, host: str | None = None) -> list[LocalRunner]:
    found = []
    for file in sorted(_folder(home).glob("*.json")):
        with suppress(ValueError, TypeError):
            runner = LocalRunner(**json.loads(read_if_there(file) or ""))
            if runner.process is None:
                file.unlink(missing_ok=True)
            elif host in (None, runner.host):
                found.append(runner)
    return found


def runner_above(home: Home, pid: int) -> LocalRunner | None:
    """The runner whose agent is that process, or has started it. It raises `psutil.Error` if the process is gone."""
    by_root = {runner.root: runner for runner in runners(home)}
    if not by_root:
        return None
    process = psutil.Process(pid)
    for ancestor in (process, *process.parents()):
        runner = by_root.get(ancestor.pid)
        if runner and runner.pid != pid:
            return runner
    return None
