"""Hosted agents on the host."""

from functools import partial

from coalition_tui.features.hosted.agent import hosted_agents
from coalition_tui.features.hosted.allowance import SharedModel, refusal_for
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.needs_you.attention import entry_for
from coalition_tui.protocol.commands import AddMember, Command
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.holds import over_budget
from coalition_tui.server.feature import HostFeature


def feature(host: Host, model: SharedModel) -> HostFeature:
    def prepare(batch: Batch, turn: Turn, command: Command) -> Command:
        if isinstance(command, AddMember) and command.hosted == "own":
            _require_the_model(host, turn.actor.id, turn.room.payer)
        return command

    return HostFeature(work=partial(hosted_agents, host, model), prepare=prepare, needs_you=_needs_you)


def _require_the_model(host: Host, *people: str) -> None:
    for person in people:
        if refusal := refusal_for(host, person):
            raise CoalitionError(refusal.code, f"A hosted agent runs on the host's model, and {refusal.message}.")


def _needs_you(person: Member, room: Room) -> list[NeedsYou]:
    if room.archived or person.role != "owner" or not over_budget(room):
        return []
    text = "The token budget is spent; raise it in /settings"
    return [entry_for(room, "token_budget", room.settings.token_budget, text)]
