"""Seeing an agent's changes, and taking them back."""

from typing import TYPE_CHECKING

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.work import Teammate
from coalition_tui.tui import commands
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Picker

if TYPE_CHECKING:
    from coalition_tui.review.work import WhichTurn

action = Actions()


def _mate_called(ctx: Context, word: str) -> Teammate | None:
    team = [*ctx.session.team_here, *ctx.session.personal.team]
    return next((mate for mate in team if mate.id == word.removeprefix("@").lower()), None)


async def author_meant(ctx: Context, word: str, title: str) -> Teammate | None:
    """The agent that is named, or under review, or alone in the room. None if the person has picked none."""
    if word:
        if mate := _mate_called(ctx, word):
            return mate
        hint = did_you_mean(word, [one.id for one in ctx.session.personal.team])
        raise CoalitionError("member_not_found", f"You have no agent {quoted(word)}.{hint}")
    if ctx.mate:
        return ctx.mate
    await ctx.session.projects.look()
    here = [mate for mate in ctx.session.team_here if (mate.room, mate.id) in ctx.session.projects.summaries]
    if len(here) == 1:
        return here[0]
    nobody = "None of your agents in this room works in a git repository."
    return await ctx.ui.ask(Picker(title, [Choice(mate, mate.id) for mate in here], empty=nobody))


def _agent_and_turn(text: str) -> "tuple[str, WhichTurn]":
    """From `ID`, `ID 3`, `ID last` or `ID --turn 3`. The id may be left out."""
    words = [word for word in text.replace("=", " ").split() if word not in ("--turn", "turn")]
    which: WhichTurn = None
    if words and words[-1] == "last":
        which = "last"
    elif words and words[-1].isdecimal() and len(words[-1]) < 10:
        which = int(words[-1])
    if which is not None:
        words.pop()
    if len(words) > 1:
        raise CoalitionError("usage", "Give an agent's id, and perhaps a turn's number or `last`.")
    return "".join(words), which


@action("ctrl+l", slash="review", usage="[ID] [TURN|new]", menu=True)
async def review_tab(ctx: Context, text: str = "") -> None:
    """Review tab: what your agents have changed."""
    is_new = text.split()[-1:] in (["new"], ["--new"])
    word, which = _agent_and_turn(text.rpartition(" ")[0] if is_new else text)
    mate = ctx.mate
    if text or ctx.view.is_plain:
        mate = await author_meant(ctx, word, "Review")
        if mate is None:
            return
    await ctx.ui.show_changes(mate, "new" if is_new else which)


@action(slash="diff", usage="[ID [TURN] | PATH]", listed=False)
async def diff(ctx: Context, text: str = "") -> None:
    """An agent's changes. Without an id, put your working tree's diff into the composer."""
    for_the_composer = ctx.view.keymap.actions.get("insert_diff")
    names_an_agent = bool(text) and _mate_called(ctx, text.split()[0]) is not None
    if for_the_composer and not names_an_agent:
        await commands.run(ctx, for_the_composer, text)
    else:
        await review_tab(ctx, text)


@action("u", scope="review", slash="undo", usage="[ID] [TURN]")
async def undo(ctx: Context, text: str = "") -> None:
    """Take back the changes of an agent's last turn that made any, or of the turn that is shown."""
    await _turn_back(ctx, text, is_redo=False)


@action("U", scope="review", slash="redo", usage="[ID] [TURN]")
async def redo(ctx: Context, text: str = "") -> None:
    """Bring back the changes that you have undone."""
    await _turn_back(ctx, text, is_redo=True)


async def _turn_back(ctx: Context, text: str, *, is_redo: bool) -> None:
    from coalition_tui.review import operations

    word, which = _agent_and_turn(text)
    review = ctx.view.review
    if not text and "review" in ctx.scopes and review.changes and review.changes.turn:
        which = review.changes.turn.number
    if mate := await author_meant(ctx, word, "Redo a turn of" if is_redo else "Undo a turn of"):
        verb = "redo" if is_redo else "undo"
        turn = f"turn {which}" if isinstance(which, int) else "last turn"
        may_be_a_stray_key = "review" in ctx.scopes
        if may_be_a_stray_key and not await ctx.confirm(
            f"{verb.title()} {mate.id}'s {turn}?", "Later work stays.", verb
        ):
            return
        operation = operations.redo if is_redo else operations.undo
        ctx.ui.say(await ctx.session.workbench.call(operation, mate.id, mate.room, which))
        review.outdate()


@action(usage="ID TURN", listed=False)
async def open_turn(ctx: Context, text: str) -> None:
    """Open a turn's calls and diff."""
    agent, number = text.split()
    mate = ctx.mate or _mate_called(ctx, agent)
    if mate and int(number) and (mate.room, mate.id) in ctx.session.projects.summaries:
        await ctx.ui.show_changes(mate, int(number))
    else:
        await ctx.ui.show_agent(mate)
