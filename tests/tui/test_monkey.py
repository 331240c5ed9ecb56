"""Random input, as a terminal sends it, on every tab and window. A failure names its seed."""

import asyncio
import os
import random
import string

import pytest

from tests.support import mouse
from tests.support.traffic import SOAK
from tests.support.waiting import until
from tests.tui.scenes import AWKWARD, SCENES, enter, set_stage

pytestmark = pytest.mark.system

SEEDS = [int(os.environ["SEED"])] if "SEED" in os.environ else range(6 if SOAK else 1)
STEPS = 400 if SOAK else 40
ARROWS = ["\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[H", "\x1b[F", "\x1b[5~", "\x1b[6~", "\x1b[3~", "\x1b[Z"]
FUNCTION_KEYS = ["\x1bOP", "\x1bOQ", "\x1bOR", "\x1bOS", "\x1b[15~", "\x1b[17~", "\x1b[24~", "\x1b[1;5B"]
CONTROL_KEYS = [chr(ord(letter) & 31) for letter in "abcdefjklnoprsuvwxyz"]
KEYS = [
    *string.ascii_letters,
    *"123456/@ 界é",
    *["\r", "\t", "\x1b", "\x7f"] * 4,
    *ARROWS,
    *FUNCTION_KEYS,
    *CONTROL_KEYS,
]
SIZES = [(120, 40), (80, 24), (40, 15), (100, 30), (200, 60), (21, 6), (3, 2)]
# These would end the app, or start or restart a process.
HARMLESS = "[keys]\nquit = []\ndemo = []\neditor = []\nedit_line = []\nstart_team = []\n"
SENTENCES = ["do you have a yes for me? ", "Yes, 1 or 2: y ", "a b c d e f l m n o r s t w x E ", "make owner ", "ok"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_input(chance, size):
    def place():
        return chance.randrange(size.width), chance.randrange(size.height)

    here = place()
    return chance.choice(
        [
            [chance.choice(KEYS)],
            chance.choices(KEYS, k=4),
            [mouse.point(here), mouse.click(here)],
            [mouse.click(here, button=chance.randrange(3))],
            [mouse.click(here)] * chance.choice([2, 3]),
            [mouse.point(here), *mouse.drag(here, place(), place())],
            [mouse.wheel(here, up=chance.random() < 0.6)] * 3,
            [f"\x1b[200~{chance.choice(AWKWARD)}\x1b[201~"],
            ["\x1b[O", "\x1b[I"],
        ]
    )


async def keep_the_room_busy(chance, writer):
    while True:
        sent = await writer.tool("send_message", text=chance.choice(AWKWARD))
        await writer.tool("set_status", status=chance.choice(AWKWARD)[:100])
        await writer.tool("react", message=sent.get("seq", 1), reaction="agree")
        if chance.random() < 0.3:
            await writer.http(chance.choice(["PATCH", "DELETE"]), f"/messages/{sent.get('seq', 1)}", {"text": "界"})
        await asyncio.sleep(0.3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SCENES)
async def test_no_input_crashes_the_app(machine, sam, writer, sitting, open_app, monkeypatch, name, seed):
    machine.configure(HARMLESS)
    chance = random.Random(f"{name} {seed}")
    await set_stage(SCENES[name].stage, sam, writer, sitting)
    async with open_app() as user:
        await enter(user, SCENES[name])
        exits = []
        # The menu also has Quit. Only an end with an error is a crash.
        monkeypatch.setattr(user.app, "exit", lambda error=None, **_: exits.append(error))
        traffic = asyncio.create_task(keep_the_room_busy(random.Random(seed), writer))
        for _ in range(STEPS):
            if chance.random() < 0.05:
                await user.pilot.resize_terminal(*chance.choice(SIZES))
            if chance.random() < 0.04:
                # For a moment no room is open, whatever the screen shows. Then the app finds the lobby again.
                user.app.session.switch("gone")
            await user.sends(*random_input(chance, user.app.size))
            await until(lambda: user.text)  # Reading the screen draws it. A window that has just opened has no size.
        traffic.cancel()
        assert user.app.is_running
        assert not any(exits)
        monkeypatch.delattr(user.app, "exit")


def harm_in(events):
    """The events that destroy or grant something. Posting, reacting and renaming do neither."""
    harmless = ("coalition.message", "coalition.message.edited", "coalition.reaction", "coalition.tool")
    harmless += ("coalition.task.added", "coalition.task.placed", "coalition.task.edited")
    by_sam = [event for event in events if event["author"]["id"] == "sam" and event["type"] not in harmless]
    reversible = {"id", "name", "status", "topic", "muted", "offers", "seat", "last"}
    return [event for event in by_sam if "left" in event["type"] or not event["data"].keys() <= reversible]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [name for name in SCENES if name not in ("menu", "palette", "room", "help", "search")])
async def test_no_run_of_ordinary_typing_destroys_or_grants(sam, writer, sitting, open_app, home, name, seed):
    def vault():
        return {path: path.read_bytes() for path in home.glob("vault/**/*.md") if path.name != "HANDBOOK.md"}

    chance = random.Random(f"{name} {seed}")
    await set_stage(SCENES[name].stage, sam, writer, sitting)
    async with open_app() as user:
        await enter(user, SCENES[name])
        seen, files = len(await sam.events()), vault()
        for _ in range(STEPS // 5):
            await user.sends(*chance.choice(SENTENCES), *chance.choice(["\r", "\r\r", "\t", "\x7f"]))
    assert harm_in((await sam.events())[seen:]) == []
    assert vault() == files
    assert len(await sam.needs_you("request")) == (SCENES[name].stage in ("team", "work"))
    assert not (home / "team").exists()
    assert "Capture is off" in (await sam.http("GET", "/v1/members/writer/capture/any")).text
