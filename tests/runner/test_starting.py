"""`coalition start`, `agents` and `end`."""

import asyncio
import json
import subprocess
from contextlib import AsyncExitStack

import psutil
import pytest

from coalition_tui import features
from coalition_tui.host.work_records import WorkRecord
from coalition_tui.local.home import Home
from coalition_tui.local.host_process import sign_in
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol.work import Work
from coalition_tui.server.assembly import start_host
from coalition_tui.server.listening import Listen
from tests.support.members import owner_of
from tests.support.processes import is_alive
from tests.support.team import ACP_AGENT, Operated, is_running
from tests.support.waiting import until

pytestmark = pytest.mark.system


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=sam", "-c", "user.email=sam@example.org", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


async def test_the_first_prompt_has_the_policy_the_members_and_their_claims(sam, writer, start_agent):
    await writer.tool("claim", name="the parser")
    bot = await start_agent()
    await sam.say("say:hello")
    await bot.says("hello")
    prompt = bot.heard("session/prompt")[0]["prompt"][0]["text"]
    assert prompt.index("Your operator is sam") < prompt.index("Order of authority")
    assert '{"claim": "the parser", "holder": "writer"}' in prompt
    assert bot.heard("session/new")[0]["mcpServers"][0]["name"] == "coalition"


async def test_one_command_brings_the_team_back_to_its_conversations(machine, sam, start_agent):
    bot = await start_agent("--mode", "careful")
    await sam.say("say:hello")
    await bot.says("hello")
    await machine.run("end", "--all")
    (listed,) = (await machine.run("agents", "--json")).json()["agents"]
    expected = {"id": "bot", "room": "lobby", "state": "stopped", "dir": str(bot.folder), "tokens": 1500}
    assert listed.items() >= expected.items()
    assert not is_alive(bot.heard("initialize")[0]["pid"])

    await sam.say("say:again")
    assert "bot is listening" in (await machine.run("start")).out
    await bot.says("again")
    assert bot.heard("session/load")[0]["sessionId"] == bot.heard("session/prompt")[0]["sessionId"]
    assert [one["modeId"] for one in bot.heard("session/set_mode")] == ["careful", "careful"]
    assert bot.given("say:hello") == ["session/prompt"]


async def test_a_forgotten_agent_does_not_come_back(machine, start_agent):
    await start_agent()
    await machine.run("end", "bot", "--forget")
    assert (await machine.run("start")).failed_with("No agent is remembered")


async def test_it_outlives_a_restart_of_the_host(hosts, sam, start_agent):
    bot = await start_agent()
    await sam.say("gate say:done")
    await bot.becomes("working")
    await hosts.start()
    bot.open_gate()
    await bot.says("done")


