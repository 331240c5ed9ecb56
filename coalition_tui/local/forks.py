"""Asking the fork server for a process that has Coalition loaded already.

Loading takes a second and 40 MB, and the forks of one process share both. This is the start of `wrap`, so it imports
little. `cli/fork_server.py` is the other side.
"""

# Importing pathlib would take too long.
# ruff: noqa: PTH115, PTH116, PTH120, PTH123

import json
import os
import socket
import struct
import sys
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress

# They change how Python starts, so a fork could not take them on.
_READ_AT_THE_START = ("PYTHON", "LC_", "LANG", "LD_")
_RIGHTS = ("Umask", "Uid", "Gid", "Groups", "Cap", "NoNewPrivs", "Seccomp", "Cpus_allowed")
_START_SECONDS = 60


def _read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()


def circumstances(pid: int) -> str:
    """All that a process hands down and its child cannot shed. An agent's mark is one of its limits."""
    folder = f"/proc/{pid}"
    rights = [line for line in _read(f"{folder}/status").splitlines() if line.startswith(_RIGHTS)]
    places = [os.readlink(f"{folder}/{link}") for link in ("root", "ns/mnt", "ns/net", "ns/pid", "ns/user")]
    priority = os.getpriority(os.PRIO_PROCESS, pid)
    return json.dumps([rights, places, priority, _read(f"{folder}/limits"), _read(f"{folder}/cgroup")])


def peer_of(connection: socket.socket) -> int:
    """Its pid. It must be like this process, or one of the two could gain the other's rights."""
    pid: int = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    if not pid or circumstances(pid) != circumstances(os.getpid()):
        raise PermissionError("The other process runs in other circumstances.")
    return pid


def _last_change(folder: str) -> int:
    times = [0]
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            times.append(entry.stat().st_mtime_ns)
        elif "." not in entry.name and entry.name != "__pycache__" and entry.is_dir():
            times.append(_last_change(entry.path))
    return max(times)


def _start_up_variables() -> dict[str, str]:
    return {name: value for name, value in sorted(os.environ.items()) if name.startswith(_READ_AT_THE_START)}


def _address() -> str:
    """Other code or other circumstances lead to another server."""
    package = os.path.dirname(os.path.dirname(__file__))
    libraries = [os.stat(folder).st_mtime_ns for folder in sys.path if folder.endswith("-packages")]
    python = os.path.dirname(sys.executable)
    key = [python, package, _last_change(package), libraries, _start_up_variables(), circumstances(os.getpid())]
    text = json.dumps(key).encode()
    return f"\0coalition-forks-{zlib.crc32(text):x}-{zlib.adler32(text):x}"


def _start_the_server(address: str) -> None:
    import subprocess

    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):  # Another process may be starting it.
        listener.bind(address)
        listener.listen()
        subprocess.run(
            [sys.executable, "-P", "-m", "coalition_tui.cli.fork_server"],
            stdin=listener.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=_start_up_variables(),
            start_new_session=True,
        )


def fork(
    module: str, words: Sequence[str], descriptors: Mapping[int, int], environment: Mapping[str, str], folder: str
) -> tuple[int, socket.socket] | None:
    """Run the module's `main` in a session of its own. Returns its pid and a line to it, or None if no server will.

    `descriptors` has ours by the numbers that they get there.
    """
    if sys.platform != "linux":
        return None
    connection = socket.socket(socket.AF_UNIX)
    try:
        address = _address()
        connection.settimeout(_START_SECONDS)
        if connection.connect_ex(address):
            _start_the_server(address)
            connection.connect(address)
        peer_of(connection)
        socket.send_fds(connection, [b"!"], list(descriptors.values()))
        request = [module, list(words), list(descriptors), dict(environment), folder]
        connection.sendall(json.dumps(request).encode() + b"\n")
        (pid,) = struct.unpack("i", connection.recv(4))
    except (OSError, struct.error):
        connection.close()
        return None
    connection.settimeout(None)
    return pid, connection
