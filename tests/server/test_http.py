import asyncio
import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.members import Member


async def test_a_message_has_the_documented_shape(sam, writer):
    first = await sam.say("hello")
    await writer.ok("PUT", f"/messages/{first['seq']}/reactions/ack")
    reacted = await sam.ok("PUT", f"/messages/{first['seq']}/reactions/ack")
    assert reacted["author"] == {"id": "sam", "name": "sam", "kind": "human"}
    assert reacted["reactions"] == {"ack": {"total": 2, "human": 1}}
    assert reacted["reacted"] == {"ack": ["writer", "sam"]}
    assert (reacted["reply_to"], reacted["delivered_to"]) == (None, [])
    event = (await sam.events())[first["seq"] - 1]
    assert (event["type"], event["data"], event["at"][-1]) == ("coalition.message", {"text": "hello"}, "Z")


async def test_a_person_can_give_all_seven_reactions_and_take_them_back(sam):
    path = f"/messages/{(await sam.say('x'))['seq']}/reactions"
    for name in ("ack", "agree", "decline", "like", "love", "fire", "ok"):
        assert (await sam.ok("PUT", f"{path}/{name}"))["reactions"] == {name: {"total": 1, "human": 1}}
        assert (await sam.ok("DELETE", f"{path}/{name}"))["reactions"] == {}


async def test_pages_go_back_and_forward_without_gap(sam):
    seqs = [(await sam.say(f"m{n}"))["seq"] for n in range(7)]

    async def page(**query):
        found = await sam.ok("GET", "/messages", limit=3, **query)
        return [message["seq"] for message in found["messages"]], found["more"]

    assert await page() == (seqs[4:], True)
    assert await page(before=seqs[3]) == (seqs[:3], False)
    assert await page(after=0) == (seqs[:3], True)
    assert await page(after=seqs[3]) == (seqs[4:], False)


async def test_the_same_sender_and_key_is_the_same_message_across_a_restart(hosts, sam, writer):
    at_once = await asyncio.gather(*(sam.say("once", key="k") for _ in range(8)))
    await hosts.start()
    assert {message["seq"] for message in at_once} == {(await sam.say("once", key="k"))["seq"]}
    await writer.say("mine", key="k")
    assert await sam.texts() == ["once", "mine"]


async def test_renames_and_the_topic_post_system_lines(sam, writer):
    await sam.ok("PATCH", "", {"name": "Main hall", "topic": "Ship it"})
    await writer.ok("PATCH", "/me", {"name": "Wren", "status": "reading"})
    lines = await sam.messages()
    assert [line["author"]["kind"] for line in lines] == ["system"] * 3
    assert all(word in line["text"] for word, line in zip(["Main hall", "Ship it", "Wren"], lines, strict=True))


BAD_REQUESTS = [
    ("POST", "/messages", {"json": {"text": " \n"}}, 422, "empty_message"),
    ("POST", "/messages", {"json": {"text": "é" * 32769}}, 413, "message_too_long"),
    ("POST", "/messages", {"json": {"text": "x", "reply_to": 999}}, 404, "message_not_found"),
    ("POST", "/messages", {"json": {"text": "x", "reply_to": 10**30}}, 422, "invalid"),
    ("POST", "/messages", {"json": {"text": "x", "author": {"kind": "agent"}}}, 422, "invalid"),
    ("POST", "/messages", {"content": b'{"text": '}, 400, "bad_json"),
    ("POST", "/messages", {"content": b'{"text": "\\ud800"}'}, 400, "bad_json"),
    ("POST", "/messages", {"content": b'{"text": "\xff"}'}, 400, "bad_json"),
    ("POST", "/messages", {"content": b"[" * 33 + b"]" * 33}, 422, "too_deep"),
    ("POST", "/messages", {"content": b"[" * 100_000}, 422, "too_deep"),
    ("POST", "/messages", {"content": b" " * (2**20 + 1)}, 413, "body_too_large"),
    ("PUT", "/messages/1/reactions/thumbs", {}, 422, "invalid"),
    ("PUT", "/messages/1/reactions/ack", {}, 404, "message_not_found"),
    ("GET", "/messages?limit=201", {}, 422, "invalid"),
    ("PATCH", "", {"json": {"name": "n" * 81}}, 422, "invalid"),
    ("PATCH", "", {"json": {"topic": "t" * 4001}}, 422, "invalid"),
    ("PATCH", "", {"json": {"settings": {"loop_gaurd": 1}}}, 422, "invalid"),
    ("PATCH", "/me", {"json": {"status": "s" * 201}}, 422, "invalid"),
    ("POST", "/members", {"json": {"id": "-x", "kind": "agent"}}, 422, "invalid"),
    ("POST", "/members", {"json": {"id": "Steward", "kind": "agent"}}, 422, "reserved_id"),
    ("POST", "/members", {"json": {"id": "sam", "kind": "agent"}}, 409, "id_taken"),
    ("POST", "/v1/rooms", {"json": {"id": "LOBBY"}}, 409, "room_exists"),
    ("GET", "/v1/nothing", {}, 404, "not_found"),
]


async def test_bad_input_gets_a_clear_error_and_stores_nothing(sam):
    before = await sam.events()
    for method, path, body, status, code in BAD_REQUESTS:
        response = await sam.http(method, path, body.get("json"), content=body.get("content"))
        assert (response.status_code, response.json()["error"]["code"]) == (status, code), (path, response.text)
    assert await sam.events() == before


