"""Keeping the snapshots within their bounds."""

import shutil
import time
from collections import defaultdict
from pathlib import Path

from coalition_tui.local import local_runners
from coalition_tui.local.home import Home, exclusively
from coalition_tui.protocol import clock, limits
from coalition_tui.review.journal import Journal, Turn
from coalition_tui.review.records import Comments, Looked, Markers
from coalition_tui.review.work import store_of
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.snapshots import present_trees
from coalition_tui.workspace.store import Store

KEPT_DAYS = 14
KEPT_TURNS = 200
"""Of each agent."""
KEPT_BYTES = 1024 * limits.MIB
"""Of each repository, beyond one copy of its present files."""

_KEPT_SECONDS = KEPT_DAYS * 24 * 3600
_PAUSE_SECONDS = 600


def tidy_if_due(home: Home) -> None:
    stamp = home.work / "tidied"
    if not stamp.exists():
        stamp.touch()
    elif stamp.stat().st_mtime < time.time() - _PAUSE_SECONDS:
        stamp.touch()
        tidy(home)


def tidy(home: Home, most_bytes: int = KEPT_BYTES) -> None:
    """Drop the turns that are beyond the bounds, and then all that no journal needs."""
    with exclusively(home.work / "tidying"):
        stores = list(home.work.glob("snapshots/[!.]*"))
        journals: defaultdict[Path, list[Journal]] = defaultdict(list)
        for journal in Journal.all_of(home):
            if repository := Repository.find(Path(journal.author.folder)):
                journals[store_of(home, repository).folder].append(journal)
        for folder in stores:
            if journals[folder]:
                _tidy_store(home, Store(folder), journals[folder], most_bytes)
            else:
                shutil.rmtree(folder, ignore_errors=True)


def _trees_of(turn: Turn) -> list[str]:
    return [snapshot.tree for snapshot in (turn.before, turn.after) if snapshot]


def _tidy_store(home: Home, store: Store, journals: list[Journal], most_bytes: int) -> None:
    present = present_trees(store, _KEPT_SECONDS)
    oldest = clock.later(clock.now(), -_KEPT_SECONDS)
    turns = []
    dropped = []
    for journal in journals:
        for age, turn in enumerate(reversed(journal.turns())):
            if turn.after is None:
                present += _trees_of(turn)
            elif age < KEPT_TURNS and turn.ended > oldest:
                turns.append((turn, journal))
            else:
                dropped.append((turn, journal))
        if baseline := journal.progress.baseline:
            present += [baseline.tree, baseline.seen]
        if looked := journal.read(Looked):
            present += filter(None, [looked.snapshot, looked.earlier])
        if markers := journal.read(Markers):
            present.append(markers.snapshot)
        present += [comment.snapshot for comment in (journal.read(Comments) or Comments()).comments]

    turns.sort(key=lambda pair: pair[0].ended)
    while turns and store.bytes_beyond([tree for turn, _ in turns for tree in _trees_of(turn)], present) > most_bytes:
        older_quarter = max(1, len(turns) // 4)
        dropped += turns[:older_quarter]
        turns = turns[older_quarter:]
    for turn, journal in dropped:
        journal.drop_turns([turn])

    store.drop_old_scratch()
    if dropped or store.is_untidy(most_bytes):
        kept = [*present, *(tree for turn, _ in turns for tree in _trees_of(turn))]
        store.keep_only(kept, at_once=not local_runners.runners(home))
