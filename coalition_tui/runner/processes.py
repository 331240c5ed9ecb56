"""Starting and ending an agent's process."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import IO

from coalition_tui.client.endpoints import Address
from coalition_tui.protocol import limits

Stream = int | IO[bytes]


def child_environment(address: Address, agent: str, room: str, *, on_home_host: bool) -> dict[str, str]:
    """With these, any `coalition` command that the child runs acts as the agent."""
    environment = {**os.environ, "COALITION_TOKEN": address.token, "COALITION_AGENT": agent, "COALITION_ROOM": room}
    environment["COALITION_SERVER"] = "local" if on_home_host else address.url
    if address.ca and not on_home_host:
        environment["COALITION_CA"] = address.ca
    return environment


async def start(
    command: list[str], environment: dict[str, str], stdin: Stream, stdout: Stream
) -> asyncio.subprocess.Process:
    """In a group of its own, so that ending it also ends whatever it started."""
    return await asyncio.create_subprocess_exec(
        *command, stdin=stdin, stdout=stdout, env=environment, start_new_session=True, limit=16 * limits.MIB
    )


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


async def end(process: asyncio.subprocess.Process) -> None:
    kill_group(process.pid)
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), 2)
