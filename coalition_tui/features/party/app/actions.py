"""The Party tab: opening it, searching, sleeping, and what Enter does."""

from coalition_tui.features.party.app import disputes, keeping, members, notes
from coalition_tui.features.party.app.action_context import has_vault, party_of, runs_party, show_change, tab_of
from coalition_tui.features.party.shapes import Dispute, Merge, Note, Sheet, Stranger
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Field, Form, Values

action = Actions()


def _is_searching(ctx: Context) -> bool:
    return ctx.view.has_visited("party") and bool(tab_of(ctx).query)


@action("f4", slash="party", menu=True)
async def party_tab(ctx: Context) -> None:
    """Party tab: the memory that your agents share."""
    await ctx.ui.open_tab("party")
    host = ctx.session.host
    if host and host.you.id == host.owner and not has_vault(ctx):
        await keeping.offer_a_party(ctx)
        return
    if not runs_party(ctx) or "party set-up" in ctx.view.offered:
        return
    is_set_up = (await party_of(ctx).view()).is_set_up
    if not is_set_up and ctx.ui.shows_tab("party"):
        ctx.view.offered.add("party set-up")
        await members.set_up_party(ctx)


@action("/", scope="party", hint="search", listed=False)
async def search_facts(ctx: Context) -> None:
    """Ask the vault a question, or search it."""
    tab = tab_of(ctx)

    async def find(values: Values) -> None:
        tab.query = values["query"]
        await tab.refresh()

    await ctx.ui.ask(
        Form(
            "Search the vault",
            [Field("query", "A question, or some words. None shows everything", tab.query)],
            find,
            verb="search",
        )
    )


@action("escape", scope="party", listed=False, when=_is_searching)
async def end_search(ctx: Context) -> None:
    """Leave the search."""
    tab_of(ctx).query = ""
    await tab_of(ctx).refresh()


@action("s", scope="party", slash="sleep", hint="sleep", when=runs_party)
async def sleep(ctx: Context) -> None:
    """Sleep: consolidate the vault's inbox."""
    inbox = (await party_of(ctx).view()).inbox
    left = []
    for number, episode in enumerate(inbox, 1):
        ctx.ui.say(f"Sleeping: episode {number} of {len(inbox)}")
        try:
            await party_of(ctx).sleep(episode)
        except CoalitionError as error:
            left.append(f"{episode} stays in the inbox: {error.message}")
    await party_of(ctx).sleep(None)
    await show_change(ctx)
    ctx.ui.say(f"Consolidated {plural(len(inbox) - len(left), 'episode')}. {' '.join(left[:2])}", error=bool(left))


@action("enter", scope="party", hint="open", listed=False)
async def party_enter(ctx: Context) -> None:
    """Open the dispute, merge, stranger, member, note or fact."""
    match subject := ctx.subject:
        case Dispute():
            await disputes.rule(ctx, subject)
        case Stranger():
            await members.meet(ctx, subject)
        case Sheet():
            await members.member_card(ctx, subject)
        case Merge():
            await notes.offer_merge(ctx, subject)
        case Note():
            await notes.read_note(ctx, subject.path)
        case (Note() as note, str(field)):
            await notes.fact_card(ctx, note, field)


@action(usage="ENTRY", listed=False)
async def attend_to_party(ctx: Context, entry_id: str) -> None:
    """Open the dispute, merge or stranger that an entry of Needs you is about."""
    if not ctx.view.is_plain:
        await ctx.ui.open_tab("party")
    view = await party_of(ctx).view()
    which = entry_id.split("/", 2)[2]
    if dispute := next((one for one in view.disputes if which.startswith(f"{one.path}/{one.field}/")), None):
        await disputes.rule(ctx, dispute)
    elif merge := next((one for one in view.merges if which == f"{one.note}|{one.into}"), None):
        await notes.offer_merge(ctx, merge)
    elif stranger := next((one for one in view.strangers if one.id == which), None):
        await members.meet(ctx, stranger)
