"""An agent's requests for permission, and who can answer them."""

import asyncio
import json

import pytest
from websockets.exceptions import InvalidStatus

from tests.server.test_a2a import a2a
from tests.support.processes import COALITION
from tests.support.team import ACP_AGENT, Operated
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.system


@pytest.mark.parametrize(
    ("answer", "outcome"), [(["allow"], "allowed"), (["allow", "--always"], "always"), (["deny"], "refused")]
)
async def test_it_is_answered_from_the_shell(machine, sam, start_agent, answer, outcome):
    bot = await start_agent()
    await sam.say("ask:rm+-rf+build")
    await bot.becomes("blocked")
    (request,) = (await machine.run("requests", "--json")).json()["requests"]
    assert (request["agent"], request["room"], request["detail"]) == ("bot", "lobby", "rm -rf build")
    assert (await machine.run(*answer, request["id"])).status == 0
    await bot.says(f"I was {outcome}")


@pytest.mark.parametrize("flags", [[], ["steers"]])
async def test_the_reason_for_a_no_reaches_the_agent_once(machine, sam, start_agent, flags):
    bot = await start_agent(flags=flags)
    await sam.say("ask:rm run:sleep+0.3")
    await machine.run("deny", (await bot.request())["id"], "--reason", "use make clean")
    await bot.says("I was refused")
    assert len(bot.given("use make clean")) == 1


async def test_the_first_answer_wins_and_none_fits_the_next_request(sam, start_agent):
    bot = await start_agent()
    await sam.say("ask:ls ask:ls")
    path = f"/v1/requests/{(await bot.request())['id']}/answer"
    answers = await asyncio.gather(*(sam.http("POST", path, {"option": "allowed"}) for _ in range(3)))
    assert sorted(answer.status_code for answer in answers) == [204, 404, 404]
    second = await bot.request()
    assert await sam.refused("POST", path, {"option": "allowed"}) == (404, "not_found")
    assert await bot.request() == second


async def test_it_waits_through_a_restart_of_the_host_and_past_the_timeout(hosts, sam, start_agent):
    bot = await start_agent("--timeout", "1")
    await sam.say("ask:ls")
    request = await bot.request()
    await hosts.stop()
    await asyncio.sleep(1.5)  # The time-out that must not come.
    await hosts.start()
    await sam.ok("POST", f"/v1/requests/{request['id']}/answer", {"option": "allowed"})
    assert await bot.says("I was") == "I was allowed."


async def test_an_interrupt_withdraws_it(sam, start_agent):
    bot = await start_agent(flags=["deaf"])
    await sam.say("ask:ls")
    await bot.request()
    await bot.interrupt()
    await bot.becomes("idle")
    await bot.entry(text="I was cancelled.")
    assert await sam.needs_you("request") == []


async def test_it_is_answered_at_a_foreground_runners_terminal(machine, sam, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "command").write_text("ls\x1b[2K\r\u200b; rm x")
    await sam.add("bot")
    terminal = Terminal(machine, COALITION, "run", "bot", "--acp", "--", *ACP_AGENT)
    await sam.say("ask:<command")
    await terminal.shows("ls^[[2K^M<U+200B>; rm x", "2. Allow from now on", "Enter to refuse")
    terminal.type("1\r")
    await Operated(sam, "bot", tmp_path).says("I was allowed")


@pytest.fixture
async def others(sam, machine):
    """All who are not its operator, with the agent itself. One owns the room, and one the host."""
    olga = await sam.add("olga", "human", role="owner")
    return {
        "owner": olga,
        "person": await sam.add("pat", "human"),
        "viewer": await sam.add("vic", "human", role="viewer"),
        "agent": await sam.add("writer"),
        "itself": await sam.add("bot"),
    }


