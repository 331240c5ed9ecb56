"""What keeps the code's parts apart."""

import json
import sqlite3
from contextlib import closing

import pytest
from fastapi import Request

from coalition_tui import features
from coalition_tui.host.attention import entry_for
from coalition_tui.host.feature import HostFeature
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.events import Payload
from coalition_tui.protocol.views import Part
from coalition_tui.room.fold import RoomPart
from coalition_tui.server.routing import router, run
from coalition_tui.store.log_writer import SNAPSHOT_EVERY
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions import rooms


class Ring(Command):
    pass


class Rung(Payload):
    TYPE = "test.rung"


class Bell(Part):
    rung: int = 0


def fold_bell(bell, event, payload):
    return Bell(rung=(bell or Bell()).rung + 1) if isinstance(payload, Rung) else bell


async def test_a_feature_is_one_object_in_the_hosts_list(hosts, monkeypatch):
    part = RoomPart("bell", Bell, fold_bell)
    routes = router("bell", "/v1/rooms/{room}")

    @routes.post("/ring")
    async def ring(request: Request, room: str) -> None:
        await run(request, room, Ring())

    bell = HostFeature(
        part=part,
        rules={Ring: lambda turn, command: [turn.draft(Rung())]},
        routes=routes,
        needs_you=lambda person, room: [entry_for(room, "bell", 1, "It rang")] if part.of(room) else [],
    )
    monkeypatch.setattr(features, "for_host", lambda host, home: [bell])
    sam = await hosts.start()
    await sam.ok("POST", "/ring")
    await hosts.start()
    assert (await sam.view())["bell"] == {"rung": 1}
    assert len(await sam.needs_you("bell")) == 1
    assert (await sam.say("the room needs no other feature"))["seq"]


def test_two_actions_cannot_have_one_name():
    with pytest.raises(TypeError, match=f"called pause: in {rooms.__name__}"):

        @Actions()()
        def pause(ctx):
            """Another."""


def test_two_payloads_cannot_have_one_type():
    with pytest.raises(TypeError, match="both"):

        class RungAgain(Payload):
            TYPE = Rung.TYPE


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
