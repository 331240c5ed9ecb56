"""Everything that stands behind the doors."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import HTTPConnection

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.toolbox import Toolbox
from coalition_tui.host.work.lines import RunnerLines


@dataclass(frozen=True)
class Services:
    host: Host
    toolbox: Toolbox
    runners: RunnerLines
    logs: Path
    keep_owner_token: Callable[[str], None]
    public_url: str | None = None

    def base_url(self, request: HTTPConnection) -> str:
        return self.public_url or str(request.base_url).rstrip("/")


def behind(request: HTTPConnection) -> tuple[Services, Caller]:
    """The services and the caller, as the guard left them on the request."""
    return request.scope["services"], request.scope["caller"]
