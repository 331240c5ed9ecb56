"""Tasks on a real host, with real runners and real git."""

import json
import os
import shutil
import signal
from contextlib import asynccontextmanager

import pytest

from coalition_tui.local import local_runners
from coalition_tui.local.home import Home
from tests.support.repositories import sh
from tests.support.tasks import Tasks
from tests.support.waiting import until
from tests.support.wrapped import install

pytestmark = pytest.mark.system


def writes(name, text="x"):
    return f"run:echo+{text}+>+{name} say:wrote+{name}"


@pytest.fixture
def tasks(sam):
    return Tasks(sam)


@pytest.fixture
def start_coder(start_agent, shop):
    sh(shop, "printf 'heard.jsonl\ngate\n' > .git/info/exclude")

    async def start(id="bot", *, worktree=True):
        agent = await start_agent(*["--worktree"] * worktree, id=id, flags=["steers"], folder=shop)
        if worktree:
            agent.folder = shop.with_name("shop.worktrees") / id
        return agent

    return start


@pytest.fixture
async def bot(start_coder):
    return await start_coder()


@pytest.fixture
def set_check(machine, shop):
    return lambda command: machine.run("project", "--dir", shop, "--check", command)


@pytest.fixture
def slow_git(tmp_path, monkeypatch):
    """In its block, the next look at the tip of main hangs. It holds for agents that are started later."""
    wanted = tmp_path / "hang"
    hanging = tmp_path / "hanging"
    script = f"""#!/bin/sh
case "$*" in *"--verify refs/heads/main")
    if mv {wanted} {hanging} 2>/dev/null; then
        while [ -e {hanging} ]; do sleep 0.05; done
    fi
esac
exec {shutil.which("git")} "$@"
"""
    monkeypatch.setenv("PATH", install(tmp_path / "programs", "git", script))

    @asynccontextmanager
    async def hang():
        wanted.touch()
        await until(hanging.exists)
        try:
            yield
        finally:
            hanging.unlink()

    return hang


async def undo_a_task(machine, tasks):
    await tasks.add(writes("a.txt"))
    await tasks.reaches(1, "review")
    await machine.run("undo", "bot")
    await tasks.reaches(1, "failed", "undone")


async def give_a_task_a_second_turn(sam, tasks):
    async def has_both_files():
        (attempt,) = (await tasks.get(1))["attempts"]
        return (attempt["phase"], attempt["files"]) == ("review", 2)

    await tasks.add(writes("a.txt"))
    await tasks.reaches(1, "review")
    await sam.say(writes("b.txt"))
    await until(has_both_files)


def kill_the_runner(agent):
    (runner,) = [one for one in local_runners.runners(Home.find()) if one.agent == agent.id]
    os.kill(runner.pid, signal.SIGKILL)


async def test_the_next_task_waits_while_steering_goes_in_at_once(sam, tasks, bot):
    await tasks.add("gate say:first")
    await tasks.add("say:second")
    await until(lambda: bot.given("say:first"))
    await sam.say("a correction")
    await until(lambda: bot.given("a correction"))
    assert not bot.given("say:second")
    assert (await tasks.get(2))["why"] == "bot is on task 1"
    bot.open_gate()
    assert (await tasks.reaches(2, "done"))["answer"] == "second"
    assert bot.given("say:second") == ["session/prompt"]


async def test_waiting_tasks_are_edited_reordered_and_dropped_from_the_shell(sam, machine, tasks, bot):
    await sam.settings(paused=True)
    added = await machine.run("task", "add", "- say:one\r\n- say:two\r\n- say:three\r\n", "--json")
    assert added.json() == {"task": 1, "tasks": [1, 2, 3]}
    await machine.run("task", "edit", "3", "say:drei", "--before", "1")
    await machine.run("task", "drop", "2")
    assert "the room is paused" in (await machine.run("tasks")).out
    await sam.settings(paused=False)
    await tasks.reaches(1, "done")
    assert await sam.texts("bot") == ["drei", "one"]


async def test_no_task_follows_unreviewed_work_until_that_lands(machine, tasks, bot, shop):
    await tasks.add(writes("a.txt"))
    await tasks.add("say:second")
    await tasks.reaches(2, "waiting", "bot waits until you have reviewed task 1")
    assert (await machine.run("land", "bot")).status == 0
    assert (await tasks.get(1))["commit"] == sh(shop, "git rev-parse main")
    await tasks.reaches(2, "done")


async def test_work_of_a_plain_order_holds_a_task_unless_it_is_started(sam, tasks, bot, set_check):
    await set_check("true")
    await sam.say(writes("a.txt"))
    await bot.says("wrote")
    await tasks.add(writes("b.txt"), land=True)
    await tasks.reaches(1, "waiting", "bot has work that you have not reviewed")
    await tasks.do("force", 1)
    await tasks.reaches(1, "review", "it lies on other work")


