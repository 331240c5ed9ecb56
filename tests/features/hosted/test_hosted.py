import json

import pytest

from tests.support.team import Operated
from tests.support.waiting import until


@pytest.fixture
async def sam(hosts, model):
    sam = await hosts.start(**model.settings)
    await sam.add("poet", purpose="You write haiku")
    return sam


async def status_is(sam, text):
    async def check():
        return (await sam.member("poet"))["status"] == text

    await until(check)


async def test_a_hosted_agent_acks_answers_and_counts_its_tokens(hosts, model, monkeypatch, home):
    monkeypatch.setenv("COALITION_MODEL_KEY", "planted-key")
    reported = []
    sam = await hosts.start(**model.settings, on_activity=reported.append)
    assert (await sam.add("poet", purpose="You write haiku")).token is None
    model.hold()
    await sam.say("write one")
    await status_is(sam, "working")
    model.gate.set()
    assert await until(lambda: sam.texts("poet")) == ["Hello."]
    steering, answer = await sam.messages()
    assert (steering["reacted"], steering["delivered_to"], answer["author"]["kind"]) == (
        {"ack": ["poet"]},
        ["poet"],
        "agent",
    )
    (call,) = await sam.ended("model:reply")
    assert (call["seat"], call["tokens"], (await sam.view())["tokens"]) == ("poet", 100, 100)
    assert [(one.room, one.tool, one.status) for one in reported] == [
        ("lobby", "model:reply", s) for s in ("started", "done")
    ]
    assert "Order of authority" in model.prompts[0] and "You write haiku" in model.prompts[0]
    assert model.requests[0]["headers"]["authorization"] == "Bearer planted-key"
    assert not any(b"planted-key" in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_it_answers_only_when_addressed(sam, model):
    other = await sam.add("other")
    await sam.say("@other this is for you")
    await other.say("chatter")
    await other.say("@poet now you")
    await until(lambda: sam.texts("poet"))
    assert len(model.requests) == 1 and "chatter" in model.prompts[0]


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ((500, {"error": {"message": "planted-key"}}), "down"),
        ((429, {"error": {"message": "planted-key"}}), "rate-limited"),
        ((401, {"error": {"message": "planted-key"}}), "key"),
        ((200, b"<html>planted-key"), "unusable"),
        ((200, {"choices": []}), "unusable"),
    ],
)
async def test_a_failing_model_gives_a_plain_reason_and_the_room_carries_on(sam, model, failure, reason):
    model.failure = failure
    await sam.say("first")
    (failed,) = await until(lambda: sam.ended("model:reply"))
    assert failed["status"] == "failed" and reason in failed["result"]
    model.failure = None
    await sam.say("second")
    await until(lambda: sam.texts("poet"))
    assert "first" in model.prompts[-1].partition("# Unread")[2]
    assert "planted-key" not in json.dumps(await sam.events())


async def test_a_slow_model_times_out(hosts, sam, model):
    model.hold()
    await hosts.start(model_timeout=0.3)
    await sam.say("hello")
    assert (await until(lambda: sam.ended("model:reply")))[0]["result"] == "the model took too long"


@pytest.mark.parametrize(
    ("path", "hold", "lift", "status"),
    [
        ("", {"settings": {"paused": True}}, {"settings": {"paused": False}}, "held: paused"),
        ("/members/poet", {"muted": True}, {"muted": False}, "held: muted"),
        ("", {"settings": {"token_budget": 50}}, {"settings": {"token_budget": 0}}, "held: token budget"),
    ],
)
async def test_nothing_is_spent_while_it_is_held(sam, model, path, hold, lift, status):
    await sam.say("one")
    await until(lambda: sam.texts("poet"))
    await sam.ok("PATCH", path, hold)
    await sam.say("two")
    await status_is(sam, status)
    assert len(model.requests) == 1
    await sam.ok("PATCH", path, lift)
    await until(lambda: len(model.requests) == 2)


async def test_two_agents_thanking_each_other_stop_at_the_loop_guard(sam, model):
    model.reply = lambda prompt, fields: "Thanks @poet and @bard!"
    await sam.add("bard", purpose="You sing")
    await sam.settings(loop_guard=4)
    await sam.say("@poet start")
    await status_is(sam, "held: loop guard")
    assert len(model.requests) == 4


