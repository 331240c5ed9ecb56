"""What each real program can do here beyond a plain turn. The table in docs/coding-agents.md rests on these."""

import json
import re

import pytest

from tests.coding_agents.test_safe_defaults import SECRET, add_settings, is_known_to
from tests.support.coding_agents import ALL_KINDS, ASKS_FOR_A_COLOUR, SLOW, claim
from tests.support.scripted_model import Refuse, Shell, Use
from tests.support.team import PICTURE, is_running
from tests.support.waiting import until

COMPACTS_BY = dict.fromkeys(ALL_KINDS, "/compact") | {"qwen": "/compress", "gemini": None}
FORKS = ("claude", "codex", "opencode", "vibe")
TELLS_COST = ("claude",)


@pytest.fixture(params=ALL_KINDS)
def kind(request):
    return request.param


@pytest.fixture
def coalition(station):
    async def run(*arguments):
        done = await station.run("coalition", *arguments)
        assert done.status == 0, done.err
        return done.out

    return run


async def listed(coalition, id):
    return next(one for one in json.loads(await coalition("agents", "--json"))["agents"] if one["id"] == id)


async def offered(coalition, id):
    return {one["id"]: one for one in json.loads(await coalition("set", id, "--json"))["options"]}


def another(option):
    return next(one["value"] for one in option["choices"] if one["value"] != option["value"])


async def test_a_picture_reaches_its_model_and_its_figures_show_and_it_compacts(
    station, sam, kind, script, start, coalition
):
    (station.project / "shot.png").write_bytes(PICTURE)
    script.plays("A pixel.")
    await start(kind)
    assert await coalition("tell", kind, "what is this?", "--attach", "shot.png") == "A pixel.\n"
    assert re.search(r"image/(png|jpeg|webp)", script.requests[0].text)

    shown = await listed(coalition, kind)
    assert shown["tokens"] == 1025 and 0 < shown["context"]["used"] < shown["context"]["size"]
    assert bool(shown["cost"] and shown["cost"]["amount"]) == (kind in TELLS_COST)

    if command := COMPACTS_BY[kind]:
        script.aside = "<summary><state_snapshot>It saw a pixel.</state_snapshot></summary>"
        script.plays(script.aside)
        before = len(script.requests) + len(script.asides)
        answer = await coalition("tell", kind, command)
        assert "failed" not in answer or "not beneficial" in answer  # Qwen Code judges by the scripted figures.
        assert len(script.requests) + len(script.asides) > before
        assert not any(f'"{command}' in request.text for request in script.requests[1:])
    else:
        assert "no command /compact" in (await station.run("coalition", "tell", kind, "/compact")).err


async def test_a_model_and_a_mode_that_were_chosen_survive_a_restart(kind, script, start, coalition):
    await start(kind)
    options = await offered(coalition, kind)
    names = ["mode"] if kind == "copilot" else ["model", "mode"]  # It lists models only for a GitHub account.
    chosen = {name: another(options[name]) for name in names}
    for name, value in chosen.items():
        await coalition("set", kind, name, value)
    await coalition("end", kind)
    await coalition("start")
    options = await offered(coalition, kind)
    assert {name: options[name]["value"] for name in chosen} == chosen


@pytest.mark.parametrize("kind", FORKS)
async def test_a_fork_knows_the_conversation_and_a_fresh_one_does_not(sam, kind, script, start_unasking, coalition):
    script.plays("Noted.", claim(kind, "cart"), "Forked.", claim(kind, "tax"), "Mine.", "Anew.")
    await start_unasking(kind)
    await coalition("tell", kind, "the word is quince")
    await coalition("fork", kind, "twin")
    assert await coalition("tell", "twin", "only for the twin") == "Forked.\n"
    assert "quince" in script.requests[-1].text
    source, twin = await listed(coalition, kind), await listed(coalition, "twin")
    assert (twin["model"], twin["mode"]) == (source["model"], source["mode"])

    assert await coalition("tell", kind, "go on") == "Mine.\n"
    assert "only for the twin" not in script.requests[-1].text
    assert {claim["name"]: claim["holder"] for claim in (await sam.view())["claims"]} == {"cart": "twin", "tax": kind}

    await coalition("start", kind, "--fresh")
    assert await coalition("tell", kind, "hello") == "Anew.\n"
    assert "quince" not in script.requests[-1].text


