"""The whole table of who may do what, and the end of access."""

import asyncio

import pytest
from websockets.exceptions import ConnectionClosed

from tests.server.test_a2a import a2a
from tests.support.members import Member, code

EVERYONE = {"viewer", "agent", "person", "owner"}
MEMBERS, PEOPLE, OWNER = {"agent", "person", "owner"}, {"person", "owner"}, {"owner"}


@pytest.fixture
async def cast(sam):
    """A room that the host's owner is not in."""
    owner = await (await sam.add("olga", "human")).new_room("team")
    person, viewer = await owner.add("pat", "human"), await owner.add("vic", "human", role="viewer")
    return {
        "owner": owner,
        "person": person,
        "viewer": viewer,
        "agent": await owner.add("bot"),
        "outsider": sam.inside("team"),
    }


async def test_who_may_do_what_over_http(cast):
    owner, other = cast["owner"], await cast["owner"].add("other")
    for role, member in cast.items():
        theirs = (await other.say("another's"))["seq"]
        await other.tool("claim", name="draft")
        await owner.add(f"spare-{role}", "human")
        own = (await member.say("mine"))["seq"] if role in MEMBERS else theirs
        deeds = [
            (EVERYONE, "GET", "", None),
            (EVERYONE, "GET", "/messages", None),
            (EVERYONE, "GET", "/events", None),
            (EVERYONE, "GET", "/calls", None),
            (EVERYONE, "PATCH", "/me", {"read": 1}),
            (MEMBERS, "POST", "/messages", {"text": "x"}),
            (MEMBERS, "PATCH", f"/messages/{own}", {"text": "y"}),
            (MEMBERS, "DELETE", f"/messages/{own}", None),
            (MEMBERS, "PUT", f"/messages/{theirs}/reactions/ack", None),
            (MEMBERS, "POST", "/claims", {"name": role}),
            (MEMBERS, "PATCH", "/me", {"name": f"The {role}", "status": "s"}),
            (PEOPLE, "PATCH", "", {"name": role}),
            (PEOPLE, "PATCH", "", {"settings": {"paused": False}}),
            (PEOPLE, "PATCH", "/members/other", {"muted": False}),
            (OWNER, "PATCH", "", {"topic": "t"}),
            (OWNER, "PATCH", "", {"settings": {"loop_guard": 50}}),
            (OWNER, "PATCH", "", {"settings": {"steward": False}}),
            (OWNER, "PATCH", "", {"archived": False}),
            (OWNER, "PATCH", f"/members/spare-{role}", {"role": "viewer"}),
            (OWNER, "POST", "/table/charter", {"goal": "g"}),
            (OWNER, "POST", "/members", {"id": f"p-{role}", "kind": "human"}),
            (OWNER, "POST", "/members", {"id": f"a-{role}", "kind": "agent"}),
            (OWNER, "POST", "/invitations", {"id": f"i-{role}"}),
            (OWNER, "DELETE", f"/members/spare-{role}", None),
            (set(), "PATCH", f"/messages/{theirs}", {"text": "y"}),
            (OWNER, "DELETE", f"/messages/{theirs}", None),
            (set(), "PATCH", "", {"settings": {"vault": True}}),
        ]
        for allowed, method, path, body in deeds:
            expected = 200 if role in allowed else 404 if role == "outsider" else 403
            assert (await member.http(method, path, body)).status_code == expected, (role, method, path, body)
        released = await member.http("POST", "/claims", {"name": "draft", "release": True})
        assert released.is_success == (role in PEOPLE)
        assert (await member.http("POST", "/v1/rooms", {"id": role})).status_code == (403 if role == "agent" else 200)
        assert (await member.http("POST", "/v1/imports")).status_code == (200 if role == "outsider" else 403)


@pytest.mark.parametrize("endpoint", ["mcp", "a2a", "http"])
async def test_who_may_do_what_at_the_agents_doors(cast, sam, endpoint):
    async def call(member, tool, **arguments):
        if endpoint == "http":
            return await member.tool(tool, **arguments)
        async with member.mcp() if endpoint == "mcp" else a2a(member) as send:
            return await send(tool, **arguments) if endpoint == "mcp" else (await send({"type": tool, **arguments}))[0]

    seq = (await cast["owner"].say("x"))["seq"]
    watcher, outsider = await cast["owner"].add("eye", role="viewer"), (await sam.add("far")).inside("team")
    writes = {"send_message": {"text": "x"}, "react": {"message": seq, "reaction": "ack"}}
    writes |= {"set_status": {"status": "s"}, "claim": {"name": "n"}}
    for tool, arguments in {"read_messages": {}, "search_messages": {"query": "x"}, **writes}.items():
        assert "error" not in await call(cast["agent"], tool, **arguments)
        if endpoint != "a2a":  # There it is an error of the protocol's, which test_a2a.py checks.
            assert code(await call(outsider, tool, **arguments)) == "room_not_found"
        assert (await call(watcher, tool, **arguments)).get("error", {}).get("code") == (
            "forbidden" if tool in writes else None
        )
    assert code(await call(cast["agent"], "ask_canon", query="x")) == "vault_off"


