"""Finding, starting and stopping the host of this machine's home."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from coalition_tui.local import unix_socket
from coalition_tui.local.agent_mark import require_being_the_person
from coalition_tui.local.home import Home, private_folder, read_if_there, write_atomically
from coalition_tui.local.host_file import HostFile, host_is_running, lock, read_host_file
from coalition_tui.local.unix_socket import RUNNER_VARIABLE
from coalition_tui.protocol.errors import CoalitionError

MODULE = "coalition_tui.cli.local_host"
_START_SECONDS = 60
_STOP_SECONDS = 20
_POLL = 0.01


def running_host(home: Home) -> HostFile | None:
    found = read_host_file(home)
    if found and host_is_running(home):
        return found
    return None


def sign_in(host: HostFile) -> str:
    """A token of the owner's, which lasts as long as that host process. The host refuses an agent's process."""
    return str(unix_socket.ask(host.sign_in_socket, {}, whom="The host", seconds=unix_socket.ANSWER_SECONDS)["token"])


def ensure_host(home: Home, *, even_if_stopped: bool = True) -> HostFile:
    """The running host. If there is none, start a local one: ten callers at once start one between them."""
    if found := running_host(home):
        return found
    with lock(home, "start").acquire(poll_interval=_POLL):
        child = None
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            exited = child is not None and child.poll() is not None
            if read_host_file(home) or child is None or exited:
                if found := running_host(home):
                    return found
                if not host_is_running(home):
                    if exited:
                        raise _start_failure(home)
                    child = child or _spawn(home, even_if_stopped)
            time.sleep(_POLL)
    raise CoalitionError("unreachable", "The local host did not start in time. See `coalition logs`.")


def _spawn(home: Home, even_if_stopped: bool) -> "subprocess.Popen[bytes]":
    if (crashed := read_host_file(home)) and crashed.kind == "server":
        raise CoalitionError(
            "unreachable",
            f"The server at {crashed.url} is not running. Start it again with `coalition serve`, "
            "or run `coalition stop` to forget it and use a local host.",
        )
    if not even_if_stopped and (home.run / "stopped").exists():
        raise CoalitionError(
            "unreachable",
            "The local host was stopped. It starts again when its owner opens the app, or sends a message.",
        )
    require_being_the_person(home, "start the host")  # It would take the agent for its owner.
    home.host_file.unlink(missing_ok=True)
    with (private_folder(home.run) / "start.txt").open("wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", MODULE],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=private_folder(home.config_dir),
            env=_host_environment(home),
            start_new_session=True,
        )
    threading.Thread(target=child.wait, daemon=True).start()  # Or a host that dies before us stays a zombie.
    return child


def _host_environment(home: Home) -> dict[str, str]:
    clients_own = ("COALITION_TOKEN", "COALITION_SERVER", "COALITION_AGENT", "COALITION_RUN", RUNNER_VARIABLE)
    environment = {name: value for name, value in os.environ.items() if name not in clients_own}
    for name in ("COALITION_VAULT", "COALITION_DATABASE"):  # The host works in another folder.
        if (path := environment.get(name)) and "://" not in path:
            environment[name] = str(Path(path).expanduser().absolute())
    return environment | home.environment


def _start_failure(home: Home) -> CoalitionError:
    said = (read_if_there(home.run / "start.txt") or "").strip().rpartition("\n")[2]
    return CoalitionError("unreachable", f"The local host could not start. {said or 'See `coalition logs`.'}")


def stop_host(home: Home) -> HostFile | None:
    """Stop the home's host and return what it was. Open apps leave it stopped until someone needs it."""
    with lock(home, "start").acquire(poll_interval=_POLL):
        found = running_host(home)
        write_atomically(home.run / "stopped", "", durable=False)
        if found:
            with suppress(ProcessLookupError):
                os.kill(found.pid, signal.SIGTERM)
            deadline = time.monotonic() + _STOP_SECONDS
            while host_is_running(home):
                if time.monotonic() > deadline:
                    raise CoalitionError("conflict", f"The host does not stop. Its pid is {found.pid}.")
                time.sleep(_POLL)
        if not host_is_running(home):
            home.host_file.unlink(missing_ok=True)
        return found


def restart_host(home: Home) -> HostFile:
    if (last := read_host_file(home)) and last.kind == "server":
        raise CoalitionError("conflict", "This home's host is a server. Restart it where it was started.")
    stop_host(home)
    return ensure_host(home)
