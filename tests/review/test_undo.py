"""Undo takes back one turn, keeps all later work, and loses nothing."""

import pytest

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.staging import LARGEST_FILE
from tests.support.repositories import ODD_NAMES, Coder, files_in, sh, with_submodule


def work_in(folder):
    return {path: content for path, content in files_in(folder).items() if ".git" not in path.parts}


@pytest.mark.parametrize(
    "script",
    [
        "git restore cart.txt; rm notes.txt",
        "git mv cart.txt basket.txt; chmod +x notes.txt",
        "rm -r docs notes.txt; ln -s /etc docs; mkdir notes.txt; echo x > notes.txt/a",
        r"printf 'a\r\nb\0' > notes.txt; echo 41 >> lib/cart.txt",
        ODD_NAMES,
    ],
)
def test_undo_and_redo_give_back_every_byte(shop, script):
    with_submodule(shop)
    sh(
        shop,
        "git config core.autocrlf true; echo mine >> cart.txt; echo mine > notes.txt; mkdir docs; echo x > docs/hosts",
    )
    before = work_in(shop)
    bot = Coder(shop)
    bot.turn(script)
    after = work_in(shop)
    bot.undo()
    assert work_in(shop) == before
    bot.redo()
    assert work_in(shop) == after


def test_later_work_in_the_same_file_stays(shop):
    bot = Coder(shop)
    bot.turn("sed -i s/^1$/first/ cart.txt")
    bot.turn("sed -i s/^20$/second/ cart.txt")
    sh(shop, "echo mine >> cart.txt")
    bot.undo(1)
    lines = bot.text("cart.txt").split()
    assert (lines[0], lines[19], lines[-1]) == ("1", "second", "mine")
    assert bot.counts() == {"cart.txt": (1, 1)}


def test_a_conflict_names_the_lines_and_changes_nothing(shop):
    bot = Coder(shop)
    bot.turn("sed -i -e 1,5d -e s/^20$/agent/ cart.txt; echo new > new.txt")
    sh(shop, "sed -i s/agent/mine/ cart.txt")
    before = files_in(shop)
    with pytest.raises(CoalitionError, match=r"cart.txt, line 15\."):
        bot.undo()
    assert files_in(shop) == before


def test_undo_steps_back_over_turns_that_changed_nothing(shop):
    bot = Coder(shop)
    for script in ("echo a > a", "echo b > b", "true"):
        bot.turn(script)
    assert "turn 2" in bot.undo()
    assert "turn 1" in bot.undo()
    assert "turn 1" in bot.redo()


def test_commits_stay(shop):
    bot = Coder(shop, worktree=True)
    bot.turn("echo 41 >> cart.txt; git commit -qam more")
    commit = sh(bot.folder, "git rev-parse HEAD")
    assert "Commits stay" in bot.undo()
    assert sh(bot.folder, "git rev-parse HEAD") == commit
    assert bot.counts() == {}


def test_what_the_turn_staged_is_not_left_for_the_next_commit(shop):
    sh(shop, "echo mine > staged.txt; git add staged.txt")
    bot = Coder(shop)
    bot.turn("git mv cart.txt basket.txt")
    bot.undo()
    assert sh(shop, "git status --porcelain") == "A  staged.txt"


def test_a_private_file_stays_private(shop):
    (shop / "cart.txt").chmod(0o600)
    bot = Coder(shop)
    bot.turn("echo 41 >> cart.txt")
    bot.undo()
    assert (shop / "cart.txt").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("turn", "later"),
    [
        ("git rm -q cart.txt", "echo cart.txt >> .git/info/exclude; echo precious > cart.txt"),
        ("git rm -q cart.txt", "echo '*.log' >> .git/info/exclude; mkdir cart.txt; echo precious > cart.txt/a.log"),
        (f"truncate -s {LARGEST_FILE + 1} huge", "true"),
    ],
)
def test_what_has_no_copy_is_never_replaced(shop, turn, later):
    bot = Coder(shop)
    bot.turn(turn)
    sh(shop, later)
    before = files_in(shop)
    with pytest.raises(CoalitionError, match="no copy"):
        bot.undo()
    assert files_in(shop) == before


@pytest.mark.parametrize("script", ["git add -f .env; git commit -qm oops", "mv .env example"])
def test_a_file_that_was_ignored_is_never_deleted(shop, script):
    sh(shop, "echo .env > .gitignore; echo precious > .env")
    bot = Coder(shop)
    bot.turn(f"{script}; echo 41 >> cart.txt; cp -p cart.txt copy; touch -d 2020-01-01 copy")
    assert "may be the only copy" in bot.undo()
    assert sh(shop, "cat .env example copy 2> /dev/null || true") == "precious"


def test_a_deleted_private_file_and_folder_come_back_private(shop):
    sh(shop, "umask 077; mkdir keys; echo x > keys/id")
    bot = Coder(shop)
    bot.turn("rm -r keys")
    bot.undo()
    assert [(shop / name).stat().st_mode & 0o777 for name in ("keys", "keys/id")] == [0o700, 0o600]


def test_on_another_branch_it_is_refused(shop):
    bot = Coder(shop)
    bot.turn("git switch -qc feature; echo 41 >> cart.txt; git commit -qam more")
    sh(shop, "git switch -q main")
    with pytest.raises(CoalitionError, match="ended on feature"):
        bot.undo()
