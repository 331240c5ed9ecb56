"""Seeing, steering and stopping the turn of a started agent, and how it can fail."""

import json

import pytest

from tests.support.processes import is_alive
from tests.support.team import is_running
from tests.support.waiting import until


async def working(sam, bot, script="gate say:done"):
    await sam.say(script)
    await until(lambda: bot.given(script.removeprefix("@")))
    await bot.becomes("working")


async def delivered_to(sam, message):
    return next(one for one in await sam.messages() if one["seq"] == message["seq"])["delivered_to"]


async def test_its_operator_sees_a_whole_call_and_the_room_its_name_and_time(sam, start_agent):
    bot = await start_agent()
    (bot.folder / "tests.sh").write_text("sleep 0.5; echo 1 test broke; exit 1")
    await sam.say("run:sh+tests.sh say:done")
    entry = await bot.entry(status="failed")
    start, end = await bot.reported()
    assert (entry["text"], (await bot.whole(entry))["result"]) == ("sh tests.sh", "1 test broke\n")
    assert (start["status"], end["tool"], end["args"]) == ("started", "own:Bash", {"command": None})
    assert end["ms"] > 300 and "result" not in end
    assert "test broke" not in json.dumps(await sam.events())


async def test_the_answer_streams_to_the_operator_before_the_room_has_it(sam, start_agent):
    bot = await start_agent()
    await sam.say("plan say:half gate say:+and+all")
    await bot.entry(kind="text", text="half")
    assert await sam.texts("bot") == []
    assert (await bot.standing()).items() >= {"state": "working", "steps_done": 1, "steps": 2}.items()
    bot.open_gate()
    assert await bot.says("all") == "half and all"


async def test_an_answer_is_in_needs_you_until_it_was_read(sam, start_agent):
    await start_agent()
    await sam.say("say:done")
    (entry,) = await until(lambda: sam.needs_you("answer"))
    await sam.ok("PATCH", "/me", {"read": entry["seq"]})
    assert await sam.needs_you("answer") == []


async def test_two_agents_that_edit_one_file_need_you(sam, start_agent):
    await start_agent()
    await start_agent(id="other")
    await sam.say("edit:cart.py say:done")
    (entry,) = await until(lambda: sam.needs_you("same_file"))
    assert "bot and other are editing the same file: cart.py" in entry["text"]


async def test_steering_is_heard_in_mid_turn_and_given_once(sam, start_agent):
    bot = await start_agent(flags=["steers"])
    await working(sam, bot)
    steer = await sam.say("mind the tax")
    await until(lambda: delivered_to(sam, steer))
    bot.open_gate()
    await sam.say("say:next", reply_to=(await until(lambda: sam.needs_you("answer")))[0]["seq"])
    await bot.says("next")
    assert bot.given("mind the tax") == ["_session/steering"]
    assert (await bot.standing())["heard"] == [steer["seq"]]


async def test_a_steer_that_the_turns_end_overtakes_begins_the_next_turn(sam, start_agent):
    bot = await start_agent(flags=["steers"])
    (bot.folder / "slow-steer").touch()
    await working(sam, bot)
    await sam.say("say:second")
    await bot.says("second")
    assert bot.given("say:second") == ["_session/steering", "session/prompt"]
    assert (await bot.standing())["heard"] == []


async def test_a_steer_that_begins_a_turn_of_its_own_is_not_given_again(sam, start_agent):
    bot = await start_agent(flags=["late"])
    await working(sam, bot)
    await sam.say("one more")
    await bot.says("belated")
    await bot.becomes("idle")
    assert bot.given("one more") == ["_session/steering"]


async def test_queued_steering_is_not_delivered_until_an_interrupt_hands_it_over(sam, start_agent):
    bot = await start_agent()
    await working(sam, bot)
    steer = await sam.say("say:second")
    await until(lambda: sam.ended("http:read_messages"))
    assert await delivered_to(sam, steer) == []
    await bot.interrupt()
    await bot.says("second")
    assert await sam.texts("bot") == ["second"]
    assert await delivered_to(sam, steer) == ["bot"]


async def test_only_its_operator_and_their_agents_wake_or_steer_it(sam, writer, start_agent):
    ann = await sam.add("ann", "human")
    bot = await start_agent(flags=["steers"])
    await ann.say("say:early")
    await working(writer, bot, "@bot gate say:done")
    hers = await ann.say("from ann")
    mine = await sam.say("mine")
    await until(lambda: delivered_to(sam, mine))
    assert len(bot.heard("session/prompt")) == 1
    assert (bot.given("from ann"), await delivered_to(sam, hers)) == ([], [])
    assert (await ann.view())["work"]["bot"]["anyone"] is False


async def test_with_anyone_another_person_wakes_and_steers_it(sam, start_agent):
    ann = await sam.add("ann", "human")
    bot = await start_agent("--anyone", flags=["steers"])
    await working(ann, bot)
    await ann.say("from ann")
    assert await until(lambda: bot.given("from ann")) == ["_session/steering"]


