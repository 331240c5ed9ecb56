"""How each event changes a room's Table."""

from collections.abc import Iterable

from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.shapes import Offer, Result, Seat, SetAside, Table
from coalition_tui.protocol.events import Draft, Event, Payload, payload_of, types_below
from coalition_tui.protocol.payloads import MemberLeft, RoomImported
from coalition_tui.protocol.views import Room
from coalition_tui.room.fold import RoomPart

_REJECTIONS_KEPT = 30
FOLDED_TYPES = (*types_below("coalition.table."), MemberLeft.TYPE, RoomImported.TYPE)


def _fold(table: Table | None, event: Event, payload: Payload) -> Table | None:
    if isinstance(payload, p.Chartered):
        return _chartered(table, event.seq, Charter(**dict(payload)))
    if table is None or table.ended:
        return table
    return _changed(table, payload)


TABLE = RoomPart("table", Table, _fold)


def table_of(room: Room) -> Table | None:
    """The room's newest Table, open or ended."""
    return TABLE.of(room)


def after_drafts(table: Table, drafts: list[Draft]) -> Table:
    for draft in drafts:
        table = _changed(table, draft.payload)
    return table


def earlier_tables(events: Iterable[Event]) -> list[Table]:
    """Each Table that had results when a charter took its place."""
    earlier: list[Table] = []
    table = None
    for event in events:
        payload = payload_of(event)
        if isinstance(payload, p.Chartered) and table and table.results:
            earlier.append(table.replace(ended=True))
        if payload:
            table = _fold(table, event, payload)
    return earlier


def _changed(table: Table, payload: Payload) -> Table:
    match payload:
        case p.Seated():
            helpers_due = table.helpers_due - 1 if payload.kind == "helper" else table.helpers_due
            return table.replace(seats=[*table.seats, Seat(**dict(payload))], helpers_due=helpers_due)
        case p.NeedsSet():
            return table.replace(needs=payload.needs, needs_made=payload.made)
        case p.Begun():
            return table.replace(begun=True, helpers_due=payload.helpers, alone=payload.alone)
        case p.AgentGiven():
            return _with_agent(table, payload.person, payload.agent)
        case p.Briefed():
            return table.replace(briefed=[*table.briefed, payload.person])
        case p.Offered():
            return _offered(table, payload)
        case p.Withdrawn():
            return _withdrawn(table, payload)
        case p.MadeReady():
            left_out = [person for person in table.left_out if person != payload.person]
            return _compare_again(table).replace(ready={**table.ready, payload.person: payload.mark}, left_out=left_out)
        case p.LeftOut():
            return _compare_again(table).replace(left_out=[*table.left_out, payload.person])
        case p.TimesFound():
            return table.replace(common=payload.common or [], without_time=payload.common is None)
        case p.PlansProposed():
            return table.replace(plans=payload.plans, plans_made=payload.made)
        case p.Voted():
            return table.replace(votes={**table.votes, payload.person: payload.plan})
        case p.Planned():
            rejected = [*table.rejected, *payload.rejected][-_REJECTIONS_KEPT:]
            return _new_round(table).replace(tasks={**table.tasks, **payload.tasks}, rejected=rejected)
        case p.ResultMade():
            return _with_new_result(table, payload.need, Result(**dict(payload)))
        case p.ResultChanged():
            return _result_changed(table, payload)
        case p.AnswerSetAside():
            table = _without_set_aside(table, payload.step, payload.need)
            if payload.reason:
                return table.replace(set_aside=[*table.set_aside, SetAside(**dict(payload))])
            return table
        case p.NeedDone():
            return table.replace(done=[*table.done, payload.need])
        case p.Ended() | RoomImported():
            return table.replace(ended=True)
        case MemberLeft():
            return _without_member(table, payload.id)
    return table


def _chartered(table: Table | None, seq: int, charter: Charter) -> Table:
    """Nothing that was agreed carries over to a changed charter. The needs do, if the goal is the same."""
    if table is None or table.ended:
        return Table(id=seq, charter=charter)
    restarted = Table(id=table.id, charter=charter, attempt=table.attempt)
    if charter.goal == table.charter.goal:
        return restarted.replace(needs=table.needs, needs_made=table.needs_made)
    return restarted


def _new_round(table: Table) -> Table:
    return table.replace(round=table.round + 1, plans=[], votes={})


def _compare_again(table: Table) -> Table:
    return table.replace(attempt=table.attempt + 1, common=table.common or None)


def _without_set_aside(table: Table, step: str, need: str | None) -> Table:
    return table.replace(set_aside=[one for one in table.set_aside if (one.step, one.need) != (step, need)])


def _with_result(table: Table, need: str, result: Result) -> Table:
    """Only an accepted result stays done."""
    done = [one for one in table.done if one != need or result.status == "accepted"]
    return table.replace(results={**table.results, need: result}, done=done)


def _with_new_result(table: Table, need: str, result: Result) -> Table:
    if result.made != "rules":
        table = _without_set_aside(table, "result", need)
    return _flag_what_builds_on(_with_result(table, need, result), need)


def _result_changed(table: Table, change: p.ResultChanged) -> Table:
    result = table.results[change.need].replace(**change.model_dump(exclude={"need"}, exclude_none=True))
    if change.status == "accepted":
        result = result.replace(outdated_by=[])
    return _with_result(table, change.need, result)


def _flag_what_builds_on(table: Table, changed: str) -> Table:
    """A flagged result must be accepted again."""
    for need in table.needs:
        result = table.results.get(need.id)
        if result and changed in need.after:
            status = "made" if result.status == "accepted" else result.status
            flagged = result.replace(status=status, outdated_by=sorted({*result.outdated_by, changed}))
            table = _with_result(table, need.id, flagged)
    return table


def _unassigned(table: Table, needs: set[str]) -> Table:
    for need in sorted(needs & table.results.keys()):
        table = _flag_what_builds_on(table, need)
    return table.replace(
        tasks={need: seat for need, seat in table.tasks.items() if need not in needs},
        results={need: result for need, result in table.results.items() if need not in needs},
    )


def _with_agent(table: Table, person: str, agent: str | None) -> Table:
    return table.replace(seats=[seat.replace(agent=agent) if seat.member == person else seat for seat in table.seats])


def _offered(table: Table, offered: p.Offered) -> Table:
    new = [Offer(**dict(terms), seat=offered.seat) for terms in offered.offers]
    replaced = {(offer.need, offer.seat) for offer in new}
    standing = [offer for offer in table.offers if (offer.need, offer.seat) not in replaced]
    table = table.replace(offers=standing + new)
    if offered.last and offered.seat not in table.offered:
        table = table.replace(offered=[*table.offered, offered.seat])
    if new:
        return _new_round(table)
    return table


def _withdrawn(table: Table, withdrawn: p.Withdrawn) -> Table:
    offers = [offer for offer in table.offers if (offer.need, offer.seat) != (withdrawn.need, withdrawn.seat)]
    if table.tasks.get(withdrawn.need) == withdrawn.seat:
        table = _unassigned(table, {withdrawn.need})
    return _new_round(table).replace(offers=offers)


def _without_member(table: Table, gone: str) -> Table:
    seat = table.seat(gone)
    if seat is None:
        return table
    if seat.agent == gone:
        return _with_agent(table, seat.member, None)
    unfinished = {need for need, holder in table.tasks.items() if holder == gone and need not in table.done}
    table = _new_round(_unassigned(table, unfinished)).replace(
        seats=[other for other in table.seats if other is not seat],
        offers=[offer for offer in table.offers if offer.seat != gone],
    )
    if seat.kind == "person":
        return _compare_again(table)
    return table
