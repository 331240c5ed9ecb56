"""Where a host listens, and the web server that does it."""

import asyncio
import ipaddress
import os
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.types import ASGIApp

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.server.uvicorn_internals import EmbeddedServer, SharedFrameProtocol

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


@dataclass(frozen=True)
class Listen:
    """A host's address, port and TLS files."""

    address: str = "127.0.0.1"
    port: int = 0
    certificate: Path | None = None
    key: Path | None = None
    behind_proxy: bool = False
    public_url: str | None = None

    def check(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise CoalitionError("usage", "TLS needs both --tls-cert and --tls-key.")
        if not (is_loopback(self.address) or self.certificate or self.behind_proxy):
            raise CoalitionError(
                "needs_tls",
                f"Listening on {self.address} would send tokens in the clear. Give --tls-cert and --tls-key, "
                "or --behind-proxy if a proxy or tunnel provides TLS.",
            )
        if self.public_url and not self.public_url.startswith(("https://", "http://")):
            raise CoalitionError("usage", "--public-url must begin with https:// or http://.")
        if self.certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
            except OSError as error:
                if isinstance(error, ssl.SSLError):
                    reason = "they are not a matching PEM pair"
                else:
                    reason = str(error.strerror)
                raise CoalitionError("bad_file", f"Cannot use {self.certificate} and {self.key}: {reason}.") from None

    @property
    def host_names(self) -> frozenset[str] | None:
        """The names that requests may be addressed to, or None when the host cannot know them."""
        if self.public_url:
            return LOOPBACK_NAMES | {self.address, urlsplit(self.public_url).hostname or ""}
        is_only_local = is_loopback(self.address) and not self.behind_proxy
        if is_only_local:
            return LOOPBACK_NAMES | {self.address}
        return None

    def bind(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.address else socket.AF_INET
        try:
            listener = socket.create_server((self.address, self.port), family=family, backlog=1024)
        except OSError as error:
            if isinstance(error, socket.gaierror):
                reason = error.strerror
            else:
                reason = os.strerror(error.errno or 0)
            raise CoalitionError(
                "cannot_listen", f"Cannot listen on {self.address}:{self.port}: {reason}. Try another --port."
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, port: int) -> str:
        """The address for programs on this machine."""
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)
        return f"{'https' if self.certificate else 'http'}://{f'[{name}]' if ':' in name else name}:{port}"


@asynccontextmanager
async def answering(app: ASGIApp, listener: socket.socket, listen: Listen) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=listen.behind_proxy,
        ssl_certfile=listen.certificate,
        ssl_keyfile=listen.key,
        ws=SharedFrameProtocol,
        ws_max_size=limits.BODY_BYTES,
        ws_per_message_deflate=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    server = EmbeddedServer(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await server.answering.wait()
        yield
    finally:
        server.should_exit = True
        await serving
