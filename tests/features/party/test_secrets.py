"""A secret value reaches no agent, model, search result, capture or log."""

import json
import logging

import pytest

from coalition_tui.protocol.masking import masked
from tests.features.party.conftest import CONFIG
from tests.support.waiting import until

VALUE = "X1234567"
PASSPORT = {"note": "Passport", "field": "number", "value": VALUE}


@pytest.fixture
def items(vault):
    vault.write("_hippo/config.yaml", CONFIG + "  item: {folder: items, secret_fields: [number, iban]}\n")
    return vault


async def all_that_is_told(agent):
    questions = [await agent.tool("ask_canon", query=words) for words in ("passport number", "*", "trip")]
    views = [await agent.ok("GET", f"/party{path}") for path in ("", "/changes", "/note?name=Passport")]
    return json.dumps([questions, views, await agent.tool("read_note", note="Passport")])


@pytest.mark.parametrize("how", [{"secret": True}, {"secret": "true"}, {"type": "item"}])
async def test_a_secret_is_stored_and_told_to_nobody(hosts, home, items, model, caplog, how):
    caplog.set_level(logging.DEBUG, "coalition_tui")
    sam = await hosts.start(**model.settings)
    scout, stranger = await sam.add("scout"), await sam.add("stranger")
    await sam.ok("PUT", "/v1/members/scout/capture", {"on": True})
    told = await scout.tool("remember", **PASSPORT, text=f"It reads {VALUE}", **how)
    assert told["secret"] and "warning" not in told
    items.write("Trip.md", f"For the trip I need passport {VALUE.lower()}.")
    items.write("inbox/scout/later.md", f"The trip form asks for {VALUE}.")
    model.reply = lambda prompt, fields: {"facts": []}
    await sam.ok("POST", "/party/sleep", {"episode": "inbox/scout/later.md"})
    (call,) = await sam.ended("http:remember")
    capture = await sam.ok("GET", f"/v1/members/scout/capture/{call['call']}")
    seen = json.dumps([told, capture, model.requests, await sam.events(), await sam.ok("GET", "/party?q=passport")])
    assert "Passport" in capture["arguments"] and model.requests
    assert VALUE not in (seen + await all_that_is_told(stranger) + caplog.text).upper()
    for guess in (VALUE, "X12*"):
        assert (await stranger.tool("ask_canon", query=guess))["notes"] == []
    assert (await sam.ok("GET", "/party/note", name="Passport"))["facts"]["number"]["value"] == VALUE


async def test_a_right_guess_looks_like_a_wrong_one(vault, sam, writer):
    await sam.ok("POST", "/party/facts", PASSPORT | {"secret": True})
    right = await writer.tool("remember", **PASSPORT), await writer.tool("ask_canon", query="passport")
    wrong = (
        await writer.tool("remember", **PASSPORT | {"value": "Y7"}),
        await writer.tool("ask_canon", query="passport"),
    )
    assert right == wrong and (await writer.ok("GET", "/party"))["disputes"] == []
    sides = (await sam.ok("GET", "/party/dispute", note="Passport", field="number"))["sides"]
    assert [side[0]["value"] for side in sides] == [VALUE, "Y7"]


async def test_a_field_that_the_config_makes_secret_is_hidden_from_then_on(vault, writer):
    table = f"%% hippo:begin facts %%\n| Field | Value |\n|---|---|\n| number | {VALUE} |\n%% hippo:end facts %%"
    vault.write("items/Passport.md", f"---\niban: DE89 3704\nfacts:\n  Number: {VALUE}\n---\n{table}")
    assert VALUE in await all_that_is_told(writer)
    vault.write("_hippo/config.yaml", CONFIG + "  item: {folder: items, secret_fields: [number, iban]}\n")
    told = await all_that_is_told(writer)
    assert VALUE not in told and "DE89" not in told


async def test_secret_free_text_is_kept_and_never_found(vault, writer):
    episode = (await writer.tool("remember", text="The key is under the mat", secret=True))["episode"]
    assert "mat" in vault.read(episode) and (await writer.tool("ask_canon", query="key mat"))["episodes"] == []


