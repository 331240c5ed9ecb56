"""Recording an agent's turns, for its runner. Each method waits for git, and is called off the event loop."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from coalition_tui.local.home import Home
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review import keeping, telling
from coalition_tui.review.journal import Author, Journal, Progress
from coalition_tui.review.reading.summaries import is_outdated, summarise
from coalition_tui.review.records import Check, Clashes, Comments, Looked, Markers, Shelf, Summary
from coalition_tui.review.turns import Recorded, close_turn, open_turn
from coalition_tui.review.work import AgentWork
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.repository import Repository


class TurnRecorder:
    """Takes a snapshot before and after each turn, and writes the journal."""

    def __init__(self, home: Home, author: Author) -> None:
        self.journal = Journal.of(home, author)
        self._home = home
        self._work: AgentWork | None = None
        self._chores_work: AgentWork | None = None

    def _agent_work(self) -> AgentWork:
        """An agent can make its folder a repository, or remove one."""
        if self._work is None or not self._work.repository.git_dir.exists():
            self._introduce()
            self._work = AgentWork(self._home, self.journal)
        return self._work

    def _introduce(self) -> None:
        journal = self.journal
        if repository := Repository.find(Path(journal.author.folder)):
            journal.author = journal.author.replace(top=str(repository.top), repository=repository.key)
        earlier = journal.read(Author)
        if earlier and earlier.top != journal.author.top:  # Those turns were in another repository.
            journal.drop_turns(journal.turns())
            for record in (Summary, Check, Clashes, Comments, Looked, Markers, Shelf):
                journal.erase(record)
            journal.write(Progress(turns=journal.progress.turns))
        journal.write(journal.author)

    def open(self) -> None:
        """The first snapshot reads every file, so it is taken before a turn has to wait for it."""
        with self.journal.locked():
            self._agent_work().snapshotter.take()
            self._close_cut_off_turn()

    def _close_cut_off_turn(self) -> None:
        if cut_off := self.journal.open_turn:
            close_turn(self._agent_work(), cut_off.replace(was_cut_off=True))

    def begin_turn(self, turn_id: str) -> None:
        with self.journal.locked():
            work = self._agent_work()
            self._close_cut_off_turn()
            open_turn(work, turn_id)

    def pass_on_findings(self, agent: str, room: str, text: str) -> None:
        """What this agent has found in its review of that one's work."""
        author = self.journal.author
        with suppress(CoalitionError, OSError):
            reviewed = Workbench(self._home, author.host).work_of(agent, room)
            telling.pass_on_findings(reviewed, author.agent, text)

    def drop_turn(self) -> None:
        """It was given up before the agent had its prompt."""
        with self.journal.locked():
            if turn := self.journal.open_turn:
                self.journal.drop_turns([turn])
                self.journal.write(self.journal.progress.replace(turns=turn.number - 1))

    def end_turn(self, orders: Sequence[int]) -> Recorded:
        with self.journal.locked():
            turn = self.journal.open_turn
            if turn is None:
                raise CoalitionError("not_found", "It has no snapshot from before the turn.")
            return close_turn(self._agent_work(), turn.replace(orders=list(orders)))

    def look_for_clashes(self) -> None:
        """In mid-turn. It costs little if nothing has changed, or if there is nobody to clash with."""
        with suppress(CoalitionError, OSError):
            work = self._own_for_chores()
            may_clash = work.base or any(
                journal.author.top != str(work.repository.top) for journal in work.colleagues()
            )
            if may_clash and is_outdated(work):
                summarise(work)

    def _own_for_chores(self) -> AgentWork:
        """Chores run in another thread than the turn's own steps."""
        if self._chores_work is None or not self._chores_work.repository.git_dir.exists():
            self._chores_work = AgentWork(self._home, self.journal)
        return self._chores_work

    def catch_up(self) -> None:
        """After a turn: what the next does not have to wait for."""
        with suppress(CoalitionError, OSError):
            work = self._own_for_chores()
            if is_outdated(work):
                summarise(work)
        with suppress(CoalitionError, OSError):
            keeping.tidy_if_due(self._home)
