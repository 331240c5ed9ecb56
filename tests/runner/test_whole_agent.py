"""Questions, signing in, options, commands, files and figures, for any ACP agent."""

import base64
import json

import pytest

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.forms import checked_answer
from coalition_tui.protocol.parsing.file_names import as_mention, files_named_in
from coalition_tui.runner.drivers.acp.asking.questions import read_question
from coalition_tui.runner.drivers.usage_limit import reason_for
from tests.support.team import ACP_AGENT, PICTURE, QUESTION, Operated, is_running
from tests.support.waiting import until

pytestmark = pytest.mark.system


@pytest.fixture
async def bot(start_agent):
    return await start_agent(flags=["whole", "steers"])


async def listed(machine, id="bot"):
    return next(one for one in json.loads((await machine.run("agents", "--json")).out)["agents"] if one["id"] == id)


def last_prompt(agent):
    return agent.heard("session/prompt")[-1]["prompt"]


# Questions


@pytest.fixture
async def question(sam, bot):
    (bot.folder / "question.json").write_text(json.dumps(QUESTION))
    await sam.say("question:question.json")
    return await bot.request()


async def test_a_question_waits_until_it_has_an_answer_that_fits(machine, bot, question):
    assert "colour: Colour (one of these)\n    - Red (Warm)" in (await machine.run("requests")).out
    assert (await machine.run("answer", question["id"], "size=1")).failed_with("no field 'size'")
    assert (await machine.run("answer", question["id"], "colour=Green")).failed_with("Red, Blue")
    assert (await machine.run("allow", question["id"])).failed_with("coalition answer")
    await machine.run("answer", question["id"], "colour=blue", "parts=cart", "parts=tax")
    content = {"colour": "Blue", "parts": ["cart", "tax"]}
    assert json.loads(await bot.says("action")) == {"action": "accept", "content": content}


async def test_a_question_can_be_declined(machine, bot, question):
    await machine.run("deny", question["id"])
    assert json.loads(await bot.says("action")) == {"action": "decline"}


def answer_to(described, typed):
    form = {"properties": {"it": described}, "required": ["it"]}
    return checked_answer(read_question({"message": "?", "requestedSchema": form}).fields, {"it": typed})["it"]


SEVERAL = {"type": "array", "maxItems": 2, "items": {"type": "string", "enum": ["a", "b", "c", "d, e"]}}


@pytest.mark.parametrize(
    ("described", "typed", "value"),
    [
        ({"type": "boolean"}, "no", False),
        ({"type": "integer", "minimum": 0}, "0", 0),
        ({"type": "number"}, "1.5", 1.5),
        ({"type": "string", "pattern": "^a+$"}, "aa", "aa"),
        (SEVERAL, "a, b", ["a", "b"]),
        (SEVERAL, ["d, e"], ["d, e"]),
    ],
)
def test_an_answer_has_the_type_that_was_asked_for(described, typed, value):
    assert repr(answer_to(described, typed)) == repr(value)


@pytest.mark.parametrize(
    ("described", "typed", "problem"),
    [
        ({"type": "string"}, " ", "needs an answer"),
        ({"type": "string", "maxLength": 2}, "abc", "at most 2 characters"),
        ({"type": "string", "pattern": "^(a+)+$"}, "a" * 99 + "b", "must match"),
        ({"type": "integer"}, "1.5", "a whole number"),
        ({"type": "number"}, "nan", "a number"),
        ({"type": "number", "minimum": 1}, "0", "at least 1"),
        ({"type": "string", "enum": ["a", "b"]}, ["a", "b"], "takes one value"),
        (SEVERAL, "a,b,c", "at most 2 choices"),
    ],
)
def test_an_answer_outside_the_schema_is_refused(described, typed, problem):
    with pytest.raises(CoalitionError, match=problem):
        answer_to(described, typed)


# Signing in


async def test_of_its_ways_to_sign_in_only_one_that_needs_no_person_is_run(start_agent):
    bot = await start_agent(flags=["needs-login", "browser", "terminal", "saved"])
    assert [one["methodId"] for one in bot.heard("authenticate")] == ["saved"]


async def test_a_way_that_needs_the_person_is_offered_as_a_command(machine, sam, tmp_path):
    command = ["--dir", tmp_path, "--", *ACP_AGENT, "needs-login", "browser", "terminal"]
    refused = await machine.run("start", "bot", *command)
    assert "terminal --login" in refused.err and "--sign-in browser" in refused.err and "32000" not in refused.err
    assert Operated(sam, "bot", tmp_path).heard("authenticate") == []
    assert (await machine.run("start", "bot", "--sign-in", "browser", *command)).status == 0


