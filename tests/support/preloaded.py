"""Running `coalition` in a fork of a process that has imported it already.

Its imports take ten times as long as most commands, and tests run thousands. Each command is still a process of its
own, with its own arguments, environment and streams.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from pathlib import Path

MODULES = [
    "cli.parser",
    "connection.operator",
    "connection.transport",
    "runner.background",
    "runner.drivers.acp.driver",
    "runner.wrap_runner",
]
_starting = threading.Lock()


@cache
def _server():
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs)
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, environment, stdin, stdout, stderr):
        self.returncode = None
        self._socket, theirs = socket.socketpair()
        with theirs, _starting:
            socket.send_fds(_server(), [b"!"], [file.fileno() for file in (theirs, stdin, stdout, stderr)])
        self._socket.sendall(json.dumps([arguments, environment, Path.cwd()], default=str).encode() + b"\n")
        self.pid = self._number()

    def _number(self):
        return int(self._socket.recv(16, socket.MSG_WAITALL))

    def wait(self, timeout=None):
        if self.returncode is None and select.select([self._socket], [], [], timeout)[0]:
            with self._socket:
                self.returncode = self._number()
        return self.returncode

    def poll(self):
        return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(arguments, stdin, environment, seconds):
    """Its exit status, its output and its errors."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        process = Forked(arguments, environment, given, out, err)
        if process.wait(seconds) is None:
            process.kill()
            raise TimeoutError(arguments)
        out.seek(0)
        err.seek(0)
        return process.returncode, out.read(), err.read()


def _become(module, arguments, environment):
    """As `python -m` would. It never returns."""
    os.closerange(3, 64)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv = arguments
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    status = 0
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=False)
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _serve(reply, streams):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with socket.socket(fileno=reply) as caller:
        arguments, environment, folder = json.loads(caller.makefile().readline())
        if not (pid := os.fork()):
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            os.chdir(folder)
            _become("coalition_tui", arguments, environment)
        caller.sendall(b"%16d" % pid)
        caller.sendall(b"%16d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def _main():
    for module in MODULES:
        importlib.import_module(f"coalition_tui.{module}")
    for shape in _subclasses(sys.modules["coalition_tui.protocol.shape"].Shape):
        shape.model_rebuild()
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as callers:
        while descriptors := socket.recv_fds(callers, 1, 4)[1]:
            if not os.fork():
                callers.close()
                _serve(descriptors[0], descriptors[1:])
            for descriptor in descriptors:
                os.close(descriptor)


def _subclasses(base):
    return [one for child in base.__subclasses__() for one in (child, *_subclasses(child))]


if __name__ == "__main__":
    _main()
