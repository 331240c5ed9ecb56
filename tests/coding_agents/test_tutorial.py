"""docs/tutorial.md, played as it is written."""

import re

from tests.support.seal import CHECKOUT
from tests.support.terminal import Terminal
from tests.support.waiting import until

# A block to carry out, or words in quotes that must be on the screen by then.
STEP = re.compile(r'^```([\w ]+)\n(.*?)^```|"([^"\n]+)"', re.MULTILINE | re.DOTALL)


async def press(app, key):
    if key == "ctrl+y":
        await app.shows("^y")
        while "^y" in app.text:  # A request takes no yes in the instant in which it appears.
            await app.press("^y")
        return
    await app.press(key.replace("ctrl+", "^"))
    if key == "ctrl+q":
        assert await app.exits() == 0


async def test_every_step_of_the_tutorial_does_what_it_says(station, machine):
    station.models["claude"].plays("It sells things.")
    for kind, block, words in STEP.findall((CHECKOUT / "docs/tutorial.md").read_text()):
        if kind == "sh app":
            app = Terminal(machine, "sh", "-c", f"cd {station.project} && exec {block}", **station.variables)
        elif kind == "sh":
            done = await station.run("sh", "-ec", block)
            assert done.status == 0, (block, done.err)
        elif kind == "text":
            await app.press(block.strip(), "enter")
        elif kind == "keys":
            for key in block.split():
                await press(app, key)
        else:
            await until(lambda: words in app.text, 90, why=lambda: f"{words}\n{app.text}")  # noqa: B023
    states = {agent["id"]: agent["state"] for agent in (await machine.run("agents", "--json")).json()["agents"]}
    assert states["claude"] != "stopped"
