"""One suite for SQLite and PostgreSQL, through a real host on each."""

import asyncio
import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from coalition_tui.embed import Activity
from coalition_tui.store import open_database
from tests.support.members import code
from tests.support.team import Operated


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def database(request, home):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else str(home / "x.db")


@pytest.fixture
async def sam(hosts, database):
    return await hosts.start(database=database)


async def test_concurrent_writes_get_one_order_without_gaps(sam):
    sent = await asyncio.gather(*(sam.say(f"m{n}", key=f"k\x00{n % 30}") for n in range(60)))
    events = await sam.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {message["seq"] for message in sent} == {message["seq"] for message in await sam.messages()}
    assert len(await sam.messages()) == 30


async def test_a_restart_gives_the_same_room_with_or_without_its_snapshot(hosts, sam, writer, database):
    for n in range(130):
        for status in ("started", "done"):
            hosts.embedded.on_activity(
                Activity(room="lobby", call=f"c{n}", seat="host", tool="t", status=status, tokens=1)
            )
    await writer.tool("claim", name="draft")
    before = await sam.view()
    assert await (await hosts.start()).view() == before
    await hosts.stop()
    store = open_database(database)
    with store.transaction():
        assert store.run("UPDATE snapshots SET body = 'broken' RETURNING room") == [("lobby",)]
    store.close()
    assert await (await hosts.start()).view() == before


SEARCHES = {
    "CAFE": ["Café Zürich, Straße"],
    "zurich strasse": ["Café Zürich, Straße"],
    "東京": ["明日は東京タワーへ行きます"],
    "タワー": ["明日は東京タワーへ行きます"],
    "京": ["明日は東京タワーへ行きます"],
    "数据库": ["我们的数据库API很快"],
    "api": ["我们的数据库API很快"],
    '"re-run': ["re-run NOT now"],
    "NOT -now": ["re-run NOT now"],
    "zür*": ["Café Zürich, Straße"],
    "zür": [],
    "🚀": ["ship 🚀"],
    **{query: [] for query in ["*", '"', "-", "'", "a:b", "(", "\\", "%", "\x00", "NEAR(a b)", "' OR 1=1 --", ""]},
}


async def test_any_query_is_valid_and_ignores_case_and_accents(sam):
    await (await sam.new_room("other")).say("cafe in another room")
    for text in dict.fromkeys(text for texts in SEARCHES.values() for text in texts):
        await sam.say(text)
    for query, expected in SEARCHES.items():
        assert [hit["text"] for hit in await sam.messages(q=query)] == expected, query


async def test_an_edit_changes_what_is_found_and_who_is_mentioned(sam, writer):
    seq = (await writer.say("apples for @sam"))["seq"]
    await writer.ok("PATCH", f"/messages/{seq}", {"text": "pears"})
    assert (await sam.messages(q="apples"), len(await sam.messages(q="pears"))) == ([], 1)
    assert await sam.needs_you("mention") == []


async def test_a_deleted_text_is_gone_from_everywhere(sam, writer, home):
    await sam.ok("PUT", "/v1/members/writer/capture", {"on": True})
    chance, secrets = random.Random(1), {}
    for n in range(80):
        text = f"zq{n}secretword " + "filler " * chance.choice([1, 30, 900])
        secrets[(await sam.say(text))["seq"]] = f"zq{n}secretword"
    await writer.tool("read_messages")
    doomed = chance.sample(sorted(secrets), 12)
    for seq in doomed:
        await sam.ok("PATCH", f"/messages/{seq}", {"text": f"edited {secrets[seq]}"})
        await sam.ok("PUT", f"/messages/{seq}/reactions/ack")
    for seq in doomed:
        assert (await sam.ok("DELETE", f"/messages/{seq}"))["deleted"]
    async with sam.stream("?after=0") as stream:
        streamed = ""
        while f'"seq":{(await sam.view())["seq"]},' not in streamed:
            streamed += await stream.recv()
    files = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode("latin-1")
    everything = json.dumps([await sam.events(), await sam.messages()]) + streamed + files
    for seq, word in secrets.items():
        assert (word in everything, bool(await sam.messages(q=word))) == (seq not in doomed,) * 2, word


