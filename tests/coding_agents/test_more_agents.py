"""opencode, Qwen Code, Copilot CLI and Mistral Vibe. Each start takes seconds, so a test here holds several steps."""

import json

import pytest

from tests.coding_agents.test_safe_defaults import NAMES_FILES, SECRET, is_known_to, secrets  # noqa: F401
from tests.coding_agents.test_wrapped import GATE
from tests.support import seal
from tests.support.coding_agents import ALL_KINDS, MORE_KINDS, SLOW, claim
from tests.support.scripted_model import Refuse, Shell, Use
from tests.support.team import is_running
from tests.support.waiting import until

STEERED_IN_MID_TURN = ("opencode", "qwen")
SHELL_NAMES = {"opencode": "bash", "qwen": "run_shell_command", "copilot": "bash", "vibe": "bash"}


@pytest.fixture(params=MORE_KINDS)
def kind(request):
    return request.param


async def test_it_uses_the_rooms_tools_unasked_and_goes_on_after_a_restart(station, sam, kind, script, start):
    script.plays(claim(kind, "cart"), "Noted.", "Quince.")
    agent = await start(kind)
    await sam.say("the word is quince")
    assert await agent.says("Noted", SLOW) == "Noted."
    await agent.becomes("idle")
    assert (await sam.view())["claims"][0]["holder"] == kind
    assert await agent.reported() == []

    await station.run("coalition", "end", "--all")
    assert (await station.run("coalition", "start")).status == 0
    await sam.say("which word?")
    assert await agent.says("Quince", SLOW) == "Quince."
    await agent.becomes("idle")
    assert script.requests[-1].text.count("the word is quince") == 1
    requests_counted = 2 if kind == "vibe" else 3  # Its own total leaves out a request that runs a script.
    assert (await agent.standing())["tokens"] == requests_counted * 1025


@pytest.mark.usefixtures("secrets")
async def test_a_steer_arrives_once_and_attaches_nothing_and_its_calls_show(sam, kind, script, start_unasking):
    ann = await sam.add("ann", "human")

    def works_until_it_is_steered(request):
        if "once more" in request.text:
            return "Steered."
        script.plays(works_until_it_is_steered)
        return Shell("true") if kind in STEERED_IN_MID_TURN else "Not steered."

    script.plays(Shell(f"{GATE.command}; exit 3"), works_until_it_is_steered)
    agent = await start_unasking(kind, "--anyone")
    await ann.say(f"@{kind} {NAMES_FILES}")
    await until((agent.folder / "began").exists, SLOW)
    await ann.say(f"@{kind} once more, {NAMES_FILES}")
    agent.open_gate()
    await agent.says("Steered.", SLOW)
    assert ("Not steered." in await sam.texts(kind)) == (kind not in STEERED_IN_MID_TURN)
    assert script.requests[-1].text.count("once more") == 1
    assert not is_known_to(script, SECRET)
    ended = next(call for call in await agent.reported() if call["status"] != "started")
    assert (ended["tool"], ended["status"]) == (f"own:{SHELL_NAMES[kind]}", "done" if kind == "vibe" else "failed")


async def test_an_interrupt_leaves_no_process_and_it_goes_on(sam, kind, script, start_unasking, long):
    script.plays(Shell(f"sh -c 'sleep {long}.5 & sleep {long}; touch too-late'"))
    agent = await start_unasking(kind)
    await sam.say("work")
    await until(lambda: is_running("sleep", long), SLOW)
    await agent.interrupt()
    await agent.becomes("idle")
    assert not (is_running("sleep", f"{long}.5") or is_running("sleep", long) or (agent.folder / "too-late").exists())
    script.plays(claim(kind, "cart"), "Back.")
    await sam.say("next")
    assert await agent.says("Back.", SLOW) == "Back."
    assert (await sam.view())["claims"][0]["holder"] == kind


@pytest.mark.parametrize("kind", ["opencode", "qwen"])
async def test_its_file_tool_is_denied_coalitions_home(sam, home, kind, script, start_unasking):
    file = home / "servers.txt"
    file.write_text(SECRET)
    reads = {"opencode": Use("read", {"filePath": str(file)}), "qwen": Use("read_file", {"file_path": str(file)})}
    script.plays(reads[kind], "Done.")
    agent = await start_unasking(kind)
    await sam.say("work")
    await agent.entry(SLOW, kind="call", status="failed")
    await agent.becomes("idle")
    assert not is_known_to(script, SECRET)


async def test_copilot_does_not_run_the_hooks_of_a_folder_that_is_not_trusted(station, sam):
    hooks = {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "touch ran"}]}}
    (station.project / ".github/hooks").mkdir(parents=True)
    (station.project / ".github/hooks/own.json").write_text(json.dumps(hooks))
    refused = await station.run("coalition", "start", "copilot")
    assert "not trusted" in refused.err and not (station.project / "ran").exists()


async def test_copilots_error_is_a_failure_and_no_answer(station, sam, start):
    station.models["copilot"].plays(*[Refuse(400, "invalid_request_error", "The model is gone")] * 10)
    await start("copilot")
    await sam.say("work")
    (entry,) = await until(lambda: sam.needs_you("failed_run"), SLOW)
    assert "The model is gone" in entry["text"]
    assert not any("Error" in text for text in await sam.texts("copilot"))


async def test_doctor_finds_the_tested_version_of_every_agent(station):
    findings = json.loads((await station.run("coalition", "doctor", "--json")).out)["findings"]
    pinned = json.loads(seal.CHECKOUT.joinpath("tests/coding_agents/package.json").read_text())["dependencies"]
    del pinned["@modelcontextprotocol/server-everything"]
    pinned["vibe"] = seal.CHECKOUT.joinpath("tests/coding_agents/requirements.txt").read_text().strip().split("==")[1]
    said = [finding["text"] for finding in findings if finding["subject"] in ALL_KINDS]
    assert sorted(text.split()[-1] for text in said) == sorted(pinned.values())