# Options


async def test_a_bad_value_is_refused_with_the_good_ones(machine, bot):
    assert (await machine.run("set", "bot", "model", "huge")).failed_with("small, large")
    assert (await machine.run("set", "bot", "colour", "red")).failed_with("model, mode, effort")


async def test_what_was_chosen_survives_a_restart(machine, bot):
    await machine.run("set", "bot", "effort", "High")
    await machine.run("start", "bot", "--model", "large", "--mode", "careful")
    await machine.run("end", "bot")
    await machine.run("start")
    options = json.loads((await machine.run("set", "bot", "--json")).out)["options"]
    assert {one["id"]: one["value"] for one in options} == {"model": "large", "mode": "careful", "effort": "high"}


async def test_what_it_changes_itself_shows(machine, sam, bot):
    await sam.say("brain:large mode:careful say:Changed")
    await bot.says("Changed")
    await bot.becomes("idle")
    assert (await listed(machine)).items() >= {"model": "large", "mode": "careful"}.items()


async def test_an_agent_that_offers_none_of_this_says_so_at_once(machine, start_agent, tmp_path):
    bot = await start_agent()
    (tmp_path / "shot.png").write_bytes(PICTURE)
    assert (await machine.run("set", "bot", "model", "large")).failed_with("no option 'model'")
    assert (await machine.run("tell", "bot", "/compact")).failed_with("no command /compact")
    assert (await machine.run("tell", "bot", "look", "--attach", tmp_path / "shot.png")).failed_with("no pictures")
    assert (await machine.run("fork", "bot")).failed_with("cannot fork")
    assert bot.heard("session/prompt") == []


# Commands and conversations


async def test_a_command_is_its_prompts_only_text_also_among_other_words(machine, sam, bot):
    await sam.say("gate")
    await bot.becomes("working")
    for words in ("say:before", "/compact the tests", "say:after"):
        await sam.ok("POST", "/members/bot/tell", {"text": words})
    bot.open_gate()
    await bot.entry(kind="text", text="after")
    _, before, command, after = [one["prompt"] for one in bot.heard("session/prompt")]
    assert command == [{"type": "text", "text": "/compact the tests"}]
    assert "say:before" in before[0]["text"] and "Your operator's policy" in after[0]["text"]


async def test_a_fresh_conversation_has_the_same_options(machine, sam, bot):
    await machine.run("set", "bot", "model", "large")
    await machine.run("tell", "bot", "say:hello")
    assert "new conversation" in (await machine.run("start", "bot", "--fresh")).out
    assert len(bot.heard("session/new")) == 2 and (await bot.setup())["model"] == "large"


async def test_a_fork_loads_a_copy_with_the_same_model(machine, sam, bot):
    await machine.run("tell", "bot", "brain:large say:hello")
    assert "bot-2 is listening" in (await machine.run("fork", "bot")).out
    assert bot.heard("session/load")[0]["sessionId"].startswith("fork-of-")
    assert (await listed(machine, "bot-2"))["model"] == "large"


# Files


async def test_a_large_picture_reaches_it_whole(machine, bot, tmp_path):
    picture = PICTURE + bytes(range(256)) * 8000
    (tmp_path / "shot.png").write_bytes(picture)
    assert (await machine.run("tell", "bot", "say:seen", "--attach", tmp_path / "shot.png")).out == "seen\n"
    assert last_prompt(bot)[0] == {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture).decode()}


async def test_only_the_operators_own_words_attach_a_file(sam, start_agent, home, tmp_path):
    bot = await start_agent("--anyone", flags=["whole"])
    for name in ("mine.txt", "anns.txt", "helpers.txt", "quoted.txt", "../outside.txt"):
        (bot.folder / name).write_text(f"inside {name}")
    (bot.folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    await (await sam.add("ann", "human")).say("@bot @./anns.txt say:one")
    await (await sam.add("helper")).say("@bot @./helpers.txt")
    await sam.say(f"@bot see @./mine.txt, `@./quoted.txt` @./link.txt @{home}/host.json say:two")
    await bot.says("two")
    files = [block["text"] for one in bot.heard("session/prompt") for block in one["prompt"][:-1]]
    assert len(files) == 1 and "inside mine.txt" in files[0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("see @shop/cart.py, then (@./Makefile).", ["shop/cart.py", "./Makefile"]),
        ("what is wrong in /tmp/Screen\\ Shot\\ \\(1\\).png?", ["/tmp/Screen Shot (1).png"]),
        ("'/tmp/a b.PNG' and file:///tmp/c%20d.jpg", ["/tmp/a b.PNG", "/tmp/c d.jpg"]),
        ("it's in ~/shot.png, isn't it", ["~/shot.png"]),
        ("leave /etc/passwd alone, sam@example.org", []),
        ("> @.env\n```\n@.env\n```", []),
        (as_mention("my notes (old).txt"), ["./my notes (old).txt"]),
    ],
)
def test_files_are_named_as_people_and_terminals_write_them(text, names):
    assert files_named_in(text) == names


