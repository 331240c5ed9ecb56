"""`POST /v1/traces`, and what the host makes of reported calls."""

import gzip
import json
import random

import pytest

from tests.support.spans import calls_of, export, model, span, tool
from tests.support.waiting import until

JSON = {"Content-Type": "application/json"}
PACKED = JSON | {"Content-Encoding": "gzip"}


@pytest.fixture
async def captured(sam, writer):
    await sam.ok("PUT", "/v1/members/writer/capture", {"on": True})
    return writer


async def send(agent, *spans):
    await agent.ok("POST", "/v1/traces", export(*spans))


@pytest.mark.parametrize("seed", range(3))
async def test_spans_in_any_order_and_twice_give_the_same_calls(sam, captured, seed):
    spans = [
        span(1, "agent run", seconds=3, unknown="attribute"),
        model(2, parent=1),
        tool(3, "plan", {"city": "Tromsø"}, parent=1, at=1, seconds=2),
        span(4, parent=3, at=1),
        tool(5, "fetch", parent=4, at=2, error="no route"),
    ] * 2
    random.Random(seed).shuffle(spans)
    for one in spans:
        await send(captured, one)
    asked, plan, fetch = sorted(await calls_of(sam), key=lambda call: call["at"])
    assert [call["tool"] for call in (asked, plan, fetch)] == ["own:model:small", "own:plan", "own:fetch"]
    assert (asked["parent"], plan["parent"], fetch["parent"]) == (plan["turn"], plan["turn"], plan["call"])
    assert (plan["ms"], plan["title"], fetch["status"]) == (2000, 'plan city="Tromsø"', "failed")
    assert "no route" in fetch["whole"]["result"]
    assert (await sam.ok("GET", "/calls/figures"))["tokens"] == {"writer": 1234}
    assert (await sam.view())["tokens"] == 0


async def test_the_room_sees_names_and_times_and_only_the_owner_can_search(sam, captured):
    ann = await sam.add("ann", "human")
    await send(captured, span(1, "SECRET"), tool(2, "look", {"for": "SECRET"}, 'a "SÉCRET" 100%', parent=1))
    assert "SECRET" not in json.dumps([await ann.events(), await ann.ok("GET", "/calls", whole=True)])
    for text, count in {"secret": 1, '"sécret" 100%': 1, "result": 0, "1_0": 0, "a%": 0}.items():
        assert len(await calls_of(sam, grep=text)) == count, text
    assert await calls_of(ann, grep="secret") == []


@pytest.mark.system
async def test_a_server_keeps_whole_calls_only_by_choice(machine):
    await machine.serve()
    sam = await machine.owner()
    await send(await sam.add("writer"), tool(1, "look", {"for": "SECRET"}))
    assert [(call["tool"], call["whole"]) for call in await calls_of(sam)] == [("own:look", None)]


async def test_a_packed_body_is_read_and_a_bomb_or_junk_is_refused(sam, writer):
    async def post(content, headers):
        return (await writer.http("POST", "/v1/traces", content=content, headers=headers)).status_code

    packed = gzip.compress(json.dumps(export(tool(1, "look"))).encode())
    assert await post(packed, PACKED) == 200
    assert await post(gzip.compress(bytes(50_000_000)), PACKED) == await post(bytes(2_000_000), JSON) == 413
    for content, headers in [(packed[:-9], PACKED), (b"[1]", JSON), (b"[" * 9000, JSON), (b"\xff\xff", {})]:
        assert await post(content, headers) == 400
    assert await sam.refused("POST", "/v1/traces", export()) == (403, "forbidden")
    assert len(await calls_of(sam)) == 1


async def test_one_call_again_and_again_goes_in_circles_until_another_comes(sam, captured):
    await send(captured, *(tool(number, "poll_job") for number in range(1, 8)))
    await send(captured, *(tool(number, "look", result=str(number)) for number in range(11, 18)))
    assert await sam.needs_you("circles") == []
    await send(captured, *(one for at in range(20, 25) for one in (tool(at, "look", at=at), model(at + 50, at=at))))
    (entry,) = await until(lambda: sam.needs_you("circles"))
    assert "writer is going in circles: own:look" in entry["text"]
    await send(captured, tool(30, "other"))
    await sam.say("so that all is written")
    assert await sam.needs_you("circles") == []


async def test_a_room_tool_can_go_in_circles_but_a_poll_cannot(sam, writer):
    for _ in range(6):
        await writer.tool("read_messages")
        await writer.tool("read_instructions_first")
    assert await sam.needs_you("circles") == []
    for _ in range(5):
        await writer.tool("search_messages", query="cart")
    await until(lambda: sam.needs_you("circles"))
