"""The party on the host: who may use the vault, and the routes and tools for it."""

from pathlib import Path

from coalition_tui.features.hosted.models import Model
from coalition_tui.features.party.host.keeper import Keeper
from coalition_tui.features.party.host.routes import Party, routes
from coalition_tui.features.party.host.shared_keys import SharedKeys
from coalition_tui.features.party.host.tools import VaultTools
from coalition_tui.host.host import Host
from coalition_tui.local.home import Home
from coalition_tui.server.feature import HostFeature


def feature(host: Host, home: Home, model: Model) -> HostFeature:
    keeper = Keeper(host, Path(host.settings.vault or home.vault))
    keys = SharedKeys(host, keeper)
    return HostFeature(
        tells_of=lambda room: room.settings.vault,
        tools=VaultTools(keeper).all(),
        routes=routes,
        service=Party(keeper, keys, model),
        needs_you=keeper.needs_you,
        personal=keeper.personal,
        reserved_ids=keeper.reserved_ids,
        admit_by_shared_key=keys.admit,
        close=keeper.close,
    )
