"""Landing: merge an agent's work with its base, check the result, and only then move the base."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from coalition_tui.local.home import exclusively, is_locked
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.text import one_line, some_of
from coalition_tui.review import words
from coalition_tui.review.assignments import task_of_the_work
from coalition_tui.review.changing import pull_requests
from coalition_tui.review.changing.checking import Verdict, failure_of, run_check
from coalition_tui.review.changing.preparing import Prepared, prepared, require_clean_history, require_fit_to_land
from coalition_tui.review.changing.trial import Trial, trial_for
from coalition_tui.review.changing.updating import move_worktree
from coalition_tui.review.journal import Baseline
from coalition_tui.review.reading import looking
from coalition_tui.review.reading.changes import Changes, changes_of
from coalition_tui.review.reading.clashes import are_rivals
from coalition_tui.review.reading.summaries import summaries_of, summarise
from coalition_tui.review.records import Assignment, Check, Comments, Looked, Markers
from coalition_tui.review.turns import require_rest
from coalition_tui.review.work import AgentWork
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.advancing import advance, check_advance
from coalition_tui.workspace.committing import writing_git
from coalition_tui.workspace.filling import keep_submodule_commits
from coalition_tui.workspace.merging import merge_commits, places_of, scratch_commit

_ANOTHER_BASE = "To give it another base, end it and start it with --base."
_TRIES = 3
"""The base can move while the check runs."""


class How(Shape):
    """What the person has chosen for a landing."""

    message: str = ""
    keep_commits: bool = False
    unchecked: bool = False
    pull_request: bool = False
    needs_a_check: bool = False
    """Nobody has looked at the work, so it must not land where the project has none."""
    snapshot: str = ""
    """The work that they have agreed to. Without it, what they last looked at counts."""


class _ForTheAgent(CoalitionError):
    """A refusal that the agent could mend."""


def usual_message(work: AgentWork, changes: Changes, order: str = "") -> str:
    """`order` is the text of the one that began the work, if the caller has it."""
    if changes.ahead == 1:
        return work.repository.git.text("log", "--no-show-signature", "-1", "--format=%B").strip()
    words_of_it = order.strip().split(" ")
    while words_of_it and words_of_it[0].startswith("@"):
        del words_of_it[0]
    subject = " ".join(words_of_it).partition("\n")[0].strip()
    if not subject:
        return f"Change {some_of([file.path for file in changes.files], 3)}"
    return subject[0].upper() + one_line(subject, 100)[1:]


def land(bench: Workbench, work: AgentWork, how: How) -> Verdict:
    try:
        with _alone(bench, work):
            assignment = work.journal.read(Assignment)
            if assignment and assignment.beaten_by:
                raise CoalitionError("conflict", f"{assignment.beaten_by}'s attempt at the same task has landed.")
            changes = _agreed_changes(work, how)
            landing = _Landing(bench, work, how, changes, task_of_the_work(work.journal))
            text = landing.run()
    except CoalitionError as error:
        text = f"{work.agent}'s work has not landed. {error.message}"
        return Verdict(text=text, has_succeeded=False, can_be_mended=isinstance(error, _ForTheAgent))
    finally:
        with suppress(CoalitionError):
            summarise(work)
            summaries_of(work.home, work.colleagues())
    if landing.commit and landing.task:
        return Verdict(text=text, task=landing.task, commit=landing.commit)
    return Verdict(text=text)


@contextmanager
def _alone(bench: Workbench, work: AgentWork) -> Iterator[None]:
    """The lock lies in the repository, so that it holds for every home."""
    lock = work.repository.common_dir / "coalition-landing"
    if is_locked(lock):
        bench.say("Waiting for another landing.")
    while is_locked(lock):
        if bench.is_stopped():
            raise CoalitionError("cancelled", "It was stopped.")
        time.sleep(0.05)
    with exclusively(lock):
        yield


def _agreed_changes(work: AgentWork, how: How) -> Changes:
    with work.journal.locked():
        require_rest(work, "land its work")
    changes = changes_of(work, None)
    if how.snapshot:
        news = [file.path for file in looking.changed_since(work, changes, how.snapshot)]
    else:
        news = looking.unlooked_paths(work, changes)
    if news:
        looking.note_look(work, changes.snapshot)
        ways = f"`/diff {work.agent} new` or `changes --new` shows how. Land again to take it as it is now."
        raise CoalitionError("conflict", f"It has changed since you looked: {some_of(news)}. {ways}")
    if not (changes.files or changes.ahead):
        raise CoalitionError("not_found", "There is nothing to land.")
    require_fit_to_land(work, changes)
    return changes


@dataclass
class _Landing:
    """One landing of work that the person has agreed to."""

    bench: Workbench
    work: AgentWork
    how: How
    changes: Changes
    task: int | None
    was_checked: bool = False
    commit: str = ""
    """Once the base has the work."""

    @property
    def ref(self) -> str:
        base = self.work.base
        if base:
            return base.ref
        return self.changes.branch and f"refs/heads/{self.changes.branch}"

    @property
    def message(self) -> str:
        return self.how.message.strip() or usual_message(self.work, self.changes)

    def run(self) -> str:
        repository = self.work.repository
        self._require_a_place_to_land()
        own = prepared(self.work, self.changes)
        if self.how.pull_request or (self.how.keep_commits and self.changes.has_worktree):
            require_clean_history(self.work, self.changes, own.head)
        for _ in range(_TRIES):
            tip = repository.commit(self.ref)
            if self.how.pull_request:
                return self._open_a_pull_request(own, tip)
            commit = self._checked_commit(own, tip)
            with self.work.journal.locked():
                self._require_the_same_work()
                if repository.commit(self.ref) == tip:
                    return self._put_on_the_base(own, tip, commit)
            self.bench.say(f"{self.changes.base} has moved meanwhile.")
        raise CoalitionError("conflict", f"{self.changes.base} keeps moving. Try again.")

    def _require_a_place_to_land(self) -> None:
        if self.how.pull_request and not self.changes.has_worktree:
            raise CoalitionError("conflict", "A pull request needs an agent that has a worktree and a branch.")
        if not self.ref:
            raise CoalitionError("conflict", "It did not begin from a branch, so it has no base to land on.")
        if not self.work.repository.commit(self.ref):
            raise CoalitionError("not_found", f"There is no branch {self.changes.base}. {_ANOTHER_BASE}")
        if self.how.pull_request:
            pull_requests.require_a_pushed_base(self.work.repository, self.ref, self.changes.old_tree)
        elif not self.ref.startswith("refs/heads/"):
            raise CoalitionError("conflict", f"{self.changes.base} is a remote's branch. Open a pull request for it.")

    def _merged_tree(self, own: Prepared, tip: str) -> str:
        git = writing_git(self.work.repository)
        merge = merge_commits(git, scratch_commit(git, own.tree, own.head), tip)
        if merge.conflicts:
            raise _ForTheAgent("conflict", f"It clashes with {self.changes.base}: {places_of(merge.conflicts)}.")
        return merge.tree

    def _tree_of(self, commit: str) -> str:
        return self.work.repository.git.text("rev-parse", f"{commit}^{{tree}}")

    def _checked_commit(self, own: Prepared, tip: str) -> str:
        merged = self._merged_tree(own, tip)
        if merged == self._tree_of(tip):
            return tip
        check_advance(self.work.repository, self.ref, tip, merged)
        with trial_for(self.bench, self.work, tip) as trial:
            self._check(trial, merged, tip)
            if self.how.keep_commits and self.changes.has_worktree:
                commit = self._with_its_commits(trial, own, tip)
            else:
                commit = trial.commit(merged, [tip], self.message)
            if self._tree_of(commit) != merged:
                self.bench.say("A hook has changed the files.")
                self._check(trial, self._tree_of(commit), tip)
        return commit

    def _check(self, trial: Trial, tree: str, tip: str) -> None:
        command = "" if self.how.unchecked else self.bench.projects.of(self.work.repository).commands.check
        if self.how.needs_a_check and not command:
            raise CoalitionError("conflict", "The project has no check.")
        trial.show(tree, tip)
        if command or trial.has_hooks:
            trial.set_up()
        if command:
            check = run_check(self.bench, self.work, command, trial.checkout.top, self.changes.snapshot)
            if check.status:
                raise _ForTheAgent("conflict", f"The check has failed on the merged work: {failure_of(check)}.")
            self.was_checked = True

    def _with_the_rest_committed(self, trial: Trial, own: Prepared) -> str:
        if own.tree == self._tree_of(own.head):
            return own.head
        return trial.commit(own.tree, [own.head], self.message)

    def _with_its_commits(self, trial: Trial, own: Prepared, tip: str) -> str:
        last = self._with_the_rest_committed(trial, own)
        if self.work.repository.git.succeeds("merge-base", "--is-ancestor", tip, last):
            return last
        merged = self._merged_tree(Prepared(self._tree_of(last), last), tip)
        return trial.commit(merged, [tip, last], f"Merge {self.changes.branch or self.work.agent}")

    def _require_the_same_work(self) -> None:
        """Call it while the journal is locked."""
        if self.bench.is_stopped():
            raise CoalitionError("cancelled", "It was stopped.")
        require_rest(self.work, "land its work")
        now = self.changes.replace(snapshot=self.work.snapshotter.take().tree)
        if news := looking.changed_since(self.work, now, self.changes.snapshot):
            raise CoalitionError("conflict", f"It has changed meanwhile: {some_of([file.path for file in news])}.")

    def _put_on_the_base(self, own: Prepared, tip: str, commit: str) -> str:
        work = self.work
        base = self.changes.base
        remarks = self._remarks()
        if commit != tip:
            remarks += keep_submodule_commits(work.repository, tip, commit)
            advance(work.repository, self.ref, tip, commit)
        self.commit = commit
        if self.task:
            self._tell_the_rivals()
        stands = ""
        try:
            if its_base := work.base:
                move_worktree(work, commit, own.tree, self._tree_of(commit))
                replace(its_base, first_commit=commit).give_to(work.repository)
                stands = " Your worktree stands on that commit now, with no changes."
        except CoalitionError as error:
            remarks.append(f"Its worktree could not follow. {error.message}")
        if (branch := work.repository.branch()) != self.changes.branch:
            remarks.append(f"Its worktree is on {branch} now.")
        self._begin_anew(commit)
        work.journal.leave_notice(f"Your operator has landed your work on {base}, as commit {commit[:10]}.{stands}")
        if commit == tip:
            return f"{base} has all of {work.agent}'s work already."
        return " ".join(
            [f"Landed {work.agent}'s work on {base}, as {commit[:7]}: {words.size_of(self.changes.files)}.", *remarks]
        )

    def _tell_the_rivals(self) -> None:
        for journal in self.work.colleagues():
            if are_rivals(self.work.journal, journal):
                journal.amend(Assignment, beaten_by=self.work.agent)

    def _remarks(self) -> list[str]:
        remarks = ["The check has passed." if self.was_checked else "No check was run."]
        if self.changes.left_out:
            remarks.append(f"What git ignores is left out: {some_of(self.changes.left_out)}.")
        return remarks

    def _begin_anew(self, commit: str) -> None:
        journal = self.work.journal
        for record in (Check, Looked, Markers):
            journal.erase(record)
        with journal.editing(Comments) as kept:
            journal.write(Comments(comments=[one for one in kept.comments if one.sent_after_turn is None]))
        progress = journal.progress.replace(landed_turns=journal.progress.turns)
        if not self.changes.has_worktree:
            present = self.work.snapshotter.take().tree
            progress = progress.replace(baseline=Baseline(tree=present, seen=present, commit=commit))
        journal.write(progress)
        if self.task:
            journal.amend(Assignment, landed_as=commit)

    def _open_a_pull_request(self, own: Prepared, tip: str) -> str:
        work = self.work
        merged = self._merged_tree(own, tip)
        with trial_for(self.bench, work, tip) as trial:
            self._check(trial, merged, tip)
            commit = self._with_the_rest_committed(trial, own)
        with work.journal.locked():
            self._require_the_same_work()
            move_worktree(work, commit, own.tree, self._tree_of(commit))
            looking.follow_own_change(work, self.changes.snapshot, work.snapshotter.take().tree)
        address = pull_requests.push_and_open(self.bench, work.repository, self.ref, self.message)
        work.journal.leave_notice(f"Your operator has committed and pushed your work, for a pull request: {address}")
        return " ".join([f"Pushed {work.agent}'s work.", *self._remarks(), f"Its pull request: {address}"])
