"""The folder is the witness: what a turn has changed, and what an agent has not landed."""

import os
import subprocess
import time

import pytest

from coalition_tui.local.home import Home
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review import keeping, operations, words
from coalition_tui.review.reading.changes import patch_of
from coalition_tui.workspace.staging import LARGEST_FILE
from tests.support.repositories import ODD_NAMES, Coder, files_in, new_repository, sh, with_submodule, workbench

TURNS = {
    "echo 41 >> cart.txt && git commit -qam more": {"cart.txt": "modified"},
    "git rm -qf cart.txt": {"cart.txt": "deleted"},
    "git mv cart.txt basket.txt": {"basket.txt": "renamed"},
    "git restore cart.txt": {"cart.txt": "modified"},
    "git stash -qu": {"cart.txt": "modified", "notes.txt": "deleted"},
    "rm notes.txt": {"notes.txt": "deleted"},
    "chmod +x notes.txt": {"notes.txt": "modified"},
    "rm notes.txt; mkdir notes.txt; echo x > notes.txt/a": {"notes.txt": "deleted", "notes.txt/a": "added"},
    "ln -s /etc/passwd link; head -c 9 /dev/zero > zeros": {"link": "added", "zeros": "added"},
    "rm cart.txt; mkfifo cart.txt": {"cart.txt": "deleted"},
    "git init -q inner; echo x > inner/a": {"inner": "added", "inner/a": "added"},
    "touch cart.txt; git commit -qam mine": {},
    "echo notes.txt > .gitignore": {".gitignore": "added"},
    ODD_NAMES: dict.fromkeys(["new\nline", "caf\\xe9", ":(top)a b", "-n"], "added"),
}


@pytest.fixture
def busy_shop(shop):
    sh(shop, "echo mine >> cart.txt; echo mine > notes.txt")
    return shop


@pytest.mark.parametrize("script", TURNS)
def test_a_turn_lists_what_it_changed_and_nothing_that_was_dirty_before(busy_shop, script):
    assert Coder(busy_shop).turn(script) == TURNS[script]


def test_a_file_that_ceases_to_be_ignored_was_not_added(shop):
    sh(shop, "echo .env > .gitignore; echo secret > .env")
    bot = Coder(shop)
    bot.turn("true")
    assert bot.turn("rm .gitignore") == {".gitignore": "deleted"}
    assert bot.counts() == {".gitignore": (0, 1)}


def test_a_tracked_file_counts_though_it_is_ignored(shop):
    sh(shop, "echo cart.txt > .gitignore")
    assert Coder(shop).turn("echo 41 >> cart.txt") == {"cart.txt": "modified"}


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.parametrize("rule", ["git config core.autocrlf true", "echo '* text eol=crlf' > .gitattributes", "true"])
def test_one_line_of_a_crlf_file_is_one_line(shop, rule, worktree):
    sh(shop, rf"{rule}; seq 9 | sed 's/$/\r/' > dos.txt; git add -A; git commit -qm dos")
    bot = Coder(shop, worktree=worktree)
    bot.turn("sed -i s/5/five/ dos.txt")
    assert bot.counts(1) == bot.counts() == {"dos.txt": (1, 1)}


def test_thousands_of_files_are_all_counted(shop):
    assert len(Coder(shop).turn("mkdir many; cd many; seq 4100 | xargs touch")) == 4100


def test_a_submodules_files_and_commit_are_listed(shop):
    with_submodule(shop)
    changed = Coder(shop).turn("cd lib; echo 41 >> cart.txt; git commit -qam more")
    assert changed == {"lib": "modified", "lib/cart.txt": "modified"}


def test_work_that_is_not_committed_in_a_submodule_is_not_overlooked(shop):
    with_submodule(shop)
    bot = Coder(shop, worktree=True)
    bot.turn("echo 41 >> lib/cart.txt")
    assert bot.changes().dirty_submodules == ["lib"]


def test_a_huge_file_is_listed_and_not_copied(shop, home):
    bot = Coder(shop, worktree=True)
    bot.turn(f"head -c {LARGEST_FILE + 1} /dev/urandom > huge")
    for which in (1, None):
        (file,) = bot.changes(which).files
        assert words.remark_on(file) == f"{LARGEST_FILE + 1:,} bytes, not copied"
    assert sum(path.stat().st_size for path in home.rglob("*")) < LARGEST_FILE / 8


@pytest.mark.parametrize("which", [1, None])
def test_git_applies_the_patch(shop, which):
    bot = Coder(shop, worktree=True)
    bot.turn(f"git mv cart.txt b; echo 41 >> b; chmod +x b; ln -s b link; head -c 9 /dev/zero > z; {ODD_NAMES}")
    patch = patch_of(workbench().work_of("bot", None), bot.changes(which))
    subprocess.run(["git", "apply"], cwd=shop, input=patch, check=True)
    trees = [sh(folder, "git add -A; git write-tree") for folder in (shop, bot.folder)]
    assert trees[0] == trees[1]


