"""Below the transcript's last message: the output of what runs for the person alone."""

from itertools import islice

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line
from coalition_tui.room.work_words import elapsed
from coalition_tui.tui.session.outputs import Output
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.style.drawing import BLANK, BOLD, cut, does, joined, line, shown_if
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import status_mark

_LINES_SHOWN = 6


def _is_worth_showing(session: Session, output: Output) -> bool:
    has_something = bool(output.lines) or output.is_a_shell_command
    return output.room == session.room_id and has_something and session.is_fresh(output)


def output_rows(session: Session, width: int, ink: Ink) -> list[Strip]:
    if session.live is None:
        return []
    shown = [output for output in session.outputs.all if _is_worth_showing(session, output)]
    return [row for output in shown[-3:] for row in (BLANK, *rows_of(output, width, ink))][1:]


def rows_of(output: Output, width: int, ink: Ink) -> list[Strip]:
    took = elapsed(output.began, output.ended or clock.now())
    stop = shown_if(output.stop and not output.ended, ("/cancel stops it", ink.muted + does("cancel")))
    title = (one_line(output.title), BOLD)
    place = shown_if(output.agent, (f"in {output.agent}'s folder", ink.muted))
    heading = joined(" ", [status_mark(output.status, ink), title, place, (f"{took} ▸", ink.muted), stop])
    last = reversed(list(islice(reversed(output.lines), _LINES_SHOWN * (1 + output.is_a_shell_command))))
    rows = [heading, *(line(("┊ ", ink.muted), text[: width * 2].expandtabs(4)) for text in last)]
    return [cut(row, width).apply_style(does("show_output", output.title)) for row in rows]
