"""One agent in focus, commands for the person alone, and requests in a flow."""

import asyncio
import os
import signal

import pytest

from coalition_tui.local import local_runners
from coalition_tui.local.home import Home
from tests.support.team import is_running
from tests.support.waiting import until

pytestmark = pytest.mark.system
PAST_THE_GUARD = 0.8


@pytest.fixture
async def bot(start_agent):
    return await start_agent()


async def test_the_composer_addresses_the_agent_in_focus_until_another_is_picked(sam, open_app, bot, writer):
    await sam.say("@writer not for the bot")
    await sam.say("@bot say:earlier")
    async with open_app() as user:
        await user.click("bot idle")
        await user.shows("To bot", "say:earlier")
        await user.hides("not for the bot")
        await user.enter("say:hello")
        await bot.says("hello")
    async with open_app() as user:
        await user.shows("To bot")
        await user.enter("/focus all")
        await user.shows("Steer the room", "not for the bot")
    assert (await sam.texts("sam"))[-1] == "@bot say:hello"


async def test_the_agents_tab_opens_on_this_rooms_agent_with_its_orders(sam, open_app, machine, start_agent, bot):
    await sam.new_room("blog")
    await start_agent("--room", "blog", id="blogger")
    await sam.inside("blog").say("say:posted")
    async with open_app("blog") as user:
        await user.shows("posted")
        await user.press("f6")
        await user.shows("blogger · blog", "sam: say:posted")


async def test_an_interrupt_names_the_agent_of_another_room(sam, open_app, start_agent, bot):
    await sam.new_room("blog")
    await start_agent("--room", "blog", id="blogger")
    await sam.say("gate")
    async with open_app() as user:
        await user.shows("bot working")
        await user.enter("/agents blogger")
        await user.shows("blogger · blog")
        await user.press("ctrl+x")
        await user.shows("blogger in blog is not working. bot goes on")


async def test_a_click_on_a_running_call_opens_it(sam, open_app, bot):
    await sam.say("run:sleep+4712")
    async with open_app(size=(80, 24)) as user:
        await user.click("◐ sleep 4712")
        await user.shows("Arguments", "running")
    await bot.interrupt()


async def test_a_forgotten_agent_leaves_and_a_stopped_one_sinks(machine, open_app, bot, start_agent):
    await start_agent(id="gone")
    await start_agent(id="busy")
    await machine.run("end", "bot")
    await machine.run("end", "gone", "--forget")
    async with open_app() as user:
        await user.shows("bot stopped")
        assert "gone" not in user.text
        assert user.text.index("busy idle") < user.text.index("bot stopped")
        await user.type("@b")
        await user.shows("tab @busy @bot")


async def test_a_shell_command_runs_for_the_person_alone_until_one_key_sends_it(sam, open_app, bot):
    async with open_app() as user:
        await user.shows("bot idle")
        await user.enter("/focus bot")
        await user.enter("!basename $PWD; echo @all; exit 3")
        await user.shows("┊ project", "exit status 3", "send the output")
        assert await sam.texts() == []
        await user.press("ctrl+s")
        (sent,) = await until(lambda: sam.messages(author="sam"))
    assert (sent["mentions"], "\nproject\n" in sent["text"]) == (["bot"], True)


async def test_ctrl_c_stops_a_shell_command(sam, open_app):
    async with open_app() as user:
        await user.enter("!sleep 4713")
        await until(lambda: is_running("sleep", "4713"))
        await user.press("ctrl+c")
        await until(lambda: not is_running("sleep", "4713"))


@pytest.mark.parametrize("text", ["!important", "!= is the sign"])
async def test_a_doubled_bang_is_posted(sam, open_app, text):
    async with open_app() as user:
        await user.enter(f"!{text}")
        assert await until(sam.texts) == [text]


async def test_a_bang_without_a_command_is_not_posted(sam, open_app):
    async with open_app() as user:
        await user.enter("!")
        await user.shows("Give the command, as in: !make test")
    assert await sam.texts() == []


async def test_ten_requests_take_eleven_keys(sam, open_app, bot):
    await sam.say(" ".join(f"ask:step-{number}" for number in range(10)))
    async with open_app() as user:
        await user.shows("opens the request")
        await user.press("ctrl+n")
        for number in range(10):
            await user.shows(f"│ step-{number}")
            await user.pilot.pause()
            await asyncio.sleep(PAST_THE_GUARD)
            await user.press("ctrl+y")
        assert (await bot.says("I was")).count("allowed") == 10
        assert "You answered" not in user.text


