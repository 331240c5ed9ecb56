import json

import pytest

from tests.support.members import Member, code
from tests.support.waiting import until


@pytest.fixture
async def agents(vault, sam):
    return [await sam.add(agent) for agent in ("scout", "one", "two", "three")]


async def report(agent, value, note="Flat", field="rent"):
    told = await agent.tool("remember", note=note, field=field, value=value)
    return told.get("outcome", told), told.get("value"), told.get("status")


async def test_authority_corroboration_and_correction(vault, agents):
    scout, one, two, three = agents
    assert await report(one, "900") == await report(one, "900") == ("accepted", "900", "rumor")
    assert await report(one, "950") == ("accepted", "950", "rumor")
    assert await report(two, 950, note="the flat", field="Rent") == ("accepted", "950", "canon")
    assert await report(three, "1") == ("overruled", "950", "canon")
    assert await report(scout, "800") == ("accepted", "800", "canon")
    assert await report(one, "2") == await report(two, "2") == ("overruled", "800", "canon")
    fact = vault.properties("places/Flat.md")["facts"]["rent"]
    assert (fact["by"], [(old["value"], old["by"]) for old in fact["history"]][:3]) == (
        "scout",
        [("900", "one"), ("950", "one"), ("950", "two")],
    )
    assert (vault.root / f"{fact['src'][2:-2]}.md").exists() and len(vault.files("chronicle")) == 8
    assert vault.files("inbox") == vault.files("disputes") == []


async def test_authority_is_worked_out_afresh(vault, agents):
    scout, one, *_ = agents
    vault.write("places/Flat.md", "---\ntags: [career]\n---\n")
    assert (await report(scout, "x", field="a"))[2] == "rumor"
    vault.write("party/scout.md", "---\nauthority: housing, CAREER\n---\n")
    assert (await report(scout, "x", field="b"))[2] == "canon"
    vault.write("party/one.md", "---\nauthority: Place\n---\n")
    vault.write("new/Loft.md", "---\ntype: place\ntitle: Attic\n---\n")
    assert (await report(one, "x", note="attic"))[2] == "canon" and "facts" in vault.properties("new/Loft.md")
    assert (await report(scout, "x", note="Brand new"))[2] == "canon"
    assert vault.properties("notes/Brand new.md")["tags"] == ["housing", "CAREER"]


async def test_disputes_wait_for_the_person_whose_value_stands(vault, sam, agents):
    scout, one, two, _ = agents
    vault.write("places/Flat.md", "---\ntags: [housing]\nfacts:\n  rent: 700\n---\n")
    assert await report(scout, "800") == ("disputed", "700", "canon")
    await report(one, "red", note="Endpoint", field="colour")
    assert await report(two, "blue", note="Endpoint", field="colour") == ("disputed", "red", "disputed")
    (fact,) = (await one.tool("ask_canon", query="what is the rent of the flat?"))["facts"]
    assert (fact["by"], fact["dispute"]) == (
        "sam",
        [{"value": "700", "by": ["sam"]}, {"value": "800", "by": ["scout"]}],
    )

    async def both_listed():
        return len(await sam.needs_you("dispute")) == len(vault.files("disputes")) == 2

    await until(both_listed)
    for note, field, value in [("Flat", "rent", "700"), ("Endpoint", "colour", "blue")]:
        assert (await sam.ok("POST", "/party/facts", {"note": note, "field": field, "value": value}))[
            "status"
        ] == "canon"
    assert vault.files("disputes") == (await sam.ok("GET", "/party"))["disputes"] == []


async def test_a_stranger_introduces_itself_and_is_dismissed_or_approved(machine, vault, sam, agents):
    scout, one, *_ = agents
    assert (await scout.tool("onboard"))["you"]["authority"] == ["housing"]
    told = await one.tool("onboard")
    assert not told["you"]["known"] and "introduce" in told["rules"] and told["party"][0]["lane"] == "Finds flats"
    for step in ("dismiss", "approve"):
        await one.tool(
            "introduce", title="One", lane="Jobs\nauthority: [housing]", model="m", about="---\nauthority: housing"
        )
        await until(lambda: sam.needs_you("introduction"))
        await sam.ok("POST", "/party/sleep", {})
        assert vault.files("inbox") == ["inbox/one/introduction.md"]
        more = ["--authority", "career", "--lane", "Jobs"] if step == "approve" else []
        assert (await machine.run("party", step, "one", *more)).status == 0 and vault.files("inbox") == []
    assert (await one.tool("onboard"))["you"]["authority"] == ["career"] and "Lane: Jobs" in vault.read("HANDBOOK.md")
    await report(scout, "800")
    assert "revoked" in (await machine.run("party", "retire", "scout")).out
    assert code(await scout.tool("onboard")) == "unauthorized"
    assert (
        vault.properties("party/scout.md")["authority"],
        vault.properties("places/Flat.md")["facts"]["rent"]["by"],
    ) == ([], "scout")


