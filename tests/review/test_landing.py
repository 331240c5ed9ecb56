"""Landing moves the base only to work that merges and passes, and loses nothing of anyone's."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review import operations
from coalition_tui.review.changing import removing
from tests.support.processes import COALITION
from tests.support.repositories import Coder, files_in, sh, with_submodule, workbench
from tests.support.waiting import until


@pytest.fixture
def bot(shop):
    """It has one commit and one file that is not committed."""
    coder = Coder(shop, worktree=True)
    coder.turn("sed -i s/^1$/one/ cart.txt; git commit -qam one; echo new > new.txt")
    return coder


def check_with(shop, command):
    operations.set_commands(workbench(), str(shop), None, command)


def log_of(shop):
    return sh(shop, "git log --format=%s main").split("\n")


def commit_on_main(shop, script="echo other > other.txt"):
    sh(shop, f"{script}; git add -A; git commit -qm other")


def test_all_its_work_lands_as_one_commit_and_it_stands_on_that(shop, bot):
    commit_on_main(shop)
    assert bot.land(message="Count in words").has_succeeded
    assert log_of(shop) == ["Count in words", "other", "first"]
    assert sh(shop, "git status --porcelain; head -1 cart.txt; cat new.txt") == "one\nnew"
    assert sh(bot.folder, "git status --porcelain; git rev-parse HEAD") == sh(shop, "git rev-parse main")
    assert bot.counts() == {}
    assert "landed your work on main" in bot.notices()[0]


@pytest.mark.parametrize("has_moved", [False, True])
def test_its_commits_can_be_kept(shop, bot, has_moved):
    if has_moved:
        commit_on_main(shop)
    own = sh(bot.folder, "git rev-parse HEAD")
    assert bot.land(message="rest", keep_commits=True).has_succeeded
    assert own in sh(shop, "git rev-list main")
    assert sh(shop, "git status --porcelain; git ls-files new.txt other.txt").count(".txt") == 1 + has_moved


def test_the_check_runs_on_the_merged_result_and_its_failure_changes_nothing(shop, bot):
    check_with(shop, "! test -e new.txt -a -e other.txt")
    commit_on_main(shop)
    assert bot.do(operations.check).has_succeeded
    before = (files_in(bot.folder), sh(shop, "git for-each-ref; git worktree list"))
    assert bot.land().can_be_mended
    assert (files_in(bot.folder), sh(shop, "git for-each-ref; git worktree list")) == before
    assert bot.land(unchecked=True).has_succeeded


def test_a_clash_refuses_even_unchecked(shop, bot):
    commit_on_main(shop, "sed -i s/^1$/uno/ cart.txt")
    verdict = bot.land(unchecked=True)
    assert verdict.can_be_mended
    assert "cart.txt, line 1" in verdict.text


def test_the_checks_result_goes_stale(shop, bot):
    check_with(shop, "touch left-behind")
    bot.do(operations.check)
    assert bot.summary().check == "passed"
    bot.turn("echo more >> new.txt")
    assert bot.summary().check == "stale"


def test_a_check_cannot_act_as_the_person(shop, bot):
    check_with(shop, f"env -i COALITION_HOME=$COALITION_HOME {COALITION} undo bot")
    assert not bot.do(operations.check).has_succeeded
    assert bot.text("new.txt") == "new\n"


@pytest.mark.parametrize("script", ["git add -f .env; git commit -qm oops", "rm .gitignore"])
def test_an_ignored_file_never_lands(shop, script):
    commit_on_main(shop, "echo .env | tee .gitignore > .worktreeinclude; echo secret > .env")
    bot = Coder(shop, worktree=True)
    bot.turn(f"echo 41 >> cart.txt; {script}")
    assert bot.land().has_succeeded
    assert sh(shop, "git ls-files .env") == ""
    assert bot.text(".env") == "secret\n"


def test_commits_that_hold_an_ignored_file_are_not_kept(shop, bot):
    bot.turn(
        "echo .env > .gitignore; echo x > .env; git add -f .env; git commit -qm a; git rm -q .env; git commit -qm b"
    )
    assert "hold what git ignores" in bot.land(keep_commits=True).text


@pytest.mark.parametrize("stages", [False, True])
def test_the_persons_uncommitted_work_is_kept_even_in_the_same_file(shop, bot, stages):
    sh(shop, f"echo mine >> cart.txt; echo mine > notes.txt; {'git add cart.txt' if stages else 'true'}")
    assert bot.land().has_succeeded
    assert sh(shop, "sed -n '1p;$p' cart.txt; cat new.txt") == "one\nmine\nnew"
    assert sh(shop, "git status --porcelain | tr ' ' _") == f"{'M_' if stages else '_M'}_cart.txt\n??_notes.txt"
    assert "mine" not in sh(shop, "git show main:cart.txt")


@pytest.mark.parametrize(
    "script",
    [
        "sed -i s/^1$/mine/ cart.txt",
        "echo mine > new.txt",
        "echo new.txt >> .gitignore; mkdir new.txt; echo mine > new.txt/a",
        "touch .git/index.lock",
        "git rev-parse HEAD > .git/MERGE_HEAD",
    ],
)
def test_where_the_persons_folder_cannot_follow_it_refuses(shop, bot, script):
    sh(shop, script)
    before = sh(
        shop, "git --no-optional-locks status --porcelain --ignored; cat cart.txt new.txt new.txt/a 2>&1 || true"
    )
    assert not bot.land().has_succeeded
    assert (
        sh(shop, "git --no-optional-locks status --porcelain --ignored; cat cart.txt new.txt new.txt/a 2>&1 || true")
        == before
    )
    assert log_of(shop) == ["first"]


def test_a_base_that_is_not_checked_out_moves_alone(shop, bot):
    sh(shop, "git switch -qc mine")
    assert bot.land(message="landed").has_succeeded
    assert log_of(shop)[0] == "landed"
    assert not (shop / "new.txt").exists()


def test_what_has_changed_since_the_last_look_is_said_first(shop, bot):
    bot.look()
    bot.turn("echo sneaky >> new.txt")
    assert "changed since you looked: new.txt" in bot.land().text
    assert bot.land().has_succeeded


def test_work_that_changes_during_the_check_does_not_land(shop, bot):
    check_with(shop, f"echo late >> {bot.folder}/new.txt")
    assert "changed meanwhile" in bot.land().text


def test_a_base_that_moves_during_the_check_is_merged_and_checked_again(shop, bot):
    check_with(shop, f"test -e other.txt || (cd {shop}; echo other > other.txt; git add -A; git commit -qm other)")
    assert bot.land(message="landed").has_succeeded
    assert log_of(shop) == ["landed", "other", "first"]


def test_the_persons_hooks_and_signing_apply(shop, bot, tmp_path):
    signer = tmp_path / "signer"
    signer.write_text("#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED\n")
    (shop / ".git/hooks/commit-msg").write_text('#!/bin/sh\ngrep -q ^feat "$1" || { echo say feat; exit 1; }\n')
    sh(
        shop,
        f"chmod +x {signer} .git/hooks/commit-msg; git config commit.gpgSign true; git config gpg.program {signer}",
    )
    assert "say feat" in bot.land(message="words").text
    assert bot.land(message="feat: words").has_succeeded
    commit = sh(shop, "git cat-file commit main")
    assert "gpgsig SIGNED" in commit
    assert "author sam <sam@example.org>" in commit


def test_two_landings_at_once_both_land(shop, bot):
    other = Coder(shop, "other", worktree=True)
    other.turn("echo 41 >> cart.txt")
    with ThreadPoolExecutor() as pool:
        assert all(verdict.has_succeeded for verdict in pool.map(Coder.land, [bot, other]))
    assert sh(shop, "git status --porcelain; sed -n '1p;$p' cart.txt") == "one\n41"


@pytest.mark.parametrize("hook", ["pre-commit", "reference-transaction"])
async def test_a_killed_landing_leaves_the_repository_whole(shop, bot, machine, tmp_path, hook):
    waits = f"touch {tmp_path}/reached; until test -e {tmp_path}/gate; do sleep 0.02; done"
    only_for_main = "grep -q refs/heads/main || exit 0" if hook != "pre-commit" else ""
    (shop / ".git/hooks" / hook).write_text(f"#!/bin/sh\n{only_for_main}\n{waits}\n")
    (shop / ".git/hooks" / hook).chmod(0o700)
    landing = machine.start("land", "bot", start_new_session=True)
    await until((tmp_path / "reached").exists, why=landing.output.read_text)
    os.killpg(landing.pid, signal.SIGKILL)
    (tmp_path / "gate").touch()
    await until(lambda: not list((shop / ".git").rglob("*.lock")))
    assert bot.land().has_succeeded
    assert len(log_of(shop)) == 2
    assert sh(shop, "git fsck --no-dangling; git status --porcelain; git worktree list | wc -l") == "2"


def test_in_the_persons_folder_only_the_agents_work_lands(shop):
    sh(shop, "echo mine >> cart.txt; echo mine > notes.txt")
    bot = Coder(shop)
    bot.turn("sed -i s/^1$/one/ cart.txt; echo new > new.txt")
    assert bot.land().has_succeeded
    assert sh(shop, "git show main:cart.txt | sed -n '1p;$p'; git ls-files") == "one\n40\ncart.txt\nnew.txt"
    assert sh(shop, "git status --porcelain") == "M cart.txt\n?? notes.txt"
    assert bot.counts() == {}


def test_a_commit_in_a_submodule_outlives_the_worktree(shop):
    with_submodule(shop)
    bot = Coder(shop, worktree=True)
    bot.turn("cd lib; echo 41 >> cart.txt; git commit -qam more")
    assert bot.land().has_succeeded
    removing.remove(workbench(), workbench().work_of("bot", None))
    assert sh(shop, "git submodule -q update; tail -1 lib/cart.txt") == "41"


def test_a_pull_request_is_pushed_and_opened(shop, bot, tmp_path, monkeypatch):
    sh(tmp_path, "git clone -q --bare shop remote; mkdir bin")
    sh(shop, f"git remote add origin {tmp_path}/remote")
    (tmp_path / "bin/gh").write_text(
        f'#!/bin/sh\nprintf "%s|" "$@" > {tmp_path}/asked; echo https://example.org/pull/1\n'
    )
    (tmp_path / "bin/gh").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    assert "example.org/pull/1" in bot.land(pull_request=True, message="Title\n\nBody $(x)").text
    assert (
        tmp_path / "asked"
    ).read_text() == "pr|create|--base|main|--head|coalition/bot|--title|Title|--body|Body $(x)|"
    assert sh(tmp_path / "remote", "git show coalition/bot:new.txt") == "new"
    assert log_of(shop) == ["first"]


def test_the_others_fall_behind_and_are_brought_up_to_date(shop, bot):
    other = Coder(shop, "other", worktree=True)
    other.turn("echo 41 >> cart.txt; git commit -qam more; echo mine > other.txt")
    other.summary()
    bot.land()
    assert [one.behind for one in operations.summaries(workbench())] == [0, 1]
    other.do(operations.update)
    assert (other.changes().behind, other.text("new.txt")) == (0, "new\n")
    assert other.counts() == {"cart.txt": (1, 0), "other.txt": (1, 0)}


@pytest.mark.parametrize("script", ["echo x > x", "git commit -q --allow-empty -m empty"])
def test_a_worktree_with_work_is_not_removed(shop, script):
    bot = Coder(shop, worktree=True)
    bot.turn(script)
    with pytest.raises(CoalitionError, match="would be lost"):
        removing.remove(workbench(), workbench().work_of("bot", None))


def test_work_that_was_squashed_into_the_base_elsewhere_is_landed(shop, bot):
    bot.turn("git add -A; git commit -qm new")
    sh(shop, "git merge -q --squash coalition/bot; git commit -qm squashed")
    assert bot.counts() == {}
    removing.remove(workbench(), workbench().work_of("bot", None))
    assert subprocess.run(["git", "rev-parse", "-q", "--verify", "coalition/bot"], cwd=shop).returncode == 1


def test_an_edit_to_an_included_file_is_not_removed_with_the_worktree(shop):
    commit_on_main(shop, "echo .env | tee .gitignore > .worktreeinclude; echo A=1 > .env")
    Coder(shop, worktree=True).turn("echo KEY=only-here >> .env")
    with pytest.raises(CoalitionError, match=r"its changes to \.env"):
        removing.remove(workbench(), workbench().work_of("bot", None))
