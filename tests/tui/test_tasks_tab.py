"""Tasks in the app and in plain mode."""

import pytest

from tests.support.repositories import sh
from tests.support.tasks import Tasks
from tests.support.waiting import until

pytestmark = pytest.mark.system


async def test_the_composer_says_whether_it_steers_or_queues(sam, open_app, start_agent):
    bot = await start_agent(flags=["steers"])
    await sam.say("gate")
    async with open_app() as user:
        await user.shows("steers bot now")
        await user.type("/task @bot say:later --land")
        await user.shows("Queue 1 task for bot · lands")
        await user.press("enter", "f12")
        await user.shows("Tasks 0/1", "bot is busy")
        bot.open_gate()
        await user.shows("✓ done")


async def test_tasks_are_added_reordered_edited_and_dropped_by_keys(sam, open_app):
    async with open_app(size=(80, 24)) as user:
        await user.press("f12", "a")
        await user.type("- one")
        await user.press("ctrl+j")
        await user.type("- two")
        await user.press("ctrl+s")
        await user.shows("2 two")
        await user.press("J")
        await until(lambda: 0 < user.text.find("2 two") < user.text.find("1 one"))
        await user.press("x")
        await user.shows("dropped")
    assert (await Tasks(sam).get(1))["state"] == "dropped"


async def test_attempts_stand_side_by_side_and_landing_one_ends_the_task(sam, open_app, start_agent, shop):
    sh(shop, "echo heard.jsonl > .git/info/exclude")
    for agent in ("bot", "other"):
        await start_agent("--worktree", id=agent, folder=shop)
    tasks = Tasks(sam)
    await tasks.add("run:basename+$PWD+>+a.txt say:done", "bot", "other")
    async with open_app() as user:
        await user.shows("Review 2")
        await tasks.reaches(1, "review")
        await user.press("f12", "enter")
        await until(lambda: user.text.count("1.5k tokens") == 2, why=lambda: user.text)
        await user.press("l")
        await user.shows("The commit's message")
        await user.press("ctrl+y")
        await tasks.reaches(1, "done")
        await user.press("f12")
        await user.shows("landed", "set aside: the work of")


async def test_plain_mode_adds_lists_and_drops(sam, machine):
    done = await machine.run("--plain", stdin=b"/task write the docs\n/tasks\n\n/task drop 1\n")
    assert "waiting 1 write the docs" in done.out
    assert (await Tasks(sam).get(1))["state"] == "dropped"
