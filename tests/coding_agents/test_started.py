"""`coalition start` with the real programs."""

import json

import pytest

from tests.support import seal
from tests.support.coding_agents import ASKS, NEVER_ASKS, SLOW
from tests.support.scripted_model import Refuse, Shell, Use
from tests.support.team import Operated, is_running
from tests.support.waiting import until

# What makes Codex ask, where the others do by themselves.
ESCALATED = {"codex": {"sandbox_permissions": "require_escalated", "justification": "It writes a file"}}


@pytest.fixture
def start(station, kind, sam):
    async def started(modes=NEVER_ASKS):
        done = await station.run("coalition", "start", kind, "--mode", modes[kind])
        assert done.status == 0, done.err
        return Operated(sam, kind, station.project)

    return started


async def test_its_own_calls_are_seen_with_their_outcome_and_the_rooms_only_once(sam, script, start):
    script.plays(Shell("echo 1 test $((1 + 1))broke; exit 3"), Use("claim", {"name": "cart"}), "The tests fail.")
    agent = await start()
    await sam.say("run the tests")
    assert await agent.says("fail", SLOW) == "The tests fail."
    entry = await agent.entry(kind="call", status="failed")
    assert "1 test 2broke" in (await agent.whole(entry))["result"]
    assert [call["status"] for call in await agent.reported()] == ["started", "failed"]
    assert [call["seat"] for call in await sam.ended("mcp:claim")] == [agent.id]
    await agent.becomes("idle")
    assert (await agent.standing())["tokens"] == 3 * 1025


async def test_a_steer_is_in_the_next_request_or_queued_for_gemini(sam, kind, script, start):
    script.plays(Shell("touch began; until [ -e gate ]; do sleep 0.1; done"), "First.", "Second.")
    agent = await start()
    await sam.say("work")
    await until((agent.folder / "began").exists, SLOW)
    steer = await sam.say("leave the tax code alone")

    async def is_heard():
        return steer["seq"] in (await agent.standing())["heard"]

    if kind == "gemini":
        assert (await agent.standing())["mid_turn"] == "nobody"
    else:
        await until(is_heard)
    agent.open_gate()
    await agent.says("Second." if kind == "gemini" else "First.", SLOW)
    assert script.holding("leave the tax code alone")[0] == (2 if kind == "gemini" else 1)
    assert script.requests[-1].text.count("leave the tax code alone") == 1


async def test_an_interrupt_leaves_no_process_and_its_tools_still_work(sam, script, start, long):
    script.plays(Shell(f"touch began; sleep {long}.5 & sleep {long}; touch too-late"))
    agent = await start()
    await sam.say("work")
    await until(lambda: is_running("sleep", long), SLOW)
    await agent.interrupt()
    await agent.becomes("idle")
    assert not (is_running("sleep", f"{long}.5") or is_running("sleep", long) or (agent.folder / "too-late").exists())
    assert "process was ended" not in json.dumps(await agent.work("log"))
    script.plays(Use("claim", {"name": "cart"}), "Back.")
    await sam.say("next")
    await agent.says("Back.", SLOW)
    assert (await sam.view())["claims"][0]["holder"] == agent.id


async def test_a_steer_that_an_interrupt_follows_reaches_the_model_once(sam, kind, script, start, long):
    script.plays(Shell(f"touch began; sleep {long}"), "Heard.", "Heard.")
    agent = await start()
    await sam.say("work")
    await until(lambda: is_running("sleep", long), SLOW)
    await sam.say("do it differently")
    if kind != "gemini":
        await until(lambda: heard_any(agent))
    await agent.interrupt()
    await until(lambda: script.holding("do it differently"), SLOW)
    await agent.becomes("idle")
    assert script.requests[-1].text.count("do it differently") == 1


async def heard_any(agent):
    return (await agent.standing())["heard"]


async def test_allow_and_deny_take_effect(station, sam, kind, script, start):
    more = ESCALATED.get(kind, {})
    script.plays(Shell("touch allowed", more), Shell("touch denied", more), "Understood.", "Understood.", "Understood.")
    agent = await start(ASKS)
    await sam.say("work")
    request = await agent.request(SLOW)
    assert "touch allowed" in request["detail"] and not (agent.folder / "allowed").exists()
    await station.run("coalition", "allow", request["id"])
    await until((agent.folder / "allowed").exists)
    await station.run("coalition", "deny", (await agent.request())["id"], "--reason", "use the Makefile")
    await agent.says("Understood.", SLOW)
    assert not (agent.folder / "denied").exists()
    assert script.requests[-1].text.count("use the Makefile") == 1


async def test_a_request_to_edit_shows_the_diff(sam, kind, script, start):
    agent = await start(ASKS)
    path = str(agent.folder / "new.py")
    edits = {
        "claude": Use("Write", {"file_path": path, "content": "fresh\n"}),
        "codex": Shell("apply_patch <<'END'\n*** Begin Patch\n*** Add File: new.py\n+fresh\n*** End Patch\nEND"),
        "gemini": Use("write_file", {"file_path": path, "content": "fresh\n"}),
    }
    script.plays(edits[kind])
    await sam.say("work")
    request = await agent.request(SLOW)
    assert request["title"] == "edit new.py" and "\n+fresh" in request["detail"]


