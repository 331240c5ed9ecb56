"""One process of an ACP agent, and its session."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

import acp
from acp.connection import Connection

from coalition_tui import __version__
from coalition_tui.protocol.text import clean
from coalition_tui.room import prompts
from coalition_tui.runner.kinds import Kind
from coalition_tui.runner.loose_json import Json, as_text, objects_in, part
from coalition_tui.runner.processes import Family
from coalition_tui.runner.program import RunFailed
from coalition_tui.runner.remembered import Conversation
from coalition_tui.runner.vendors.launch import Launch

_NEEDS_LOGIN = -32000
_LAST_LINES = 12

Handler = Callable[[str, Any, bool], Awaitable[Any]]


class Session:
    def __init__(
        self, launch: Launch, kind: Kind | None, family: Family, handler: Handler, on_log: Callable[[str], None]
    ) -> None:
        assert family.process.stdin and family.process.stdout
        self.family = family
        self.id = ""
        self.takes_steering = False
        self.was_loaded = False
        self.own_name: object = None
        self._can_load = False
        self.mode: object = None
        self.launch = launch
        self._kind = kind
        self._connection = Connection(handler, family.process.stdin, family.process.stdout)
        self._on_log = on_log
        self._last_lines: deque[str] = deque(maxlen=_LAST_LINES)
        self._reading_log = asyncio.create_task(self._read_log())

    @classmethod
    async def start(
        cls, launch: Launch, kind: Kind | None, handler: Handler, on_log: Callable[[str], None]
    ) -> "Session":
        logging.getLogger("acp").setLevel(logging.CRITICAL)  # It would print a traceback for each stray line.
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], asyncio.subprocess.PIPE)
        try:
            if kind:
                launch = await import_module(f"coalition_tui.runner.vendors.{kind.name}.launch").prepare(launch)
            family = await Family.start(launch.command, launch.environment, launch.folder, **pipes)
        except OSError as error:
            raise RunFailed(f"it could not be started ({error.strerror})") from None
        return cls(launch, kind, family, handler, on_log)

    @property
    def is_alive(self) -> bool:
        return self.family.process.returncode is None

    async def _read_log(self) -> None:
        errors = self.family.process.stderr
        assert errors is not None
        while data := await errors.read(4096):
            text = clean(data.decode(errors="replace")).rstrip()
            self._last_lines.extend(text.split("\n"))
            self._on_log(text)

    async def request(self, method: str, **parameters: Any) -> Json:
        try:
            answer = await self._connection.send_request(method, parameters)
        except acp.RequestError as error:
            raise self._failure_of(error) from None
        except (ConnectionError, ValueError):
            await asyncio.wait([self._reading_log], timeout=0.5)
            await self.close()
            raise RunFailed("it stopped", "\n".join(self._last_lines)) from None
        return answer if isinstance(answer, dict) else {}

    def _failure_of(self, error: acp.RequestError) -> RunFailed:
        details = part(error.data, "details") or part(error.data, "message") or error.data
        words = f"{_message_in(str(error))} {_message_in(as_text(details))}".strip()
        if error.code != _NEEDS_LOGIN:
            return RunFailed(f"it answered with error {error.code}", words)
        how = f"\nTo log in, run this in a terminal: {self._kind.login}" if self._kind else ""
        return RunFailed(f"it needs a login (error {error.code})", words + how)

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.id})

    async def initialize(self) -> None:
        """It is offered no file or terminal access: what it does outside the room is its own operator's affair."""
        agreed = await self.request(
            "initialize",
            protocolVersion=acp.PROTOCOL_VERSION,
            clientCapabilities={},
            clientInfo={"name": "coalition", "version": __version__},
        )
        if agreed.get("protocolVersion") != acp.PROTOCOL_VERSION:
            raise RunFailed("it speaks another version of the protocol", as_text(agreed.get("protocolVersion")))
        self.takes_steering = part(agreed, "_meta", "steering", "supported") is True
        self.own_name = part(agreed, "agentInfo", "name")
        self._can_load = bool(part(agreed, "agentCapabilities", "loadSession"))

    async def open(self, conversation: Conversation) -> None:
        if conversation.session and self._can_load:
            opened = await self._load(conversation.session, conversation.way_to_a_new_one)
        else:
            opened = await self.request("session/new", **self._session_parameters())
            self.id = as_text(opened.get("sessionId"))
        await self._choose_mode(opened.get("modes"), conversation.mode or self.launch.mode)

    async def _load(self, earlier: str, way_to_a_new_one: str) -> Json:
        """Whether to give the conversation up is for the person to say."""
        try:
            opened = await self.request("session/load", sessionId=earlier, **self._session_parameters())
        except RunFailed as failure:
            choice = f"It is kept, so you can try again. For a new conversation, {way_to_a_new_one}"
            why = f"{failure.words.rstrip('.')} ({failure})" if failure.words else str(failure).capitalize()
            raise RunFailed("its earlier conversation could not be loaded", f"{why}.\n{choice}") from None
        self.id = earlier
        self.was_loaded = True
        return opened

    def _session_parameters(self) -> Json:
        launch = self.launch
        return {"cwd": str(launch.folder), "mcpServers": [launch.tools.for_acp()]} | launch.session

    def prompt_of(self, text: str) -> list[Json]:
        return [{"type": "text", "text": prompts.escaped(text, self.launch.sigils)}]

    async def _choose_mode(self, modes: object, asked: str | None) -> None:
        self.mode = part(modes, "currentModeId")
        if asked is None:
            return
        offered = [as_text(mode.get("id")) for mode in objects_in(part(modes, "availableModes"))]
        if asked not in offered:
            raise RunFailed(
                "it has no such mode", f"It was to run in {asked}. Its modes are: {', '.join(offered) or 'none'}."
            )
        await self.request("session/set_mode", sessionId=self.id, modeId=asked)
        self.mode = asked

    async def close(self) -> None:
        await self.family.end()
        self._reading_log.cancel()
        with suppress(ConnectionError, TimeoutError):
            await asyncio.wait_for(self._connection.close(), 2)


def _message_in(words: str) -> str:
    """An agent may pass on its provider's whole answer, of which a person needs one sentence."""
    with suppress(ValueError):
        return as_text(part(json.loads(words), "error", "message")) or words
    return words