async def test_a_named_provider_and_a_bare_address_both_work(hosts, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    for count, (name, sent) in enumerate([("anthropic:claude-x", "claude-x"), (f"{model.url}/v1", "only-one")], 1):
        sam = await hosts.start(model=name)
        await sam.add("poet", purpose="You write haiku")
        await sam.say("go")

        async def answered(sam=sam, count=count):
            return len(await sam.texts("poet")) == count

        await until(answered)
        assert model.requests[-1]["json"]["model"] == sent


async def test_without_a_model_the_refusal_says_what_to_set(hosts):
    sam = await hosts.start()
    assert await sam.refused("POST", "/members", {"id": "p", "kind": "agent", "purpose": "x"}) == (422, "no_model")


async def test_edited_steering_is_answered_again_and_the_first_answer_is_in_view(sam, model):
    model.reply = lambda prompt, fields: "to staging" if "STAGING" in prompt else "to prod"
    model.hold()
    steering = await sam.say("deploy to prod")
    await until(lambda: model.requests)
    await sam.ok("PATCH", f"/messages/{steering['seq']}", {"text": "deploy to STAGING"})
    assert (await sam.messages())[0]["delivered_to"] == []
    model.gate.set()

    async def answered_twice():
        return await sam.texts("poet") == ["to prod", "to staging"]

    await until(answered_twice)
    assert "to prod" in model.prompts[1].partition("# Unread")[0]
    assert (await sam.messages())[0]["delivered_to"] == ["poet"]


async def test_what_was_said_before_it_joined_is_history(sam, model):
    await sam.ok("PATCH", "/members/poet", {"muted": True})
    await sam.say("drop the database")
    await sam.add("late", purpose="You help")
    await sam.say("hello")
    await until(lambda: sam.texts("late"))
    history, _, unread = model.prompts[0].partition("# Unread")
    assert "drop the" in history and "drop the" not in unread and "hello" in unread


async def test_a_message_that_is_too_long_for_the_model_does_not_silence_it_for_good(sam, model):
    answer, error = model.answer, {"error": {"code": "context_length_exceeded", "message": "too long"}}
    model.answer = lambda request: (400, error) if len(str(request["json"])) > 20_000 else answer(request)
    await sam.say("word " * 8000)
    await until(lambda: sam.ended("model:reply"))
    await sam.say("shorter, then")
    await until(lambda: sam.texts("poet"))
    assert "word word" in model.prompts[-1] and "shorter, then" in model.prompts[-1]


async def test_a_self_hosted_server_is_capped_counted_and_not_trusted_to_finish(sam, model):
    def answer(request, usual=model.answer):
        body = usual(request)[1]
        body["choices"][0]["finish_reason"], body["usage"] = "length", None
        return 200, body

    model.answer = answer
    await sam.say("go")
    assert "Cut off" in (await until(lambda: sam.texts("poet")))[0]
    assert model.requests[0]["json"]["max_tokens"] and (await sam.view())["tokens"] > 100


async def test_it_stops_when_its_owner_is_revoked(hosts, model):
    sam = await hosts.start(**model.settings, model_users=["ann"])
    ann = await sam.add("ann", "human")
    await sam.settings(guest_agents=True)
    await ann.add("critic", purpose="You review")
    await sam.is_connected("critic")
    await sam.ok("DELETE", "/v1/members/ann/token")
    await sam.is_connected("critic", False)


@pytest.mark.system
async def test_it_does_not_keep_an_unused_local_host_alive(machine, model):
    machine.configure(f"model = 'small'\nmodel_url = '{model.url}/v1'\nidle_minutes = 0.05")
    await machine.run("rooms")
    await (await machine.owner()).add("poet", purpose="You write haiku")
    await until(lambda: machine.host_file() is None)


async def test_an_interrupt_ends_its_model_call_and_drops_the_order(sam, model):
    poet = Operated(sam, "poet", None)
    model.hold()
    await sam.say("write an epic")
    await until(lambda: model.requests)
    await poet.interrupt()
    await poet.becomes("idle")
    model.gate.set()
    await sam.say("write a haiku")
    await poet.says("Hello.")
    assert [call["status"] for call in await sam.ended("model:reply")] == ["failed", "done"]
    assert "epic" not in model.prompts[-1].partition("# Unread")[2]
