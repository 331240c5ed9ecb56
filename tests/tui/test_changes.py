"""Projects, turns' outcomes, diffs and undo, in the app and in plain mode."""

import shlex
from contextlib import asynccontextmanager

import pytest

from tests.support.processes import COALITION
from tests.support.repositories import new_repository, sh
from tests.support.team import ACP_AGENT, is_running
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


@asynccontextmanager
async def reviewing(open_app, **options):
    async with open_app(**options) as user:
        await user.shows("Review 1")
        await user.press("ctrl+l")
        await user.shows("┄┄")
        yield user


async def test_comments_outlast_the_app_and_go_as_one_private_order(sam, open_app, bot):
    async with reviewing(open_app, size=(80, 24)) as user:
        await user.press("enter", "j", "v", "j", "c")
        await user.enter("say:first @.env")
        await user.shows("you: say:first")
        await user.press("g", "c")
        await user.enter("say:second")
        await user.shows("2 comments")
    async with reviewing(open_app) as user:
        await user.press("s")
        await user.shows("its lines are unchanged")
    assert bot.given("cart.txt:17-18") == bot.given("> +twenty") == ["session/prompt"]
    assert "+twenty" not in str(await sam.events())


async def test_a_hunk_names_its_order_and_opens_its_calls(open_app, bot):
    async with reviewing(open_app, size=(170, 30)) as user:
        await user.click('turn 1: "run:sed')
        await user.shows("✗ false")


async def test_a_reviewers_findings_reach_the_person_and_the_author(open_app, bot, start_agent, tmp_path):
    sh(bot.folder, "echo ' say:Too+terse ' >> cart.txt")  # The test's agent says what its prompt tells it to.
    await start_agent(id="reviewer", folder=tmp_path / "elsewhere")
    async with reviewing(open_app) as user:
        await user.press("r")
        await user.shows("reviewer: Too terse")
    await until(lambda: bot.given("> Too terse"))


async def test_a_check_shows_its_output_and_can_be_stopped(open_app, machine, bot, shop):
    await machine.run("project", "--dir", shop, "--check", "echo $((6 * 7)) tests; sleep 4711")
    async with reviewing(open_app) as user:
        await user.press("t")
        await user.shows("42 tests")
        await user.press("x")
        await until(lambda: not is_running("sleep", "4711"))


async def test_a_failed_landing_goes_to_the_agent_with_one_key(open_app, machine, bot, shop):
    await machine.run("project", "--dir", shop, "--check", "echo $((6 * 7)) failed; false")
    async with reviewing(open_app) as user:
        await user.press("l")
        await user.shows("The commit's message")
        await user.press("ctrl+y")
        await user.shows("has not landed")
        await user.press("m")
        await until(lambda: bot.given("> 42 failed"))


async def test_a_search_goes_to_its_line(open_app, bot):
    sh(bot.folder, "seq 50000 | sed s/^49000$/needle/ > long.txt")
    async with reviewing(open_app) as user:
        await user.press("/")
        await user.type("needle")
        await user.shows("long.txt:49000")
        await user.press("enter")
        await user.shows("49001 + 49001")


async def test_the_editor_opens_at_the_line(machine, bot, tmp_path):
    app = Terminal(machine, COALITION, EDITOR=f"sh -c 'echo $@ > {tmp_path}/opened' editor")
    await app.shows("Review 1")
    await app.press("^l")
    await app.shows("┄┄")
    await app.press("e")
    await until((tmp_path / "opened").exists)
    await app.shows("┄┄")
    assert (tmp_path / "opened").read_text() == f"+20 {bot.folder}/cart.txt\n"


async def test_plain_mode_comments_checks_and_lands(machine, bot, shop):
    await machine.run("project", "--dir", shop, "--check", "echo $((6 * 7)) passed")
    lines = ["/comment bot cart.txt:20 why?", "/diff bot", "/land bot", "Spell it", "", "", "", "", "/yes"]
    done = await machine.run("--plain", stdin="\n".join(lines).encode() + b"\n")
    assert "you: why?" in done.out
    assert "42 passed" in done.out
    assert sh(shop, "git log -1 --format=%s") == "Spell it"
