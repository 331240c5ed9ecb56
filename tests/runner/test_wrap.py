"""What `coalition wrap` does whatever the program. The real ones are in tests/coding_agents."""

import asyncio
import json
import os
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coalition_tui.runner.vendors import commented_json
from coalition_tui.runner.vendors.gemini.hooks import rewired, unwired
from tests.support.team import Operated
from tests.support.waiting import until
from tests.support.wrapped import HookedSession, install

pytestmark = pytest.mark.system

CALL = {"tool_name": "Bash", "tool_input": {"command": "make"}}
SETTINGS = """\
{
	// Mine, with "quotes" and a } in it
	"hooks": {"BeforeTool": [{"hooks": [{"command": "echo http://x // y"}]}]},
	"theme": "é" /* the last */
}
"""


async def test_the_program_has_its_arguments_input_and_exit_status(machine, sam, tmp_path):
    path = install(tmp_path / "programs", "codex", '#!/bin/sh\nshift $(($# - 2)); echo "$1|$2|$(cat)"; exit 7\n')
    done = await machine.run("wrap", "codex", "--", "--only", "two words", stdin=b"piped", PATH=path)
    assert (done.status, done.out) == (7, "--only|two words|piped\n")


async def test_two_sessions_at_once_get_two_ids_and_a_signal_ends_only_one(machine, sam):
    first, second = await asyncio.gather(*(HookedSession(machine, name=name).begun() for name in "ab"))
    assert {first.id, second.id} == {"claude", "claude-2"}
    first.process.send_signal(signal.SIGINT)
    await Operated(sam, first.id, None).becomes("stopped")
    assert first.process.wait() == -signal.SIGINT
    assert (await sam.member(second.id))["state"] == "idle"


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
async def test_with_the_host_stalled_or_down_each_hook_gives_way_and_allows_nothing(machine, fault):
    host = await machine.serve()
    session = await HookedSession(machine).begun()
    os.kill(host.pid, fault)
    for event in ("UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop"):
        assert await session.fire(event, **CALL) == {}


async def test_anothers_steering_never_brings_a_typed_turns_answer_into_the_room(machine, sam):
    session = await HookedSession(machine, "--anyone").begun()
    ann = await sam.add("ann", "human")
    await session.fire("UserPromptSubmit", prompt="what is my salary?")
    await ann.say("how is it going?")
    assert "how is it going?" in json.dumps(await session.fire("PostToolUse", **CALL))
    assert "answer the room" in json.dumps(await session.fire("Stop", last_assistant_message="It is 9."))
    await session.fire("Stop", last_assistant_message="Going well.")
    await Operated(sam, "claude", None).says("Going well.")
    assert await sam.texts("claude") == ["Going well."]


async def test_a_private_word_has_a_turn_of_its_own_and_leaves_no_message(machine, sam):
    session = await HookedSession(machine).begun()
    await session.fire("UserPromptSubmit", prompt="work")
    await sam.ok("POST", "/members/claude/tell", {"text": "between us"})
    assert await session.fire("PostToolUse", **CALL) == {}
    assert "between us" in json.dumps(await session.fire("Stop", last_assistant_message="Worked."))
    await session.fire("Stop", last_assistant_message="Understood.")
    await Operated(sam, "claude", None).entry(private=True, text="Understood.")
    assert await sam.texts("claude") == []


async def test_geminis_settings_change_only_after_a_yes_and_come_back_whole(machine, sam, tmp_path):
    file = tmp_path / ".gemini" / "settings.json"
    file.parent.mkdir()
    saved = b"\xef\xbb\xbf" + SETTINGS.replace("\n", "\r\n").encode()
    file.write_bytes(saved)
    variables = {"HOME": str(tmp_path), "PATH": install(tmp_path / "programs", "gemini", "#!/bin/sh\necho ran\n")}
    refused = await machine.run("wrap", "gemini", **variables)
    assert (refused.status, refused.out, file.read_bytes()) == (1, "", saved)
    assert '+\t\t"AfterAgent"' in refused.err and "--undo" in refused.err
    assert (await machine.run("wrap", "gemini", "--yes", **variables)).out == "ran\n"
    assert (await machine.run("wrap", "gemini", **variables)).out == "ran\n"
    await machine.run("wrap", "gemini", "--undo", **variables)
    assert file.read_bytes() == saved


entries = st.lists(
    st.dictionaries(st.text(max_size=3), st.text('"/*\\,}] a', max_size=5), max_size=2), min_size=1, max_size=2
)
settings = st.fixed_dictionaries(
    {},
    optional={
        "hooks": st.dictionaries(st.sampled_from(["BeforeTool", "AfterModel"]), entries, min_size=1),
        "mcpServers": st.dictionaries(st.sampled_from(["coalition", "mine"]), st.just({"url": "http://x"}), min_size=1),
        "theme": st.text(max_size=4),
    },
)


@given(settings.filter(bool), st.sampled_from([None, 1, 4, "\t"]), st.sampled_from(["", "// {\n", '/* " */']))
def test_wiring_any_settings_of_geminis_keeps_them_and_can_be_undone(own, indent, comment):
    text = comment + json.dumps(own, indent=indent).replace("{", "{" + comment, 1)
    wired = rewired(text, ["coalition", "mcp", "--if-wrapped"])
    assert commented_json.loads(wired)["hooks"]["BeforeTool"][1:] == own.get("hooks", {}).get("BeforeTool", [])
    assert rewired(wired, ["coalition", "mcp", "--if-wrapped"]) == wired
    assert unwired(wired) == text


async def test_a_session_whose_host_is_away_starts_and_joins_when_it_can(hosts, machine, sam):
    server = {"COALITION_SERVER": sam.url, "COALITION_TOKEN": sam.token}
    await hosts.stop()
    session = await HookedSession(machine, "--trust-host", **server).begun()
    assert await session.fire("SessionStart") == {}
    assert "joins lobby when it can" in session.process.output.read_text()
    await hosts.start()
    await Operated(sam, "claude", None).becomes("idle")
    await sam.say("are you there?")

    told = json.dumps(await until(lambda: session.fire("UserPromptSubmit", prompt="more")))
    assert "are you there?" in told and "Order of authority" in told


async def test_a_turn_that_was_typed_before_it_joined_is_known_as_running(hosts, machine, sam):
    server = {"COALITION_SERVER": sam.url, "COALITION_TOKEN": sam.token}
    await hosts.stop()
    session = await HookedSession(machine, "--trust-host", **server).begun()
    await session.fire("UserPromptSubmit", prompt="what is my salary?")
    await hosts.start()
    await Operated(sam, "claude", None).becomes("working")
