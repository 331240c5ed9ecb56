"""Above the composer: a request that waits, and the agents' states where the status pane has no room."""

from textual.strip import Strip

from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Work
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.style.drawing import BOLD, REVERSE, cut, does, joined, line, spread
from coalition_tui.tui.work_text.review_lines import clash_mark, summary_parts
from coalition_tui.tui.work_text.roster import figures, name_and_state

_URGENCY = {"blocked": 0, "failed": 1, "working": 2, "idle": 3, "stopped": 4}
_ROWS_OF_THE_REST = 18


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
    """Who is doing what, where the status pane has no room: a line for each of a few agents, or one for all."""

    @property
    def agents(self) -> list[tuple[str, Work]]:
        """Those that run, or else those that have stopped."""
        work = self.session.live.work if self.session.live else {}
        running = [(agent, one) for agent, one in work.items() if one.state != "stopped"]
        return running or list(work.items())

    def rows_wanted(self, screen_height: int) -> int:
        agents = self.agents
        has_space = len(agents) <= (screen_height - _ROWS_OF_THE_REST) // 2
        if has_space and any(work.state != "stopped" for _, work in agents):
            return len(agents)
        return min(1, len(agents))

    def draw(self, width: int, height: int) -> list[Strip]:
        agents = self.agents
        if len(agents) <= height:
            tops = [name_and_state(self.session, agent, work, self.ink) for agent, work in agents]
            first_column = max((top.cell_length for top in tops), default=0)
            return [
                line(" ", self._row(agent, work, top.extend_cell_length(first_column), width - 2))
                for top, (agent, work) in zip(tops, agents, strict=True)
            ]
        most_urgent_first = sorted(agents, key=lambda pair: _URGENCY[pair[1].state])[:8]
        brief = [self._briefly(agent, work) for agent, work in most_urgent_first]
        return [line(" ", cut(joined((" · ", self.ink.muted), brief), width - 2))]

    def _briefly(self, agent: str, work: Work) -> Strip:
        summary = self.session.projects.summaries.get((self.session.room_id, agent))
        return joined(" ", [name_and_state(self.session, agent, work, self.ink), clash_mark(summary, self.ink)])

    def _row(self, agent: str, work: Work, top: Strip, width: int) -> Strip:
        session = self.session
        member = session.open_room.room.member(agent)
        notes = self.view.notes_on(member) if member else []
        summary = session.projects.summaries.get((session.room_id, agent))
        right = figures(work, session.setup_of(agent), self.ink, width // 3)
        if summary and summary.files:
            right = joined(" ", summary_parts(summary, self.ink)[:2])
        left = joined("  ", [top, *(one_line(note, 200) for note in notes[:1])])
        return spread(left, cut(right, width - top.cell_length - 1), width)
