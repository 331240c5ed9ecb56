"""Commenting on an agent's work, checking it and landing it."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.text import one_line, some_of
from coalition_tui.protocol.work import Teammate
from coalition_tui.tasks import until_one_ends
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.projects import ask_for_commands
from coalition_tui.tui.actions.reviewing import author_meant
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Choice, Field, Form, Picker, Reader, Values

if TYPE_CHECKING:
    from coalition_tui.review.changing.checking import Verdict
    from coalition_tui.review.reading.review_state import ReviewState

action = Actions()

_COMMENT = re.compile(r"(?s)(\S+)\s+(.+?):(\d{1,9})(?:-(\d{1,9}))?\s+(.+)")
_WAYS_TO_LAND = {
    "--keep-commits": "Keep its own commits",
    "--unchecked": "Skip the check",
    "--pr": "Push its branch and open a pull request instead",
}


def _has_unsent_comments(ctx: Context) -> bool:
    state = ctx.view.review.state if "review" in ctx.scopes else None
    return state is not None and any(placed.comment.sent_after_turn is None for placed in state.comments)


@action(slash="comment", usage="ID PATH:LINE[-LINE] WORDS", private=True, listed=False)
async def comment_by_number(ctx: Context, text: str = "") -> None:
    """Comment on lines of an agent's file. /send sends your comments."""
    from coalition_tui.review import operations

    found = _COMMENT.fullmatch(text.strip())
    if found is None:
        raise CoalitionError("usage", "Write it as in: /comment claude shop/cart.py:12-14 raise an error here")
    agent, path, first, last, words = found.groups()
    if mate := await author_meant(ctx, agent, ""):
        lines = (int(first), int(last or first))
        await ctx.session.workbench.call(operations.comment_on_lines, mate.id, mate.room, path, *lines, words)
        ctx.ui.say(f"Noted. /send {mate.id} sends your comments.")


@action("s", scope="review", slash="send", usage="[ID]", hint="send comments", offered_when=_has_unsent_comments)
async def send_comments(ctx: Context, text: str = "") -> None:
    """Send your comments to the agent, as one private order."""
    from coalition_tui.review import operations

    if mate := await author_meant(ctx, text, "Send your comments to"):
        _tell_of(ctx, await ctx.session.workbench.call(operations.send_comments, mate.id, mate.room))


def _tell_of(ctx: Context, done: str) -> None:
    ctx.ui.say(done)
    ctx.view.review.outdate()


def _run_in_view(
    ctx: Context, mate: Teammate, what: str, run: "Callable[[Callable[[str], None]], Awaitable[Verdict]]"
) -> None:
    """It can take minutes, so the person goes on meanwhile."""
    titles = (f"check {mate.id}", f"land {mate.id}")
    if any(output.title in titles and output.room == mate.room for output in ctx.session.outputs.running):
        raise CoalitionError("conflict", f"A check or a landing of {mate.id}'s work is running. /cancel stops it.")
    output = ctx.session.outputs.begin(mate.room, f"{what} {mate.id}")
    is_stopped = asyncio.Event()
    output.stop = is_stopped.set
    verdicts = []

    async def until_the_verdict() -> None:
        verdicts.append(await run(output.add))

    async def follow() -> None:
        try:
            await until_one_ends(until_the_verdict(), is_stopped.wait())
        finally:
            output.end(failed=not (verdicts and verdicts[0].has_succeeded))
            ctx.view.review.outdate()
        if not verdicts:
            ctx.ui.say(f"Stopped: {output.title}.")
        elif verdicts[0].can_be_mended:
            key = (
                f"/mend {mate.id}"
                if ctx.view.is_plain or not ctx.ui.shows_tab("review")
                else ctx.view.keymap.shown("mend")
            )
            ctx.ui.say(f"{verdicts[0].text} {key} sends that to {mate.id} to mend.", error=True)
        else:
            ctx.ui.say(verdicts[0].text, error=not verdicts[0].has_succeeded)
            for feature in ctx.session.features:
                if feature.after_landing:
                    await feature.after_landing(ctx.session, mate, verdicts[0])
            await _go_on_to_the_next(ctx, mate)

    ctx.ui.spawn(follow())


async def _go_on_to_the_next(ctx: Context, mate: Teammate) -> None:
    """If the agent on screen has nothing left to review."""
    await ctx.session.projects.look()
    shown = ctx.view.review.mate
    summary = ctx.session.projects.summaries.get((mate.room, mate.id))
    if shown and (shown.room, shown.id) == (mate.room, mate.id) and summary and not summary.files:
        ctx.view.review.turn_to(None)


@action("x", scope="review", slash="cancel", hint="stop", offered_when=lambda ctx: bool(ctx.session.outputs.running))
def cancel(ctx: Context) -> None:
    """Stop the commands, checks and landings that run for you."""
    if not ctx.session.outputs.running:
        raise CoalitionError("not_found", "No command, check or landing of yours is running.")
    for output in ctx.session.outputs.running:
        if output.stop:
            output.stop()


@action("t", scope="review", slash="check", usage="[ID]", hint="check")
async def check(ctx: Context, text: str = "") -> None:
    """Run the project's check on an agent's work."""
    from coalition_tui.review import operations

    mate = await author_meant(ctx, text, "Check the work of")
    if mate is None:
        return
    workbench = ctx.session.workbench
    project = await workbench.call(operations.project_of_agent, mate.id, mate.room)
    if project.commands.check or ctx.view.in_browser or await ask_for_commands(ctx, project):
        _run_in_view(ctx, mate, "check", lambda say: workbench.follow(say, operations.check, mate.id, mate.room))


