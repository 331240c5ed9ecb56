"""The socket on which a runner listens to its operator's commands, and to its own agent's.

It needs no host, so it is how an operator reaches an agent that does not trust its host.
"""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import psutil

from coalition_tui.local import async_socket
from coalition_tui.local.agent_mark import require_person
from coalition_tui.local.home import Home
from coalition_tui.local.local_runners import LocalRunner, announced, runner_above
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.loose_json import Json

Serve = Callable[[Json], Awaitable[Json]]

# What the agent's own bridge, commands and hooks ask. Everything else is for the person alone.
_OPEN_TO_ITS_AGENT = ("address", "hook", "decision", "wake")


async def ask(runner: LocalRunner, about: str, **more: Any) -> Json:
    return await async_socket.ask(runner.socket, {"about": about, **more}, whom=runner.name)


@contextmanager
def this_runner(agent: str, room: str, host: str, root: int) -> Iterator[LocalRunner]:
    """This process as a runner, with a place for its socket."""
    with async_socket.socket_folder() as folder:
        created = psutil.Process().create_time()
        yield LocalRunner(agent, room, host, os.getpid(), created, str(folder / "runner"), root)


@asynccontextmanager
async def listening(home: Home, me: LocalRunner, serve: Serve) -> AsyncIterator[None]:
    async def check_and_serve(request: Json, caller: int) -> Json:
        is_open = request.get("about") in _OPEN_TO_ITS_AGENT
        if not (is_open and _may_be_its_agent(home, me, caller)):
            require_person(home, caller, f"operate {me.agent}")
        return await serve(request)

    async with async_socket.listening(me.socket, check_and_serve):
        with announced(home, me):
            yield


def _may_be_its_agent(home: Home, me: LocalRunner, caller: int) -> bool:
    """A wrapped program does not adopt its orphans, so a process that is no other agent's may be one of those."""
    try:
        runner = runner_above(home, caller)
    except psutil.Error:
        raise CoalitionError("forbidden", "The calling process has gone.") from None
    is_wrapped = me.root != me.pid
    return runner == me or (runner is None and is_wrapped)
