"""An agent's folder, as its tasks need it. Each method waits for git, and is called off the event loop."""

import time
from functools import cached_property
from pathlib import Path

from coalition_tui.features.tasks.runner.verdicts import Findings
from coalition_tui.features.tasks.shapes import Handover, Offer
from coalition_tui.local.home import Home, exclusively
from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import some_of
from coalition_tui.protocol.work import Cost
from coalition_tui.review import assignments
from coalition_tui.review.changing import setting_aside, updating
from coalition_tui.review.journal import Journal
from coalition_tui.review.reading.changes import Changes, changes_of
from coalition_tui.review.reading.looking import changed_since
from coalition_tui.review.reading.summaries import is_outdated, summaries_of, summarise
from coalition_tui.review.records import Assignment, SetAside, Summary
from coalition_tui.review.work import AgentWork
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.changes import ChangedFile, differences, line_totals
from coalition_tui.workspace.git import readable
from coalition_tui.workspace.repository import Repository

_FULL_LOOK_SECONDS = 20
_PATHS_KEPT = 100


class Hindered(Exception):
    """Why an agent cannot begin a task, in words that follow its name and are fit for the room."""


class PlainFolder:
    """A folder outside git, or a command's. Nothing is known of its files."""

    def assignment(self) -> Assignment | None:
        return None

    def prepare(self, offer: Offer, since: int) -> None:
        """It raises `Hindered`."""
        if offer.is_one_of_several:
            raise Hindered("has no worktree of its own")

    def count_its_turns(self, tokens: int, cost: Cost | None) -> None:
        """All turns so far are the task's. `tokens` and `cost` are what was spent since the last count."""

    def findings(self) -> Findings:
        return Findings()

    def note_failure(self, *, has_failed: bool) -> None:
        """A landing must know that even when the runner is gone."""

    def glance(self) -> Summary | None:
        return None

    def has_had_another_turn(self) -> bool:
        """Since its task was last judged."""
        return True

    def commit_made_by_hand(self) -> str:
        """The commit with which the person has put its work on the base themselves, if they have."""
        return ""

    def release(self, task: int, *, sets_aside: bool, even_if_shared: bool = False) -> None:
        """Its work is no longer for that task."""

    def accept(self, task: int) -> None:
        """The person has taken that task's work as it is."""


