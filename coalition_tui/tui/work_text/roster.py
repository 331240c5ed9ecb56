"""One agent in a few words: its state, its task, and how its work stands."""

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.protocol.work import BUSY, Setup, Work
from coalition_tui.room.work_words import cost_words, token_words
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.style.drawing import BOLD, REVERSE, does, joined, line, shown_if
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import state_mark, state_text


def name_and_state(session: Session, agent: str, work: Work, ink: Ink) -> Strip:
    """A click on it puts the agent in focus."""
    is_yours = any(mate.id == agent for mate in session.team_here)
    summary = session.projects.summaries.get((session.room_id, agent))
    state = state_text(work, clock.now(), ink, is_yours=is_yours).apply_style(does("focus", agent))
    entries = [entry for entry in session.needs_you if (entry.room, entry.agent) == (session.room_id, agent)]
    if work.state == "idle" and any(entry.kind == "question" for entry in entries):
        state = line(("asks you", ink.human + BOLD + does("focus", agent)))
    elif work.state == "idle" and not work.commands and summary and summary.files:
        state = line(("to review", ink.success + does("review_tab", agent)))
    elif work.state == "idle" and work.commands:
        state = line((f"runs {plural(work.commands, 'command')}", ink.accent))
    colour = ink.muted if work.state == "stopped" else session.colour_of(agent, ink) + BOLD
    name = (agent, colour + does("focus", agent) + (REVERSE if agent == session.focus else None))
    is_connected = session.state == "live" and agent in session.open_room.connected
    mark = state_mark(work, ink) or line(("●", ink.success) if is_connected else " ")
    steps = shown_if(work.steps and work.state in BUSY, (f"{work.steps_done}/{work.steps}", ink.muted))
    return joined((" ", does("focus", agent)), [mark, name, state, steps])


def figures(work: Work, setup: Setup | None, ink: Ink, width: int) -> Strip:
    """Its model, how full its context is, and its cost or else its tokens. The model gives way first."""
    context = None
    if setup and setup.context:
        context = (f"{setup.context.percent}%", ink.warning + BOLD if setup.nearly_full_since else ink.muted)
    spent = cost_words(setup.cost if setup else None) or token_words(work.all_tokens).removesuffix(" tokens")
    numbers = joined(" ", [context, shown_if(spent, (spent, ink.muted))])
    space = width - numbers.cell_length - 2
    if setup and setup.model and space >= 6:
        return joined("  ", [(one_line(setup.model, space), ink.muted), numbers])
    return numbers
