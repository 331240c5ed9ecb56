"""Near names, merges, and the type and tags of a new note."""

import pytest

from tests.support.waiting import until


@pytest.fixture
async def scout(vault, sam):
    vault.write("party/clerk.md", "---\nauthority: [career]\n---\n")
    return await sam.add("scout")


@pytest.mark.parametrize("name", ["the Migration Agency", "MIGRATION AGENCY.", "A migration agéncy"])
async def test_an_article_case_accents_and_a_full_stop_make_no_new_note(sam, scout, name):
    await sam.ok("POST", "/party/facts", {"note": "Migration Agency", "field": "office", "value": "Belém"})
    told = await scout.tool("remember", note=name, field="office", value="Alfama")
    assert (told["note"], told["outcome"], told["value"]) == ("Migration Agency", "disputed", "Belém")


async def test_a_vault_that_has_both_names_keeps_them_apart(vault, scout):
    vault.write("The Bank.md", "")
    vault.write("Bank.md", "")
    assert [(await scout.tool("read_note", note=name))["src"] for name in ("the bank", "bank")] == [
        "The Bank.md",
        "Bank.md",
    ]


@pytest.mark.parametrize(("one", "other"), [("Belém", "Belem"), ("40 EUR", "40 EUR.")])
async def test_accents_and_a_full_stop_are_no_dispute(sam, scout, one, other):
    await sam.ok("POST", "/party/facts", {"note": "Flat", "field": "x", "value": one})
    assert (await scout.tool("remember", note="Flat", field="x", value=other))["outcome"] == "accepted"


@pytest.fixture
async def two_flats(vault, sam, scout):
    vault.write("Flat 1.md", "---\ntags: [career]\nfacts:\n  rent: {value: 900, history: [{value: 850}]}\n---\nSunny.")
    told = [await scout.tool("remember", note="Flat 2", field="rent", value=value) for value in ("940", "950")]
    await scout.tool("remember", note="Flat 2", field="floor", value="3")
    vault.write("notes/Flat 2.md", vault.read("notes/Flat 2.md") + "Noisy.")
    return told[0]


async def test_a_close_name_makes_a_note_names_the_candidates_and_offers_a_merge(sam, two_flats):
    assert two_flats["new_note"] and two_flats["similar"] == ["Flat 1", "Flat"]
    entries = await until(lambda: sam.needs_you("merge"))
    assert entries[0]["text"] == 'Is "Flat 2" the same as "Flat 1"?'


async def test_a_merge_keeps_both_histories_and_gives_no_authority(vault, sam, scout, two_flats):
    assert await scout.refused("POST", "/party/merge", {"note": "Flat 2", "into": "Flat 1"}) == (403, "forbidden")
    await sam.ok("POST", "/party/merge", {"note": "Flat 2", "into": "Flat 1"})
    note = await sam.ok("GET", "/party/note", name="Flat 2")
    rent = note["facts"]["rent"]
    assert (note["path"], note["tags"], note["facts"]["floor"]["status"]) == ("Flat 1.md", ["career"], "rumor")
    assert [one["value"] for one in (rent, *rent["rivals"], *rent["history"])] == ["900", "950", "850", "940"]
    assert (
        "Sunny." in note["text"] and "Noisy." in note["text"] and "Noisy." in vault.read("chronicle/_merged/Flat 2.md")
    )
    view = await sam.ok("GET", "/party")
    assert (view["merges"], view["strangers"], len(view["disputes"]), len(vault.files("disputes"))) == ([], [], 1, 1)


async def test_notes_that_are_kept_apart_are_not_offered_again(sam, two_flats):
    for other in ("Flat 1", "Flat"):
        await sam.ok("POST", "/party/merge", {"note": "Flat 2", "into": other, "same": False})
    assert (await sam.ok("GET", "/party"))["merges"] == []


@pytest.mark.parametrize(
    ("given", "path", "tags", "status"),
    [
        ({"type": "place", "tags": ["housing", "#old"]}, "places/Loft.md", ["housing", "old"], "canon"),
        ({"tags": "career"}, "notes/Loft.md", ["career"], "rumor"),
        ({"tags": ["career housing"]}, "notes/Loft.md", ["career"], "rumor"),
        ({"type": "housing", "tags": ["Career"]}, "notes/Loft.md", ["Career"], "rumor"),
        ({"type": "career"}, "notes/Loft.md", [], "rumor"),
    ],
)
async def test_a_new_note_takes_a_type_and_tags_but_anothers_domain_stays_theirs(
    vault, scout, given, path, tags, status
):
    assert (await scout.tool("remember", note="Loft", field="x", value="1", **given))["status"] == status
    assert vault.properties(path)["tags"] == tags


async def test_tags_do_not_change_a_note_that_exists(vault, scout):
    vault.write("Job.md", "---\ntags: [career]\n---\n")
    told = await scout.tool("remember", note="the job", field="pay", value="1", tags=["housing"], type="housing")
    assert told["status"] == "rumor" and "stay as they are" in told["warning"]


async def test_a_sign_that_no_file_name_can_hold_still_tells_two_names_apart(vault, writer):
    told = [await writer.tool("remember", note=name, field="kind", value=name) for name in ("C#", "C", "C#")]
    assert [(one["note"], one["new_note"]) for one in told] == [("C#", True), ("C", True), ("C#", None)]


async def test_a_report_against_the_persons_property_is_a_dispute(vault, sam):
    vault.write("Hunt.md", '---\ntags: [housing]\nowner: "[[scout]]"\n---\n')
    told = await (await sam.add("scout")).tool("remember", note="Hunt", field="owner", value="clerk")
    assert (told["outcome"], told["value"]) == ("disputed", "scout")
