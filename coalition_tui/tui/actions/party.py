"""Running the party: setting it up, seating and retiring members, ruling on disputes, and recording facts."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING

from textual.strip import Strip

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, one_line, plural
from coalition_tui.tui.actions.messages import selected
from coalition_tui.tui.dialogs import Field, Form, Reader, Values
from coalition_tui.tui.drawing import BLANK, BOLD, line, wrapped
from coalition_tui.tui.registry import action

if TYPE_CHECKING:
    from coalition_tui.protocol.party import Dispute, Note, PartyView, Report, Sheet, Stranger
    from coalition_tui.tui.app import CoalitionApp
    from coalition_tui.tui.panes.party import PartyPane


def _pane(app: CoalitionApp) -> PartyPane:
    pane: PartyPane = app.main.tabs["party"]
    return pane


def _has_vault(app: CoalitionApp) -> bool:
    return bool(app.session.live and app.session.live.room.settings.vault)


def _runs_party(app: CoalitionApp) -> bool:
    host = app.session.host
    return _has_vault(app) and host is not None and host.you.id == host.owner


async def _view(app: CoalitionApp) -> PartyView:
    from coalition_tui.protocol.party import PartyView

    return PartyView(**await app.session.in_room("GET", "/party", seconds=300))


async def _change(app: CoalitionApp, method: str, path: str, body: object = None) -> Values:
    answer: Values = await app.session.in_room(method, f"/party{path}", body, seconds=600)
    if app.main.tab == "party":
        await _pane(app).load()
    return answer


@action("f4", slash="party", menu=True)
async def party_tab(app: CoalitionApp) -> None:
    """Party tab: the memory that your agents share."""
    first_visit = "party" not in app.main.tabs
    await app.main.open_tab("party")
    if first_visit and _runs_party(app) and not (await _view(app)).is_set_up and app.main.tab == "party":
        await set_up_party(app)


@action("c", scope="party", hint="domains", when=_runs_party)
async def set_up_party(app: CoalitionApp) -> None:
    """Set your id in the vault, and the domains."""
    view, live = await _view(app), app.session.open_room
    own = (member.id for member in live.room.members if member.owner == live.you and not member.hosted)
    seen = sorted({*own, *(stranger.id for stranger in view.strangers)} - {sheet.id for sheet in view.members})
    fields = [
        Field("human", "Your id in the vault", view.human),
        Field("domains", "Domains: the tags that agents can have authority over, with commas", ", ".join(view.domains)),
        *([Field("agents", "Add the agents already seen", options=[(one, one, True) for one in seen])] if seen else []),
    ]
    to_add: list[str] = []

    async def save(values: Values) -> None:
        domains = [name for name in map(str.strip, values["domains"].split(",")) if name]
        await _change(app, "PUT", "/config", {"human": values["human"], "domains": domains})
        to_add.extend(values.get("agents", []))

    note = "Your agents share one folder of notes. An agent's word is canon on notes tagged with one of its domains."
    await app.ask(Form("Set up the party", fields, save, note=note, careful=True))
    for agent in to_add:
        await add_member(app, agent)


@action("a", scope="party", usage="ID", hint="add", when=_runs_party)
async def add_member(app: CoalitionApp, agent: str = "") -> None:
    """Add a member."""
    view = await _view(app)
    said = next((stranger for stranger in view.strangers if stranger.id == agent), None)
    domains = [Field("authority", "Authority", options=[(name, name, False) for name in view.domains])]
    fields = [
        *([] if agent else [Field("id", "Its id")]),
        Field("title", "Name", said.title if said else ""),
        Field("lane", "Lane: what it does, and what it stays out of", said.lane if said else ""),
        *(domains if view.domains else []),
    ]

    async def save(values: Values) -> None:
        given = {name: values.get(name) or None for name in ("title", "lane")}
        await _change(
            app, "POST", "/members", {"id": agent or values["id"], "authority": values.get("authority", []), **given}
        )

    await app.ask(Form(f"Seat {agent or 'an agent'}", fields, save, verb="seat it", careful=True))


@action("f", scope="party", slash="fact", hint="record a fact", when=_has_vault)
async def record_fact(app: CoalitionApp, note: str = "", field: str = "", value: str = "") -> None:
    """Record a fact of your own in the vault."""

    async def save(values: Values) -> None:
        verdict = await _change(app, "POST", "/facts", {name: values[name] for name in ("note", "field", "value")})
        app.say(f"{verdict['note']}, {verdict['field']}: {verdict['value']} ({verdict['status']})")

    fields = [
        Field("note", "Note: who or what it is about", note),
        Field("field", "Field", field),
        Field("value", "Value", value),
    ]
    await app.ask(Form("Record a fact", fields, save, verb="record", careful=True))


@action("f", scope="transcript", when=_has_vault)
async def fact_from_message(app: CoalitionApp) -> None:
    """Record a fact from the selected message."""
    await record_fact(app, value=one_line(selected(app).text, 2000))


@action("/", scope="party", hint="search", listed=False)
async def search_facts(app: CoalitionApp) -> None:
    """Search the facts and the free text."""
    pane = _pane(app)

    async def find(values: Values) -> None:
        pane.query_text = values["query"]
        await pane.load()
        pane.select(None)

    await app.ask(
        Form("Search the vault", [Field("query", "Words; none shows everything", pane.query_text)], find, verb="search")
    )


@action("escape", scope="party", listed=False, when=lambda app: app.main.tab == "party" and bool(_pane(app).query_text))
async def end_search(app: CoalitionApp) -> None:
    """Leave the search."""
    _pane(app).query_text = ""
    await _pane(app).load()


@action("s", scope="party", slash="sleep", hint="sleep", when=_runs_party)
async def sleep(app: CoalitionApp) -> None:
    """Sleep: consolidate the vault's inbox."""
    inbox, left = (await _view(app)).inbox, []
    for number, episode in enumerate(inbox, 1):
        app.say(f"Sleeping: episode {number} of {len(inbox)}")
        try:
            await app.session.in_room("POST", "/party/sleep", {"episode": episode}, seconds=600)
        except CoalitionError as error:
            left.append(f"{episode} stays in the inbox: {error.message}")
    await _change(app, "POST", "/sleep", {})
    app.say(f"Consolidated {plural(len(inbox) - len(left), 'episode')}. {' '.join(left[:2])}", error=bool(left))


