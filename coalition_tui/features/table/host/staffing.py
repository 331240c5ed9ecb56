"""The work that a Table is due, worked out from its state alone. So a restart at any step simply goes on."""

import asyncio
from collections import Counter
from functools import partial
from itertools import count

from nacl.signing import SigningKey

from coalition_tui.features.hosted.allowance import SharedModel
from coalition_tui.features.table.commands import GiveAgent, MarkDone, SeatHelper
from coalition_tui.features.table.host import gardener, result_work, seat_work
from coalition_tui.features.table.host.records import Comparison, HelperKey, locker_of, pages_of
from coalition_tui.features.table.host.relay import under_way
from coalition_tui.features.table.host.search import WebSearch
from coalition_tui.features.table.host.step_runner import StepRunner
from coalition_tui.features.table.rules import signing
from coalition_tui.features.table.rules.checks import expect, open_table
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.times import can_compare
from coalition_tui.features.table.shapes import NeedKind, Seat, Table
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import execute
from coalition_tui.host.feature import Work
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity
from coalition_tui.protocol.commands import AddMember, RemoveMember
from coalition_tui.protocol.ids import numbered
from coalition_tui.protocol.text import plural
from coalition_tui.protocol.views import Hosted, Room


def table_work(host: Host, model: SharedModel, search: WebSearch, room: Room) -> dict[str, Work]:
    table = table_of(room)
    if table is None:
        return {}
    steps = StepRunner(host, model.in_room(room.id), room.id)
    work = dict[str, Work]()
    for member in room.members:
        if member.hosted in ("personal", "helper") and (table.ended or not table.seat(member.id)):
            work[f"dismiss {member.id}"] = partial(host.run, Caller.host(), room.id, RemoveMember(id=member.id))
    if not table.ended:
        work |= _for_the_table(steps, table)
        working_seats = table.seats if table.begun else []
        for seat in working_seats:
            if seat.kind == "person" and seat.agent is None:
                work[f"agent {seat.member}"] = partial(
                    host.write, Caller.host(), partial(_give_agent, steps, seat.member)
                )
            elif seat.kind != "outside" and not host.records.is_revoked(seat.member):
                work |= _for_a_seat(steps, search, table, seat)
    return {f"table {table.id}.{table.charter.revision} {name}": one for name, one in work.items()}


def _for_the_table(steps: StepRunner, table: Table) -> dict[str, Work]:
    work: dict[str, Work] = {}
    if not table.needs:
        work["needs"] = partial(gardener.read_needs, steps)
    if table.helpers_due:
        work["helpers"] = partial(steps.host.write, Caller.host(), partial(_seat_helpers, steps))
    if can_compare(table):
        work[f"compare {table.attempt}"] = partial(_watch_comparison, steps, table)
    if table.phase == "plans" and not table.plans:
        work[f"plans {table.round}"] = partial(gardener.propose_plans, steps)
    return work


def _for_a_seat(steps: StepRunner, search: WebSearch, table: Table, seat: Seat) -> dict[str, Work]:
    work: dict[str, Work] = {}
    records = steps.host.records
    member = seat.member
    if seat.kind == "person" and member not in table.briefed:
        if not locker_of(records, steps.room_id, member).questions:
            work[f"brief {member}"] = partial(seat_work.ask_brief, steps, seat)
    elif member not in table.offered and table.phase == "offers":
        work[f"offers {member}"] = partial(seat_work.make_offers, steps, seat)
    for need in table.needs:
        if (
            search.is_on
            and need.kind == "place"
            and need.wants_search
            and any(offer.seat == member for offer in table.offers_on(need.id))
        ):
            pages = pages_of(records, steps.room_id, need.id)
            if member not in pages.seen_by:
                work[f"search {need.id} {member}"] = partial(seat_work.look_for_place, steps, search, seat, need)
        if table.tasks.get(need.id) != member or need.id in table.done:
            continue
        result = table.results.get(need.id)
        name = f"{need.id} {member} {result.version if result else 0}"
        if table.is_due(need):
            built_on = [table.results[other].version for other in need.after]
            work[f"result {name} {built_on}"] = partial(result_work.make_result, steps, search, seat, need)
        elif result and result.layout is None:
            work[f"layout {name}"] = partial(result_work.lay_out, steps, seat, need, result)
        elif table.is_accepted(need.id) and seat.kind == "helper":
            work[f"done {name}"] = partial(steps.host.run, steps.caller(member), steps.room_id, MarkDone(need=need.id))
    return work


