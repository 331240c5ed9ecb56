"""Taking back one turn's changes, and bringing them back."""

from contextlib import suppress

from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import some_of
from coalition_tui.review.changing.setting_aside import bring_back, set_aside_in
from coalition_tui.review.journal import Turn
from coalition_tui.review.reading import looking
from coalition_tui.review.reading.summaries import summarise
from coalition_tui.review.turns import require_rest
from coalition_tui.review.work import AgentWork, WhichTurn
from coalition_tui.workspace.changes import differences
from coalition_tui.workspace.git import GitError, readable
from coalition_tui.workspace.merging import merge_trees, places_of
from coalition_tui.workspace.restoring import restore, unstage


def undo(work: AgentWork, which: WhichTurn) -> str:
    """Unless one is named, its last turn that changed something and is not undone. Returns what was done."""
    with work.journal.locked():
        require_rest(work, "undo")
        candidates = [turn for turn in work.journal.turns() if turn.files and not (turn.undone_at or turn.is_set_aside)]
        turn = _chosen(work, which, candidates, "has no turn with changes to undo")
        if turn.undone_at:
            raise CoalitionError("conflict", f"{work.agent}'s turn {turn.number} is undone already.")
        assert turn.after is not None
        paths = _apply(work, turn, turn.after.tree, turn.undone_tree, "undone")
        work.journal.write_turn(turn.replace(undone_at=clock.now()))
        what_stays = _what_stays(work, turn)
        work.journal.leave_notice(
            f"Your operator used undo: the changes of your turn {turn.number}{_about(turn)} are undone. "
            f"These files have changed back, so read them again before you edit: {some_of(paths, 40)}. {what_stays}"
        )
    summarise(work)
    sentences = [f"Undid {work.agent}'s turn {turn.number}, in {some_of(paths)}.", what_stays]
    if turn.shared_with or work.base is None:
        sentences.append("Its folder is shared, so that includes whatever others changed during the turn.")
    return " ".join(filter(None, [*sentences, "Redo brings it back."]))


def _what_stays(work: AgentWork, turn: Turn) -> str:
    assert turn.after is not None
    sentences = []
    if turn.first_branch != turn.last_branch:
        branches = f"from {turn.first_branch or 'no branch'} to {turn.last_branch or 'no branch'}"
        sentences.append(f"The turn switched {branches}, and the folder is not switched back.")
    if turn.first_commit != turn.last_commit:
        sentences.append("Commits stay as they are, so this is an uncommitted change.")
    if inner := [path for path, commit in turn.after.submodules.items() if commit != turn.before.submodules.get(path)]:
        sentences.append(f"The repository in {some_of(inner)} stays, with its commits.")
    if older := [readable(one.path) for one in differences(work.store.git, turn.before.tree, turn.undone_tree)]:
        sentences.append(f"What is older than the turn may be the only copy, and stays: {some_of(older)}.")
    return " ".join(sentences)


def redo(work: AgentWork, which: WhichTurn) -> str:
    """Unless one is named, the turn that was undone last, or else the work that was set aside since."""
    set_aside = set_aside_in(work.journal, None)
    if which is None and set_aside and all(turn.undone_at < set_aside.at for turn in work.journal.turns()):
        return bring_back(work, set_aside.task)
    with work.journal.locked():
        require_rest(work, "redo")
        undone = sorted((turn for turn in work.journal.turns() if turn.undone_at), key=lambda turn: turn.undone_at)
        turn = _chosen(work, which, undone, "has no undone turn")
        if not turn.undone_at:
            raise CoalitionError("conflict", f"{work.agent}'s turn {turn.number} is not undone.")
        assert turn.after is not None
        paths = _apply(work, turn, turn.undone_tree, turn.after.tree, "redone")
        work.journal.write_turn(turn.replace(undone_at=""))
        work.journal.leave_notice(
            f"Your operator used redo: the changes of your turn {turn.number}{_about(turn)}, which had been undone, "
            f"are back in these files: {some_of(paths, 40)}."
        )
    summarise(work)
    return f"Brought back {work.agent}'s turn {turn.number}, in {some_of(paths)}."


def _chosen(work: AgentWork, which: WhichTurn, candidates: list[Turn], otherwise: str) -> Turn:
    if which is not None:
        return work.turn(which)
    if not candidates:
        raise CoalitionError("not_found", f"{work.agent} {otherwise}.")
    return candidates[-1]


def _about(turn: Turn) -> str:
    if turn.orders:
        return f" (for message {turn.orders[0]})"
    return ""


def _apply(work: AgentWork, turn: Turn, old: str, new: str, done: str) -> list[str]:
    """Make the change from `old` to `new` in the folder as it is now. Returns the paths that this changed."""
    name = f"{work.agent}'s turn {turn.number}"
    if old == new:
        raise CoalitionError(
            "conflict", f"{name} has changed no file that can be taken back. {_what_stays(work, turn)}"
        )
    _require_its_branch(work, turn)
    with work.snapshotter.held_still() as present:
        merge = merge_trees(work.store.git, old, present.tree, new)
        try:
            if merge.conflicts:
                places = places_of(merge.conflicts)
                raise CoalitionError("conflict", f"Later work has changed the same place: {places}.")
            if merge.tree == present.tree:
                raise CoalitionError("conflict", "The files are already as that would make them.")
            baseline = None if work.base else work.baseline_at(present.tree)
            restored = restore(work.snapshotter, present.tree, merge.tree)
        except CoalitionError as error:
            raise CoalitionError("conflict", f"{name} cannot be {done}. {error.message} Nothing was changed.") from None
    looking.follow_own_change(work, present.tree, merge.tree)
    if baseline:
        work.keep_baseline(baseline.replace(seen=merge.tree))
    with suppress(GitError):  # Another git has the index just now. The files are what counts.
        unstage(work.repository, restored)
    return [readable(change.path) for change in restored]


def _require_its_branch(work: AgentWork, turn: Turn) -> None:
    """One that has been made from it, or is it under a new name, will do."""
    repository = work.repository
    branch = repository.branch()
    if branch != turn.last_branch and not repository.git.succeeds(
        "merge-base", "--is-ancestor", turn.last_commit, "HEAD"
    ):
        places = f"ended on {turn.last_branch or 'no branch'}, and its folder is on {branch or 'no branch'} now"
        raise CoalitionError("conflict", f"{work.agent}'s turn {turn.number} {places}. Nothing was changed.")
