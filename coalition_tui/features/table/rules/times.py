"""The public side of comparing free times: who takes part, and the times that they have in common."""

from collections.abc import Iterable
from datetime import date, datetime

from coalition_tui.features.table import commands as c
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.rules.checks import expect, require_decider
from coalition_tui.features.table.shapes import Table
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.turn import Turn


def ready(turn: Turn, table: Table, command: c.Ready) -> list[Draft]:
    require_decider(turn, table, "have free times")
    expect(table.needs_a_time, "The Table is not looking for a time.")
    if table.ready.get(turn.actor.id) == command.mark and turn.actor.id not in table.left_out:
        return []
    return [turn.draft(p.MadeReady(person=turn.actor.id, mark=command.mark))]


def leave_out(turn: Turn, table: Table, command: c.LeaveOut) -> list[Draft]:
    if command.person != turn.actor.id:
        turn.require_owner("leave someone else out")
    expect(table.begun and table.needs_a_time, "The Table is not looking for a time.")
    expect(command.person in table.compared, f"{command.person} is not in the comparison.")
    expect(len(table.compared) > 1, "That would leave nobody. Go on without a time instead.")
    return [turn.draft(p.LeftOut(person=command.person))]


def publish(turn: Turn, table: Table, command: c.PublishTimes) -> list[Draft]:
    turn.require(table.compared[-1:] == [turn.actor.id], "the last person compared", "publish the common times")
    expect(can_compare(table) and command.attempt == table.attempt, "That comparison is over.")
    expect(all(0 <= slot < table.charter.slots for slot in command.common), "A slot lies outside the charter's window.")
    common = sorted(set(command.common))
    is_too_short = table.charter.whole_days and not first_days(table.charter, common, table.charter.whole_days)
    return [turn.draft(p.TimesFound(common=[] if is_too_short else common))]


def can_compare(table: Table) -> bool:
    everyone_ready = bool(table.compared) and all(person in table.ready for person in table.compared)
    return table.phase == "times" and table.common is None and everyone_ready


def stretches(charter: Charter, slots: list[int]) -> list[tuple[datetime, datetime]]:
    """Slots that follow each other, joined into one start and end."""
    free = set(slots)
    firsts = [slot for slot in slots if slot - 1 not in free]
    lasts = [slot for slot in slots if slot + 1 not in free]
    return [(charter.time_of(first), charter.time_of(last + 1)) for first, last in zip(firsts, lasts, strict=True)]


def free_days(charter: Charter, slots: Iterable[int]) -> list[date]:
    free = set(slots)
    return [day for day in charter.dates if charter.waking_slots(day) <= free]


def first_days(charter: Charter, slots: Iterable[int], length: int) -> list[date]:
    """The days on which that many free days in a row begin."""
    days = free_days(charter, slots)
    return [first for first, last in zip(days, days[length - 1 :], strict=False) if (last - first).days == length - 1]


def common_times(table: Table) -> list[list[str]]:
    """For agents: each start and end as an ISO time in the charter's zone."""
    runs = stretches(table.charter, table.common or [])
    return [[moment.astimezone(table.charter.zone).isoformat() for moment in run] for run in runs]
