"""The runner beside a wrapped program. It lasts as long as the program does."""

import asyncio
import os
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from coalition_tui.connection.link import Link
from coalition_tui.connection.reporter import is_own_host
from coalition_tui.local.home import Home
from coalition_tui.local.local_runners import LocalRunner, announced, own_announcement
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json, as_text, part
from coalition_tui.runner.assembly import Accompany, crash_record_for, recorder_for
from coalition_tui.runner.drivers.hooks import over_http
from coalition_tui.runner.drivers.hooks.driver import HookDriver
from coalition_tui.runner.drivers.hooks.wakers import Wakers
from coalition_tui.runner.operator_requests import serve_operator
from coalition_tui.runner.process import runner_socket
from coalition_tui.runner.room.host_connection import HostConnection
from coalition_tui.runner.room.policy import Policy
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.runner import Runner
from coalition_tui.runner.vendors.registry import TERMINAL_VENDORS
from coalition_tui.runner.wrapping import Wrapping
from coalition_tui.tasks import until_one_ends

# Some programs leave these on when a signal ends them: the other screen, a hidden cursor, and reports of input.
_PLAIN_TERMINAL = b"\x1b[<u\x1b[?1049;1000;1002;1003;1004;1006l\x1b[?25h\x1b[m\x1b[999B\r\n"
_LOOK_SECONDS = 0.1


