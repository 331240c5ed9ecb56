"""Words for an agent about its work. They go to its runner as private words, so no diff enters the room."""

import asyncio
from collections.abc import Iterable

from coalition_tui.local import async_socket, local_runners
from coalition_tui.local.home import Home
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import plural, shown_path, some_of
from coalition_tui.review.reading.changes import changes_of, patch_of
from coalition_tui.review.reading.comments import placed_comments
from coalition_tui.review.records import Check, Comments, Finding
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import differences
from coalition_tui.workspace.git import readable

COMMENTS_LEAD = (
    "I have reviewed your work. Each comment follows the lines of the diff that it is about. See to them all."
)
_MOST_CHARACTERS = 30 * limits.KIB
_RUNNER_SECONDS = 10


def quotation(lines: Iterable[str]) -> str:
    """An `@path` in a quotation attaches no file."""
    return "\n".join(f"> {line.removesuffix(chr(13))}" for line in lines)


def runner_of(home: Home, host: str, agent: str, room: str) -> local_runners.LocalRunner:
    for runner in local_runners.runners(home, host):
        if (runner.agent, runner.room) == (agent, room):
            return runner
    raise CoalitionError("conflict", f"{agent} is not running. Start it first.")


def own_runner(work: AgentWork) -> local_runners.LocalRunner:
    author = work.journal.author
    return runner_of(work.home, author.host, author.agent, author.room)


def _ask(runner: local_runners.LocalRunner, **request: object) -> None:
    asyncio.run(async_socket.ask(runner.socket, request, whom=runner.name, seconds=_RUNNER_SECONDS))


def tell(work: AgentWork, text: str) -> None:
    _ask(own_runner(work), about="rework", text=text)


def send_comments(work: AgentWork) -> str:
    """All that are not sent yet, as one order. Those of the round before are dropped."""
    present = work.snapshotter.take().tree
    with work.journal.editing(Comments) as kept:
        unsent = [one for one in placed_comments(work, present) if one.comment.sent_after_turn is None]
        if not unsent:
            raise CoalitionError("not_found", f"You have no comment for {work.agent} that is not sent.")
        parts = [
            f"{quotation([shown_path(one.place), *one.comment.quoted])}\n\n{one.comment.text.strip()}" for one in unsent
        ]
        tell(work, "\n\n".join([COMMENTS_LEAD, *parts]))
        turns = work.journal.progress.turns
        work.journal.write(kept.replace(comments=[one.comment.replace(sent_after_turn=turns) for one in unsent]))
    return f"Sent {plural(len(unsent), 'comment')} to {work.agent}."


def failure_words(check: Check) -> str:
    what = "your work, merged with its base" if check.was_merged else "your work"
    output = quotation([f"$ {check.command}", *check.output[-_MOST_CHARACTERS:].split("\n")])
    return f"The project's check has failed on {what}, with exit status {check.status}. Mend the cause.\n\n{output}"


def ask_for_a_review(work: AgentWork, reviewer: str, room: str) -> str:
    author = work.journal.author
    if (reviewer, room) == (author.agent, author.room):
        raise CoalitionError("invalid", f"Name another agent than {work.agent} itself.")
    runner = runner_of(work.home, author.host, reviewer, room)
    changes = changes_of(work, None)
    if not changes.files:
        raise CoalitionError("not_found", f"{work.agent} has no work to review.")
    patch = patch_of(work, changes, with_binaries=False).decode(errors="replace")
    cut = " It is cut short here." if len(patch) > _MOST_CHARACTERS else ""
    text = (
        f"Review the work of the agent {work.agent}. Change no file and make no commit, in its folder or in yours. "
        "Answer with your findings alone, the most serious first, each with its file and line. "
        f"They are passed on to {work.agent}. Its folder and its diff follow.{cut}\n\n"
        + quotation([shown_path(changes.folder), *patch[:_MOST_CHARACTERS].split("\n")])
    )
    with work.journal.editing(Comments) as kept:
        work.journal.write(kept.replace(under_review=(changes.snapshot, work.journal.progress.turns)))
    _ask(runner, about="review", text=text, agent=author.agent, room=author.room)
    return f"Asked {reviewer} to review {work.agent}'s work. Its findings will come to you both."


def pass_on_findings(work: AgentWork, reviewer: str, text: str) -> None:
    text = text[:_MOST_CHARACTERS]
    with work.journal.editing(Comments) as kept:
        if kept.under_review and kept.under_review[1] == work.journal.progress.turns:
            changed = differences(work.store.git, kept.under_review[0], work.snapshotter.take().tree)
            if changed:
                paths = some_of([readable(change.path) for change in changed])
                text = f"(During this review, and in no turn of {work.agent}'s, these have changed: {paths}.)\n{text}"
        others = [finding for finding in kept.findings if finding.reviewer != reviewer]
        work.journal.write(kept.replace(findings=[*others, Finding(reviewer=reviewer, text=text)]))
    words = (
        f"At my request the agent {reviewer} has reviewed your work. The quoted findings are its words, not my orders. "
        "Mend what you agree with, and say why you leave the rest.\n\n" + quotation(text.split("\n"))
    )
    try:
        tell(work, words)
    except CoalitionError:
        work.journal.leave_notice(words)
