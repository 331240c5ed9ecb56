"""Both ends of a Unix socket on an event loop. The listening end learns which process is calling."""

import asyncio
import json
import shutil
import socket
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from coalition_tui.local.unix_socket import Json, answer_in, as_line, new_socket_folder
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError

Serve = Callable[[Json, int], Awaitable[Json]]
"""Answers a request. Its second argument is the caller's pid."""

_LINE_BYTES = 64 * limits.MIB
# From macOS's <sys/un.h>. Python has no names for them.
_SOL_LOCAL = 0
_LOCAL_PEERPID = 2


async def ask(path: str, request: Json, *, whom: str, seconds: float | None = None) -> Json:
    """The answer. `whom` names the other side in an error."""
    line = b""
    with suppress(OSError, ValueError):
        async with asyncio.timeout(seconds):
            reader, writer = await asyncio.open_unix_connection(path, limit=_LINE_BYTES)
            try:
                writer.write(as_line(request))
                line = await reader.readline()
            finally:
                writer.close()
    return answer_in(line, whom)


@contextmanager
def socket_folder() -> Iterator[Path]:
    folder = new_socket_folder()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@asynccontextmanager
async def listening(place: str | socket.socket, serve: Serve) -> AsyncIterator[None]:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, asyncio.CancelledError):
            caller = peer_pid(writer.get_extra_info("socket"))
            request = json.loads(await reader.readline())
            answering = asyncio.create_task(_answer(serve, request, caller))
            hanging_up = asyncio.create_task(reader.read())
            try:
                await asyncio.wait([answering, hanging_up], return_when=asyncio.FIRST_COMPLETED)
                if answering.done():
                    writer.write(as_line(answering.result()))
                    await writer.drain()
            finally:
                answering.cancel()
                hanging_up.cancel()
        writer.close()

    if isinstance(place, str):
        server = await asyncio.start_unix_server(converse, place, limit=_LINE_BYTES)
    else:
        server = await asyncio.start_unix_server(converse, sock=place, limit=_LINE_BYTES)
    try:
        yield
    finally:
        server.close()


async def _answer(serve: Serve, request: object, caller: int) -> Json:
    try:
        if not isinstance(request, dict):
            raise CoalitionError("bad_json", "A request is one JSON object.")
        return await serve(request, caller)
    except CoalitionError as error:
        return error.body()


def peer_pid(connection: socket.socket) -> int:
    """As the kernel knows it, so the caller cannot choose it."""
    if sys.platform == "darwin":
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    credentials = struct.Struct("3i")
    pid, _, _ = credentials.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size))
    return int(pid)
