"""The socket on which a runner listens to its user's other programs.

It needs no host, so it is how an operator reaches an agent that does not trust its host. A request and its answer are
one line of JSON each.
"""

import asyncio
import json
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from coalition_tui.local.home import Home
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.loose_json import Json
from coalition_tui.runner.nearby import Nearby, announced

Serve = Callable[[Json], Awaitable[Json]]
_LINE_BYTES = 64 * limits.MIB


async def ask(runner: Nearby, about: str, **more: Any) -> Json:
    try:
        reader, writer = await asyncio.open_unix_connection(runner.socket, limit=_LINE_BYTES)
        try:
            writer.write(json.dumps({"about": about, **more}).encode() + b"\n")
            answer: Json = json.loads(await reader.readline())
        finally:
            writer.close()
    except (OSError, ValueError):
        raise runner.silence() from None
    if "error" in answer:
        raise CoalitionError(**answer["error"])
    return answer


@asynccontextmanager
async def listening(
    home: Home, agent: str, room: str, host: str, serve: Serve, *, lends_identity_below: int | None
) -> AsyncIterator[Nearby]:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, asyncio.CancelledError):
            request = json.loads(await reader.readline())
            answering = asyncio.create_task(_answer(serve, request))
            hanging_up = asyncio.create_task(reader.read())
            try:
                await asyncio.wait([answering, hanging_up], return_when=asyncio.FIRST_COMPLETED)
                if answering.done():
                    writer.write(json.dumps(answering.result()).encode() + b"\n")
                    await writer.drain()
            finally:
                answering.cancel()
                hanging_up.cancel()
        writer.close()

    # A socket's path must be short, which one in the home need not be.
    folder = Path(tempfile.mkdtemp(prefix="coalition-", dir="/tmp" if Path("/tmp").is_dir() else None))
    me = Nearby(
        agent=agent,
        room=room,
        host=host,
        pid=os.getpid(),
        created=psutil.Process().create_time(),
        socket=str(folder / "runner"),
        lends_identity_below=lends_identity_below,
    )
    server = await asyncio.start_unix_server(converse, me.socket, limit=_LINE_BYTES)
    try:
        with announced(home, me):
            yield me
    finally:
        server.close()
        shutil.rmtree(folder, ignore_errors=True)


async def _answer(serve: Serve, request: Json) -> Json:
    try:
        return await serve(request)
    except CoalitionError as error:
        return error.body()
