"""Requests to the host's MCP endpoint, from any thread."""

import base64
import http.client
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from urllib.parse import unquote, urlsplit

from coalition_tui.connection.address import Address, tls_context
from coalition_tui.connection.failures import pauses, refusal, unreachable
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json, as_text, part

_TRIES = 8
_CONNECT_SECONDS = 5
_VERSION_IN_META = "io.modelcontextprotocol/protocolVersion"
# Since 2026, these methods repeat one parameter in the header Mcp-Name.
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


def path_for_a_coding_agent(room: str) -> str:
    """There the host lists only the few tools that it needs."""
    return f"/mcp?works_in={room}"


def connection_to(address: Address) -> http.client.HTTPConnection:
    """Open, and with no time limit from here on."""
    host = urlsplit(address.url).netloc
    proxy = urlsplit(address.proxy or "")
    connection = http.client.HTTPConnection(proxy.netloc.rpartition("@")[2] or host, timeout=_CONNECT_SECONDS)
    if address.url.startswith("https://"):
        context = tls_context(address)
        port = connection.port if proxy.netloc else urlsplit(address.url).port
        connection = http.client.HTTPSConnection(connection.host, port, timeout=_CONNECT_SECONDS, context=context)
    if proxy.netloc:
        login = base64.b64encode(unquote(proxy.netloc.rpartition("@")[0]).encode()).decode()
        connection.set_tunnel(host, headers={"Proxy-Authorization": f"Basic {login}"} if login else None)
    if address.socket:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(address.socket)
        if address.url.startswith("https://"):
            connection.sock = tls_context(address).wrap_socket(connection.sock, server_hostname=connection.host)
    else:
        connection.connect()
    connection.sock.settimeout(None)
    return connection


class Exchange:
    """One request of the client's. Another thread may hang it up."""

    def __init__(self, request: Json) -> None:
        self.request = request
        self.is_hung_up = False
        self._socket: socket.socket | None = None

    def goes_over(self, connection: socket.socket) -> None:
        self._socket = connection
        if self.is_hung_up:
            self.hang_up()

    def hang_up(self) -> None:
        self.is_hung_up = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


class McpEndpoint:
    """The host's MCP endpoint, which is found again when the host has moved."""

    def __init__(self, locate: Callable[[], Address], path: str) -> None:
        """`locate` starts a local host that has died, and leaves one that was stopped."""
        self._locate = locate
        self._path = path
        self._locating = threading.Lock()
        self._address: Address | None = locate()

    def _located(self) -> Address:
        with self._locating:
            self._address = self._address or self._locate()
            return self._address

    def ask(self, exchange: Exchange, version: str, *, repeatable: bool) -> Iterator[Json]:
        """What the host sends, up to its answer. After a hang-up it just ends."""
        waits = pauses()
        for tries_left in reversed(range(_TRIES)):
            try:
                yield from self._ask_once(exchange, version)
                return
            except CoalitionError as error:
                if exchange.is_hung_up:
                    return
                if not (error.retryable and tries_left and (repeatable or not isinstance(error, _CutOff))):
                    raise
            self._address = None
            time.sleep(next(waits))

    def _ask_once(self, exchange: Exchange, version: str) -> Iterator[Json]:
        address = self._located()
        try:
            connection = connection_to(address)
        except (OSError, http.client.HTTPException) as error:
            raise unreachable(address, error, timed_out=isinstance(error, TimeoutError)) from None
        exchange.goes_over(connection.sock)
        headers = _headers(exchange.request, version) | {"Authorization": f"Bearer {address.token}"}
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("POST", urlsplit(address.url).path + self._path, json.dumps(exchange.request), headers)
            for message in _messages_in(address, connection.getresponse()):
                yield message
                if "method" not in message:
                    return
        raise _CutOff("unreachable", "The host went away during the call, which may or may not have run.")


class _CutOff(CoalitionError):
    """A request that was sent, and whose answer never came."""


def _headers(request: Json, version: str) -> dict[str, str]:
    method = as_text(request["method"])
    routing = {
        "MCP-Protocol-Version": as_text(part(request, "params", "_meta", _VERSION_IN_META)) or version,
        "Mcp-Method": method,
        "Mcp-Name": as_text(part(request, "params", _NAMED_BY.get(method, ""))),
    }
    headers = {name: _header_value(value) for name, value in routing.items() if value}
    return headers | {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def _header_value(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _messages_in(address: Address, response: http.client.HTTPResponse) -> Iterator[Json]:
    if response.getheader("Content-Type", "").startswith("text/event-stream"):
        for line in response:
            if line.startswith(b"data:") and line[5:].strip() and line.endswith(b"\n"):
                yield json.loads(line[5:])
        return
    body = response.read()
    with suppress(ValueError):
        if part(message := json.loads(body), "jsonrpc"):
            yield message
            return
    raise refusal(address, response.status, body, response.getheader("Retry-After"))
