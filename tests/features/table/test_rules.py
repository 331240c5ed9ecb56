from base64 import b64decode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coalition_tui.features.table.charter import Facts
from coalition_tui.features.table.reading.needs import read_needs
from coalition_tui.features.table.rules import psi
from coalition_tui.features.table.rules.brief import minutes_of
from coalition_tui.features.table.rules.contents import blanks_in
from coalition_tui.features.table.shapes import Content, Rounds


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [("45", 45), ("1,5 h", 90), ("1.5 hours", 90), ("1 h 30", 90), ("0", 0), ("no time on the 5th", None), ("", None)],
)
def test_minutes_are_read_whole_or_not_at_all(typed, minutes):
    assert minutes_of(typed) == minutes


def test_blanks_are_words_in_brackets_and_not_links_ticks_or_code():
    text = (
        "When: [time]. See [docs](https://a.example), [1], rows[index], `[kept]`, [[Note]]\n- [ ] a\n- [x] b\n## [1.2]"
    )
    assert blanks_in(Content(text=text, items=["[First step]"])) == ["[time]", "[First step]"]


@pytest.mark.parametrize(
    ("goal", "needs"),
    [
        (
            "fix the discount bug and write the release note",
            [("task", "Fix the discount bug", []), ("draft", "Write the release note", ["n1"])],
        ),
        ("Fix the call to cost() and tax().", [("task", "Fix the call to cost() and tax()", [])]),
        ("add a flag, then test it", [("task", "Add a flag", []), ("task", "Test it", [])]),
    ],
)
def test_a_goal_of_work_is_split_into_its_own_jobs(goal, needs):
    assert [(need.kind, need.title, need.after) for need in read_needs(goal, Facts())] == needs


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
