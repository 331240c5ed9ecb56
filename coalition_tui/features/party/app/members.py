"""Setting the party up, and seating and retiring its members."""

from coalition_tui.features.party.app.action_context import party_of, runs_party, show_change
from coalition_tui.features.party.shapes import Sheet, Stranger
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Field, Form, Reader, Values

action = Actions()


@action("c", scope="party", hint="domains", when=runs_party)
async def set_up_party(ctx: Context) -> None:
    """Set your id in the vault, and the domains."""
    view = await party_of(ctx).view()
    live = ctx.live
    own = (member.id for member in live.room.members if member.owner == live.you and not member.hosted)
    seen = sorted({*own, *(stranger.id for stranger in view.strangers)} - {sheet.id for sheet in view.members})
    fields = [
        Field("human", "Your id in the vault", view.human),
        Field("domains", "Domains: the tags that agents can have authority over, with commas", ", ".join(view.domains)),
        *(
            [Field("agents", "Add the agents already seen", boxes=[Box(one, one, True) for one in seen])]
            if seen
            else []
        ),
    ]
    to_add: list[str] = []

    async def save(values: Values) -> None:
        domains = [name for name in map(str.strip, values["domains"].split(",")) if name]
        await party_of(ctx).set_up(values["human"], domains)
        await show_change(ctx)
        to_add.extend(values.get("agents", []))

    note = "Your agents share one folder of notes. An agent's word is canon on notes tagged with one of its domains."
    await ctx.ui.ask(Form("Set up the party", fields, save, note=note, careful=True))
    for agent in to_add:
        await add_member(ctx, agent)


@action("a", scope="party", usage="ID", hint="add", when=runs_party)
async def add_member(ctx: Context, agent: str = "") -> None:
    """Add a member."""
    view = await party_of(ctx).view()
    said = next((stranger for stranger in view.strangers if stranger.id == agent), None)
    domains = [Field("authority", "Authority", boxes=[Box(name, name, False) for name in view.domains])]
    fields = [
        *([] if agent else [Field("id", "Its id")]),
        Field("title", "Name", said.title if said else ""),
        Field("lane", "Lane: what it does, and what it stays out of", said.lane if said else ""),
        *(domains if view.domains else []),
    ]

    async def save(values: Values) -> None:
        authority = values.get("authority", [])
        await party_of(ctx).add_member(
            agent or values["id"], authority, values["title"] or None, values["lane"] or None
        )
        await show_change(ctx)

    await ctx.ui.ask(Form(f"Add {agent or 'an agent'}", fields, save, verb="add it", careful=True))


async def meet(ctx: Context, stranger: Stranger) -> None:
    said = {"Name": stranger.title, "Lane": stranger.lane, "Runs on": stranger.host, "Model": stranger.model}
    told = "\n".join(f"{label}: {one_line(text)}" for label, text in said.items() if text)
    if stranger.introduced:
        text = f"In its own words:\n\n{told}\n\n{clean(stranger.about)}".strip()
    else:
        text = "It writes to the vault, and has not introduced itself."
    keys = {"a": "approve", **({"d": "dismiss"} if stranger.introduced else {})}
    key = await ctx.ui.ask(Reader(f"{stranger.id}, a stranger", text, keys if runs_party(ctx) else {}))
    if key == "a":
        await add_member(ctx, stranger.id)
    elif key == "d" and await ctx.confirm(f"Dismiss {stranger.id}?", "Its introduction is removed.", "dismiss"):
        await party_of(ctx).dismiss(stranger.id)
        await show_change(ctx)


async def member_card(ctx: Context, sheet: Sheet) -> None:
    details = {"Lane": sheet.lane, "Authority": ", ".join(sheet.authority) or "none", "Runs on": sheet.host}
    text = (
        "".join(f"{label}: {value}\n" for label, value in details.items() if value)
        + f"\nEdit party/{sheet.id}.md to change it."
    )
    warning = "Its authority is emptied and its token revoked. Its sheet and its facts stay."
    wants = await ctx.ui.ask(Reader(sheet.title or sheet.id, text, {"r": "retire"} if runs_party(ctx) else {}))
    if wants and await ctx.confirm(f"Retire {sheet.id}?", warning, "retire"):
        await party_of(ctx).retire(sheet.id)
        await show_change(ctx)
