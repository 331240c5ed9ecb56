"""The real programs' work in a repository: their changes, and undo."""

import asyncio

import pytest

from tests.coding_agents.test_wrapped import NEEDS_PERMISSION, Wrapped
from tests.support.coding_agents import NEVER_ASKS, SLOW
from tests.support.repositories import sh
from tests.support.scripted_model import Shell
from tests.support.terminal import Terminal
from tests.support.waiting import until

COMMIT = "echo 41 >> cart.txt; git commit -qam more"


@pytest.fixture(autouse=True)
def project(station):
    sh(
        station.project,
        "seq 40 > cart.txt; git add -A; git -c user.name=sam -c user.email=s@example.org commit -qm one",
    )
    return station.project


async def paths_of(station, *options):
    return [file["path"] for file in (await station.run("coalition", "changes", *options, "--json")).json()["files"]]


async def test_a_turn_in_a_worktree_is_undone_and_the_model_is_told(sam, station, script, kind, start_unasking):
    script.plays(Shell(COMMIT), "Done.", "Noted.")
    agent = await start_unasking(kind, "--worktree")
    await sam.say("go")
    await agent.says("Done.", SLOW)
    assert await paths_of(station, kind, "--turn", "1") == ["cart.txt"]
    assert (await station.run("coalition", "undo", kind)).status == 0
    assert await paths_of(station, kind) == []
    await sam.say("go on")
    await agent.says("Noted.", SLOW)
    assert script.holding("are undone") == [2]


async def test_a_wrapped_programs_turn_has_its_changes(sam, station, script, kind):
    script.plays(Shell(COMMIT), "Done.")
    agent = Wrapped(sam, station, kind)
    agent.headless()
    await agent.exits()
    assert await paths_of(station, kind, "--turn", "1") == ["cart.txt"]


async def test_codex_commits_in_a_worktree_by_a_request_and_its_refused_try_counts(sam, station, start):
    station.models["codex"].plays(Shell(COMMIT), Shell("git commit -qam more", NEEDS_PERMISSION["codex"]), "Done.")
    codex = await start("codex", "--worktree")
    await sam.say("go")
    await station.run("coalition", "allow", (await codex.request(SLOW))["id"])
    assert (await codex.entry(SLOW, kind="changes"))["text"] == "1 file +1 −0 · 2 calls, 1 failed"
    assert sh(station.project, "git log -1 --format=%s coalition/codex") == "more"


async def test_a_command_that_a_wrapped_codexs_sandbox_refuses_has_failed(sam, station):
    station.models["codex"].plays(Shell(COMMIT), "Done.")
    codex = Wrapped(sam, station, "codex")
    codex.headless(flags=["--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"])
    await codex.exits()
    calls = await until(codex.reported)
    assert calls[-1]["status"] == "failed"


async def test_both_authors_hear_of_a_clash_in_mid_turn(sam, station, start_unasking, tmp_path):
    agents = await asyncio.gather(*(start_unasking(kind, "--worktree") for kind in ("claude", "codex")))
    waits = Shell(f"until test -e {tmp_path}/gate; do sleep 0.1; done")
    for agent in agents:
        station.models[agent.id].plays(Shell(f"sed -i s/^20$/{agent.id}/ cart.txt"), waits, Shell("true"), "Done.")
    await sam.say("go")

    async def both_are_told():
        changes = (await station.run("coalition", "changes", "claude", "--json")).json()
        return changes["clashes"] and not list(station.machine.home.glob("work/agents/*/*/*/notices/*.txt"))

    await until(both_are_told, SLOW)
    (tmp_path / "gate").touch()
    for agent, other in (agents, agents[::-1]):
        await agent.says("Done.", SLOW)
        told = f"the agent {other.id}: git cannot merge cart.txt, line 20"
        assert station.models[agent.id].requests[3].text.count(told) == 1


async def test_three_agents_work_lands_without_leaving_the_app(sam, station, start_unasking):
    """Two of them clash, and one fails the check."""
    await station.run("coalition", "project", "--check", "! grep -r wrong . --include=*.txt")
    steps = {
        "claude": [Shell("sed -i s/^20$/claude/ cart.txt"), "Done."],
        "codex": [Shell("sed -i s/^20$/codex/ cart.txt"), "Done.", Shell("sed -i '/^[<=>]/d' cart.txt"), "Mended."],
        "gemini": [Shell("echo wrong > new.txt"), "Done.", Shell("echo right > new.txt"), "Mended."],
    }
    for kind in steps:
        station.models[kind].plays(*steps[kind][:2])
        agent = await start_unasking(kind, "--worktree")
        await sam.say(f"@{kind} do your part")
        await agent.says("Done.", SLOW)
        await agent.becomes("idle")
    for kind in steps:
        station.models[kind].plays(*steps[kind][2:])
    app = Terminal(station.machine, "coalition", "open", **station.variables)
    await app.shows("Review 3")
    form = ("l", "The commit's message")
    for key, shown in [
        ("^l", "claude → main"),
        form,
        ("^y", "m mend"),
        ("m", "codex: Mended."),
        form,
        ("^y", "gemini → main"),
        form,
        ("^y", "check failed"),
        ("m", "gemini: Mended."),
        form,
        ("^y", "Landed gemini"),
    ]:
        await app.press(key)
        await until(lambda text=shown: text in app.text and "still working" not in app.text, SLOW, why=lambda: app.text)
    assert sh(station.project, "sed -n 20,21p cart.txt; cat new.txt; git status --porcelain") == "codex\nclaude\nright"


async def test_ten_tasks_land_on_three_agents_through_a_kill_of_the_host(station):
    """Each task's command fails unless the tasks before it have landed, and leaves a line each time that it runs."""
    earlier = {4: [1, 2], 5: [3], 6: [4], 7: [4, 5], 8: [2], 9: [6, 7], 10: [8, 9]}
    kinds = ["claude", "codex", "gemini"]
    await station.run("coalition", "project", "--check", "test -s cart.txt")
    for kind in kinds:
        await station.run("coalition", "start", kind, "--worktree", "--mode", NEVER_ASKS[kind])
    for number in range(1, 11):
        kind = kinds[number % 3]
        needed = "".join(f"test -s {one}.txt && " for one in earlier.get(number, []))
        station.models[kind].plays(Shell(f"{needed}echo ran >> {number}.txt"), f"Finished {number}.")
        after = [word for one in {*earlier.get(number, []), number - 3} if one > 0 for word in ("--after", str(one))]
        await station.run("coalition", "task", "add", f"Do part {number}", "--for", kind, "--land", *after)
    listed = []

    async def count_done():
        listed[:] = (await station.run("coalition", "tasks", "--json")).json()["tasks"]
        return sum(task["state"] == "done" for task in listed)

    async def have_landed(count):
        await asyncio.sleep(0.5)
        return await count_done() >= count

    await until(lambda: have_landed(4), 3 * SLOW, why=lambda: listed)
    await station.machine.kill_host()
    await until(lambda: have_landed(10), 3 * SLOW, why=lambda: listed)
    assert [(station.project / f"{number}.txt").read_text() for number in range(1, 11)] == ["ran\n"] * 10
    assert sh(station.project, "git rev-list --count HEAD") == "11"