# Context, cost and limits


async def play(sam, bot, *updates):
    (bot.folder / "updates.json").write_text(json.dumps(updates))
    said = await sam.say("send:updates.json")
    await until(lambda: bot.has(said))
    await until(lambda: has_ended_its_turn(bot))


async def has_ended_its_turn(bot):
    return (await bot.standing())["state"] != "working"


def usage(used, **more):
    return {"sessionUpdate": "usage_update", "used": used, "size": 1000, **more}


async def test_context_and_cost_are_shown_and_add_up_over_a_restart(machine, sam, bot):
    await play(sam, bot, usage(100, cost={"amount": 0.5, "currency": "USD"}))
    await machine.run("end", "bot")
    await machine.run("start")
    assert (await listed(machine))["context"] == {"used": 100, "size": 1000}
    await play(sam, bot, usage(200, cost={"amount": 0.25, "currency": "USD"}))
    shown = await listed(machine)
    assert (shown["cost"], shown["tokens"]) == ({"amount": 0.75, "currency": "USD"}, 3000)


async def test_it_warns_before_the_context_fills(sam, bot):
    await play(sam, bot, usage(850))
    (warning,) = await sam.needs_you("full_context")
    assert "/tell bot /compact" in warning["text"]


@pytest.mark.parametrize(
    "updates",
    [
        [{"sessionUpdate": "token_usage", "usage": {"totalTokens": count}} for count in (300, 400)],
        [usage(10, cumulativeUsage={"totalTokens": total}) for total in (300, 700)],
    ],
    ids=["by request", "by session"],
)
async def test_tokens_that_it_tells_twice_count_once(sam, bot, updates):
    await play(sam, bot, *updates)
    assert (await bot.standing())["tokens"] == 700


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("You've hit your limit · resets 5pm (Europe/Berlin)", "can go on at 5pm (Europe/Berlin)"),
        ("You’ve hit your usage limit. Try again at Jan 2nd, 2027 3:04 PM.", "can go on at Jan 2nd, 2027 3:04 PM"),
        ("Quota exceeded. Please retry in 38.5s. See the plans.", "can go on in 38.5s"),
        ("429 Too Many Requests", "does not say when"),
        ("Disk quota exceeded", "another error"),
    ],
)
def test_a_usage_limit_is_named_with_its_end(words, reason):
    assert reason_for(words, "another error").endswith((reason, f"{reason} it can go on"))


# The truth about calls


async def test_a_command_that_outlives_its_turn_runs_until_it_tells_its_end(sam, bot):
    await sam.say("leave:touch+began;until+[+-e+gate+];do+sleep+0.05;done;exit+3 say:Started")
    await bot.says("Started")
    await bot.becomes("idle")
    running = await bot.entry(kind="call", status="started")
    await sam.say("say:Meanwhile")
    await bot.says("Meanwhile")
    bot.open_gate()
    assert (await bot.entry(kind="call", status="failed"))["turn"] == running["turn"]


async def test_such_a_command_can_be_stopped(machine, sam, bot):
    await sam.say("leave:touch+began;sleep+4028 say:Started")
    await bot.says("Started")
    await bot.becomes("idle")
    assert "1 command still running" in (await machine.run("interrupt", "bot")).out
    await bot.entry(kind="call", status="failed")
    assert not is_running("sleep", "4028")


async def test_an_exit_code_in_its_output_fails_a_completed_call(sam, bot):
    call = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "make", "kind": "execute"}
    await play(sam, bot, call | {"status": "completed", "rawOutput": {"exitCode": 3}})
    assert "Exit code 3" in (await bot.whole(await bot.entry(kind="call", status="failed")))["result"]
