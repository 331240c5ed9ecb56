"""The bridge's standard input and output, and the answers that need no host."""

import json
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from coalition_tui import __version__
from coalition_tui.bridge import pipe
from coalition_tui.protocol.parsing.loose_json import Json, part
from coalition_tui.room.instructions import FIRST_STEPS

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
INTERNAL_ERROR = -32603
METHOD_NOT_FOUND = -32601
_PARSE_ERROR = -32700
_INVALID_REQUEST = -32600


class ClientSide:
    """The bridge's connection to its MCP client. It reads from the moment it is made."""

    def __init__(self, *, greets: bool, instructions: str = FIRST_STEPS, reads: int = 0, writes: int = 1) -> None:
        """Without `greets` the handshake is passed on, since only the host knows what a lent server offers."""
        self.version = ""
        """What the handshake agreed on. Clients since 2026 have none, and name their version in each request."""
        self._reads = reads
        self._writes = writes
        self._greets = greets
        self._instructions = instructions
        self._writing = threading.Lock()
        self._received: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        in_background(self._read)

    def messages(self) -> Iterator[Json]:
        """Requests and notifications, until the input ends."""
        return iter(self._received.get, None)

    def send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        with self._writing, suppress(ConnectionError):
            while line:
                line = line[os.write(self._writes, line) :]

    def refuse(self, request_id: object, code: int, words: str) -> None:
        self.send({"id": request_id, "error": {"code": code, "message": words}})

    def _read(self) -> None:
        # Not sys.stdin, whose lock Python needs when it exits.
        with os.fdopen(self._reads, "rb", closefd=False) as lines, suppress(ConnectionError):
            for line in filter(bytes.strip, lines):
                self._take(line)
        self._received.put(None)

    def _take(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self.refuse(None, _PARSE_ERROR, "That line is not JSON.")
            return
        match message:
            case {"method": "initialize", "id": str() | int()}:
                self._shake_hands(message)
            case {"method": "ping", "id": request_id}:
                self.send({"id": request_id, "result": {}})
            case {"method": str()} if isinstance(message.get("id", 0), str | int):
                self._received.put(message)
            case {"result": _} | {"error": _}:
                pass
            case _:
                self.refuse(None, _INVALID_REQUEST, "That is not a JSON-RPC request.")

    def _shake_hands(self, request: Json) -> None:
        wanted = part(request, "params", "protocolVersion")
        self.version = wanted if wanted in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
        if self._greets:
            self.send({"id": request["id"], "result": self.greeting()})
        else:
            self._received.put(request)

    def greeting(self) -> Json:
        greeting = {
            "protocolVersion": self.version,
            "capabilities": {"tools": {"listChanged": False}},
            "serverInfo": {"name": "coalition", "version": __version__},
        }
        if self._instructions:
            return greeting | {"instructions": self._instructions}
        return greeting


def tools_socket_beside(runner_socket: str) -> str:
    return str(Path(runner_socket).with_name("tools"))


def pipe_command(runner_socket: str) -> list[str]:
    """The MCP server of that runner's agent."""
    return [sys.executable, "-I", "-S", pipe.__file__, tools_socket_beside(runner_socket)]


def in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def serve_no_tools(client: ClientSide) -> None:
    for message in client.messages():
        if message["method"] == "tools/list":
            client.send({"id": message.get("id"), "result": {"tools": []}})
        elif "id" in message:
            client.refuse(message["id"], METHOD_NOT_FOUND, "This session is in no room.")
