"""The digest of what is new, and marking it all as read."""

from coalition_tui.protocol.digest import DigestLine
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.requests import put_request
from coalition_tui.tui.context import Context
from coalition_tui.tui.markup.inline import inline
from coalition_tui.tui.questions import Choice, Picker
from coalition_tui.tui.style.themes import Ink

action = Actions()

_ALL_READ = -1
_VERBS = {
    "finished": " finished ",
    "failed": " failed on ",
    "cut off": " was cut off in ",
    "claimed": " claimed ",
    "released": " released ",
}


@action("f9", slash="digest", menu=True)
async def digest(ctx: Context) -> None:
    """Digest of what is new: tasks, what is for you, last words, turns and claims."""
    live = ctx.live
    is_behind = ctx.session.reading.is_behind
    told = await ctx.room.digest(live.first_unread - 1 if live.first_unread and not is_behind else live.read)
    waiting = [entry for entry in ctx.session.requests if entry.room == live.room.id]
    choices = [_choice_for(one, ctx.view.ink) for one in told.lines if one.kind == "task"]
    choices += [Choice(entry, entry.text, "request") for entry in waiting]
    choices += [_choice_for(one, ctx.view.ink) for one in told.lines if one.kind != "task"]
    if is_behind:
        choices.append(Choice(_ALL_READ, "Mark all as read. What is for you stays in Needs you", "/read"))
    if told.messages > 999:
        amount = "999+ new messages"
    else:
        amount = plural(told.messages, "new message")
    chosen = await ctx.ui.ask(Picker(f"Digest of {amount}", choices, empty="Nothing is new."))
    if isinstance(chosen, NeedsYou):
        await put_request(ctx, chosen)
    elif chosen == _ALL_READ:
        await read_all(ctx)
    elif chosen:
        await ctx.ui.show_message(chosen)


def _choice_for(told: DigestLine, ink: Ink) -> Choice[int | NeedsYou]:
    if told.kind == "task":
        return Choice(told.seq or 0, f"{(told.state or '').capitalize()}: {told.text}", told.member)
    state = "waits for an answer" if told.state == "blocked" else told.state
    aside = " · ".join(filter(None, ["" if told.kind in _VERBS else told.kind, state]))
    return Choice(told.seq or 0, f"{told.member}{_VERBS.get(told.kind, ': ')}{inline(told.text, ink).text}", aside)


@action(slash="read")
async def read_all(ctx: Context) -> None:
    """Mark all of this room as read. Mentions that you have not seen stay in Needs you."""
    await ctx.session.reading.tell_the_host(ctx.live.room.seq)
