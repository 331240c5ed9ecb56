"""Clashes, comments, and what is new since the person last looked."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coalition_tui.review import operations
from coalition_tui.review.reading.comments import follow_lines
from coalition_tui.workspace.hunks import Hunk
from tests.support.repositories import Coder, sh, workbench


@pytest.fixture
def pair(shop):
    return Coder(shop, "ann", worktree=True), Coder(shop, "bob", worktree=True)


def clashes_of(coder):
    return {clash.other: [conflict.words for conflict in clash.conflicts] for clash in coder.summary().clashes}


def test_uncommitted_work_clashes_and_each_side_is_told_once_with_its_own_lines(pair):
    ann, bob = pair
    ann.turn("sed -i -e 1,5d -e s/^20$/ann/ cart.txt")
    ann.summary()
    bob.turn("sed -i s/^20$/bob/ cart.txt")
    assert clashes_of(bob) == {"ann": ["cart.txt, line 20"]}
    bob.turn("echo 41 >> cart.txt")
    assert clashes_of(ann) == {"bob": ["cart.txt, line 15"]}
    assert [len(coder.notices()) for coder in pair] == [1, 1]


@pytest.mark.parametrize(
    ("first", "second", "clashes"),
    [
        ("sed -i 1d cart.txt", "echo 41 >> cart.txt", False),
        ("echo same > a", "echo same > a", False),
        ("git mv cart.txt basket.txt", "echo 41 >> cart.txt", False),
        ("rm cart.txt", "echo 41 >> cart.txt", True),
        ("echo x > a", "mkdir a; echo x > a/b", True),
    ],
)
def test_only_what_git_cannot_merge_is_a_clash(pair, first, second, clashes):
    for coder, script in zip(pair, (first, second), strict=True):
        coder.turn(script)
        found = clashes_of(coder)
    assert bool(found) == clashes


def test_a_clash_that_is_mended_before_it_is_told_is_withdrawn(pair):
    for coder in pair:
        coder.turn(f"echo {coder.id} > cart.txt")
        coder.summary()
    pair[1].turn("git restore cart.txt")
    assert clashes_of(pair[1]) == {}
    assert pair[0].notices() == []


def test_a_commit_of_the_persons_is_a_clash_with_the_base_and_not_with_a_newer_agent(shop):
    ann = Coder(shop, "ann", worktree=True)
    ann.turn("sed -i s/^20$/ann/ cart.txt")
    ann.summary()
    sh(shop, "sed -i s/^20$/mine/ cart.txt; git commit -qam mine")
    bob = Coder(shop, "bob", worktree=True)
    bob.turn("echo new > new.txt")
    assert clashes_of(bob) == {}
    assert [clash.other for clash in operations.summaries(workbench())[0].clashes] == ["main"]


def test_an_agent_in_the_persons_folder_clashes_too(shop):
    ann, bob = Coder(shop, "ann"), Coder(shop, "bob", worktree=True)
    for coder in (bob, ann):
        coder.turn(f"sed -i s/^20$/{coder.id}/ cart.txt")
        found = clashes_of(coder)
    assert found == {"bob": ["cart.txt, line 20"]}


def test_each_hunk_names_the_turn_that_made_it(pair):
    ann, _ = pair
    for script in ("sed -i s/^1$/one/ cart.txt", "sed -i s/^20$/twenty/ cart.txt", "git mv cart.txt basket.txt"):
        ann.turn(script)
    sh(ann.folder, "echo mine >> basket.txt")
    found = ann.do(operations.hunks, ann.changes().files[0], None, is_against_the_base=True)
    assert [[origin.turn for origin in origins] for origins in found.origins] == [[1], [2], []]


def test_what_is_new_leaves_out_what_was_looked_at(pair):
    ann, _ = pair
    ann.turn("echo a > a")
    ann.look()
    ann.turn("echo b > b")
    assert [file.path for file in ann.look("new").changes.files] == ["b"]


def test_a_file_is_seen_until_it_changes(pair):
    ann, _ = pair
    ann.turn("echo a > a")
    ann.do(operations.mark_as_seen, ann.changes().files[0], is_seen=True)
    assert ann.look().seen_files == ["a"]
    ann.turn("echo more >> a")
    assert ann.look().seen_files == []


def test_a_search_takes_its_text_as_it_is(pair):
    ann, _ = pair
    ann.turn("echo 'Total(a.b[0]) + 1' >> cart.txt; echo 'totalXaXb' > other")
    assert [(one.path, one.number) for one in ann.do(operations.search_diff, None, "total(a.b[0]) +")] == [
        ("cart.txt", 41)
    ]


@pytest.mark.parametrize(
    ("script", "place", "lines_now"),
    [
        ("sed -i 1,5d cart.txt", "cart.txt:15-16", None),
        ("sed -i -e 1d -e s/^21$/mended/ cart.txt", "cart.txt:19-20", ["20", "mended"]),
        ("sed -i 20,21d cart.txt", "cart.txt:20", []),
    ],
)
def test_a_comment_follows_its_lines(pair, script, place, lines_now):
    ann, _ = pair
    ann.turn("true")
    ann.do(operations.comment_on_lines, "cart.txt", 20, 21, "why?")
    ann.turn(script)
    (placed,) = ann.look().comments
    assert (placed.place, placed.lines_now) == (place, lines_now)


@given(st.integers(1, 20), st.integers(0, 4), st.integers(0, 4), st.integers(1, 20), st.integers(0, 4))
def test_lines_that_count_as_unchanged_are_found_again(start, removed, added, first, more):
    old = list(range(1, 30))
    new = [*old[: start - 1], *["new"] * added, *old[start - 1 + removed :]]
    hunk = Hunk(start, start, "", ["-"] * removed + ["+"] * added)
    new_first, new_last, has_changed = follow_lines([hunk], first, first + more)
    kept = [line for line in range(first, first + more + 1) if line in new]
    assert [line for line in new[new_first - 1 : new_last] if line != "new"] == kept
    assert has_changed or new_last - new_first == more
