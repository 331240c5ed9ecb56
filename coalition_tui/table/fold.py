"""How each event changes a room's Table."""

from collections.abc import Callable
from typing import Any

from coalition_tui.protocol.events import Event, EventType
from coalition_tui.protocol.table import Charter, Need, Offer, Plan, Result, Seat, Table

Changes = dict[str, Any]
Data = dict[str, Any]


def apply(table: Table | None, event: Event) -> Table | None:
    if event.type == EventType.TABLE_CHARTER:
        return _chartered(table, event)
    if table is None or table.ended:
        return table
    return Table(**{**dict(table), **CHANGES[event.type](table, event.data)})


def _chartered(table: Table | None, event: Event) -> Table:
    """Nothing that was agreed carries over to a changed charter. The needs do, if the goal is the same."""
    charter = Charter(**event.data)
    if table is None or table.ended:
        return Table(id=event.seq, charter=charter)
    kept = {"needs": table.needs, "needs_made": table.needs_made} if charter.goal == table.charter.goal else {}
    return Table(id=table.id, charter=charter, attempt=table.attempt).but(**kept)


def _new_round(table: Table) -> Changes:
    return {"round": table.round + 1, "plans": [], "votes": {}}


def _compare_again(table: Table) -> Changes:
    return {"attempt": table.attempt + 1, "common": table.common or None}


def _unassign(table: Table, needs: set[str]) -> Changes:
    return {
        "tasks": {need: seat for need, seat in table.tasks.items() if need not in needs},
        "results": {need: result for need, result in table.results.items() if need not in needs},
    }


def _seated(table: Table, data: Data) -> Changes:
    seat = Seat(**data)
    return {"seats": [*table.seats, seat], "helpers_due": table.helpers_due - (seat.kind == "helper")}


def _agent_given(table: Table, data: Data) -> Changes:
    return {"seats": [s.but(agent=data["agent"]) if s.member == data["person"] else s for s in table.seats]}


def _offered(table: Table, data: Data) -> Changes:
    new = [Offer(**terms, seat=data["seat"]) for terms in data["offers"]]
    replaced = {(offer.need, offer.seat) for offer in new}
    offers = [*(offer for offer in table.offers if (offer.need, offer.seat) not in replaced), *new]
    offered = list(dict.fromkeys([*table.offered, *[data["seat"]] * data["last"]]))
    return {"offers": offers, "offered": offered, **(_new_round(table) if new else {})}


def _withdrawn(table: Table, data: Data) -> Changes:
    need, seat = data["need"], data["seat"]
    offers = [offer for offer in table.offers if (offer.need, offer.seat) != (need, seat)]
    return {
        "offers": offers,
        **_new_round(table),
        **_unassign(table, {need} if table.tasks.get(need) == seat else set()),
    }


def _ready(table: Table, data: Data) -> Changes:
    left_out = [person for person in table.left_out if person != data["person"]]
    return {"ready": {**table.ready, data["person"]: data["mark"]}, "left_out": left_out, **_compare_again(table)}


def _planned(table: Table, data: Data) -> Changes:
    rejected = [*table.rejected, *data["rejected"]][-30:]
    return {"tasks": {**table.tasks, **data["tasks"]}, "rejected": rejected, **_new_round(table)}


def _result_changed(table: Table, data: Data) -> Changes:
    before = table.results[data["need"]]
    return {"results": {**table.results, data["need"]: Result(**{**dict(before), **data})}}


def _member_left(table: Table, data: Data) -> Changes:
    gone, seat = data["id"], table.seat(data["id"])
    if seat is None:
        return {}
    if seat.agent == gone:
        return _agent_given(table, {"person": seat.member, "agent": None})
    unfinished = {need for need, holder in table.tasks.items() if holder == gone and need not in table.done}
    return {
        "seats": [other for other in table.seats if other is not seat],
        "offers": [offer for offer in table.offers if offer.seat != gone],
        **_unassign(table, unfinished),
        **_new_round(table),
        **(_compare_again(table) if seat.kind == "person" else {}),
    }


CHANGES: dict[str, Callable[[Table, Data], Changes]] = {
    EventType.MEMBER_LEFT: _member_left,
    EventType.TABLE_SEATED: _seated,
    EventType.TABLE_NEEDS: lambda _, data: {"needs": [Need(**n) for n in data["needs"]], "needs_made": data["made"]},
    EventType.TABLE_BEGUN: lambda _, data: {"begun": True, "helpers_due": data["helpers"]},
    EventType.TABLE_AGENT: _agent_given,
    EventType.TABLE_BRIEFED: lambda table, data: {"briefed": [*table.briefed, data["person"]]},
    EventType.TABLE_OFFERS: _offered,
    EventType.TABLE_WITHDRAWN: _withdrawn,
    EventType.TABLE_READY: _ready,
    EventType.TABLE_LEFT_OUT: lambda table, data: {
        "left_out": [*table.left_out, data["person"]],
        **_compare_again(table),
    },
    EventType.TABLE_TIMES: lambda _, data: {"common": data["common"] or [], "without_time": data["common"] is None},
    EventType.TABLE_PLANS: lambda _, data: {"plans": [Plan(**p) for p in data["plans"]], "plans_made": data["made"]},
    EventType.TABLE_VOTE: lambda table, data: {"votes": {**table.votes, data["person"]: data["plan"]}},
    EventType.TABLE_PLANNED: _planned,
    EventType.TABLE_RESULT: lambda table, data: {"results": {**table.results, data["need"]: Result(**data)}},
    EventType.TABLE_RESULT_CHANGED: _result_changed,
    EventType.TABLE_DONE: lambda table, data: {"done": [*table.done, data["need"]]},
    EventType.TABLE_ENDED: lambda _, data: {"ended": True},
}
