import asyncio

from coalition_tui.embed import Activity
from coalition_tui.host.caller import Caller
from coalition_tui.host.live.rate import RateLimit
from coalition_tui.host.needs_you import attention
from tests.support.waiting import until


async def test_unread_counts_and_mentions_follow_the_private_read_mark(sam, writer):
    other = await sam.new_room("other")
    await other.add("writer")
    await writer.say("plain")
    mention = await writer.inside("other").say("@sam look")
    assert [(room["unread"], room["mentions"]) for room in (await sam.personal())["rooms"]] == [(1, 0), (1, 1)]
    assert [(entry["room"], entry["seq"]) for entry in await sam.needs_you("mention")] == [("other", mention["seq"])]
    log = await other.events()
    await other.ok("PATCH", "/me", {"read": mention["seq"]})
    assert await sam.needs_you("mention") == [] and await other.events() == log


async def test_steering_that_is_not_picked_up_needs_you(sam, writer, monkeypatch):
    await sam.say("do it")
    assert await sam.needs_you("unheard") == []
    monkeypatch.setattr(attention, "UNHEARD_SECONDS", 0)
    await sam.add("joined-later")
    assert [entry["text"].split()[0] for entry in await sam.needs_you("unheard")] == ["writer"]
    await writer.tool("read_messages")
    assert await sam.needs_you("unheard") == []
    await sam.say("@joined-later only you")
    await sam.say("@writer and you")
    assert sorted(entry["text"] for entry in await sam.needs_you("unheard")) == [
        "joined-later has not picked up: @joined-later only you",
        "writer has not picked up: @writer and you",
    ]


async def test_a_long_call_needs_you_and_a_wait_is_neither_long_nor_timed(hosts, sam, writer, monkeypatch):
    monkeypatch.setattr(attention, "LONG_CALL_SECONDS", (0.001, 0.001))
    waiting = asyncio.create_task(writer.tool("read_messages", wait_s=50))
    await sam.is_connected("writer")
    hosts.embedded.on_activity(Activity(room="lobby", call="own-1", seat="writer", tool="my:build", status="started"))
    (entry,) = await until(lambda: sam.needs_you("long_call"))
    assert "my:build" in entry["text"]
    await sam.say("wake")
    await waiting
    (figures,) = (await sam.ok("GET", "/calls/figures"))["tools"]
    assert (figures["count"], figures["p50"]) == (1, None)


def test_the_rate_limit_allows_bursts_of_500_and_then_50_a_second():
    now = [0.0]
    limit = RateLimit(50, lambda: now[0])

    def allowed(count):
        return sum(limit.refusal(Caller("a", "agent", "token")) is None for _ in range(count))

    assert allowed(600) == 500
    now[0] += 1
    assert allowed(600) == 50
    now[0] += 3600
    assert allowed(600) == 500