@action("enter", scope="party", hint="open", listed=False)
async def party_enter(app: CoalitionApp) -> None:
    """Rule on the dispute, meet the stranger, or open the member or the fact."""
    from coalition_tui.protocol.party import Dispute, Sheet, Stranger

    match subject := _pane(app).subject:
        case Dispute():
            await _rule(app, subject)
        case Stranger():
            await _meet(app, subject)
        case Sheet():
            await _member_card(app, subject)
        case (note, field):
            await _fact_card(app, note, field)


@action(usage="ENTRY", listed=False)
async def attend_to_party(app: CoalitionApp, entry_id: str) -> None:
    """Open the dispute or the stranger that an entry of Needs you is about."""
    view, which = await _view(app), entry_id.split("/", 2)[2]
    if dispute := next((one for one in view.disputes if which.startswith(f"{one.path}/{one.field}/")), None):
        await _rule(app, dispute)
    elif stranger := next((one for one in view.strangers if one.id == which), None):
        await _meet(app, stranger)


def _source(report: Report) -> str:
    return one_line(
        " · ".join(
            filter(None, [report.by or "written by hand", report.at[:16].replace("T", " "), report.src.strip("[]")])
        )
    )


async def _rule(app: CoalitionApp, dispute: Dispute) -> None:
    ink, sides = app.ink, dispute.sides[:9]

    def draw(width: int) -> list[Strip]:
        across = max(1, min(len(sides), width // 18))
        each, rows = (width + 3) // across - 3, list[Strip]()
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
    key = await app.ask(Reader(f"{dispute.note}, {dispute.field}", draw, keys if _runs_party(app) else None))
    if key == "o":
        await record_fact(app, dispute.path, dispute.field)
    elif key:
        value = sides[int(key) - 1][0].value
        if not await app.confirm(f"{dispute.note}, {dispute.field}", f"Your word makes this canon: {value}", "rule"):
            return
        await _change(app, "POST", "/facts", {"note": dispute.path, "field": dispute.field, "value": value})
        app.say(f"Ruled: {dispute.note}, {dispute.field} is {value}.")


async def _meet(app: CoalitionApp, stranger: Stranger) -> None:
    said = {"Name": stranger.title, "Lane": stranger.lane, "Runs on": stranger.host, "Model": stranger.model}
    told = "\n".join(f"{label}: {one_line(text)}" for label, text in said.items() if text)
    text = (
        f"In its own words:\n\n{told}\n\n{clean(stranger.about)}".strip()
        if stranger.introduced
        else "It writes to the vault, and has not introduced itself."
    )
    keys = {"a": "approve", **({"d": "dismiss"} if stranger.introduced else {})}
    key = await app.ask(Reader(f"{stranger.id}, a stranger", text, keys if _runs_party(app) else None))
    if key == "a":
        await add_member(app, stranger.id)
    elif key == "d" and await app.confirm(f"Dismiss {stranger.id}?", "Its introduction is removed.", "dismiss"):
        await _change(app, "DELETE", f"/introductions/{stranger.id}")


async def _member_card(app: CoalitionApp, sheet: Sheet) -> None:
    details = {"Lane": sheet.lane, "Authority": ", ".join(sheet.authority) or "none", "Runs on": sheet.host}
    text = (
        "".join(f"{label}: {value}\n" for label, value in details.items() if value)
        + f"\nEdit party/{sheet.id}.md to change it."
    )
    warning = "Its authority is emptied and its token revoked. Its sheet and its facts stay."
    wants = await app.ask(Reader(sheet.title or sheet.id, text, {"r": "retire"} if _runs_party(app) else None))
    if wants and await app.confirm(f"Retire {sheet.id}?", warning, "retire"):
        await _change(app, "POST", f"/members/{sheet.id}/retire")


async def _fact_card(app: CoalitionApp, note: Note, field: str) -> None:
    fact = note.facts[field]
    lines = [f"{fact.value}  ({fact.status})", *(f"  {_source(report)}" for report in (fact, *fact.also))]
    for title, reports in (("Others say", fact.rivals), ("Earlier", fact.history[::-1])):
        lines += [f"\n{title}", *(f"  {one_line(one.value)}  {_source(one)}" for one in reports)] if reports else []
    if await app.ask(
        Reader(f"{note.name}, {field}", "\n".join([*lines, f"\nIn {note.path}"]), {"f": "record your own value"})
    ):
        await record_fact(app, note.path, field, fact.value)
