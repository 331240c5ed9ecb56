"""Nobody speaks who was told not to, and nobody fills the host."""

import asyncio
import json

import pytest

from tests.support.members import code
from tests.support.waiting import until

WORDS = "zqwords"
HOLDS = [("", {"settings": {"paused": True}}), ("/members/writer", {"muted": True})]


@pytest.fixture
async def ann(sam):
    await sam.settings(guest_agents=True)
    return await sam.add("ann", "human")


async def test_demoting_a_person_demotes_the_agents_that_they_brought(sam, ann, writer):
    hers = await ann.add("hers")
    await sam.ok("PATCH", "/members/ann", {"role": "viewer"})
    assert code(await hers.tool("send_message", text=WORDS)) == "forbidden"
    assert [(await sam.member(id))["role"] for id in ("hers", "writer")] == ["viewer", "member"]


async def test_a_viewers_agent_cannot_be_promoted_before_she_is(sam, ann):
    hers = await ann.add("hers")
    await sam.ok("PATCH", "/members/ann", {"role": "viewer"})
    assert await sam.refused("PATCH", "/members/hers", {"role": "member"}) == (409, "conflict")
    for member in ("ann", "hers"):
        await sam.ok("PATCH", f"/members/{member}", {"role": "member"})
    assert (await hers.say("back"))["text"] == "back"


@pytest.mark.parametrize("hold", HOLDS)
async def test_a_silenced_agent_puts_no_words_before_the_room(sam, writer, sitting, hold):
    await sitting.open(goal="write the note")
    seq = (await writer.say("before"))["seq"]
    await sam.ok("PATCH", *hold)
    ways = [
        ("POST", "/messages", {"text": WORDS}),
        ("PATCH", f"/messages/{seq}", {"text": WORDS}),
        ("PATCH", "/me", {"name": WORDS}),
        ("PATCH", "/me", {"status": WORDS}),
        ("POST", "/claims", {"name": WORDS}),
    ]
    for way in ways:
        assert (await writer.refused(*way))[1] in ("paused", "muted"), way
    async with writer.mcp() as call:
        for tool in (await call.client.list_tools()).tools:
            texts = [name for name in tool.input_schema["properties"] if name != "room"]
            await call(tool.name, **dict.fromkeys(texts, WORDS), **{WORDS: 1})
        await call(WORDS)
    assert [shown for shown in (*await sam.events(), await sam.view()) if WORDS in json.dumps(shown)] == []


@pytest.mark.parametrize("hold", HOLDS)
async def test_a_silenced_agent_can_still_keep_or_give_up_what_it_has(sam, writer, hold):
    await writer.tool("claim", name="draft")
    await writer.tool("set_status", status="writing")
    await sam.ok("PATCH", *hold)
    answers = [
        await writer.tool("claim", name="draft"),
        await writer.tool("claim", name="draft", release=True),
        await writer.tool("set_status", status=""),
    ]
    assert not any("error" in answer for answer in answers)


async def test_a_person_can_make_only_so_many_rooms_and_a_purge_frees_one(hosts, sam, ann):
    await hosts.start(room_quota=2)
    made = await asyncio.gather(*(ann.http("POST", "/v1/rooms", {"id": f"r{n}"}) for n in range(5)))
    assert sorted(answer.status_code for answer in made) == [200, 200, 403, 403, 403]
    await sam.ok("DELETE", f"/v1/host/rooms/{next(one for one in made if one.is_success).json()['id']}")
    await ann.new_room("another")


async def test_inviting_a_friend_gives_no_further_quota(hosts, ann):
    await hosts.start(room_quota=1)
    friend = await (await ann.new_room("hers")).add("friend", "human")
    assert await friend.refused("POST", "/v1/rooms", {"id": "more"}) == (403, "over_quota")


async def test_the_hosts_owner_has_no_quota(hosts, sam):
    await hosts.start(room_quota=1, storage_quota_mib=0.001)
    assert (await (await sam.new_room("more")).say("x" * 5000))["seq"] < (await sam.say("on"))["seq"]


async def test_a_person_and_her_agents_share_one_storage_quota(hosts, sam, ann):
    hers = await ann.add("hers")
    await hosts.start(storage_quota_mib=0.1)
    sent = [await member.say("x" * 60_000) for member in (ann, hers)]
    await hosts.start()
    assert await ann.refused("POST", "/messages", {"text": "more"}) == (403, "over_quota")
    assert code(await hers.tool("send_message", text="more")) == "over_quota"
    report = {"kind": "text", "id": "1", "text": "more"}
    assert await hers.refused("POST", "/reports", {"reports": [report]}) == (403, "over_quota")
    assert (await hers.tool("read_messages"))["messages"]
    await ann.ok("DELETE", f"/messages/{sent[0]['seq']}")
    await hers.say("room again")


async def test_only_the_hosts_owner_lists_archives_and_purges_any_room(sam, ann):
    hers = await ann.new_room("hers")
    await hers.say("x" * 5000)
    deeds = [("GET", "", None), ("PATCH", "/hers", {"archived": True}), ("DELETE", "/hers", None)]
    for method, path, body in deeds:
        assert await ann.refused(method, f"/v1/host/rooms{path}", body) == (403, "forbidden")
    listed = (await sam.ok("GET", "/v1/host/rooms"))["rooms"][0]
    assert (listed["id"], listed["founder"], listed["bytes"] > 5000) == ("hers", "ann", True)
    await sam.ok("PATCH", "/v1/host/rooms/hers", {"archived": True})
    assert await hers.refused("POST", "/messages", {"text": "x"}) == (403, "archived")
    assert await hers.refused("PATCH", "", {"archived": False}) == (403, "forbidden")


async def test_a_purge_ends_the_waits_and_the_lists_that_had_the_room(sam, ann):
    hers = await ann.new_room("hers")
    waiting = asyncio.create_task((await hers.add("bot")).tool("read_messages", wait_s=50))
    await hers.is_connected("bot")
    async with ann.stream("/v1/me/stream") as stream:
        assert '"hers"' in await stream.recv()
        await sam.ok("DELETE", "/v1/host/rooms/hers")
        assert code(await asyncio.wait_for(waiting, 20)) == "room_not_found"

        async def is_unlisted():
            return '"hers"' not in await stream.recv()

        await until(is_unlisted)


async def test_the_purge_command_asks_first(machine, sam):
    await sam.new_room("junk")
    assert (await machine.run("purge", "junk")).failed_with("--yes", 2)
    assert (await machine.run("purge", "junk", "--yes")).out == "Purged junk.\n"
    assert "junk" not in (await machine.run("rooms", "--all")).out


async def test_a_purged_lobby_is_made_again_empty(sam, writer):
    await writer.say("x" * 30_000)
    await sam.ok("DELETE", "/v1/host/rooms/lobby")
    (lobby,) = (await sam.ok("GET", "/v1/host/rooms"))["rooms"]
    assert (await sam.texts(), lobby["members"], lobby["bytes"] < 2000) == ([], 1, True)
