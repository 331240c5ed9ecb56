"""Standing between a client and a stdio MCP server.

This process only moves bytes. A copy goes to a second one, so that reading and reporting it can cost a call nothing.
"""

import os
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import IO

from coalition_tui.protocol import limits

HEADER = struct.Struct("!BdI")
"""Before each piece of the copy: its direction, its time and its length. A length of 0 marks a gap."""
TO_SERVER = 0
TO_CLIENT = 1

_MOST_WAITING_BYTES = 128 * limits.MIB
_PAUSE_SECONDS = 0.05


class Copy:
    """The copy of the tapped stream that goes to the reporting process."""

    def __init__(self, to: IO[bytes]) -> None:
        self._to = to
        self._pieces: deque[tuple[int, float, bytes]] = deque()
        self._added = [0, 0]
        self._written = 0
        self._is_closing = threading.Event()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def add(self, direction: int, data: bytes) -> None:
        is_full = sum(self._added) - self._written > _MOST_WAITING_BYTES
        if self._writer.is_alive():
            self._pieces.append((direction, time.time(), b"" if is_full else data))
            self._added[direction] += 0 if is_full else len(data)

    def _write(self) -> None:
        with suppress(OSError), self._to:
            while not self._is_closing.wait(_PAUSE_SECONDS) or self._pieces:
                for _ in range(len(self._pieces)):
                    direction, at, data = self._pieces.popleft()
                    self._to.write(HEADER.pack(direction, at, len(data)) + data)
                    self._written += len(data)
                self._to.flush()

    def close(self, seconds: float) -> None:
        self._is_closing.set()
        self._writer.join(seconds)


def pass_on(source: int, target: int, direction: int, copy: Copy) -> None:
    """Until the source ends or the target is closed."""
    with suppress(OSError):
        while data := os.read(source, limits.MIB):
            copy.add(direction, data)
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(target, rest) :]


def stand_between(server: "subprocess.Popen[bytes]", copy: Copy) -> None:
    """Until the server has ended."""
    assert server.stdin is not None
    assert server.stdout is not None

    def to_the_server(its_input: IO[bytes]) -> None:
        with its_input:
            pass_on(sys.stdin.fileno(), its_input.fileno(), TO_SERVER, copy)

    threading.Thread(target=to_the_server, args=[server.stdin], daemon=True).start()
    with server.stdout:
        pass_on(server.stdout.fileno(), sys.stdout.fileno(), TO_CLIENT, copy)
    server.wait()
