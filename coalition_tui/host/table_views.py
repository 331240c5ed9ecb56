"""A Table as one person sees it: their next step, and what is for them alone."""

from coalition_tui.host.records import Records
from coalition_tui.host.relay import turn_of
from coalition_tui.host.table_records import Withheld, locker_of
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.table import PrivateTable, TableView
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Room
from coalition_tui.table.signing import statement
from coalition_tui.table.steps import next_step


def private_part(records: Records, room: Room, person: str) -> PrivateTable:
    locker = locker_of(records, room.id, person)
    return PrivateTable(questions=locker.questions, talk=locker.talk, turn=turn_of(records, room, person))


def table_view(records: Records, room: Room, me: Member) -> TableView:
    table, to_sign = room.table, {}
    if table and not table.ended and me.kind == "human":
        to_sign = {
            plan.id if plan else "charter": statement(room.id, table, me.id, plan) for plan in (None, *table.plans)
        }
    private = private_part(records, room, me.id)
    return TableView(
        table=table, phase=table.phase if table else None, next=next_step(table, me), to_sign=to_sign, private=private
    )


def needs_you(records: Records, room: Room, me: Member) -> list[NeedsYou]:
    entries = []
    if withheld := records.get(Withheld, f"{room.id}/{me.id}"):
        text = f"The Steward stopped {withheld.agent}, because {withheld.reason}: {one_line(withheld.words, 500)}"
        entries.append(NeedsYou(id=f"{room.id}/stopped/{withheld.at}", kind="stopped", room=room.id, text=text))
    table = room.table
    if table and not (table.ended or room.archived) and (step := next_step(table, me)).action:
        result = table.results.get(step.need or "")
        occasion = {"vote": table.round, "times": table.common == []}.get(step.action, result and result.version)
        name = f"{room.id}/table/{table.id}.{table.charter.revision}/{step.action}/{step.need}/{occasion}"
        if step.action != "brief" or locker_of(records, room.id, me.id).questions:
            entries.append(NeedsYou(id=name, kind="table", room=room.id, text=step.text, tab="table"))
    return entries