async def test_done_frees_the_agent_and_keeps_the_changes(tasks, bot):
    await tasks.add(writes("a.txt"))
    await tasks.add("say:second")
    await tasks.reaches(1, "review")
    await tasks.do("done", 1)
    await tasks.reaches(2, "done")
    assert (bot.folder / "a.txt").exists()


@pytest.mark.parametrize("worktree", [True, False])
async def test_a_task_takes_only_its_own_files_along(machine, tasks, start_coder, worktree):
    bot = await start_coder(worktree=worktree)
    await tasks.add(writes("a.txt"))
    await tasks.reaches(1, "review")
    await tasks.do("done", 1)
    await tasks.add(writes("b.txt"))
    assert (await tasks.reaches(2, "review"))["attempts"][0]["files"] == 1
    other = await start_coder("other")
    await tasks.do("move", 2, agent="other")
    await until(lambda: other.given("in: b.txt."))
    assert [(bot.folder / name).exists() for name in ("a.txt", "b.txt")] == [True, False]


async def test_comments_send_a_task_back_to_work(machine, tasks, bot):
    await tasks.add(writes("a.txt"))
    await tasks.reaches(1, "review")
    await machine.run("--plain", stdin=b"/comment bot a.txt:1 gate say:seen\n/send bot\n")
    await tasks.reaches(1, "working")
    bot.open_gate()
    await tasks.reaches(1, "review")


@pytest.mark.parametrize(("deed", "state"), [("git add -A; git commit -qm mine", "done"), ("rm a.txt", "failed")])
async def test_what_the_person_does_by_hand_is_noticed(machine, tasks, start_coder, shop, deed, state):
    await start_coder(worktree=False)
    await tasks.add(writes("a.txt"))
    await tasks.reaches(1, "review")
    sh(shop, deed)
    await machine.run("changes", "bot")
    await tasks.reaches(1, state)


async def test_a_task_that_is_undone_and_redone_waits_for_review_again_and_can_land(machine, tasks, start_coder):
    await start_coder()
    await undo_a_task(machine, tasks)
    await machine.run("redo", "bot")
    await tasks.reaches(1, "review")
    await machine.run("land", "bot")
    assert (await tasks.reaches(1, "done"))["commit"]


async def test_later_work_that_lands_does_not_end_an_undone_task(machine, sam, tasks, slow_git, start_coder):
    bot = await start_coder()
    await undo_a_task(machine, tasks)
    async with slow_git():  # The whole turn falls into one of the runner's looks for a redo.
        await sam.say(writes("b.txt"))
        await bot.says("wrote b.txt")
        await bot.becomes("idle")
        await machine.run("changes", "bot")
    assert (await machine.run("land", "bot")).status == 0
    await tasks.add("say:next")
    await tasks.reaches(2, "done")
    assert (await tasks.get(1))["state"] == "failed"


async def test_a_killed_runners_later_work_does_not_end_an_undone_task(machine, sam, tasks, bot):
    await undo_a_task(machine, tasks)
    await sam.say(f"{writes('b.txt')} gate")
    await until((bot.folder / "b.txt").exists)
    kill_the_runner(bot)
    await bot.becomes("stopped")
    assert (await machine.run("land", "bot")).status == 0
    assert (await tasks.get(1))["state"] == "failed"


async def test_the_persons_own_edit_that_lands_does_not_end_an_undone_task(machine, tasks, bot):
    await undo_a_task(machine, tasks)
    sh(bot.folder, "echo mine > b.txt")
    assert (await machine.run("land", "bot")).status == 0
    assert (await tasks.get(1))["state"] == "failed"


async def test_other_work_that_lands_after_an_undone_attempt_does_not_beat_its_rival(machine, tasks, bot, start_coder):
    async def have_phases(*wanted):
        return tuple(sorted(one["phase"] for one in (await tasks.get(1))["attempts"])) == wanted

    await start_coder("other")
    await tasks.add(writes("a.txt"), "bot", "other")
    await until(lambda: have_phases("review", "review"))
    await machine.run("undo", "bot")
    await until(lambda: have_phases("failed", "review"))
    sh(bot.folder, "echo mine > b.txt")
    assert (await machine.run("land", "bot")).status == 0
    assert (await machine.run("land", "other")).status == 0
    await tasks.reaches(1, "done")


async def test_an_undone_task_that_is_tried_again_is_ended_by_its_landing(machine, tasks, bot):
    await undo_a_task(machine, tasks)
    await tasks.do("retry", 1)
    await tasks.reaches(1, "review")
    await machine.run("land", "bot")
    assert (await tasks.reaches(1, "done"))["commit"]


