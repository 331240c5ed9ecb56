"""The runners on this machine, and the socket on which each listens to its user's other programs.

That socket needs no host, so it is how an operator reaches an agent that does not trust its host. A request and its
answer are one line of JSON each.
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
from pydantic import ValidationError

from coalition_tui.local.home import Home, read_if_there, write_atomically
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Shape

Json = dict[str, Any]
Serve = Callable[[Json], Awaitable[Json]]
_LINE_BYTES = 64 * limits.MIB


class Nearby(Shape):
    agent: str
    room: str
    host: str
    """The name of the host's endpoint."""
    pid: int
    created: float
    """A pid alone can pass to another process."""
    socket: str
    lends_identity: bool
    """Every bridge that its agent starts speaks as that agent, whatever the user's own settings name."""

    @property
    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if process.create_time() == self.created and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    async def ask(self, about: str, **more: Any) -> Json:
        try:
            reader, writer = await asyncio.open_unix_connection(self.socket, limit=_LINE_BYTES)
            try:
                writer.write(json.dumps({"about": about, **more}).encode() + b"\n")
                answer: Json = json.loads(await reader.readline())
            finally:
                writer.close()
        except (OSError, ValueError):
            raise CoalitionError("unreachable", f"The runner of {self.agent} does not answer.") from None
        if "error" in answer:
            raise CoalitionError(**answer["error"])
        return answer


def _folder(home: Home) -> Path:
    return home.run / "nearby"


def runners(home: Home, host: str | None = None) -> list[Nearby]:
    found = []
    for file in sorted(_folder(home).glob("*.json")):
        with suppress(ValidationError):
            runner = Nearby.model_validate_json(read_if_there(file) or "")
            if runner.process is None:
                file.unlink(missing_ok=True)
            elif host in (None, runner.host):
                found.append(runner)
    return found


def runner_above(home: Home) -> Nearby | None:
    """The runner whose agent has started this process."""
    lending = {runner.pid: runner for runner in runners(home) if runner.lends_identity}
    parents = psutil.Process().parents() if lending else []
    return next((lending[parent.pid] for parent in parents if parent.pid in lending), None)


@asynccontextmanager
async def listening(
    home: Home, agent: str, room: str, host: str, serve: Serve, *, lends_identity: bool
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
        lends_identity=lends_identity,
    )
    file = _folder(home) / f"{me.pid}.json"
    server = await asyncio.start_unix_server(converse, me.socket, limit=_LINE_BYTES)
    try:
        write_atomically(file, me.model_dump_json(), durable=False)
        yield me
    finally:
        file.unlink(missing_ok=True)
        server.close()
        shutil.rmtree(folder, ignore_errors=True)


async def _answer(serve: Serve, request: Json) -> Json:
    try:
        return await serve(request)
    except CoalitionError as error:
        return error.body()
