"""Pauses, stops and kills at the worst moments: no order is lost or repeated, and every stop arrives."""

import asyncio
import json
import os
import resource
import signal

import psutil
import pytest

from coalition_tui.local import local_runners
from coalition_tui.local.home import Home
from tests.support.team import ACP_AGENT, Operated, is_running
from tests.support.waiting import until

pytestmark = pytest.mark.system

LONG = os.getpid()
"""Seconds to sleep, by which a test knows its own command from those of other runs."""


def runner_of(machine):
    (runner,) = local_runners.runners(Home.at(machine.home))
    return runner.process


async def opening_again(sam, bot, order):
    """Its process has died, and the next one is slow to open a session for that order."""
    await sam.say("crash:now")
    await bot.becomes("failed")
    (bot.folder / "slow-open").touch()
    message = await sam.say(order)
    await until(lambda: len(bot.heard("initialize")) == 2)
    return message


async def is_held(sam):
    return (await sam.member("bot"))["status"] == "held: paused"


async def test_a_pause_at_any_moment_after_an_order_loses_none(sam, start_agent):
    bot = await start_agent()
    for number, delay in enumerate([0, 0.002, 0.005, 0.01, 0.02, 0.04]):
        order = await sam.say(f"say:order-{number}")
        await asyncio.sleep(delay)
        await sam.settings(paused=True)
        await bot.becomes("idle")
        assert bot.given(f"order-{number}") or not await bot.has(order)
        await sam.settings(paused=False)
        await until(lambda number=number: len(bot.given(f"order-{number}")))
        await bot.becomes("idle")


async def test_a_pause_while_its_process_opens_holds_the_order_back(sam, start_agent):
    bot = await start_agent()
    order = await opening_again(sam, bot, "say:later")
    await sam.settings(paused=True)
    await until(lambda: is_held(sam), 10)
    (bot.folder / "slow-open").unlink()
    assert not (bot.given("say:later") or await bot.has(order))
    await sam.settings(paused=False)
    await bot.says("later")


async def test_a_stop_while_its_process_opens_drops_the_order_and_shows_it_as_not_delivered(sam, start_agent):
    bot = await start_agent()
    order = await opening_again(sam, bot, "say:dropped")
    await bot.interrupt()
    (bot.folder / "slow-open").unlink()
    await sam.say("say:next")
    await bot.says("next")
    unread = [prompt["prompt"][0]["text"].partition("# Unread")[2] for prompt in bot.heard("session/prompt")]
    assert "say:dropped" not in "".join(unread)
    assert not await bot.has(order)


async def test_a_turn_that_a_pause_cut_off_goes_on_after_an_end_and_a_start(machine, sam, start_agent):
    bot = await start_agent()
    await sam.say(f"run:sleep+{LONG}1")
    await until(lambda: is_running("sleep", f"{LONG}1"))
    await sam.settings(paused=True)
    await bot.becomes("idle")
    await machine.run("end", "bot")
    await machine.run("start", "bot")
    await sam.settings(paused=False)
    await bot.says("resumed", 10)


async def test_a_private_word_waits_out_a_pause_and_an_end(machine, sam, start_agent):
    bot = await start_agent()
    await sam.settings(paused=True)
    await sam.ok("POST", "/members/bot/tell", {"text": "say:secret"})
    await machine.run("end", "bot")
    assert not bot.given("say:secret")
    await machine.run("start", "bot")
    await sam.settings(paused=False)
    await bot.entry(10, kind="text", text="secret", private=True)


async def test_a_turn_that_it_begins_by_itself_in_a_paused_room_is_stopped(sam, start_agent):
    bot = await start_agent()
    await sam.say(f"wake:sleep+{LONG}2 say:later")
    await bot.says("later")
    await sam.settings(paused=True)
    await sam.say("say:held")
    await until(lambda: is_held(sam))
    bot.open_gate()
    await bot.entry(10, kind="note", text="Interrupted by a pause.")
    assert not is_running("sleep", f"{LONG}2")


@pytest.fixture
async def served(machine, tmp_path):
    """A host in a process of its own, and an agent whose command runs."""
    host = await machine.serve()
    sam = await machine.owner()
    await machine.run("start", "bot", "--dir", tmp_path, "--", *ACP_AGENT)
    seconds = str(200_000 + host.pid)
    await sam.say(f"run:sleep+{seconds}")
    await Operated(sam, "bot", tmp_path).entry(status="started")
    await until(lambda: is_running("sleep", seconds))
    return host, sam, lambda: is_running("sleep", seconds)