async def test_undoing_the_turn_that_did_a_task_fails_it_though_later_turns_stand(machine, sam, tasks, bot):
    await give_a_task_a_second_turn(sam, tasks)
    await machine.run("undo", "bot", "--turn", "1")
    await tasks.reaches(1, "failed", "undone")


async def test_undoing_a_later_turn_leaves_the_task_to_be_landed(machine, sam, tasks, bot):
    await give_a_task_a_second_turn(sam, tasks)
    await machine.run("undo", "bot")
    await machine.run("land", "bot")
    assert (await tasks.reaches(1, "done"))["commit"]


async def test_a_landing_knows_of_an_undo_that_no_runner_has_seen(machine, sam, tasks, bot):
    await give_a_task_a_second_turn(sam, tasks)
    kill_the_runner(bot)
    await bot.becomes("stopped")
    await machine.run("undo", "bot", "--turn", "1")
    assert (await machine.run("land", "bot")).status == 0
    assert (await tasks.get(1))["state"] != "done"


async def test_committing_later_turns_by_hand_does_not_end_an_undone_task(machine, sam, tasks, start_coder, shop):
    bot = await start_coder(worktree=False)
    await give_a_task_a_second_turn(sam, tasks)
    kill_the_runner(bot)
    await bot.becomes("stopped")
    await machine.run("undo", "bot", "--turn", "1")
    sh(shop, "git add -A; git commit -qm mine")
    await start_coder(worktree=False)
    await tasks.reaches(1, "failed", "undone")


async def test_a_turn_right_after_an_undo_does_not_make_the_task_done(machine, sam, tasks, bot, start_coder):
    await tasks.add(writes("a.txt"))
    await tasks.reaches(1, "review")
    kill_the_runner(bot)  # So that the turn comes before any look at the folder.
    await bot.becomes("stopped")
    await machine.run("undo", "bot")
    await sam.say("@bot say:nothing+to+change")
    await start_coder()
    await tasks.reaches(1, "failed", "undone")


async def test_a_question_holds_the_task_until_it_is_answered(sam, tasks, bot):
    await tasks.add("say:Which+one?")
    await tasks.add("say:second")
    await tasks.reaches(1, "waiting", "question. Which one?")
    assert "waits for your answer" in (await sam.needs_you("task"))[0]["text"]
    assert (await tasks.get(2))["why"] == "bot has a question on task 1"
    await sam.say("say:That+one+then.")
    assert (await tasks.reaches(1, "done"))["answer"] == "That one then."


async def test_a_stopped_task_is_not_done_by_a_later_turn(sam, tasks, bot):
    await tasks.add("gate")
    await until(lambda: bot.given('gate\\"'))
    await bot.interrupt()
    await sam.say("say:hello")
    await bot.says("hello")
    await bot.becomes("idle")
    await tasks.reaches(1, "failed")


async def test_a_failure_holds_only_the_tasks_that_come_after_it(machine, tasks, bot):
    await tasks.add("error:broken")
    await tasks.add("say:second", after=[1])
    await tasks.add("say:third")
    await tasks.reaches(1, "failed")
    await tasks.do("drop", 1)
    await tasks.reaches(2, "waiting", "after task 1, which was dropped")
    await machine.run("task", "add", "say:fourth")
    await tasks.reaches(4, "done")
    assert not bot.given("say:second")


async def test_retrying_the_run_queues_its_task_again(machine, tasks, bot):
    await tasks.add("error:broken")
    await tasks.reaches(1, "failed")
    await machine.run("retry", "bot")
    await until(lambda: bot.given("You have had task 1 before"))


async def test_a_task_lands_by_itself_and_the_next_begins_on_it(tasks, bot, start_coder, set_check, shop):
    other = await start_coder("other")
    await set_check("test -s a.txt")
    await tasks.add(writes("a.txt"), "bot", land=True)
    await tasks.add("run:cp+a.txt+b.txt say:copied", "other", after=[1], land=True)
    await tasks.reaches(2, "done")
    assert sh(shop, "git show main:b.txt") == "x"
    assert other.given("your order refers to") == other.given("wrote a.txt") == ["session/prompt"]


async def test_without_a_check_nothing_lands(tasks, bot, shop):
    await tasks.add(writes("a.txt"), land=True)
    await tasks.reaches(1, "review", "the project has no check")
    assert sh(shop, "git rev-list --count main") == "1"


async def test_a_failed_check_goes_back_twice_and_then_to_the_person(sam, tasks, bot, set_check, shop):
    await set_check("echo ' say:tried '; false")
    await tasks.add(writes("a.txt"), land=True)
    await tasks.reaches(1, "review", "not landed in 3 tries")
    assert len(bot.given("check has failed")) == 2
    assert "exit status 1" in (await sam.needs_you("task"))[0]["text"]
    assert "exit status" not in json.dumps(await sam.events())
    assert sh(shop, "git rev-list --count main") == "1"


