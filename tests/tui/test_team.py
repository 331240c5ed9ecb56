"""Running a team of agents from the app."""

import json
import re
import shlex

import pytest

from tests.support.team import ACP_AGENT, Operated, is_running
from tests.support.waiting import until
from tests.tui.test_plain import typing

pytestmark = pytest.mark.system


async def test_a_whole_turn_is_started_seen_approved_and_steered(machine, sam, open_app, tmp_path):
    bot = Operated(sam, "bot", tmp_path)
    async with open_app() as user:
        await user.enter(f"/start bot --dir {tmp_path} -- {shlex.join(ACP_AGENT)} steers")
        await user.shows("bot is listening", "bot idle")
        await user.enter("plan edit:cart.py ask:make+clean say:+So+far gate")
        await user.shows("bot asks: run make clean", "needs you 0:0", "1/2", "+1 −1")
        await user.press("ctrl+n")
        await user.shows("│ make clean", "Allow from now on")
        await user.pilot.pause(0.15)
        await user.click("^y Allow")
        await user.shows("┊ I was allowed. So far", "bot edit cart.py")
        await user.enter("mind the tax")
        await user.shows("✓ heard in mid-turn")
        bot.open_gate()
        await user.hides("┊ I was allowed")
        await user.shows("1.5k")
    await machine.run("end", "bot")  # An agent outlives the app that started it.


async def test_one_key_interrupts_and_delivers_what_is_queued(sam, open_app, start_agent):
    await start_agent()
    async with open_app(size=(80, 24)) as user:
        await user.enter("run:sleep+4010")
        await user.shows("bot working 0:0", "◐ sleep 4010")
        await user.enter("say:at+once")
        await user.shows("bot: queued until its turn ends", "^x interrupt")
        await user.press("ctrl+x")
        await user.shows("   at once", "bot idle")
        assert not is_running("sleep", "4010")


async def test_a_long_request_cannot_be_allowed_before_its_end_was_shown(sam, open_app, start_agent):
    bot = await start_agent()
    (bot.folder / "command").write_text("ls\n" * 25 + "rm -rf \x1b[8m~")
    await sam.say("ask:<command")
    async with open_app(size=(80, 24)) as user:
        await user.click("opens the request")
        await user.shows("more lines")
        await user.press("ctrl+y")
        await user.shows("rm -rf ^[[8m~")
        assert await bot.request()
        await user.hides("more lines")
        await user.press("ctrl+y")
        await bot.says("I was allowed")


async def test_a_request_that_is_answered_elsewhere_closes_its_window(sam, open_app, start_agent):
    bot = await start_agent()
    await sam.say("ask:ls ask:rm")
    async with open_app() as user:
        await user.click("opens the request")
        await user.shows("asks for permission")
        await sam.ok("POST", f"/v1/requests/{(await bot.request())['id']}/answer", {"option": "refused"})
        await user.shows("answered elsewhere", "bot asks: run rm")
        await user.hides("asks for permission")


async def test_a_no_carries_its_reason(sam, open_app, start_agent):
    bot = await start_agent()
    await sam.say("ask:rm")
    async with open_app() as user:
        await user.click("opens the request")
        await user.click("reason for a no")
        await user.shows("Tell bot why")
        await user.enter("keep the build")
        await until(lambda: bot.given("keep the build"))


async def test_plain_mode_shows_a_request_whole_and_answers_it(machine, sam, start_agent):
    bot = await start_agent()
    await sam.say("ask:make+clean")
    await bot.request()
    assert "│ make clean" in await typing(machine, "/allow", "/yes")
    await bot.says("I was allowed")


async def test_a_private_word_shows_with_its_answer_and_is_not_recalled(sam, open_app, start_agent):
    await start_agent()
    async with open_app() as user:
        await user.enter("/tell bot say:between+us")
        await user.shows("you, in private: say:between+us", "┊ between us")
        await user.press("up")
        assert (user.draft, await sam.texts()) == ("", [])


