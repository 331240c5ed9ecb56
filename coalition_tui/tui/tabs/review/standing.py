"""Above an agent's files: its check, its base and its clashes, each with the key that deals with it."""

from textual.strip import Strip

from coalition_tui.protocol.text import one_line, plural, shown_path
from coalition_tui.review import words
from coalition_tui.review.reading.review_state import ReviewState
from coalition_tui.tui.style.drawing import BOLD, does, line
from coalition_tui.tui.view import View
from coalition_tui.tui.work_text.review_lines import check_mark
from coalition_tui.workspace.merging import places_of

_ANSWER_CHARACTERS = 140


def standing_rows(state: ReviewState, view: View) -> list[Strip]:
    ink = view.ink

    def key(action: str, word: str) -> Strip:
        return line((f" {view.keymap.shown(action)}", ink.accent + BOLD), (f" {word}", ink.muted)).apply_style(
            does(action)
        )

    rows = []
    summary = state.summary
    if state.unlooked_paths:
        news = f"{plural(len(state.unlooked_paths), 'file')} changed since you opened this."
        rows.append(line((news, ink.warning), key("show_what_is_new", "show")))
    for clash in summary.clashes if summary else ():
        text = (f"clashes with {shown_path(clash.other)}", ink.error + BOLD)
        rows.append(line(text, f" in {places_of(clash.conflicts)}", None if clash.room else key("mend", "mend")))
    if summary and summary.files and summary.check:
        mend = key("mend", "mend") if summary.check == "failed" else None
        rows.append(line(check_mark(summary.check, ink), key("show_check", "output"), mend))
    if summary and summary.behind:
        behind = f"{summary.behind:,} behind {one_line(summary.base, 30)}"
        rows.append(line((behind, ink.muted), key("update", "update")))
    rows += [line((text, ink.warning)) for text in words.remarks_on(state.changes)]
    if answer := private_answer_of(state, view):
        said = line((f"{state.changes.agent}: ", BOLD), one_line(answer, _ANSWER_CHARACTERS))
        rows.append(said.apply_style(does("agents_tab", state.changes.agent)))
    return rows


def private_answer_of(state: ReviewState, view: View) -> str:
    """What it has said to your comments, if that was its last turn."""
    session = view.session
    if session.live is None or state.changes.room != session.room_id:
        return ""
    entries = session.work.last_turn(state.changes.agent)
    return "".join(entry.text for entry in entries if entry.private and entry.kind in ("text", "failure"))
