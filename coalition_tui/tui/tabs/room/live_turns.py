"""Below the transcript's last message: what the person's own agents are doing, which only they see."""

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import clean, plural
from coalition_tui.protocol.work import BUSY, Teammate, WorkEntry
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.style.drawing import BLANK, BOLD, Part, cut, does, joined, line, shown_if, wrapped
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import state_text, turn_rows

_ROWS_OF_A_TURN = 8
_LEAST_ROWS = 3
_NEWER_MESSAGES = 5


def _is_worth_showing(session: Session, mate: Teammate, entries: list[WorkEntry]) -> bool:
    """A finished turn's answer is in the transcript. The rest stays until the person speaks or the room moves on."""
    live = session.open_room
    work = live.work.get(mate.id)
    if work and work.state in BUSY:
        return mate.setup is not None and mate.setup.kind != "hosted"
    told = [entry for entry in entries if entry.kind != "changes"]
    if not told or not (told[-1].private or told[-1].kind in ("note", "failure")):
        return False
    has_moved_on = len(live.messages) >= _NEWER_MESSAGES and live.messages[-_NEWER_MESSAGES].at > told[-1].at
    if has_moved_on and not told[-1].private:
        return False
    spoke_at = next((message.at for message in reversed(live.messages) if message.author.id == live.you), "")
    return told[-1].at > spoke_at


def live_turns(session: Session, width: int, height: int, ink: Ink) -> list[Strip]:
    """They take at most half of `height`, or a little more for a private answer."""
    if session.live is None:
        return []
    mates = [mate for mate in session.team_here if session.live.author in (None, mate.id)]
    turns = [(mate, _entries_of(session, mate)) for mate in mates]
    turns = [(mate, entries) for mate, entries in turns if _is_worth_showing(session, mate, entries)]
    turns.sort(key=lambda turn: _urgency(*turn))
    room_for = max(1, height // 2 // _LEAST_ROWS)
    rows: list[Strip] = []
    if hidden := turns[:-room_for]:
        more = f"{plural(len(hidden), 'more agent')}: {', '.join(mate.id for mate, _ in hidden)}"
        rows += [cut(line((more, ink.muted + does("agents_tab"))), width), BLANK]
    shown = turns[-room_for:]
    for mate, entries in shown:
        is_private = any(entry.private for entry in entries)
        share = (height * 2 // 3 if is_private else height // 2) // len(shown) - 2
        most = max(1, share if is_private or session.focus else min(share, _ROWS_OF_A_TURN))
        rows += [*_turn(session, mate, entries, width, most, ink), BLANK]
    return rows[:-1]


def _urgency(mate: Teammate, entries: list[WorkEntry]) -> tuple[bool, ...]:
    """Where space is short, the last are the ones that are shown."""
    return any(entry.private for entry in entries), mate.work.state in BUSY


def _entries_of(session: Session, mate: Teammate) -> list[WorkEntry]:
    entries = session.work.last_turn(mate.id)
    is_of_an_earlier_turn = mate.work.state in BUSY and entries and entries[-1].turn != mate.turn
    if is_of_an_earlier_turn:
        return []
    return [entry for entry in entries if not (entry.outcome and entry.outcome.order)]  # That stands under a message.


def _turn(session: Session, mate: Teammate, entries: list[WorkEntry], width: int, most: int, ink: Ink) -> list[Strip]:
    now = clock.now()
    work = session.open_room.work.get(mate.id, mate.work)
    opens_it = does("agents_tab", mate.id)

    def end_of(answer: str) -> list[Strip]:
        """As it was typed: cut off from its beginning, its marks could be misread."""
        return wrapped(width - 2, clean(answer[-most * width :]))

    body = [
        row.apply_style(does("inspect_call", entry.id)) if entry.kind == "call" else row
        for entry, row in turn_rows(entries[-most - 1 :], now, width - 2, ink, end_of)
    ]
    is_cut = len(body) > most or len(entries) > most + 1
    parts: list[Part] = [
        (mate.id, session.colour_of(mate.id, ink) + BOLD + opens_it),
        state_text(work, now, ink, is_yours=True),
        shown_if(any(entry.private for entry in entries), ("in private", ink.human + opens_it)),
        shown_if(is_cut, ("all of it ▸", ink.muted + opens_it)),
    ]
    return [cut(joined("  ", parts), width), *(line(("┊ ", ink.muted), row) for row in body[-most:])]