class GitFolder(PlainFolder):
    """A folder in a repository, with the agent's journal."""

    def __init__(self, home: Home, journal: Journal) -> None:
        self.bench = Workbench(home, journal.author.host)
        self.journal = journal
        self._full_look_due = 0.0

    @classmethod
    def or_plain(cls, home: Home, journal: Journal | None) -> PlainFolder:
        if journal and (journal.author.top or Repository.find(Path(journal.author.folder))):
            return cls(home, journal)
        return PlainFolder()

    @cached_property
    def work(self) -> AgentWork:
        return AgentWork(self.bench.home, self.journal)

    def assignment(self) -> Assignment | None:
        return self.journal.read(Assignment)

    # Before a task

    def prepare(self, offer: Offer, since: int) -> None:
        if offer.is_one_of_several and self.work.base is None:
            raise Hindered("has no worktree of its own")
        assignment = self.assignment()
        if assignment and assignment.task != offer.number:
            raise Hindered(f"still has the work of task {assignment.task}")
        if assignment is None:
            self.journal.write(self._begin(offer, since))
            return
        self.journal.amend(Assignment, has_failed=False, turns_before_retry=self.journal.progress.turns)
        if offer.handover and not assignment.has_earlier_work:
            self.journal.leave_notice(_going_on(offer.number, offer.handover))

    def _begin(self, offer: Offer, since: int) -> Assignment:
        summary = summarise(self.work)
        accepted = self.journal.progress.accepted_turns
        has_new_turns = bool(self.journal.unlanded_turns(after=accepted))
        has_unreviewed_work = summary.files > 0 and (has_new_turns or not accepted)
        if has_unreviewed_work and not offer.is_forced:
            raise Hindered("has work that you have not reviewed")
        self._catch_up(summary)
        if not offer.is_forced:
            self._require_landed_work(offer)
        changes = changes_of(self.work, None)
        assignment = Assignment(
            task=offer.number,
            since=since,
            turns_before=self.journal.progress.turns,
            is_one_of_several=offer.is_one_of_several,
            other_work=setting_aside.commit_of_all_work(self.work, changes) if changes.files else "",
            first_snapshot=changes.snapshot,
        )
        if offer.handover:
            assignment = assignment.replace(has_earlier_work=self._take_over(offer.number, offer.handover))
        return assignment

    def _catch_up(self, summary: Summary) -> None:
        clashes_with_the_base = any(not clash.room for clash in summary.clashes)
        if summary.behind and not clashes_with_the_base:
            updating.merge_the_base_in(self.work, changes_of(self.work, None))

    def _require_landed_work(self, offer: Offer) -> None:
        for task, commit in offer.commits.items():
            if commit and not self.work.repository.git.succeeds("merge-base", "--is-ancestor", commit, "HEAD"):
                raise Hindered(f"is on a branch that lacks the work of task {task}")

    def _take_over(self, task: int, handover: Handover) -> bool:
        """Whether there was work to take."""
        entry = None
        is_in_reach = False
        for agent in dict.fromkeys(reversed(handover.agents)):
            earlier = self._folder_of(agent)
            if earlier and entry is None:
                is_in_reach = True
                earlier.require_rest_for(task)
                earlier.release(task, sets_aside=True, even_if_shared=True)
                entry = setting_aside.set_aside_in(earlier.journal, task)
        if entry:
            setting_aside.bring_in(self.work, entry)
            self._catch_up(summarise(self.work))
        self.journal.leave_notice(_account(task, handover, entry, is_in_reach=is_in_reach))
        return entry is not None

    def _folder_of(self, agent: str) -> "GitFolder | None":
        author = self.journal.author
        for journal in self.bench.journals():
            is_the_one = (journal.author.agent, journal.author.room) == (agent, author.room)
            if is_the_one and journal.author.repository == self.work.repository.key:
                return GitFolder(self.bench.home, journal)
        return None

    def require_rest_for(self, task: int) -> None:
        assignment = self.assignment()
        if assignment and assignment.task == task and self.journal.has_its_folder and self.work.is_working:
            raise Hindered(f"waits for {self.work.agent} to stop")

    # After a turn

    def count_its_turns(self, tokens: int, cost: Cost | None) -> None:
        assignment = self.assignment()
        if assignment is None:
            return
        turns = [turn for turn in self.journal.turns() if turn.number > assignment.turns_before and turn.ended]
        if cost and assignment.cost:
            cost = cost.replace(amount=cost.amount + assignment.cost.amount)
        self.journal.amend(
            Assignment,
            turns=self.journal.progress.turns,
            seconds=sum(clock.seconds_between(turn.began, turn.ended) for turn in turns),
            tokens=assignment.tokens + tokens,
            cost=cost or assignment.cost,
        )

    def findings(self) -> Findings:
        try:
            changes = changes_of(self.work, None)
            summary = summarise(self.work, changes)
        except (CoalitionError, OSError) as error:
            return Findings(problem=str(error))
        assignment = self.assignment()
        if assignment is None:
            return Findings(summary.files, summary.added, summary.removed, why_not_landing="its start is not on record")
        if assignments.is_undone(self.journal, assignment):
            return Findings(is_undone=True)
        has_changed_something = bool(self.journal.unlanded_turns(after=assignment.turns_before))
        files = self._own_files(assignment, changes) if has_changed_something else []
        if not files:  # The earlier paths stay, and tell whether the person has committed them.
            return Findings()
        paths = [file.path for file in files[:_PATHS_KEPT]]
        self.journal.amend(Assignment, paths=paths, base_commit=summary.base_commit)
        why_not = ""
        if assignment.other_work:
            why_not = "it lies on other work"
        elif not self.bench.projects.of(self.work.repository).commands.check:
            why_not = "the project has no check"
        return Findings(len(files), *line_totals(files), why_not_landing=why_not)

    def _own_files(self, assignment: Assignment, changes: Changes) -> list[ChangedFile]:
        if not assignment.other_work:
            return changes.files
        unlanded = {file.path for file in changes.files}
        return [file for file in changed_since(self.work, changes, assignment.first_snapshot) if file.path in unlanded]

    def note_failure(self, *, has_failed: bool) -> None:
        self.journal.amend(Assignment, has_failed=has_failed)

    def glance(self) -> Summary | None:
        """It is cheap, and sees what the person has changed by hand only now and then."""
        if time.monotonic() > self._full_look_due:
            self._full_look_due = time.monotonic() + _FULL_LOOK_SECONDS
            if is_outdated(self.work):
                summarise(self.work)
        return next(iter(summaries_of(self.bench.home, [self.journal])), None)

    def has_had_another_turn(self) -> bool:
        assignment = self.assignment()
        return assignment is None or assignments.has_had_another_turn(self.journal, assignment)

    def commit_made_by_hand(self) -> str:
        summary = summarise(self.work)
        assignment = self.assignment()
        if summary.files or not (assignment and assignment.base_commit and summary.base_commit):
            return ""
        changes = differences(self.work.scratch, assignment.base_commit, summary.base_commit)
        was_undone = assignments.is_undone(self.journal, assignment) or not self.journal.unlanded_turns()
        if was_undone or {readable(change.path) for change in changes}.isdisjoint(assignment.paths):
            return ""
        return summary.base_commit

    # When it is over

    def release(self, task: int, *, sets_aside: bool, even_if_shared: bool = False) -> None:
        """The next agent's runner may do this too. The person's own folder keeps a dropped task's changes."""
        with exclusively(self.journal.folder / "releasing"):
            assignment = self.assignment()
            if assignment is None or assignment.task != task:
                return
            if sets_aside and self.journal.has_its_folder and (self.work.base or even_if_shared):
                self._set_aside(assignment)
            with self.journal.holding(Assignment):
                self.journal.erase(Assignment)

    def _set_aside(self, assignment: Assignment) -> None:
        if self.journal.progress.turns > assignment.turns_before:
            setting_aside.set_aside(self.work, assignment)

    def accept(self, task: int) -> None:
        assignment = self.assignment()
        if assignment and assignment.task == task and not assignment.landed_as and assignment.paths:
            with self.journal.locked():
                progress = self.journal.progress
                self.journal.write(progress.replace(accepted_turns=assignment.turns))
        self.release(task, sets_aside=False)


def _going_on(task: int, handover: Handover) -> str:
    why = handover.why and f" It had stopped because {handover.why}."
    return f"You have had task {task} before.{why} Your work so far is still in your folder: go on from there."


def _account(task: int, handover: Handover, entry: SetAside | None, *, is_in_reach: bool) -> str:
    sentences = [f"Task {task} was begun by the agent {handover.agent}."]
    if handover.why:
        sentences.append(f"It stood so: {handover.why}.")
    if entry:
        sentences.append(f"Its work so far is in your folder now, in: {some_of(entry.paths, 40)}.")
        sentences.append("Read that first, and go on from there.")
        sentences += [f"Your operator's comment on {comment}" for comment in entry.comments]
    elif is_in_reach:
        sentences.append("It had changed no file.")
    else:
        sentences.append("It works on another machine or project, so you have none of its files.")
    return " ".join(sentences)