async def test_a_stop_needs_no_host(machine, served):
    host, _, command_runs = served
    host.send_signal(signal.SIGSTOP)
    stopping = machine.start("interrupt", "bot")
    await until(lambda: stopping.poll() is not None, 10)
    assert "has stopped its turn" in stopping.output.read_text()
    assert not command_runs()


async def test_a_stop_through_the_host_needs_no_disk(machine, served):
    host, sam, command_runs = served
    for pid in (host.pid, runner_of(machine).pid):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))
    await sam.ok("POST", "/members/bot/interrupt")
    await until(lambda: not command_runs(), 10)


async def test_the_command_of_a_killed_runner_ends_with_it(machine, sam, start_agent):
    await start_agent()
    await sam.say(f"run:env+-i+setsid+-f+sleep+{LONG}3")
    await until(lambda: is_running("sleep", f"{LONG}3"))
    runner_of(machine).kill()
    await until(lambda: not is_running("sleep", f"{LONG}3"), 10)


async def test_interrupt_ends_what_is_left_of_a_runner_that_was_killed_with_its_helpers(machine, sam, start_agent):
    await start_agent()
    await sam.say(f"run:sleep+{LONG}4")
    await until(lambda: is_running("sleep", f"{LONG}4"))
    runner = runner_of(machine)
    for process in [*runner.children(), runner]:
        process.suspend()
    for process in [*runner.children(), runner]:
        process.kill()
    await until(lambda: not local_runners.runners(Home.at(machine.home)))
    assert "left running" in (await machine.run("interrupt", "bot")).out
    assert not is_running("sleep", f"{LONG}4")


async def test_a_stop_asks_first_and_then_kills(sam, start_agent):
    bot = await start_agent()
    (bot.folder / "git.sh").write_text(
        f"trap 'rm index.lock' TERM; touch index.lock; sleep {LONG}5; exec sleep {LONG}6"
    )
    await sam.say("run:sh+git.sh")
    await until(lambda: is_running("sleep", f"{LONG}5"))
    await bot.interrupt()
    await bot.becomes("idle")
    assert not ((bot.folder / "index.lock").exists() or is_running("sleep", f"{LONG}6"))


async def test_a_runner_that_is_killed_as_it_answers_posts_once_and_has_not_failed(machine, sam, start_agent):
    bot = await start_agent()
    await sam.say("gate say:done")
    await until(lambda: bot.given("gate"))
    runner = runner_of(machine)
    async with sam.stream() as stream:
        bot.open_gate()
        async for frame in stream:
            if '"done"' in frame and "coalition.message" in frame:
                break
        runner.kill()
    await until(lambda: not local_runners.runners(Home.at(machine.home)))
    await machine.run("start", "bot")
    await sam.say("say:next")
    await bot.says("next")
    assert (await sam.texts("bot"), await sam.needs_you("failed_run")) == (["done", "next"], [])


async def test_a_runner_stays_known_when_the_clock_is_set(machine, start_agent, monkeypatch):
    await start_agent()
    begun = psutil.Process.create_time
    with monkeypatch.context() as later:
        later.setattr(psutil.Process, "create_time", lambda process: begun(process) + 3600)
        assert [runner.agent for runner in local_runners.runners(Home.at(machine.home))] == ["bot"]


@pytest.mark.parametrize(("count", "size"), [(30, 20_000), (250, 1000)])
async def test_a_backlog_comes_in_prompts_of_a_fit_size_and_only_what_came_is_marked(
    sam, writer, start_agent, count, size
):
    await sam.settings(loop_guard=0)
    bot = await start_agent()
    async with writer.session() as say:
        backlog = [await say(f"<{number}> " + "word " * (size // 5)) for number in range(count)]

    def unread():
        texts = [prompt["prompt"][0]["text"] for prompt in bot.heard("session/prompt")]
        assert max(map(len, texts)) < 100_000
        lines = "".join(text.partition("# Unread messages\n")[2] for text in texts).splitlines()
        return [line["seq"] for line in map(json.loads, lines) if line["author"] == "writer"]

    order = await sam.say("say:turn-0")
    await bot.says("turn-0")
    given = len(unread())
    assert "read_messages" in bot.heard("session/prompt")[0]["prompt"][0]["text"].partition("# Members")[2]
    await until(lambda: bot.has(order))
    assert await bot.has(backlog[given - 1]) and not await bot.has(backlog[given])

    for turn in range(1, 12):
        await sam.say(f"say:turn-{turn}")
        await bot.says(f"turn-{turn}")
    assert unread() == [message["seq"] for message in backlog]
