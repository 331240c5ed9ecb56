"""`make screenshots`: drive the installed app on a pseudo-terminal, with real MCP agents in the room."""

import asyncio
import json
import os
import sys
import tempfile
from contextlib import AsyncExitStack, closing
from pathlib import Path

from screenshots.picture import save_picture
from tests.support.processes import COALITION, Machine
from tests.support.terminal import Terminal

HERE = Path(__file__).parent
# A lent tool that takes as long as it is told to, so that there is a running call and a failed one to see.
CHECKS = """
import asyncio
from mcp.server.mcpserver import MCPServer
server = MCPServer("ci")
@server.tool()
async def test(path: str, seconds: float, fail: bool = False) -> str:
    await asyncio.sleep(seconds)
    assert not fail
    return "passed"
server.run()
"""
DRAFT = """\
I would open with the API change, since it is the one that breaks code:

```python
with connect("https://example.org", timeout=5) as client:
    client.send(text, retry=True)  # was positional
```

Then **faster start-up**, then the small fixes."""


async def shoot(app, name):
    await asyncio.sleep(1.2)
    save_picture(app.screen, HERE / f"{name}.png")


async def room(machine, stack):
    sam = await (await machine.owner()).new_room("release-notes", topic="Draft the 2.0 notes")
    members = [await sam.add(agent) for agent in ("writer", "critic", "tester")]
    writer, critic, tester = [await stack.enter_async_context(member.mcp()) for member in members]
    checks = (await stack.enter_async_context(members[2].mcp(path="/mcp/ci?room=release-notes"))).client
    await checks.call_tool("test", {"path": "tests/api", "seconds": 0.6})
    await writer("claim", name="the draft")
    draft = (await writer("send_message", text=DRAFT))["seq"]
    await checks.call_tool("test", {"path": "tests/upgrade", "seconds": 1.4, "fail": True})
    await critic("react", message=draft, reaction="agree")
    await critic("claim", name="the draft")
    await sam.ok("PATCH", "/me", {"read": draft})
    await tester("send_message", text="The upgrade test fails on old configs. Looking into it.")
    app = Terminal(machine, COALITION, "open", "release-notes", size=(120, 36))
    await app.shows("● live")
    await app.press("@writer keep it to one page. @critic review it once, then stop.", "enter")
    await app.shows("waiting for")
    for agent in (writer, critic):
        page = await agent("read_messages")
        await agent("react", message=page["messages"][-1]["seq"], reaction="ack")
    await writer(
        "send_message", text="Will do. Cutting the list of fixes to five.", reply_to=page["messages"][-1]["seq"]
    )
    await writer("set_status", status="shortening the draft")
    await tester("set_status", status="running the upgrade tests")
    for waiting in (
        critic("read_messages", wait_s=50, cursor=(await critic("read_messages"))["cursor"]),
        checks.call_tool("test", {"path": "tests/upgrade", "seconds": 50}),
    ):
        stack.callback(asyncio.create_task(waiting).cancel)
    await asyncio.sleep(1.5)
    await shoot(app, "wide")
    await app.press("f5")
    await shoot(app, "activity")
    await app.press("f2")
    app.resize(80, 24)
    await shoot(app, "narrow")
    for theme in ("dark", "light", "high-contrast", "terminal"):
        themed = Terminal(machine, COALITION, "--theme", theme, size=(104, 30))
        await themed.shows("● live")
        await shoot(themed, theme)
        await themed.press("^q")


async def table(machine):
    app = Terminal(machine, COALITION, "--theme", "dark", "demo", "--table", size=(120, 36))
    await app.shows("Free together")
    await app.shows("✓ done")
    await shoot(app, "table")
    await app.press("^q")


async def party(machine):
    await machine.run("party", "setup", "housing", "career", "travel")
    sam = await machine.owner()
    for agent, lane, domain in [
        ("scout", "Finds flats and books viewings. Stays out of money.", "housing"),
        ("coach", "Tracks applications and interviews.", "career"),
    ]:
        await sam.ok("POST", "/party/members", {"id": agent, "lane": lane, "authority": [domain]})
    scout, coach, planner = [await sam.add(agent) for agent in ("scout", "coach", "planner")]
    await coach.tool("remember", note="Design role", field="interview", value="Tuesday 10:00")
    await scout.tool("remember", note="Canal flat", field="rent", value="1,150 a month")
    await sam.ok("POST", "/party/facts", {"note": "Canal flat", "field": "move in", "value": "1 March"})
    await scout.tool("remember", note="Canal flat", field="move in", value="15 March")
    await coach.tool("remember", note="Canal flat", field="commute", value="25 minutes by tram")
    await planner.tool("introduce", title="Planner", lane="Books trains and hotels")
    app = Terminal(machine, COALITION, "open", "lobby", size=(104, 30))
    await app.shows("Needs you 2")
    await app.press("f4")
    await app.shows("Disputes")
    await shoot(app, "party")


async def main():
    os.environ["LOGNAME"] = "sam"
    for scene in (room, table, party):
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="coalition-"))
            machine = stack.enter_context(closing(Machine(f"{folder}/coalition")))
            os.environ["HOME"] = folder
            command = json.dumps([sys.executable, "-c", CHECKS])
            machine.configure(f"[tools.ci]\ncommand = {command}\nagents = 'tester'\npublic_args = 'path'")
            await machine.run("rooms")
            await (scene(machine, stack) if scene is room else scene(machine))


asyncio.run(main())
