"""The manual's six ways to keep a coding agent listening, as the manual writes them."""

import re
import shlex

import pytest

from tests.support.seal import CHECKOUT
from tests.support.waiting import until

NAMES = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}


def recipes_for(kind):
    manual = (CHECKOUT / "docs/agents.md").read_text()
    (row,) = re.findall(rf"(?m)^\| {NAMES[kind]} \| `-- .*", manual)
    return [shlex.split(recipe) for recipe in re.findall(r"`(-- [^`]+)`", row)]


@pytest.mark.parametrize("flags", [[], ["--acp"]], ids=["once", "acp"])
async def test_it_is_woken_by_steering_and_its_answer_is_posted(station, script, kind, sam, flags):
    once, over_acp = recipes_for(kind)
    script.plays("The tests pass.")
    await sam.add("coder")
    runner = station.start("run", "coder", *flags, *(over_acp if flags else once))
    order = await sam.say("run the tests")
    (answer,) = await until(lambda: sam.texts("coder"), seconds=120, why=runner.output.read_text)

    assert "The tests pass." in answer
    assert script.holding("run the tests") == [0]
    assert (await sam.messages())[0]["reacted"] == {"ack": ["coder"]}
    assert (await sam.messages())[-1]["reply_to"] == order["seq"]
    assert "Traceback" not in runner.output.read_text()