async def test_only_its_owner_brings_an_agent_and_only_where_that_is_allowed(cast):
    owner, pat = cast["owner"], cast["person"]
    await (await pat.new_room("pats")).add("pats-bot")
    request = {"id": "pats-bot", "kind": "agent"}
    assert (
        await owner.refused("POST", "/members", request)
        == await pat.refused("POST", "/members", request)
        == (403, "forbidden")
    )
    await owner.settings(guest_agents=True)
    admitted = await pat.ok("POST", "/members", request)
    assert admitted["member"]["owner"] == "pat" and "token" not in admitted
    assert (await owner.ok("DELETE", "/members/pat"))["removed"] == ["pat", "pats-bot"]


async def test_nobody_can_obtain_anothers_token(cast, sam, home):
    pats = await cast["person"].new_room("pats")
    assert "token" not in await pats.ok("POST", "/members", {"id": "olga", "kind": "human"})
    assert (await pats.ok("POST", "/invitations", {"id": "sam"}))["code"] is None
    for asker, whose in [(pats, "olga"), (pats, "bot"), (sam, "pat"), (cast["owner"], "pat"), (cast["agent"], "bot")]:
        assert await asker.refused("POST", f"/v1/members/{whose}/token") == (403, "forbidden")
    await sam.ok("DELETE", "/v1/members/vic/token")
    assert await pats.refused("POST", "/invitations", {"id": "vic"}) == (409, "id_taken")
    stored = b"".join(path.read_bytes() for path in home.glob("coalition.db*"))
    assert not any(member.token.encode() in stored for member in cast.values())


@pytest.mark.parametrize("name", ["sam", "SAM", " Sam ", "ѕаm", "s\u200bam", "ｓａｍ", "Sám", "Host", "SYSTEM", "sarn"])
async def test_a_display_name_cannot_pass_for_another_member_or_the_host(writer, name):
    assert await writer.refused("PATCH", "/me", {"name": name}) == (409, "name_taken")


async def test_a_name_gives_way_to_a_newcomer_with_that_id(sam, writer):
    await writer.ok("PATCH", "/me", {"name": "Ann"})
    await sam.add("ann", "human")
    assert (await sam.member("writer"))["name"] == "writer"


@pytest.mark.parametrize(
    ("method", "path", "error"),
    [
        ("DELETE", "/v1/members/writer/token", "unauthorized"),
        ("POST", "/v1/members/writer/token", "unauthorized"),
        ("DELETE", "/members/writer", "room_not_found"),
    ],
)
async def test_streams_and_waits_end_with_the_access(sam, writer, method, path, error):
    waiting = asyncio.create_task(writer.tool("read_messages", wait_s=50))
    await sam.is_connected("writer")
    async with writer.stream() as stream, asyncio.timeout(20):
        await sam.ok(method, path)
        await sam.say("not for you")
        assert code(await waiting) == error
        with pytest.raises(ConnectionClosed, match=error):
            while True:
                assert "not for you" not in await stream.recv()


async def redeem(sam, invited):
    return await Member(sam.url, "none").http("POST", "/v1/invitations/redeem", {"code": invited["code"]})


async def test_an_invitation_works_once(sam):
    invited = await sam.ok("POST", "/invitations", {"id": "ann", "role": "viewer"})
    assert invited["link"] == f"{sam.url}/join#{invited['code']}"
    answers = await asyncio.gather(*(redeem(sam, invited) for _ in range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 401, 401, 401]
    assert (await sam.member("ann"))["role"] == "viewer"


async def test_an_invitation_expires(sam):
    invited = await sam.ok("POST", "/invitations", {"id": "bob", "hours": 1e-9})
    assert (await redeem(sam, invited)).status_code == 401


async def test_an_id_with_a_grant_is_only_the_hosts_owners_to_create(hosts, home):
    (home / "vault/party").mkdir(parents=True)
    (home / "vault/party/scout.md").write_text("---\ntype: party\n---\n")
    sam = await hosts.start(tools={"git": {"command": "git", "agents": ["coder"]}})
    anns = await (await sam.add("ann", "human")).new_room("anns")
    for agent in ("scout", "coder"):
        assert await anns.refused("POST", "/members", {"id": agent, "kind": "agent"}) == (403, "forbidden")
        assert (await sam.add(agent)).token
