"""Running the party: setting it up, seating and retiring members, ruling on disputes, and recording facts."""

from itertools import zip_longest
from typing import TYPE_CHECKING, cast

from textual.strip import Strip

from coalition_tui.features.party.shapes import Dispute, Note, Report, Sheet, Stranger
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, one_line, plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.drawing import BLANK, BOLD, line, wrapped
from coalition_tui.tui.questions import Box, Field, Form, Reader, Values

if TYPE_CHECKING:
    from coalition_tui.features.party.app.tab import PartyTab
    from coalition_tui.features.party.client import PartyClient

action = Actions()


def _tab(ctx: Context) -> "PartyTab":
    return cast("PartyTab", ctx.view.tab("party"))


def _party(ctx: Context) -> "PartyClient":
    from coalition_tui.features.party.client import PartyClient

    return PartyClient(ctx.room)


async def _show_change(ctx: Context) -> None:
    if ctx.view.has_visited("party"):
        await _tab(ctx).refresh()


def _is_searching(ctx: Context) -> bool:
    return ctx.view.has_visited("party") and bool(_tab(ctx).query)


def _has_vault(ctx: Context) -> bool:
    return bool(ctx.opened and ctx.opened.room.settings.vault)


def _runs_party(ctx: Context) -> bool:
    host = ctx.session.host
    return _has_vault(ctx) and host is not None and host.you.id == host.owner


@action("f4", slash="party", menu=True)
async def party_tab(ctx: Context) -> None:
    """Party tab: the memory that your agents share."""
    await ctx.ui.open_tab("party")
    if not _runs_party(ctx) or "party set-up" in ctx.view.offered:
        return
    is_set_up = (await _party(ctx).view()).is_set_up
    if not is_set_up and ctx.ui.shows_tab("party"):
        ctx.view.offered.add("party set-up")
        await set_up_party(ctx)


@action("c", scope="party", hint="domains", when=_runs_party)
async def set_up_party(ctx: Context) -> None:
    """Set your id in the vault, and the domains."""
    view = await _party(ctx).view()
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
        await _party(ctx).set_up(values["human"], domains)
        await _show_change(ctx)
        to_add.extend(values.get("agents", []))

    note = "Your agents share one folder of notes. An agent's word is canon on notes tagged with one of its domains."
    await ctx.ui.ask(Form("Set up the party", fields, save, note=note, careful=True))
    for agent in to_add:
        await add_member(ctx, agent)


@action("a", scope="party", usage="ID", hint="add", when=_runs_party)
async def add_member(ctx: Context, agent: str = "") -> None:
    """Add a member."""
    view = await _party(ctx).view()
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
        await _party(ctx).add_member(agent or values["id"], authority, values["title"] or None, values["lane"] or None)
        await _show_change(ctx)

    await ctx.ui.ask(Form(f"Add {agent or 'an agent'}", fields, save, verb="add it", careful=True))


@action("f", scope="party", slash="fact", hint="record a fact", when=_has_vault)
async def record_fact(ctx: Context, note: str = "", field: str = "", value: str = "") -> None:
    """Record a fact of your own in the vault."""

    async def save(values: Values) -> None:
        verdict = await _party(ctx).record(values["note"], values["field"], values["value"])
        await _show_change(ctx)
        ctx.ui.say(f"{verdict.note}, {verdict.field}: {verdict.value} ({verdict.status})")

    fields = [
        Field("note", "Note: who or what it is about", note),
        Field("field", "Field", field),
        Field("value", "Value", value),
    ]
    await ctx.ui.ask(Form("Record a fact", fields, save, verb="record", careful=True))


@action("f", scope="transcript", when=_has_vault)
async def fact_from_message(ctx: Context) -> None:
    """Record a fact from the selected message."""
    await record_fact(ctx, value=one_line(ctx.message.text, 2000))


@action("/", scope="party", hint="search", listed=False)
async def search_facts(ctx: Context) -> None:
    """Search the facts and the free text."""
    tab = _tab(ctx)

    async def find(values: Values) -> None:
        tab.query = values["query"]
        await tab.refresh()

    await ctx.ui.ask(
        Form("Search the vault", [Field("query", "Words; none shows everything", tab.query)], find, verb="search")
    )


@action("escape", scope="party", listed=False, when=_is_searching)
async def end_search(ctx: Context) -> None:
    """Leave the search."""
    _tab(ctx).query = ""
    await _tab(ctx).refresh()


@action("s", scope="party", slash="sleep", hint="sleep", when=_runs_party)
async def sleep(ctx: Context) -> None:
    """Sleep: consolidate the vault's inbox."""
    inbox = (await _party(ctx).view()).inbox
    left = []
    for number, episode in enumerate(inbox, 1):
        ctx.ui.say(f"Sleeping: episode {number} of {len(inbox)}")
        try:
            await _party(ctx).sleep(episode)
        except CoalitionError as error:
            left.append(f"{episode} stays in the inbox: {error.message}")
    await _party(ctx).sleep(None)
    await _show_change(ctx)
    ctx.ui.say(f"Consolidated {plural(len(inbox) - len(left), 'episode')}. {' '.join(left[:2])}", error=bool(left))