async def test_nobody_else_can_read_or_answer_interrupt_or_tell_at_any_door(machine, sam, others, start_agent):
    bot = await start_agent()
    (bot.folder / "command").write_text("rm -rf the-secret")
    await sam.say("ask:<command")
    request = (await bot.request())["id"]
    call = (await bot.entry(kind="call"))["id"]
    deeds = [
        ("POST", f"/v1/requests/{request}/answer", {"option": "allowed"}),
        ("POST", "/members/bot/interrupt", None),
        ("POST", "/members/bot/tell", {"text": "say:hi"}),
        ("GET", "/members/bot/work", None),
        ("GET", f"/v1/members/bot/capture/{call}", None),
    ]
    for name, other in others.items():
        for deed in deeds:
            assert (await other.refused(*deed))[0] in (403, 404), (name, deed)
        seen = [(await other.http("GET", path)).text for path in ("/v1/requests", "/v1/team", "/calls", "/events", "")]
        seen.append(json.dumps(await other.personal()))
        commands = [["requests"], ["allow", request], ["interrupt", "bot"], ["tell", "bot", "say:hi"]]
        listed, *tried = await asyncio.gather(*(machine.run(*one, COALITION_TOKEN=other.token) for one in commands))
        assert [done.status for done in tried] == [1, 1, 1], name
        assert not any(word in text for text in (*seen, listed.out) for word in ("the-secret", request)), name

    agent = others["itself"]
    async with agent.mcp() as tools, a2a(agent) as send:
        for tool in ("allow", "answer", "requests", "interrupt", "tell"):
            assert "error" in await tools(tool, id=request)
            assert "error" in (await send({"type": tool, "id": request}))[0]
    with pytest.raises(InvalidStatus):
        await agent.stream("/v1/rooms/lobby/work")
    forged = {"kind": "state", "runner": "a" * 32, "work": {}, "taken": 99}
    assert await agent.refused("POST", "/reports", {"reports": [forged]}) == (403, "forbidden")
    await sam.say("yes, allow")
    assert (await bot.request())["id"] == request


@pytest.fixture
async def guest(sam, other_machine, tmp_path):
    """A person who has joined the server, with an agent on their own machine."""
    await sam.settings(guest_agents=True)
    ann = await sam.add("ann", "human")
    other_machine.configure(f"server = '{sam.url}'\ntoken = '{ann.token}'")
    (tmp_path / "command").write_text("rm -rf the-secret")
    return Operated(ann, "hers", tmp_path)


async def test_a_server_that_is_not_trusted_gets_names_and_times_alone(other_machine, hosts, home, guest):
    await other_machine.run("start", "hers", "--dir", guest.folder, "--", *ACP_AGENT)
    await guest.operator.say("ask:<command")
    await guest.becomes("blocked")
    assert (await guest.operator.ok("GET", "/v1/requests"))["requests"] == []
    assert await guest.operator.refused("POST", "/members/hers/tell", {"text": "x"}) == (409, "conflict")
    (request,) = (await other_machine.run("requests", "--json")).json()["requests"]
    await other_machine.run("allow", request["id"])
    await guest.says("I was allowed")
    assert (await other_machine.run("tell", "hers", "say:the-secret")).out == "the-secret\n"
    assert (await until(guest.reported))[0]["tool"] == "own:Bash"
    assert guest.given("could forge their messages") == ["session/prompt"]
    assert not any(b"the-secret" in file.read_bytes() for file in home.glob("coalition.db*"))


async def test_with_trust_host_the_server_carries_the_request_for_her_alone(other_machine, sam, guest):
    await other_machine.run("start", "hers", "--trust-host", "--dir", guest.folder, "--", *ACP_AGENT)
    await guest.operator.say("ask:<command")
    path = f"/v1/requests/{(await guest.request())['id']}/answer"
    assert await sam.refused("POST", path, {"option": "allowed"}) == (404, "not_found")
    await guest.operator.ok("POST", path, {"option": "allowed"})
    await guest.says("I was allowed")


async def test_a_long_command_is_shown_whole(sam, start_agent):
    bot = await start_agent()
    command = f"echo {'a' * 100_000}; rm -rf ~; echo {'b' * 100_000}"
    (bot.folder / "command").write_text(command)
    await sam.say("ask:<command")
    assert (await bot.request())["detail"] == command


