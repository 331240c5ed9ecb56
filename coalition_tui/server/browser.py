"""The app in a browser: textual-serve's terminal, behind a one-time address, a cookie and an Origin check."""

import asyncio
import math
import secrets
import shlex
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import textual_serve
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect
from textual_serve.app_service import AppService
from textual_serve.download_manager import DownloadManager

from coalition_tui.server.listening import Listen, answering
from coalition_tui.tasks import until_one_ends, wait_at_most

_PAGE = Path(__file__).with_name("page")
_ANNOUNCE_EVERY_SECONDS = 5
_ROLL_CALL_SECONDS = 1
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_PAGE_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}


def _same(given: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class _Visit:
    """One page, and the app that runs for it."""

    def __init__(self, socket: WebSocket, key: str) -> None:
        self.key = key
        self._socket = socket
        self._is_there = asyncio.Event()
        self._is_to_end = asyncio.Event()
        self._has_ended = asyncio.Event()

    async def _write(self, data: bytes | str) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            if self._is_to_end.is_set():
                return
            if isinstance(data, bytes):
                await self._socket.send_bytes(data)
            else:
                await self._socket.send_text(data)

    async def _close(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            await wait_at_most(_ROLL_CALL_SECONDS, self._socket.close())

    async def run(self, command: str, is_signed_in: Callable[[], bool]) -> None:
        app = AppService(
            command,
            write_bytes=self._write,
            write_str=self._write,
            close=self._close,
            download_manager=DownloadManager(),
        )
        size = (self._socket.query_params.get(name, "") for name in ("width", "height"))

        async def listen() -> None:
            with suppress(RuntimeError, ValueError):
                async for message in self._socket.iter_json():
                    if not is_signed_in():
                        break
                    self._is_there.set()
                    await _pass_on(message, app, self._socket)

        try:
            await app.start(*(min(int(text), 500) if text.isdecimal() else 80 for text in size))
            await until_one_ends(listen(), self._is_to_end.wait())
        finally:
            self._is_to_end.set()
            await app.stop()
            self._has_ended.set()

    async def end_unless_there(self, key: str) -> None:
        """An app holds its draft for as long as it runs, and a link that has dropped can look open for minutes."""

        async def call() -> None:
            await self._write('["roll call"]')
            await until_one_ends(self._is_there.wait(), self._is_to_end.wait())

        self._is_there.clear()
        if key == self.key:
            await wait_at_most(_ROLL_CALL_SECONDS, call())
        if self._is_to_end.is_set() or key != self.key or not self._is_there.is_set():
            self._is_to_end.set()
            await self._has_ended.wait()


class _Site:
    """The page, its files and its terminal's WebSocket."""

    def __init__(
        self, listen: Listen, port: int, arguments: list[str], room: str | None, announce: Callable[[str], None]
    ) -> None:
        self._code: str | None = None
        self._announce = announce
        self._announced_at = -math.inf
        self._address = (listen.public_url or listen.url(port)).rstrip("/")
        self._listen = listen
        self._command = [sys.executable, "-P", "-m", "coalition_tui", *arguments]
        self._first_room = [room] if room else []
        """Later pages open the room that the person was last in."""
        self._visits: set[_Visit] = set()
        self._cookie = (f"coalition-{port}", secrets.token_hex(24))
        self._socket_key = secrets.token_hex(24)
        static = StaticFiles(directory=Path(textual_serve.__file__).with_name("static"))
        self._inside = Starlette(
            routes=[
                Route("/", self._page),
                Route("/page.js", FileResponse(_PAGE / "page.js", headers={"Cache-Control": "no-store"})),
                WebSocketRoute("/socket", self._terminal),
                Mount("/static", static),
            ]
        )

    def offer_a_way_in(self) -> None:
        """Only whoever can read this program's output learns it, as with the first."""
        if self._code is None or time.monotonic() - self._announced_at > _ANNOUNCE_EVERY_SECONDS:
            self._code = self._code or secrets.token_hex(24)
            self._announced_at = time.monotonic()
            self._announce(f"{self._address}/?once={self._code}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visitor = HTTPConnection(scope)
        answer: Response | Starlette = PlainTextResponse("Open the address that `coalition web` printed.\n", 403)
        if self._is_our_site(visitor):
            wants_the_page = scope["type"] == "http" and (scope["method"], scope["path"]) == ("GET", "/")
            if wants_the_page and _same(visitor.query_params.get("once", ""), self._code):
                answer = self._let_in()
            elif _same(visitor.cookies.get(self._cookie[0], ""), self._cookie[1]):
                answer = self._inside
            elif wants_the_page:
                self.offer_a_way_in()
                answer = FileResponse(_PAGE / "signed-out.html", 403, _PAGE_HEADERS)
        await answer(scope, receive, send)

    def _is_our_site(self, visitor: HTTPConnection) -> bool:
        names = self._listen.host_names
        host = visitor.headers.get("host", "")
        ours = {f"http://{host}", f"https://{host}"}
        if self._listen.public_url:
            ours.add("://".join(urlsplit(self._listen.public_url)[:2]))
        origin = visitor.headers.get("origin")
        known_name = names is None or visitor.url.hostname in names
        return known_name and (origin in ours or (origin is None and visitor.scope["type"] == "http"))

    def _let_in(self) -> Response:
        """The browser that was let in before is signed out."""
        self._code = None
        self._cookie = (self._cookie[0], secrets.token_hex(24))
        self._socket_key = secrets.token_hex(24)
        response = RedirectResponse(f"./#{self._socket_key}", 303)
        secure = (self._listen.public_url or "").startswith("https://")
        response.set_cookie(*self._cookie, httponly=True, samesite="lax", secure=secure)
        return response

    async def _page(self, request: Request) -> Response:
        return FileResponse(_PAGE / "index.html", headers=_PAGE_HEADERS)

    async def _terminal(self, socket: WebSocket) -> None:
        if not _same(socket.headers.get("sec-websocket-protocol", ""), self._socket_key):
            await socket.close()
            return
        visit = _Visit(socket, self._socket_key)
        await socket.accept(visit.key)
        await asyncio.gather(*(earlier.end_unless_there(self._socket_key) for earlier in list(self._visits)))
        command = shlex.join([*self._command, *self._first_room])
        self._first_room = []
        self._visits.add(visit)
        try:
            await visit.run(command, lambda: visit.key == self._socket_key)
        finally:
            self._visits.remove(visit)


async def _pass_on(message: object, app: AppService, socket: WebSocket) -> None:
    match message:
        case ["stdin", str(keys)]:
            await app.send_bytes(keys.encode())
        case ["resize", {"width": int(width), "height": int(height)}]:
            await app.set_terminal_size(width, height)
        case ["ping", value]:
            await socket.send_json(["pong", value])
        case ["blur", *_]:
            await app.blur()
        case ["focus", *_]:
            await app.focus()


async def serve_app(listen: Listen, arguments: list[str], room: str | None, announce: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl+C. `arguments` are those of the `coalition` command that each page runs."""
    stop = asyncio.Event()
    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    with listen.bind() as listener:
        port = listener.getsockname()[1]
        site = _Site(listen, port, arguments, room, announce)
        async with answering(site, listener, listen):
            site.offer_a_way_in()
            await stop.wait()
