"""The Steward on the host."""

from collections.abc import Callable

from coalition_tui.features.steward.review import Confidences, Withheld, review
from coalition_tui.features.steward.screening import screen
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.needs_you.attention import entry_for
from coalition_tui.host.records import Records
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Member, Room
from coalition_tui.server.feature import HostFeature

Confide = Callable[[Records, Room, str, Command | None], Confidences | None]
"""Given a sender and their command. Any answer but None turns the Steward on, whatever the room's setting."""


def feature(host: Host, confide: Confide) -> HostFeature:
    def review_if_on(batch: Batch, turn: Turn, command: Command) -> None:
        known = confide(batch.records, turn.room, turn.actor.id, command)
        if known is not None or turn.room.settings.steward:
            review(batch, turn, command, known or Confidences())

    def is_secret(room: Room, value: object) -> bool:
        """Or a status that is about to be stopped would show among its call's arguments."""
        is_on = room.settings.steward or confide(host.records, room, "", None) is not None
        return is_on and screen([str(value)]) is not None

    def needs_you(person: Member, room: Room) -> list[NeedsYou]:
        withheld = host.records.get(Withheld, f"{room.id}/{person.id}")
        if withheld is None:
            return []
        text = f"The Steward stopped {withheld.agent}, because {withheld.reason}: {one_line(withheld.words, 500)}"
        return [entry_for(room, "stopped", withheld.at, text)]

    return HostFeature(review=review_if_on, is_secret=is_secret, needs_you=needs_you)
