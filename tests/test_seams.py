"""What keeps the code's parts apart."""

import json
import sqlite3
import tracemalloc
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from coalition_tui import features
from coalition_tui.protocol.events import Payload
from coalition_tui.protocol.shape import Input
from coalition_tui.store.log_writer import SNAPSHOT_EVERY
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions import rooms
from examples import flag_feature


@pytest.fixture
async def flags_only(hosts, monkeypatch):
    monkeypatch.setattr(features, "for_host", lambda host, home: [flag_feature.FEATURE])
    return await hosts.start()


async def test_a_feature_is_one_object_in_the_hosts_list(flags_only):
    agent = await flags_only.add("writer")
    await agent.tool("raise_flag", text="Look")
    assert [entry["text"] for entry in await flags_only.needs_you("flag")] == ["Look"]


async def test_a_features_state_outlasts_a_restart(hosts, flags_only):
    await flags_only.ok("POST", "/flag", {"text": "Look"})
    await hosts.start()
    assert (await flags_only.view())["flag"]["text"] == "Look"


def test_two_actions_cannot_have_one_name():
    with pytest.raises(TypeError, match=f"called pause: in {rooms.__name__}"):

        @Actions()()
        def pause(ctx):
            """Another."""


def test_two_payloads_cannot_have_one_type():
    with pytest.raises(TypeError, match="both"):

        class RaisedAgain(Payload):
            TYPE = flag_feature.Raised.TYPE


def snapshot_in(home, replacement=None):
    with closing(sqlite3.connect(home / "coalition.db")) as database, database:
        if replacement:
            database.execute("UPDATE snapshots SET body = ?", [json.dumps(replacement)])
        return json.loads(database.execute("SELECT body FROM snapshots").fetchone()[0])


@pytest.fixture
async def snapshot(hosts, sam, writer, home):
    for number in range(SNAPSHOT_EVERY // 3 + 1):
        await writer.tool("set_status", status=str(number))
    await hosts.stop()
    return snapshot_in(home)


async def test_a_snapshot_spells_out_every_default(snapshot):
    assert snapshot["room"]["settings"]["loop_guard"] == 30


async def test_a_snapshot_of_format_1_is_used(hosts, home, snapshot):
    members = [{"id": "sam", "name": "sam", "kind": "human"}]
    snapshot_in(home, {"id": "lobby", "name": "from the snapshot", "seq": snapshot["room"]["seq"], "members": members})
    room = await (await hosts.start()).view()
    assert (room["name"], room["settings"]["loop_guard"]) == ("from the snapshot", 30)


async def test_a_snapshot_of_another_version_gives_way_to_the_log(hosts, home, snapshot):
    snapshot_in(home, {"version": 99, "room": snapshot["room"] | {"name": "from the snapshot"}})
    assert (await (await hosts.start()).view())["name"] == "lobby"


def lists_in(schema, seen):
    if isinstance(schema, dict | list) and id(schema) not in seen:
        seen.add(id(schema))
        if isinstance(schema, dict) and schema.get("type") == "list":
            yield schema
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from lists_in(part, seen)


async def test_every_list_in_a_request_has_a_limit_and_is_refused_at_its_first_error(sam):
    described = (await sam.ok("GET", "/openapi.json"))["paths"].values()
    bodies = json.dumps([route.get("requestBody") for routes in described for route in routes.values()])
    shapes = Input.__subclasses__()
    for shape in shapes:
        shapes += shape.__subclasses__()
        shape.model_rebuild()
    tools = [shape for shape in shapes if shape.__module__.endswith("tools")]
    shapes = [*(shape for shape in shapes if f'/{shape.__name__}"' in bodies), *tools]
    assert len(shapes) > 40
    unbounded = {
        shape.__name__
        for shape in shapes
        for schema in lists_in(shape.__pydantic_core_schema__, set())
        if not (schema.get("max_length") and schema.get("fail_fast"))
    }
    assert unbounded == set()


async def test_a_megabyte_of_empty_events_costs_the_host_little(sam):
    upload = (await sam.ok("POST", "/v1/imports"))["upload"]
    body = '{"events":[' + ",".join(["{}"] * 340_000) + "]}"
    tracemalloc.start()
    headers = {"Content-Type": "application/json"}
    refusal = await sam.http("POST", f"/v1/imports/{upload}/events", content=body, headers=headers)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert refusal.json()["error"]["code"] == "invalid" and peak < 100 * 2**20


async def test_an_export_whose_times_have_an_offset_is_imported_in_utc(machine, sam, tmp_path):
    said = await sam.say("hello")
    events = await sam.events()
    for event in events:
        event["at"] = datetime.fromisoformat(event["at"]).astimezone(timezone(timedelta(hours=2))).isoformat()
    (tmp_path / "room.jsonl").write_text("\n".join(map(json.dumps, events)))
    assert (await machine.run("import", tmp_path / "room.jsonl", "--room", "copy")).status == 0
    assert (await sam.inside("copy").messages())[0]["at"] == said["at"]
