"""Running git on an agent's folder. No setting or hook of the repository starts a program."""

import subprocess
from contextlib import suppress
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line

_NO_PROGRAMS = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]


def git(folder: Path, *arguments: str) -> bytes:
    command = ["git", "-C", str(folder), *_NO_PROGRAMS, *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise CoalitionError("no_command", f"git cannot be run: {error.strerror}.") from None
    if done.returncode:
        raise CoalitionError("conflict", f"git: {one_line(done.stderr.decode(errors='replace'), 400)}")
    return done.stdout


def _text(folder: Path, *arguments: str) -> str:
    return git(folder, *arguments).decode(errors="surrogateescape").strip()


def top_of(folder: Path) -> Path:
    """The top of the folder's checkout. Outside git, the folder itself."""
    with suppress(CoalitionError):
        return Path(_text(folder, "rev-parse", "--show-toplevel"))
    return folder


def main_checkout(folder: Path) -> Path:
    """As `top_of`, but for a worktree the checkout that it was made from."""
    with suppress(CoalitionError):
        common = Path(_text(folder, "rev-parse", "--path-format=absolute", "--git-common-dir"))
        if common.name == ".git":
            return common.parent
    return top_of(folder)


def own_worktree(folder: Path, agent: str) -> tuple[Path, str]:
    """The agent's place in its worktree, and its branch. Both are made if they are not there, and never removed.

    The worktree lies beside the repository, where its user finds it and no search of the project does.
    """
    try:
        top = Path(_text(folder, "rev-parse", "--show-toplevel"))
        _text(folder, "rev-parse", "--verify", "HEAD")
    except CoalitionError as error:
        raise CoalitionError(error.code, f"--worktree needs a git repository with a commit. {error.message}") from None
    worktree = top.with_name(f"{top.name}.worktrees") / agent
    branch = f"coalition/{agent}"
    if not (worktree / ".git").exists():
        has_branch = _text(top, "branch", "--list", branch)
        was_deleted = f"worktree {worktree}" in _text(top, "worktree", "list", "--porcelain").split("\n")
        where = [str(worktree), branch] if has_branch else ["-b", branch, str(worktree)]
        git(top, "worktree", "add", *(["--force"] if was_deleted else []), *where)
    place = worktree / folder.resolve().relative_to(top)
    place.mkdir(parents=True, exist_ok=True)
    return place, _text(worktree, "branch", "--show-current") or branch
