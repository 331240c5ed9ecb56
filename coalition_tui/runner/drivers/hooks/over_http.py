"""Hooks that a program calls over HTTP, on Linux.

Any process can reach a port, and any secret of the program's can be read by its commands. So the kernel is asked
whose connection it is.
"""

import asyncio
import json
import re
import socket
import struct
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import psutil

from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.runner.drivers.hooks.hook import PATIENCE_SECONDS

Serve = Callable[[object, float], Awaitable[Json]]
"""Takes an event, and the time until which its hook waits."""

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d{1,9})\r\n", re.IGNORECASE)
_MS_SINCE_LAST_DATA = struct.Struct("52xI")  # tcpi_last_data_recv in Linux's struct tcp_info.


class HookPort:
    """A port on loopback. The program inherits `holder`, so nobody else can listen there if the runner dies."""

    def __init__(self) -> None:
        self.listener = socket.socket()
        self.holder = socket.socket()
        for one in (self.listener, self.holder):
            one.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.listener.bind(("127.0.0.1", 0))
        self.holder.bind(self.listener.getsockname())
        self.listener.listen()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/hook"


class _Callers:
    """The program may be a launcher. Its first hook comes before any command, so that one's process is the real one."""

    def __init__(self, program: psutil.Process) -> None:
        self._program = program
        self._real_program: psutil.Process | None = None

    def is_the_program(self, ours: tuple[str, int], theirs: tuple[str, int]) -> bool:
        def holds_it(process: psutil.Process) -> bool:
            with suppress(psutil.Error):
                return any((one.laddr, one.raddr) == (theirs, ours) for one in process.net_connections("tcp"))
            return False

        if self._real_program:
            return holds_it(self._real_program)
        if holds_it(self._program):
            self._real_program = self._program
        else:
            self._real_program = next(filter(holds_it, self._program.children(recursive=True)), None)
        return self._real_program is not None


def _arrival(writer: asyncio.StreamWriter) -> float:
    """A runner that was held up must not take an old request for one whose hook still waits."""
    info = writer.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _MS_SINCE_LAST_DATA.size)
    return time.time() - float(_MS_SINCE_LAST_DATA.unpack(info)[0]) / 1000


async def _answer_one(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, serve: Serve) -> None:
    length = _LENGTH.search(await reader.readuntil(b"\r\n\r\n"))
    event = json.loads(await reader.readexactly(int(length[1]) if length else 0))
    answer = await serve(event, _arrival(writer) + PATIENCE_SECONDS)
    while "again" in answer and not reader.at_eof():
        answer = await serve(event, time.time() + PATIENCE_SECONDS)
    body = json.dumps(answer.get("output") or {}).encode()
    writer.write(
        b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    )


@asynccontextmanager
async def listening(descriptor: int, program: psutil.Process, serve: Serve) -> AsyncIterator[None]:
    callers = _Callers(program)

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, EOFError, psutil.Error, asyncio.LimitOverrunError, asyncio.CancelledError):
            if callers.is_the_program(writer.get_extra_info("sockname"), writer.get_extra_info("peername")):
                while True:
                    await _answer_one(reader, writer, serve)
        writer.close()

    bound = socket.socket(fileno=descriptor)
    bound.set_inheritable(False)
    server = await asyncio.start_server(converse, sock=bound, limit=limits.MIB)
    try:
        yield
    finally:
        server.close()