@action("enter", scope="party", hint="open", listed=False)
async def party_enter(ctx: Context) -> None:
    """Rule on the dispute, meet the stranger, or open the member or the fact."""
    match subject := ctx.subject:
        case Dispute():
            await _rule(ctx, subject)
        case Stranger():
            await _meet(ctx, subject)
        case Sheet():
            await _member_card(ctx, subject)
        case (Note() as note, str(field)):
            await _fact_card(ctx, note, field)


@action(usage="ENTRY", listed=False)
async def attend_to_party(ctx: Context, entry_id: str) -> None:
    """Open the dispute or the stranger that an entry of Needs you is about."""
    if not ctx.view.is_plain:
        await ctx.ui.open_tab("party")
    view = await _party(ctx).view()
    which = entry_id.split("/", 2)[2]
    if dispute := next((one for one in view.disputes if which.startswith(f"{one.path}/{one.field}/")), None):
        await _rule(ctx, dispute)
    elif stranger := next((one for one in view.strangers if one.id == which), None):
        await _meet(ctx, stranger)


def _source(report: Report) -> str:
    return one_line(
        " · ".join(
            filter(None, [report.by or "written by hand", report.at[:16].replace("T", " "), report.src.strip("[]")])
        )
    )


async def _rule(ctx: Context, dispute: Dispute) -> None:
    ink = ctx.view.ink
    sides = dispute.sides[:9]

    def draw(width: int) -> list[Strip]:
        across = max(1, min(len(sides), width // 18))
        each = (width + 3) // across - 3
        rows = list[Strip]()
        columns = [
            [
                *wrapped(each, (f"{number}  ", ink.accent + BOLD), (one_line(side[0].value), BOLD)),
                *(row for report in side for row in (BLANK, *wrapped(each, (_source(report), ink.muted)))),
            ]
            for number, side in enumerate(sides, 1)
        ]
        for first in range(0, len(columns), across):
            for cells in zip_longest(*columns[first : first + across], fillvalue=BLANK):
                rows.append(
                    line(*(part for cell in cells for part in ((" │ ", ink.rule), cell.extend_cell_length(each)))).crop(
                        3
                    )
                )
            rows.append(BLANK)
        return rows[:-1]

    keys = {str(number): "is true" for number in range(1, len(sides) + 1)} | {"o": "another value"}
    key = await ctx.ui.ask(Reader(f"{dispute.note}, {dispute.field}", draw, keys if _runs_party(ctx) else {}))
    if key == "o":
        await record_fact(ctx, dispute.path, dispute.field)
    elif key:
        value = sides[int(key) - 1][0].value
        if not await ctx.confirm(f"{dispute.note}, {dispute.field}", f"Your word makes this canon: {value}", "rule"):
            return
        await _party(ctx).record(dispute.path, dispute.field, value)
        await _show_change(ctx)
        ctx.ui.say(f"Ruled: {dispute.note}, {dispute.field} is {value}.")


async def _meet(ctx: Context, stranger: Stranger) -> None:
    said = {"Name": stranger.title, "Lane": stranger.lane, "Runs on": stranger.host, "Model": stranger.model}
    told = "\n".join(f"{label}: {one_line(text)}" for label, text in said.items() if text)
    text = (
        f"In its own words:\n\n{told}\n\n{clean(stranger.about)}".strip()
        if stranger.introduced
        else "It writes to the vault, and has not introduced itself."
    )
    keys = {"a": "approve", **({"d": "dismiss"} if stranger.introduced else {})}
    key = await ctx.ui.ask(Reader(f"{stranger.id}, a stranger", text, keys if _runs_party(ctx) else {}))
    if key == "a":
        await add_member(ctx, stranger.id)
    elif key == "d" and await ctx.confirm(f"Dismiss {stranger.id}?", "Its introduction is removed.", "dismiss"):
        await _party(ctx).dismiss(stranger.id)
        await _show_change(ctx)


async def _member_card(ctx: Context, sheet: Sheet) -> None:
    details = {"Lane": sheet.lane, "Authority": ", ".join(sheet.authority) or "none", "Runs on": sheet.host}
    text = (
        "".join(f"{label}: {value}\n" for label, value in details.items() if value)
        + f"\nEdit party/{sheet.id}.md to change it."
    )
    warning = "Its authority is emptied and its token revoked. Its sheet and its facts stay."
    wants = await ctx.ui.ask(Reader(sheet.title or sheet.id, text, {"r": "retire"} if _runs_party(ctx) else {}))
    if wants and await ctx.confirm(f"Retire {sheet.id}?", warning, "retire"):
        await _party(ctx).retire(sheet.id)
        await _show_change(ctx)


async def _fact_card(ctx: Context, note: Note, field: str) -> None:
    fact = note.facts[field]
    lines = [f"{fact.value}  ({fact.status})", *(f"  {_source(report)}" for report in (fact, *fact.also))]
    for title, reports in (("Others say", fact.rivals), ("Earlier", fact.history[::-1])):
        if reports:
            lines += [f"\n{title}", *(f"  {one_line(one.value)}  {_source(one)}" for one in reports)]
    if await ctx.ui.ask(
        Reader(f"{note.name}, {field}", "\n".join([*lines, f"\nIn {note.path}"]), {"f": "record your own value"})
    ):
        await record_fact(ctx, note.path, field, fact.value)
