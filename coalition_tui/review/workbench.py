"""What every operation on an agent's work is given."""

from collections.abc import Callable
from dataclasses import dataclass

from coalition_tui.local.home import Home
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.review.journal import Journal
from coalition_tui.review.projects import Projects
from coalition_tui.review.work import AgentWork


@dataclass(frozen=True)
class Workbench:
    """The home and the host whose agents are meant, and the ways to reach whoever waits for the operation."""

    home: Home
    host: str
    say: Callable[[str], None] = lambda text: None
    """It shows lines of progress or output."""
    is_stopped: Callable[[], bool] = lambda: False

    @property
    def projects(self) -> Projects:
        return Projects(self.home, self.host)

    def journals(self) -> list[Journal]:
        return Journal.all_of(self.home, self.host)

    def journal_of(self, agent: str, room: str | None) -> Journal:
        journals = self.journals()
        found = [one for one in journals if one.author.agent == agent and room in (None, one.author.room)]
        if len(found) > 1:
            rooms = " and ".join(one.author.room for one in found)
            raise CoalitionError("ambiguous", f"There is a {agent} in {rooms}. Name one with --room.")
        if not found:
            hint = did_you_mean(agent, {one.author.agent for one in journals} - {agent})
            where = f" in {room}" if room else ""
            problem = f"No agent {quoted(agent)}{where} was started or wrapped on this machine.{hint}"
            raise CoalitionError("member_not_found", problem)
        return found[0]

    def work_of(self, agent: str, room: str | None) -> AgentWork:
        return AgentWork(self.home, self.journal_of(agent, room))
