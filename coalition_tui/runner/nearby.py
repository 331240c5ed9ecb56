"""The runners on this machine. The bridge reads this as it starts, so it imports little."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from coalition_tui.client.address import Address
from coalition_tui.local.home import Home, read_if_there, write_atomically
from coalition_tui.protocol.errors import CoalitionError


@dataclass(frozen=True)
class Nearby:
    agent: str
    room: str
    host: str
    """The name of the host's endpoint."""
    pid: int
    created: float
    """A pid alone can pass to another process."""
    socket: str
    lends_identity_below: int | None
    """Every bridge that descends from this process speaks as the agent, whatever the user's own settings name."""

    @property
    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if process.create_time() == self.created and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def silence(self) -> CoalitionError:
        return CoalitionError("unreachable", f"The runner of {self.agent} does not answer.")

    def address(self) -> Address:
        """Where its host is now, with the agent's token."""
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(self.socket)
                connection.sendall(b'{"about": "address"}\n')
                answer = json.loads(connection.makefile("rb").readline())
        except (OSError, ValueError):
            raise self.silence() from None
        if "error" in answer:
            raise CoalitionError(**answer["error"])
        return Address(**answer)


def _folder(home: Home) -> Path:
    return home.run / "nearby"


@contextmanager
def announced(home: Home, runner: Nearby) -> Iterator[None]:
    file = _folder(home) / f"{runner.pid}.json"
    write_atomically(file, json.dumps(asdict(runner)), durable=False)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def runners(home: Home, host: str | None = None) -> list[Nearby]:
    found = []
    for file in sorted(_folder(home).glob("*.json")):
        with suppress(ValueError, TypeError):
            runner = Nearby(**json.loads(read_if_there(file) or ""))
            if runner.process is None:
                file.unlink(missing_ok=True)
            elif host in (None, runner.host):
                found.append(runner)
    return found


def runner_above(home: Home) -> Nearby | None:
    """The runner whose agent has started this process."""
    lending = {runner.lends_identity_below: runner for runner in runners(home) if runner.lends_identity_below}
    parents = psutil.Process().parents() if lending else []
    return next((lending[parent.pid] for parent in parents if parent.pid in lending), None)
