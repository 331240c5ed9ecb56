"""Trying in memory to merge an agent's work with its base and with the other agents', and telling both sides."""

from contextlib import suppress

from coalition_tui.review.journal import Journal
from coalition_tui.review.records import Assignment, Clash, Clashes, Summary
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import differences
from coalition_tui.workspace.git import GitError, readable
from coalition_tui.workspace.merging import Conflict, merge_commits


def find(work: AgentWork, own: Summary) -> None:
    """Call it while no other agent of the repository does."""
    clashes = []
    if own.commit and own.behind and (conflicts := merge_commits(work.scratch, own.commit, own.base_commit).conflicts):
        clashes.append(Clash(other=own.base, conflicts=conflicts))
    own_paths = _paths_of(work, own)
    for journal in work.colleagues():
        other = journal.read(Summary)
        if other is None:
            continue
        ours: list[Conflict] = []
        theirs: list[Conflict] = []
        if own_paths and _could_clash(work.journal, own, journal, other):
            with suppress(GitError):  # Its scratch commit has expired. Its next look makes that again.
                ours, theirs = _conflicts(work, own, own_paths, other)
        if ours:
            clashes.append(Clash(other=other.agent, room=other.room, conflicts=ours))
        its_others = [one for one in _clashes_in(journal) if (one.other, one.room) != (own.agent, own.room)]
        if theirs:
            its_others.append(Clash(other=own.agent, room=own.room, conflicts=theirs))
        _keep(journal, its_others)
    _keep(work.journal, clashes)


def are_rivals(journal: Journal, other: Journal) -> bool:
    """Whether the two work on attempts at one task."""
    ours = journal.read(Assignment)
    theirs = other.read(Assignment)
    is_the_same_room = journal.author.room == other.author.room
    return bool(ours and theirs and is_the_same_room and ours.is_one_of_several and ours.task == theirs.task)


def _could_clash(journal: Journal, own: Summary, other_journal: Journal, other: Summary) -> bool:
    has_a_folder_of_its_own = other_journal.author.top != journal.author.top and other_journal.has_its_folder
    if are_rivals(journal, other_journal):
        return False
    return bool(other.commit) and other.base_ref == own.base_ref and has_a_folder_of_its_own


def _paths_of(work: AgentWork, summary: Summary) -> set[str]:
    """Each path that it has changed, and each folder above one, with a slash."""
    if not summary.commit:
        return set()
    paths = {readable(change.path) for change in differences(work.scratch, summary.fork, summary.commit)}
    return paths | {path[: at + 1] for path in paths for at, sign in enumerate(path) if sign == "/"}


def _conflicts(work: AgentWork, own: Summary, own_paths: set[str], other: Summary) -> tuple[list[Conflict], ...]:
    """As each side numbers the lines. Where one side is on a newer base, a clash with that is left out."""
    other_paths = _paths_of(work, other)
    files = {path for path in own_paths if not path.endswith("/")}
    folders = {path[:-1] for path in own_paths - files}
    is_in_common = (files | folders) & other_paths or {f"{file}/" for file in files} & other_paths
    if not is_in_common:
        return [], []

    def between(ours: Summary, theirs: Summary) -> list[Conflict]:
        conflicts = merge_commits(work.scratch, ours.commit, theirs.commit).conflicts
        if ours.fork == theirs.fork:
            return conflicts
        return [conflict for conflict in conflicts if conflict.path in own_paths & other_paths]

    ours = between(own, other)
    return ours, ours and between(other, own)


def _clashes_in(journal: Journal) -> list[Clash]:
    return (journal.read(Clashes) or Clashes()).clashes


def _by_file(clashes: list[Clash]) -> dict[str, tuple[Clash, Conflict]]:
    return {f"clash {one.room} {one.other} {file.path}": (one, file) for one in clashes for file in one.conflicts[:10]}


def _keep(journal: Journal, clashes: list[Clash]) -> None:
    """A clash is the same one for as long as the same two sides cannot merge the same file."""
    clashes = sorted(clashes, key=lambda clash: (clash.room, clash.other))
    earlier = _clashes_in(journal)
    if clashes == earlier:
        return
    before = _by_file(earlier)
    now = _by_file(clashes)
    for about in before.keys() - now.keys():
        journal.withdraw_notices(about)
    assignment = journal.read(Assignment)
    has_lost = bool(assignment and assignment.beaten_by)
    for about, (clash, conflict) in now.items():
        if about not in before and not has_lost:
            journal.leave_notice(_notice_of(clash, conflict), about)
    journal.write(Clashes(clashes=clashes))


def _notice_of(clash: Clash, conflict: Conflict) -> str:
    if clash.room:
        return (
            f"Your work clashes with that of the agent {clash.other}: git cannot merge {conflict.words}. "
            f"{clash.other} is told too. Keep your change there small, or agree with it who makes that change."
        )
    return (
        f"Your work clashes with the branch {clash.other}, which has moved on: git cannot merge {conflict.words}. "
        "That must be mended before your work can land."
    )
