"""What libraries propose from a goal is right, or it is left open."""

from datetime import date

import pytest

from coalition_tui.features.table.reading.facts import proposal_for

FRIDAY = date(2026, 12, 25)


def facts_of(goal, zone="Europe/Berlin"):
    return proposal_for(goal, FRIDAY, zone)[0].facts


AMOUNTS = {
    "for 4 people, 250 euros/person": "250.00 EUR each",
    "dinner for six, $45/person": "45.00 USD each",
    "lunch, each person pays 20 euros": "20.00 EUR each",
    "hotel 120 euros a night, 2000 euros total": "2,000.00 EUR in all",
    "$1.5M": "1,500,000.00 USD in all",
    "CA$300": "300.00 CAD in all",
    "300 Canadian dollars": "300.00 CAD in all",
    "EUR 300": "300.00 EUR in all",
    "party 1.200,50 €": "1,200.50 EUR in all",
    "family trip in July, only £2k": "2,000.00 GBP in all",
}
NO_AMOUNT = [
    "3 European cities",
    "hotel 120 euros a night",
    "40 euros per person and night",
    "50 euros each night",
    "200-300 euros",
    "at least 100 euros",
    "food 100 euros, drinks 50 euros",
    "dinner for 6 300 euros",
    "all 4 of us try 3 bars",
    "tickets cost 15 euros, we have 200",
    "-250 EUR each",
    "fix the $5 discount",
]
DAYS = {
    "Abendessen am 15. Januar für 6 Personen": ("2027-01-15", 1),
    "dinner Jan 15 for six": ("2027-01-15", 1),
    "dinner 15/01/2027": ("2027-01-15", 1),
    "call on 2027-04-01": ("2027-04-01", 1),
    "dîner le 3 février": ("2027-02-03", 1),
    "dinner on March 20th, 2027 at 7:30 pm, 300 USD": ("2027-03-20", 1),
    "dinner for 12 in March": ("2027-03-01", 31),
    "dinner in December": ("2026-12-25", 7),
    "dinner for six next week, 300 euros": ("2026-12-28", 7),
    "write the invitation and plan a dinner on 20 March": ("2027-03-20", 1),
    "lunch tomorrow": ("2026-12-26", 1),
    "dinner next Friday": ("2027-01-01", 1),
    "Dinner for 6 on 15 January, 7-10pm": ("2027-01-15", 1),
    "Workshop on 4 February 9am-5pm for 20 people": ("2027-02-04", 1),
    "Dinner on 15 January: starter, main and dessert": ("2027-01-15", 1),
    "Dinner on Saturday at half past seven": ("2026-12-26", 1),
    "next Tuesday": ("2026-12-29", 1),
    "trip 27-28 May": ("2027-05-27", 2),
    "Weekend trip to Prague 26-28 March": ("2027-03-26", 3),
    "30 Dec to 2 Jan": ("2026-12-30", 4),
    "offsite March 3rd - 5th, 2028": ("2028-03-03", 3),
    "Reise vom 26. bis 28. März": ("2027-03-26", 3),
    "Plane ein Abendessen für sechs Personen am 20. März": ("2027-03-20", 1),
}
NO_DAYS = [
    "call on 03/04/2027",
    "we may do a dinner",
    "dinner by 20 March",
    "dinner in late March",
    "dinner on 20 March or 21",
    "dinner for 4-6 people",
    "trip 28-26 March",
    "trip 24 Dec to 2 Jan",
    "dinner on Friday 16 January",
    "dinner on 31 February",
    "meet for 2 hours",
    "hotel 120 euros a night",
    "car 50 euros a week",
    "ship 2.10",
    "dinner to celebrate our 15 January launch",
]
HEADS = {
    "for 4 people, 250 euros/person": 4,
    "$45/person for six": 6,
    "dinner for 12 in March": 12,
    "Plane ein Abendessen für sechs Personen am 20. März": 6,
    "dinner for 4-6 people": None,
    "dinner for 4 people and 2 kids": None,
    "dinner for twenty four people": None,
    "dinner for 6 March": None,
    "trip for 3 days": None,
}


