"""Hosted agents on the host."""

from functools import partial

from coalition_tui.features.hosted.agent import hosted_agents
from coalition_tui.features.hosted.models import Model as Model
from coalition_tui.host.attention import entry_for
from coalition_tui.host.feature import HostFeature
from coalition_tui.host.host import Host
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.holds import over_budget


def feature(host: Host, model: Model) -> HostFeature:
    return HostFeature(work=partial(hosted_agents, host, model), needs_you=_needs_you)


def _needs_you(person: Member, room: Room) -> list[NeedsYou]:
    if room.archived or person.role != "owner" or not over_budget(room):
        return []
    text = "The token budget is spent; raise it in /settings"
    return [entry_for(room, "token_budget", room.settings.token_budget, text)]
