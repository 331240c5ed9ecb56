"""The checkout in which a landing is put together, checked and committed, before the base moves."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.review.commands import run_command
from coalition_tui.review.work import AgentWork
from coalition_tui.review.workbench import Workbench
from coalition_tui.review.worktrees import set_up
from coalition_tui.workspace import worktrees
from coalition_tui.workspace.committing import writing_git
from coalition_tui.workspace.filling import fill_submodules
from coalition_tui.workspace.repository import Repository

_NAME = ".landing"
"""No agent's id begins with a dot."""


class Trial:
    """A worktree on no branch. Nothing that happens in it changes the repository's branches."""

    def __init__(self, bench: Workbench, work: AgentWork, source: Repository, checkout: Repository) -> None:
        self.checkout = checkout
        self._bench = bench
        self._work = work
        self._source = source
        self._git = writing_git(checkout)
        self._hooks = source.hooks_of_the_person

    @property
    def has_hooks(self) -> bool:
        return any(hook.suffix != ".sample" for hook in self._hooks.glob("*"))

    def show(self, tree: str, on: str) -> None:
        """Have that tree as its files and its index, with that commit as its last."""
        self._git.run("update-ref", "--no-deref", "HEAD", on)
        self._git.run("read-tree", "--reset", "-u", tree)

    def set_up(self) -> None:
        fill_submodules(self._work.repository.top, self.checkout, lambda text: None)
        set_up(self._bench, self._source, self.checkout, is_lasting=False)

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        """With the person's identity, hooks and signing. A hook may change the tree."""
        first, *others = parents
        self.show(tree, first)
        if others:
            (self.checkout.git_dir / "MERGE_HEAD").write_text("".join(f"{parent}\n" for parent in others))
            (self.checkout.git_dir / "MERGE_MODE").write_text("no-ff")
        text = self.checkout.git_dir / "coalition-message"
        text.write_text(message, errors="replace")
        options = ["--quiet", "--cleanup=whitespace", "--file", str(text)]
        command = shlex.join(["git", "-c", f"core.hooksPath={self._hooks}", "commit", *options])
        said: list[str] = []

        def say(lines: str) -> None:
            said.append(lines)
            self._bench.say(lines)

        if run_command(replace(self._bench, say=say), command, self.checkout.top, may_leave=True):
            why = one_line("\n".join(said)[-300:]) or "a hook has refused it"
            raise CoalitionError("conflict", f"git has not made the commit: {why}")
        return self.checkout.commit()


@contextmanager
def trial_for(bench: Workbench, work: AgentWork, commit: str) -> Iterator[Trial]:
    """Call it while no other landing of the repository runs."""
    source = Repository.find(Path(bench.projects.of(work.repository).folder)) or work.repository
    place = worktrees.place_of(source, _NAME)
    worktrees.remove_worktree(source, place, None)  # A killed landing leaves it.
    try:
        yield Trial(bench, work, source, worktrees.add_worktree(source, place, commit, None))
    finally:
        with suppress(CoalitionError):
            worktrees.remove_worktree(source, place, None)