async def test_a_private_word_and_its_answer_leave_no_event(machine, sam, start_agent):
    await start_agent()
    await until(lambda: sam.ended("http:read_messages"))
    before = await sam.events()
    assert (await machine.run("tell", "bot", "say:between+us")).out == "between us\n"
    assert await sam.events() == before


async def test_a_private_word_in_mid_turn_stays_out_of_the_public_answer(machine, sam, start_agent):
    bot = await start_agent(flags=["steers"])
    await working(sam, bot)
    assert "Queued until its turn ends" in (await machine.run("tell", "bot", "say:secret")).err
    bot.open_gate()
    await bot.entry(kind="text", text="secret", private=True)
    assert await sam.texts("bot") == ["done"]


async def test_an_interrupt_ends_the_turns_commands_and_spares_an_earlier_server(sam, start_agent):
    bot = await start_agent()
    await sam.say("run:sleep+4002>/dev/null& say:serving")
    await bot.says("serving")
    await sam.say("run:(setsid+sleep+4003>/dev/null&);sleep+4004")
    await until(lambda: is_running("sleep", "4003") and is_running("sleep", "4004"))
    await bot.interrupt()
    await bot.becomes("idle")
    assert [is_running("sleep", number) for number in ("4002", "4003", "4004")] == [True, False, False]
    assert (await bot.reported())[-1]["status"] == "failed"
    await sam.ok("DELETE", "/members/bot")
    await until(lambda: not is_running("sleep", "4002"))


async def test_an_agent_that_ignores_the_cancel_is_ended_and_resumed(sam, start_agent):
    bot = await start_agent(flags=["deaf"])
    await working(sam, bot)
    await bot.interrupt()
    assert (await bot.standing())["stopping"]
    await bot.becomes("idle")
    assert not is_alive(bot.heard("initialize")[0]["pid"])
    await sam.say("say:back")
    await bot.says("back")
    assert bot.heard("session/load")[0]["sessionId"] == bot.heard("session/prompt")[0]["sessionId"]


@pytest.mark.parametrize("hold", ["pause", "mute"])
async def test_a_hold_interrupts_it_and_it_goes_on_afterwards(sam, start_agent, hold):
    def switch(on):
        return sam.settings(paused=on) if hold == "pause" else sam.ok("PATCH", "/members/bot", {"muted": on})

    bot = await start_agent()
    await sam.say("run:sleep+4005")
    await until(lambda: is_running("sleep", "4005"))
    await switch(True)
    await bot.becomes("idle")
    assert not is_running("sleep", "4005")
    await switch(False)
    await bot.says("resumed")


async def test_removing_it_ends_its_commands_and_it_stays_out(machine, sam, start_agent):
    await start_agent()
    await sam.say("run:sleep+4006")
    await until(lambda: is_running("sleep", "4006"))
    await sam.ok("DELETE", "/members/bot")
    await until(lambda: not is_running("sleep", "4006") and not list(machine.home.glob("run/runners/*.json")))
    await until(lambda: "true" in (machine.home / "team/local/bot/start.json").read_text())
    assert (await machine.run("start")).failed_with("No agent is remembered")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("say:so+far error:usage+limit+reached", "usage limit reached"),
        ('say:so+far error:{"error":{"message":"no+quota"}}', 'It said: "no quota"'),
        ("say:so+far crash:out+of+memory", "out of memory"),
        ("say:so+far end:max_tokens", "limit of tokens"),
        ("say:so+far end:max_turn_requests", "limit of model requests"),
        ("say:so+far end:refusal", "refused"),
        ("silence", "no text"),
    ],
)
async def test_a_failure_reaches_the_operator_and_is_not_acked(sam, start_agent, script, words):
    bot = await start_agent()
    await sam.say(script)
    (entry,) = await until(lambda: sam.needs_you("failed_run"))
    assert words in entry["text"]
    assert (await sam.member("bot"))["state"] == "failed"
    if "so+far" in script:
        await bot.entry(kind="text", text="so far")
    await sam.say("say:well+again")
    await bot.says("well again")
    assert (await sam.messages())[0]["reacted"] == {}


async def test_after_a_refusal_the_standing_orders_are_given_again(sam, start_agent):
    bot = await start_agent()
    for script, state in [("end:refusal", "failed"), ("say:one", "idle"), ("say:two", "idle")]:
        await sam.say(script)
        await until(lambda script=script: bot.given(script))
        await bot.becomes(state)
    assert len(bot.given("Order of authority")) == 2


async def test_what_it_sends_outside_the_protocol_does_no_harm(machine, sam, start_agent):
    bot = await start_agent()
    await sam.say("noise say:fine")
    assert await bot.says("fine") == "fine"
    assert "Traceback" not in (machine.home / "team/local/bot/runner.log").read_text()
