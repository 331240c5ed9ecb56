"""How an agent's work to review stands, in a few words."""

from typing import TYPE_CHECKING

from rich.style import Style
from textual.strip import Strip

from coalition_tui.protocol.text import one_line, plural
from coalition_tui.tui.style.drawing import BOLD, line
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import added_and_removed

if TYPE_CHECKING:  # The first frame does not wait for it.
    from coalition_tui.review.records import CheckState, Summary


def check_mark(state: "CheckState", ink: Ink) -> tuple[str, Style]:
    marks = {
        "running": ("◐ checking", ink.accent),
        "passed": ("✓ passed", ink.success),
        "failed": ("✗ check failed", ink.error),
        "stale": ("check is stale", ink.muted),
    }
    return marks[state]


def clash_mark(summary: "Summary | None", ink: Ink) -> Strip | None:
    if summary and summary.clashes:
        others = " and ".join(one_line(clash.other, 30) for clash in summary.clashes)
        return line((f"clashes with {others}", ink.error + BOLD))
    return None


def summary_parts(summary: "Summary | None", ink: Ink) -> list[Strip]:
    if summary is None:
        return []
    parts = []
    if summary.files:
        parts.append(
            added_and_removed(summary.added, summary.removed, ink) or line((plural(summary.files, "file"), ink.muted))
        )
    if clash := clash_mark(summary, ink):
        parts.append(clash)
    if summary.files and summary.check:
        parts.append(line(check_mark(summary.check, ink)))
    if summary.behind:
        parts.append(line((f"{summary.behind:,} behind", ink.muted)))
    return parts