async def test_a_worktree_keeps_uncommitted_work_through_forgetting(machine, sam, start_agent, tmp_path):
    project = tmp_path / "project"
    git(tmp_path, "init", "project")
    git(project, "commit", "--allow-empty", "-m", "one")
    bot = await start_agent("--worktree")
    await sam.say("run:echo+mine>work.txt say:done")
    await bot.says("done")
    await machine.run("end", "bot", "--forget")
    await start_agent("--worktree")
    worktree = tmp_path / "project.worktrees" / "bot"
    assert (worktree / "work.txt").read_text() == "mine\n"
    assert git(worktree, "branch", "--show-current") == "coalition/bot"
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["claude"], "npm install -g @agentclientprotocol/claude-agent-acp"),
        (["bot", "--", *ACP_AGENT, "needs-login"], "Please sign in"),
        (["bot", "--mode", "wild", "--", *ACP_AGENT], "Pick one of: ask, careful"),
        (["bot", "--dir", "/no/such", "--", *ACP_AGENT], "no folder /no/such"),
        (["bot", "--worktree", "--", *ACP_AGENT], "--worktree needs a git repository"),
        (["bot", "--", "/bin/sh", "-c", "echo no such flag >&2"], "no such flag"),
    ],
)
async def test_a_start_that_fails_says_why_and_is_not_remembered(machine, sam, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    assert (await machine.run("start", *arguments, PATH=str(tmp_path))).failed_with(words)
    assert (await machine.run("agents", "--json")).json()["agents"] == []


async def test_an_agent_cannot_start_another(machine, sam):
    assert (await machine.run("start", "x", "--", *ACP_AGENT, COALITION_AGENT="bot")).failed_with("Only a person")


async def test_a_killed_runner_shows_as_stopped_and_its_calls_end(machine, sam, start_agent):
    bot = await start_agent()
    await sam.say("run:sleep+4001")
    await until(lambda: is_running("sleep", "4001"))
    await bot.entry(status="started")
    psutil.Process(bot.heard("initialize")[0]["pid"]).parent().kill()
    await bot.becomes("stopped", seconds=10)
    assert [call["status"] for call in await bot.reported()] == ["started", "failed"]
    assert len(await sam.needs_you("stopped_agent")) == 1
    await machine.run("end", "bot")
    assert not is_running("sleep", "4001")


async def test_in_the_foreground_too_only_its_operator_wakes_it(machine, sam, tmp_path):
    ann = await sam.add("ann", "human")
    await sam.add("bot")
    machine.start("run", "bot", "--acp", "--", *ACP_AGENT, cwd=tmp_path)
    await sam.is_connected("bot")
    await ann.say("@bot say:hers")
    await sam.say("say:mine")
    assert await Operated(sam, "bot", tmp_path).says("") == "mine"


async def test_after_a_reboot_no_agent_looks_alive_even_for_a_moment(home):
    async def serve(stack):
        started = await stack.enter_async_context(
            start_host(Home.at(home), HostSettings(), Listen(), "local", features.for_host)
        )
        return started.host, await owner_of(started.file.url, await asyncio.to_thread(sign_in, started.file))

    async with AsyncExitStack() as stack:
        host, sam = await serve(stack)
        await sam.add("bot")
        working = WorkRecord(work=Work(state="working", since="2001-01-01T00:00:00.000Z"))
        await host.commits.write(lambda batch: batch.put("lobby/bot", working))
    async with AsyncExitStack() as stack:
        _, sam = await serve(stack)
        assert (await sam.member("bot"))["state"] == "stopped"


async def test_a_conversation_that_cannot_be_loaded_is_kept_until_the_person_gives_it_up(machine, sam, start_agent):
    bot = await start_agent()
    await sam.say("say:one")
    await bot.says("one")
    await machine.run("end", "bot")
    (bot.folder / "cannot-load").touch()
    for _ in range(2):
        done = await machine.run("start", "bot")
        assert done.failed_with("The disk is away") and done.failed_with("coalition start bot --fresh")
    assert len({load["sessionId"] for load in bot.heard("session/load")}) == 1 and len(bot.heard("session/new")) == 1
    assert (await machine.run("start", "bot", "--fresh")).status == 0
    assert len(bot.heard("session/new")) == 2


async def test_a_conversation_waits_while_its_agent_works_in_another_folder(machine, sam, start_agent, tmp_path):
    bot = await start_agent()
    for folder in (tmp_path, bot.folder):
        await sam.say(f"say:{folder.name}")
        await bot.says(folder.name)
        await machine.run("end", "bot")
        done = await machine.run("start", "bot", "--dir", folder)
    assert "goes on with its earlier conversation" in done.out
    assert bot.heard("session/load")[0]["sessionId"] == bot.heard("session/prompt")[0]["sessionId"]


async def test_a_mode_that_the_agent_has_changed_to_is_kept_and_named(machine, sam, start_agent, tmp_path):
    bot = await start_agent()
    await sam.say("mode:careful say:changed")
    await bot.says("changed")
    await machine.run("end", "bot")
    assert "in the mode careful." in (await machine.run("start", "bot", "--dir", tmp_path)).out


async def test_each_line_of_a_prompt_says_whether_it_is_the_operators(sam, start_agent):
    bot = await start_agent()
    await (await sam.add("ann", "human")).say("see @.env")
    await sam.say("say:done")
    await bot.says("done")
    prompt = bot.heard("session/prompt")[0]["prompt"][0]["text"]
    lines = [json.loads(line) for line in prompt.splitlines() if '"text"' in line and line.startswith("{")]
    assert [(line["text"], line["from_operator"]) for line in lines] == [("see @.env", False), ("say:done", True)]
    assert "@" not in prompt
