"""All that the Review tab shows of one agent."""

from typing import Literal, NamedTuple

from coalition_tui.protocol.shape import Shape
from coalition_tui.review.reading import looking
from coalition_tui.review.reading.changes import Changes, changes_of, git_for
from coalition_tui.review.reading.comments import PlacedComment, placed_comments
from coalition_tui.review.reading.origins import Origin
from coalition_tui.review.reading.summaries import summarise, summary_in
from coalition_tui.review.records import Check, Comments, Finding, Looked, Summary
from coalition_tui.review.work import AgentWork, WhichTurn
from coalition_tui.workspace.hunks import hunks_between, paths_holding

Scope = WhichTurn | Literal["new"]
"""None is all its work, and `new` what has changed since the person last looked."""

_FILES_SEARCHED = 30
_MOST_FOUND = 200


class ReviewState(Shape):
    """Some of an agent's changes, with how its work stands as a whole."""

    changes: Changes
    summary: Summary | None
    check: Check | None
    comments: list[PlacedComment]
    findings: list[Finding]
    seen_files: list[str]
    has_been_looked_at: bool
    unlooked_paths: list[str]
    """They have changed since the last look."""
    turns: list[Origin]
    """Those that have changed something, oldest first."""
    first_order: int
    """The message that began the work which is not landed."""


def changes_in(work: AgentWork, scope: Scope, *, is_a_look: bool) -> Changes:
    if scope is not None and scope != "new":
        return changes_of(work, scope)
    changes = changes_of(work, None)
    summarise(work, changes)
    if is_a_look:
        looking.note_look(work, changes.snapshot)
    if scope == "new":
        return looking.what_is_new(work, changes)
    return changes


def review_state(work: AgentWork, scope: Scope, *, is_a_look: bool) -> ReviewState:
    journal = work.journal
    changes = changes_in(work, scope, is_a_look=is_a_look)
    orders = [order for turn in journal.unlanded_turns() for order in turn.orders]
    return ReviewState(
        changes=changes,
        summary=summary_in(journal),
        check=journal.read(Check),
        comments=placed_comments(work, changes.snapshot),
        findings=(journal.read(Comments) or Comments()).findings,
        seen_files=looking.seen_among(work, changes.files),
        has_been_looked_at=bool((journal.read(Looked) or Looked()).snapshot),
        unlooked_paths=[] if changes.turn else looking.unlooked_paths(work, changes),
        turns=[Origin.of(turn) for turn in journal.turns() if turn.files or turn.after is None],
        first_order=next(iter(orders), 0),
    )


class Found(NamedTuple):
    """A line of a diff that holds what was sought."""

    path: str
    sign: str
    number: int
    text: str


def search(work: AgentWork, changes: Changes, text: str) -> list[Found]:
    """In the lines that were added or removed."""
    git = git_for(work, is_against_the_base=changes.is_against_the_base)
    holding = set(paths_holding(git, changes.old_tree, changes.new_tree, text))
    found = []
    for file in [file for file in changes.files if file.path in holding and file.kind == "text"][:_FILES_SEARCHED]:
        lines = (line for hunk in hunks_between(git, file.old, file.new, context=0) for line in hunk.numbered())
        fitting = (line for line in lines if line.sign in "+-" and text.lower() in line.text.lower())
        found += [Found(file.path, line.sign, line.new or line.old, line.text.strip()[:200]) for line in fitting]
    return found[:_MOST_FOUND]
