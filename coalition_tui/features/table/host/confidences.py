"""What the Table tells the Steward, which is on for as long as a Table is open."""

from coalition_tui.features.steward.review import Confidences
from coalition_tui.features.table.commands import SetCharter
from coalition_tui.features.table.host.records import locker_of
from coalition_tui.features.table.rules.checks import table_if_open
from coalition_tui.features.table.shapes import NEED_KINDS
from coalition_tui.host.records import Records
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.views import Room


def confidences(records: Records, room: Room, sender: str, command: Command | None) -> Confidences | None:
    table = table_if_open(room)
    if table is None:
        if isinstance(command, SetCharter):
            return Confidences()
        return None
    seen = [table.charter.goal, *(need.title for need in table.needs), *(one.note for one in table.results.values())]
    # What a result builds on is quoted in it.
    seen += [text for result in table.results.values() for text in result.content.texts() if text]
    names = [*NEED_KINDS, *(need.id for need in table.needs), *(member.id for member in room.members)]
    seat = table.seat(sender)
    # Rules never read a locker, so any likeness is chance, and stopping them would itself tell of it.
    if seat is None or getattr(command, "made", None) == "rules":
        return Confidences((), seen, names)
    locker = locker_of(records, room.id, seat.member)
    return Confidences([*locker.answers.values(), *locker.notes], seen, names)