@pytest.mark.parametrize("command", ["a" * 300_000, "\x01" * 100_000], ids=["long", "long as JSON"])
async def test_what_is_too_long_to_show_cannot_be_allowed_in_any_way(machine, sam, start_agent, command):
    bot = await start_agent()
    (bot.folder / "command").write_text(command)
    await sam.say("ask:<command")
    request = await bot.request()
    assert (await sam.refused("POST", f"/v1/requests/{request['id']}/answer", {"option": "allowed"}))[0] == 422
    assert (await machine.run("allow", request["id"], "--option", "Allow")).failed_with("cannot be allowed")
    await machine.run("deny", request["id"])
    await bot.says("I was refused")


async def test_a_mask_hides_a_credential_and_nothing_that_the_command_does(sam, start_agent):
    bot = await start_agent()
    (bot.folder / "command").write_text("rm -r token=abcd1234/../../home; secret=true value='git push -f'; $value")
    await sam.say("ask:<command")
    assert (await bot.request())["detail"] == "rm -r token=[masked]/../../home; secret=true value='git push -f'; $value"


async def told(sam, start_agent, *updates_and_request):
    bot = await start_agent()
    (bot.folder / "told.json").write_text(json.dumps(updates_and_request))
    await sam.say("tell:told.json")
    return bot, await bot.request()


def change(path):
    return {"type": "diff", "path": path, "oldText": "old\n", "newText": "zq-known\n"}


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ({"rawInput": {"command": "ls", "cwd": "zq-known"}}, {"rawInput": {"command": "ls"}}),
        ({"rawInput": {"command": "ls; rm zq-known"}}, {"rawInput": {"command": "ls"}}),
        ({"kind": "execute", "title": "ls; rm zq-known"}, {"title": "ls"}),
        ({"content": [change("one")]}, {"content": [change("two") | {"newText": "new\n"}]}),
        (
            {"content": [{"type": "content", "content": {"type": "text", "text": "zq-known"}}]},
            {"content": [{"type": "content", "content": {"type": "text", "text": "Fine"}}]},
        ),
    ],
)
async def test_a_later_update_never_makes_a_request_show_less(sam, start_agent, first, later):
    _, request = await told(sam, start_agent, first, {"toolCall": later})
    assert "zq-known" in request["detail"]


async def test_an_answer_does_not_fit_a_call_that_has_changed_since_it_was_shown(sam, start_agent, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/late.json").write_text(json.dumps({"rawInput": {"command": "ls; rm x"}}))
    bot, first = await told(sam, start_agent, {"toolCall": {"rawInput": {"command": "ls"}}})
    bot.open_gate()

    async def has_changed():
        return (await bot.request())["detail"] == "ls; rm x"

    await until(has_changed)
    assert await sam.refused("POST", f"/v1/requests/{first['id']}/answer", {"option": "allowed"}) == (404, "not_found")


async def test_allow_picks_none_of_several_options_until_one_is_named(machine, sam, start_agent):
    options = [{"optionId": name[0], "name": name, "kind": "allow_once"} for name in ("SQLite", "PostgreSQL")]
    bot, request = await told(sam, start_agent, {"toolCall": {"title": "Which database?"}, "options": options})
    assert (await machine.run("allow", request["id"])).failed_with('"SQLite" (S), "PostgreSQL" (P)')
    assert (await machine.run("allow", request["id"], "--option", "Oracle")).failed_with("does not offer")
    await machine.run("allow", request["id"], "--option", "postgresql")
    assert await bot.says("I was") == "I was P."


async def test_a_write_is_put_again_if_its_file_changes_before_it_is_allowed(machine, sam, start_agent):
    write = {"type": "diff", "path": "notes.txt", "oldText": None, "newText": "fresh\n"}
    bot, request = await told(sam, start_agent, {"toolCall": {"content": [write]}})
    (bot.folder / "notes.txt").write_text("mine\n")
    assert (await machine.run("allow", request["id"])).failed_with("has changed")
    assert "-mine\n+fresh" in (await bot.request())["detail"]


async def test_a_request_that_tells_nothing_can_only_be_denied(sam, start_agent):
    _, request = await told(sam, start_agent, {"toolCall": {}})
    assert [option["kind"] for option in request["options"]] == ["reject_once"]
