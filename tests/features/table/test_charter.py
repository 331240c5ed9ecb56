"""The charter holds the facts, in a real zone, and a new one loses nothing."""

from datetime import datetime
from zoneinfo import ZoneInfo

import icalendar
import pytest

from tests.support.table import GOAL

LA = "America/Los_Angeles"


async def exported_event(sam):
    calendar = (await sam.http("GET", "/table/export", format="ics")).text
    return icalendar.Calendar.from_ical(calendar).walk("VEVENT")[0]


async def test_a_proposal_changes_nothing_and_is_for_the_owner(sam):
    proposal = await sam.ok("POST", "/table/proposal", {"goal": "for 4 people, 250 euros/person"})
    assert proposal["facts"]["amount"] == {"value": 250, "currency": "EUR", "per": "each"}
    assert (await sam.ok("GET", "/table"))["table"] is None
    ann = await sam.add("ann", "human")
    assert await ann.refused("POST", "/table/proposal", {"goal": "dinner"}) == (403, "forbidden")


async def test_checks_use_the_signed_amount_and_not_the_goals_words(sam, sitting):
    amount = {"value": 250, "currency": "CHF", "per": "each"}
    await sitting.open(goal="a present, 10 euros", heads=4, amount=amount)
    assert '"amount":{"currency":"CHF"' in (await sam.ok("GET", "/table"))["to_sign"]["charter"]
    await sitting.begin()
    await sitting.agree()
    budget = (await sitting.results()).results["n1"].content
    assert (budget.total, budget.currency, len(budget.lines)) == (1000, "CHF", 4)


async def test_unclear_days_are_left_open_and_asked_for(sam, sitting):
    table = await sitting.open(goal="dinner on 03/04/2090", time_zone=LA)
    assert table.charter.start is None
    assert (await sam.ok("GET", "/table"))["next"]["action"] == "goal"
    assert await sam.refused("POST", "/table/begin", {}) == (409, "conflict")


async def test_a_charter_whose_zone_is_left_open_gets_no_days(sam):
    view = await sam.ok("POST", "/table/charter", {"goal": "fix the bug", "time_zone": None})
    assert view["table"]["charter"]["start"] is None


async def test_a_zone_is_known_by_name(sam):
    refusal = (await sam.http("POST", "/table/charter", {"goal": GOAL, "time_zone": "berlin"})).json()
    assert "Did you mean 'Europe/Berlin'?" in refusal["error"]["message"]


@pytest.mark.parametrize(("day", "slots"), [("2091-03-11", 46), ("2091-03-20", 48), ("2091-11-04", 50)])
async def test_a_dinner_is_on_its_local_day_and_the_invitation_agrees_with_the_calendar(sam, sitting, day, slots):
    table = await sitting.open(goal="dinner", time_zone=LA, start=day, days=1)
    assert table.charter.slots == slots
    await sitting.begin()
    await sitting.compare(sam=range(slots))
    await sitting.agree()
    await sitting.results()
    await sitting.accept("n1", text="Uno")
    await sitting.accept("n2")
    invitation = (await sitting.results()).results["n3"].content.text
    start = datetime.fromisoformat(f"{day}T19:00").replace(tzinfo=ZoneInfo(LA))
    assert f"{start.day} {start:%B %Y}, 19:00 to 21:00 ({LA})" in invitation and "Where: Uno" in invitation
    assert (await exported_event(sam))["DTSTART"].dt == start


async def test_a_weekend_trip_is_whole_days(sam, sitting):
    table = await sitting.open(goal="a weekend trip", time_zone=LA, start="2091-03-08", days=7)
    await sitting.begin()
    thursday, _, saturday, sunday, monday, *_ = map(table.charter.waking_slots, table.charter.dates)
    assert (await sitting.compare(sam=thursday | saturday)).common == []
    await sitting.seats["sam"].share_free_times(table, saturday | sunday | monday)
    await sitting.compare()
    await sitting.agree()
    await sitting.results()
    event = await exported_event(sam)
    assert (str(event["DTSTART"].dt), str(event["DTEND"].dt)) == ("2091-03-10", "2091-03-12")


async def test_a_new_goal_keeps_the_earlier_results(hosts, sam, sitting):
    await sitting.open(goal="write the first note")
    await sitting.begin()
    await sitting.agree()
    await sitting.results()
    await sitting.accept("n1", text="The first words")
    for goal in ("write a second note", "write a third note"):
        await sam.ok("POST", "/table/charter", {"goal": goal})
    await hosts.start()
    assert [table.charter.goal for table in await sitting.seats["sam"].earlier()] == ["write the first note"]
    assert "The first words" in (await sam.http("GET", "/table/export", earlier=1)).text
    assert (await sam.http("GET", "/table/export", earlier=2)).status_code == 404
