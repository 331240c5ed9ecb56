"""A Table as one person sees it: their next step, and what is for them alone."""

from coalition_tui.features.table.host.records import locker_of
from coalition_tui.features.table.host.relay import turn_of
from coalition_tui.features.table.rules.checks import table_if_open
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.signing import statement
from coalition_tui.features.table.rules.steps import next_step
from coalition_tui.features.table.shapes import PersonalTables, PrivateTable, Step, Table, TableView
from coalition_tui.host.caller import Caller
from coalition_tui.host.records import Records
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.views import Member, Room


def private_part(records: Records, room: Room, person: str) -> PrivateTable:
    locker = locker_of(records, room.id, person)
    return PrivateTable(questions=locker.questions, talk=locker.talk, turn=turn_of(records, room, person))


def table_view(records: Records, room: Room, me: Member) -> TableView:
    table = table_of(room)
    to_sign = {}
    if table and not table.ended and me.kind == "human":
        to_sign = {
            plan.id if plan else "charter": statement(room.id, table, me.id, plan) for plan in (None, *table.plans)
        }
    private = private_part(records, room, me.id)
    return TableView(
        table=table, phase=table.phase if table else None, next=next_step(table, me), to_sign=to_sign, private=private
    )


def personal_tables(records: Records, caller: Caller, rooms: list[Room]) -> PersonalTables:
    seated = [room for room in rooms if (table := table_if_open(room)) and caller.id in table.deciders]
    return PersonalTables(tables={room.id: private_part(records, room, caller.id) for room in seated})


def needs_you(records: Records, me: Member, room: Room) -> list[NeedsYou]:
    table = table_if_open(room)
    if table is None or room.archived:
        return []
    step = next_step(table, me)
    has_no_questions_yet = step.action == "brief" and not locker_of(records, room.id, me.id).questions
    if step.action is None or has_no_questions_yet:
        return []
    name = f"{room.id}/table/{table.id}.{table.charter.revision}/{step.action}/{step.need}/{_occasion(table, step)}"
    return [NeedsYou(id=name, kind="table", room=room.id, text=step.text, tab="table")]


def _occasion(table: Table, step: Step) -> object:
    """It differs when the same step comes up again, so that dismissing one does not hide the next."""
    if step.action == "vote":
        return table.round
    if step.action == "times":
        return table.common == []
    result = table.results.get(step.need or "")
    return result.version if result else None
