import csv
import io

import icalendar
import pytest
from nacl.signing import SigningKey, VerifyKey

from coalition_tui.client import CoalitionError
from coalition_tui.features.table.rules import signing
from tests.support.members import code
from tests.support.table import GOAL

CHORE = "ship the 2.0 announcement"


async def test_a_whole_table_by_rules_with_a_restart_at_every_step(hosts, sam, sitting):
    table = await sitting.open("ann", "bob", seats=4)
    assert [need.kind for need in table.needs] == ["place", "schedule", "budget", "draft"]
    assert len(await sam.needs_you("table")) == 1
    await hosts.start()
    await sitting.begin({"ann": {"answers": ["25 minutes", "the place", "invitation"]}}, helpers=True)
    await hosts.start()
    table = await sitting.reaches("times")
    assert [(offer.need, offer.fit) for offer in table.offers if offer.seat == "ann"] == [("n1", 3)]
    for person, slots in {"sam": range(30, 44), "ann": range(36, 50), "bob": [3, *range(20, 42)]}.items():
        await sitting.seats[person].share_free_times(table, slots)
    await sitting.seats["sam"].compare()
    await hosts.start()
    assert (await sitting.play_rounds()).common == list(range(36, 42))
    await hosts.start()
    await sitting.agree()
    await hosts.start()
    table = await sitting.finish()
    assert table.results["n2"].content.start == table.charter.time_of(38)
    assert [line.amount for line in table.results["n3"].content.lines] == [50] * 6
    calls = await sam.calls()
    steps = {"rules:needs", "rules:brief", "rules:offer", "rules:plan", "rules:result", "rules:composer"}
    assert {data["tool"] for data in calls} == {*steps, "psi:compare", "steward:review"}
    assert {data["seat"] for data in calls if data["tool"] == "psi:compare"} == {"sam"}
    assert (await sam.view())["running"] == []
    exports = {form: (await sam.http("GET", "/table/export", format=form)).text for form in ("md", "csv", "ics")}
    assert "budget-helper (helper agent)" in exports["md"] and "budget-helper (helper agent)" in exports["csv"]
    (event,) = icalendar.Calendar.from_ical(exports["ics"]).walk("VEVENT")
    assert event["DTSTART"].dt == table.charter.time_of(38)


async def test_a_yes_is_signed_and_does_not_carry_over(sam, sitting):
    first = await sitting.open()
    seated = next(event["data"] for event in await sam.events() if event["type"] == "coalition.table.seated")
    text = (await sam.ok("GET", "/table"))["to_sign"]["charter"]
    VerifyKey(bytes.fromhex(seated["key"])).verify(text.encode(), bytes.fromhex(seated["signature"]))
    await sam.ok("POST", "/table/charter", {"goal": GOAL, "seats": 2})
    assert (await sitting.table()).seats == []
    old = {name: seated[name] for name in ("key", "signature")}
    assert await sam.refused("POST", "/table/accept", {"revision": 1, **old}) == (409, "conflict")
    assert await sam.refused("POST", "/table/accept", {"revision": 2, **old}) == (422, "bad_signature")
    with pytest.raises(CoalitionError, match="has changed"):
        await sitting.seats["sam"].accept(first)


async def test_an_outside_agent_works_and_never_decides(sam, writer, sitting):
    table = await sitting.open(goal=CHORE, seats=2)
    signed = signing.sign(SigningKey.generate(), signing.statement("lobby", table, "writer"))
    assert await writer.refused("POST", "/table/accept", {"revision": 1, **signed}) == (403, "forbidden")
    await sitting.begin({"sam": {"answers": ["", "", "the draft and the list"]}}, agents=["writer"])
    assert "make_offer" in (await writer.tool("read_messages"))["messages"][-1]["text"]
    async with writer.mcp() as call:
        await call("make_offer", need="n1", minutes=7, effort="low")
        table = await sitting.when(lambda table: table.plans)
        assert table.plans[0].leaves_out == ["n2"]
        assert [need["state"] for need in (await call("read_table"))["table"]["needs"]] == ["offered", "no offer"]
        assert code(await call("submit_result", need="n1", result={"text": "early"})) == "conflict"
        vote = {"round": table.round, "plan": "least-time", **signed}
        for step, body in [
            ("vote", vote),
            ("ready", {"mark": "0" * 16}),
            ("judge", {"need": "n1", "version": 1}),
            ("end", {}),
        ]:
            assert await writer.refused("POST", f"/table/{step}", body) == (403, "forbidden")
        await sitting.agree()
        await call("submit_result", need="n1", result={"text": "first"})
        await sam.ok("POST", "/table/judge", {"need": "n1", "version": 1, "note": "longer"})
        assert (await call("read_table"))["table"]["needs"][0]["result"]["note"] == "longer"
        await call("submit_result", need="n1", result={"text": '=HYPERLINK("x")'})
    assert await sam.refused("POST", "/table/judge", {"need": "n1", "version": 1}) == (409, "conflict")
    assert (await sam.ok("POST", "/table/judge", {"need": "n1", "version": 2}))["table"]["done"] == ["n1"]
    assert (await sam.ended("mcp:make_offer"))[0]["args"] == {
        "room": "lobby",
        "need": "n1",
        "minutes": 7,
        "effort": "low",
    }
    cells = [
        cell
        for row in csv.reader(io.StringIO((await sam.http("GET", "/table/export", format="csv")).text))
        for cell in row
    ]
    assert '\'=HYPERLINK("x")' in cells


