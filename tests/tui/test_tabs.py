from tests.support.table import GOAL
from tests.support.waiting import until


async def test_one_person_takes_a_goal_to_exported_results_by_the_next_step(sam, open_app, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with open_app(size=(80, 24)) as user:

        async def step(next_step, window, *keys):
            await user.shows(f"enter  {next_step}")
            await user.press("enter")
            await user.shows(window)
            await user.press(*keys)

        await user.enter(f"/goal {GOAL}")
        await user.shows("Seats, for people")
        await user.press("enter")
        await step("Read the charter", "owner key", "y")
        await user.shows("no model: plain rules", "Needs you 1")
        await step("Begin", "[x] Helper agents", "enter")
        await until(lambda: user.app.session.personal.tables["lobby"].questions)
        await step("Answer your agent", "How many minutes", "enter")
        await step("Say when you are free", "08:00", "d", "enter")
        await step("Decide on a plan", "(helper agent)", "1")
        await step("Accept or send back: Find a place", "To be filled in", "e")
        await user.shows("Lines of name")
        await user.type("Uno | https://uno.example")
        await user.press("ctrl+s")
        await user.shows("edited by sam")
        await step("Accept or send back: Find a place", "uno.example", "a")
        await step("Accept or send back: Pick a time", "19:00 to 21:00", "a")
        await step("Accept or send back: Split", "300.00", "e")
        await user.shows("Lines of label")
        await user.type("Wine: 1.200,50 €")
        await user.press("enter", "ctrl+s")
        await user.shows("Split the budget  budget", "helper agent), edited by sam")
        await step("Accept or send back: Split", "more than the goal's 300.00 EUR", "a")
        await step("Accept or send back: Write", "Edit it to finish it", "b")
        await user.shows("What should change?")
        await user.enter("say where")
        await until(lambda: user.app.session.live.room.table.results["n4"].version == 2)
        assert (await sam.texts("system"))[-1] == 'sam sent back the result of "Write the invitation".'
        await step("Accept or send back: Write", "Sent back: say where")
        await user.shows("Where: Uno")
        await user.press("a")
        await step("Mark done, when you have done it: Pick", "m mark done", "m")
        await step("Mark done, when you have done it: Write", "m mark done", "m")
        await step("Export", "Into this folder", "enter")
        await user.shows("Wrote")
    assert sorted(path.suffix for path in tmp_path.glob("lobby-results.*")) == [".csv", ".ics", ".md"]


async def test_the_party_tab_sets_up_seats_and_rules(sam, writer, open_app, home):
    await writer.say("the rent is 900")
    async with open_app() as user:
        await user.press("f4")
        await user.shows("Set up the party", "[x] writer")
        await user.press("tab")
        await user.enter("housing, career")
        await user.shows("Seat writer")
        await user.press("tab")
        await user.type("Finds flats")
        await user.press("tab", "space", "enter")
        await user.shows("writer  housing")
        await user.press("f2", "escape", "f")
        await user.shows("Record a fact")
        await user.type("Flat")
        await user.press("tab")
        await user.enter("rent")
        await user.shows("(canon)", "lane: Finds flats")
        await writer.tool("remember", note="Flat", field="rent", value="950")
        await user.shows("Needs you 1")
        await user.press("ctrl+n", "enter")
        await user.shows("2 is true")
        assert user.where("1  the rent is 900")[1] == user.where("2  950")[1]
        await user.press("2")
        await user.shows("rent  950", "Needs you 0")
        await user.press("/")
        await user.shows("Search the vault")
        await user.enter("nothing")
        await user.shows("esc shows all")
        await user.press("escape")
        await user.shows("Members", "rent  950")
    assert "Finds flats" in (home / "vault/HANDBOOK.md").read_text()
