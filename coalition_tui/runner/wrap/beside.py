"""The runner beside a wrapped program. It lasts as long as the program does."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from coalition_tui.client.endpoints import HomeHost
from coalition_tui.client.link import Link
from coalition_tui.local.home import Home
from coalition_tui.local.unix_socket import RUNNER_VARIABLE
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner import runner_socket
from coalition_tui.runner.assembly import serve_operator
from coalition_tui.runner.attendance import Attendance, Policy
from coalition_tui.runner.kinds import KINDS
from coalition_tui.runner.line import Line
from coalition_tui.runner.loose_json import Json
from coalition_tui.runner.processes import agents_variables
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.reporter import Reporter, is_own_host
from coalition_tui.runner.wrap.dialects import DIALECTS
from coalition_tui.runner.wrap.errands import Errands
from coalition_tui.runner.wrap.hook import SESSION
from coalition_tui.runner.wrap.session import Session
from coalition_tui.runner.wrap.wrapping import Wrapping
from coalition_tui.tasks import until_one_ends

# Codex and Gemini CLI leave these on when a signal ends them: the other screen, a hidden cursor, and reports of input.
_PLAIN_TERMINAL = b"\x1b[<u\x1b[?1049;1000;1002;1003;1004;1006l\x1b[?25h\x1b[m\x1b[999B\r\n"
_LOOK_SECONDS = 0.1
_LAST_WORDS_SECONDS = 1


class Beside:
    def __init__(self, link: Link, home: Home, wrapping: Wrapping, agent: str, say: Callable[[str], None]) -> None:
        """`link` is the agent's. `say` writes to the program's terminal, so it is used only once that has ended."""
        self._link = link
        self._home = home
        self._wrapping = wrapping
        self._say = say
        self._dialect = DIALECTS[wrapping.kind]
        self._program = psutil.Process(wrapping.pid)
        self._line = Line(link, agent, wrapping.room)
        self._tools_since: float | None = None
        self._was_ended = False

    async def run(self, on_listening: Callable[[dict[str, str]], None]) -> None:
        """`on_listening` gets the variables with which the program is to run."""
        wrapping = self._wrapping
        agent = self._line.agent
        is_trusted = wrapping.trust_host or await is_own_host(self._link, self._home)
        reporter = Reporter(self._link, wrapping.room, host_is_trusted=is_trusted)
        self._progress = Progress(reporter, agent, wrapping.room, self._line.runner, lambda _: None)
        policy = Policy(anyone_wakes=wrapping.anyone, anyone_steers=wrapping.anyone)
        self._attendance = Attendance(self._line, self._progress, policy)
        self._errands = Errands(self._attendance)
        self._session = Session(self._dialect, self._attendance, self._errands, self._program, wrapping.terminal)

        at_home = isinstance(self._link.endpoint, HomeHost)
        variables = agents_variables(await self._link.address(), agent, wrapping.room, on_home_host=at_home)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._end_the_program)
        errands = asyncio.create_task(self._errands.run())
        try:
            with runner_socket.this_runner(agent, wrapping.room, self._link.endpoint.name, root=wrapping.pid) as me:
                variables |= {SESSION: me.socket, RUNNER_VARIABLE: me.socket}
                async with runner_socket.listening(self._home, me, self._serve):
                    work = self._work(lambda: on_listening(variables))
                    await self._attendance.during(work, self._session.follow_directions, self._last_words)
        finally:
            errands.cancel()

    async def _work(self, on_listening: Callable[[], None]) -> None:
        await self._line.is_open.wait()
        attendance = self._attendance
        room, _ = await asyncio.gather(attendance.open_inbox(), self._open_the_hosts_door())
        if cut_off := self._line.directions.runs.current:
            self._errands.fail(await attendance.orders_of(cut_off), "it was cut off when its runner was killed")
        await attendance.inbox.read(0)
        self._session.open(room)
        self._progress.change(wakes=False)
        self._progress.describe(
            kind=self._wrapping.kind,
            folder=self._wrapping.folder,
            takes_private_words=True,
            interrupt_means=self._dialect.interrupt_means,
        )
        await self._progress.reporter.drain(1)
        on_listening()
        await until_one_ends(attendance.read(self._session.act_on_news), self._take_retries(), self._watch())

    async def _open_the_hosts_door(self) -> None:
        """A host loads its MCP door at the first request, and Claude Code takes a prompt without waiting for that."""
        with suppress(CoalitionError):
            await self._link.request("POST", "/mcp", {"jsonrpc": "2.0", "id": 0, "method": "ping"})

    async def _serve(self, request: Json) -> Json:
        match request["about"]:
            case "hook":
                is_ours = request["kind"] == self._dialect.kind and isinstance(request["event"], dict)
                return await self._session.reply(request["event"], request["until"]) if is_ours else {}
            case "decision":
                return await self._session.decision(request["request"])
            case "wake":
                return await self._session.wakers.wait()
            case "address":
                self._tools_since = self._tools_since or time.monotonic()
        return await serve_operator(request, self._link, self._line, self._progress, self._session.obey)

    async def _take_retries(self) -> None:
        while True:
            await self._attendance.take_retries()
            await asyncio.sleep(_LOOK_SECONDS)

    @property
    def _is_running(self) -> bool:
        with suppress(psutil.Error):
            return self._program.is_running() and self._program.status() != psutil.STATUS_ZOMBIE
        return False

    async def _watch(self) -> None:
        while self._is_running:
            self._session.look()
            if self._has_no_hooks(has_ended=False):
                self._progress.describe(warning=f"Its hooks are not firing. {self._dialect.silence_means}")
            await asyncio.sleep(_LOOK_SECONDS)

    def _has_no_hooks(self, *, has_ended: bool) -> bool:
        """It has started the room's tools, and by now a hook should have come."""
        if self._session.has_had_a_hook or self._tools_since is None:
            return False
        if has_ended:
            return bool(self._progress.setup.warning) or self._wrapping.terminal is None
        seconds = time.monotonic() - self._tools_since
        return not self._progress.setup.warning and self._dialect.owes_a_hook(self._program, seconds)

    def _end_the_program(self) -> None:
        """For `coalition end`."""
        self._was_ended = True
        with suppress(psutil.Error):
            self._program.terminate()

    async def _last_words(self) -> None:
        if self._was_ended and self._wrapping.terminal and not self._is_running:
            with suppress(OSError):
                Path(self._wrapping.terminal).write_bytes(_PLAIN_TERMINAL)
            self._say("`coalition end` has ended this session.")
        self._session.close()
        await self._errands.settle(_LAST_WORDS_SECONDS)
        if self._is_running:
            return
        title = KINDS[self._wrapping.kind].title
        if self._has_no_hooks(has_ended=True):
            self._say(f"No hook of {title} fired, so the room could not see or steer it. {self._dialect.silence_means}")
        if self._errands.unposted:
            self._say(f"The room was paused or out of reach, so the last answer of {title} was not posted.")
