"""The activity view as an inspector."""

import sys
from pathlib import Path

import pytest

from tests.support.spans import export, model, span, tool


@pytest.fixture
async def a_turn(sam, writer):
    await sam.ok("PUT", "/v1/members/writer/capture", {"on": True})
    spans = [
        span(1, "weather run", seconds=15),
        model(2, parent=1),
        tool(3, "forecast", {"city": "Oslo"}, '{"sky": "snow"}', parent=1, at=1, seconds=12),
        tool(4, "download", result="\0\1\2" * 9000, parent=3, at=2),
        tool(5, "forecast", {"city": "Atlantis"}, "", parent=1, at=14, error="no such city"),
    ]
    await writer.ok("POST", "/v1/traces", export(*spans))


async def test_calls_nest_under_their_turn_and_the_detail_follows_the_cursor(a_turn, open_app):
    async with open_app() as user:
        await user.press("f5")
        await user.shows("writer weather run", 'forecast city="Oslo"', "writer 1.2k tokens")
        assert user.where("~ download")[0] == user.where("~ forecast")[0] + 2
        await user.press("j")
        await user.shows('"sky": "snow"')
        await user.press("j")
        await user.shows("[binary data: the rest is cut")
        await user.press("n")
        await user.shows("│ no such city")


async def test_calls_are_searched_sorted_and_compared(a_turn, open_app):
    async with open_app(size=(80, 24)) as user:
        await user.press("f5")
        await user.shows("4 loaded")
        await user.press("s")
        await user.shows('"city": "Oslo"')
        await user.press("m", "slash")
        await user.shows("Search calls")
        await user.press(*"SUCH", "enter")
        await user.shows("1 loaded", "no such city")
        await user.press("m")
        await user.shows('-  "city": "Oslo"', '+  "city": "Atlantis"')


@pytest.mark.system
async def test_a_lent_call_is_run_again_as_ones_own_after_a_confirmation(hosts, open_app):
    server = [sys.executable, str(Path(__file__).parents[1] / "support/lent_server.py")]
    sam = await hosts.start(tools={"box": {"agents": ["coder"], "command": server}})
    coder = await sam.add("coder")
    await sam.ok("PUT", "/v1/members/coder/capture", {"on": True})
    async with coder.mcp(path="/mcp/box?room=lobby") as tools:
        await tools.client.call_tool("work", {"path": "a.py", "words": "once"})
    async with open_app() as user:
        await user.press("f5")
        await user.shows('"pid"')
        assert user.text.count('"pid"') == 1
        await user.press("e")
        await user.shows("really runs the tool")
        await user.press("down", "end", "left", "left", "c")
        await user.press("ctrl+y")
        await user.shows("Your call of work is done", '"path": "a.pyc"')
    assert [call["seat"] for call in await sam.ended("mcp:box.work")] == ["coder", "sam"]
    assert await coder.refused("POST", "/lent/box", {"tool": "work"}) == (403, "forbidden")


@pytest.mark.system
async def test_a_tool_is_called_through_a_form_made_from_its_schema(hosts, open_app):
    server = [sys.executable, str(Path(__file__).parents[1] / "support/lent_server.py")]
    await hosts.start(tools={"box": {"command": server}})
    async with open_app() as user:
        await user.enter("/call box add")
        await user.shows("numbers (a list, as JSON, required)", "read-only")
        await user.press("4", "ctrl+s")
        await user.shows("numbers takes a list, as JSON, not")
        await user.press("backspace", "[", "4", "]", "ctrl+s")
        await user.shows("Your call of add is done", "4 kg")
