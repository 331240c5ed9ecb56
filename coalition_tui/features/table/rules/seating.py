"""From a goal to a Table that has begun: the charter, the seats and the needs."""

from datetime import datetime, timedelta

from coalition_tui.features.table import commands as c
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.rules import signing
from coalition_tui.features.table.rules.checks import expect, require_decider
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.plain_rules import first_day
from coalition_tui.features.table.shapes import Charter, Need, Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.turn import Turn


def set_charter(turn: Turn, command: c.SetCharter) -> list[Draft]:
    turn.require_owner("set the goal")
    table = table_of(turn.room)
    old = table.charter if table and not table.ended else None
    today = (datetime.fromisoformat(turn.now) + timedelta(minutes=command.utc_offset)).date()
    charter = Charter(
        **command.model_dump(exclude={"start", "anyway"}),
        start=command.start or first_day(command.goal, today),
        revision=old.revision if old else 0,
    )
    if charter == old:
        return []
    line = f'{turn.actor.id} {"changed the charter" if old else "gave the room a goal"}: "{charter.goal}"'
    return [
        turn.draft(p.Chartered(**dict(charter.but(revision=charter.revision + 1)))),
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
    return [turn.draft(seated.but(revision=command.revision, key=command.key, signature=command.signature))]


def set_needs(turn: Turn, table: Table, command: c.SetNeeds) -> list[Draft]:
    turn.require_owner("correct the needs")
    expect(not table.begun, "The Table has begun. To change its needs, change the charter.")
    if isinstance(command, c.ReadNeeds) and (table.needs or command.revision != table.charter.revision):
        return []
    needs = [Need(id=f"n{number}", **dict(need)) for number, need in enumerate(command.needs, 1)]
    return [turn.draft(p.NeedsSet(needs=needs, made=command.made if isinstance(command, c.ReadNeeds) else "person"))]


def begin(turn: Turn, table: Table, command: c.Begin) -> list[Draft]:
    turn.require_owner("begin")
    expect(not table.begun, "The Table has begun already.")
    expect(table.deciders, "Nobody has accepted the charter yet, so nobody could decide.")
    expect(table.needs, "The Gardener is still reading the goal.")
    agents = list(dict.fromkeys(command.agents))
    expect(len(agents) <= table.open_seats, f"There are {len(agents)} agents for {table.open_seats} open seats.")
    for agent in agents:
        member = turn.room.member(agent)
        if member is None or member.kind != "agent" or member.hosted or member.role == "viewer":
            raise CoalitionError("member_not_found", f"{agent!r} is not an outside agent that can work in this room.")
    helpers = table.open_seats - len(agents) if command.helpers else 0
    line = (
        f"{', '.join(f'@{agent}' for agent in agents)}: you have a seat at the Table. Call read_table, then make_offer."
    )
    return [
        *(turn.draft(p.Seated(member=agent, kind="outside")) for agent in agents),
        turn.draft(p.Begun(helpers=helpers)),
        *([announcement(line, agents)] if agents else []),
    ]


def give_agent(turn: Turn, table: Table, command: c.GiveAgent) -> list[Draft]:
    turn.require_host("give a person their agent")
    expect(table.begun and command.person in table.deciders, "That person has no seat.")
    return [turn.draft(p.AgentGiven(person=command.person, agent=command.agent))]


def finish_brief(turn: Turn, table: Table, command: c.FinishBrief) -> list[Draft]:
    """Answering and skipping look the same to the room."""
    require_decider(turn, table, "answer a brief")
    return [] if turn.actor.id in table.briefed else [turn.draft(p.Briefed(person=turn.actor.id))]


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
