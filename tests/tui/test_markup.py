"""Nothing of a message is hidden, whatever it holds and however wide the screen is."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coalition_tui.local.home import Home
from coalition_tui.tui.style.themes import load_theme
from coalition_tui.tui.tabs.room.message_lines import body, is_a_fold

INK = load_theme(Home.at("/nowhere"), "dark").ink
MARKS = [
    *"*_`~|[]()<>#-+\\!&;:.\"' \t",
    "**",
    "__",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\n- ",
    "\n    ",
    "\n> ",
    "\n1. ",
    "\n# ",
]
MARKS += [
    "\n|-|-|\n",
    " | ",
    "\n```py ",
    "](http://x ",
    "\n@@ -1 +1 @@\n",
    "\n- [ ] ",
    "\n[ref]: ",
    "<!--",
    "-->",
    "&amp;",
]
WORD = object()


def rows(text, width=80, look="whole"):
    return [row.text.rstrip() for row in body(text, look, width, INK, "sam")]


@st.composite
def messages(draw):
    """Marks in any order, with words between them. Each word is one letter that no other has, so no wrap can cut it."""
    pieces = draw(st.lists(st.one_of(st.just(WORD), st.sampled_from(MARKS)), min_size=1, max_size=60))
    repeated = pieces * draw(st.sampled_from([1, 1, 1, 12]))
    return "".join(chr(0x4E00 + at) if piece is WORD else piece for at, piece in enumerate(repeated))


def words_in(text):
    return set(re.findall("[\u4e00-\u9fff]", text))


@settings(max_examples=300)
@given(messages(), st.integers(8, 130), st.sampled_from(["whole", "folded", "source"]))
def test_every_word_is_on_screen_or_behind_a_marked_fold(text, width, look):
    drawn = body(text, look, width, INK, "sam")
    assert all(row.cell_length <= width or not row.text[width // 2 :].strip() for row in drawn)
    visible = "".join(row.crop(0, width).text for row in drawn)
    assert words_in(visible) == words_in(text) or (look == "folded" and any(map(is_a_fold, drawn)))


@pytest.mark.parametrize(
    "text",
    [
        "pkg/__init__.py and __main__ and a*b*c and C:\\temp\\_x",
        "2**3**4, 2 * 3 * 4, f(*args, **kwargs), src/**/*.py, *.py or *.js, _private_, x[i](y), a &amp; b <b>",
        "--- a/cart.py\n+++ b/cart.py\n@@ -1,3 +1,3 @@\n def total():\n-    return *a*\n\n+    return **b**",
        "- old line\n+ new line\n    indented",
        'Traceback (most recent call last):\n  File "<stdin>", line 1, in __init__\n    *x*, y = 1\nValueError: `x`',
        "2026-01-05 10:00:01 INFO **started**\n- 2026-01-05 10:00:02   WARN  slow",
        "char *p, int* q; void f(char *a, long* b)",
        "====== FAILURES ======\n\n    def test_total():\n>       assert total(2) == 3\nE       assert 2 == 3",
        "make: done\n# a comment\n---\n* 3a1b2c (HEAD) fix",
    ],
)
def test_paths_arithmetic_and_what_was_pasted_read_as_typed(text):
    assert rows(text, 120) == text.split("\n")


@pytest.mark.parametrize("width", [20, 60, 120])
@pytest.mark.parametrize(
    "text",
    [
        "| a | b |\n|--|--|\n| `ls old | xargs rm x` | two | extra |",
        '```python then run rm\ncode\n```\n[label](http://x "a title")',
        "".join(f"{'  ' * depth}- item{depth}\n" for depth in range(10)) + "\nafter",
        "|" + "|".join(f"h{n}" for n in range(40)) + "|\n" + "|-" * 40 + "|\n|" + "|".join(f"c{n}" for n in range(40)),
    ],
)
def test_what_a_markdown_parser_drops_is_there(text, width):
    assert Counter(re.findall(r"\w+", text)) <= Counter(re.findall(r"\w+", " ".join(rows(text, width))))


def test_marks_tasks_and_wrapped_code_are_drawn_as_such():
    text = "# Plan\n**Do** *it* `now`.\n- [x] read\n- [ ] mend\n* then\n```\none two three four five six\n```"
    assert rows(text, 22) == ["Plan", "Do it now.", "☑ read", "☐ mend", "• then", " one two three four", " ↪ five six"]


def test_a_fold_keeps_the_beginning_the_end_and_a_mention_and_is_not_made_for_a_few_lines():
    lines = [f"line {number}" for number in range(100)]
    lines[50] = "@sam is this right?"
    folded = rows("\n".join(lines), look="folded")
    assert folded[:12] + folded[-12:] == lines[:12] + lines[-12:]
    assert folded[12:-12] == [
        "… 38 more lines · click, or select and enter",
        lines[50],
        "… 37 more lines · click, or select and enter",
    ]
    assert rows("\n".join(lines[:30]), look="folded") == lines[:30]
