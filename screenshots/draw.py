"""`make screenshots`: drive the installed app on a pseudo-terminal, with agents in the room.

The coding agents are scripted ones that speak ACP. The runners, the host and the app are the real ones.
"""

import asyncio
import os
import sys
import tempfile
from contextlib import AsyncExitStack, closing
from pathlib import Path

from screenshots.picture import Recording, save_picture
from tests.support.processes import COALITION, Machine
from tests.support.repositories import new_repository
from tests.support.scripted_model import ScriptedModel, Use
from tests.support.terminal import Terminal

HERE = Path(__file__).parent
SCRIPTED = [sys.executable, str(HERE / "scripted_agent.py")]
IDENTITY = "git config user.name sam; git config user.email sam@example.org"
WEATHER = str(HERE.parent / "tests/support/unchanged_agents.py")


async def shoot(app, name, *as_its_caption_says):
    await asyncio.sleep(1.2)
    await app.shows(*as_its_caption_says)
    save_picture(app.screen, HERE / f"{name}.png")


async def team(machine):
    sam = await (await machine.owner()).new_room("shop", topic="Fix the cart")
    folder = new_repository(machine.home.with_name("shop"), IDENTITY)
    for agent in ("coder", "tester", "reviewer"):
        await machine.run("start", agent, "--room", "shop", "--dir", folder, "--", *SCRIPTED, agent)
    app = Terminal(machine, COALITION, "open", "shop", size=(120, 36))
    await app.shows("reviewer idle")
    return sam, app


async def recording(machine):
    _, app = await team(machine)
    film = Recording(app.screen)

    async def hold(seconds, *texts):
        await app.shows(*texts)
        await asyncio.sleep(0.6)
        film.add(seconds)

    async def write(text):
        for word in text.split():
            await app.press(f"{word} ")
            film.add(0.14)
        await app.press("enter")

    await hold(1)
    await write("@coder fix the discount. @tester run the whole suite from a clean build.")
    await hold(1.5, "tests/test_total.py")
    await hold(2.5, "pytest -q tests/cart", "tester asks")
    await write("@coder leave the tax code alone.")
    await hold(2.5, "heard in mid-turn")
    await app.press("^n")
    await hold(2.5, "^y")
    await app.press("^y")
    await hold(2, "tester working")
    await write("/stop coder")
    await hold(3, "coder idle")
    film.save(HERE / "recording.gif")


async def room(machine):
    sam, app = await team(machine)
    await app.press("@reviewer why is the total wrong?", "enter")
    await app.shows("as if it were cents")
    await app.press("@coder fix the discount. @tester run the whole suite from a clean build.", "enter")
    await app.shows("pytest -q tests/cart", "tester asks")
    await app.press("@coder leave the tax code alone.", "enter")
    await app.shows("heard in mid-turn")
    await sam.ok("PATCH", "/me", {"read": (await sam.view())["seq"]})
    await asyncio.sleep(5)
    await shoot(app, "wide")
    await app.press("f6")
    await shoot(app, "agents", "Your agents", "Fix the discount")
    await app.press("f2")
    app.resize(80, 24)
    await shoot(app, "narrow")
    themed = Terminal(machine, COALITION, "--theme", "light", "open", "shop", size=(104, 30))
    await shoot(themed, "light", "┊ ◐ pytest -q tests/cart", "┊ ✓ git status")
    await themed.press("^q")


async def review(machine):
    app = Terminal(machine, COALITION, "demo", size=(120, 18))
    await app.shows("demo-writer idle")
    for task in ("@demo-critic review", "@demo-writer fix the cart", "@demo-writer never negative --after 2"):
        await app.press(f"/task {task}", "enter")
    await app.shows("demo-writer asks")
    (request,) = (await machine.run("requests", "--json")).json()["requests"]
    await machine.run("allow", request["id"])
    await app.shows("Review 1")
    await app.press("^b")
    await shoot(app, "tasks", "never negative", "waiting", "done")
    await app.press("^l")
    await app.shows("def total")
    await app.press("c")
    await app.shows("Your comment")
    await app.press("This must never be negative", "enter")
    await shoot(app, "review", "1 comment", "def total")
    await app.press("^q")
    await app.exits()


async def activity(machine):
    with closing(ScriptedModel()) as model:
        model.plays([Use("get_weather", {"city": city}) for city in ("Oslo", "Rome")], "Nowhere: it snows in both.")
        await machine.run("watch", "--as", "weather", "--", sys.executable, WEATHER, "pydantic_ai", model.url)
    app = Terminal(machine, COALITION, "open", "lobby", size=(120, 36))
    await app.shows("● live")
    await app.press("f5")
    await app.shows("get_weather")
    await app.press("end")
    await shoot(app, "activity", "New messages", "Tools offered")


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
    os.chdir("/")  # In a repository the app would open that project's room.
    for scene in (recording, room, review, activity, table, party):
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="coalition-"))
            machine = stack.enter_context(closing(Machine(f"{folder}/coalition")))
            os.environ["HOME"] = folder
            await machine.run("rooms")
            await scene(machine)


asyncio.run(main())
