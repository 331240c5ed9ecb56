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
from coalition_tui.protocol.parsing.loose_json import Json, as_count, as_text, part
from coalition_tui.protocol.text import clean
from coalition_tui.room import prompts
from coalition_tui.runner.drivers import usage_limit
from coalition_tui.runner.drivers.acp import wire
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.session import sign_in
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.drivers.acp.session.sign_in import NotSignedIn
from coalition_tui.runner.drivers.acp.wire import Connection, StreamDirection, StreamEvent, schema
from coalition_tui.runner.drivers.driver import RunFailed
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER
from coalition_tui.runner.process.process_tree import ProcessTree
from coalition_tui.tasks import wait_at_most

_NEEDS_LOGIN = -32000
_LAST_LINES = 12
# It is offered no file or terminal access: what it does outside the room is its own operator's affair.
_OUR_CAPABILITIES = {
    "auth": {"terminal": True},
    "elicitation": {"form": {}},
    "session": {"notices": {}, "tokenUsage": {}, "configOptions": {"boolean": {}}},
    "_meta": {"terminal-auth": True},
}

Handler = Callable[[str, Any, bool], Awaitable[Any]]


class Session:
    """The requests that Coalition makes of one ACP process."""

    def __init__(
        self, launch: Launch, dialect: AcpDialect, tree: ProcessTree, handler: Handler, on_log: Callable[[str], None]
    ) -> None:
        assert tree.process.stdin and tree.process.stdout
        self.tree = tree
        self.launch = launch
        self.dialect = dialect
        self.id = ""
        self.opened: Json = {}
        """Its answer to `session/new` or `session/load`."""
        self.own_name = ""
        self.takes_steering = False
        self.takes_pictures = False
        self.embeds_files = False
        self.can_fork = False
        self.was_loaded = False
        self.has_been_prompted = False
        self.has_history = False
        """Its model has had a prompt of this conversation. One of its own commands may never get that far."""
        self.has_standing_orders = False
        self.on_sent: Callable[[Json], None] = lambda message: None
        """Told of each message once it has been written to the agent."""
        self._can_load = False
        self._can_close = False
        self._forks: set[str] = set()
        self._forks_under_way = 0
        self._ways_to_sign_in: list[sign_in.Method] = []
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

    def _failure_of(self, error: wire.RequestError) -> RunFailed:
        details = part(error.data, "details") or part(error.data, "message") or error.data
        words = f"{_message_in(str(error))} {_message_in(as_text(details))}".strip()
        words = words.removeprefix("Internal error ")  # JSON-RPC's name for the code, which hides the cause.
        if error.code == _NEEDS_LOGIN:
            return self._not_signed_in(words)
        return RunFailed(usage_limit.reason_for(f"{words} ({error.code})", "it reported an error"), words)

    def _not_signed_in(self, words: str) -> NotSignedIn:
        return NotSignedIn(f"{words}\n{sign_in.advice_on(self._ways_to_sign_in, self.dialect, self.launch)}")

    async def initialize(self) -> None:
        answer = await self.request(
            "initialize",
            protocolVersion=wire.PROTOCOL_VERSION,
            clientCapabilities=_OUR_CAPABILITIES,
            clientInfo={"name": "coalition", "version": __version__},
        )
        agreed = read_answer(schema.InitializeResponse, "initialize", answer)
        if agreed.protocol_version != wire.PROTOCOL_VERSION:
            raise RunFailed("it speaks another version of the protocol", str(agreed.protocol_version))
        if agreed.agent_info:
            self.own_name = agreed.agent_info.name
        can = answer.get("agentCapabilities")
        has_the_extension = part(agreed.field_meta, "steering", "supported") is True
        self.takes_steering = has_the_extension or self.dialect.steers_by_prompt or bool(self.dialect.fetches_steering)
        self.takes_pictures = part(can, "promptCapabilities", "image") is True
        self.embeds_files = part(can, "promptCapabilities", "embeddedContext") is True and self.dialect.embeds_safely
        self._can_load = part(can, "loadSession") is True
        self.can_fork = self._can_load and part(can, "sessionCapabilities", "fork") is not None
        self._can_close = part(can, "sessionCapabilities", "close") is not None
        self._ways_to_sign_in = sign_in.methods_in(answer, self.launch)

    async def open(self, conversation: Conversation) -> None:
        if self.launch.sign_in:
            await self._sign_in(self.launch.sign_in)
        try:
            await self._open(conversation)
        except NotSignedIn:
            method = sign_in.unattended_method(self._ways_to_sign_in, self.dialect, self.launch)
            if method is None:
                raise
            await self._sign_in(method.id)
            await self._open(conversation)

    async def _sign_in(self, method_id: str) -> None:
        if not any(method.id == method_id and not method.command for method in self._ways_to_sign_in):
            raise self._not_signed_in(f"It cannot be signed in by {method_id!r} from here.")
        try:
            await self.request("authenticate", methodId=method_id)
        except NotSignedIn:
            raise
        except RunFailed as failure:
            raise self._not_signed_in(failure.words) from None

    async def _open(self, conversation: Conversation) -> None:
        if conversation.session and self._can_load:
            await self._load(conversation.session, conversation.way_to_a_new_one)
        else:
            self.opened = await self.request("session/new", **self._session_parameters())
            self.id = read_answer(schema.NewSessionResponse, "session/new", self.opened).session_id

    async def _load(self, earlier: str, way_to_a_new_one: str) -> None:
        """Whether to give the conversation up is for the person to say."""
        try:
            self.opened = await self.request("session/load", sessionId=earlier, **self._session_parameters())
        except NotSignedIn:
            raise
        except RunFailed as failure:
            why = failure.words.rstrip(".") or str(failure).capitalize()
            choice = f"It is kept, so you can try again. For a new conversation, {way_to_a_new_one}"
            raise RunFailed("its earlier conversation could not be loaded", f"{why}.\n{choice}") from None
        self.id = earlier
        self.was_loaded = True
        self.has_history = True

    def _session_parameters(self) -> Json:
        tools = {"name": SERVER, **self.launch.tools.server, "env": []}
        return {"cwd": str(self.launch.folder), "mcpServers": [tools]} | self.launch.session

    async def fork(self, conversation: str) -> str:
        """The id of a copy. Some agents can copy only a conversation that they hold."""
        parameters: Json = self._session_parameters() | {"mcpServers": []}
        self._forks_under_way += 1
        try:
            answer = await self.request("session/fork", sessionId=conversation, **parameters)
        finally:
            self._forks_under_way -= 1
        copy = read_answer(schema.ForkSessionResponse, "session/fork", answer).session_id
        self._forks.add(copy)
        if self._can_close:
            await self.request("session/close", sessionId=copy)
        return copy

    def is_a_fork(self, session_id: str) -> bool:
        """What an agent tells of one is only a replay."""
        return session_id in self._forks or (session_id != self.id and self._forks_under_way > 0)

    def text_block(self, text: str) -> Json:
        return {"type": "text", "text": prompts.escaped(text, self.launch.sigils)}

    async def prompt(self, blocks: list[Json]) -> tuple[str, int]:
        """Why the turn has ended, and its tokens. The library's model has no field for those."""
        answer = await self.request("session/prompt", sessionId=self.id, prompt=blocks)
        stop_reason = read_answer(schema.PromptResponse, "session/prompt", answer).stop_reason
        return stop_reason, as_count(part(answer, "usage", "totalTokens"))

    async def steer(self, blocks: list[Json]) -> object:
        """The outcome. If it comes too late for the turn, it is left for the next prompt."""
        meta = {"steering": {"idleBehavior": "promptRequired"}}
        answer = await self.request("_session/steering", sessionId=self.id, prompt=blocks, _meta=meta)
        return answer.get("outcome")

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.id})

    async def close(self) -> None:
        await self.tree.end()
        self._reading_log.cancel()
        with suppress(ConnectionError):
            await wait_at_most(2, self._connection.close())


def read_answer(model: type[wire.M], method: str, answer: Json) -> wire.M:
    try:
        return wire.read(model, answer)
    except ValidationError as error:
        raise RunFailed(f"its answer to {method} does not follow the protocol", describe(error.errors())) from None


def _message_in(words: str) -> str:
    """An agent may pass on its provider's whole answer, of which a person needs one sentence."""
    with suppress(ValueError):
        return as_text(part(json.loads(words), "error", "message")) or words
    return words
