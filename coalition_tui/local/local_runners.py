"""The runners on this machine. The bridge reads this as it starts, so it imports little."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from coalition_tui.local.home import Home, is_locked, private_folder, read_if_there


@dataclass(frozen=True)
class LocalRunner:
    """A runner's announcement: whose it is, and how to reach it."""

    agent: str
    room: str
    host: str
    """The name of the host's endpoint."""
    pid: int
    file: str
    """Where it is announced. It holds a lock on that for life, which unlike a pid cannot pass to another process."""
    socket: str
    root: int
    """All that descends from this process is the agent's. It is the runner itself, or a wrapped program."""
    started_with: str = ""
    """The `token_digest` of its starter's `token` setting."""

    @property
    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            if is_locked(Path(self.file)):
                return psutil.Process(self.pid)
        return None

    @property
    def name(self) -> str:
        return f"The runner of {self.agent}"


def _folder(home: Home) -> Path:
    return home.run / "runners"


def token_digest(token: str | None) -> str:
    if not token:
        return ""
    return hashlib.sha256(token.encode()).hexdigest()


def own_announcement(home: Home) -> Path:
    return _folder(home) / f"{os.getpid()}.json"


@contextmanager
def announced(runner: LocalRunner) -> Iterator[None]:
    file = Path(runner.file)
    draft = private_folder(file.parent) / f"{file.stem}.new"
    draft.touch(mode=0o600)
    with draft.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        print(json.dumps(asdict(runner)), file=held, flush=True)
        draft.replace(file)  # Only now, or it would be taken for that of a runner which has died.
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


def runners(home: Home, host: str | None = None) -> list[LocalRunner]:
    found = []
    for file in sorted(_folder(home).glob("*.json")):
        with suppress(ValueError, TypeError):
            runner = LocalRunner(**json.loads(read_if_there(file) or ""))
            if not is_locked(file):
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