async def test_a_helper_reports_its_own_work_done_and_a_person_marks_theirs(sam, sitting):
    await sitting.open("ann", goal=CHORE)
    await sitting.begin({"ann": {"refuse": ["n1", "n2"]}}, helpers=True)
    await sitting.agree()
    table = await sitting.results()
    assert (table.tasks, table.deciders) == ({"n1": "sam", "n2": "list-helper"}, ["sam", "ann"])
    assert len({seat.key for seat in table.seats}) == 3 and (await sam.member("list-helper"))["kind"] == "agent"
    assert await sam.refused("POST", "/table/done", {"need": "n1"}) == (409, "conflict")
    for need in table.tasks:
        await sitting.accept(need, text="Written by hand")
    await sitting.when(lambda table: table.done == ["n2"])
    assert await sitting.members["ann"].refused("POST", "/table/done", {"need": "n1"}) == (403, "forbidden")
    assert [e["author"]["id"] for e in await sam.events() if e["type"] == "coalition.table.done"] == ["list-helper"]


async def test_a_no_a_split_and_a_change_plan_the_affected_needs_again(sam, sitting):
    await sitting.open("ann", goal=CHORE)
    await sitting.begin({"ann": {"take": ["n2"]}}, helpers=True)
    first = await sitting.when(lambda table: table.plans)
    await sam.ok("POST", "/table/decline", {"round": first.round})
    table = await sitting.when(lambda table: table.plans)
    assert not any(plan.tasks == old.tasks for plan in table.plans for old in first.plans)
    with pytest.raises(CoalitionError, match="have changed"):
        await sitting.seats["ann"].vote(first, first.plans[0].id)
    one, other = table.plans[:2]
    await sitting.seats["sam"].vote(table, one.id)
    await sitting.seats["ann"].vote(table, other.id)
    assert (await sitting.table()).tasks == dict(one.tasks.items() & other.tasks.items())
    settled = (await sitting.agree()).tasks
    reply = await sitting.seats[settled["n1"]].step("private", text="I can't do the draft after all")
    reply = await sitting.seats[settled["n1"]].step("confirm", id=reply["to_confirm"]["id"])
    table = await sitting.agree()
    assert "took back" in reply["reply"] and table.tasks["n1"] != settled["n1"] and table.tasks["n2"] == settled["n2"]


async def test_someone_offline_is_waited_for_or_left_out(sam, sitting):
    await sitting.open("ann", "bob")
    await sitting.begin()
    table = await sitting.reaches("times")
    await sitting.seats["sam"].share_free_times(table, [1, 2, 3])
    await sitting.seats["ann"].share_free_times(table, [9])
    assert (await sam.ok("GET", "/table"))["next"]["text"] == "Waiting for bob to say when they are free"
    await sam.ok("POST", "/table/leave-out", {"person": "bob"})
    assert (await sitting.play_rounds()).common == []
    assert (await sam.ok("GET", "/table"))["next"]["action"] == "times"
    await sam.ok("POST", "/table/leave-out", {"person": "ann"})
    with pytest.raises(CoalitionError, match="all your free times would show"):
        await sitting.play_rounds()
    assert (await sitting.compare(sam=[2])).common == [2]


async def test_code_checks_a_budget_and_a_schedule(sam, sitting):
    await sitting.open()
    await sitting.begin()
    table = await sitting.compare(sam=[10, 11])
    await sitting.agree()
    start = table.charter.time_of(10).isoformat()
    for need, content in [
        ("n3", {"lines": [{"label": "Food", "amount": 0.1}, {"label": "Wine", "amount": 0.2}], "total": 0.31}),
        ("n2", {"start": start, "minutes": 61}),
        ("n2", {"text": "some day"}),
        ("n4", {"items": ["not a draft"]}),
    ]:
        assert await sam.refused("POST", "/table/result", {"need": need, "content": content}) == (422, "bad_result")
    await sam.ok("POST", "/table/result", {"need": "n2", "content": {"start": start, "minutes": 60}})
