"""A vault as Hippocampus writes it."""

import pytest

LIBRARY = """\
---
type: place
title: Library
facts:
  entrance: { value: Front, status: disputed, by: one, at: 2026-03-01T09:00:00Z, src: [ep-1] }
  hours: { value: mornings, status: disputed, by: one, src: [ep-2] }
  fee: { value: 2 EUR, status: rumor, by: one, seen_by: [one, two], src: [ep-3] }
  closes:
    value: "18:00"
    status: canon
    by: one
    src: [ep-4, ep-5]
    was:
      - { value: "17:00", by: one, why: replaced }
---

%% hippo:begin facts %%
| Fact | Value | Status | By | Since |
| --- | --- | --- | --- | --- |
| fee | 2 EUR | ? rumor | [[one]] | |
%% hippo:end facts %%

My own words.
"""


def dispute(field, first, second, more):
    claims = f"  - {{ value: {first}, by: one, src: [ep-1] }}\n  - {{ value: {second}, by: two, src: [ep-6] }}\n"
    return f'---\ntype: dispute\nentity: "[[library]]"\nfield: {field}\nclaims:\n{claims}{more}---\n'


FILES = {
    "places/library.md": LIBRARY,
    "disputes/entrance.md": dispute("entrance", "Front", "Back", "status: open\n"),
    "disputes/hours.md": dispute("hours", "mornings", "evenings", "status: open\nruling: evenings\n"),
    "disputes/closes.md": dispute("closes", "16h", "19h", "status: resolved\nruling: 19h\nresolved: 2026-02-01\n"),
    "inbox/two/back.md": "---\nid: ep-6\nagent: two\n---\nI went in at the back.",
    "chronicle/2026/03/2026-03-01.md": "> The front door was open.\n^ep-1\n\n> Something else.\n^ep-9",
}


@pytest.fixture
async def one(vault, sam):
    for name, text in FILES.items():
        vault.write(name, text)
    return await sam.add("one")


async def facts(sam):
    return (await sam.ok("GET", "/party/note", name="Library"))["facts"]


async def test_an_open_dispute_shows_every_claim_with_its_words(sam, one):
    view = await sam.ok("GET", "/party")
    assert (view["problems"], [dispute["field"] for dispute in view["disputes"]]) == ([], ["entrance"])
    sides = (await sam.ok("GET", "/party/dispute", note="Library", field="entrance"))["testimonies"]
    assert [(side[0]["value"], side[0]["words"]) for side in sides] == [
        ("Front", "> The front door was open.\n^ep-1"),
        ("Back", "I went in at the back."),
    ]


async def test_was_and_resolved_disputes_are_history_and_seen_by_agrees(sam, one):
    known = await facts(sam)
    assert (known["closes"]["value"], [old["value"] for old in known["closes"]["history"]]) == (
        "18:00",
        ["16h", "19h", "17:00"],
    )
    assert [report["by"] for report in known["fee"]["also"]] == ["two"]


async def test_a_claimant_who_repeats_itself_closes_nothing(vault, one):
    assert (await one.tool("remember", note="Library", field="entrance", value="Front"))["outcome"] == "disputed"
    assert len(vault.files("disputes")) == 3 and vault.read("disputes/entrance.md") == FILES["disputes/entrance.md"]


async def test_a_new_claim_joins_the_same_file(vault, sam, one):
    await (await sam.add("three")).tool("remember", note="Library", field="entrance", value="Side")
    assert [claim["value"] for claim in vault.properties("disputes/entrance.md")["claims"]] == ["Front", "Back", "Side"]


async def test_a_ruling_typed_in_the_file_counts_at_once_and_sleep_writes_it(machine, vault, sam, one):
    assert [(await facts(sam))["hours"][key] for key in ("value", "by", "status")] == ["evenings", "sam", "canon"]
    assert (await machine.run("sleep")).err == ""
    hours = vault.properties("places/library.md")["facts"]["hours"]
    assert (hours["value"], hours["src"], hours["was"][0]["value"]) == ("evenings", ["[[disputes/hours]]"], "mornings")
    assert vault.properties("disputes/hours.md")["status"] == "resolved" and len(vault.files("disputes")) == 3
    assert vault.read("disputes/closes.md") == FILES["disputes/closes.md"]


async def test_a_ruling_in_the_app_resolves_the_file(vault, sam, one):
    await sam.ok("POST", "/party/facts", {"note": "Library", "field": "entrance", "value": "Back"})
    assert [vault.properties("disputes/entrance.md")[key] for key in ("status", "ruling")] == ["resolved", "Back"]


async def test_a_ruling_typed_in_one_of_our_own_files_counts_too(machine, vault, sam, one):
    vault.write("Endpoint.md", "---\nfacts:\n  colour: red\n---\n")
    await one.tool("remember", note="Endpoint", field="colour", value="blue")
    name = "disputes/Endpoint - colour.md"
    vault.write(name, vault.read(name).replace("type:", "ruling: green\ntype:"))
    await machine.run("sleep")
    assert vault.properties("Endpoint.md")["facts"]["colour"]["value"] == "green" and name not in vault.files(
        "disputes"
    )


async def test_the_table_follows_the_facts_and_cannot_be_broken_out_of(vault, one):
    await one.tool("remember", note="Library", field="closes", value="a | b\n%% hippo:end facts %%")
    text = vault.read("places/library.md").split("---\n", 2)[2]
    assert "| closes | a \\| b % % hippo:end facts % % | rumor | [[one]] | 20" in text
    assert "| fee | 2 EUR | ? rumor | [[one]] | |\n" in text and text.endswith("facts %%\n\nMy own words.\n")
    was = vault.properties("places/library.md")["facts"]["closes"]["was"]
    assert [(old["value"], old.get("why")) for old in was] == [("17:00", "replaced"), ("18:00", None)]
