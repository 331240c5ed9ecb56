"""Briefs in fields, private words that wait for a yes, and results that build on each other."""

import pytest

WORK = "fix the discount bug and write the release note"


@pytest.fixture
async def planned(sitting):
    await sitting.open(goal=WORK, seats=1)
    await sitting.begin()
    await sitting.agree()
    return await sitting.results()


async def test_offers_follow_the_briefs_fields_and_not_its_free_words(sitting):
    await sitting.open(goal=WORK, seats=1)
    brief = {"take": ["n2"], "minutes": 20, "words": "I don't mind the release note, not at all, 5 h"}
    await sitting.begin({"sam": brief})
    table = await sitting.when(lambda table: table.plans)
    assert [(offer.need, offer.minutes, offer.fit) for offer in table.offers] == [("n2", 20, 3)]
    assert table.plans[0].leaves_out == ["n1"]


async def test_an_answer_that_is_more_than_a_list_of_needs_refuses_nothing(sitting):
    await sitting.open()
    await sitting.begin({"sam": {"answers": ["1,5 h", "", "I don't mind doing the place"]}})
    assert len((await sitting.reaches("times")).offers) == 4


async def test_a_brief_that_contradicts_itself_is_refused_and_can_be_given_again(sam, sitting):
    await sitting.open(goal=WORK)
    await sam.ok("POST", "/table/begin", {})
    assert await sam.refused("POST", "/table/brief", {"take": ["n1"], "refuse": ["n1"]}) == (422, "invalid")
    assert (await sitting.table()).briefed == []


@pytest.mark.parametrize("words", ["I have no time on Tuesday", "I can't do the release note", "tell the room hello"])
async def test_a_private_word_changes_nothing_by_itself(sam, planned, words):
    before = await sam.events()
    reply = await sam.ok("POST", "/table/private", {"text": words})
    assert (reply["to_confirm"] is None) == ("Tuesday" in words)
    if reply["to_confirm"]:
        await sam.ok("POST", "/table/confirm", {"id": reply["to_confirm"]["id"], "yes": False})
        assert await sam.refused("POST", "/table/confirm", {"id": reply["to_confirm"]["id"]}) == (409, "conflict")
    assert await sam.events() == before


async def test_needs_cannot_wait_in_a_circle(sam, sitting):
    await sitting.open(goal=WORK)
    for first, second in ((["n2"], ["n1"]), (["n1"], []), (["n5"], [])):
        needs = [{"kind": "task", "title": "A", "after": first}, {"kind": "task", "title": "B", "after": second}]
        assert await sam.refused("POST", "/table/needs", {"needs": needs}) == (422, "invalid")


async def test_what_rules_cannot_do_is_named_as_still_to_do(planned):
    assert planned.results["n1"].content.text == "To do: Fix the discount bug."


async def test_a_result_with_a_blank_cannot_be_accepted(sam, planned):
    await sam.ok("POST", "/table/result", {"need": "n1", "content": {"text": "Ask [name]"}})
    assert await sam.refused("POST", "/table/judge", {"need": "n1", "version": 2}) == (422, "bad_result")


@pytest.fixture
async def dinner(sam, sitting):
    """Its time, a Monday, and its budget are accepted."""
    goal = "dinner for 6 at 7:30pm, 300 euros, one guest vegan"
    await sitting.open(goal=goal, time_zone="UTC", start="2091-01-15", days=1)
    await sam.ok("POST", "/table/begin", {"alone": True})
    await sitting.results()
    for need in ("n2", "n3"):
        await sitting.accept(need)


async def test_the_goals_time_and_constraints_reach_the_invitation(sitting, dinner):
    invitation = (await sitting.table()).results["n4"].content.text
    assert "19:30 to 21:30" in invitation and "one guest vegan" in invitation and "[" not in invitation


@pytest.mark.parametrize(
    ("text", "difference"),
    [
        ("Come on 14 January!", "14 January 2091"),
        ("See you on Saturday, 15 January", "says Saturday"),
        ("January 15th at 8pm", "20:00"),
        ("It costs 60 euros each", "50.00 each"),
        ("It costs $300", "300.00 EUR"),
        ("Monday 15 January at 7:30, €50 each. Answer by 10 January. Parking is 5 euros.", None),
    ],
)
async def test_a_text_that_contradicts_an_accepted_result_is_stopped(sam, dinner, text, difference):
    await sam.ok("POST", "/table/result", {"need": "n4", "content": {"text": text}})
    judged = await sam.http("POST", "/table/judge", {"need": "n4", "version": 2})
    assert difference in judged.text if difference else judged.is_success


async def test_alone_a_text_by_rules_follows_a_change_of_what_it_tells_of(sam, sitting, dinner):
    await sam.ok("POST", "/table/result", {"need": "n1", "content": {"text": "Uno"}})
    await sitting.when(lambda table: "Where: Uno" in table.results["n4"].content.text)


async def test_a_need_waits_and_is_made_from_the_accepted_result(sitting, planned):
    assert "n2" not in planned.results
    await sitting.accept("n1", items=["Round once, at the end"])
    assert "- Round once, at the end" in (await sitting.results()).results["n2"].content.text


async def test_a_finished_result_is_flagged_when_what_it_builds_on_is_reopened_and_changed(sam, sitting, planned):
    await sitting.accept("n1", text="Rounded")
    await sitting.results()
    await sitting.accept("n2", text="Rounding is fixed")
    await sam.ok("POST", "/table/done", {"need": "n2"})
    await sam.ok("POST", "/table/reopen", {"need": "n1"})
    assert (await sitting.table()).done == ["n2"]
    await sitting.accept("n1", text="Truncated")
    table = await sitting.table()
    assert (table.results["n2"].outdated_by, table.done) == (["n1"], [])
    assert (await sam.ok("GET", "/table"))["next"]["text"].startswith('Check again, since "Fix the discount bug"')
    await sitting.accept("n2")
    assert (await sitting.table()).results["n2"].outdated_by == []


async def test_an_agent_is_called_to_a_need_only_once_it_can_be_made(sam, writer, sitting):
    await sitting.open(goal=WORK, seats=2)
    await sitting.begin({"sam": {"minutes": 0}}, agents=["writer"])
    for need in ("n1", "n2"):
        await writer.tool("make_offer", need=need, minutes=5)
    await sitting.agree()
    await writer.tool("submit_result", need="n1", result={"text": "Rounded"})
    assert not any("(n2)" in text for text in await sam.texts("system"))
    await sitting.accept("n1")
    call = (await writer.tool("read_messages"))["messages"][-1]
    assert "(n2) is yours" in call["text"] and call["backed_by"] == ["sam"]