async def test_a_clash_goes_back_to_the_agent(tasks, bot, set_check, shop):
    await set_check("true")
    await tasks.add(f"gate {writes('cart.txt')}", land=True)
    await until(lambda: bot.given("gate"))
    sh(shop, "echo mine > cart.txt; git commit -qam mine")
    bot.open_gate()
    await until(lambda: bot.given("conflict markers"))


async def test_landing_one_attempt_drops_the_other_which_can_be_brought_back(machine, tasks, bot, start_coder):
    other = await start_coder("other")
    await tasks.add("run:basename+$PWD+>+cart.txt say:done", "bot", "other")
    await until(lambda: other.given("basename") and bot.given("basename"))
    await tasks.reaches(1, "review")
    assert (await machine.run("changes", "other", "--json")).json()["clashes"] == []
    await machine.run("land", "bot")
    await tasks.add("say:next", "other")
    await tasks.reaches(2, "done")
    assert (other.folder / "cart.txt").read_text() == "bot\n"
    assert not other.given("clashes")
    assert (await machine.run("redo", "other")).status == 0
    assert (other.folder / "cart.txt").read_text() == "other\n"


async def test_only_one_of_several_attempts_lands_by_itself(tasks, bot, start_coder, set_check, shop):
    await start_coder("other")
    await set_check("true")
    await tasks.add("run:touch+$(basename+$PWD).txt say:done", "bot", "other", land=True)
    await tasks.reaches(1, "done")
    await tasks.add("say:next", "bot", "other")
    await tasks.reaches(2, "done")
    assert sh(shop, "git rev-list --count main") == "2"


@pytest.mark.parametrize("in_worktrees", [(True, True), (True, False), (False, True)])
async def test_a_move_takes_the_work_and_an_account_of_it_along(machine, tasks, start_coder, shop, in_worktrees):
    bot = await start_coder(worktree=in_worktrees[0])
    other = await start_coder("other", worktree=in_worktrees[1])
    other.open_gate()
    await tasks.add("run:echo+half+>>+a.txt say:halfway gate", "bot")
    await until((bot.folder / "a.txt").exists)
    assert (await machine.run("task", "move", "1", "other")).status == 0
    assert (await tasks.reaches(1, "review"))["agent"] == "other"
    assert other.given("was begun by the agent bot")
    assert not (bot.folder / "a.txt").exists()
    await machine.run("land", "other")
    assert sh(shop, "git show main:a.txt") == "half\nhalf"


async def test_a_usage_limit_keeps_the_other_tasks_from_failing_too(tasks, bot):
    await tasks.add("error:usage+limit+reached")
    await tasks.add("say:second")
    await tasks.reaches(1, "failed", "usage limit")
    assert (await tasks.get(2))["why"] == "bot has stopped on task 1"


async def test_a_killed_runners_task_fails_and_is_not_run_again(machine, tasks, bot, start_coder):
    await tasks.add("gate say:first")
    await tasks.add("say:second")
    await until(lambda: bot.given("say:first"))
    kill_the_runner(bot)
    await tasks.reaches(1, "failed", "ended or lost")
    await start_coder()
    await tasks.reaches(2, "done")
    await tasks.reaches(1, "failed", "cut off")
    assert len([one for one in bot.heard("session/prompt") if "say:first" in str(one).split("Unread")[-1]]) == 1


async def test_a_landing_ends_the_task_of_an_agent_that_is_not_running(machine, tasks, bot):
    await tasks.add(writes("a.txt"))
    await tasks.reaches(1, "review")
    await machine.run("end", "bot")
    await machine.run("land", "bot")
    assert (await tasks.get(1))["state"] == "done"


async def test_a_task_goes_on_through_a_restart_of_the_host(hosts, tasks, bot):
    await tasks.add("gate say:first")
    await tasks.add("say:second", after=[1])
    await until(lambda: bot.given("say:first"))
    await hosts.stop()
    bot.open_gate()
    await Tasks(await hosts.start()).reaches(2, "done")
    assert len(bot.heard("session/prompt")) == 2


@pytest.mark.parametrize("anyone", [False, True])
async def test_another_persons_task_needs_acceptance_unless_anyone_may(sam, tasks, start_agent, anyone):
    bot = await start_agent(*["--anyone"] * anyone)
    anns = Tasks(await sam.add("ann", "human"))
    await anns.add("say:from+ann", "bot")
    if not anyone:
        await tasks.add("say:mine")
        await tasks.reaches(2, "done")
        await tasks.reaches(1, "proposed", "sam must accept it")
        assert not bot.given("from+ann")
        await tasks.do("accept", 1)
    await tasks.reaches(1, "done")
