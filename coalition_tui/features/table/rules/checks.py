"""What the Table's rules ask before they decide."""

from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import Need, Seat, Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Room


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise CoalitionError("conflict", otherwise)


def table_if_open(room: Room) -> Table | None:
    table = table_of(room)
    if table and not table.ended:
        return table
    return None


def open_table(room: Room) -> Table:
    table = table_if_open(room)
    if table is None:
        raise CoalitionError("conflict", "This room has no open Table. Its owner starts one by giving it a goal.")
    return table


def begun_seat(table: Table, member: str) -> Seat:
    """The seat that the member holds or acts for."""
    seat = table.seat(member)
    if seat is None:
        raise CoalitionError("forbidden", "You have no seat at this Table.")
    expect(table.begun, "The Table has not begun yet.")
    return seat


def require_decider(turn: Turn, table: Table, deed: str) -> None:
    turn.require(turn.actor.id in table.deciders, "a seated person", deed)
    expect(table.begun, "The Table has not begun yet.")


def find_need(table: Table, need_id: str) -> Need:
    if need := table.need(need_id):
        return need
    raise CoalitionError("not_found", f"No need {need_id!r}. There are: {', '.join(need.id for need in table.needs)}.")