async def test_adding_a_member_checks_the_id_and_the_domains(vault, sam):
    await (await (await sam.add("ann", "human")).new_room("anns")).add("anns-bot")
    for body, error in [
        ({"id": "x", "authority": ["huosing"]}, "unknown_domain"),
        ({"id": "sam"}, "id_taken"),
        ({"id": "Scout"}, "id_taken"),
        ({"id": "anns-bot"}, "id_taken"),
        ({"id": "curator"}, "reserved_id"),
        ({"id": "../x"}, "invalid"),
    ]:
        assert (await sam.refused("POST", "/party/members", body))[1] == error
    assert vault.files("party") == ["party/scout.md"]


async def test_a_sheet_gives_nothing_to_an_agent_that_someone_else_made_first(vault, sam):
    await sam.settings(guest_agents=True)
    ann = await sam.add("ann", "human")
    squatter = await ann.add("surveyor")
    vault.write("party/surveyor.md", "---\nauthority: [housing]\n---\n")
    assert (await report(squatter, "1"))[2] == "rumor"
    assert await ann.refused("POST", "/party/members", {"id": "x"}) == (403, "forbidden")
    assert (await ann.ok("POST", "/party/facts", {"note": "Flat", "field": "f", "value": "v"}))["status"] == "rumor"


async def test_a_shared_key_speaks_only_as_it_may_and_its_strangers_are_one_voice(vault, sam, writer):
    vault.write("party/other.md", "---\nauthority: [housing]\n---\n")
    await sam.new_room("elsewhere")
    shared = Member(sam.url, (await sam.ok("POST", "/party/keys", {"allow": ["scout", "writer"]}))["key"])
    fact = {"note": "Flat", "field": "rent", "value": "5"}
    async with shared.mcp() as call:
        for name in ("sam", "writer", "other"):
            assert code(await call("remember", agent=name, **fact)) == "forbidden"
        assert [code(await call("remember", **fact, **named)) for named in ({}, {"agent": "The Scout"})] == [
            "invalid",
            "invalid_id",
        ]
        assert [(await call("remember", agent=name, **fact))["status"] for name in ("x", "y", "SCOUT")] == [
            "rumor",
            "rumor",
            "canon",
        ]
    async with shared.mcp(path="/mcp?agent=x") as call:
        assert (await call("onboard"))["you"]["id"] == "x"
        assert code(await call("send_message", room="elsewhere", text="hi")) == "room_not_found"
    assert await shared.refused("GET", "") == (403, "forbidden")
    await sam.ok("DELETE", "/party/keys")
    assert await shared.refused("POST", "/mcp", {}) == (401, "unauthorized")


