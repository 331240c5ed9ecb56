"""Two lines above the composer: a request that waits, and the agents' states where the status pane has no room."""

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import BUSY, Work
from coalition_tui.room.work_words import context_words, step_words, token_words
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.style.drawing import BOLD, REVERSE, cut, does, joined, line, shown_if, spread
from coalition_tui.tui.work_text.review_lines import clash_mark
from coalition_tui.tui.work_text.work_lines import state_mark, state_text

_URGENCY = {"blocked": 0, "failed": 1, "working": 2, "idle": 3, "stopped": 4}


class RequestBar(Pane):
    """The line that shows the request which waits."""

    def draw(self, width: int, height: int) -> list[Strip]:
        if not self.session.requests:
            return []
        ink = self.ink
        first, *others = self.session.requests
        click = does("open_request")
        where = "" if first.room == self.session.room_id else f"in {first.room}, "
        left = line((" ! ", ink.human + BOLD + REVERSE + click), (f" {where}{one_line(first.text)}", ink.human + click))
        more = f"+{len(others)} more  " if others else ""
        what = " opens the request " if width >= 76 else " "
        key = self.view.keymap.shown("needs_you")
        right = line((more, ink.human), (key, ink.accent + BOLD + click), (what, ink.muted + click))
        return [spread(left, right, width)]


class TeamLine(Pane):
    """The line with each agent's state."""

    def draw(self, width: int, height: int) -> list[Strip]:
        live = self.session.live
        if live is None:
            return []
        most_urgent_first = sorted(live.work.items(), key=lambda pair: _URGENCY[pair[1].state])
        separator = (" · ", self.ink.muted)
        full = joined(separator, [self._agent(agent, work, with_figures=True) for agent, work in most_urgent_first[:6]])
        if full.cell_length < width and len(most_urgent_first) <= 6:
            return [line(" ", full)]
        brief = [
            self._agent(agent, work, with_figures=not at) for at, (agent, work) in enumerate(most_urgent_first[:8])
        ]
        return [line(" ", cut(joined(separator, brief), width - 2))]

    def _agent(self, agent: str, work: Work, *, with_figures: bool) -> Strip:
        ink = self.ink
        is_yours = any(mate.id == agent for mate in self.session.team_here)
        if with_figures:
            figures = [step_words(work) if work.state in BUSY else "", token_words(work.all_tokens)]
            figures.append(context_words(self.session.setup_of(agent)))
        else:
            figures = []
        parts = [
            state_mark(work, ink),
            (agent, self.session.colour_of(agent, ink) + does("status_pane")),
            state_text(work, clock.now(), ink, is_yours=is_yours),
            clash_mark(self.session.projects.summaries.get((self.session.room_id, agent)), ink),
            *(shown_if(figure, (figure, ink.muted)) for figure in figures),
        ]
        return joined(" ", parts)