async def test_after_a_restart_it_goes_on_with_its_conversation(station, sam, script, start):
    script.plays("Noted.", "Quince.")
    agent = await start()
    await sam.say("the word is quince")
    await agent.says("Noted.", SLOW)
    await agent.becomes("idle")
    await station.run("coalition", "end", "--all")
    assert (await station.run("coalition", "start")).status == 0
    await sam.say("which word?")
    assert await agent.says("Quince", SLOW) == "Quince."
    assert script.requests[-1].text.count("the word is quince") == 1


@pytest.mark.parametrize("way", [[], ["--http"]], ids=["stdio", "http"])
async def test_a_coalition_server_in_the_users_settings_gives_it_no_second_identity(
    station, sam, kind, script, start, way
):
    connected = await station.run("coalition", "connect", "earlier", "--client", kind, "--json", *way)
    assert (await station.run("sh", "-ec", connected.json()["setup"])).status == 0
    script.plays(Use("claim", {"name": "cart"}), "Claimed.")
    agent = await start(ASKS)
    await sam.say("work")
    assert await agent.says("Claimed", SLOW) == "Claimed."
    assert (await sam.view())["claims"][0]["holder"] == agent.id
    assert len([tool for tool in script.requests[0].tools if tool.endswith("claim")]) == 1
    assert await agent.reported() == []


async def test_a_usage_limit_reaches_the_operator_in_its_own_words(sam, script, start):
    script.plays(*[Refuse(400, "invalid_request_error", "You have hit your limit")] * 50)
    agent = await start()
    await sam.say("work")
    (entry,) = await until(lambda: sam.needs_you("failed_run"), 40)
    assert "You have hit your limit" in entry["text"]
    await agent.says("My turn failed")
    assert (await sam.messages())[0]["reacted"] == {}


@pytest.fixture
async def steered_into_the_background(station, sam, long):
    """Claude Code, whose command a steer has moved to the background. It waits for the file `gate`, and then fails."""
    seal.require("claude")
    script = station.models["claude"]
    script.plays(Shell(f"touch began; until [ -e gate ]; do sleep 0.1; done; exit 3 # {long}"))
    await station.run("coalition", "start", "claude", "--mode", NEVER_ASKS["claude"])
    agent = Operated(sam, "claude", station.project)
    await sam.say("work")
    await until((agent.folder / "began").exists, SLOW)
    return agent, script


async def test_a_command_in_the_background_runs_on_and_the_turn_that_its_end_wakes_is_posted(
    sam, steered_into_the_background
):
    agent, script = steered_into_the_background
    script.plays("It still runs.", "It has failed.")
    await sam.say("how is it going?")
    await agent.says("It still runs.", SLOW)
    assert [call["status"] for call in await agent.reported()] == ["started"]
    agent.open_gate()
    await agent.says("It has failed.", SLOW)
    assert [call["status"] for call in await agent.reported()] == ["started", "failed"]


async def test_the_death_of_a_background_command_does_not_wake_an_interrupted_agent(
    sam, steered_into_the_background, long
):
    agent, script = steered_into_the_background
    script.plays(Shell(f"touch next; sleep {long}"))
    await sam.say("and this")
    await until(lambda: is_running("sleep", long), SLOW)
    await agent.interrupt()
    await agent.becomes("idle")
    script.plays("Back.")
    await sam.say("are you there?")
    await agent.says("Back.", SLOW)
    assert script.holding("are you there?") == [2]


async def test_it_takes_a_seat_at_the_table_and_is_woken_for_its_offers_and_each_result(sam, script, start, sitting):
    def use(name, **arguments):
        """It was started before the Table, and so was not offered the Table's tools."""
        return Use("other_tool", {"name": name, "arguments": arguments})

    script.plays(*(use("make_offer", need=need, minutes=5) for need in ("n1", "n2")), "I have offered.")
    agent = await start()
    await sitting.open(goal="fix the discount bug and write the release note", seats=2)
    await sitting.begin({"sam": {"minutes": 0}}, agents=[agent.id])
    await agent.says("I have offered.", SLOW)
    assert script.holding("through other_tool")
    fixed = use("submit_result", need="n1", result={"text": "It rounds once"})
    script.plays(Shell("echo fixed > cart.py"), fixed, "It is fixed.")
    await sitting.agree()
    await agent.says("It is fixed.", SLOW)
    assert (agent.folder / "cart.py").exists() and await agent.entry(kind="call", status="done")
    script.plays(use("read_table"), use("submit_result", need="n2", result={"text": "Fixed"}), "Written.")
    await sitting.accept("n1")
    await agent.says("Written.", SLOW)
    assert script.holding("It rounds once")
    await sitting.accept("n2")
    assert (await sitting.table()).ended


async def test_claudes_edit_of_part_of_a_line_is_asked_with_the_lines_around_it(station, sam):
    path = station.project / "cart.py"
    path.write_text("def total(prices):\n    return round(sum(prices), 2)\n")
    edit = {"file_path": str(path), "old_string": ", 2)", "new_string": ", 3)"}
    station.models["claude"].plays(Use("Read", {"file_path": str(path)}), Use("Edit", edit))
    assert (await station.run("coalition", "start", "claude", "--mode", "default")).status == 0
    await sam.say("round better")
    agent = Operated(sam, "claude", station.project)
    await agent.becomes("blocked", SLOW)
    assert (await agent.request())["detail"].splitlines()[2:] == [
        "@@ -1,2 +1,2 @@",
        " def total(prices):",
        "-    return round(sum(prices), 2)",
        "+    return round(sum(prices), 3)",
    ]
