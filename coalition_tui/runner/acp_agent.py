"""`coalition run --acp`: one long conversation with an Agent Client Protocol agent."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from coalition_tui import __version__
from coalition_tui.protocol.text import one_line
from coalition_tui.runner import processes
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.program import NotStarted, RunFailed, SetStatus

AskOperator = Callable[[str, list[str]], Awaitable[int | None]]
"""Puts a question and its choices to whoever sits at the runner's terminal. None is no answer."""


class AcpAgent:
    """It is offered no file or terminal access: what it does outside the room is its own operator's affair."""

    def __init__(self, command: list[str], environment: dict[str, str], timeout: float, ask: AskOperator) -> None:
        self._command = command
        self._environment = environment
        self._timeout = timeout
        self._ask = ask
        self._process: asyncio.subprocess.Process | None = None
        self._connection: ClientSideConnection | None = None
        self._session = ""
        self._has_orders = False
        self._journal: Journal | None = None
        self._set_status: SetStatus | None = None
        self._question: asyncio.Task[int | None] | None = None
        self._one_question = asyncio.Lock()

    async def run(self, standing_orders: str, prompt: str, journal: Journal, set_status: SetStatus) -> None:
        try:
            connection = self._connection or await self._open()
        except RunFailed as failure:
            await self.close()
            raise NotStarted(*failure.args) from None
        assert self._process is not None
        journal.note_process(self._process.pid)
        self._journal = journal
        self._set_status = set_status
        text = prompt if self._has_orders else f"{standing_orders}\n\n{prompt}"
        try:
            async with self._failing_plainly():
                answer = await connection.prompt(session_id=self._session, prompt=[schema.TextContentBlock(text=text)])
        finally:
            self._journal = self._set_status = None
        self._has_orders = True
        if answer.stop_reason in ("refusal", "cancelled") and not journal.text:
            raise RunFailed(f"it ended its turn with '{answer.stop_reason}'")

    @asynccontextmanager
    async def _failing_plainly(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._timeout):
                yield
        except acp.RequestError as error:  # A refused turn ends no conversation.
            print(f"The agent says: {one_line(str(error), 300)}", file=sys.stderr)
            raise RunFailed(f"it answered with error {error.code}") from None
        except TimeoutError:
            await self.close()
            raise RunFailed(f"it timed out after {self._timeout:g} s") from None
        except (ConnectionError, ValueError):
            await self.close()
            raise RunFailed("it stopped") from None

    async def _open(self) -> ClientSideConnection:
        pipe = asyncio.subprocess.PIPE
        try:
            self._process = process = await processes.start(self._command, self._environment, pipe, pipe)
        except OSError as error:
            raise RunFailed(f"it could not be started ({error.strerror})") from None
        self._connection = connection = acp.connect_to_agent(cast(acp.Client, self), process.stdin, process.stdout)
        # Codex's adapter sends notifications that ACP does not have, and the library prints a traceback for each.
        logging.getLogger("acp").setLevel(logging.CRITICAL)
        info = schema.Implementation(name="coalition", version=__version__)
        async with self._failing_plainly():
            agreed = await connection.initialize(protocol_version=acp.PROTOCOL_VERSION, client_info=info)
            if agreed.protocol_version != acp.PROTOCOL_VERSION:
                raise RunFailed(f"it speaks version {agreed.protocol_version} of the protocol")
            self._session = (await connection.new_session(cwd=str(Path.cwd()), mcp_servers=[])).session_id
        return connection

    async def close(self) -> None:
        connection = self._connection
        process = self._process
        self._connection = None
        self._process = None
        self._session = ""
        self._has_orders = False
        if self._question:
            self._question.cancel()
        if connection:
            with suppress(ConnectionError, TimeoutError):
                await asyncio.wait_for(connection.close(), 2)
        if process:
            await processes.end(process)

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        """What the agent says it is doing is its own word, so it becomes its status and never activity."""
        if self._journal is None:
            return
        doing: str | None = None
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._journal.write(text.encode(errors="replace"))
            case schema.ToolCallStart():
                doing = update.title
                if not self._journal.text.endswith("\n\n"):
                    self._journal.write(b"\n\n")
            case schema.AgentPlanUpdate(entries=entries):
                doing = next((entry.content for entry in entries if entry.status == "in_progress"), None)
        if doing and self._set_status:
            await self._set_status(doing)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        detail = f"\n  {one_line(str(tool_call.raw_input), 600)}" if tool_call.raw_input else ""
        question = f"The agent asks for permission: {one_line(tool_call.title or 'a tool call', 300)}{detail}"
        async with self._one_question:
            self._question = asyncio.ensure_future(self._ask(question, [one_line(o.name, 80) for o in options]))
            choice = await self._question
        refusal = next((option for option in options if option.kind == "reject_once"), None)
        if option := refusal if choice is None else options[choice]:
            return schema.RequestPermissionResponse(
                outcome=schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            )
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
