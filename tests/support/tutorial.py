"""docs/tutorial.md, played as it is written."""

import asyncio
import re
import subprocess

from tests.support.seal import CHECKOUT
from tests.support.terminal import Terminal
from tests.support.waiting import until

# A block to carry out, or words in quotes that must be on the screen by then.
_STEP = re.compile(r'^```([\w ]+)\n(.*?)^```|"([^"\n]+)"', re.MULTILINE | re.DOTALL)
WHOLE = (CHECKOUT / "docs/tutorial.md").read_text()
WITHOUT_AN_ACCOUNT = WHOLE.partition("## 7.")[0]


async def _press(app, key):
    if key == "ctrl+y":
        await app.shows("^y")
        while "^y" in app.text:  # A request takes no yes in the instant in which it appears.
            await app.press("^y")
        return
    await app.press(key.replace("ctrl+", "^"))
    if key == "ctrl+q":
        assert await app.exits() == 0


async def follow(text, machine, folder, **variables):
    for kind, block, words in _STEP.findall(text):
        if kind == "sh app":
            app = Terminal(machine, "sh", "-c", f"cd {folder} && exec {block}", **variables)
        elif kind == "sh":
            options = {"cwd": folder, "env": machine.environment(**variables), "check": True}
            await asyncio.to_thread(subprocess.run, ["sh", "-ec", block], **options)
        elif kind == "text":
            await app.press(block.strip(), "enter")
        elif kind == "keys":
            for key in block.split():
                await _press(app, key)
        else:
            await until(lambda: words in app.text, why=lambda: f"{words}\n{app.text}")  # noqa: B023
