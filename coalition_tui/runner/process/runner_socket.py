"""The socket on which a runner listens to its operator's commands, and to its own agent's.

It needs no host, so it is how an operator reaches an agent that does not trust its host.
"""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import psutil

from coalition_tui.local import async_socket
from coalition_tui.local.agent_mark import require_person
from coalition_tui.local.home import Home
from coalition_tui.local.local_runners import LocalRunner, runner_above
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.runner.process import tools_socket

Serve = Callable[[Json], Awaitable[Json]]

# What the agent's own bridge, commands and hooks ask. Everything else is for the person alone.
_OPEN_TO_ITS_AGENT = ("address", "hook", "decision", "wake")


@asynccontextmanager
async def listening(
    home: Home, me: LocalRunner, serve: Serve, bound: socket.socket | None = None
) -> AsyncIterator[None]:
    """`bound` is the socket, if its starter has made it already."""

    async def check_and_serve(request: Json, caller: int) -> Json:
        is_open = request.get("about") in _OPEN_TO_ITS_AGENT
        if not (is_open and _may_be_its_agent(home, me, caller)):
            require_person(home, caller, f"operate {me.agent}")
        return await serve(request)

    async with (
        async_socket.listening(bound or me.socket, check_and_serve),
        tools_socket.listening(me.socket, me.room, check_and_serve),
    ):
        yield


def _may_be_its_agent(home: Home, me: LocalRunner, caller: int) -> bool:
    """A wrapped program does not adopt its orphans, so a process that is no other agent's may be one of those."""
    try:
        runner = runner_above(home, caller)
    except psutil.Error:
        raise CoalitionError("forbidden", "The calling process has gone.") from None
    if runner is None:
        return me.root != me.pid
    return runner.pid == me.pid
