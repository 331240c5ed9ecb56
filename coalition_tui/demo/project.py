"""The scratch project that the example agents work on."""

import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coalition_tui.review.work import store_of
from coalition_tui.review.workbench import Workbench
from coalition_tui.review.worktrees import AgentWorktree
from coalition_tui.workspace.git import Git
from coalition_tui.workspace.repository import Repository

CART = "cart.py"
BUG = "sum(prices) - percent"
FIX = "sum(prices) * (100 - percent) // 100"
NEVER_NEGATIVE = f"max(0, {FIX})"
TESTS = ["test_cart.py"]
SLOW_TESTS = ["test_cart.py", "--all"]

# So that a landing needs nothing of the person's own git set-up.
_GIT_SETTINGS = {
    "user.name": "Coalition demo",
    "user.email": "demo@example.org",
    "commit.gpgsign": "false",
    "core.hooksPath": ".git/hooks",
}
_FILES = {
    CART: f'''def total(prices, percent):
    """In cents, after the discount."""
    return {BUG}
''',
    "test_cart.py": """import sys
import time

from cart import total

for percent in range(0, 100, 3) if "--all" in sys.argv else [0, 10]:
    time.sleep(0.9)
    found = total([1500, 500], percent)
    print(f"{percent}% off 2000 is {found}", flush=True)
    assert found == 2000 - 20 * percent, f"expected {2000 - 20 * percent}"
print("passed")
""",
}


def _make_repository(folder: Path) -> Repository:
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    git = Git(folder)
    git.run("init", "--quiet", "--template=", "--initial-branch=main")
    for name, value in _GIT_SETTINGS.items():
        git.run("config", name, value)
    git.run("add", "--force", ".")
    git.run("commit", "--quiet", "--message", "Add the cart")
    return Repository.at(folder)


@contextmanager
def scratch_repository(bench: Workbench, room: str, writer: str) -> Iterator[Path]:
    """The room's project for a while. It gives the writer's worktree, and leaves nothing behind."""
    with tempfile.TemporaryDirectory(prefix="coalition-demo-") as scratch:
        repository = _make_repository(Path(scratch, "shop"))
        try:
            bench.projects.set_room(repository, room)
            bench.projects.set_commands(repository, None, shlex.join([sys.executable, "-B", *TESTS]))
            worktree = AgentWorktree(bench, repository, writer)
            worktree.prepare(None)
            yield worktree.place
        finally:
            bench.projects.forget(repository)
            shutil.rmtree(store_of(bench.home, repository).folder, ignore_errors=True)
            for journal in bench.journals():
                if journal.author.repository == repository.key:
                    journal.forget()
