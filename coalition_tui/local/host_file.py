"""`host.json` and the lock beside it: how a host and its clients on one machine find each other."""

import json
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Literal

from coalition_tui.local.home import Home, is_locked, private_folder, read_if_there, write_atomically
from coalition_tui.protocol.errors import CoalitionError

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class HostFile:
    """What `host.json` says of the running host."""

    url: str
    pid: int
    kind: Literal["local", "server"]
    socket: str | None = None
    """Where the owner's commands sign in."""
    certificate: str | None = None
    """The file that a host with TLS serves. Commands on this machine trust exactly that."""
    database: str | None = None
    """Set when it is not the home's own: a SQLite file, or just `postgresql://`."""
    vault: str | None = None

    @property
    def sign_in_socket(self) -> str:
        if self.socket is None:
            raise CoalitionError("bad_server", "The host that is running is of an older version. Run `coalition stop`.")
        return self.socket

    def write(self, home: Home) -> None:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        write_atomically(home.host_file, json.dumps(given) + "\n", durable=False)


def read_host_file(home: Home) -> HostFile | None:
    """What the last host wrote. It is removed on a clean exit, so with no host running it tells of a crash."""
    try:
        found = json.loads(read_if_there(home.host_file) or "")
        return HostFile(**{field.name: found[field.name] for field in fields(HostFile) if field.name in found})
    except (ValueError, TypeError, KeyError):
        return None


def lock(home: Home, name: str) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(private_folder(home.run) / f"{name}.lock", thread_local=False)


def host_is_running(home: Home) -> bool:
    """A host holds its lock for life. Unlike a pid or a port, the lock cannot pass to a stranger."""
    return is_locked(home.run / "host.lock")
