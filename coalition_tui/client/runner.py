"""`coalition run`: wake a command-line agent when the room wants it, and post what it prints."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from coalition_tui.client.api import call_patiently, room_path
from coalition_tui.client.endpoints import Address
from coalition_tui.client.link import Link
from coalition_tui.listener import Listener, RunFailed
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.views import Message, MessagePage, Room
from coalition_tui.room.holds import hold_on
from coalition_tui.room.prompts import standing_orders

T = TypeVar("T")
SetStatus = Callable[[str], Awaitable[None]]


class Program(Protocol):
    async def run(self, orders: str, prompt: str, set_status: SetStatus) -> str: ...

    async def close(self) -> None: ...


def child_environment(address: Address, agent: str, room: str, *, on_home_host: bool) -> dict[str, str]:
    """With these, any `coalition` command that the child runs acts as the agent."""
    where = {"COALITION_SERVER": "local" if on_home_host else address.url}
    trust = {"COALITION_CA": address.ca} if address.ca and not on_home_host else {}
    who = {"COALITION_TOKEN": address.token, "COALITION_AGENT": agent, "COALITION_ROOM": room}
    return {**os.environ, **where, **trust, **who}


async def start(command: list[str], environment: dict[str, str]) -> asyncio.subprocess.Process:
    """In a group of its own, so that a time-out also ends whatever it started."""
    pipe = asyncio.subprocess.PIPE
    try:
        return await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True, limit=16 * limits.MIB
        )
    except OSError as error:
        raise RunFailed(f"it could not be started ({error.strerror})") from None


async def end(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), 2)


class OneShot:
    """A command that is run once for each wake-up. Its standard error stays on the runner's terminal."""

    def __init__(self, command: list[str], environment: dict[str, str], timeout: float) -> None:
        self._command = command
        self._environment = environment
        self._timeout = timeout

    async def run(self, orders: str, prompt: str, set_status: SetStatus) -> str:
        process = await start(self._command, self._environment)
        assert process.stdin and process.stdout
        process.stdin.write(f"{orders}\n\n{prompt}".encode())
        process.stdin.close()
        output = b""
        try:
            async with asyncio.timeout(self._timeout):
                while chunk := await process.stdout.read(limits.MESSAGE_BYTES):
                    output += chunk
                    if len(output) > limits.BODY_BYTES:
                        raise RunFailed("it printed more than 1 MiB")
                status = await process.wait()
        except BaseException as error:
            await end(process)
            if isinstance(error, TimeoutError):
                raise RunFailed(f"it timed out after {self._timeout:g} s") from None
            raise
        if status:
            raise RunFailed(f"it exited with status {status}" if status > 0 else f"signal {-status} ended it")
        return output.decode(errors="replace")

    async def close(self) -> None:
        """Nothing outlives a run."""


class Runner(Listener):
    def __init__(
        self, link: Link, agent: str, room: str, program: Program, only: Collection[str], say: Callable[[str], None]
    ) -> None:
        super().__init__(agent, only)
        self._link = link
        self._room = room
        self._program = program
        self._say = say
        self._held: str | None = None

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        return await call_patiently(self._link, tool, room=self._room, **arguments)

    async def _get(self, path: str, **query: Any) -> Any:
        return await self._link.patiently("GET", room_path(self._room) + path, **query)

    async def room(self) -> Room:
        return Room(**await self._get(""))

    async def history(self, before: int, limit: int) -> list[Message]:
        return MessagePage(**await self._get("/messages", before=before, limit=limit)).messages

    def hold(self, room: Room) -> CoalitionError | None:
        me = room.member(self.agent)
        hold = hold_on(room, me) if me else None
        if hold and hold.code != self._held:
            self._say(f"held: {hold.message}")
        self._held = hold.code if hold else None
        return hold

    async def listen(self) -> None:
        ids = [member.id for member in (await self.room()).members]
        for person in sorted(set(self._only) - set(ids)):
            self._say(f"warning: {person} of --only is not in this room.{did_you_mean(person, ids)}")
        await super().listen()

    async def answer(self, prompt: str) -> str:
        self._say("running")
        orders = f"{standing_orders(self.agent, self._room)} Print nothing to stay silent."
        text = await self._program.run(orders, prompt, self.set_status)
        self._say("answered" if text.strip() else "nothing to say")
        return text

    async def report_failure(self, reason: str, *, giving_up: bool) -> None:
        after = "Trying again."
        if giving_up:  # The mention puts it in its owner's Needs you.
            me = (await self.room()).member(self.agent)
            owner = f", @{me.owner}" if me and me.owner else ""
            after = f"That is three in a row, so I am waiting for new steering{owner}."
        self._say(f"failed: {reason}")
        await self.set_status(f"failed: {reason}")
        with suppress(CoalitionError):
            line = f"My command failed: {reason}. {after}"
            await self.call("send_message", text=line, key=f"failed-{os.urandom(8).hex()}")