async def test_the_agents_tab_shows_turn_plan_mode_files_and_log(sam, open_app, start_agent):
    await sam.new_room("shop")
    await start_agent("--room", "shop")
    await sam.inside("shop").say("plan edit:cart.py run:echo+warned>&2 say:done")
    async with open_app() as user:
        await user.press("f6")
        await user.shows("shop · 1 of 2 steps", "mode ask", "2. Mend it", "✓ edit cart.py")
        await user.press("3")
        await user.shows(" warned")
        await user.press("2")
        await user.hides("warned")
        await user.click(" cart.py")
        await user.shows("-old line", "+new line")


async def test_the_agents_tab_draws_an_answer_as_the_transcript_does(sam, open_app, start_agent):
    await start_agent()
    await sam.say("say:-+it+is+**mended**")
    async with open_app() as user:
        await user.press("f6")
        await user.shows("sam: say:-", "• it is mended")


async def test_plain_mode_names_the_agent_and_the_files_that_it_changed(machine, sam, start_agent):
    await start_agent()
    await sam.say("edit:cart.py say:done")

    async def has_answered():
        return "done" in await sam.texts()

    await until(has_answered)
    printed = (await machine.run("--plain", stdin=b"/agents bot\n")).out
    assert re.search(r"^bot: runs .*, mode ask, in /", printed, re.MULTILINE)
    assert re.search(r"^Changed files:\n/\S*/cart\.py ", printed, re.MULTILINE)


async def test_one_key_brings_the_team_back(machine, sam, open_app, start_agent):
    await start_agent()
    await machine.run("end", "bot")
    async with open_app() as user:
        await user.shows("bot stopped", "^r start team")
        await user.press("ctrl+r")
        await user.shows("bot idle")


async def test_an_empty_room_offers_what_is_installed_and_names_a_missing_adapter(sam, open_app, tmp_path, monkeypatch):
    (tmp_path / "codex").touch(mode=0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    async with open_app() as user:
        await user.click("/start codex")
        assert "/start claude" not in user.text
        await user.shows("npm install -g @agentclientprotocol/codex-acp")


async def test_the_browser_starts_nothing(sam, open_app):
    async with open_app() as user:
        user.app.view.in_browser = True
        await user.enter("/start claude")
        await user.shows("/start is not available here")


async def test_notify_runs_a_command_with_the_entry(machine, sam, writer, open_app, tmp_path):
    rung = tmp_path / "rung"
    machine.configure(f"notify = ['sh', '-c', 'cat > {rung}']")
    async with open_app() as user:
        await until(lambda: user.app.session.personal.rooms)
        await writer.say("@sam $(look)")
        await until(lambda: rung.exists() and rung.read_text())
    assert json.loads(rung.read_text()).items() >= {"kind": "mention", "text": "writer: @sam $(look)"}.items()


async def test_how_a_turn_failed_gives_way_once_the_room_has_moved_on(sam, writer, start_agent, open_app):
    await start_agent()
    async with open_app() as user:
        await sam.say("@bot error:no+quota")
        await user.shows("┊ no quota")
        for count in range(5):
            await writer.say(f"step {count}")
        await user.hides("┊ no quota")


async def test_the_digest_begins_with_an_open_request_and_leads_to_it(sam, start_agent, open_app):
    await start_agent()
    await sam.say("ask:make+clean")
    async with open_app() as user:
        await user.shows("opens the request")
        await user.press("f9")
        await user.shows("Digest of")
        await user.press("enter")
        await user.shows("bot asks for permission")


async def test_a_stop_right_after_enter_overtakes_the_order(sam, open_app, start_agent):
    bot = await start_agent()
    async with open_app() as user:
        await user.type("gate say:never")
        await user.sends("\r\x18")
        await user.shows("Interrupted")
        await bot.becomes("idle")
        await user.enter("say:next")
        await bot.says("next")


async def test_a_private_word_and_a_stop_in_a_paused_room_say_what_they_do(sam, open_app, start_agent):
    bot = await start_agent()
    await sam.say("say:begun gate")
    await bot.entry(text="begun")
    async with open_app() as user:
        await user.enter("/pause")
        await user.shows("Interrupted by a pause")
        await user.enter("/tell bot say:later")
        await user.shows("gets this once that is lifted")
        await user.press("ctrl+x")
        await user.shows("bot will not go on with the turn")
