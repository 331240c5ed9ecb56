import pytest

from tests.support.table import GOAL
from tests.support.waiting import until

pytestmark = pytest.mark.system


async def step(user, next_step, window, *keys):
    await user.shows(f"enter  {next_step}")
    await user.press("enter")
    await user.shows(window)
    await user.press(*keys)


async def test_a_shared_table_goes_from_a_goal_to_exported_results_by_the_next_step(
    sam, open_app, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    async with open_app(size=(80, 24)) as user:
        await user.enter(f"/goal {GOAL}")
        await user.shows("Read from the goal")
        await user.press(*["tab"] * 8, "space", "enter")
        await user.shows("no model: plain rules", "Needs you 1", "Find a place")
        await step(user, "Read the charter", "[x] Helper agents", "ctrl+y")
        await step(user, "Give your agent", "Needs I would take", "enter")
        await step(user, "Say when you are free", "08:00", "d", "ctrl+y")
        await step(user, "Decide on a plan", "(helper agent)", "1")
        await user.click("^y sign")
        await step(user, "Accept or send back: Find a place", "To do: Find a place, for 6", "e")
        await user.shows("Lines of name")
        await user.type("Uno | https://uno.example")
        await user.press("ctrl+s")
        await step(user, "Accept or send back: Find a place", "uno.example", "ctrl+y")
        await step(user, "Accept or send back: Pick a time", "19:00 to 21:00", "ctrl+y")
        await step(user, "Accept or send back: Split", "300.00", "e")
        await user.shows("Lines of label")
        await user.type("Wine: 1.200,50 €")
        await user.press("enter", "ctrl+s")
        await until(lambda: user.app.session.live.room.table.results["n3"].editor)
        await step(user, "Accept or send back: Split", "1,500.50 is more than the charter's 300.00", "ctrl+y")
        await step(user, "Accept or send back: Write", "Where: Uno", "b")
        await user.shows("What should change?")
        await user.type("be warm")
        await user.press("ctrl+y")
        await until(lambda: user.app.session.live.room.table.results["n4"].version == 2)
        await step(user, "Accept or send back: Write", "Sent back: be warm", "e")
        await user.shows("Edit: Write")
        await user.type("Come!")
        await user.press("ctrl+s")
        await step(user, "Accept or send back: Write", "Come!", "ctrl+y")
        await step(user, "Mark done, when you have done it: Pick", "^y mark done", "ctrl+y")
        await step(user, "Mark done, when you have done it: Write", "^y mark done", "ctrl+y")
        await step(user, "Export", "Into this folder", "enter")
        await user.shows("Wrote")
        await user.press("c")
        await user.shows("The goal, in a sentence")
        await user.type("write a note")
        await user.press("enter")
        await user.shows("Its 4 results can still be")
        await user.press("enter")
        await user.shows("Write a note")
        await user.press("h")
        await user.shows("1. plan a team dinner")
        await user.press("enter")
        await user.shows("Head count: 6", "uno.example")
    assert sorted(path.suffix for path in tmp_path.glob("lobby-results.*")) == [".csv", ".ics", ".md"]


async def test_alone_it_is_the_goal_one_form_and_the_results(sam, open_app):
    async with open_app(size=(100, 45)) as user:
        await user.enter("/goal A dinner for 6 on 15 January at 7:30pm, one guest vegan, one gluten-free")
        await user.shows("19:30", "one guest vegan; one gluten-free", "Find a place: where")
        await user.press(*["tab"] * 7, *"Uno", "enter")
        await step(user, "Read the results", "Where: Uno", "ctrl+y")
        await user.shows("Ended, with 3 of 3")
    calendar = (await sam.http("GET", "/table/export", format="ics")).text
    assert "LOCATION:Uno" in calendar and "gluten-free" in calendar.replace("\r\n ", "")


async def test_a_vague_goal_is_met_with_a_question(sam, open_app):
    async with open_app() as user:
        await user.enter("/goal make things better")
        await user.shows("What are its steps?")
        await user.press("enter")
        await user.shows("Name at least one step")
    assert (await sam.ok("GET", "/table"))["table"] is None


async def test_a_goals_steps_become_tasks_in_their_order(sam, open_app):
    async with open_app(size=(100, 45)) as user:
        await user.enter("/goal Ship 2.0 on Friday: freeze the branch, run the tests and announce it")
        await user.shows("Freeze the branch; Run the tests; Announce it")
        await user.press("enter")
        await step(user, "Read the results", "To do: Run the tests, by Friday", "escape")
        await user.press("T")
        await user.shows("Needs as tasks")
        await user.press("enter")
        await user.shows("has 3 tasks")
    assert [task["after"] for task in (await sam.ok("GET", "/tasks"))["tasks"]] == [[], [1], [2]]


async def test_one_key_keeps_a_message_as_the_persons_word(sam, open_app):
    await sam.say("Prices are whole cents")
    async with open_app() as user:
        await user.shows("Prices are whole")
        await user.press("escape", "K")
        await user.shows("Kept as your word")
    (line,) = (await sam.ok("POST", "/party/recall", {"text": "round the price"}))["lines"]
    assert (line["value"], line["standing"]) == ("Prices are whole cents", "the person's word")


async def test_a_small_form_shows_its_warning_and_puts_the_cursor_on_a_mistake(sam, sitting, open_app):
    await sitting.open(goal="write the note")
    async with open_app(size=(80, 24)) as user:
        await user.enter("/goal a trip tomorrow, 50 euros each")
        await user.shows("A change starts the Table again")
        await user.press("ctrl+y")
        await user.shows("so give the head count")
        await user.press("4", "ctrl+y")
        await sitting.when(lambda table: table.charter.limit == 200)


async def test_a_private_word_asks_before_it_changes_the_room(sam, sitting, open_app):
    await sitting.open(goal="write the note")
    await sitting.begin()
    await sitting.when(lambda table: table.offers)
    async with open_app() as user:
        await user.enter("/private I can't do the note")
        await user.shows('take back your offer on "Write the note"')
        assert (await sitting.table()).offers
        await user.press("ctrl+y")
        await sitting.when(lambda table: not table.offers)


async def test_the_party_tab_sets_up_seats_and_rules(sam, writer, open_app, home):
    await writer.say("the rent is 900")
    async with open_app() as user:
        await user.press("f4")
        await user.shows("Set up the party", "[x] writer")
        await user.press("tab")
        await user.type("housing, career")
        await user.press("ctrl+y")
        await user.shows("Add writer")
        await user.press("tab")
        await user.type("Finds flats")
        await user.press("tab", "space", "ctrl+y")
        await user.shows("writer  housing")
        await user.press("f2", "escape", "f")
        await user.shows("Record a fact")
        await user.type("Flat")
        await user.press("tab")
        await user.type("rent")
        await user.press("ctrl+y")
        await user.shows("(canon)", "lane: Finds flats")
        await writer.tool("remember", note="Flat", field="rent", value="950")
        await user.shows("Needs you 1")
        await user.press("ctrl+n", "enter")
        await user.shows("2 is true")
        assert user.where("1  the rent is 900")[1] == user.where("2  950")[1]
        await user.press("2")
        await user.click("^y rule")
        await user.shows("rent  950", "Needs you 0")
        await user.press("/")
        await user.shows("Search the vault")
        await user.enter("nothing")
        await user.shows("esc shows all")
        await user.press("escape")
        await user.shows("Members", "rent  950")
    assert "Finds flats" in (home / "vault/HANDBOOK.md").read_text()


async def test_the_party_tab_lists_what_changed_reads_a_note_and_merges(sam, writer, open_app, home):
    await sam.ok("PUT", "/party/config", {"human": "sam", "domains": []})
    (home / "vault/Flat 1.md").write_text("It faces **south**.")
    await writer.tool("remember", note="Flat 2", field="rent", value="950")
    async with open_app(size=(80, 24)) as user:
        await user.press("f4")
        await user.shows("2 changes", "Flat 2 may be the same as Flat 1")
        await user.press("n")
        await user.shows("Flat 2, rent: 950 (rumor)", "Flat 1 was changed")
        await user.press("down", "enter")
        await user.shows("It faces south.")
        await user.press("escape")
        await user.hides("2 changes")
        await user.press("enter")
        await user.shows("Are these the same?")
        await user.press("ctrl+y")
        await user.shows("Merged into Flat 1", "1 change")


async def test_someone_who_wants_only_the_room_meets_no_table_and_no_party(sam, writer, sitting, open_app):
    async with open_app() as user:
        await user.shows("● live")
        await user.press("ctrl+o")
        await user.shows("Menu")
        assert "Table" not in user.text and "Party" not in user.text
        await user.press("escape")
        await sitting.open(goal="write the note")
        await writer.tool("remember", note="Flat", field="rent", value="900")
        await user.shows("Table  Party  Activity")
