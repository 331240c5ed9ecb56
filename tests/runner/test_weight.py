"""What keeps an agent light: few tools, forks of one loaded process, and output that is cut once."""

import json
import subprocess

import psutil
import pytest
from mcp import Client, StdioServerParameters

from coalition_tui.local import local_runners
from coalition_tui.local.home import Home
from tests.support.processes import COALITION

pytestmark = pytest.mark.system


@pytest.fixture
async def bot(start_agent):
    return await start_agent()


def tools_of(bot):
    """A client of the server that the agent was given. The person may use it too."""
    (server,) = bot.heard("session/new")[0]["mcpServers"]
    return Client(StdioServerParameters(command=server["command"], args=server["args"]))


async def test_a_coding_agent_is_offered_few_tools(sam, bot):
    await sam.settings(vault=False)
    async with tools_of(bot) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
    assert names == ["read_messages", "send_message", "claim", "other_tool"]


async def test_a_features_tools_are_offered_where_it_is_on(sam, bot):
    await sam.settings(vault=True)
    async with tools_of(bot) as client:
        assert "remember" in [tool.name for tool in (await client.list_tools()).tools]


async def test_every_tool_can_be_found_and_called_through_the_last(sam, writer, bot):
    async with writer.mcp() as call:
        documented = {tool.name for tool in (await call.client.list_tools()).tools}
    await sam.say("@writer the needle")
    async with tools_of(bot) as client:
        listed = await client.call_tool("other_tool", {})
        found = await client.call_tool("other_tool", {"name": "search_messages", "arguments": {"query": "needle"}})
    assert json.loads(listed.content[0].text).keys() == documented
    assert "the needle" in found.content[0].text


async def test_a_secret_that_is_split_between_pieces_of_output_is_masked(sam, bot):
    secret = "ghp_" + "a1B2" * 9
    (bot.folder / "log").write_text("filler\n" * 60_000 + f"token {secret}\nthe end\n")
    await sam.say("print:log+7 say:printed")
    await bot.says("printed")
    result = (await bot.whole(await bot.entry(kind="call", status="done")))["result"]
    assert (result.endswith("the end\n"), "a1B2" in result) == (True, False)


async def test_an_agent_outlasts_the_fork_server(machine, sam, start_agent, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHON_FOR_THIS_TEST", str(tmp_path))  # So that it has a server of its own.
    bot = await start_agent()
    (runner,) = local_runners.runners(Home.at(machine.home))
    server = psutil.Process(runner.pid).parent()
    assert "coalition_tui.cli.fork_server" in server.cmdline()
    server.kill()
    await sam.say("say:alive")
    await bot.says("alive")


def test_a_marked_process_gets_nothing_from_the_persons_fork_server(machine):
    script = (
        "import socket; from coalition_tui.local import forks, marks\n"
        "forks.fork('nothing', [], {0: 0}, {}, '/')\n"
        "line = socket.socket(socket.AF_UNIX); address = forks._address()\n"
        "marks.mark_this_process(); line.connect(address); line.settimeout(20)\n"
        "print(line.recv(4))"
    )
    python = COALITION.removesuffix("coalition") + "python"
    done = subprocess.run([python, "-c", script], capture_output=True, text=True, env=machine.environment())
    assert done.stdout == "b''\n", done.stderr
