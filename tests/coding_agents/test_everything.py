"""The official server-everything, directly and lent through the host."""

import asyncio
import socket
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from tests.support import seal
from tests.support.processes import COALITION, free_port
from tests.support.waiting import until

EVERYTHING = ["node", str(seal.INSTALLED / "node_modules/@modelcontextprotocol/server-everything/dist/index.js")]
LONG = "trigger-long-running-operation"
PATH = "/mcp/box?room=lobby"


@pytest.fixture(autouse=True)
def is_installed():
    seal.require("node")


async def lend(hosts, **config):
    sam = await hosts.start(tools={"box": {"agents": ["coder"], **config}})
    return await sam.add("coder")


async def all_that_it_offers(client):
    resources = (await client.list_resources()).resources
    progress = []

    async def progressed(*told):
        progress.append(told)

    await client.call_tool(LONG, {"duration": 0.6, "steps": 3}, progress_callback=progressed)
    return {
        "instructions": client.instructions,
        "name": client.server_info.name,
        # The protocol of 2026 has no `execution`.
        "tools": [tool.model_dump(exclude={"execution"}) for tool in (await client.list_tools()).tools],
        "resources": resources,
        "read": (await client.read_resource(resources[0].uri)).contents,
        "templates": (await client.list_resource_templates()).resource_templates,
        "prompts": (await client.list_prompts()).prompts,
        "prompt": (await client.get_prompt("args-prompt", {"city": "Oslo"})).messages,
        "image": (await client.call_tool("get-tiny-image", {})).content,
        "progress": progress[:2],
    }


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("endpoint", ["http", "bridge"])
async def test_an_agent_gets_through_the_host_what_it_gets_directly(hosts, machine, endpoint, mode):
    async with Client(StdioServerParameters(command=EVERYTHING[0], args=EVERYTHING[1:])) as direct:
        expected = await all_that_it_offers(direct)
    assert expected["instructions"] and len(expected["progress"]) == 2
    coder = await lend(hosts, command=EVERYTHING)
    if endpoint == "http":
        async with coder.mcp(mode, PATH) as tools:
            assert await all_that_it_offers(tools.client) == expected
        return
    arguments = ["mcp", "--agent", "coder", "--tools", "box"]
    bridge = StdioServerParameters(command=COALITION, args=arguments, env=machine.environment())
    async with Client(bridge, mode=mode) as client:
        assert await all_that_it_offers(client) == expected


async def test_progress_keeps_a_call_alive_while_a_silent_one_beside_it_times_out(hosts):
    coder = await lend(hosts, command=EVERYTHING, timeout=2)
    async with coder.mcp(path=PATH) as tools:
        silent, alive = await asyncio.gather(
            tools.client.call_tool(LONG, {"duration": 60, "steps": 1}),
            tools.client.call_tool(LONG, {"duration": 5, "steps": 20}),
        )
    assert silent.is_error and "no answer in 2 s" in silent.content[0].text
    assert not alive.is_error


async def test_a_lent_http_server_that_restarts_is_reconnected(hosts, machine):
    port = free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start():
        environment = machine.environment(PORT=str(port))
        return machine.adopt(
            subprocess.Popen([*EVERYTHING, "streamableHttp"], env=environment, stdout=subprocess.DEVNULL)
        )

    coder = await lend(hosts, url=f"http://127.0.0.1:{port}/mcp")
    async with coder.mcp("legacy", PATH) as tools:
        for word in ("first", "second"):
            server = start()
            await until(listens)
            assert (await tools.client.call_tool("echo", {"message": word})).content[0].text == f"Echo: {word}"
            server.kill()
            server.wait()
