"""A Table as one person sees it: their next step, and what is for them alone."""

from coalition_tui.features.hosted.allowance import HelpersAgent
from coalition_tui.features.table.host.records import KeptBack, locker_of
from coalition_tui.features.table.host.relay import turn_of
from coalition_tui.features.table.rules.checks import table_if_open
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.signing import statement
from coalition_tui.features.table.rules.steps import next_step
from coalition_tui.features.table.shapes import PersonalTables, PrivateTable, Step, StoppedResult, Table, TableView
from coalition_tui.host.caller import Caller
from coalition_tui.host.records import Records
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Room


def private_part(records: Records, room: Room, person: str) -> PrivateTable:
    locker = locker_of(records, room.id, person)
    stopped = _kept_back_for(records, room, person)
    return PrivateTable(
        questions=locker.questions,
        talk=locker.talk,
        turn=turn_of(records, room, person),
        to_confirm=locker.to_confirm,
        stopped={need: StoppedResult(**dict(kept)) for need, kept in stopped.items()},
    )


def _kept_back_for(records: Records, room: Room, person: str) -> dict[str, KeptBack]:
    """By need. A person gets their own agent's and the owner gets the helpers', until there is a newer result."""
    table = table_if_open(room)
    me = room.member(person)
    if table is None or me is None:
        return {}
    seats = [person, *table.helpers()] if me.role == "owner" else [person]
    found = {}
    for need, result in table.results.items():
        kept = records.get(KeptBack, f"{room.id}/{need}")
        if kept and kept.seat in seats and (result.version, result.made) == (kept.version, "rules"):
            found[need] = kept
    return found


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
    picked = {room.id: records.get(HelpersAgent, f"{room.id}/") for room in seated}
    return PersonalTables(
        tables={room.id: private_part(records, room, caller.id) for room in seated},
        helpers_agents={room: agent.vendor for room, agent in picked.items() if agent},
    )


def needs_you(records: Records, me: Member, room: Room) -> list[NeedsYou]:
    table = table_if_open(room)
    if table is None or room.archived:
        return []
    stopped = _kept_back_for(records, room, me.id)
    # Of a person's own agent the Steward tells by itself.
    helpers = [_stop_entry(room, table, need, kept) for need, kept in stopped.items() if kept.seat != me.id]
    return helpers + _step_entry(records, me, room, table)


def _stop_entry(room: Room, table: Table, need: str, kept: KeptBack) -> NeedsYou:
    words = one_line(" ".join(kept.content.texts()), 500)
    text = f"The Steward stopped {kept.seat}'s result for {table.titles([need])}, because {kept.reason}: {words}"
    name = f"{room.id}/stopped/{table.id}.{table.charter.revision}/{need}/{kept.version}"
    return NeedsYou(id=name, kind="stopped", room=room.id, text=text, tab="table")


def _step_entry(records: Records, me: Member, room: Room, table: Table) -> list[NeedsYou]:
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
    if result:
        return ".".join([str(result.version), *result.outdated_by])
    return None