def _bring_in(batch: Batch, steps: StepRunner, base: str, hosted: Hosted, owner: str | None, purpose: str) -> str:
    """Add a hosted agent under the first id that is free, or that such an agent has had in another room."""
    room = batch.rooms[steps.room_id]
    lent = steps.host.settings.lent_to
    for agent in (numbered(base, number) for number in count(1)):
        known = batch.records.get(Identity, agent)
        reusable = known is None or (known.hosted, known.owner) == (hosted, owner)
        if reusable and agent not in lent and not open_table(room).seat(agent):
            break
    batch.put(agent, Identity(id=agent, kind="agent", name=agent, owner=owner, hosted=hosted))
    # Without a model it could not answer a mention, so it is not set to listen.
    listens = purpose if steps.model.available else None
    execute(
        batch, Caller.host(), room.id, AddMember(id=agent, kind="agent", owner=owner, hosted=hosted, purpose=listens)
    )
    return agent


def _give_agent(steps: StepRunner, person: str, batch: Batch) -> None:
    seat = open_table(batch.rooms[steps.room_id]).seat(person)
    if seat and seat.agent is None:
        agent = _bring_in(batch, steps, f"{person[:48]}-agent", "personal", person, f"Works for {person} at the Table")
        execute(batch, Caller.host(), steps.room_id, GiveAgent(person=person, agent=agent))


def _specialty(table: Table) -> NeedKind:
    """The kind with the fewest helpers so far. Of those, one that gains least from a person's own say."""
    helped = Counter(seat.specialty for seat in table.seats)
    order = ["budget", "place", "list", "draft", "task", "schedule"]
    return min((need.kind for need in table.needs), key=lambda kind: (helped[kind], order.index(kind)))


def _seat_helpers(steps: StepRunner, batch: Batch) -> None:
    while (table := open_table(batch.rooms[steps.room_id])).helpers_due:
        kind = _specialty(table)
        key = SigningKey.generate()
        helper = _bring_in(batch, steps, f"{kind}-helper", "helper", None, f"Serves the Table's {kind} needs")
        batch.put(f"{steps.room_id}/{helper}", HelperKey(seed=key.encode().hex()))
        signed = signing.sign(key, signing.statement(steps.room_id, table, helper))
        command = SeatHelper(
            revision=table.charter.revision, specialty=kind, key=signed["key"], signature=signed["signature"]
        )
        execute(batch, steps.caller(helper), steps.room_id, command)


async def _watch_comparison(steps: StepRunner, table: Table) -> None:
    """The people's apps do the comparing. The host opens the relay, and is the witness from start to end."""

    def open_relay(batch: Batch) -> None:
        room = batch.rooms[steps.room_id]
        expect(open_table(room).attempt == table.attempt, "That comparison is over.")
        if not under_way(batch.records, room):
            batch.put(f"{room.id}/", Comparison(attempt=table.attempt, order=table.compared))

    with steps.host.recorder.observe(steps.room_id, table.seats[0].member, "psi:compare", wait=True) as seen:
        try:
            await steps.host.commits.write(open_relay)
            await asyncio.Future()
        except asyncio.CancelledError:  # That is how the supervisor says that the comparison is no longer due.
            now = table_of(steps.room)
            if not (now and now.attempt == table.attempt and now.common is not None):
                raise
            seen.result = plural(len(now.common), "common slot")
    raise asyncio.CancelledError
