"""Several host processes on one PostgreSQL."""

import asyncio
import os
import signal
from contextlib import closing

import psycopg
import pytest

from coalition_tui.store.postgres import Postgres
from tests.support.members import Member, code
from tests.support.processes import free_port
from tests.support.traffic import Traffic
from tests.support.waiting import until

pytestmark = pytest.mark.system


class Pair:
    def __init__(self, machines, database, vault):
        self.machines, self._ports = machines, [free_port(), free_port()]
        self.database = database
        self._arguments = ["--database", database, "--vault", vault]

    async def start(self, which, **variables):
        variables = {"COALITION_RATE_LIMIT": "0", **variables}
        await self.machines[which].serve(*self._arguments, port=self._ports[which], variables=variables)
        return await self.machines[which].owner()

    def through(self, which, member):
        return Member(f"http://127.0.0.1:{self._ports[which]}", member.token, member.id)


@pytest.fixture
def pair(machine, other_machine, postgres, tmp_path):
    return Pair([machine, other_machine], postgres.new_database(), tmp_path / "vault")


async def test_nothing_is_lost_or_doubled_when_a_host_dies_and_the_database_restarts(pair, postgres):
    one, two = await asyncio.gather(pair.start(0), pair.start(1))
    async with Traffic(two, [one.url, two.url]) as traffic:
        await pair.machines[0].kill_host()
        await traffic.grows(20)
        await pair.start(0)
        await traffic.grows(20)
        await asyncio.to_thread(postgres.control, "restart", "-m", "immediate")
        await traffic.grows(30)
        await traffic.check_history()


async def test_what_is_done_at_one_host_holds_at_the_other(pair):
    one, two = await pair.start(0), await pair.start(1)
    writer, critic = await one.add("writer"), pair.through(1, await one.add("critic"))
    far = pair.through(1, writer)
    waiting = asyncio.create_task(far.tool("read_messages", wait_s=50))
    await one.is_connected("writer")
    await one.say("über steering")
    cursor = (await waiting)["cursor"]
    assert (await one.messages())[0]["delivered_to"] == ["writer"] and len(await two.messages(q="uber")) == 1
    assert (
        (await writer.tool("read_messages", cursor=cursor))["messages"]
        == (await far.tool("read_messages"))["messages"]
        == []
    )
    for name in "abcde":
        answers = await asyncio.gather(writer.tool("claim", name=name), critic.tool("claim", name=name))
        assert sorted("error" in answer for answer in answers) == [False, True]
    await asyncio.gather(
        *(
            agent.tool("remember", note="N", field=f"{agent.id}{n}", value="v")
            for agent in (writer, critic)
            for n in range(5)
        )
    )
    assert len((await far.tool("ask_canon", query="N"))["facts"]) == 10
    waiting = asyncio.create_task(far.tool("read_messages", wait_s=50))
    await one.is_connected("writer")
    await one.ok("DELETE", "/v1/members/writer/token")
    assert code(await far.tool("list_rooms")) == code(await asyncio.wait_for(waiting, 20)) == "unauthorized"


async def test_one_process_runs_hosted_agents_and_only_a_dead_ones_calls_fail(pair, model):
    with_model = {"COALITION_MODEL": "small", "COALITION_MODEL_URL": f"{model.url}/v1"}
    one = await pair.start(0, **with_model)
    await one.add("poet", purpose="Answers")
    model.hold()
    await one.say("first")
    await until(lambda: model.requests)
    two = await pair.start(1, **with_model)
    await asyncio.sleep(4.5)  # Longer than a process may be missing before its calls are failed.
    assert [data["status"] for data in await two.calls("model:reply")] == ["started"] and len(model.requests) == 1
    await pair.machines[0].kill_host()
    model.gate.set()
    assert await until(lambda: two.texts("poet")) == ["Hello."]

    async def both_ended():
        return sorted(data["status"] for data in await two.ended("model:reply")) == ["done", "failed"]

    await until(both_ended)


