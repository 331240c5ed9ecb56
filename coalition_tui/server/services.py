"""Everything that stands behind the endpoints."""

import asyncio
import importlib
import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.requests import HTTPConnection

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.tools.toolbox import Toolbox
from coalition_tui.host.work.runner_connections import RunnerConnections
from coalition_tui.local.home import Home
from coalition_tui.local.taps import tapped_servers
from coalition_tui.protocol.activity import ToolServer, ToolServers
from coalition_tui.protocol.masking import masked

if TYPE_CHECKING:
    from coalition_tui.server.lent.gateway import Gateway


class Lending:
    """The gateway needs the MCP SDK, which takes a second to import. That waits for its first use."""

    def __init__(self, host: Host, home: Home) -> None:
        self._host = host
        self._home = home
        self._gateway: Gateway | None = None

    async def gateway(self) -> "Gateway":
        module = await asyncio.to_thread(importlib.import_module, f"{__package__}.lent.gateway")
        self._gateway = self._gateway or module.Gateway(self._host, self._home)
        return self._gateway

    def servers(self) -> ToolServers:
        lent = [ToolServer(name=name, kind="lent") for name in self._host.settings.tools]
        tapped = [
            ToolServer(name=name, kind="tapped", command=masked(shlex.join(one.command)), folder=one.folder)
            for name, one in tapped_servers(self._home).items()
            if name not in self._host.settings.tools
        ]
        return ToolServers(servers=[*lent, *tapped])

    async def close(self) -> None:
        if self._gateway:
            await self._gateway.close()


@dataclass(frozen=True)
class Services:
    """The parts of a host that a request can reach."""

    host: Host
    toolbox: Toolbox
    runners: RunnerConnections
    lending: Lending
    public_url: str | None = None

    def base_url(self, request: HTTPConnection) -> str:
        return self.public_url or str(request.base_url).rstrip("/")


def behind(request: HTTPConnection) -> tuple[Services, Caller]:
    """The services and the caller, as the guard left them on the request."""
    return request.scope["services"], request.scope["caller"]