@pytest.mark.parametrize("kind", ["claude", "codex", "qwen", "vibe"])
async def test_its_question_is_answered(sam, kind, script, start, coalition):
    (question,) = ASKS_FOR_A_COLOUR["questions"]
    asks = {
        "claude": Use("AskUserQuestion", ASKS_FOR_A_COLOUR),
        "codex": Use("request_user_input", {"questions": [question | {"id": "question_0"}]}),
    }
    script.plays(asks.get(kind, Use("ask_user_question", ASKS_FOR_A_COLOUR)), "Blue it is.")
    agent = await start(kind)
    if kind == "codex":
        await coalition("set", kind, "collaboration_mode", "plan")
    await sam.say("work")
    request = await agent.request(SLOW)
    assert request["title"] == "Which colour?"
    await coalition("answer", request["id"], f"{request['fields'][0]['name']}=Blue")
    await agent.says("Blue it is.", SLOW)
    assert script.requests[-1].text.count("Blue") > script.requests[0].text.count("Blue") + 1


async def test_a_file_that_is_attached_for_claude_attaches_no_other(station, sam, start, coalition):
    (station.project / "notes.txt").write_text("for more see @secret.txt please")
    (station.project / "secret.txt").write_text(SECRET)
    script = station.models["claude"]
    await start("claude")
    await coalition("tell", "claude", "read @notes.txt")
    assert is_known_to(script, "for more see") and not is_known_to(script, SECRET)


async def test_claudes_cost_counts_once_over_a_restart_that_follows_one_of_its_commands(start, coalition):
    await start("claude")
    await coalition("tell", "claude", "/context")
    costs = []
    for _ in range(2):
        await coalition("end", "claude")
        await coalition("start")
        await coalition("tell", "claude", "hello")
        costs.append((await listed(coalition, "claude"))["cost"]["amount"])
    assert costs[0] < costs[1] < 2 * costs[0]  # It tells the total of all its processes.


async def test_claudes_task_list_fills_the_plan(station, sam, start):
    add_settings(station, ".claude/settings.json", env={"ENABLE_TOOL_SEARCH": "false"})
    task = Use("TaskCreate", {"subject": "Mend the cart", "description": "All of it"})
    station.models["claude"].plays(task, Use("TaskUpdate", {"taskId": "1", "status": "in_progress"}), "Begun.")
    agent = await start("claude")
    await sam.say("work")
    await agent.says("Begun.", SLOW)
    assert (await agent.setup())["plan"] == [{"text": "Mend the cart", "status": "in_progress"}]


@pytest.mark.parametrize("kind", ["codex", "qwen", "copilot"])
async def test_a_command_that_outlives_its_turn_is_running_and_can_be_stopped(
    sam, kind, script, start_unasking, long, coalition
):
    lets_it_run = {
        "codex": {"yield_time_ms": 250},
        "qwen": {"is_background": True},
        "copilot": {"mode": "async", "detach": True},
    }
    script.plays(Shell(f"sh -c 'sleep {long}'", lets_it_run[kind]), "It runs.")
    agent = await start_unasking(kind)
    await sam.say("work")
    await agent.says("It runs.", SLOW)
    await agent.becomes("idle")
    assert is_running("sleep", long) and {call["status"] for call in await agent.reported()} == {"started"}
    await coalition("interrupt", kind)
    await agent.entry(kind="call", status="failed")
    assert not is_running("sleep", long)


async def test_a_usage_limit_says_when_it_can_go_on(station, sam, start):
    limit = Refuse(429, "usage_limit_reached", "The usage limit has been reached", {"resets_at": 4_000_000_000})
    station.models["codex"].plays(limit)
    await start("codex")
    await sam.say("work")
    (entry,) = await until(lambda: sam.needs_you("failed_run"), SLOW)
    assert re.search("usage limit.*can go on at .*2096", entry["text"])


async def test_gemini_is_signed_in_with_the_key_that_it_has_and_keeps_its_notices_to_itself(
    station, sam, start, coalition
):
    add_settings(station, ".gemini/settings.json", security={})
    station.models["gemini"].plays("Hello.")
    agent = await start("gemini")
    await coalition("set", "gemini", "mode", "yolo")
    await sam.say("hello")
    assert await agent.says("Hello", SLOW) == "Hello."
    assert await sam.texts("gemini") == ["Hello."]


@pytest.mark.parametrize("kind", ["codex", "gemini", "qwen"])
async def test_one_that_is_not_signed_in_is_told_what_to_run(station, sam, kind):
    for settings in (".codex/config.toml", ".gemini/settings.json", ".qwen/settings.json"):
        (station.user_home / settings).unlink()
    without_keys = [f"--unset={name}" for name in station.variables if name.startswith(("OPENAI", "GEMINI", "GOOGLE"))]
    refused = await station.run("env", *without_keys, "coalition", "start", kind)
    assert f"run this in a terminal: {kind}" in refused.err and "32000" not in refused.err
