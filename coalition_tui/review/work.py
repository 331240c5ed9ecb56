"""One agent's work: its folder, its snapshots and its journal."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from coalition_tui.local import local_runners
from coalition_tui.local.home import Home
from coalition_tui.local.saved_text import saved_at
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review.journal import Baseline, Journal, Turn
from coalition_tui.review.projects import project_repository
from coalition_tui.workspace.changes import differences, with_entries
from coalition_tui.workspace.filling import included_in
from coalition_tui.workspace.git import Git
from coalition_tui.workspace.merging import merge_trees, with_our_side
from coalition_tui.workspace.pending import dirty_submodules, pending_tree, scratch_git
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.snapshots import Snapshot, Snapshotter
from coalition_tui.workspace.store import Store
from coalition_tui.workspace.worktrees import Base

WhichTurn = int | Literal["last"] | None

WITHOUT_GIT = "Without git there are no changes to show, undo, check or land."


def store_of(home: Home, repository: Repository) -> Store:
    return Store(home.work / "snapshots" / repository.key)


class AgentWork:
    """An agent that works in a git repository. Making one raises, and says why, for any other."""

    def __init__(self, home: Home, journal: Journal) -> None:
        self.home = home
        self.journal = journal
        self.agent = journal.author.agent
        folder = Path(journal.author.folder)
        if not folder.is_dir():
            raise CoalitionError("not_found", f"{self.agent}'s folder is gone: {folder}")
        try:
            self.repository = project_repository(folder)
        except CoalitionError as error:
            raise CoalitionError(error.code, f"{error.message} {WITHOUT_GIT}") from None
        self.store = store_of(home, self.repository)
        hidden = [home.data_dir.resolve(), home.config_dir.resolve()]
        self.snapshotter = Snapshotter(self.repository, self.store, hidden)

    @property
    def base(self) -> Base | None:
        """None for an agent that has no worktree, and works in the person's own folder."""
        return Base.of(self.repository)

    @cached_property
    def scratch(self) -> Git:
        return scratch_git(self.repository, self.store)

    def pending_tree(self, present: Snapshot) -> str:
        """What a commit of all its work would hold. `present` is a snapshot that has just been taken."""
        index = saved_at(self.repository.git_dir / "index")
        question = (self.repository.top, present.tree, present.submodules, index)

        def find() -> bytes:
            return pending_tree(self.repository, self.scratch, included_in(self.repository)).encode()

        return self.store.remembered(question, find).decode()

    def fork_point(self, base: Base) -> str:
        """The last commit that its worktree shares with its base."""
        shared = self.repository.git.text("merge-base", "HEAD", base.tip(self.repository), allowed=(0, 1))
        return shared or base.first_commit

    # Who is at work

    def _running_journals(self) -> list[Journal]:
        running = {(one.host, one.room, one.agent) for one in local_runners.runners(self.home)}
        journals = Journal.all_of(self.home)
        return [one for one in journals if (one.author.host, one.author.room, one.author.agent) in running]

    @property
    def is_working(self) -> bool:
        is_running = any(journal.folder == self.journal.folder for journal in self._running_journals())
        return is_running and self.journal.open_turn is not None

    def colleagues(self) -> list[Journal]:
        """The other agents of its host that have worked in its repository, whether or not they run."""
        others = [
            one for one in Journal.all_of(self.home, self.journal.author.host) if one.folder != self.journal.folder
        ]
        return [other for other in others if other.author.repository == self.repository.key]

    def neighbours(self) -> list[str]:
        """The other agents that run in the same checkout."""
        others = [journal for journal in self._running_journals() if journal.folder != self.journal.folder]
        return sorted({other.author.agent for other in others if other.author.top == str(self.repository.top)})

    def turn(self, which: int | Literal["last"]) -> Turn:
        count = self.journal.progress.turns
        number = count if which == "last" else which
        if turn := self.journal.turn(number):
            return turn
        if 1 <= number <= count:
            raise CoalitionError("not_found", f"The snapshots of {self.agent}'s turn {number} are no longer kept.")
        if count:
            raise CoalitionError("not_found", f"{self.agent} has no turn {number}. Its turns are 1 to {count}.")
        raise CoalitionError("not_found", f"{self.agent} has had no turn yet.")

    # In the person's own folder, all that changes between the agent's turns is someone else's work

    def baseline_at(self, present: str) -> Baseline:
        """The journal's baseline, with what has been changed or committed since it was written."""
        commit = self.repository.commit()
        earlier = self.journal.progress.baseline
        if earlier is None:
            return Baseline(tree=present, seen=present, commit=commit)
        tree = self.with_others_changes(earlier.tree, earlier.seen, present)
        if commit != earlier.commit and tree != present:
            tree = self._with_what_is_committed(tree, present)
        return Baseline(tree=tree, seen=present, commit=commit)

    def with_others_changes(self, tree: str, before: str, after: str) -> str:
        """Where they have changed the agent's own lines, the two cannot be told apart, and all counts as its work."""
        return with_our_side(self.store.git, merge_trees(self.store.git, before, tree, after), tree)

    def _with_what_is_committed(self, tree: str, present: str) -> str:
        commit = self.repository.commit()
        if not commit:
            return tree
        pending = pending_tree(self.repository, self.scratch)
        uncommitted = {one.path for one in differences(self.scratch, commit, pending)}
        inner = tuple(path + b"/" for path in dirty_submodules(self.repository, self.store))
        changes = differences(self.store.git, tree, present)
        landed = [(one.path, one.new) for one in changes if not (one.path in uncommitted or one.path.startswith(inner))]
        return with_entries(self.store.git, tree, landed)

    def keep_baseline(self, baseline: Baseline) -> None:
        self.journal.write(self.journal.progress.replace(baseline=baseline))