@pytest.mark.parametrize("goal", [*AMOUNTS, *NO_AMOUNT])
def test_the_amount(goal):
    amount = facts_of(goal).amount
    assert (amount and str(amount)) == AMOUNTS.get(goal)


@pytest.mark.parametrize("goal", [*DAYS, *NO_DAYS])
def test_the_days(goal):
    facts = facts_of(goal)
    assert (facts.start and (str(facts.start), facts.days)) == DAYS.get(goal)


@pytest.mark.parametrize("goal", HEADS)
def test_the_head_count(goal):
    assert facts_of(goal).heads == HEADS[goal]


def test_a_bare_dollar_is_that_of_the_owners_land():
    assert facts_of("dinner, $300", "America/Toronto").amount.currency == "CAD"


def test_a_trip_has_whole_days():
    assert [facts_of(goal).whole_days for goal in ("a weekend trip in May", "3-day offsite", "dinner")] == [2, 3, None]


def test_a_range_of_days_is_how_long_a_trip_lasts():
    assert facts_of("Weekend trip to Prague 26-28 March").whole_days == 3


@pytest.mark.parametrize(
    ("goal", "at"),
    [
        ("dinner at 7:30pm", "19:30"),
        ("dinner at 7", "19:00"),
        ("Abendessen um 20 Uhr", "20:00"),
        ("call at 9:15", "09:15"),
        ("meeting at 3", "15:00"),
        ("dinner, 7-10pm", "19:00"),
        ("lunch from 12 to 3pm", "12:00"),
        ("dinner at 6pm, Tom must leave by 9pm", "18:00"),
        ("party tonight at 11:30", "23:30"),
    ],
)
def test_the_time_of_day(goal, at):
    assert f"{facts_of(goal).at:%H:%M}" == at


CONSTRAINTS = {
    "A dinner for 6 on 15 January at 7:30pm, one guest vegan, one gluten-free": ["one guest vegan", "one gluten-free"],
    "lunch tomorrow with wheelchair access, 20 euros each": ["with wheelchair access"],
    "dinner on March 20th, 2027 at 7:30 pm, 300 USD": [],
    "dinner for 6, Tom is allergic to Brazil nuts, Ann leaves by 9pm": [
        "Tom is allergic to Brazil nuts",
        "Ann leaves by 9pm",
    ],
    "a vegan picnic, on Sunday, in Lyon": ["vegan"],
}


@pytest.mark.parametrize("goal", CONSTRAINTS)
def test_the_constraints(goal):
    assert facts_of(goal).constraints == CONSTRAINTS[goal]


NEEDS = {
    "Ship release 2.0 on Friday: freeze the branch, run the tests, write the changelog and announce it": [
        "Freeze the branch",
        "Run the tests",
        "Write the changelog",
        "Announce it",
    ],
    "Move house:\n- book the van\n- pack cups and plates": ["Book the van", "Pack cups and plates"],
    "buy paint, then call the painter": ["Buy paint", "Call the painter"],
    "Weekend trip to Prague 26-28 March": ["Find lodging", "Pick the days", "Arrange the travel", "Choose what to do"],
    "Ship: tag it, then deploy to staging and production": ["Tag it", "Deploy to staging and production"],
    "lunch tomorrow, buy a cake": ["Find a place", "Pick a time", "Write the invitation", "Buy a cake"],
    "make things better": [],
}


@pytest.mark.parametrize("goal", NEEDS)
def test_the_needs(goal):
    assert [need.title for need in proposal_for(goal, FRIDAY, "UTC")[0].needs] == NEEDS[goal]


def test_work_has_a_deadline_only_where_the_goal_gives_one():
    goals = ["Ship 2.0 on Monday: tag it, publish it", "fix the login by 15 January", "fix the bug from 15 January"]
    assert [str(facts_of(goal).due) for goal in goals] == ["2026-12-28", "2027-01-15", "None"]


def test_a_zone_that_the_goal_names_is_taken_or_its_time_is_left_open():
    assert proposal_for("call tomorrow at 3pm New York time", FRIDAY, "UTC")[0].time_zone == "America/New_York"
    assert facts_of("call tomorrow at 3pm PT").at is None
