"""The main screens, character for character. `SNAPSHOTS=write make test` writes them anew."""

import os
import re
from pathlib import Path

import pytest

from tests.support.spans import export, model, span, tool
from tests.support.waiting import until

FOLDER = Path(__file__).with_name("snapshots")
ANSWER = """\
## Found it
`total()` took the percentage for cents, in shop/__init__.py.

| File | Change |
|---|---|
| cart.py | divide by 100 |

- [x] mend it
- [ ] run the tests
"""
SCREENS = {
    "room": [],
    "transcript": ["escape"],
    "zoomed": ["f7"],
    "digest": ["f9"],
    "agents": ["f6"],
    "activity": ["f5"],
}
# What differs from run to run.
UNSTEADY = {
    r"─+ \w+day \d+ \w+ \d{4} ─+": "─",
    r"\d\d \w{3}(?= \d\d:)": "D",
    r"\d\d(?=:\d\d)|(?<=:)\d\d": "0",
}


def steady(screen):
    for pattern, mark in UNSTEADY.items():
        screen = re.sub(pattern, lambda found, mark=mark: mark * len(found[0]), screen)
    return "".join(f"{line.rstrip()}\n" for line in screen.split("\n"))


@pytest.mark.parametrize("size", [(120, 40), (80, 24)], ids=str)
async def test_the_main_screens_are_as_they_were(sam, writer, open_app, size):
    await sam.ok("PUT", "/v1/members/writer/capture", {"on": True})
    asked = await sam.say("@writer why is the total wrong?")
    await writer.say(ANSWER, reply_to=asked["seq"])
    await writer.ok("PUT", f"/messages/{asked['seq']}/reactions/ack")
    spans = [
        span(1, "turn", seconds=4),
        model(2, parent=1),
        tool(3, "read", {"path": "cart.py"}, parent=1, at=1, seconds=2),
    ]
    await writer.ok("POST", "/v1/traces", export(*spans))
    async with open_app(size=size) as user:
        await user.shows("run the tests")
        for name, keys in SCREENS.items():
            await user.press(*keys)
            file = FOLDER / f"{name}-{size[0]}x{size[1]}.txt"
            if os.environ.get("SNAPSHOTS") == "write":
                await user.pilot.pause(2)
                file.write_text(steady(user.text))
            await until(lambda file=file: steady(user.text) == file.read_text(), why=lambda: steady(user.text))
            if keys:
                await user.press("f7" if name == "zoomed" else "escape")
