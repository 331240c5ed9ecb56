import asyncio
import json
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.processes import COALITION, free_port
from tests.support.providers import SessionServer
from tests.support.waiting import until

SERVER = [sys.executable, str(Path(__file__).parents[1] / "support/lent_server.py")]


async def lend(hosts, **config):
    sam = await hosts.start(tools={"box": {"agents": ["coder"], "public_args": ["path"], **config}})
    return sam, await sam.add("coder")


async def test_a_call_is_forwarded_unchanged_seen_by_name_and_captured_for_its_owner(hosts, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-hosts-key")
    sam, coder = await lend(hosts, command=SERVER)
    ann = await sam.add("ann", "human")
    await sam.ok("PUT", "/v1/members/coder/capture", {"on": True})
    async with coder.mcp("legacy", "/mcp/box?room=lobby") as tools:
        assert [tool.name for tool in (await tools.client.list_tools()).tools] == ["work", "add"]
        result = await tools.client.call_tool("work", {"path": "a.py", "words": "MARKER"})
        assert (result.structured_content["words"], result.structured_content["key"]) == ("MARKER", "")
        assert (await tools.client.call_tool("work", {"path": "b.py", "words": "MARKER", "trouble": "error"})).is_error
    done, failed = await sam.ended("mcp:box.work")
    assert (done["args"], failed["status"]) == ({"path": "a.py", "words": None}, "failed")
    assert "MARKER" not in json.dumps(await ann.events())
    path = f"/v1/members/coder/capture/{done['call']}"
    whole = await sam.ok("GET", path)
    assert "MARKER" in whole["arguments"] and "MARKER" in whole["result"]
    assert json.loads(whole["result"])["content"][0]["type"] == "text"
    assert await ann.refused("GET", path) == await coder.refused("GET", path) == (403, "forbidden")
    await sam.ok("PUT", "/v1/members/coder/capture", {"on": False})
    assert await sam.refused("GET", path) == (404, "not_found")


@pytest.mark.system
async def test_a_server_that_crashes_or_hangs_fails_its_call_and_is_restarted(hosts):
    sam, coder = await lend(hosts, command=SERVER, timeout=1.5)
    async with coder.mcp(path="/mcp/box?room=lobby") as tools:
        results = [
            await tools.client.call_tool("work", {"path": "x", "trouble": t}) for t in ("", "crash", "freeze", "")
        ]
    assert [result.is_error for result in results] == [False, True, True, False]
    assert results[0].structured_content["pid"] != results[3].structured_content["pid"]
    reasons = [data["result"] for data in await sam.ended("mcp:box.work")]
    assert "stopped" in reasons[1] and "no answer in 1.5 s" in reasons[2]


@pytest.mark.system
async def test_a_server_at_an_address_is_reached_through_the_bridge(hosts, machine):
    port = free_port()
    machine.adopt(subprocess.Popen([*SERVER, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    sam, _ = await lend(hosts, url=f"http://127.0.0.1:{port}/mcp")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    await until(listens)
    arguments = ["mcp", "--agent", "coder", "--tools", "box"]
    async with Client(StdioServerParameters(command=COALITION, args=arguments, env=machine.environment())) as client:
        assert (await client.call_tool("work", {"path": "x", "words": "hi"})).structured_content["words"] == "hi"
    assert len(await sam.ended("mcp:box.work")) == 1
    arguments[2] = "other"
    async with Client(StdioServerParameters(command=COALITION, args=arguments, env=machine.environment())) as client:
        assert "not lent to you" in (await client.call_tool("work", {"path": "x"})).content[0].text


@pytest.mark.parametrize("stale", [(404, b""), (400, b""), (410, b""), (500, b"Unknown session")])
async def test_a_server_that_has_forgotten_its_session_is_connected_to_again(hosts, stale):
    with closing(SessionServer()) as server:
        server.stale = stale
        _, coder = await lend(hosts, url=server.url)
        async with coder.mcp(path="/mcp/box?room=lobby") as tools:
            for _ in range(2):
                assert not (await tools.client.call_tool("work", {})).is_error
                server.session += 1


async def test_nobody_is_allowed_by_default_nor_an_agent_that_someone_else_made_first(hosts, sam):
    squatter = await (await (await sam.add("ann", "human")).new_room("anns")).add("coder")
    other = await sam.add("other")
    await hosts.start(tools={"box": {"command": SERVER, "agents": ["coder"]}})
    assert await squatter.refused("POST", "/mcp/box", {}, room="anns") == (403, "forbidden")
    assert await other.refused("POST", "/mcp/box", {}, room="lobby") == (403, "forbidden")
    assert await other.refused("POST", "/mcp/nothing", {}, room="lobby") == (404, "not_found")


async def test_a_server_that_cannot_start_fails_plainly(hosts):
    sam, coder = await lend(hosts, command=["/no/such/program"])
    async with coder.mcp(path="/mcp/box?room=lobby") as tools:
        assert "could not be started" in (await tools.client.call_tool("work", {})).content[0].text
    assert (await sam.calls())[-1]["status"] == "failed"


@pytest.mark.system
async def test_a_published_server_can_be_lent(hosts, tmp_path):
    await asyncio.to_thread(subprocess.run, ["git", "init", "-q", repository := tmp_path / "repository"], check=True)
    (repository / "secret-plan.md").touch()
    sam, coder = await lend(hosts, command=[sys.executable, "-m", "mcp_server_git"], public_args=["repo_path"])
    async with coder.mcp(path="/mcp/box?room=lobby") as tools:
        assert "git_status" in [tool.name for tool in (await tools.client.list_tools()).tools]
        status = await tools.client.call_tool("git_status", {"repo_path": str(repository)})
    assert "secret-plan.md" in status.content[0].text
    (call,) = await sam.ended("mcp:box.git_status")
    assert (call["status"], call["args"]) == ("done", {"repo_path": str(repository)})
    assert "secret-plan" not in json.dumps(await sam.events())