async def test_the_largest_message_and_brackets_inside_text_are_fine(sam):
    for text in ("é" * 32768, "[{" * 200, "\x00\x1b[31m\u202e"):
        assert (await sam.say(text))["text"] == text == (await sam.texts())[-1]


async def test_a_mistyped_room_suggests_only_rooms_that_you_are_in(sam, writer):
    await sam.new_room("general")
    assert "Did you mean 'general'?" in (await sam.http("GET", "/v1/rooms/genral")).json()["error"]["message"]
    assert "general" not in (await writer.http("GET", "/v1/rooms/genral")).text
    assert await writer.refused("GET", "/v1/rooms/general") == (404, "room_not_found")


async def test_every_route_but_the_public_ones_needs_the_token_in_the_header(sam):
    stranger = Member(sam.url, "wrong")
    description = (await stranger.http("GET", "/v1/../openapi.json")).json()
    closed = [
        (method.upper(), path.replace("{room}", "lobby"))
        for path, operations in description["paths"].items()
        for method, operation in operations.items()
        if operation.get("security") != []
    ]
    assert len(closed) > 50
    for method, path in [*closed, ("POST", "/mcp"), ("POST", "/a2a")]:
        assert (await stranger.http(method, path, token=sam.token, access_token=sam.token)).status_code == 401
    assert (await stranger.http("GET", "/healthz")).json() == {"status": "ok"}


@pytest.mark.parametrize("path", ["/v1/rooms", "/mcp", "/a2a", "/healthz"])
async def test_other_hosts_and_origins_are_refused_at_every_door(writer, path):
    assert await writer.refused("POST", path, {}, headers={"Host": "evil.example"}) == (421, "bad_host")
    for origin in ("https://evil.example", "null", "http://127.0.0.1:1"):
        assert await writer.refused("POST", path, {}, headers={"Origin": origin}) == (403, "forbidden")


async def test_the_rate_limit_is_for_each_member_and_says_when_to_retry(hosts):
    sam = await hosts.start(rate_limit=0.3)
    writer = await sam.add("writer")
    answers = [await writer.http("POST", "/messages", {"text": "x"}) for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert int(answers[-1].headers["retry-after"]) >= 1
    await sam.say("still fine")


async def events_from(stream, count):
    events = []
    while len(events) < count:
        events += json.loads(await stream.recv()).get("events", [])
    return events


async def test_a_stream_resumes_from_any_seq_and_else_starts_now(hosts, sam):
    await sam.say("before the restart")
    await hosts.start()
    async with sam.stream("?after=0") as whole, sam.stream() as from_now:
        await sam.say("after")
        log = await sam.events()
        assert await events_from(whole, len(log)) == log
        assert await events_from(from_now, 1) == log[-1:]


async def test_a_stream_that_falls_behind_and_catches_up_has_no_gap_and_no_repeat(hosts):
    sam = await hosts.start(rate_limit=0)
    async with sam.stream("?after=0") as steady, sam.stream("?after=0") as stalled:
        stalled.transport.pause_reading()
        last = (await sam.view())["seq"] + 201
        heard = asyncio.create_task(events_from(steady, last))
        for _ in range(20):  # More than the sockets' buffers hold, and at times more than one frame.
            await asyncio.gather(*(sam.say("." * 60_000) for _ in range(10)))
        stalled.transport.resume_reading()
        late = await events_from(stalled, last - 1)
        await sam.say("live again")
        late += await events_from(stalled, 1)
        assert [event["seq"] for event in late] == list(range(1, last + 1)) and late == await heard


async def test_a_stream_tells_who_is_connected_and_what_was_delivered(sam, writer):
    async with sam.stream() as stream:
        assert json.loads(await stream.recv()) == {"connected": ["sam"]}
        assert json.loads(await stream.recv()) == {"delivered": {"writer": 0}}
        seq = (await sam.say("go"))["seq"]
        await writer.tool("read_messages")
        while (frame := json.loads(await stream.recv())) != {"delivered": {"writer": seq}}:
            assert "events" in frame
    await sam.is_connected("sam", False)


async def test_a_stream_is_refused_with_the_same_statuses(sam):
    for member, path, options, status in [
        (Member(sam.url, "wrong"), "", {}, 401),
        (sam.inside("nowhere"), "", {}, 404),
        (sam, "?after=9999", {}, 422),
        (sam, "", {"origin": "https://evil.example"}, 403),
    ]:
        with pytest.raises(InvalidStatus) as refusal:
            await member.stream(path, **options)
        assert refusal.value.response.status_code == status


async def test_a_member_has_sixteen_streams_and_waits_at_most(sam, writer):
    streams = [await writer.stream() for _ in range(16)]
    assert (await writer.tool("read_messages", wait_s=5))["error"]["code"] == "too_many_connections"
    with pytest.raises(InvalidStatus, match="429"):
        await writer.stream()
    await asyncio.gather(*(stream.close() for stream in streams))


async def test_an_oversized_frame_closes_the_stream(sam):
    async with sam.stream() as stream:
        with pytest.raises(ConnectionClosed):
            await stream.send("x" * (2**20 + 1))
            await events_from(stream, 1)
    await sam.say("the host is fine")
