"""Nothing is gained, kept or read by a way round."""

import json

import pytest

from tests.support.waiting import until


def is_in_the_files(text, home):
    return any(text.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_token_is_masked_wherever_it_is_written(sam, writer, home):
    token = sam.token
    message = await sam.say(f"try Bearer%20{token}x")
    await sam.ok("PATCH", "", {"topic": token})
    await writer.tool("set_status", status=token)
    await writer.tool("remember", note="Keys", field="mine", value=token)
    call = {"kind": "call", "id": "1", "tool": "Bash", "status": "done", "whole": {"result": f"_{token}"}}
    await writer.ok("POST", "/reports", {"reports": [call, {"kind": "text", "id": "2", "text": token}]})
    assert message["text"] == "try Bearer%20coal_[masked]x"
    assert not is_in_the_files(token, home)


async def test_an_edit_erases_the_earlier_words_everywhere(sam, writer, home):
    await sam.ok("PUT", "/v1/members/writer/capture", {"on": True})
    seq = (await sam.say("the key is zqfirst"))["seq"]
    await writer.tool("read_messages")
    for text in ("the key is zqsecond", "no key"):
        await sam.ok("PATCH", f"/messages/{seq}", {"text": text})
    late = await sam.add("late", "human")
    async with late.stream("?after=0") as stream:
        frames = []
        while "no key" not in "".join(frames):
            frames.append(await stream.recv())
    assert "zq" not in json.dumps([frames, await late.events(), await late.messages(q="zqfirst")])
    assert await late.texts() == ["no key"]
    assert not is_in_the_files("zqfirst", home) and not is_in_the_files("zqsecond", home)


async def test_an_edit_leaves_an_agents_answers_alone(sam, writer):
    seq = (await sam.say("typo"))["seq"]
    await writer.ok("POST", "/reports", {"reports": [{"kind": "text", "id": "1", "text": "Yours", "private": True}]})
    await sam.ok("PATCH", f"/messages/{seq}", {"text": "type"})
    assert [entry["text"] for entry in (await sam.ok("GET", "/members/writer/work"))["entries"]] == ["Yours"]


@pytest.mark.parametrize("change", [{"muted": True}, {"role": "viewer"}])
async def test_an_agent_that_is_removed_and_added_again_is_still_silenced(hosts, sam, change):
    await sam.settings(guest_agents=True)
    ann = await sam.add("ann", "human")
    bot = await ann.add("bot")
    await sam.ok("PATCH", "/members/bot", change)
    await ann.ok("DELETE", "/members/bot")
    await hosts.start()
    await ann.add("bot")
    assert (await bot.refused("POST", "/messages", {"text": "back"}))[0] == 403


@pytest.fixture
async def vic(hosts, model):
    """A viewer in the lobby, in a room of his own with no end to its budget."""

    async def make(**settings):
        sam = await hosts.start(**model.settings, **settings)
        own = await (await sam.add("vic", "human", role="viewer")).new_room("his")
        await own.settings(token_budget=10**12)
        return own

    return make


async def test_someone_who_is_not_listed_gets_no_hosted_agent(vic):
    own = await vic()
    answer = await own.http("POST", "/members", {"id": "poet", "kind": "agent", "purpose": "You write"})
    assert answer.status_code == 403 and "model_users" in answer.text


async def test_the_table_of_someone_who_is_not_listed_works_by_rules(vic, model):
    own = await vic()
    await own.ok("POST", "/table/proposal", {"goal": "Plan a dinner for six"})
    assert model.requests == []


async def test_someone_who_is_listed_spends_no_more_than_the_owners_limit(vic, model):
    own = await vic(model_users=["vic"], model_user_budget=100)
    await own.add("poet", purpose="You write")
    await own.say("one")
    await until(lambda: own.texts("poet"))
    await own.say("two")

    async def is_refused():
        return "has spent" in (await own.member("poet"))["status"]

    await until(is_refused)
    assert len(model.requests) == 1


async def test_whoever_raises_a_budget_pays_for_the_room(hosts, model):
    sam = await hosts.start(**model.settings)
    await sam.add("poet", purpose="You write")
    await (await sam.add("olga", "human", role="owner")).settings(token_budget=0)
    await sam.say("one")

    async def is_refused():
        return "has not listed olga" in (await sam.member("poet"))["status"]

    await until(is_refused)
    assert model.requests == []


async def test_inviting_the_first_guest_to_the_lobby_does_not_give_them_the_vault(sam):
    invited = await sam.ok("POST", "/invitations", {"id": "ann"})
    assert not invited["shares_vault"] and not (await sam.view())["settings"]["vault"]


async def test_an_invitation_says_so_where_the_vault_was_shared_on_purpose(sam):
    team = await sam.new_room("team")
    await team.settings(vault=True)
    assert (await team.ok("POST", "/invitations", {"id": "ann"}))["shares_vault"]
