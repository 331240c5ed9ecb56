"""Changes in words, for the shell, plain mode and the app."""

from collections.abc import Sequence
from pathlib import Path

from coalition_tui.protocol.text import clean, plural, shown_path, some_of
from coalition_tui.review.reading.changes import Changes
from coalition_tui.review.reading.comments import PlacedComment
from coalition_tui.review.records import Clash, Summary
from coalition_tui.workspace.changes import ChangedFile, Entry, line_totals
from coalition_tui.workspace.merging import places_of

STATUS_LETTERS = {"added": "A", "modified": "M", "deleted": "D", "renamed": "R"}
_CAN_BE_RUN = "100755"


def from_home(folder: str) -> str:
    if Path(folder).is_relative_to(Path.home()):
        return str("~" / Path(folder).relative_to(Path.home()))
    return folder


def name_of(file: ChangedFile) -> str:
    if file.old_path:
        return f"{shown_path(file.old_path)} → {shown_path(file.path)}"
    return shown_path(file.path)


def remark_on(file: ChangedFile) -> str:
    """What its line counts do not say."""
    remarks = []
    if file.kind == "uncopied":
        size = file.new.uncopied_size or file.old.uncopied_size or 0
        remarks.append(f"{size:,} bytes, not copied")
    elif file.kind == "submodule":
        remarks.append(f"submodule{_commits_of(file.old, file.new)}")
    elif file.kind != "text":
        remarks.append(file.kind)
    if file.new.mode == _CAN_BE_RUN != file.old.mode:
        remarks.append("executable")
    elif file.new.has_content and file.old.mode == _CAN_BE_RUN != file.new.mode:
        remarks.append("no longer executable")
    return ", ".join(remarks)


def _commits_of(old: Entry, new: Entry) -> str:
    commits = [entry.id[:7] for entry in (old, new) if entry.id.strip("0")]
    if commits:
        return f" at {' → '.join(commits)}"
    return ""


def counts_of(files: Sequence[ChangedFile]) -> str:
    added, removed = line_totals(files)
    if added or removed:
        return f"+{added:,} −{removed:,}"
    return ""


def size_of(files: Sequence[ChangedFile]) -> str:
    if files:
        return f"{plural(len(files), 'file')} {counts_of(files)}".strip()
    return "no changes"


def scope_of(changes: Changes) -> str:
    turn = changes.turn
    if changes.is_since_the_last_look:
        return "new since you last looked"
    if turn is None:
        return "all its work"
    if turn.undone_at:
        return f"turn {turn.number}, undone"
    if turn.after is None:
        return f"turn {turn.number}, so far"
    return f"turn {turn.number}"


def remarks_on(changes: Changes) -> list[str]:
    """What the person must know before they take these changes for the agent's finished work."""
    remarks = []
    if changes.is_working and not (changes.turn and changes.turn.after):
        remarks.append(f"{changes.agent} is still working.")
    if changes.is_shared:
        others = [*([] if changes.has_worktree else ["you"]), *changes.shared_with]
        during = "this turn" if changes.turn else "its turns"
        remarks.append(
            f"It shares its folder with {' and '.join(others)}. This is all that changed during {during}, "
            "whoever changed it."
        )
    if changes.turn and changes.turn.was_cut_off:
        remarks.append("The turn was cut off, so this runs up to when that was noticed.")
    if (turn := changes.turn) and turn.after and turn.first_branch != turn.last_branch:
        branches = f"from {turn.first_branch or 'no branch'} to {turn.last_branch or 'no branch'}"
        remarks.append(f"The turn switched {branches}. This includes how those differ.")
    if changes.has_lost_its_base:
        remarks.append(f"The branch {changes.base} is gone, so this is against where its worktree began.")
    if changes.left_out:
        remarks.append(f"It has added what git ignores, which never lands: {some_of(changes.left_out)}.")
    if changes.dirty_submodules:
        remarks.append(f"Work is not committed inside {some_of(changes.dirty_submodules)}. Its turns show that work.")
    return remarks


def heading_of(changes: Changes) -> str:
    heading = f"{changes.agent}, {scope_of(changes)}: {size_of(changes.files)}."
    if changes.is_against_the_base and not changes.has_lost_its_base:
        distance = f"{plural(changes.ahead, 'commit')} ahead of {changes.base}, and {changes.behind:,} behind"
        return f"{heading} It is {distance}."
    return heading


def as_lines(changes: Changes) -> list[str]:
    lines = [shown_path(heading_of(changes)), *remarks_on(changes)]
    for file in changes.files:
        about = "  ".join(filter(None, [counts_of([file]), remark_on(file)]))
        lines.append(f"  {STATUS_LETTERS[file.status]} {name_of(file)}  {about}".rstrip())
    return lines


def clash_words(clash: Clash) -> str:
    return f"clashes with {shown_path(clash.other)} in {places_of(clash.conflicts)}"


def standing_lines(summary: Summary | None) -> list[str]:
    """Its check and its clashes."""
    if summary is None:
        return []
    lines = [f"It {clash_words(clash)}." for clash in summary.clashes]
    if summary.check:
        lines.append(f"Check: {summary.check}.")
    return lines


def comment_lines(placed: PlacedComment) -> list[str]:
    """The comment, between its lines as they were and what has become of them."""
    lines = [f"{shown_path(placed.place)}, {placed.state}", *placed.comment.quoted, f"you: {placed.comment.text}"]
    return [clean(line.removesuffix("\r")) for line in (*lines, *(f"now: {line}" for line in placed.lines_now or ()))]
