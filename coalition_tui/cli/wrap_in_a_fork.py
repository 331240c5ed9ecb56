"""`coalition wrap`, in a fork, for a caller that waits to become the program. `local/program.py` is the caller."""

import json
import os
import socket
import sys
import threading
import warnings
from functools import partial
from typing import NoReturn

from coalition_tui import cli
from coalition_tui.cli import parser
from coalition_tui.local.program import Caller, Program


def _end_with(line: socket.socket) -> None:
    """ctrl+c reaches the caller alone."""
    line.recv(1)
    os._exit(1)


def _hand_over(line: socket.socket, program: Program) -> NoReturn:
    sys.stderr.flush()
    socket.send_fds(line, [b"!"], program.descriptors)
    line.sendall(json.dumps([program.command, program.environment]).encode())
    os._exit(0)


def main(words: list[str], pid: int, line: socket.socket) -> None:
    threading.Thread(target=_end_with, args=[line], daemon=True).start()
    warnings.resetwarnings()
    warnings.simplefilter("ignore", DeprecationWarning)
    warnings.simplefilter("ignore", ResourceWarning)
    status = 0
    try:
        cli.run_as_a_command(partial(parser.run, words, Caller(pid, partial(_hand_over, line))))
    except SystemExit as end:
        status = int(end.code or 0)
    sys.stdout.flush()
    line.sendall(bytes([status]))
    os._exit(0)
