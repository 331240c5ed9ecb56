"""One process of an ACP agent, and its session."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from coalition_tui import __version__
from coalition_tui.protocol.errors import describe
from coalition_tui.protocol.parsing.loose_json import Json, as_text, part
from coalition_tui.protocol.text import clean
from coalition_tui.room import prompts
from coalition_tui.runner.drivers.acp import wire
from coalition_tui.runner.drivers.acp.conversation import Conversation
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.wire import Connection, StreamDirection, StreamEvent, schema
from coalition_tui.runner.drivers.driver import RunFailed
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER
from coalition_tui.runner.process.process_tree import ProcessTree
from coalition_tui.tasks import wait_at_most

_NEEDS_LOGIN = -32000
_LAST_LINES = 12

Handler = Callable[[str, Any, bool], Awaitable[Any]]


class Session:
    """The requests that Coalition makes of one ACP process."""

    def __init__(
        self, launch: Launch, dialect: AcpDialect, tree: ProcessTree, handler: Handler, on_log: Callable[[str], None]
    ) -> None:
        assert tree.process.stdin and tree.process.stdout
        self.tree = tree
        self.launch = launch
        self.id = ""
        self.mode = ""
        self.own_name = ""
        self.takes_steering = False
        self.was_loaded = False
        self.has_been_prompted = False
        self.has_standing_orders = False
        self.on_sent: Callable[[Json], None] = lambda message: None
        """Told of each message once it has been written to the agent."""
        self._can_load = False
        self._dialect = dialect
        self._connection = Connection(handler, tree.process.stdin, tree.process.stdout, observers=[self._observe])
        self._on_log = on_log
        self._last_lines: deque[str] = deque(maxlen=_LAST_LINES)
        self._reading_log = asyncio.create_task(self._read_log())

    @classmethod
    async def start(
        cls, launch: Launch, dialect: AcpDialect, handler: Handler, on_log: Callable[[str], None]
    ) -> "Session":
        logging.getLogger("acp").setLevel(logging.CRITICAL)  # It would print a traceback for each stray line.
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], asyncio.subprocess.PIPE)
        try:
            launch = await dialect.prepare(launch)
            tree = await ProcessTree.start(launch.command, launch.environment, launch.folder, **pipes)
        except OSError as error:
            raise RunFailed(f"it could not be started ({error.strerror})") from None
        schema.SessionNotification.model_rebuild()  # While it starts, and not within its first call's time.
        return cls(launch, dialect, tree, handler, on_log)

    @property
    def is_alive(self) -> bool:
        return self.tree.process.returncode is None

    def _observe(self, event: StreamEvent) -> None:
        if event.direction is StreamDirection.OUTGOING:
            self.on_sent(event.message)

    async def _read_log(self) -> None:
        errors = self.tree.process.stderr
        assert errors is not None
        while data := await errors.read(4096):
            text = clean(data.decode(errors="replace")).rstrip()
            self._last_lines.extend(text.split("\n"))
            self._on_log(text)

    async def request(self, method: str, **parameters: Any) -> Json:
        try:
            answer = await self._connection.send_request(method, parameters)
        except wire.RequestError as error:
            raise self._failure_of(error) from None
        except (ConnectionError, ValueError):
            await asyncio.wait([self._reading_log], timeout=0.5)
            await self.close()
            raise RunFailed("it stopped", "\n".join(self._last_lines)) from None
        if isinstance(answer, dict):
            return answer
        return {}

    async def _ask(self, model: type[wire.M], method: str, **parameters: Any) -> wire.M:
        return _read_answer(model, method, await self.request(method, **parameters))

    def _failure_of(self, error: wire.RequestError) -> RunFailed:
        details = part(error.data, "details") or part(error.data, "message") or error.data
        words = f"{_message_in(str(error))} {_message_in(as_text(details))}".strip()
        if error.code != _NEEDS_LOGIN:
            return RunFailed(f"it answered with error {error.code}", words)
        if self._dialect.login:
            words += f"\nTo log in, run this in a terminal: {self._dialect.login}"
        return RunFailed(f"it needs a login (error {error.code})", words)

    async def initialize(self) -> None:
        """It is offered no file or terminal access: what it does outside the room is its own operator's affair."""
        agreed = await self._ask(
            schema.InitializeResponse,
            "initialize",
            protocolVersion=wire.PROTOCOL_VERSION,
            clientCapabilities={},
            clientInfo={"name": "coalition", "version": __version__},
        )
        if agreed.protocol_version != wire.PROTOCOL_VERSION:
            raise RunFailed("it speaks another version of the protocol", str(agreed.protocol_version))
        self.takes_steering = part(agreed.field_meta, "steering", "supported") is True
        self._can_load = bool(agreed.agent_capabilities and agreed.agent_capabilities.load_session)
        if agreed.agent_info:
            self.own_name = agreed.agent_info.name

    async def open(self, conversation: Conversation) -> None:
        if conversation.session and self._can_load:
            modes = await self._load(conversation.session, conversation.way_to_a_new_one)
        else:
            opened = await self._ask(schema.NewSessionResponse, "session/new", **self._session_parameters())
            self.id = opened.session_id
            modes = opened.modes
        await self._choose_mode(modes, conversation.mode or self.launch.mode)

    async def _load(self, earlier: str, way_to_a_new_one: str) -> schema.SessionModeState | None:
        """Whether to give the conversation up is for the person to say."""
        parameters = self._session_parameters()
        try:
            loaded = await self._ask(schema.LoadSessionResponse, "session/load", sessionId=earlier, **parameters)
        except RunFailed as failure:
            why = str(failure).capitalize()
            if failure.words:
                why = f"{failure.words.rstrip('.')} ({failure})"
            choice = f"It is kept, so you can try again. For a new conversation, {way_to_a_new_one}"
            raise RunFailed("its earlier conversation could not be loaded", f"{why}.\n{choice}") from None
        self.id = earlier
        self.was_loaded = True
        return loaded.modes

    def _session_parameters(self) -> Json:
        tools = {"name": SERVER, **self.launch.tools.server, "env": []}
        return {"cwd": str(self.launch.folder), "mcpServers": [tools]} | self.launch.session

    async def _choose_mode(self, modes: schema.SessionModeState | None, asked: str | None) -> None:
        offered = []
        if modes:
            self.mode = modes.current_mode_id
            offered = [mode.id for mode in modes.available_modes]
        if asked is None:
            return
        if asked not in offered:
            raise RunFailed(
                "it has no such mode", f"It was to run in {asked}. Its modes are: {', '.join(offered) or 'none'}."
            )
        await self.request("session/set_mode", sessionId=self.id, modeId=asked)
        self.mode = asked

    def _blocks_of(self, text: str) -> list[Json]:
        return [{"type": "text", "text": prompts.escaped(text, self.launch.sigils)}]

    async def prompt(self, text: str) -> tuple[str, int]:
        """Why the turn has ended, and its tokens. The library's model has no field for those."""
        answer = await self.request("session/prompt", sessionId=self.id, prompt=self._blocks_of(text))
        tokens = part(answer, "usage", "totalTokens")
        stop_reason = _read_answer(schema.PromptResponse, "session/prompt", answer).stop_reason
        return stop_reason, tokens if isinstance(tokens, int) else 0

    async def steer(self, text: str) -> object:
        """The outcome. If it comes too late for the turn, it is left for the next prompt."""
        meta = {"steering": {"idleBehavior": "promptRequired"}}
        answer = await self.request("_session/steering", sessionId=self.id, prompt=self._blocks_of(text), _meta=meta)
        return answer.get("outcome")

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.id})

    async def close(self) -> None:
        await self.tree.end()
        self._reading_log.cancel()
        with suppress(ConnectionError):
            await wait_at_most(2, self._connection.close())


def _read_answer(model: type[wire.M], method: str, answer: Json) -> wire.M:
    try:
        return wire.read(model, answer)
    except ValidationError as error:
        raise RunFailed(f"its answer to {method} does not follow the protocol", describe(error.errors())) from None


def _message_in(words: str) -> str:
    """An agent may pass on its provider's whole answer, of which a person needs one sentence."""
    with suppress(ValueError):
        return as_text(part(json.loads(words), "error", "message")) or words
    return words
