"""From a goal to a Table that has begun: the charter, the seats and the needs."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from coalition_tui.features.table import commands as c
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.rules import signing
from coalition_tui.features.table.rules.brief import person_offers
from coalition_tui.features.table.rules.checks import expect, require_decider
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import Need, NewNeed, Table, Wishes
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.text import plural
from coalition_tui.protocol.turn import Turn


def set_charter(turn: Turn, command: c.SetCharter) -> list[Draft]:
    turn.require_owner("set the goal")
    table = table_of(turn.room)
    if table and not table.ended:
        old = table.charter
    else:
        old = None
    charter = Charter(
        **command.model_dump(exclude={"anyway"}),
        revision=old.revision if old else 0,
    )
    if charter.start and (charter.whole_days or 0) > charter.days:
        raise CoalitionError("invalid", f"{charter.whole_days} whole days do not fit in {plural(charter.days, 'day')}.")
    if charter == old:
        return []
    line = f'{turn.actor.id} {"changed the charter" if old else "gave the room a goal"}: "{charter.goal}"'
    if table and table.results:
        line += " The results so far are kept: /tables shows them."
    return [
        turn.draft(p.Chartered(**dict(charter.replace(revision=charter.revision + 1)))),
        announcement(line),
    ]


def accept(turn: Turn, table: Table, command: c.AcceptCharter) -> list[Draft]:
    member = turn.actor.id
    if isinstance(command, c.SeatHelper):
        turn.require(turn.actor.hosted == "helper", "a helper", "take a helper's seat")
        expect(table.helpers_due, "No seat is open to helpers.")
        seated = p.Seated(member=member, kind="helper", specialty=command.specialty)
    else:
        turn.require_person("accept the charter")
        seated = p.Seated(member=member, kind="person")
    expect(command.revision == table.charter.revision, "The charter has changed. Read it again before you say yes.")
    signing.verify(table, member, command, signing.statement(turn.room.id, table, member))
    if table.seat(member):
        return []
    expect(seated.kind == "helper" or not table.begun, "The Table has begun, and its seats are closed.")
    expect(table.open_seats > 0, "Every seat is taken. The owner can change the charter to add one.")
    return [turn.draft(seated.replace(revision=command.revision, key=command.key, signature=command.signature))]


def set_needs(turn: Turn, table: Table, command: c.SetNeeds) -> list[Draft]:
    turn.require_owner("correct the needs")
    expect(not table.begun, "The Table has begun. To change its needs, change the charter.")
    if isinstance(command, c.ReadNeeds) and (table.needs or command.revision != table.charter.revision):
        return []
    needs = [Need(id=f"n{number}", **dict(need)) for number, need in enumerate(command.needs, 1)]
    check_order(command.needs)
    return [turn.draft(p.NeedsSet(needs=needs, made=command.made if isinstance(command, c.ReadNeeds) else "person"))]


def check_order(needs: Sequence[NewNeed]) -> None:
    waits = {f"n{number}": need.after for number, need in enumerate(needs, 1)}
    if unknown := {other for after in waits.values() for other in after} - waits.keys():
        raise CoalitionError("invalid", f"There is no need {min(unknown)} to wait for.")
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as cycle:
        circle = " after ".join(reversed(cycle.args[1]))
        raise CoalitionError("invalid", f"These needs would wait for ever: {circle}.") from None


def begin(turn: Turn, table: Table, command: c.Begin) -> list[Draft]:
    turn.require_owner("begin")
    expect(not table.begun, "The Table has begun already.")
    expect(table.deciders, "Nobody has accepted the charter yet, so nobody could decide.")
    expect(table.needs, "The goal is still being read.")
    expect(not table.lacks_days, "A time is to be found, and the charter has no days to look in. Add them first.")
    if command.alone:
        return _begin_alone(turn, table)
    agents = list(dict.fromkeys(command.agents))
    expect(len(agents) <= table.open_seats, f"There are {len(agents)} agents for {table.open_seats} open seats.")
    for agent in agents:
        member = turn.room.member(agent)
        if member is None or member.kind != "agent" or member.hosted or member.role == "viewer":
            raise CoalitionError("member_not_found", f"{agent!r} is not an outside agent that can work in this room.")
    helpers = table.open_seats - len(agents) if command.helpers else 0
    return [
        *(turn.draft(p.Seated(member=agent, kind="outside")) for agent in agents),
        turn.draft(p.Begun(helpers=helpers)),
    ]


def _begin_alone(turn: Turn, table: Table) -> list[Draft]:
    """The steps at which people come to agree are taken at once."""
    person = turn.actor.id
    expect(table.deciders == [person], "Others are seated too, or you are not.")
    offers = person_offers(table.needs, Wishes(take=[need.id for need in table.needs]))
    steps = [p.Begun(helpers=0, alone=True), p.Briefed(person=person), p.Offered(seat=person, offers=offers, last=True)]
    if table.has_schedule:
        steps.append(p.TimesFound(common=list(range(table.charter.slots))))
    steps.append(p.Planned(tasks={need.id: person for need in table.needs}, rejected=[]))
    return list(map(turn.draft, steps))


def give_agent(turn: Turn, table: Table, command: c.GiveAgent) -> list[Draft]:
    turn.require_host("give a person their agent")
    expect(table.begun and command.person in table.deciders, "That person has no seat.")
    return [turn.draft(p.AgentGiven(person=command.person, agent=command.agent))]


def finish_brief(turn: Turn, table: Table, command: c.FinishBrief) -> list[Draft]:
    """Answering and skipping look the same to the room."""
    require_decider(turn, table, "answer a brief")
    if turn.actor.id in table.briefed:
        return []
    return [turn.draft(p.Briefed(person=turn.actor.id))]


def go_on(turn: Turn, table: Table, command: c.GoOn) -> list[Draft]:
    turn.require_owner("go on without someone")
    if table.phase == "brief":
        return [turn.draft(p.Briefed(person=person)) for person in table.deciders if person not in table.briefed]
    if table.phase == "offers":
        waited = [seat.member for seat in table.seats if seat.member not in table.offered]
        return [turn.draft(p.Offered(seat=member, offers=[], last=True)) for member in waited]
    expect(table.phase == "times", "The Table is not waiting for briefs, offers or free times.")
    return [turn.draft(p.TimesFound(common=None))]


def end(turn: Turn, table: Table, command: c.EndTable) -> list[Draft]:
    turn.require_owner("end the Table")
    return [turn.draft(p.Ended()), announcement(f"{turn.actor.id} ended the Table.")]