class WrapRunner:
    """Serves a wrapped program's hooks from its start, and joins it to the room when the host can be reached."""

    def __init__(
        self, home: Home, host: str, wrapping: Wrapping, started_with: str, say: Callable[[str], None]
    ) -> None:
        """`say` writes to the program's terminal, so it is used only once that has ended."""
        self._home = home
        self._wrapping = wrapping
        self._say = say
        self._vendor = TERMINAL_VENDORS[wrapping.vendor]
        self._dialect = self._vendor.hook_dialect()
        self._program = psutil.Process(wrapping.pid)
        self._wakers = Wakers()
        self._me = LocalRunner(
            agent=wrapping.agent or wrapping.vendor,
            room=wrapping.room,
            host=host,
            pid=os.getpid(),
            file=str(own_announcement(home)),
            socket=wrapping.socket,
            root=wrapping.pid,
            started_with=started_with,
        )
        self._joined: asyncio.Future[tuple[Link, Runner]] = asyncio.get_running_loop().create_future()
        self._tools_since: float | None = None
        self._hooks: HookDriver | None = None
        self._is_admitted = False
        self._has_had_a_hook = False
        self._is_in_a_turn = False
        """As the hooks tell that came before it had joined."""
        self._was_ended = False

    @property
    def has_joined(self) -> bool:
        return self._joined.done()

    @asynccontextmanager
    async def serving_hooks(self) -> AsyncIterator[None]:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._end_the_program)
        bound = socket.socket(fileno=self._wrapping.socket_descriptor)
        bound.set_inheritable(False)
        port = self._wrapping.port_descriptor
        async with AsyncExitStack() as serving:
            serving.callback(self._wakers.dismiss)
            await serving.enter_async_context(runner_socket.listening(self._home, self._me, self._serve, bound))
            if port is not None:
                await serving.enter_async_context(over_http.listening(port, self._program, self._serve_hook))
            yield

    @asynccontextmanager
    async def known_as(self, agent: str) -> AsyncIterator[None]:
        with announced(replace(self._me, agent=agent)):
            yield

    async def run(self, link: Link, agent: str, accompany: Accompany, on_admitted: Callable[[], None]) -> None:
        """Until the program ends. `link` is the agent's."""
        wrapping = self._wrapping
        is_trusted = wrapping.trust_host or await is_own_host(link, self._home)
        policy = Policy(anyone_wakes=wrapping.anyone, anyone_steers=wrapping.anyone)
        connection = HostConnection(link, agent, wrapping.room)
        recorder = recorder_for(link, self._home, agent, wrapping.room, wrapping.folder, self._me.started_with)
        session = RoomSession(connection, policy, lambda _: None, host_is_trusted=is_trusted, recorder=recorder)
        session.state.change(wakes=False)
        session.state.describe(
            kind=wrapping.vendor, folder=wrapping.folder, interrupt_means=self._dialect.interrupt_means
        )
        record, _ = await asyncio.gather(crash_record_for(link, self._home, agent, wrapping.room), _load_mcp(link))
        driver = HookDriver(session, self._dialect, self._program, wrapping.terminal, self._wakers)
        driver.is_in_an_earlier_turn = self._is_in_a_turn
        self._hooks = driver
        runner = Runner(session, driver, record)
        runner.companions = accompany(runner, link, self._home)

        async def watch() -> None:
            await connection.is_open.wait()
            self._is_admitted = True
            on_admitted()  # The rest is done while the program starts.
            await self._watch(driver)

        try:
            await until_one_ends(runner.listen(lambda: self._joined.set_result((link, runner))), watch())
        finally:
            self._hooks = None
            self._is_admitted = self.has_joined
            record.note_words([])  # The next session of that id is another conversation.
        self._say_last_words(session)

    async def _serve(self, request: Json) -> Json:
        match request.get("about"):
            case "wake":
                return await self._wakers.wait()
            case "hook":
                if self._must_come_over_http(request["event"]) or request["kind"] != self._dialect.kind:
                    return {}
                return await self._serve_hook(request["event"], request["until"])
            case "decision" if self._hooks:
                return await self._hooks.decision(request["request"])
            case "address":
                self._tools_since = self._tools_since or time.monotonic()
            case _ if not self.has_joined:
                raise CoalitionError("conflict", f"{self._me.agent} has not reached its room yet.")
        link, runner = await asyncio.shield(self._joined)
        return await serve_operator(request, link, runner)

    def _must_come_over_http(self, event: object) -> bool:
        """The agent's own commands can reach the Unix socket."""
        has_a_port = self._wrapping.port_descriptor is not None
        return has_a_port and part(event, "hook_event_name") in self._dialect.http_events

    async def _serve_hook(self, event: object, until: float) -> Json:
        if not isinstance(event, dict):
            return {}
        self._has_had_a_hook = True
        if self._hooks and not self.has_joined:
            await asyncio.wait([self._joined], timeout=max(0, until - time.time()) / 2)
        if self._hooks and self._hooks.is_ready:
            return await self._hooks.reply(event, until)
        moment = self._dialect.moments.get(as_text(event.get("hook_event_name")))
        if moment != "session":
            self._is_in_a_turn = moment not in ("stop", "abort")
        if self._hooks:
            self._hooks.is_in_an_earlier_turn = self._is_in_a_turn
        return {}

    @property
    def _is_running(self) -> bool:
        with suppress(psutil.Error):
            return self._program.is_running() and self._program.status() != psutil.STATUS_ZOMBIE
        return False

    async def until_it_ends_outside_the_room(self) -> None:
        while self._is_running:
            await asyncio.sleep(_LOOK_SECONDS)
            if self._is_admitted:
                await asyncio.Future()

    async def _watch(self, driver: HookDriver) -> None:
        await asyncio.shield(self._joined)
        while self._is_running:
            driver.look()
            if not driver.state.setup.warning and self._owes_a_hook():
                driver.state.describe(warning=f"Its hooks are not firing. {self._dialect.silence_means}")
            await asyncio.sleep(_LOOK_SECONDS)
        if self._was_ended and self._wrapping.terminal:
            with suppress(OSError):
                Path(self._wrapping.terminal).write_bytes(_PLAIN_TERMINAL)
            self._say("`coalition end` has ended this session.")
        driver.end_session()

    def _owes_a_hook(self) -> bool:
        """It has started the room's tools, and by now a hook should have come."""
        if self._has_had_a_hook or self._tools_since is None:
            return False
        return self._dialect.owes_a_hook(self._program, time.monotonic() - self._tools_since)

    def _end_the_program(self) -> None:
        """For `coalition end`."""
        self._was_ended = True
        with suppress(psutil.Error):
            self._program.terminate()

    def _say_last_words(self, session: RoomSession) -> None:
        title = self._vendor.title
        should_have_fired = session.state.setup.warning or self._wrapping.terminal is None
        if self._tools_since and should_have_fired and not self._has_had_a_hook:
            self._say(f"No hook of {title} fired, so the room could not see or steer it. {self._dialect.silence_means}")
        if session.posts.has_lost_an_answer:
            self._say(f"The room was paused or out of reach, so the last answer of {title} was not posted.")


async def _load_mcp(link: Link) -> None:
    """A host loads its MCP endpoint at the first request, and a program may take a prompt without waiting for that."""
    with suppress(CoalitionError):
        await link.request("POST", "/mcp", {"jsonrpc": "2.0", "id": 0, "method": "ping"})