def test_all_its_work_is_against_where_its_branch_left_the_base(shop):
    bot = Coder(shop, worktree=True)
    bot.turn("echo 41 >> cart.txt; git commit -qam more")
    bot.turn("echo new > new.txt")
    sh(shop, "echo other > other.txt; git add -A; git commit -qm other")
    changes = bot.changes()
    assert (changes.base, changes.ahead, changes.behind) == ("main", 1, 1)
    assert bot.counts() == {"cart.txt": (1, 0), "new.txt": (1, 0)}


def test_in_the_persons_folder_their_work_between_turns_is_not_the_agents(busy_shop):
    bot = Coder(busy_shop)
    bot.turn("sed -i s/^1$/one/ cart.txt")
    sh(busy_shop, "sed -i s/^20$/twenty/ cart.txt; echo more >> notes.txt")
    bot.turn("echo new > new.txt")
    assert bot.counts() == {"cart.txt": (1, 1), "new.txt": (1, 0)}
    assert "whoever changed it" in " ".join(words.remarks_on(bot.changes()))


def test_what_the_person_has_committed_is_landed(shop):
    bot = Coder(shop)
    bot.turn("echo 41 >> cart.txt; echo new > new.txt")
    sh(shop, "git commit -qam more")
    assert bot.counts() == {"new.txt": (1, 0)}


@pytest.mark.parametrize("worktree", [False, True])
def test_watching_leaves_no_trace_and_runs_no_program_of_the_repositorys(shop, tmp_path, worktree):
    bot = Coder(shop, worktree=worktree)
    trap = tmp_path / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {tmp_path}/sprung; cat\n")
    trap.chmod(0o700)
    settings = [
        "core.fsmonitor",
        "filter.x.clean",
        "filter.x.smudge",
        "diff.x.textconv",
        "diff.external",
        "merge.x.driver",
    ]
    sh(shop, "; ".join(f"git config {name} {trap}" for name in settings))
    sh(shop, f"echo '* filter=x diff=x merge=x' > .git/info/attributes; cp {trap} .git/hooks/post-index-change")
    before = files_in(shop / ".git")
    bot.turn("echo 41 >> cart.txt; echo new > new.txt")
    changes = bot.changes()
    bot.do(operations.patch, None)
    assert bot.do(operations.hunks, changes.files[0], None, is_against_the_base=worktree).hunks[0].lines[-1] == "+41"
    assert files_in(shop / ".git") == before
    assert not (tmp_path / "sprung").exists()


def test_a_filtered_file_that_nobody_has_touched_is_unchanged(shop):
    sh(shop, "git config filter.x.clean rev; git config filter.x.smudge rev; echo 'cart.txt filter=x' > .gitattributes")
    sh(shop, "git add --renormalize .; git add -A; git commit -qm filtered")
    bot = Coder(shop, worktree=True)
    bot.turn("true")
    assert bot.counts() == {}


def test_snapshots_survive_the_repositorys_gc(shop):
    bot = Coder(shop)
    bot.turn("echo 41 >> cart.txt; git commit -qam more")
    sh(shop, "git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
    assert "+41" in bot.do(operations.patch, 1)


def test_coalitions_home_inside_the_project_is_no_change(shop, monkeypatch):
    monkeypatch.setenv("COALITION_HOME", str(shop / "home"))
    bot = Coder(shop)
    assert bot.turn("true") == bot.turn("true") == {}


def test_the_oldest_turns_go_when_the_snapshots_are_over_their_bound(shop, home):
    bot = Coder(shop)
    for _ in range(6):
        bot.turn("head -c 500000 /dev/urandom > noise")
    keeping.tidy(Home.find(), most_bytes=1_200_000)
    with pytest.raises(CoalitionError, match="no longer kept"):
        bot.changes(1)
    assert sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) < 1_900_000
    assert bot.undo(6)


def test_a_damaged_index_is_made_again(shop, home):
    bot = Coder(shop)
    bot.turn("true")
    (lock,) = home.glob("work/snapshots/*/indexes/*.held")
    lock.with_suffix("").write_text("damaged")
    assert bot.turn("echo 41 >> cart.txt") == {"cart.txt": "modified"}


def test_an_edit_that_keeps_size_and_time_is_seen(shop):
    os.utime(shop / "cart.txt", (time.time() + 5,) * 2)
    assert Coder(shop).turn("cp -p cart.txt old; sed s/40/04/ old > cart.txt; touch -r old cart.txt; rm old")


def test_a_repository_without_a_commit_is_watched(tmp_path, shop):
    sh(tmp_path, "git init -q empty")
    bot = Coder(tmp_path / "empty")
    assert bot.turn("echo x > a") == {"a": "added"}
    assert bot.undo()


def test_a_folder_that_its_repository_ignores_says_what_it_lacks(tmp_path, shop):
    outer = new_repository(tmp_path / "outer", "echo scratch > .gitignore; mkdir scratch")
    with pytest.raises(CoalitionError, match="Without git"):
        Coder(outer / "scratch").turn("true")
