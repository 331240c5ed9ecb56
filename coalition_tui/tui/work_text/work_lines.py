"""How an agent's state, calls and words look, wherever they are shown."""

from collections.abc import Callable, Sequence
from itertools import groupby

from rich.cells import chop_cells
from rich.style import Style
from textual.strip import Strip

from coalition_tui.protocol.text import clean, duration, one_line, plural, spelled_out
from coalition_tui.protocol.work import FileChange, Work, WorkEntry
from coalition_tui.room.work_words import calls_words, changes_words, elapsed, sharing_words, state_words
from coalition_tui.tui.style.drawing import BOLD, ITALIC, cut, does, joined, line, shown_if, spread, wrapped
from coalition_tui.tui.style.themes import Ink


def status_mark(status: str | None, ink: Ink) -> Strip:
    marks = {"started": ("◐", ink.accent), "done": ("✓", ink.success), "failed": ("✗", ink.error)}
    return line(marks.get(status or "", ("±", ink.muted)))


def _state_style(work: Work, ink: Ink) -> Style:
    styles = {"working": ink.accent, "blocked": ink.human + BOLD, "failed": ink.error}
    if work.stopping:
        return ink.warning
    return styles.get(work.state, ink.muted)


def state_mark(work: Work, ink: Ink) -> Strip | None:
    """None for an agent that is idle."""
    marks = {"working": "◐", "blocked": "!", "failed": "✗", "stopped": "○"}
    if work.state in marks:
        return line((marks[work.state], _state_style(work, ink)))
    return None


def state_text(work: Work, now: str, ink: Ink, *, is_yours: bool) -> Strip:
    return line((state_words(work, now, is_yours=is_yours), _state_style(work, ink)))


def line_counts(files: Sequence[FileChange], ink: Ink) -> Strip | None:
    if not files:
        return None
    added = sum(change.added for change in files)
    removed = sum(change.removed for change in files)
    return line((f"+{added}", ink.success), " ", (f"−{removed}", ink.error))


def noticeable_time(ms: float) -> str:
    """Nothing for less than a second. The activity view has the exact time."""
    if ms < 1000:
        return ""
    if ms < 60_000:
        return f"{ms / 1000:.0f} s"
    return duration(ms)


def call_row(entry: WorkEntry, now: str, width: int, ink: Ink) -> Strip:
    took = elapsed(entry.at, now) if entry.status == "started" else ""
    if entry.ms is not None:
        took = noticeable_time(entry.ms)
    left = line(status_mark(entry.status, ink), " ", one_line(entry.text or entry.tool))
    return spread(left, joined("  ", [line_counts(entry.files, ink), shown_if(took, (took, ink.muted))]), width)


def added_and_removed(added: int, removed: int, ink: Ink) -> Strip | None:
    if added or removed:
        return line((f"+{added:,}", ink.success), " ", (f"−{removed:,}", ink.error))
    return None


def outcome_row(entry: WorkEntry, ink: Ink) -> Strip:
    """A click on it opens the turn."""
    outcome = entry.outcome
    assert outcome is not None
    changed = line((changes_words(outcome), ink.muted))
    if outcome.files:
        changed = joined(" ", [plural(outcome.files, "file"), added_and_removed(outcome.added, outcome.removed, ink)])
    calls = (calls_words(outcome), ink.error if outcome.failed else ink.muted)
    sharing = sharing_words(outcome)
    words = joined((" · ", ink.muted), [changed, calls, shown_if(sharing, (sharing, ink.muted))])
    return line(words, (" ▸", ink.accent)).apply_style(does("open_turn", f"{entry.agent} {outcome.turn}"))


def turn_rows(
    entries: Sequence[WorkEntry], now: str, width: int, ink: Ink, answer_rows: Callable[[str], list[Strip]]
) -> list[tuple[WorkEntry, Strip]]:
    """Each row, with the entry that it shows. `answer_rows` draws what the agent said."""
    rows = []
    for is_answer, run in groupby(entries, key=lambda entry: entry.kind == "text"):
        if is_answer:
            pieces = list(run)
            text = "".join(piece.text for piece in pieces).strip()
            if text:
                rows += [(pieces[0], row) for row in answer_rows(text)]
        else:
            rows += [(entry, row) for entry in run for row in _rows_of(entry, now, width, ink)]
    return rows


def _rows_of(entry: WorkEntry, now: str, width: int, ink: Ink) -> list[Strip]:
    if entry.outcome:
        return [cut(outcome_row(entry, ink), width)]
    if entry.kind in ("call", "changes"):
        return [call_row(entry, now, width, ink)]
    text = clean(entry.text[:4000])
    if entry.kind == "told":
        return wrapped(width, ("you, in private: ", ink.human + BOLD), (text, ink.human))
    return wrapped(width, (text, ink.error if entry.kind == "failure" else ink.muted + ITALIC))


def verbatim(text: str, width: int, ink: Ink, *, as_diff: bool = False) -> list[Strip]:
    """Text exactly as it is. Each line has a bar before it, and one that goes on from the row above has an arrow."""
    diff_styles = {"+": ink.success, "-": ink.error, "@": ink.accent}
    rows = []
    for one in text.split("\n"):
        style = diff_styles.get(one[:1], Style()) if as_diff else Style()
        shown = one if one.isprintable() else spelled_out(one).expandtabs(4)
        for number, piece in enumerate(chop_cells(shown, max(1, width - 2)) or [""]):
            rows.append(line(("↪ " if number else "│ ", ink.muted), (piece, style)))
    return rows
