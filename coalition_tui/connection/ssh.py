"""Another machine's local host, through the system's `ssh`.

One master connection carries everything, so a password is asked for once. The host's port is forwarded
to a Unix socket in a private folder, so no port is opened on either machine.
"""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, TextIO
from urllib.parse import urlsplit

from coalition_tui.connection.address import Address
from coalition_tui.connection.endpoints import Endpoint
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, one_line

_PLAIN = ["-T", "-x", "-oRemoteCommand=none", "-oClearAllForwardings=yes"]
_MASTER = [
    "-M",
    "-oControlPersist=no",
    "-oServerAliveInterval=5",
    "-oServerAliveCountMax=2",
    "-oConnectTimeout=10",
]


def _stay_in_the_foreground() -> list[str]:
    """OpenSSH before 8.7 always does, and rejects the option."""
    option = "-oForkAfterAuthentication=no"
    tried = subprocess.run(["ssh", option, "-V"], stdin=subprocess.DEVNULL, capture_output=True)
    if tried.returncode:
        return []
    return [option]


def _copy_lines(source: IO[bytes] | None, target: TextIO) -> None:
    """A file or a pipe gets the bytes, which may be a patch. A terminal gets nothing that it would act on."""
    for line in source or ():
        if target.isatty():
            line = clean(line.decode(errors="replace")).encode()
        target.buffer.write(line)
        target.flush()


class Ssh(Endpoint):
    """The local host of another machine, reached through an ssh tunnel."""

    def __init__(self, destination: str, remote_command: str = "coalition") -> None:
        if not shutil.which("ssh"):
            raise CoalitionError("no_ssh", "--ssh needs the `ssh` program. Install OpenSSH's client.")
        self.name = f"ssh {destination}"
        self._destination = destination
        self._remote_command = remote_command
        # A socket's path must be short, which a temporary folder on macOS is not.
        self._folder = Path(tempfile.mkdtemp(prefix="coalition-", dir="/tmp" if Path("/tmp").is_dir() else None))
        self._control = self._folder / "control"
        self._master: subprocess.Popen[bytes] | None = None
        self._mutex = threading.Lock()

    async def locate(self, *, may_start: bool) -> Address:
        return await asyncio.to_thread(self.connect, may_start=may_start)

    def connect(self, *, may_start: bool, may_prompt: bool = False) -> Address:
        """Prompts would garble the app, so only the first connection, before it starts, may ask for anything."""
        with self._mutex:
            if self._master is None or self._master.poll() is not None:
                self._open_master(may_prompt)
            found = self._ask_remote(may_start)
            if not found["url"].startswith("http://"):
                raise CoalitionError("bad_server", f"{self._destination} runs a server with TLS. Use --server.")
            where = urlsplit(found["url"])
            socket = self._folder / f"port-{where.port}"
            if not socket.exists():
                self._ssh("-F", os.devnull, "-O", "forward", "-L", f"{socket}:{where.netloc}", "--", "master")
            return Address(found["url"], found["token"], socket=str(socket))

    def _open_master(self, may_prompt: bool) -> None:
        for stale in self._folder.iterdir():
            stale.unlink()
        options = [*_PLAIN, *_MASTER, *_stay_in_the_foreground(), "-S", str(self._control)]
        if not may_prompt:
            options.append("-oBatchMode=yes")
        with (self._folder / "errors").open("wb") as errors:
            # The remote `cat` ends when our end of its input closes, so the link cannot outlive the app.
            self._master = master = subprocess.Popen(
                ["ssh", *options, "--", self._destination, "cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        while not self._control.exists():
            if master.poll() is not None:
                raise self._failure((self._folder / "errors").read_text(errors="replace"))
            time.sleep(0.02)

    def _ask_remote(self, may_start: bool) -> dict[str, str]:
        command = f"{self._remote_command} locate{'' if may_start else ' --leave-stopped'}"
        output = self._ssh(*_PLAIN, "-oBatchMode=yes", "-oControlMaster=no", "--", self._destination, command)
        try:
            found = json.loads(output.strip().rpartition("\n")[2])  # A shell's greeting may come first.
            return {"url": found["url"], "token": found["token"]}
        except (ValueError, TypeError, KeyError):
            raise self._failure(f"`{command}` did not answer as Coalition does") from None

    def command_for(self, arguments: list[str]) -> list[str]:
        """The command line that runs a command of Coalition's on the far machine. Its arguments reach it as they are.

        Without a terminal ssh passes on no signal. So the far command is told to stop when its input ends.
        """
        command = f"{self._remote_command} --stop-with-input {shlex.join(arguments)}"
        options = [*_PLAIN, "-oBatchMode=yes", "-oControlMaster=no"]
        return ["ssh", "-S", str(self._control), *options, "--", self._destination, command]

    def with_a_terminal(self, command: list[str]) -> list[str]:
        """The command line that runs a program on the far machine, in this terminal."""
        options = ["-t", "-x", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oControlMaster=no"]
        return ["ssh", "-S", str(self._control), *options, "--", self._destination, shlex.join(command)]

    def relay(self, arguments: list[str]) -> int:
        """Run it, and print what it prints as it comes. Returns its exit status."""
        pipes = subprocess.PIPE
        with subprocess.Popen(self.command_for(arguments), stdin=pipes, stdout=pipes, stderr=pipes) as far:
            errors = threading.Thread(target=_copy_lines, args=(far.stderr, sys.stderr), daemon=True)
            errors.start()
            _copy_lines(far.stdout, sys.stdout)
            errors.join()
            return far.wait()

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = ["ssh", "-S", str(self._control), *arguments]
        try:
            return subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=70
            )
        except subprocess.TimeoutExpired:
            raise self._failure("no answer") from None

    def _ssh(self, *arguments: str) -> str:
        done = self._run(*arguments)
        if done.returncode == 127:
            raise self._failure(f"`{self._remote_command}` is not on its PATH. Name it with --remote-command")
        if done.returncode:
            raise self._failure(done.stderr)
        return done.stdout

    def _failure(self, said: str) -> CoalitionError:
        reason = one_line(said.strip().rpartition("\n")[2], 300).rstrip(".") or "the connection closed"
        return CoalitionError("unreachable", f"ssh {self._destination}: {reason}.")

    def close(self) -> None:
        if self._master:
            self._master.terminate()
            self._master.communicate()
        shutil.rmtree(self._folder, ignore_errors=True)