async def test_a_whole_host_moves_from_sqlite(machine, hosts, sam, writer, postgres):
    await sam.say("moved 東京 @writer", key="k")
    await writer.tool("read_messages")
    before, database = (await sam.events(), await sam.view(), await sam.messages(q="東京")), postgres.new_database()
    assert (await machine.run("migrate", database)).failed_with("coalition stop")
    await hosts.stop()
    assert (await machine.run("migrate", database)).status == 0
    assert (await machine.run("migrate", database)).failed_with("already holds")
    await hosts.start(database=database)
    assert (await sam.events(), await sam.view(), await sam.messages(q="東京")) == before
    assert (await sam.say("again", key="k"))["seq"] == before[2][0]["seq"] < (await writer.say("on"))["seq"]
    await hosts.stop()
    with psycopg.connect(database) as connection:
        connection.execute("UPDATE coalition_format SET version = 99")
    assert (await machine.run("serve", "--port", 0, "--database", database)).failed_with("newer")


async def test_a_write_that_times_out_on_a_lock_leaves_the_host_working(hosts, postgres):
    database = postgres.new_database()
    with psycopg.connect(database, autocommit=True) as other:
        other.execute(f"ALTER DATABASE {other.info.dbname} SET lock_timeout = '200ms'")
        sam = await hosts.start(database=database)
        with closing(Postgres(database)) as holder, holder.transaction():
            assert await sam.refused("POST", "/messages", {"text": "blocked"}) == (503, "unavailable")
    await sam.say("after")
    assert await sam.texts() == ["after"]


async def freeze_in_a_commit(pair, member):
    """Stops the first host once it holds the member's room, and returns its request, which is still open."""
    with psycopg.connect(pair.database) as blocker, psycopg.connect(pair.database, autocommit=True) as looker:
        blocker.execute("SELECT 1 FROM rooms WHERE id = %s FOR UPDATE", [member.room])
        posting = asyncio.create_task(
            pair.through(0, member).inside(member.room).http("POST", "/messages", {"text": "frozen"})
        )
        await until(lambda: looker.execute("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'").fetchall())
        os.kill(pair.machines[0].host_file().pid, signal.SIGSTOP)
    return posting


async def test_a_host_frozen_in_a_commit_holds_up_only_that_room_and_not_for_long(pair):
    await pair.start(0)
    sam = await pair.start(1)
    stuck = await sam.new_room("stuck")
    reader = await stuck.add("reader")
    await stuck.say("before")
    frozen = await freeze_in_a_commit(pair, stuck)
    behind = asyncio.create_task(stuck.say("behind"))
    for n in range(5):
        await sam.say(f"elsewhere {n}")
    await (await sam.new_room("new")).add("newcomer")
    assert await stuck.texts() == ["before"] and (await stuck.view())["id"] == "stuck"
    assert "before" in str(await reader.tool("read_messages"))
    assert not behind.done()
    await behind
    os.kill(pair.machines[0].host_file().pid, signal.SIGCONT)
    assert (await frozen).status_code == 503
    await pair.through(0, sam).inside("stuck").say("thawed")
    assert await stuck.texts() == ["before", "behind", "thawed"]


async def test_two_hosts_agree_on_rooms_and_ids_that_both_make_at_once(pair):
    one, two = await pair.start(0), await pair.start(1)
    rooms = [await one.new_room("a"), await two.new_room("b")]
    for n in range(6):
        made = await asyncio.gather(*(host.http("POST", "/v1/rooms", {"id": f"r{n}"}) for host in (one, two)))
        added = await asyncio.gather(*(room.add(f"agent-{n}") for room in rooms))
        assert sorted(answer.status_code for answer in made) == [200, 409]
        assert sorted(agent.token is None for agent in added) == [False, True]
    await one.ok("DELETE", "/v1/host/rooms/b")
    assert await rooms[1].refused("POST", "/messages", {"text": "x"}) == (404, "room_not_found")


def test_two_deployments_in_separate_schemas_share_no_lock(postgres):
    database = postgres.new_database()
    with psycopg.connect(database) as connection:
        connection.execute("CREATE SCHEMA one; CREATE SCHEMA two")
    one, two = (Postgres(f"{database}?options=-csearch_path%3D{schema}") for schema in ("one", "two"))
    with closing(one), closing(two), one.transaction(), two.transaction():
        assert all(each.try_lock("room lobby") and each.lock("lobby", wait=False) for each in (one, two))


@pytest.mark.parametrize(("configured", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_synchronous_commit_is_raised_and_never_lowered(postgres, configured, used):
    with closing(Postgres(f"{postgres.new_database()}?options=-csynchronous_commit%3D{configured}")) as database:
        assert database.run("SHOW synchronous_commit") == [(used,)]
