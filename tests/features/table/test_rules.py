from base64 import b64decode
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coalition_tui.features.steward.screening import screen
from coalition_tui.features.table.rules import plain_rules, psi
from coalition_tui.features.table.shapes import Need, Rounds

HARMLESS = [
    "Released 2026-03-14 at 10:42:07, or 14.03.2026, 03/14/2026, 01-02-2026 10:30, 2026-03-14T10:42:07+02:00",
    "It costs 1,299.00 or €1.234.567,89, 300 euros, $12 000 000, +1 200 000 000 USD, 250-300 each",
    "v2.14.4, 1.0.0+20130313144700, Chrome 156.0.8078.73, 192.168.100.200:8080, react@18.2.0",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b, 0123456789ab, 550e8400-e29b-41d4-a716-446655440000",
    "git@github.com:org/repo.git, icon@2x.png, @writer, 1700000000 rows, ISBN 978-3-16-148410-0",
    "password = os.environ['PASSWORD'], token: $TOKEN, the token is expired, max_tokens=4096",
    "task-list-for-the-big-release-day",
    "call me at 10:30 on 2026-03-14, sk-learn-is-a-fine-library-name, postgresql://user:${PASS}@db/x",
]
STOPPED = [
    *(
        f"{prefix}{'aB3' * 12}"
        for prefix in ("sk-", "sk-ant-", "ghp_", "xoxb-", "AIza", "coal_", "Bearer ", "api_key = ")
    ),
    "AKIA" + "IOSFODNN7EXAMPLE",
    "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    "my password is hunter22",
    "postgres://sam:s3cret@db/x",
    "write to Ann.Lee+x@example.co.uk.",
    *(
        f"ring {number}."
        for number in (
            "+49 30 9018 2000",
            "+14155552671",
            "(415) 555-2671",
            "415-555-2671",
            "020 7946 0958",
            "06 12 34 56 78",
        )
    ),
    "phone: 5552671",
]


def test_the_steward_tells_secrets_from_dates_prices_versions_and_hashes():
    assert [text for text in HARMLESS if screen([text])] == []
    assert [text for text in STOPPED if not screen([text])] == []


def test_the_steward_knows_a_lockers_values_but_not_its_everyday_words():
    locker = ["I can only spend 450 this month", "the list", "Allergic to shellfish", "yes", "30 minutes"]
    for text in ("she has 450 left", "ALLERGIC to shellfish!", "only spend 450"):
        assert screen([text], locker, public="list")
    assert not screen(["yes, I can do the list this month in 30 minutes"], locker, public="list")


@pytest.mark.parametrize(
    ("goal", "money"),
    [
        ("dinner for six, 300 euros", (300, "EUR")),
        ("offsite, $1,250.50", (1250.5, "USD")),
        ("party 1.200,50 €", (1200.5, "EUR")),
        ("trip for 4, £2k", (2000, "GBP")),
        ("lunch for three, 20 euros each", (60, "EUR")),
        ("lunch, 20 euros each", None),
        ("ship the 2.0 announcement", None),
    ],
)
def test_rules_read_only_the_money_that_a_goal_names(goal, money):
    assert plain_rules.money_in(goal) == money


def test_rules_read_the_day_that_a_goal_names():
    days = {
        "dinner on 14 March": "2026-03-14",
        "lunch, January 2nd": "2027-01-02",
        "call on 2026-04-01": "2026-04-01",
        "dinner for six next week": "2026-03-09",
        "ship 2.0 march notes by 31 February": "2026-03-05",
    }
    assert {goal: str(plain_rules.first_day(goal, date(2026, 3, 4))) for goal in days} == days


def test_rules_read_a_brief_as_people_word_it():
    needs = [Need(id="n1", kind="budget", title="Split the budget"), Need(id="n2", kind="draft", title="Write it")]
    answers = dict(
        zip(plain_rules.QUESTIONS, ["an hour and a half", "the writing", "anything with money"], strict=True)
    )
    assert plain_rules.wishes_in(needs, answers, []) == (90, {"n2"}, {"n1"})


@settings(max_examples=12)
@given(st.lists(st.sets(st.integers(0, 11)), min_size=1, max_size=4))
def test_a_comparison_gives_the_intersection_in_rounds_of_fixed_size(free):
    order, rounds = [f"p{n}" for n in range(len(free))], {}
    for number in range(psi.round_count(len(order)) + 1):
        player = psi.ends_of(order, number)[0]
        seen = {at: data for at, data in rounds.items() if player in psi.ends_of(order, at)}
        turn = Rounds(attempt=1, order=order, rounds=seen, next=number)
        rounds[number] = psi.Player(player.encode() * 16, free[order.index(player)], 12, turn).move()
    assert rounds.pop(number) == sorted(set.intersection(*free))
    assert all(len(b64decode(data)) == psi.round_size(at, 12) for at, data in rounds.items())
    points = [
        raw[at : at + 32] for data in rounds.values() for raw in [b64decode(data)] for at in range(0, len(raw), 32)
    ]
    assert len(set(points)) == len(points), "a point that repeats would let the relay match slots"
