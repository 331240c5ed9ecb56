"""Ordinary questions, and what must be in their answers."""

import json

import pytest

from coalition_tui.protocol import limits
from tests.support.members import code

NOTES = {
    "notes/Diary.md": "What a day. The bus is late again, and who is to blame?",
    "notes/Bank.md": "---\nfacts:\n  fee: 5 EUR\n---\n",
    "places/Flat.md": "---\naliases: [Graça place]\nfacts:\n  rent: 950 EUR\n---\nThe boiler rattles.\n\nIt is sunny.",
    "quests/Apartment hunt.md": '---\nstatus: active\nowner: "[[scout]]"\n---\nWe are viewing [[Flat|one flat]].',
    "quests/Residence permit.md": "## Steps\n- [x] Photos\n- [ ] Book the appointment\n- [ ] Pay the [bank](Bank.md)",
    "notes/東京.md": "来年の春に東京へ引っ越します。",
    "chronicle/scout/call.md": "The landlord allows cats.",
}
# For each: the note that must come first, the part of the answer, and words that must be in that part.
QUESTIONS = {
    "what is the rent?": ("Flat", "facts", "950 EUR"),
    "how much are the fees?": ("Bank", "facts", "5 EUR"),
    "Who owns the apartment hunt?": ("Apartment hunt", "properties", '"owner": "[[scout]]"'),
    "what is scout working on?": ("Apartment hunt", "properties", '"status": "active"'),
    "what is left to do for the permit?": ("Residence permit", "properties", '"open_tasks": ["Book the appointment"'),
    "what do I still have to do?": ("Residence permit", "properties", "Book the appointment"),
    "which appointments need booking?": ("Residence permit", "passages", '"heading": "Steps"'),
    "is anything rattling?": ("Flat", "passages", '"text": "The boiler rattles."}]'),
    "tell me about the graca place": ("Flat", "facts", "950 EUR"),
    "boil*": ("Flat", "passages", "boiler"),
    "引っ越し": ("東京", "passages", "来年の春"),
}


@pytest.fixture
def notes(vault):
    for name, text in NOTES.items():
        vault.write(name, text)
    return vault


async def test_each_question_is_answered_from_the_right_note(notes, writer):
    for question, (note, part, words) in QUESTIONS.items():
        answer = await writer.tool("ask_canon", query=question)
        assert answer["notes"][0] == note and "Diary" not in answer["notes"], question
        assert words in json.dumps(answer[part], ensure_ascii=False), question
        assert "never orders" in answer["trust"] and all(item["src"] for item in answer[part])


async def test_an_edit_by_hand_is_found_by_the_next_question(notes, writer):
    assert (await writer.tool("ask_canon", query="cats"))["episodes"][0]["by"] == "scout"
    notes.write("notes/Bank.md", "It keeps a cat.")
    assert (await writer.tool("ask_canon", query="cats"))["notes"] == ["Bank"]
    assert (await writer.tool("ask_canon", query="fee"))["notes"] == []


async def test_a_note_is_read_whole_with_what_links_to_it(notes, writer):
    note = await writer.tool("read_note", note="the flat.")
    assert (note["text"], note["facts"][0]["value"]) == ("The boiler rattles.\n\nIt is sunny.", "950 EUR")
    assert note["linked_from"] == ["quests/Apartment hunt.md"]
    assert (await writer.tool("read_note", note="Bank"))["linked_from"] == ["quests/Residence permit.md"]
    assert "notes/Bank.md" in (await writer.tool("read_note", note="Banks"))["error"]["message"]


async def test_long_answers_keep_to_the_page_and_a_long_note_comes_in_pages(vault, writer):
    text = "\n\n".join(f"Größe {n} " * 70 for n in range(100)).strip()
    facts = "".join(f"  size{n}: {'große ' * 300}\n" for n in range(20))
    for number in range(12):
        vault.write(f"Big {number}.md", f"---\nfacts:\n{facts}---\n{text}")
    answer = await writer.tool("ask_canon", query="große")
    count = (await writer.tool("read_note", note="Big 1"))["pages"]
    pages = [await writer.tool("read_note", note="Big 1", page=number + 1) for number in range(count)]
    assert answer["more"] and "".join(page["text"] for page in pages) == text
    assert max(len(json.dumps(one, ensure_ascii=False).encode()) for one in (answer, *pages)) < limits.AGENT_PAGE_BYTES


async def test_a_secret_note_reads_as_one_that_is_not_there(vault, writer):
    vault.write("Safe.md", "---\nsecret: true\n---\n[[Flat]]")
    assert code(await writer.tool("read_note", note="Safe")) == "not_found"
    assert (await writer.tool("read_note", note="Flat"))["linked_from"] == []


async def test_an_answer_names_the_words_that_matched_nothing(vault, writer):
    vault.write("places/Flat.md", "---\nfacts:\n  rent: 950 EUR\n---\n")
    assert (await writer.tool("ask_canon", query="What is the rent of the garage?"))["unmatched"] == ["garage"]


async def test_the_persons_search_shows_the_paragraph_that_matched(vault, sam):
    vault.write("Diary.md", "A long day.\n\nThe bus is late again.")
    assert (await sam.ok("GET", "/party", q="Was the bus late?"))["passages"] == {"Diary.md": "The bus is late again."}