@pytest.fixture
async def hundred_calls(hosts, sam):
    for n in range(1, 101):
        status = "failed" if n % 10 == 0 else "done"
        hosts.embedded.on_activity(
            Activity(room="lobby", call=f"c{n}", seat=f"s{n % 2}", tool="t", status=status, ms=n)
        )


async def test_calls_are_summed_up(hundred_calls, sam):
    assert (await sam.ok("GET", "/calls/figures"))["tools"] == [
        {"tool": "t", "count": 100, "failed": 10, "p50": 50, "p95": 95}
    ]


async def test_filtered_calls_come_in_pages(hundred_calls, sam):
    page = await sam.ok("GET", "/calls", failed=True, limit=6)
    rest = await sam.ok("GET", "/calls", failed=True, before=page["calls"][-1]["seq"])
    assert [call["ms"] for call in page["calls"] + rest["calls"]] == list(range(100, 0, -10))
    assert (page["more"], rest["more"]) == (True, False)
    assert len((await sam.ok("GET", "/calls", seat="s1", limit=200))["calls"]) == 50


async def test_marks_and_tokens_outlast_a_restart(hosts, sam, writer):
    seq = (await sam.say("x"))["seq"]
    await writer.tool("read_messages")
    await sam.ok("PATCH", "/me", {"read": seq})
    gone = await sam.add("gone")
    await sam.ok("DELETE", "/v1/members/gone/token")
    await hosts.start()
    view = await sam.view()
    assert (view["read"], view["delivered"]["writer"]) == (seq, seq)
    assert await gone.refused("GET", "") == (401, "unauthorized")


async def test_an_agents_work_is_kept_streamed_and_erased(sam, writer):
    call = {"kind": "call", "id": "1", "tool": "Bash", "status": "done", "whole": {"title": "ls", "result": "a\x00b"}}
    await writer.ok("POST", "/reports", {"reports": [call, {"kind": "text", "id": "2", "text": "said"}]})
    seen = Operated(sam, "writer", None)
    assert (await seen.whole(await seen.entry(kind="call")))["result"] == "a\x00b"
    async with sam.stream("/v1/rooms/lobby/work") as stream:
        assert [entry["text"] for entry in json.loads(await stream.recv())["entries"]] == ["ls", "said"]
    await sam.ok("DELETE", f"/messages/{(await writer.say('said'))['seq']}")
    assert [entry["text"] for entry in await seen.work()] == ["ls"]


FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1"


def as_postgres_held_it(old, address):
    """Format 1 had the same tables on both, but for the search index."""
    with psycopg.connect(address) as server:
        for kind, name, sql in old.execute(
            "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'words%'"
        ).fetchall():
            server.execute(sql.replace("WITHOUT ROWID", ""))
            for row in old.execute(f"SELECT * FROM {name}") if kind == "table" else ():
                server.execute(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(row))})", row)
        server.execute("CREATE TABLE words (room TEXT, seq BIGINT, terms TSVECTOR, PRIMARY KEY (room, seq))")
        server.execute("CREATE TABLE coalition_format AS SELECT 1 AS version")


async def test_format_1_is_migrated_with_its_captured_calls(hosts, home, database):
    home.mkdir()
    captured = {"room": "lobby", "call": "ab-1", "tool": "claim", "arguments": "{}", "result": "held", "failed": False}
    with closing(sqlite3.connect(shutil.copy(FORMAT_1 / "coalition.db", home / "x.db"), isolation_level=None)) as old:
        old.execute("INSERT INTO records VALUES ('capture', 'writer/1', ?, 1)", [json.dumps(captured | {"number": 1})])
        if "://" in database:
            as_postgres_held_it(old, database)
    sam = await hosts.start(database=database)
    assert (await sam.ok("GET", "/v1/members/writer/capture/ab-1")).items() >= captured.items()
    assert "Café at 東京 @writer" in await sam.texts()
    counted = sum(tool["count"] for tool in (await sam.ok("GET", "/calls/figures"))["tools"])
    assert counted == len((await sam.ok("GET", "/calls", limit=200))["calls"]) > 0


