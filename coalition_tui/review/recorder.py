"""Recording an agent's turns, for its runner. Each method waits for git, and is called off the event loop."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from coalition_tui.local.home import Home
from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review import keeping
from coalition_tui.review.journal import Author, Baseline, Journal, Progress, Turn
from coalition_tui.review.summaries import Summary, summarise
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import ChangedFile, changes_between, tree_to_go_back_to, without_ignore_effects
from coalition_tui.workspace.repository import top_of


class Recorded(NamedTuple):
    """What a turn has changed."""

    number: int
    top: Path
    files: list[ChangedFile]
    is_shared: bool


class TurnRecorder:
    """Takes a snapshot before and after each turn, and writes the journal."""

    def __init__(self, home: Home, author: Author) -> None:
        self.journal = Journal.of(home, author)
        self._home = home
        self._work: AgentWork | None = None

    def _agent_work(self) -> AgentWork:
        """An agent can make its folder a repository, or remove one."""
        if self._work is None or not self._work.repository.git_dir.exists():
            self._introduce()
            self._work = AgentWork(self._home, self.journal)
        return self._work

    def _introduce(self) -> None:
        journal = self.journal
        journal.author = journal.author.replace(top=str(top_of(Path(journal.author.folder))))
        earlier = journal.read(Author)
        if earlier and earlier.top != journal.author.top:  # Those turns were in another repository.
            journal.drop_turns(journal.turns())
            journal.erase(Summary)
            journal.write(Progress(turns=journal.progress.turns))
        journal.write(journal.author)

    def open(self) -> None:
        """The first snapshot reads every file, so it is taken before a turn has to wait for it."""
        with self.journal.locked():
            self._agent_work().snapshotter.take()
            self._close_cut_off_turn()

    def _close_cut_off_turn(self) -> None:
        if cut_off := self.journal.open_turn:
            close_turn(self._agent_work(), cut_off.replace(was_cut_off=True))

    def begin_turn(self, turn_id: str) -> None:
        with self.journal.locked():
            work = self._agent_work()
            self._close_cut_off_turn()
            before = work.snapshotter.take()
            progress = self.journal.progress
            number = progress.turns + 1
            baseline = None if work.base else work.baseline_at(before.tree)
            commit = work.repository.commit()
            turn = Turn(number=number, id=turn_id, began=clock.now(), before=before, first_commit=commit)
            self.journal.write_turn(turn.replace(first_branch=work.repository.branch(), shared_with=work.neighbours()))
            self.journal.write(Progress(turns=number, baseline=baseline))

    def drop_turn(self) -> None:
        """It was given up before the agent had its prompt."""
        with self.journal.locked():
            if turn := self.journal.open_turn:
                self.journal.drop_turns([turn])
                self.journal.write(self.journal.progress.replace(turns=turn.number - 1))

    def end_turn(self, orders: Sequence[int]) -> Recorded:
        with self.journal.locked():
            turn = self.journal.open_turn
            if turn is None:
                raise CoalitionError("not_found", "It has no snapshot from before the turn.")
            return close_turn(self._agent_work(), turn.replace(orders=list(orders)))

    def catch_up(self) -> None:
        """What no turn has to wait for."""
        with suppress(CoalitionError, OSError):
            summarise(AgentWork(self._home, self.journal))
        with suppress(CoalitionError, OSError):
            keeping.tidy_if_due(self._home)


def close_turn(work: AgentWork, turn: Turn) -> Recorded:
    """Call it while the journal is locked."""
    git = work.store.git
    after = work.snapshotter.take()
    before = replace(turn.before, tree=without_ignore_effects(git, work.repository.top, turn.before, after))
    files = changes_between(work.store, before, after)
    commit = work.repository.commit()
    if baseline := work.journal.progress.baseline:
        tree = work.with_others_changes(baseline.tree, turn.before.tree, before.tree)
        work.keep_baseline(Baseline(tree=tree, seen=after.tree, commit=commit))
    shared_with = sorted({*turn.shared_with, *work.neighbours()})
    ended = turn.replace(ended=clock.now(), before=before, after=after, last_commit=commit)
    undone_tree = tree_to_go_back_to(git, work.repository.top, before, after, files)
    ended = ended.replace(last_branch=work.repository.branch(), undone_tree=undone_tree)
    work.journal.write_turn(ended.replace(files=len(files), shared_with=shared_with))
    return Recorded(turn.number, work.repository.top, files, is_shared=bool(shared_with) or work.base is None)
