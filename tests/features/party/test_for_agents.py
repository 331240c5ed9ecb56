"""What goes into an agent's prompt, and what the vault makes of everyday reports and questions."""

import json
from pathlib import Path

import pytest


async def recalled(agent, order):
    return await agent.ok("POST", "/party/recall", {"text": order})


@pytest.fixture
async def vault_folder(sam):
    return Path((await sam.ok("GET", "/party"))["folder"])


@pytest.fixture
async def scout(sam):
    agent = await sam.add("scout")
    await sam.ok("POST", "/party/here", {})
    return agent


async def test_with_no_party_nothing_is_added_to_a_prompt(sam, start_agent):
    bot = await start_agent()
    await sam.say("say:hello")
    await bot.says("hello")
    assert "remember" not in json.dumps(bot.heard("session/prompt"))


async def test_a_prompt_holds_facts_with_their_standing_and_no_secret(sam, scout, start_agent):
    await scout.tool("remember", note="Deploy", field="host", value="ship.example")
    await scout.tool("remember", note="Deploy", field="password", value="hunter2222", secret=True)
    await scout.tool("remember", text="The deploy takes hunter2222 as its password")
    bot = await start_agent()
    await sam.say("@bot say:hello then deploy")
    await bot.says("hello")
    prompt = json.dumps(bot.heard("session/prompt"))
    assert "ship.example" in prompt and "canon" in prompt and "hunter2222" not in prompt


async def test_a_credential_that_nobody_marked_is_not_recalled(scout):
    await scout.tool("remember", text="Staging needs DB_PASSWORD=swordfish99")
    await scout.tool("remember", note="Staging", field="db password", value="swordfish99")
    lines = (await recalled(scout, "deploy to staging"))["lines"]
    assert len(lines) == 2 and "swordfish" not in json.dumps(lines)


async def test_few_facts_are_recalled_and_those_that_bear_on_the_order_come_first(scout):
    await scout.tool("remember", note="Prices", field="rounding", value="half up")
    for number in range(12):
        await scout.tool("remember", note="Misc", field=f"thing {number}", value="x")
    lines = (await recalled(scout, "fix the rounding"))["lines"]
    assert (len(lines), lines[0]["value"]) == (8, "half up")


async def test_another_projects_facts_are_not_recalled(sam, scout):
    await scout.tool("remember", note="Prices", field="rounding", value="half up")
    await sam.ok("POST", "/v1/rooms", {"id": "blog"})
    await sam.ok("POST", "/v1/rooms/blog/party/here", {})
    assert (await sam.ok("POST", "/v1/rooms/blog/party/recall", {"text": "fix the rounding"}))["lines"] == []


async def test_an_agent_that_comes_later_joins_the_party(sam, scout):
    late = await sam.add("late")
    await recalled(late, "anything")
    assert (await late.tool("remember", note="Tests", field="command", value="make"))["status"] == "canon"


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ("545000", "545,000", True),
        ("€950", "950 EUR", True),
        ("$1,200.00 a month", "1200 dollars a month", True),
        ("€950", "$950", False),
        ("1,5", "15", False),
        ("2.10", "2.1", False),
    ],
)
async def test_a_number_or_a_sum_agrees_however_it_is_written(sam, scout, first, second, agree):
    await sam.ok("POST", "/party/facts", {"note": "Flat", "field": "price", "value": first})
    verdict = await scout.tool("remember", note="Flat", field="price", value=second)
    assert (verdict["outcome"] == "accepted") == agree


@pytest.fixture
def permit(vault_folder, scout):
    path = vault_folder / "Permit.md"
    path.write_text("---\nowner: '[[scout]]'\nstatus: open\n---\n- [ ] Book the appointment\n- [ ] Pay the fee\n")
    return path


async def test_an_owners_report_ticks_its_task(scout, permit):
    await scout.tool("remember", note="Permit", field="book appointment", value="done")
    assert "- [x] Book the appointment\n- [ ] Pay the fee" in permit.read_text()


async def test_a_strangers_report_ticks_nothing(writer, permit):
    await writer.tool("remember", note="Permit", field="book appointment", value="done")
    assert "[x]" not in permit.read_text()


async def test_an_owner_changes_the_status_without_a_dispute(scout, permit):
    assert (await scout.tool("remember", note="Permit", field="status", value="done"))["outcome"] == "accepted"
    assert "\nstatus: done\n" in permit.read_text()


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What does the scout do?", "Works on lobby"),
        ("What is disputed?", "950 or 990"),
        ("What changed today?", "Flat, rent"),
    ],
)
async def test_questions_about_the_party_itself_are_answered(sam, scout, question, answer):
    await sam.ok("POST", "/party/facts", {"note": "Flat", "field": "rent", "value": "950"})
    await scout.tool("remember", note="Flat", field="rent", value="990")
    assert answer in " ".join((await scout.tool("ask_canon", query=question))["party"])


async def test_a_note_does_not_take_over_the_links_to_a_member(sam, writer, scout, vault_folder):
    await sam.ok("POST", "/party/members", {"id": "home-finder"})
    (vault_folder / "Move.md").write_text("Ask [[home-finder]].\n")
    await writer.tool("remember", note="Home Finder", field="kind", value="an app")
    assert (await writer.tool("read_note", note="Home Finder"))["linked_from"] == []


async def test_a_retired_members_canon_outlasts_one_report(sam, scout):
    writer = await sam.add("stranger")
    await scout.tool("remember", note="Flat", field="rent", value="950")
    await sam.ok("POST", "/party/members/scout/retire")
    verdict = await writer.tool("remember", note="Flat", field="rent", value="990")
    assert (verdict["outcome"], verdict["value"], verdict["status"]) == ("overruled", "950", "canon")


async def test_an_empty_sheet_and_an_unknown_domain_are_named(sam, scout, vault_folder):
    (vault_folder / "party/blank.md").touch()
    (vault_folder / "party/typo.md").write_text("---\nauthority: [loby]\n---\n")
    party = await sam.ok("GET", "/party")
    assert [member["id"] for member in party["members"]] == ["scout", "typo"]
    assert "it is empty" in party["problems"][0] and "Did you mean 'lobby'?" in party["problems"][1]
