"""Becoming a wrapped program. This is the start of `wrap`, so it imports little."""

# Importing pathlib would take too long.
# ruff: noqa: PTH109

import json
import os
import signal
import socket
import sys
from collections.abc import Callable

from coalition_tui.local import forks
from coalition_tui.local.marks import mark_this_process


class Program:
    """A wired program, ready to run. It is to inherit the `descriptors`."""

    def __init__(self, command: list[str], environment: dict[str, str], descriptors: list[int]) -> None:
        self.command = command
        self.environment = environment
        self.descriptors = descriptors


class Caller:
    """The process that the person has started, and how to make it the program."""

    def __init__(self, pid: int, become: Callable[[Program], None]) -> None:
        self.pid = pid
        self.become = become


def become(program: Program) -> None:
    mark_this_process()
    for descriptor in program.descriptors:
        os.set_inheritable(descriptor, True)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(program.command[0], program.command, program.environment)


def wrap_through_a_fork(words: list[str]) -> None:
    """It returns only if there is no fork to be had."""
    try:
        forked = forks.fork("coalition_tui.cli.wrap_in_a_fork", words, {0: 0, 1: 1, 2: 2}, os.environ, os.getcwd())
        if forked is None:
            return
        _, line = forked
        status, descriptors, _, _ = socket.recv_fds(line, 1, 1)
        if status != b"!":
            sys.exit(status[0] if status else "coalition: `wrap` has ended before it could start the program.")
        command, environment = json.load(line.makefile("rb"))
        become(Program(command, environment, descriptors))
    except OSError as error:
        sys.exit(f"coalition: {error.filename or 'A file'}: {error.strerror or error}.")
    except KeyboardInterrupt:
        sys.exit(130)
