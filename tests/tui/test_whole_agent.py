"""An agent's questions, options, commands and files, in the app and in plain mode."""

import json

import pytest

from tests.support.team import PICTURE, QUESTION
from tests.support.waiting import until
from tests.tui.test_plain import typing

pytestmark = pytest.mark.system


@pytest.fixture
async def bot(start_agent):
    return await start_agent(flags=["whole"])


@pytest.fixture
async def asking(sam, bot):
    (bot.folder / "question.json").write_text(json.dumps(QUESTION))
    await sam.say("question:question.json")
    await bot.request()
    return bot


async def answer_of(bot):
    return json.loads(await bot.says("action"))


async def test_a_question_is_answered_by_keys_and_waits_through_a_closed_form(open_app, asking):
    async with open_app(size=(80, 24)) as user:
        await user.shows("bot asks: Which colour?")
        await user.press("ctrl+n")
        await user.shows("( ) Red · Warm")
        await user.press("escape", "ctrl+n")
        await user.shows("( ) Red · Warm")
        await user.press("down", "enter", "space", "enter")
        assert (await answer_of(asking))["content"] == {"colour": "Blue", "parts": ["cart"]}


async def test_a_form_that_is_put_off_keeps_what_was_filled_in(open_app, asking):
    async with open_app() as user:
        await user.click("bot asks: Which colour?")
        await user.click("[ ] tax")
        await user.press("escape", "ctrl+n")
        await user.click("enter answer")
        assert (await answer_of(asking))["content"] == {"parts": ["tax"]}


async def test_a_command_with_an_attachment_is_refused(machine, bot):
    done = await machine.run("tell", "bot", "/compact", "--attach", __file__)
    assert done.failed_with("A command takes no attachment")


async def test_a_question_is_answered_by_mouse(open_app, asking):
    async with open_app() as user:
        await user.click("bot asks: Which colour?")
        for choice in ("( ) Blue", "( ) Red", "[ ] tax", "enter answer"):
            await user.click(choice)
        assert (await answer_of(asking))["content"] == {"colour": "Red", "parts": ["tax"]}


async def test_a_question_is_answered_in_plain_mode(machine, asking):
    await typing(machine, "/answer", "blue", "teal", "1, 9", "1, 2")
    assert (await answer_of(asking))["content"] == {"colour": "Blue", "other": "teal", "parts": ["cart", "tax"]}


async def test_a_model_is_picked_from_its_list_and_shows_in_the_roster(open_app, bot):
    async with open_app() as user:
        await user.shows("small")
        await user.enter("/model")
        await user.shows("bot's model")
        await user.enter("large")
        await user.shows("bot's model is now large")
        await user.hides("small")


async def test_plain_mode_refuses_a_bad_mode_with_the_good_ones(machine, bot):
    done = await machine.run("--plain", stdin=b"/mode wild\n/mode careful\n")
    assert "careful" in done.err + done.out.partition("is now")[0]
    assert (await bot.setup())["mode"] == "careful"


async def test_its_command_is_completed_and_run(open_app, bot):
    async with open_app() as user:
        await user.shows("bot idle")
        await user.type("@bot /comp")
        await user.press("tab")
        assert user.draft.strip() == "@bot /compact"
        await user.press("enter")
        (prompt,) = await until(lambda: bot.heard("session/prompt"))
        assert prompt["prompt"] == [{"type": "text", "text": "/compact"}]


async def test_a_path_of_the_project_is_completed_and_attached(open_app, bot):
    (bot.folder / "cart.py").write_text("the whole cart")
    async with open_app() as user:
        await user.shows("bot idle")
        await user.type("say:Read @car")
        await user.shows("cart.py")
        await user.press("tab", "enter")
        await bot.says("Read")
        assert bot.given("the whole cart")


async def test_a_picture_that_is_dropped_on_the_composer_is_sent(open_app, bot, tmp_path):
    (tmp_path / "Screen Shot.png").write_bytes(PICTURE)
    async with open_app() as user:
        await user.shows("bot idle")
        await user.sends(f"\x1b[200~{tmp_path}/Screen\\ Shot.png \x1b[201~")
        await user.shows("attaches")
        await user.enter(" say:Seen")
        await bot.says("Seen")
        assert bot.heard("session/prompt")[0]["prompt"][0]["type"] == "image"
