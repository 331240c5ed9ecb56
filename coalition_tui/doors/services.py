"""Everything that stands behind the doors."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import HTTPConnection

from coalition_tui.agents.keeper import Keeper
from coalition_tui.agents.models import Model
from coalition_tui.agents.search import WebSearch
from coalition_tui.agents.shared_keys import SharedKeys
from coalition_tui.host import table_views
from coalition_tui.host.admission import SetAside
from coalition_tui.host.attention import Attention
from coalition_tui.host.caller import Caller
from coalition_tui.host.execute import rooms_of
from coalition_tui.host.host import Host
from coalition_tui.host.runs import RunnerLines
from coalition_tui.host.toolbox import Toolbox
from coalition_tui.protocol import clock
from coalition_tui.protocol.personal import Personal
from coalition_tui.protocol.views import Room


@dataclass(frozen=True)
class Services:
    host: Host
    toolbox: Toolbox
    runners: RunnerLines
    model: Model
    search: WebSearch
    keeper: Keeper
    keys: SharedKeys
    logs: Path
    keep_owner_token: Callable[[str], None]
    public_url: str | None = None

    def base_url(self, request: HTTPConnection) -> str:
        return self.public_url or str(request.base_url).rstrip("/")

    async def set_aside(self) -> SetAside:
        sheets, people = await self.keeper.named_ids()
        return SetAside(granted=self.host.settings.lent_to | sheets | people, people=people)

    async def personal(self, caller: Caller, attention: Attention) -> Personal:
        rooms, now, records = rooms_of(self.host.rooms, caller), clock.now(), self.host.records
        needs_you = []
        for room in rooms if caller.kind == "human" else ():
            if me := room.member(caller.id):
                needs_you += await attention.needs_you(room, me, now) + table_views.needs_you(records, room, me)
        seated = [room for room in rooms if room.table and not room.table.ended and caller.id in room.table.deciders]
        personal = Personal(
            rooms=[await attention.summary(room) for room in rooms],
            needs_you=needs_you,
            tables={room.id: table_views.private_part(records, room, caller.id) for room in seated},
        )
        with_vault = next((room for room in rooms if room.settings.vault), None)
        return self._with_party(personal, caller, with_vault) if with_vault else personal

    def _with_party(self, personal: Personal, caller: Caller, room: Room) -> Personal:
        keeper = self.keeper
        keeper.look_again()
        members = keeper.overview.members if keeper.overview else []
        return personal.but(
            needs_you=personal.needs_you + (keeper.needs_you(room) if caller.id == self.host.record.owner else []),
            lanes={sheet.id: sheet.lane for sheet in members if sheet.lane and keeper.is_owners(sheet.id)},
            vault_version=keeper.version,
        )


def behind(request: HTTPConnection) -> tuple[Services, Caller]:
    """The services and the caller, as the guard left them on the request."""
    return request.scope["services"], request.scope["caller"]
