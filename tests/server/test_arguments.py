"""Tool arguments as models really send them."""

import asyncio

import pytest

from tests.support.members import code


@pytest.mark.parametrize("key", ["", "null", " NULL ", "None", "undefined", None])
async def test_a_key_that_says_nothing_loses_no_message(sam, writer, key):
    for text in ("one", "two"):
        await writer.tool("send_message", text=text, key=key)
    assert await sam.texts() == ["one", "two"]


@pytest.mark.parametrize("nothing", ["", "null", 0, "0"])
async def test_a_reply_to_nothing_is_no_reply(sam, writer, nothing):
    await writer.tool("send_message", text="hello", reply_to=nothing)
    assert [message["reply_to"] for message in await sam.messages()] == [None]


@pytest.mark.parametrize("nothing", ["", "null"])
async def test_every_optional_argument_may_say_nothing(sam, writer, nothing):
    await sam.say("hello")
    page = await writer.tool("read_messages", room=nothing, cursor=nothing, wait_s=nothing, keep_place=nothing)
    assert len(page["messages"]) == 1
    assert (await writer.tool("claim", name="x", minutes=nothing, release=nothing))["holder"] == "writer"
    kept = await writer.tool(
        "remember", text="hi", **dict.fromkeys(["agent", "about", "note", "field", "value"], nothing)
    )
    assert kept["outcome"] == "kept"


async def test_a_required_argument_is_taken_at_its_word(sam, writer):
    await writer.tool("send_message", text="null")
    assert await sam.texts() == ["null"]


async def test_a_key_that_is_used_again_for_other_text_posts_nothing_and_warns(sam, writer):
    first = await writer.tool("send_message", text="one", key="k")
    assert await writer.tool("send_message", text="one", key="k") == first
    assert "Nothing was posted" in (await writer.tool("send_message", text="two", key="k"))["warning"]
    assert await sam.texts() == ["one"]


async def test_ids_may_be_written_as_people_write_them(sam, writer):
    seq = (await sam.say("hello"))["seq"]
    assert "ack" in (await writer.tool("react", room="#Lobby", message=f"#{seq}", reaction="ACK"))["reactions"]
    assert (await writer.tool("onboard", agent="@writer"))["you"]["id"] == "writer"


async def test_a_wait_that_is_too_long_is_cut(sam, writer):
    waiting = asyncio.create_task(writer.tool("read_messages", wait_s=3600))
    await sam.is_connected("writer")
    await sam.say("hello")
    assert len((await waiting)["messages"]) == 1


async def test_the_room_can_be_left_out_only_by_an_agent_that_is_in_one(sam, writer):
    async def send():
        return (await writer.http("POST", "/v1/tools/send_message", {"text": "hi"})).json()

    assert "seq" in await send()
    assert (await sam.ended("http:send_message"))[0]["args"]["room"] == "lobby"
    await (await sam.new_room("other")).add("writer")
    refusal = await send()
    assert code(refusal) == "invalid"
    assert "lobby, other" in refusal["error"]["message"]


async def test_an_overtaken_wait_is_no_delivery_until_its_cursor_comes_back(sam, writer):
    waiting = asyncio.create_task(writer.tool("read_messages", wait_s=50))
    await sam.is_connected("writer")
    await writer.tool("set_status", status="gave up waiting")
    await sam.say("stop")
    page = await waiting
    assert (await sam.messages())[0]["delivered_to"] == []
    assert (await writer.tool("set_status", status="busy"))["unread_steering"] == 1

    await writer.tool("read_messages", cursor=page["cursor"])
    assert (await sam.messages())[0]["delivered_to"] == ["writer"]


async def test_waits_in_two_rooms_do_not_overtake_each_other(sam, writer):
    other = await sam.new_room("other")
    await other.add("writer")
    waits = []
    for room in (sam, other):
        waits.append(asyncio.create_task(writer.tool("read_messages", room=room.room, wait_s=50)))
        await room.is_connected("writer")
    for room, wait in zip((sam, other), waits, strict=True):
        await room.say("hello")
        await wait
        assert (await room.messages())[0]["delivered_to"] == ["writer"]
