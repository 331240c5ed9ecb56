"""`coalition run --acp`: one long conversation with an Agent Client Protocol agent."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from coalition_tui import __version__
from coalition_tui.client.runner import SetStatus, end, start
from coalition_tui.listener import RunFailed
from coalition_tui.protocol import limits
from coalition_tui.protocol.text import one_line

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
        self._session, self._has_orders = "", False
        self._said: list[str] = []
        self._set_status: SetStatus | None = None
        self._question: asyncio.Task[int | None] | None = None
        self._one_question = asyncio.Lock()

    async def run(self, orders: str, prompt: str, set_status: SetStatus) -> str:
        self._said, self._set_status = [], set_status
        try:
            async with asyncio.timeout(self._timeout):
                if not self._has_orders:
                    prompt = f"{orders}\n\n{prompt}"
                connection = self._connection or await self._open()
                answer = await connection.prompt(
                    session_id=self._session, prompt=[schema.TextContentBlock(text=prompt)]
                )
                self._has_orders = True
        except (TimeoutError, acp.RequestError, ConnectionError, ValueError) as error:
            if not (isinstance(error, acp.RequestError) and self._session):  # A refused turn ends no conversation.
                await self.close()
            if isinstance(error, acp.RequestError):
                print(f"The agent says: {one_line(str(error), 300)}", file=sys.stderr)
                raise RunFailed(f"it answered with error {error.code}") from None
            timed_out = isinstance(error, TimeoutError)
            raise RunFailed(f"it timed out after {self._timeout:g} s" if timed_out else "it stopped") from None
        finally:
            self._set_status = None
        if answer.stop_reason in ("refusal", "cancelled") and not self._said:
            raise RunFailed(f"it ended its turn with '{answer.stop_reason}'")
        return "".join(self._said)[: limits.BODY_BYTES]

    async def _open(self) -> ClientSideConnection:
        self._process = process = await start(self._command, self._environment)
        self._connection = connection = acp.connect_to_agent(cast(acp.Client, self), process.stdin, process.stdout)
        info = schema.Implementation(name="coalition", version=__version__)
        agreed = await connection.initialize(protocol_version=acp.PROTOCOL_VERSION, client_info=info)
        if agreed.protocol_version != acp.PROTOCOL_VERSION:
            await self.close()
            raise RunFailed(f"it speaks version {agreed.protocol_version} of the protocol")
        self._session = (await connection.new_session(cwd=str(Path.cwd()), mcp_servers=[])).session_id
        return connection

    async def close(self) -> None:
        connection, process, self._connection, self._process = self._connection, self._process, None, None
        self._session, self._has_orders = "", False
        if self._question:
            self._question.cancel()
        if connection:
            with suppress(ConnectionError, TimeoutError):
                await asyncio.wait_for(connection.close(), 2)
        if process:
            await end(process)

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        """What the agent says it is doing is its own word, so it becomes its status and never activity."""
        doing: str | None = None
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._said.append(text)
            case schema.ToolCallStart():
                doing = update.title
                if self._said and not self._said[-1].endswith("\n\n"):
                    self._said.append("\n\n")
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