async def test_requests_come_oldest_first_and_a_held_key_answers_one(sam, open_app, bot, start_agent, tmp_path):
    later = await start_agent(id="later", folder=tmp_path / "later")
    await sam.say("@later ask:older")
    await later.request()
    await sam.say("@bot ask:newer")
    await bot.request()
    async with open_app() as user:
        await user.shows("+1 more")
        await user.press("ctrl+n")
        await user.shows("│ older")
        await asyncio.sleep(PAST_THE_GUARD)
        await user.holds("\x19", repeats=25)
        await later.says("allowed")
        await user.shows("│ newer")
        await user.press("ctrl+a", "ctrl+e")
    assert [entry["agent"] for entry in await sam.needs_you("request")] == ["bot"]


async def test_a_question_in_words_stays_until_it_is_answered(sam, bot):
    await sam.say("say:Tabs+or+spaces?")
    await until(lambda: sam.needs_you("question"))
    await sam.ok("PATCH", "/me", {"read": (await sam.view())["seq"]})
    assert [entry["text"] for entry in await sam.needs_you("question")] == ["bot asks: Tabs or spaces?"]
    await sam.say("@bot say:Tabs+then.")
    assert await sam.needs_you("question") == []


async def test_the_digest_says_which_turn_was_cut_off(sam, open_app, bot):
    await sam.say("gate")
    await bot.becomes("working")
    await until(lambda: bot.given("gate"))
    os.kill(local_runners.runners(Home.find())[0].pid, signal.SIGKILL)
    await bot.becomes("stopped")
    async with open_app() as user:
        await user.press("f9")
        await user.shows('bot was cut off in "gate"')


async def test_an_edit_and_a_form_in_progress_outlast_the_app(sam, open_app):
    await sam.say("first words")
    async with open_app() as user:
        await user.shows("first words")
        await user.enter("/edit")
        await user.type(" and more")
        await user.press("f12", "a")
        await user.type("half a task")
        await user.shows("half a task")
    async with open_app() as user:
        await user.shows("Edit your message", "first words and more")
        await user.press("f12", "a")
        await user.shows("half a task")


async def test_the_output_goes_with_the_words_that_were_typed(sam, open_app):
    async with open_app() as user:
        await user.enter("!echo $((40+2))")
        await user.shows("send the output")
        await user.type("see this")
        await user.press("ctrl+s")
        (sent,) = await until(sam.texts)
    assert (sent.startswith("see this"), "\n42\n" in sent) == (True, True)


async def test_words_typed_over_a_request_go_to_the_composer(sam, open_app, bot):
    await sam.say("ask:deploy")
    async with open_app() as user:
        await user.shows("opens the request")
        await user.press("ctrl+n")
        await user.shows("│ deploy")
        await user.press(*"just", "space", *"wait", "enter")
        await user.shows("▌ just wait")
    assert (await sam.texts("sam"))[-1] == "just wait"
    assert len(await sam.needs_you("request")) == 1


async def test_a_reason_for_a_no_is_kept_when_it_is_put_aside(sam, open_app, bot):
    await sam.say("ask:deploy")
    async with open_app() as user:
        await user.shows("opens the request")
        await user.press("ctrl+n")
        await user.shows("│ deploy")
        await user.press("ctrl+r")
        await user.shows("what to do instead")
        await user.type("not on a Friday")
        await user.press("escape")
        await user.shows("reason for a no")
        await user.press("ctrl+r")
        await user.shows("not on a Friday")


async def test_a_mention_typed_in_the_transcript_begins_a_message(sam, open_app, writer):
    await sam.say("first words")
    async with open_app() as user:
        await user.shows("first words")
        await user.press("escape")
        await user.press(*"@writer", "space", *"go", "enter")
        await user.shows("▌ @writer go")
    assert await sam.texts("sam") == ["first words", "@writer go"]


async def test_the_row_of_an_agent_that_has_asked_says_so(sam, open_app, bot):
    await sam.say("say:Tabs+or+spaces?")
    async with open_app() as user:
        await user.shows("bot asks you")
