import asyncio
import inspect
import json
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

from coalition_tui import client
from tests.support.members import Tools
from tests.support.processes import COALITION, free_port
from tests.support.traffic import Proxy
from tests.support.waiting import until

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_each_public_method_is_documented():
    for public in (client.Client, client.TableSeat):
        assert all(member.__doc__ for name, member in inspect.getmembers(public) if not name.startswith("_"))


async def test_events_resume_across_a_restart_without_gap_or_repeat(hosts, sam):
    async with hosts.embedded.client() as api, aclosing(api.events("lobby", after=0)) as events:
        await api.send("lobby", "before")
        seen = [await anext(events)]
        await hosts.start()
        last = await api.react("lobby", (await api.send("lobby", "after")).seq, "ok")
        while len(seen) <= last.seq:
            seen.append(await asyncio.wait_for(anext(events), 20))
        assert [event.wire() for event in seen] == await sam.events()
        with pytest.raises(client.CoalitionError, match="Did you mean 'lobby'"):
            await api.send("loby", "x")


@pytest.mark.parametrize("example", ["mcp_agent", "a2a_agent", "python_agent"])
@pytest.mark.system
async def test_each_example_agent_follows_steering(machine, sam, example):
    counter = await sam.add("counter")
    command = [sys.executable, EXAMPLES / f"{example}.py", sam.url, counter.token]
    machine.adopt(subprocess.Popen(command, env=machine.environment()))
    await sam.say("one two three")
    assert await until(lambda: sam.texts("counter")) == ["3 words."]
    assert (await sam.messages())[0]["reacted"] == {"ack": ["counter"]}


@pytest.mark.system
async def test_the_printed_bridge_starts_the_host_and_survives_its_death(machine):
    printed = (await machine.run("connect", "writer", "--client", "cursor", "--json", PATH="/usr/bin:/bin")).json()
    server = json.loads(printed["setup"])["mcpServers"]["coalition"]
    assert Path(server["command"]).is_absolute() and printed["token"] not in printed["setup"]
    await machine.run("stop")
    async with McpClient(StdioServerParameters(**server), mode="legacy") as bridge:
        call = Tools(bridge)
        cursor = (await call("read_instructions_first"))["cursor"]
        sam = await machine.owner()
        waiting = asyncio.create_task(call("read_messages", cursor=cursor, wait_s=50))
        await sam.is_connected("writer")
        await machine.kill_host()
        await (await machine.owner()).say("still there?")
        assert (await waiting)["messages"][0]["text"] == "still there?"
    async with McpClient(StdioServerParameters(**server), mode="auto") as bridge:
        assert len((await bridge.list_tools()).tools) == 18
        assert "seq" in await Tools(bridge)("send_message", text="yes")


@pytest.mark.system
async def test_the_printed_python_and_curl_set_ups_run(machine, sam):
    for name, runner in (("python", [sys.executable, "-c"]), ("curl", ["sh", "-c"])):
        printed = await machine.run("connect", "writer", "--client", name, "--http")
        if name == "python" or Path("/usr/bin/curl").exists():
            done = await asyncio.to_thread(subprocess.run, [*runner, printed.out], capture_output=True, text=True)
            assert "Order of authority" in done.stdout, done.stderr


@pytest.mark.system
async def test_a_bridges_next_poll_leaves_a_stopped_host_stopped(machine):
    await machine.run("connect", "writer")
    bridge = StdioServerParameters(command=COALITION, args=["mcp", "--agent", "writer"], env=machine.environment())
    async with McpClient(bridge, mode="legacy") as client:
        await Tools(client)("read_messages")
        await machine.run("stop")
        assert "was stopped" in (await Tools(client)("read_messages"))["error"]["message"]
    assert machine.host_file() is None


@pytest.mark.system
async def test_say_with_no_answer_tells_how_to_try_again_safely(machine, other_machine):
    await machine.serve(port=(port := free_port()))
    sam = await machine.owner()
    async with Proxy(port) as proxy:
        proxy.stall()
        remote = {"COALITION_SERVER": f"http://127.0.0.1:{proxy.port}", "COALITION_TOKEN": sam.token}
        unsure = await other_machine.run("say", "lobby", "once", **remote)
        assert unsure.failed_with("unknown whether the message was posted")
        proxy.resume()
        assert (await other_machine.run("say", "lobby", "once", *unsure.err.split()[-2:], **remote)).status == 0
    assert await sam.texts() == ["once"]
