"""The app in a browser: textual-serve's terminal, behind a one-time address, a cookie and an Origin check."""

import asyncio
import secrets
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import textual_serve
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect
from textual_serve.app_service import AppService
from textual_serve.download_manager import DownloadManager

from coalition_tui.server.listening import Listen, answering

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>Coalition</title><link rel="icon" href="data:,">
<link rel="stylesheet" href="static/css/xterm.css">
<style>
@font-face {{ font-family: "Roboto Mono"; src: url(static/fonts/RobotoMono-VariableFont_wght.ttf); }}
html, body {{ margin: 0; height: 100%; background: #14171f; overflow: hidden; }}
#ended {{ display: none; position: fixed; inset: 40% 0 auto; padding: 1em; text-align: center; z-index: 20;
  color: #dce1ec; background: #1e232e; font: 16px monospace; }}
body.-closed #ended {{ display: block; }}
</style><script src="static/js/textual.js"></script></head>
<body><div id="ended">The app has ended. Reload this page to start it again.</div>
<div id="terminal" class="textual-terminal" data-font-size="15"></div>
<script nonce="{nonce}">
// Cookies are shared by every port of a host name, and this storage is not. The socket needs both.
if (location.hash) localStorage.setItem("key", location.hash.slice(1));
history.replaceState(null, "", "./");
const address = new URL("socket", location.href);
address.protocol = address.protocol.replace("http", "ws");
document.getElementById("terminal").dataset.sessionWebsocketUrl = address.href;
const Plain = WebSocket;
window.WebSocket = class extends Plain {{
  constructor(url) {{ super(url, [localStorage.getItem("key") || "none"]); }}
}};
new MutationObserver((changes, observer) => {{
  const keys = document.querySelector(".-first-byte .xterm-helper-textarea");
  if (keys) {{ keys.focus(); observer.disconnect(); }}
}}).observe(document.body, {{ attributes: true }});
</script></body></html>"""
_POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{nonce}'; style-src 'self' 'unsafe-inline'; font-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'; base-uri 'none'"
)


def _same(given: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class _Site:
    def __init__(self, listen: Listen, port: int, arguments: list[str]) -> None:
        self.code: str | None = secrets.token_hex(24)
        self._listen = listen
        self._command = shlex.join([sys.executable, "-P", "-m", "coalition_tui", *arguments])
        self._cookie = (f"coalition-{port}", secrets.token_hex(24))
        self._socket_key = secrets.token_hex(24)
        static = StaticFiles(directory=Path(textual_serve.__file__).with_name("static"))
        self._inside = Starlette(
            routes=[Route("/", self._page), WebSocketRoute("/socket", self._terminal), Mount("/static", static)]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visitor = HTTPConnection(scope)
        answer: Response | Starlette = PlainTextResponse("Open the address that `coalition web` printed.\n", 403)
        if self._is_our_site(visitor):
            if _same(visitor.cookies.get(self._cookie[0], ""), self._cookie[1]):
                answer = self._inside
            elif (
                scope["type"] == "http"
                and scope["method"] == "GET"
                and _same(visitor.query_params.get("once", ""), self.code)
            ):
                answer = self._let_in()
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
        self.code = None
        response = RedirectResponse(f"./#{self._socket_key}", 303)
        secure = (self._listen.public_url or "").startswith("https://")
        response.set_cookie(*self._cookie, httponly=True, samesite="lax", secure=secure)
        return response

    async def _page(self, request: Request) -> Response:
        nonce = secrets.token_hex(12)
        headers = {"Content-Security-Policy": _POLICY.format(nonce=nonce), "Cache-Control": "no-store"}
        return HTMLResponse(_PAGE.format(nonce=nonce), headers=headers)

    async def _terminal(self, socket: WebSocket) -> None:
        if not _same(socket.headers.get("sec-websocket-protocol", ""), self._socket_key):
            await socket.close()
            return
        await socket.accept(self._socket_key)

        async def write(data: bytes | str) -> None:
            with suppress(WebSocketDisconnect, RuntimeError):
                if isinstance(data, bytes):
                    await socket.send_bytes(data)
                else:
                    await socket.send_text(data)

        async def close() -> None:
            with suppress(WebSocketDisconnect, RuntimeError):
                await socket.close()

        app = AppService(
            self._command, write_bytes=write, write_str=write, close=close, download_manager=DownloadManager()
        )
        size = (socket.query_params.get(name, "") for name in ("width", "height"))
        await app.start(*(min(int(text), 500) if text.isdecimal() else 80 for text in size))
        try:
            with suppress(RuntimeError, ValueError):
                async for message in socket.iter_json():
                    await _pass_on(message, app, socket)
        finally:
            await app.stop()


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


async def serve_app(listen: Listen, arguments: list[str], announce: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl+C. `arguments` are those of the `coalition` command that each page runs."""
    stop = asyncio.Event()
    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    with listen.bind() as listener:
        port = listener.getsockname()[1]
        site = _Site(listen, port, arguments)
        async with answering(site, listener, listen):
            announce(f"{(listen.public_url or listen.url(port)).rstrip('/')}/?once={site.code}")
            await stop.wait()
