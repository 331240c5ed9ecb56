"""Running the operations on projects and agents' work: in a thread here, or over ssh on the far machine."""

import asyncio
import itertools
import json
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, get_type_hints

from coalition_tui.connection.endpoints import Endpoint
from coalition_tui.connection.ssh import Ssh
from coalition_tui.local.home import Home
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError

if TYPE_CHECKING:  # The first frame does not wait for it.
    from coalition_tui.review.workbench import Workbench

P = ParamSpec("P")
T = TypeVar("T")
Say = Callable[[str], None]


class WorkbenchClient:
    """Calls the functions of `review.operations`. Cancelling a call stops its operation."""

    def __init__(self, home: Home, endpoint: Endpoint) -> None:
        self._home = home
        self._host = endpoint.name
        self._far = _FarWorkbench(endpoint) if isinstance(endpoint, Ssh) else None

    async def call(self, operation: Callable[Concatenate["Workbench", P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.follow(lambda text: None, operation, *args, **kwargs)

    async def follow(
        self, say: Say, operation: Callable[Concatenate["Workbench", P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`say` is given its output as that comes."""
        if self._far:
            result: T = await self._far.call(say, operation, args, kwargs)
            return result
        from coalition_tui.review.workbench import Workbench

        loop = asyncio.get_running_loop()
        stop = threading.Event()

        def say_from_the_thread(text: str) -> None:
            loop.call_soon_threadsafe(say, text)

        bench = Workbench(self._home, self._host, say_from_the_thread, stop.is_set)
        try:
            return await asyncio.to_thread(operation, bench, *args, **kwargs)
        except OSError as error:
            raise CoalitionError("bad_file", f"{error.filename or 'A file'}: {error.strerror or error}.") from None
        finally:
            stop.set()

    async def close(self) -> None:
        if self._far:
            await self._far.close()


@dataclass
class _Call:
    """An operation that is under way on the far machine."""

    say: Say
    answer: asyncio.Future[Any]


class _FarWorkbench:
    """One `coalition workbench` on the far machine. It is started when it is needed, and again after a lost link."""

    def __init__(self, ssh: Ssh) -> None:
        self._ssh = ssh
        self._process: asyncio.subprocess.Process | None = None
        self._reading: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()
        self._calls: dict[int, _Call] = {}
        self._ids = itertools.count()

    async def call(self, say: Say, operation: Callable[..., Any], arguments: object, options: object) -> Any:
        from pydantic import TypeAdapter

        await self._start()
        call_id = next(self._ids)
        call = self._calls[call_id] = _Call(say, asyncio.get_running_loop().create_future())
        self._send(id=call_id, name=operation.__name__, arguments=arguments, options=options)
        try:
            result = await call.answer
        except asyncio.CancelledError:
            self._send(id=call_id, stop=True)
            raise
        finally:
            del self._calls[call_id]
        return TypeAdapter(get_type_hints(operation)["return"]).validate_python(result)

    async def _start(self) -> None:
        async with self._starting:
            if self._reading is None or self._reading.done():
                self._process = await asyncio.create_subprocess_exec(
                    *self._ssh.command_for(["workbench"]),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    limit=256 * limits.MIB,
                )
                self._reading = asyncio.create_task(self._read(self._process))

    def _send(self, **request: object) -> None:
        from pydantic_core import to_json

        if self._process and self._process.stdin:
            self._process.stdin.write(to_json(request) + b"\n")

    async def _read(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout is not None
        async for line in process.stdout:
            with suppress(ValueError, KeyError, TypeError):  # A shell's greeting, or a word on a cancelled call.
                self._take(json.loads(line))
        await process.wait()
        for call in self._calls.values():
            if not call.answer.done():
                call.answer.set_exception(CoalitionError("unreachable", f"{self._ssh.name}: the link has closed."))

    def _take(self, message: dict[str, Any]) -> None:
        call = self._calls[message["id"]]
        if "say" in message:
            call.say(message["say"])
        elif call.answer.done():
            return
        elif "error" in message:
            call.answer.set_exception(CoalitionError(**message["error"]))
        else:
            call.answer.set_result(message["result"])

    async def close(self) -> None:
        if self._process and self._process.stdin and self._reading:
            self._process.stdin.close()
            await asyncio.wait([self._reading], timeout=2)
