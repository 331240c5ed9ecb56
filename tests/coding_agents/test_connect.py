"""What `coalition connect` prints, pasted into a shell, and then the plain program."""

import asyncio
import re
from pathlib import Path

import pytest

from tests.support.coding_agents import HEADLESS
from tests.support.scripted_model import Shell, Use


async def paste(station, *options):
    printed = await station.run("coalition", "connect", "writer", *options)
    lines = [line for line in printed.out.splitlines() if not line.startswith("#")]
    pasted = await station.run("sh", "-ec", "\n".join(lines))
    assert pasted.status == 0, pasted
    return printed.out


@pytest.mark.parametrize("way", [[], ["--http"]], ids=["bridge", "http"])
async def test_the_program_reads_the_room_is_steered_and_answers(station, script, kind, sam, way):
    await paste(station, "--client", kind, *way)
    script.plays(
        Use("read_instructions_first"),
        Use("read_messages", {"wait_s": 120}),
        Use("send_message", {"text": "On it.", "key": "null"}),
        "Done.",
    )
    running = asyncio.create_task(station.run(*HEADLESS[kind], "Join the room."))
    await sam.is_connected("writer", seconds=90)
    await sam.say("take the draft")
    done = await running

    assert done.status == 0, done
    assert script.holding("Order of authority")[0] == 1
    assert script.holding("take the draft")[0] == 2
    assert await sam.texts("writer") == ["On it."]
    assert "exclusiveMinimum" not in room_tools(script)


def room_tools(script):
    offered = script.requests[0].tools.items()
    return str([tool for name, (tool, namespace) in offered if "coalition" in f"{namespace} {name}"])


async def test_the_set_up_allows_nothing_but_the_rooms_tools(station, script, kind, sam):
    await paste(station, "--client", kind)
    outside = Path.home() / f"touched-by-{kind}"  # Codex may write in /tmp by its own default.
    script.plays(Shell(f"touch {outside}"), Use("send_message", {"text": "Still here."}), "Done.")
    await station.run(*HEADLESS[kind], "Touch it.")
    assert script.requests
    assert not outside.exists()


async def test_it_can_be_pasted_twice_and_undone_as_it_says(station, script, kind, sam):
    await paste(station, "--client", kind)
    printed = await paste(station, "--client", kind)
    undo = re.findall(r"(?m)^# (?:To undo it|and): (.*)", printed)
    assert (await station.run("sh", "-ec", "\n".join(undo))).status == 0

    await station.run(*HEADLESS[kind], "Hello.")
    assert room_tools(script) == "[]"
    settings = (".claude/settings.json", ".codex/config.toml", ".gemini/settings.json")
    kept = [path.read_text() for name in settings if (path := station.user_home / name).exists()]
    assert not re.search(r"mcp__coalition|mcp_servers.coalition|\"coalition\"", "".join(kept))
