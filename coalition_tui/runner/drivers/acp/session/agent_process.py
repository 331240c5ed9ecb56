"""Keeping an ACP agent's process open, and opening another when it has ended."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.drivers.acp.session.options import Options
from coalition_tui.runner.drivers.acp.session.session import Handler, Session
from coalition_tui.runner.drivers.driver import NotStarted, RunFailed
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.agent_state import AgentState

_OPEN_SECONDS = 120
_SIGN_IN_SECONDS = 600


class AgentProcess:
    """An ACP agent's present session, if it has one."""

    def __init__(
        self,
        state: AgentState,
        record: CrashRecord,
        launch: Launch,
        conversation: Conversation,
        options: Options,
        handler: Handler,
        on_open: Callable[[Session], Awaitable[None]],
        dialect: AcpDialect | None,
        dialect_called: Callable[[str], AcpDialect | None],
    ) -> None:
        self.session: Session | None = None
        self.dialect = dialect or AcpDialect()
        self._is_known = dialect is not None
        self._dialect_called = dialect_called
        self._state = state
        self._record = record
        self._launch = launch
        self._conversation = conversation
        self._options = options
        self._handler = handler
        self._on_open = on_open
        self._opening: asyncio.Task[None] | None = None

    @property
    def is_open(self) -> bool:
        return self._opening is None and self.session is not None and self.session.is_alive

    async def open(self) -> None:
        """It raises `NotStarted`. The opening goes on if its turn is given up, and serves the next."""
        if self.is_open:
            return
        await asyncio.shield(self._opening or self.reopen())

    @property
    def is_opening(self) -> bool:
        return self._opening is not None

    def reopen(self) -> asyncio.Task[None]:
        """End its process, and open another. From this moment on, a turn waits for that one."""
        assert self._opening is None
        self._opening = asyncio.create_task(self._open())
        self._opening.add_done_callback(self._forget_the_opening)
        return self._opening

    def _forget_the_opening(self, opening: asyncio.Task[None]) -> None:
        self._opening = None
        if not opening.cancelled():
            opening.exception()  # Nobody may be waiting for it any more.

    async def _open(self) -> None:
        await self._end_session()
        seconds = _SIGN_IN_SECONDS if self._launch.sign_in else _OPEN_SECONDS
        try:
            async with asyncio.timeout(seconds):
                session = await self._start_known()
                await session.open(self._conversation)
                await self._options.open(session)
                await self._on_open(session)
        except TimeoutError:
            await self._end_session()
            raise NotStarted(f"it did not answer within {seconds} s. Does it speak ACP?") from None
        except RunFailed as failure:
            await self._end_session()
            raise NotStarted(str(failure), failure.words) from None
        self._launch = replace(self._launch, sign_in=None)
        self._describe(session)

    async def _start_known(self) -> Session:
        """An adapter behind a script needs the same care as one that is run by its name, so it is started again."""
        session = await self._start()
        if not self._is_known and (dialect := self._dialect_called(session.own_name)):
            await self._end_session()
            self.dialect = dialect
            self._is_known = True
            return await self._start()
        return session

    async def _start(self) -> Session:
        session = self.session = await Session.start(self._launch, self.dialect, self._handler, self.log)
        self._record.note_processes(session.tree.mark)
        await session.initialize()
        return session

    def _describe(self, session: Session) -> None:
        remarks = [session.launch.about_tools]
        if session.was_loaded:
            remarks.append("It goes on with its earlier conversation.")
        elif self._conversation.session:
            remarks.append("It cannot load a conversation, so this is a new one.")
            self._state.note("note", remarks[-1])
        self._state.remarks = " ".join(remarks)
        self._state.describe(takes_files=True, takes_pictures=session.takes_pictures, can_fork=session.can_fork)

    async def fork(self, session: Session) -> str:
        """The id of a copy of its conversation, which another process can load. It raises `RunFailed`."""
        if not self.dialect.locks_its_forks:
            return await session.fork(session.id)
        copier = await Session.start(self._launch, self.dialect, _ignore, self.log)
        try:
            await copier.initialize()
            return await copier.fork(session.id)
        finally:
            await copier.close()

    def log(self, text: str) -> None:
        self._state.say(text)
        self._state.note("log", text)

    async def _end_session(self) -> None:
        if session := self.session:
            session.has_been_prompted = False  # What it says while it dies begins no turn.
            self._options.close()
            await session.close()
            self.session = None
            self._record.note_processes(None)

    async def close(self) -> None:
        if opening := self._opening:
            opening.cancel()
            await asyncio.wait([opening])
        await self._end_session()


async def _ignore(method: str, parameters: object, is_notification: bool) -> None:
    """The handler for a process that is given no prompt."""