async def test_a_stranger_cannot_hide_the_persons_public_fact(vault, writer):
    vault.write("places/Flat.md", "---\nfacts:\n  rent: 950 EUR\n---\n")
    told = await writer.tool("remember", note="Flat", field="rent", value="950 EUR", secret=True)
    assert "not secret" in told["warning"]
    assert (await writer.tool("ask_canon", query="rent"))["facts"][0]["value"] == "950 EUR"


def test_an_agents_own_trace_of_the_call_is_masked():
    arguments = json.dumps(PASSPORT | {"secret": True})
    for text in (arguments, json.dumps({"arguments": arguments}), f'remember value="{VALUE}" secret=true'):
        assert VALUE not in masked(text)


async def test_a_strangers_secret_covers_no_canon_elsewhere(vault, writer):
    vault.write("places/Flat.md", "---\nfacts:\n  rent: 950 EUR\n---\n")
    await writer.tool("remember", note="Other", field="x", value="950 EUR", secret=True)
    assert (await writer.tool("read_note", note="Flat"))["facts"][0]["value"] == "950 EUR"


async def test_a_secret_is_covered_however_it_is_grouped_but_not_inside_a_date(vault, sam, writer):
    for field, value in {"card": "4111222233334444", "alarm": "2026"}.items():
        await sam.ok("POST", "/party/facts", {"note": "Codes", "field": field, "value": value, "secret": True})
    vault.write("Trip.md", "Pay with 4111 2222-3333 4444 on 2026-11-01, and type 2026.")
    text = (await writer.tool("read_note", note="Trip"))["text"]
    assert text == "Pay with (secret) on 2026-11-01, and type (secret)."


@pytest.mark.parametrize(
    "slip", [{"is_secret": True}, {"private": True}, {"type": "items"}, {"type": "item", "field": "IBAN."}]
)
async def test_a_slip_does_not_make_a_secret_public(items, writer, slip):
    await writer.tool("remember", **PASSPORT | slip)
    assert VALUE not in json.dumps(await writer.tool("ask_canon", query="passport"))


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("  item: {folder: items, secret-fields: [number]}", "Did you mean 'secret_fields'?"),
        ("  item: {folder: items}\nsecret_fields: [number]", "no key 'secret_fields'"),
        ("  item: {folder: items}\n  secret_fields: [number]", "secret_fields must be a map"),
        ("  item: {folder: items, secret_fields: {number: yes}}", "must be a list"),
        ("  item: {folder: items, fields: {number: {secert: true}}}", "Did you mean 'secret'?"),
        ("  item: {folder: items, secret_fields: [number]}\n  item: {folder: items}", "twice"),
        ("  item: {folder: items, secret_fields: [number]", "config.yaml, line"),
    ],
)
async def test_a_config_that_is_in_doubt_is_named_and_nothing_is_served(sam, writer, vault, line, named):
    vault.write("items/Passport.md", f"---\nfacts:\n  number: {VALUE}\n---\n")
    vault.write("_hippo/config.yaml", f"{CONFIG}{line}\n")
    for answer in (await writer.tool("ask_canon", query="passport"), await writer.tool("read_note", note="Passport")):
        assert named in answer["error"]["message"]
    assert VALUE not in (await writer.http("GET", "/party/note?name=Passport")).text
    assert await until(lambda: sam.needs_you("vault_closed"))


@pytest.mark.parametrize("folder", ["folder: ./items, ", "folder: Items, ", "folder: item, ", ""])
async def test_a_slip_in_a_types_folder_exposes_nothing(writer, vault, folder):
    vault.write("items/Passport.md", f"---\nfacts:\n  number: {VALUE}\n---\n")
    vault.write("_hippo/config.yaml", f"{CONFIG}  item: {{{folder}secret_fields: [number]}}\n")
    assert VALUE not in await all_that_is_told(writer)


async def test_a_config_that_is_emptied_exposes_nothing(writer, items):
    items.write("items/Passport.md", f"---\nfacts:\n  number: {VALUE}\n---\n")
    await writer.tool("ask_canon", query="passport")
    items.write("_hippo/config.yaml", "")
    assert "empty or gone" in (await writer.tool("ask_canon", query="passport"))["error"]["message"]
