"""The fork server: it loads what runners need once, and forks them. `local/forks.py` starts it and asks it.

It holds no token and no state, and its forks do not depend on it.
"""

import fcntl
import gc
import importlib
import json
import os
import signal
import socket
import struct
import sys
import time
import traceback
import warnings
from contextlib import suppress
from typing import NoReturn

_IDLE_SECONDS = 600
_MOST_DESCRIPTORS = 8
_OUT_OF_THE_WAY = 100
_PROGRAMS = ("coalition_tui.cli.started_agent", "coalition_tui.cli.wrapped_session", "coalition_tui.cli.wrap_in_a_fork")
# What those import only once they run.
_LIBRARIES = (
    "coalition_tui.connection.agent_keys",
    "coalition_tui.connection.transport",
    "coalition_tui.runner.drivers.acp.driver",
    "coalition_tui.cli.bridge",
    "concurrent.futures.thread",
    "coalition_tui.features.tasks.runner",
    "anyio._backends._asyncio",
    "httpcore",
)


def _subclasses(base: type) -> list[type]:
    children: list[type] = base.__subclasses__()
    return [one for child in children for one in (child, *_subclasses(child))]


def _load() -> None:
    from coalition_tui.cli import parser
    from coalition_tui.protocol.shape import Shape
    from coalition_tui.runner.drivers.acp import wire
    from coalition_tui.runner.vendors.registry import TERMINAL_VENDORS

    for module in (*_PROGRAMS, *_LIBRARIES):
        importlib.import_module(module)
    parser.root_command()
    wire.build_the_usual_models()
    for vendor in TERMINAL_VENDORS.values():
        vendor.hook_dialect()
    for shape in _subclasses(Shape):
        assert issubclass(shape, Shape)
        shape.model_rebuild()
    gc.freeze()  # A collection would write to every object, and so make each fork copy them all.


def _take_descriptors(received: list[int], numbers: list[int]) -> None:
    moved = [_out_of_the_way(descriptor) for descriptor in received]
    for descriptor, number in zip(moved, numbers, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    # The server's own stream objects were made for other files.
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", buffering=1, closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)


def _out_of_the_way(descriptor: int) -> int:
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _OUT_OF_THE_WAY)
    os.close(descriptor)
    return moved


def _run_for(descriptor: int) -> None:
    """In the fork. Until it has sent its pid, a failure only makes the caller start a process of its own."""
    from coalition_tui.cli import wrap_in_a_fork
    from coalition_tui.local.agent_mark import require_person
    from coalition_tui.local.forks import peer_of
    from coalition_tui.local.home import Home

    line = socket.socket(fileno=_out_of_the_way(descriptor))
    caller = peer_of(line)
    _, received, _, _ = socket.recv_fds(line, 1, _MOST_DESCRIPTORS)
    with line.makefile("rb") as request:
        module, words, numbers, environment, folder = json.loads(request.readline())
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.chdir(folder)
    os.setsid()
    if module not in _PROGRAMS:
        return
    require_person(Home.find(), caller, "start an agent")
    _take_descriptors(received, numbers)
    line.sendall(struct.pack("i", os.getpid()))
    if module == wrap_in_a_fork.__name__:
        wrap_in_a_fork.main(words, caller, line)
    else:
        line.close()
        sys.modules[module].main()


def _be_the_fork(descriptor: int) -> NoReturn:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    status = 0
    try:
        _run_for(descriptor)
    except SystemExit as end:
        status = int(end.code or 0)
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.exit(status)


def _serve(listener: socket.socket) -> None:
    """It stays while it has forks, since memory that it gave up would become theirs."""
    import psutil

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener.settimeout(_IDLE_SECONDS)
    while True:
        try:
            descriptor = listener.accept()[0].detach()
        except TimeoutError:
            if psutil.Process().children():
                continue
            return
        with suppress(OSError):
            if os.fork() == 0:
                listener.close()
                _be_the_fork(descriptor)
        os.close(descriptor)


def main() -> None:
    listener = socket.socket(fileno=os.dup(0))
    os.dup2(sys.stdout.fileno(), 0)
    if os.fork():  # Its starter may become an agent's program, and it must not descend from that.
        os._exit(0)
    listener.listen()  # Callers now learn this process's pid, and not the starter's.
    warnings.simplefilter("ignore")
    gc.disable()
    _load()
    gc.enable()
    _serve(listener)


if __name__ == "__main__":
    main()
