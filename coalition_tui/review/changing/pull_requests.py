"""Pushing an agent's branch, and opening a pull request through `gh`."""

import shlex
import shutil
from dataclasses import replace

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.review.commands import run_command
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.repository import Repository, short_name


def remote_for(repository: Repository, base: str) -> tuple[str, str]:
    """The remote, and its name for the base. It raises if no pull request could be opened."""
    if not shutil.which("gh"):
        raise CoalitionError(
            "no_command", "A pull request needs the `gh` program. Install it, and run `gh auth login`."
        )
    if base.startswith("refs/remotes/"):
        remote, _, name = short_name(base).partition("/")
        return remote, name
    remotes = repository.git.text("remote").split()
    its_own = repository.git.text("for-each-ref", "--format=%(upstream:remotename)", base)
    for remote in (its_own, "origin", *remotes[: len(remotes) == 1]):
        if remote in remotes:
            return remote, short_name(base)
    raise CoalitionError("not_found", f"There is no remote to push to. Give {short_name(base)} an upstream.")


def require_a_pushed_base(repository: Repository, base: str, fork: str) -> None:
    """Or the push would publish commits of the person's own."""
    remote, name = remote_for(repository, base)
    if repository.refs(f"refs/remotes/{remote}"):
        own = repository.git.text("rev-list", "--count", fork, "--not", f"--remotes={remote}")
        if int(own):
            problem = f"It builds on {plural(int(own), 'commit')} of yours that {remote} lacks."
            raise CoalitionError("conflict", f"{problem} Push {name} first.")


def push_and_open(bench: Workbench, worktree: Repository, base: str, message: str) -> str:
    """Returns the pull request's address. If the branch has one already, the push has added to that."""
    remote, base_name = remote_for(worktree, base)
    branch = worktree.branch()
    ref = f"refs/heads/{branch}"
    hooks = f"core.hooksPath={worktree.hooks_of_the_person}"
    has_pushed, said = _run(bench, worktree, ["git", "-c", hooks, "push", "--set-upstream", remote, f"{ref}:{ref}"])
    if not has_pushed:
        raise CoalitionError(
            "conflict", f"It is committed on {branch}, but the push has failed: {one_line(said[-400:])}"
        )
    title, _, body = message.partition("\n")
    options = ["--base", base_name, "--head", branch, "--title", title, "--body", body.strip()]
    has_opened, said = _run(bench, worktree, ["gh", "pr", "create", *options])
    if not (has_opened or "already exists" in said):
        raise CoalitionError(
            "conflict", f"{branch} is pushed, but `gh` has opened no pull request: {one_line(said[-400:])}"
        )
    return one_line(said.strip().rpartition("\n")[2], 300)


def _run(bench: Workbench, worktree: Repository, command: list[str]) -> tuple[bool, str]:
    said: list[str] = []
    status = run_command(replace(bench, say=said.append), shlex.join(command), worktree.top, may_leave=True)
    return status == 0, "\n".join(said)
