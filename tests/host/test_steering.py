"""No message is ever skipped."""

import asyncio

from tests.support.members import code


def texts(page):
    return [message["text"] for message in page["messages"]]


async def test_an_agents_own_send_skips_nothing(sam, writer):
    cursor = (await writer.tool("read_instructions_first"))["cursor"]
    await sam.say("stop")
    assert (await writer.tool("send_message", text="busy"))["unread_steering"] == 1
    page = await writer.tool("read_messages", cursor=cursor)
    assert texts(page) == ["stop"] and "unread_steering" not in page


async def test_a_backlog_comes_in_pages_by_count_and_by_size(sam, writer):
    sent = [f"m{n}" for n in range(60)] + ["a" * 20_000, "b" * 20_000, "c" * 65_536, "last"]
    for text in sent:
        await sam.say(text)
    pages = [await writer.tool("read_messages")]
    while pages[-1]["more"]:
        pages.append(await writer.tool("read_messages", cursor=pages[-1]["cursor"]))
    assert [text for page in pages for text in texts(page)] == sent
    assert [len(page["messages"]) for page in pages] == [50, 11, 1, 1, 1]
    assert pages[0]["unread_steering"] == 14


async def test_the_place_moves_only_when_a_cursor_comes_back_and_outlasts_a_restart(hosts, sam, writer):
    await sam.say("one")
    lost = await writer.tool("read_messages")
    await hosts.start()
    assert texts(
        await writer.tool("read_messages", cursor=(await writer.tool("read_instructions_first"))["cursor"])
    ) == ["one"]
    await sam.say("two")
    assert texts(await writer.tool("read_messages", cursor=lost["cursor"])) == ["two"]
    await hosts.start()
    assert texts(await writer.tool("read_messages")) == ["two"]


async def test_a_newcomer_starts_twenty_messages_back(sam):
    for n in range(25):
        await sam.say(f"m{n}")
    late = await sam.add("late")
    assert texts(await late.tool("read_messages")) == [f"m{n}" for n in range(5, 25)]
    assert [message["delivered_to"] for message in await sam.messages()] == [[]] * 5 + [["late"]] * 20


async def test_only_a_cursor_of_this_room_is_a_cursor(sam, writer):
    other = await sam.new_room("other")
    await other.add("writer")
    foreign = (await writer.inside("other").tool("read_instructions_first"))["cursor"]
    for cursor in (3, "3", foreign, "c", "é"):
        assert code(await writer.tool("read_messages", cursor=cursor)) == "bad_cursor"


async def test_a_persons_reaction_ends_a_wait_and_an_agents_does_not(sam, writer):
    critic, seq = await sam.add("critic"), (await writer.say("draft"))["seq"]
    waiting = asyncio.create_task(writer.tool("read_messages", wait_s=50))
    await sam.is_connected("writer")
    await critic.tool("react", message=seq, reaction="agree")
    await sam.ok("PUT", f"/messages/{seq}/reactions/like")
    counts = {"agree": {"total": 1, "human": 0}, "like": {"total": 1, "human": 1}}
    assert (await asyncio.wait_for(waiting, 20))["changes"] == [{"seq": seq, "reactions": counts}]


async def test_edits_and_deletions_come_as_changes(sam, writer):
    first, second = (await sam.say("one"))["seq"], (await sam.say("two"))["seq"]
    cursor = (await writer.tool("read_messages"))["cursor"]
    await sam.ok("PATCH", f"/messages/{first}", {"text": "uno"})
    await sam.ok("PUT", f"/messages/{first}/reactions/ok")
    await sam.ok("DELETE", f"/messages/{second}")
    edited, deleted = (await writer.tool("read_messages", cursor=cursor))["changes"]
    assert (edited["text"], edited["edited"], deleted["text"], deleted["deleted"]) == ("uno", True, "", True)


async def test_a_mention_that_reaches_nobody_is_pointed_out(writer):
    assert "'sam'" in (await writer.tool("send_message", text="@sma hi"))["warning"]
    assert "warning" not in await writer.tool("send_message", text="@sam, @all: `@x` a@b.org @scope/pkg")


async def test_of_agents_racing_for_a_claim_exactly_one_wins(sam):
    agents = [await sam.add(f"a{n}") for n in range(8)]
    names = ["the draft", "The  Draft"] * 4
    answers = await asyncio.gather(*(agent.tool("claim", name=name) for agent, name in zip(agents, names, strict=True)))
    (winner,) = [answer["holder"] for answer in answers if "error" not in answer]
    assert all(winner in answer["error"]["message"] for answer in answers if "error" in answer)
    assert (await sam.ok("POST", "/claims", {"name": "the draft", "release": True}))["claims"] == []


async def test_a_claim_expires(sam, writer):
    await writer.tool("claim", name="draft", minutes=1e-6)
    assert (await sam.view())["claims"] == []
    assert (await (await sam.add("critic")).tool("claim", name="draft"))["holder"] == "critic"


async def test_the_loop_guard_holds_agents_until_a_person_speaks(sam, writer):
    await sam.settings(loop_guard=3)
    answers = [await writer.tool("send_message", text="thanks") for _ in range(6)]
    assert ["error" in answer for answer in answers] == [False] * 3 + [True] * 3
    assert code(answers[-1]) == "loop_guard" == (await writer.tool("read_messages"))["held"]["code"]
    assert len(await sam.texts("system")) == len(await sam.needs_you("loop_guard")) == 1
    await sam.say("go on")
    assert "seq" in await writer.tool("send_message", text="thanks") and not await sam.needs_you("loop_guard")


async def test_a_paused_room_and_a_muted_agent_are_told_why(sam, writer):
    critic = await sam.add("critic")
    await sam.ok("PATCH", "/members/writer", {"muted": True})
    assert code(await writer.tool("send_message", text="x")) == "muted"
    assert "seq" in await critic.tool("send_message", text="x")
    await sam.settings(paused=True)
    assert code(await critic.tool("send_message", text="x")) == "paused"
    await sam.say("people still speak")