@action("o", scope="review", listed=False)
async def show_check(ctx: Context) -> None:
    """The end of the last check's output."""
    state = ctx.view.review.state
    if not (state and state.check):
        raise CoalitionError("not_found", "Its work has not been checked.")
    await ctx.ui.ask(
        Reader(f"{one_line(state.check.command, 50)} · exit status {state.check.status}", state.check.output)
    )


@action("l", scope="review", slash="land", usage="[ID] [--keep-commits] [--unchecked] [--pr]", hint="land")
async def land(ctx: Context, text: str = "") -> None:
    """Merge an agent's work with its base, check the result, and move the base to it."""
    from coalition_tui.review import operations
    from coalition_tui.review.changing.landing import How

    flags = [word for word in text.split() if word.startswith("-")]
    if unknown := [flag for flag in flags if flag not in _WAYS_TO_LAND]:
        raise CoalitionError("usage", f"/land has no option {quoted(unknown[0])}. It has {', '.join(_WAYS_TO_LAND)}.")
    mate = await author_meant(ctx, " ".join(word for word in text.split() if word not in flags), "Land the work of")
    if mate is None:
        return
    workbench = ctx.session.workbench
    state = await workbench.call(operations.review, mate.id, mate.room, None)
    changes = state.changes
    if changes.is_working:
        raise CoalitionError("conflict", f"{mate.id} is still working. Let it finish or stop it, then land its work.")
    if not (changes.files or changes.ahead):
        raise CoalitionError("not_found", f"{mate.id} has nothing to land.")

    async def submit(values: Values) -> None:
        chosen = values["how"]
        how = How(
            message=values["message"],
            keep_commits="--keep-commits" in chosen,
            unchecked="--unchecked" in chosen,
            pull_request="--pr" in chosen,
            snapshot=changes.snapshot,
        )
        keep(values)
        _run_in_view(ctx, mate, "land", lambda say: workbench.follow(say, operations.land, mate.id, mate.room, how))

    def keep(values: Values) -> None:
        ctx.view.unsent_forms[draft] = values

    draft = f"land {mate.room} {mate.id} {state.first_order or changes.snapshot}"
    order = await ctx.view.review.order_text(mate.room, state.first_order)
    message = ctx.view.unsent_forms.get(draft, {}).get("message")
    message = message or await workbench.call(operations.usual_message, mate.id, mate.room, order)
    fields = [Field("message", "The commit's message", message, many_lines=True, selected=message.partition("\n")[0])]
    ways = _WAYS_TO_LAND if changes.has_worktree else {"--unchecked": _WAYS_TO_LAND["--unchecked"]}
    fields.append(Field("how", "Options", boxes=[Box(flag, label, flag in flags) for flag, label in ways.items()]))
    title = f"Land {mate.id}'s work on {changes.base}"
    await ctx.ui.ask(Form(title, fields, submit, note=_before_landing(state), verb="land", careful=True, keep=keep))


def _before_landing(state: "ReviewState") -> str:
    from coalition_tui.review import words

    files = state.changes.files
    lines = [f"{words.size_of(files)}: {some_of([file.path for file in files])}"]
    if state.unlooked_paths:
        lines.append(f"It has changed since you looked: {some_of(state.unlooked_paths)}.")
    elif not state.has_been_looked_at:
        lines.append("You have not opened all its work yet.")
    if any(placed.comment.sent_after_turn is None for placed in state.comments):
        lines.append("You have comments that are not sent.")
    return "\n".join([*lines, *words.remarks_on(state.changes), *words.standing_lines(state.summary)])


@action("m", scope="review", slash="mend", usage="[ID]")
async def mend(ctx: Context, text: str = "") -> None:
    """Send an agent its failed check, or its clash with the base, for it to mend."""
    from coalition_tui.review import operations

    if mate := await author_meant(ctx, text, "Have it mended by"):
        _tell_of(ctx, await ctx.session.workbench.call(operations.mend, mate.id, mate.room))


@action("b", scope="review", slash="update", usage="[ID]")
async def update(ctx: Context, text: str = "") -> None:
    """Bring an agent's worktree up to date with its base."""
    from coalition_tui.review import operations

    if mate := await author_meant(ctx, text, "Bring up to date"):
        _tell_of(ctx, await ctx.session.workbench.call(operations.update, mate.id, mate.room))


@action("r", scope="review", slash="reviewer", usage="[ID] [REVIEWER]", hint="ask a reviewer")
async def ask_a_reviewer(ctx: Context, text: str = "") -> None:
    """Ask another agent to review the work without changing it."""
    from coalition_tui.review import operations

    author_word, reviewer_word = [*text.split(), "", ""][:2]
    mate = await author_meant(ctx, author_word, "Have a reviewer look at the work of")
    if mate is None:
        return
    others = [one for one in ctx.session.personal.team if one.room == mate.room and one.id != mate.id]
    others = [one for one in others if one.work.state != "stopped" and one.setup and one.setup.takes_private_words]
    reviewer: Teammate | None
    if reviewer_word:
        reviewer = await author_meant(ctx, reviewer_word, "")
    elif len(others) == 1:
        reviewer = others[0]
    else:
        nobody = "No other agent of yours is running in its room. /start brings one in."
        reviewer = await ctx.ui.ask(
            Picker("Reviewer", [Choice(one, one.id, one.work.state) for one in others], empty=nobody)
        )
    if reviewer:
        asking = ctx.session.workbench.call(operations.ask_for_a_review, mate.id, mate.room, reviewer.id, reviewer.room)
        _tell_of(ctx, await asking)