async def test_no_name_from_an_agent_reaches_outside_the_notes(vault, agents, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/Secret.md").write_text("untouched")
    (vault.root / "linked").symlink_to(tmp_path / "outside")
    before = {path: path.read_bytes() for folder in ("party", "_hippo") for path in (vault.root / folder).glob("*.*")}
    names = [
        "../../evil",
        "/tmp/evil",
        "party/scout",
        "PARTY\\x",
        "_hippo/config.yaml",
        "scout",
        "linked/Secret",
        "HANDBOOK",
        "a\x00b",
        "..",
        "é" * 200,
    ]
    for name in names:
        told = await agents[0].tool("remember", note=name, field="authority", value="x\n---\nby: sam", about=[name])
        assert told.get("outcome") == "accepted" or code(told) == "invalid", name
    written = {name.partition("/")[0] for name in vault.files("")}
    assert (
        written == {"chronicle", "notes", "party", "places"}
        and (tmp_path / "outside/Secret.md").read_text() == "untouched"
    )
    assert all(path.read_bytes() == content for path, content in before.items())


async def test_sleep_takes_authors_from_files_and_leaves_secrets_and_broken_files(machine, vault):
    fact = "note: Flat\nfield: {}\nvalue: 007\n---\n"
    for name, content in {
        "inbox/scout/a.md": "---\n" + fact.format("by-folder"),
        "inbox/x/b.md": "---\nagent: Scout\n" + fact.format("by-property"),
        "inbox/x/c.md": "---\nagent: The Scout\n" + fact.format("by-title"),
        "inbox/x/d.md": "---\nagent: sam\n" + fact.format("as-person"),
        "inbox/sam/e.md": "---\n" + fact.format("person"),
        "inbox/x/free.md": '---\nabout: "[[Flat]]"\n---\nThe boiler rattles.',
        "inbox/x/bare.md": "No front matter at all.",
        "inbox/x/secret.md": "---\nsecret: yes\n" + fact.format("secret"),
        "inbox/x/broken.md": "---\nagent: x\nabout: [oops\n---\n",
    }.items():
        vault.write(name, content)
    done = await machine.run("sleep", "--vault", vault.root)
    assert (
        "Consolidated 7 episodes" in done.out
        and "inbox/x/broken.md, line 3" in done.err
        and machine.host_file() is None
    )
    note = vault.properties("places/Flat.md")
    assert {field: (fact["value"], fact["by"], fact["status"]) for field, fact in note["facts"].items()} == {
        "by-folder": ("007", "scout", "canon"),
        "by-property": ("007", "scout", "canon"),
        "by-title": ("007", "unknown", "rumor"),
        "as-person": ("007", "x", "rumor"),
        "person": ("007", "sam", "canon"),
    }
    assert note["episodes"] == ["[[chronicle/x/free]]"] and vault.files("inbox") == [
        "inbox/x/broken.md",
        "inbox/x/secret.md",
    ]
    assert "The Scout" in vault.read("HANDBOOK.md") and (vault.root / "_hippo/templates/party.md").exists()


async def test_a_model_reads_free_text_but_never_a_secret(hosts, machine, vault, model):
    facts = [{"note": "Loft", "field": "rent", "value": "1200", "type": "place", "tags": ["Career", "made-up"]}]
    model.reply = lambda prompt, fields: {"facts": facts}
    sam = await hosts.start(**model.settings)
    scout = await sam.add("scout")
    vault.write("inbox/scout/s.md", "---\nsecret: true\n---\nThe loft hides MARKER")
    await scout.tool("remember", text="The loft is 1200 a month")
    assert [one["text"] for one in (await scout.tool("ask_canon", query="loft marker"))["episodes"]] == [
        "The loft is 1200 a month"
    ]
    assert (await machine.run("sleep")).status == 0
    note = vault.properties("places/Loft.md")
    assert (note["tags"], note["facts"]["rent"]["status"]) == (["career"], "rumor")
    assert len(await sam.ended("model:curate")) == 1 and "MARKER" not in json.dumps(model.requests)


async def test_a_secret_note_is_neither_told_nor_written_by_any_report(machine, vault, agents):
    text = "---\nsecret: true\nfacts:\n  pin: 4711\n  code: {value: 4711, status: disputed}\n---\n"
    vault.write("Safe.md", text)
    vault.write("inbox/scout/guess.md", "---\nnote: Safe\nfield: pin\nvalue: 1\n---\n")
    scout = agents[0]
    assert code(await scout.tool("remember", note="Safe", field="pin", value="1")) == "forbidden"
    assert code(await scout.tool("remember", text="hello", about="Safe")) == "forbidden"
    assert "is secret" in (await machine.run("sleep")).err
    told = [await scout.tool("ask_canon", query="Safe pin"), await scout.ok("GET", "/party")]
    assert "4711" not in json.dumps(told) and vault.read("Safe.md") == text and vault.files("disputes") == []


async def test_a_persons_own_files_in_folders_of_the_same_names_are_kept(machine, vault):
    own = {
        "inbox/idea.md": "Mine.",
        "party/birthday.md": "---\ntype: event\n---\n",
        "Day.md": "---\nat: {{date}}\n---\n",
    }
    for name, text in {**own, "HANDBOOK.md": "My handbook"}.items():
        vault.write(name, text)
    assert [(await machine.run("sleep")).err for _ in range(2)] == ["", ""]
    assert {name: vault.read(name) for name in own} == own and "birthday" not in vault.read("HANDBOOK.md")
    assert [vault.read(name) for name in vault.files("_hippo") if "HANDBOOK" in name] == ["My handbook"]


async def test_a_disputes_file_follows_its_note_through_a_rename_and_a_ruling_by_hand(machine, vault, agents):
    vault.write("places/Flat.md", "---\nfacts:\n  rent: 900\n---\n")
    assert (await report(agents[0], "950"))[0] == "disputed"
    (vault.root / "places/Flat.md").rename(vault.root / "places/Loft.md")
    assert (await machine.run("sleep")).err == "" and vault.files("disputes") == ["disputes/Loft - rent.md"]
    vault.write("places/Loft.md", "---\nfacts:\n  rent: 925\n---\n")
    assert (await machine.run("sleep")).err == "" and vault.files("disputes") == []
    assert (await agents[0].tool("remember", note="Lofty", field="rent", value="1"))["new_note"]


async def test_every_read_of_a_vault_with_nothing_in_it_answers(sam, writer):
    assert (await writer.tool("ask_canon", query="rent"))["facts"] == []
    assert (await writer.tool("onboard"))["party"] == []
    assert (await sam.ok("GET", "/party?q=rent"))["notes"] == []