async def test_a_purged_room_is_gone_from_everywhere_and_its_id_starts_afresh(hosts, sam, writer, home):
    junk = await sam.new_room("junk")
    await junk.add("writer")
    await asyncio.gather(*(junk.say(f"zqjunkword {n} @writer") for n in range(120)))
    old_cursor = (await writer.inside("junk").tool("read_instructions_first"))["cursor"]
    await sam.say("kept")
    await sam.ok("DELETE", "/v1/host/rooms/junk")
    assert not any(b"zqjunkword" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    await (await sam.new_room("junk")).say("fresh")
    await junk.add("writer")
    await hosts.start()
    assert [message["text"] for message in (await writer.inside("junk").tool("read_messages"))["messages"]] == ["fresh"]
    assert (await junk.messages(q="zqjunkword"), await sam.texts()) == ([], ["kept"])
    assert (await junk.ok("GET", "/calls/figures"))["tools"][0]["count"] == 1
    await asyncio.gather(*(junk.say("more") for _ in range(125)))
    assert code(await writer.inside("junk").tool("read_messages", cursor=old_cursor)) == "bad_cursor"


async def staged(sam, events):
    upload = f"/v1/imports/{(await sam.ok('POST', '/v1/imports'))['upload']}"
    await sam.ok("POST", f"{upload}/events", {"events": events})
    return f"{upload}/finish", {"total": len(events), "id": "copy"}


async def test_an_import_that_fails_at_its_last_event_leaves_nothing(sam, home):
    await asyncio.gather(*(sam.say(f"imported {n}") for n in range(250)))
    events = await sam.events()
    wrong = events[-1] | {"type": "coalition.message.deleted", "data": {"message": 1, "text": "zqstaged"}}
    assert await sam.refused("POST", *await staged(sam, [*events[:-1], wrong])) == (422, "bad_file")
    assert [room["id"] for room in (await sam.ok("GET", "/v1/host/rooms"))["rooms"]] == ["lobby"]
    assert not any(b"zqstaged" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert (await sam.ok("POST", *await staged(sam, events)))["id"] == "copy"
    assert await sam.inside("copy").texts() == await sam.texts()
    assert len(await sam.inside("copy").messages(q="imported 7")) == 1


async def test_a_search_for_beginnings_finds_the_same_whether_they_are_common_or_rare(sam):
    chance = random.Random(3)
    words = {"über": 0.9, "often": 0.5, "Offer": 0.12, "seldom": 0.02}
    texts = [" ".join(["x", *(word for word, share in words.items() if chance.random() < share)]) for _ in range(300)]
    sent = sorted((one["seq"], one["text"]) for one in await asyncio.gather(*map(sam.say, texts)))
    for query in ("ub*", "of*", "off*", "sel*", "seldom ub*", "off* oft*", "ub* sel*", "uber often of*"):
        starts = query.replace("ub", "üb").replace("*", "").split()
        having = [seq for seq, text in sent if all(f" {start}" in text.lower() for start in starts)]
        assert [hit["seq"] for hit in await sam.messages(q=query, limit=40)] == having[-40:], query


async def test_percentiles_are_exact_however_the_times_are_spread(hosts, sam):
    chance = random.Random(4)
    times = [chance.choice([0, 5, 5.01, chance.lognormvariate(2, 3)]) for _ in range(400)]
    for n, ms in enumerate(times):
        hosts.embedded.on_activity(
            Activity(room="lobby", call=f"c{n}", seat=f"s{n % 2}", tool="t", status="done", ms=ms)
        )
    for query, counted in (({}, sorted(times)), ({"seat": "s1"}, sorted(times[1::2]))):
        (figures,) = (await sam.ok("GET", "/calls/figures", **query))["tools"]
        assert (figures["p50"], figures["p95"]) == tuple(counted[len(counted) * share // 100 - 1] for share in (50, 95))
    assert [call["ms"] for call in (await sam.ok("GET", "/calls", slowest=True, limit=5))["calls"]] == sorted(times)[
        :-6:-1
    ]


async def test_many_acks_come_as_one_change_and_ones_own_as_none(sam, writer):
    seq = (await sam.say("begin"))["seq"]
    others = [await sam.add(f"agent-{n}") for n in range(4)]
    cursor = (await writer.tool("read_messages"))["cursor"]
    await writer.tool("react", message=seq, reaction="ack")
    assert (await writer.tool("read_messages", cursor=cursor))["changes"] == []
    await asyncio.gather(*(other.tool("react", message=seq, reaction="ack") for other in others))
    (change,) = (await writer.tool("read_messages", cursor=cursor))["changes"]
    assert change["reactions"]["ack"]["total"] == 5
