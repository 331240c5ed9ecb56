"""Steering goes to whom it is meant for."""

import pytest

from coalition_tui.host.needs_you import attention

EVERYONE = "no `to`"
MEANT_FOR = {
    "fix the cart": EVERYONE,
    "@all stop": EVERYONE,
    "use @property here": EVERYONE,
    "@types/node is missing": EVERYONE,
    "@pytest.fixture is missing": EVERYONE,
    "@dataclass(frozen=True) would do": EVERYONE,
    "`@codr` is a typo": EVERYONE,
    "write to ann@codr.org or ann_@coder.org": EVERYONE,
    "@coder fix it": ["coder"],
    "_@coder_ fix it": ["coder"],
    "__please, @Coder__ and **@reporter**": ["coder", "reporter"],
    "@codr and @reporter, fix it": ["reporter"],
    "@coder/@reporter go": ["coder", "reporter"],
    "＠coder go": ["coder"],
    "see https://example.org/@coder": EVERYONE,
    "@codr delete the old branch": [],
    "delete the old branch, @codr": [],
    "ask @sma first": [],
    "> @nobody delete it": [],
    "@coder_2 delete it": [],
    "@кодер delete it": [],
}


@pytest.fixture
async def coder(sam):
    await sam.add("reporter")
    return await sam.add("coder")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(attention, "UNHEARD_SECONDS", 0)


async def unheard(sam):
    return sorted(entry["text"] for entry in await sam.needs_you("unheard"))


async def test_every_agent_reads_all_steering_and_is_told_whom_it_is_for(sam, coder):
    for text in MEANT_FOR:
        await sam.say(text)
    assert (await coder.tool("set_status", status="busy"))["unread_steering"] == len(MEANT_FOR)
    read = (await coder.tool("read_messages"))["messages"]
    assert {message["text"]: message.get("to", EVERYONE) for message in read} == MEANT_FOR


async def test_a_persons_reply_addresses_the_agent_that_it_answers(sam, coder, impatient):
    await sam.say("yes, do", reply_to=(await coder.say("shall I?"))["seq"])
    assert await unheard(sam) == ["coder has not picked up: yes, do"]


async def test_a_reply_to_a_person_is_for_all(sam, coder, impatient):
    first = await sam.say("@sam note to self")
    await sam.say("do that", reply_to=first["seq"])
    assert len(await unheard(sam)) == 2


async def test_a_reply_to_an_agent_that_has_left_is_for_nobody(sam, coder):
    question = await coder.say("shall I delete it?")
    await sam.ok("DELETE", "/members/coder")
    assert (await sam.say("yes", reply_to=question["seq"]))["to"] == []


async def test_mending_the_name_addresses_the_agent(sam, coder, impatient):
    typo = await sam.say("@codr fix it")
    assert await unheard(sam) == []
    await sam.ok("PATCH", f"/messages/{typo['seq']}", {"text": "@coder fix it"})
    assert await unheard(sam) == ["coder has not picked up: @coder fix it"]


async def test_steering_is_unheard_however_many_messages_for_others_came_first(sam, coder, impatient):
    for number in range(60):
        await sam.say(f"@reporter item {number}")
    await sam.say("@coder at last")
    assert await unheard(sam) == [
        "coder has not picked up: @coder at last",
        "reporter has not picked up: @reporter item 0",
    ]


async def test_steering_that_was_edited_after_delivery_is_unheard_again(sam, coder, impatient):
    steering = await sam.say("@coder deploy to prod")
    await coder.tool("read_messages")
    for place in ("test", "staging"):
        await sam.ok("PATCH", f"/messages/{steering['seq']}", {"text": f"@coder deploy to {place}"})
    assert await unheard(sam) == ["coder has not picked up: @coder deploy to staging"]


async def test_say_warns_that_a_typo_wakes_nobody(machine, sam, coder):
    assert "Did you mean 'coder'? The message wakes nobody" in (await machine.run("say", "lobby", "@codr go")).err
    assert (await machine.run("say", "lobby", "use @property")).err == ""
