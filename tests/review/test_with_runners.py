"""Projects, changes and undo from the shell, with real runners."""

import pytest

from tests.support.repositories import new_repository, sh
from tests.support.team import ACP_AGENT

pytestmark = pytest.mark.system


@pytest.fixture
async def bot(start_agent, shop):
    sh(shop, "printf 'heard.jsonl\ngate\n' > .git/info/exclude")
    return await start_agent(folder=shop)


async def test_a_turns_outcome_and_changes_are_there_with_its_answer(machine, sam, bot):
    await sam.say("run:echo+41>>cart.txt run:false say:done")
    await bot.says("done")
    sh(bot.folder, "echo mine > mine.txt")
    changes = (await machine.run("changes", "bot", "--turn", "last", "--json")).json()
    assert changes["files"] == [{"path": "cart.txt", "status": "modified", "added": 1, "removed": 0}]
    assert (await bot.entry(kind="changes"))["text"] == "1 file +1 −0 · 2 calls, 1 failed · in a shared folder"
    assert "cart.txt" not in str([event for event in await sam.events() if event["author"]["id"] != "sam"])


async def test_undo_waits_for_the_turn_and_the_agent_is_told_once(machine, sam, bot):
    await sam.say("run:echo+41>>cart.txt gate say:done")
    await bot.entry(status="done")
    assert (await machine.run("undo", "bot")).failed_with("still working")
    bot.open_gate()
    await bot.says("done")
    assert "cart.txt" in (await machine.run("undo", "bot")).out
    for word in ("second", "third"):
        await sam.say(f"say:{word}")
        await bot.says(word)
    assert bot.given("are undone") == ["session/prompt"]


async def test_agents_that_share_a_folder_are_named(machine, sam, bot, start_agent):
    await start_agent(id="other", folder=bot.folder)
    await sam.say("@bot say:done")
    await bot.says("done")
    assert "shares its folder with you and other" in (await machine.run("changes", "bot", "--turn", "1")).out


async def test_outside_git_it_works_and_says_what_it_lacks(machine, sam, start_agent):
    bot = await start_agent()
    await sam.say("run:true say:done")
    assert (await bot.entry(kind="changes"))["text"] == "changes unknown: not a git repository · 1 call"
    assert (await machine.run("changes", "bot")).failed_with("Without git")


async def test_another_persons_token_sees_no_changes(machine, sam, bot):
    guest = await sam.add("ann", kind="human")
    done = await machine.run("changes", "bot", COALITION_TOKEN=guest.token)
    assert done.status == 1 and not done.out


async def test_a_start_that_fails_leaves_no_worktree_branch_or_member(machine, sam, shop):
    done = await machine.run("start", "bot", "--dir", shop, "--worktree", "--", "false")
    assert done.failed_with("did not start")
    assert sh(shop, "git branch --format='%(refname:short)'") == "main"
    assert not shop.with_name("shop.worktrees").exists()
    assert [member["id"] for member in (await sam.view())["members"]] == ["sam"]


async def test_resuming_does_not_bring_back_a_removed_worktree(machine, start_agent, shop):
    await start_agent("--worktree", folder=shop)
    await machine.run("end", "bot")
    sh(shop, "git worktree remove --force ../shop.worktrees/bot")
    assert (await machine.run("start")).failed_with("was removed")
    assert not (shop.parent / "shop.worktrees/bot").exists()


async def test_each_project_has_its_own_agent_of_an_id(machine, sam, shop, tmp_path, monkeypatch):
    blog = new_repository(tmp_path / "blog")
    for folder in (shop, blog):
        monkeypatch.chdir(folder)
        await sam.ok("POST", "/v1/rooms", {"id": folder.name})
        await machine.run("project", "--room", folder.name)
        assert f"listening in {folder.name}" in (await machine.run("start", "bot", "--", *ACP_AGENT)).out
    await machine.run("tell", "bot", "run:touch+told say:done")
    assert [(folder / "told").exists() for folder in (shop, blog)] == [False, True]
    await machine.run("end", "bot")
    agents = (await machine.run("agents", "--json")).json()["agents"]
    assert {one["room"]: one["state"] for one in agents} == {"shop": "idle", "blog": "stopped"}


async def test_a_token_for_one_room_opens_no_other(sam, writer):
    await sam.ok("POST", "/v1/rooms", {"id": "blog"})
    await sam.ok("POST", "/v1/rooms/blog/members", {"id": "writer", "kind": "agent"})
    writer.token = (await sam.ok("POST", "/v1/members/writer/token", keep=True, room="blog"))["token"]
    assert [room["id"] for room in (await writer.ok("GET", "/v1/rooms"))["rooms"]] == ["blog"]


async def test_work_is_checked_landed_and_cleaned_up_from_the_shell(machine, sam, start_agent, shop):
    sh(shop, "echo heard.jsonl > .git/info/exclude")
    bot = await start_agent("--worktree", folder=shop)
    await machine.run("project", "--dir", shop, "--check", "test -e new.txt")
    assert (await machine.run("check", "bot")).status == 1
    await sam.say("@bot run:touch+new.txt say:done")
    await bot.says("done")
    assert (await machine.run("end", "bot", "--remove")).failed_with("would be lost")
    assert (await machine.run("changes", "bot", "--json")).json()["check"] == "stale"
    assert "The check has passed" in (await machine.run("land", "bot")).out
    assert (await machine.run("end", "bot", "--remove")).status == 0
    assert sh(shop, "git branch --format='%(refname:short) %(subject)'") == "main Run:touch+new.txt say:done"


async def test_a_clash_that_has_no_markers_does_not_land_unnoticed(machine, sam, start_agent, shop):
    sh(shop, "echo heard.jsonl > .git/info/exclude")
    await start_agent("--worktree", folder=shop)
    sh(shop, "echo 41 >> ../shop.worktrees/bot/cart.txt; git rm -q cart.txt; git commit -qm gone")
    assert "is mending" in (await machine.run("mend", "bot")).out
    await machine.run("tell", "bot", "say:rested", "--wait")
    assert (await machine.run("land", "bot")).failed_with("Nobody has touched cart.txt")
