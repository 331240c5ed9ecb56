"""Getting an agent's worktree ready, so that the project's tests run in it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line, plural, some_of
from coalition_tui.review.commands import how_it_ended, run_command
from coalition_tui.review.projects import SUGGESTIONS_FILE, suggested_commands
from coalition_tui.review.work import store_of
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace import worktrees
from coalition_tui.workspace.filling import copy_included, fill_submodules, included_in, take_included_as_they_are
from coalition_tui.workspace.git import NO_HOOKS, Git
from coalition_tui.workspace.pending import dirty_submodules, pending_tree, scratch_git
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.worktrees import Base

_UNFINISHED = "coalition-unfinished"
"""In git's folder for the worktree, until its set-up has passed."""


def set_up(bench: Workbench, source: Repository, checkout: Repository, *, is_lasting: bool = True) -> None:
    """Give a checkout the person's included files and submodules, and run the project's set-up in it."""
    if copied := copy_included(source, checkout):
        bench.say(f"Copied {some_of(copied)}.")
    fill_submodules(source.top, checkout, bench.say)
    if command := bench.projects.of(source).commands.setup:
        bench.say(f"$ {command}")
        if status := run_command(bench, command, checkout.top, may_leave=is_lasting):
            raise CoalitionError("conflict", f"The set-up `{one_line(command, 200)}` {how_it_ended(status)}.")


@dataclass
class AgentWorktree:
    """One agent's worktree, while the agent starts."""

    bench: Workbench
    source: Repository
    """The person's own checkout."""
    name: str
    remarks: list[str] = field(default_factory=list)
    """What the person is told about the code that it is on."""
    new_branch: str = ""
    """Set if this start has made the worktree."""

    @property
    def place(self) -> Path:
        return worktrees.place_of(self.source, self.name)

    def resume(self, agent: str) -> None:
        """It must be there. One that the person has removed is not made again unasked."""
        worktree = worktrees.worktree_at(self.source, self.place)
        if worktree is None:
            way_on = f"For a new one: coalition start {agent} --worktree. To drop it: coalition end {agent} --forget"
            raise CoalitionError("not_found", f"Its worktree {self.place} was removed. {way_on}")
        if Base.of(worktree) is None:
            Base.named(self.source, None).give_to(worktree)

    def prepare(self, branch: str | None) -> None:
        """Make it, or take over the one that is there. `branch` is its base, or else what the person is on."""
        base = Base.named(self.source, branch)
        worktree = worktrees.worktree_at(self.source, self.place)
        try:
            if worktree is None:
                worktree = self._add(base)
                if branch is None:
                    self._remark_on_uncommitted_work()
            else:
                self._take_over(worktree, base)
            if (worktree.git_dir / _UNFINISHED).exists():
                set_up(self.bench, self.source, worktree)
                (worktree.git_dir / _UNFINISHED).unlink()
                take_included_as_they_are(worktree)
                self._remark_on_the_set_up(worktree)
        except BaseException as error:
            what_is_left = " The worktree is removed again." if self.new_branch else ""
            self.discard()
            if isinstance(error, CoalitionError):
                raise CoalitionError(error.code, f"{error.message} Nothing was started.{what_is_left}") from None
            raise

    def discard(self) -> None:
        """After a start that has failed."""
        if self.new_branch:
            worktrees.remove_worktree(self.source, self.place, self.new_branch)
            self.new_branch = ""

    def _add(self, base: Base) -> Repository:
        usual = f"coalition/{self.name}"
        worktrees.drop_remains(self.source, self.place, usual, base)
        self.new_branch = worktrees.free_branch(self.source, self.name)
        worktree = worktrees.add_worktree(self.source, self.place, base.first_commit, self.new_branch)
        (worktree.git_dir / _UNFINISHED).touch()
        base.give_to(worktree)
        self.remarks.append(f"It begins from {base.name}.")
        if self.source.commit(f"refs/heads/{usual}") and self.new_branch != usual:
            self.remarks.append(f"The branch {usual} is left as it is.")
        return worktree

    def _take_over(self, worktree: Repository, base: Base) -> None:
        earlier = Base.of(worktree) or base
        if not holds_work(self.bench, worktree, earlier):
            if worktree.commit() != base.first_commit:
                (worktree.git_dir / _UNFINISHED).touch()
                Git(worktree.top, NO_HOOKS).run("reset", "--quiet", "--keep", base.first_commit)
            base.give_to(worktree)
            self.remarks.append(f"It begins from {base.name}.")
            return
        if earlier.ref and not worktree.commit(earlier.ref):  # It was renamed or deleted.
            earlier = replace(earlier, ref=base.ref)
        if earlier.ref != base.ref:
            raise CoalitionError(
                "conflict",
                f"{self.place} has work that is not landed, and began from {earlier.name}, not {base.name}. "
                f"Go on with that work with --base {earlier.name}, or give the agent another id.",
            )
        earlier.give_to(worktree)
        _, behind = worktree.ahead_and_behind("HEAD", base.first_commit)
        self.remarks.append(f"It goes on with the work that is there, {plural(behind, 'commit')} behind {base.name}.")

    def _remark_on_uncommitted_work(self) -> None:
        if is_dirty(self.bench, self.source):
            self.remarks.append("Your uncommitted changes are not in it.")

    def _remark_on_the_set_up(self, worktree: Repository) -> None:
        accepted = self.bench.projects.of(self.source).commands
        with suppress(CoalitionError):  # `coalition project` says what is wrong with the file.
            if not accepted.setup and suggested_commands(self.source, accepted).setup:
                self.remarks.append(f"{SUGGESTIONS_FILE} suggests a set-up, which has not run. See: coalition project")
        if is_dirty(self.bench, worktree):
            self.remarks.append("The set-up has left files that git does not ignore, so they count as its work.")


def is_dirty(bench: Workbench, checkout: Repository) -> bool:
    store = store_of(bench.home, checkout)
    pending = pending_tree(checkout, scratch_git(checkout, store), included_in(checkout))
    return pending != checkout.git.text("rev-parse", "HEAD^{tree}") or bool(dirty_submodules(checkout, store))


def holds_work(bench: Workbench, worktree: Repository, base: Base) -> bool:
    """Whether it has commits or changes that its base lacks."""
    ahead, _ = worktree.ahead_and_behind("HEAD", base.tip(worktree))
    return ahead > 0 or is_dirty(bench, worktree)
