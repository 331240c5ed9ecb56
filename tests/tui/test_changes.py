"""Projects, turns' outcomes, diffs and undo, in the app and in plain mode."""

import shlex

import pytest

from tests.support.processes import COALITION
from tests.support.repositories import new_repository, sh
from tests.support.team import ACP_AGENT
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.system
START = f"/start bot --worktree -- {shlex.join(ACP_AGENT)}"


@pytest.fixture
async def bot(sam, start_agent, shop):
    """In a worktree, after one turn."""
    sh(shop, "printf 'heard.jsonl\ngate\n' > .git/info/exclude")
    agent = await start_agent("--worktree", folder=shop)
    agent.folder = shop.with_name("shop.worktrees") / "bot"
    await sam.say("run:sed+-i+s/^20$/twenty/+cart.txt run:false say:done")
    await agent.says("done")
    return agent


async def test_the_app_opens_its_repositorys_room_and_makes_it_once(sam, machine, shop, monkeypatch):
    await sam.new_room("shop")
    monkeypatch.chdir(shop)
    for _ in range(2):
        app = Terminal(machine, COALITION)
        await app.shows("shop-2 ", "/shop  main")
        await app.press("^q")
        await app.exits()
    assert {room["id"] for room in (await sam.ok("GET", "/v1/rooms"))["rooms"]} == {"lobby", "shop", "shop-2"}


async def test_an_agent_works_in_its_rooms_project_and_its_set_up_is_in_view(sam, open_app, machine, shop, tmp_path):
    blog = new_repository(tmp_path / "blog")
    await machine.run("project", "--dir", blog, "--setup", "echo installed $((6 * 7))")
    async with open_app() as user:
        await user.enter(f"/project {blog}")
        await user.shows("/blog  main")
        await user.enter(START)
        await user.shows("installed 42", "bot idle")
    assert (tmp_path / "blog.worktrees/bot/cart.txt").exists()


async def test_a_suggestion_is_accepted_by_the_key_that_grants(sam, open_app, machine, shop):
    (shop / ".coalition.toml").write_text('check = "make test"')
    async with open_app() as user:
        await user.enter(f"/project {shop}")
        await user.shows("/shop  main")
        await user.enter("/project")
        await user.shows("suggests this check")
        await user.press("enter", "enter")
        assert (await machine.run("project", "--dir", shop, "--json")).json()["check"] is None
        await user.press("ctrl+y")
        await user.shows("Saved")
    assert (await machine.run("project", "--dir", shop, "--json")).json()["check"] == "make test"


async def test_the_outcome_under_an_answer_opens_its_diff_and_calls(open_app, bot):
    async with open_app() as user:
        await user.shows("Review")
        await user.click("1 file +1 −1 · 2 calls, 1 failed")
        await user.shows("+ twenty", "✗ false")


async def test_a_turn_is_undone_and_redone_from_its_diff(open_app, bot):
    async with open_app(size=(80, 24)) as user:
        await user.shows("1 file")
        await user.enter("/diff bot")
        await user.shows("+ twenty")
        await user.press("u", "ctrl+y")
        await user.shows("no work to review")
        await user.press("U", "ctrl+y")
        await user.shows("+ twenty")


async def test_an_interrupted_turns_outcome_stands_under_its_order(sam, open_app, bot):
    async with open_app() as user:
        await sam.say("run:rm+cart.txt gate")
        await until(lambda: not (bot.folder / "cart.txt").exists())
        await bot.interrupt()
        await user.shows("bot: 1 file +0 −40")


async def test_plain_mode_shows_a_diff_and_undoes_it(machine, bot):
    done = await machine.run("--plain", stdin=b"/diff bot last\n/undo bot\n")
    assert "+twenty" in done.out
    assert "twenty" not in (bot.folder / "cart.txt").read_text()
