"""The installed command on a pseudo-terminal."""

import asyncio
import re
import signal
import sys
import termios

import pytest

from tests.support.processes import COALITION, signal_every_thread
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.system


async def test_from_an_empty_home_through_a_dead_host_to_a_clean_exit(machine):
    terminal = Terminal(machine, COALITION, EDITOR="sh -c 'echo from the editor > $0'")
    await terminal.shows("● live", "No agents here yet")
    terminal.type("helo\x7flo")
    await terminal.press("!", "enter")
    await terminal.shows("▌ hello!")
    dead = await machine.kill_host()
    sam = await machine.owner()
    terminal.type("one\rtwo\r\tthree\r")
    await terminal.shows("│ two", "three", "● live")
    assert machine.host_file().pid != dead and await sam.texts() == ["hello!"]
    await terminal.press("^g")
    await terminal.shows("│ from the editor")
    await terminal.press("^q")
    assert await terminal.exits() == 0 and machine.host_file()


async def test_no_frame_at_the_start_tells_of_new_messages_when_there_are_none(machine, sam):
    await sam.say("my own words")
    terminal = Terminal(machine, COALITION)
    await terminal.shows("● live", "my own words")
    assert b"0 new messages" not in terminal.raw


@pytest.mark.skipif(sys.platform != "linux", reason="sends a signal to a chosen thread")
async def test_a_signal_tears_no_frame_on_a_slow_terminal_also_if_python_is_told_not_to_buffer(machine, sam):
    # With so many changes of style, the frame is larger than a terminal's buffer.
    lines = [f"{'**a** b ' * 40}line {number}." for number in range(30)]
    terminal = Terminal(machine, COALITION, size=(400, 60), PYTHONUNBUFFERED="1")
    await terminal.shows("● live")
    with terminal.stalled():
        await sam.say("\n".join(lines))
        await terminal.trickles_until("line 0.")
        signal_every_thread(terminal.process, signal.SIGWINCH)
    await terminal.shows(*(f"line {number}." for number in range(30)))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.system
async def test_the_terminal_is_restored_after_a_signal(machine, sam, number):
    terminal = Terminal(machine, COALITION)
    await terminal.shows("● live")
    terminal.process.send_signal(number)
    await terminal.exits()
    assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO
    assert all(
        terminal.raw.rfind(mode + b"l") > terminal.raw.rfind(mode + b"h") for mode in (b"?1049", b"?1000", b"?2004")
    )


async def test_a_terminal_without_colour_or_utf8_is_sent_neither(machine, sam, writer):
    await writer.say("**naïve** 東京 `x`\n\n- item\x1b]52;c;eA==\x07")
    terminal = Terminal(machine, COALITION, size=(80, 24), NO_COLOR="1", LC_ALL="C")
    await terminal.shows("* live", "naive ????", "+- Transcript")
    await writer.say("@sam look")
    await terminal.shows("Needs you 1")
    await until(lambda: b"\x07" in terminal.raw)
    assert terminal.raw.isascii() and b"\x1b]52" not in terminal.raw
    assert not re.search(rb"[\[;](?:3[0-8]|4[0-8]|9[0-7]|10[0-7])(?:;[\d;]*)?m", terminal.raw)


async def test_nothing_is_written_at_rest(machine, sam):
    terminal = Terminal(machine, COALITION, size=(80, 24))
    await terminal.shows("live")

    async def stays_silent():
        written = len(terminal.raw)
        await asyncio.sleep(2.2)  # This spans two of the app's ticks.
        return len(terminal.raw) == written

    await until(stays_silent, seconds=10)


@pytest.mark.system
async def test_sixteen_colours_get_the_terminals_own(machine, sam):
    terminal = Terminal(machine, COALITION, TERM="xterm", COLORTERM="")
    await terminal.shows("● live")
    assert b"38;2;" not in terminal.raw and b"38;5;" not in terminal.raw


async def test_a_dumb_terminal_gets_lines_and_can_read_steer_and_react(machine, sam, writer):
    seq = (await writer.say("a draft"))["seq"]
    terminal = Terminal(machine, COALITION, TERM="dumb")
    await terminal.shows("New from here", "writer (agent): a draft")
    terminal.type(f"/ack {seq}\rgo on\r/hlep\r")
    await terminal.shows(f"gave ack on #{seq}", "sam (person): go on", "waiting for writer", "Did you mean '/help'?")
    await writer.tool("claim", name="the draft")
    terminal.type("/edit stop\r/mute @writer\r/release the draft\r")
    await terminal.shows(": stop", "muted", 'released the claim of writer on "the draft"')
    terminal.type("\x04")
    assert await terminal.exits() == 0 and b"\x1b" not in terminal.raw


@pytest.mark.system
@pytest.mark.parametrize(("has_company", "rooms"), [(False, ["lobby"]), (True, ["lobby", "demo"])])
async def test_a_demo_that_is_left_half_way_leaves_its_room_only_if_others_were_in_it(machine, sam, has_company, rooms):
    terminal = Terminal(machine, COALITION, "demo")
    await terminal.shows("demo-writer idle")
    await terminal.press("/task @demo-writer fix the cart", "enter")
    await terminal.shows("demo-writer asks")
    if has_company:
        await sam.inside("demo").add("mine")
        await sam.inside("demo").ok("DELETE", "/members/mine")
    await terminal.press("^q")
    assert await terminal.exits() == 0
    assert [room["id"] for room in (await sam.personal())["rooms"]] == rooms


@pytest.mark.system
async def test_a_mistyped_room_or_token_ends_with_one_line(machine, sam):
    wrong_room, wrong_token = (
        Terminal(machine, COALITION, "open", "loby"),
        Terminal(machine, COALITION, COALITION_TOKEN="x"),
    )
    assert await wrong_room.exits() == await wrong_token.exits() == 1
    assert b"Did you mean 'lobby'?" in wrong_room.raw and b"token is wrong" in wrong_token.raw


@pytest.mark.system
async def test_a_host_with_other_settings_is_offered_a_restart(machine):
    await machine.run("rooms")
    before = machine.host_file().pid
    terminal = Terminal(machine, COALITION, COALITION_RATE_LIMIT="9")
    await terminal.shows("other settings")
    await terminal.press("/restart", "enter")
    await terminal.shows("has restarted")
    assert machine.host_file().pid != before
