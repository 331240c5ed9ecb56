"""Everything that stands behind the doors."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import HTTPConnection

from coalition_tui.host.attention import Attention
from coalition_tui.host.caller import Caller
from coalition_tui.host.execute import rooms_of
from coalition_tui.host.host import Host
from coalition_tui.host.tools import Toolbox
from coalition_tui.protocol import clock
from coalition_tui.protocol.personal import Personal


@dataclass(frozen=True)
class Services:
    host: Host
    toolbox: Toolbox
    logs: Path
    keep_owner_token: Callable[[str], None]
    public_url: str | None = None

    def base_url(self, request: HTTPConnection) -> str:
        return self.public_url or str(request.base_url).rstrip("/")

    async def granted_ids(self) -> set[str]:
        """The ids that carry a grant, which only the host's owner may create."""
        return {agent for server in self.host.settings.tools.values() for agent in server.agents}

    async def personal(self, caller: Caller, attention: Attention) -> Personal:
        rooms, now = rooms_of(self.host.rooms, caller), clock.now()
        needs_you = []
        for room in rooms if caller.kind == "human" else ():
            if me := room.member(caller.id):
                needs_you += await attention.needs_you(room, me, now)
        return Personal(rooms=[await attention.summary(room) for room in rooms], needs_you=needs_you)


def behind(request: HTTPConnection) -> tuple[Services, Caller]:
    """The services and the caller, as the guard left them on the request."""
    return request.scope["services"], request.scope["caller"]
