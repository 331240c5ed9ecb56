"""The MCP servers that were tapped on this machine, so that the person can call their tools by hand."""

import json
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from coalition_tui.local.home import Home, exclusively, write_atomically


class Tapped(NamedTuple):
    """How a server was started. Its variables may hold keys, so they are not stored."""

    command: list[str]
    folder: str
    pid: int
    started: float
    """With `pid`, it tells the tap's process from a later one."""

    def variables(self) -> dict[str, str]:
        """Those of the tap, for as long as that runs."""
        import psutil

        with suppress(psutil.Error):
            tap = psutil.Process(self.pid)
            if tap.create_time() == self.started:
                return tap.environ()
        return {}


def _folder(home: Home) -> Path:
    return home.data_dir / "taps"


def tapped_servers(home: Home) -> dict[str, Tapped]:
    servers = {}
    for file in sorted(_folder(home).glob("*.json")):
        with suppress(OSError, ValueError, TypeError):
            servers[file.stem] = Tapped(**json.loads(file.read_bytes()))
    return servers


def remember(home: Home, wanted_name: str, server: Tapped, taken: Collection[str]) -> str:
    """Returns its name, which has a number if another command has the one that it wants."""
    with exclusively(_folder(home) / "lock"):
        others = [name for name, one in tapped_servers(home).items() if one[:2] != server[:2]]
        names = (f"{wanted_name}-{number}" if number > 1 else wanted_name for number in count(1))
        name = next(name for name in names if name not in (*others, *taken))
        write_atomically(_folder(home) / f"{name}.json", json.dumps(server._asdict()), durable=False)
    return name
