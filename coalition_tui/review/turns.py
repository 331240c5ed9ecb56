"""Opening and closing a turn in the journal."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review.journal import Baseline, Turn
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import ChangedFile, changes_between, tree_to_go_back_to, without_ignore_effects


class Recorded(NamedTuple):
    """What a turn has changed."""

    number: int
    top: Path
    files: list[ChangedFile]
    is_shared: bool


def open_turn(work: AgentWork, turn_id: str) -> Turn:
    """Call it while the journal is locked."""
    before = work.snapshotter.take()
    progress = work.journal.progress
    baseline = None if work.base else work.baseline_at(before.tree)
    turn = Turn(
        number=progress.turns + 1,
        id=turn_id,
        began=clock.now(),
        before=before,
        first_commit=work.repository.commit(),
        first_branch=work.repository.branch(),
        shared_with=work.neighbours(),
    )
    work.journal.write_turn(turn)
    work.journal.write(progress.replace(turns=turn.number, baseline=baseline))
    return turn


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


def require_rest(work: AgentWork, deed: str) -> None:
    """Call it while the journal is locked. A turn whose runner is gone is closed now."""
    if work.is_working:
        raise CoalitionError("conflict", f"{work.agent} is still working. Let it finish or stop it, then {deed}.")
    if cut_off := work.journal.open_turn:
        close_turn(work, cut_off.replace(was_cut_off=True))
