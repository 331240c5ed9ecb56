"""Going to what is new, and reading one member alone."""

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.tui.action import Actions
from coalition_tui.tui.questions import Choice, Picker
from coalition_tui.tui.screen_actions.context import ScreenContext

action = Actions()


def _has_something_new(ctx: ScreenContext) -> bool:
    return ctx.opened is not None and (ctx.opened.first_unread is not None or ctx.session.reading.is_behind)


@action("f8", slash="unread", offered_when=_has_something_new, menu=True)
async def first_unread(ctx: ScreenContext) -> None:
    """Go to the first message that you have not read."""
    if ctx.session.reading.is_behind:
        await ctx.live.find_first_unread()
    if ctx.live.first_unread is None:
        ctx.ui.say("Nothing was unread when you opened this room.")
    else:
        await ctx.ui.show_message(ctx.live.first_unread)


@action("n", scope="transcript", hint="new", offered_when=_has_something_new, listed=False)
async def go_to_new(ctx: ScreenContext) -> None:
    """Go to the "new" line."""
    await first_unread(ctx)


@action("o", scope="transcript", slash="from", usage="[ID]", menu=True)
async def filter_author(ctx: ScreenContext, typed: str = "") -> None:
    """Show only one member's messages, or everyone's again."""
    live = ctx.live
    known = sorted({*(member.id for member in live.room.members), *(message.author.id for message in live.messages)})
    author = typed.removeprefix("@").lower() or None
    if author and author not in known:
        raise CoalitionError("member_not_found", f"No member {quoted(author)} here.{did_you_mean(author, known)}")
    if not (author or live.author):
        author = await ctx.ui.ask(Picker("Only the messages of", [Choice(one, one) for one in known]))
    if author != live.author:
        await live.show_only(author)
        await ctx.screen.transcript.to_end()
