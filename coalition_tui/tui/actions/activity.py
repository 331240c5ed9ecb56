"""The activity view's filters, and the card for one call."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from textual.strip import Strip

from coalition_tui.client.lines import event_line
from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Call, Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import HOST_SEAT
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.protocol.views import EventPage
from coalition_tui.tui.actions.general import copy_text
from coalition_tui.tui.dialogs import CONFIRM, Choice, Picker, Reader
from coalition_tui.tui.drawing import BLANK, BOLD, Part, line, wrapped
from coalition_tui.tui.panes.calls import mark, took
from coalition_tui.tui.registry import action

if TYPE_CHECKING:
    from coalition_tui.client.call_log import CallLog
    from coalition_tui.tui.app import CoalitionApp

_SHOWN_CHARACTERS = 8000


def _log(app: CoalitionApp) -> CallLog:
    log: CallLog = app.main.tabs["activity"].calls
    return log


@action("f5", slash="activity", menu=True)
async def activity_view(app: CoalitionApp) -> None:
    """Activity view: every call, timings and a timeline."""
    await app.main.open_tab("room" if app.main.tab == "activity" else "activity")


@action("a", scope="activity")
async def filter_agent(app: CoalitionApp) -> None:
    """Filter by agent."""
    log = _log(app)
    agents = {member.id for member in app.session.open_room.room.members if member.kind == "agent"}
    seats = sorted({HOST_SEAT, *agents, *(call.seat for call in log.calls)})
    seat = await app.ask(Picker("Agent", [Choice("", "any agent"), *(Choice(seat, seat) for seat in seats)]))
    if seat is not None:
        await log.filter(log.wanted.but(seat=seat or None))


@action("t", scope="activity")
async def filter_tool(app: CoalitionApp) -> None:
    """Filter by tool."""
    log = _log(app)
    tools = sorted({one.tool for one in log.figures} | {call.tool for call in log.calls})
    tool = await app.ask(Picker("Tool", [Choice("", "any tool"), *(Choice(tool, tool) for tool in tools)]))
    if tool is not None:
        await log.filter(log.wanted.but(tool=tool or None))


@action("f", scope="activity")
async def filter_failed(app: CoalitionApp) -> None:
    """Show failed calls only, or all again."""
    log = _log(app)
    await log.filter(log.wanted.but(failed=not log.wanted.failed))


@action("space", scope="activity")
def freeze(app: CoalitionApp) -> None:
    """Freeze the view while calls keep coming, or let it run."""
    _log(app).freeze(not _log(app).frozen)


@action("enter", scope="figures", hint="filter by it", listed=False)
async def filter_this_tool(app: CoalitionApp) -> None:
    """Filter by this tool."""
    view, log = app.main.tabs["activity"], _log(app)
    if figures := view.figures.selected:
        app.main.set_focus(view.listed)
        await log.filter(log.wanted.but(tool=None if log.wanted.tool == figures.tool else figures.tool))


@action("enter", scope="calls", hint="card", listed=False)
async def call_card(app: CoalitionApp) -> None:
    """The call's card: arguments, result and the events that it produced."""
    call: Call | None = getattr(app.main.focused, "selected", None)
    if not isinstance(call, Call):
        return
    ink, member = app.ink, app.session.open_room.room.member(call.seat)
    is_yours = bool(member and member.owner == app.session.open_room.you and not member.hosted)
    whole = await _captured(app, call) if is_yours else None
    tokens = f", {call.tokens:,} tokens" if call.tokens else ""
    timing = f"{clock.local(call.at):%d %b %H:%M:%S}, {took(call, clock.now()) or 'not timed'}{tokens}"
    sections: dict[str, list[Part]] = {
        "": [
            line(mark(call, ink), f" {'running' if call.status == 'started' else call.status}  ", (timing, ink.muted))
        ],
        "Arguments": [
            line(f"{one_line(name)} = ", ("not public", ink.muted) if value is None else _json(value))
            for name, value in call.args.items()
        ],
        "Result": [one_line(call.result)] if call.result else [],
        "Events": [await _event(app, seq) for seq in call.events[:10]],
    }
    server, is_lent, _ = call.tool.removeprefix("mcp:").partition(".")
    if is_lent and call.status == "failed":
        sections["Result"].append((f"What the server printed is in the host's logs/tools-{server}.log", ink.muted))
    keys = {}
    if isinstance(whole, Capture):
        sections["Whole arguments, for you alone"] = [clean(whole.arguments[:_SHOWN_CHARACTERS])]
        sections[f"Whole {'error' if whole.failed else 'result'}, for you alone"] = [
            clean(_unwrapped(whole.result)[:_SHOWN_CHARACTERS])
        ]
        keys["y"] = "copy all of it"
    elif whole:
        sections["Whole call"], keys[CONFIRM] = [(whole, ink.muted)], "capture its next calls"

    def draw(width: int) -> list[Strip]:
        rows: list[Strip] = []
        for title, parts in sections.items():
            rows += [BLANK, line((title, ink.accent + BOLD))] if title and parts else []
            rows += [row for part in parts for row in wrapped(width, part, indent=2 * bool(title))]
        return rows

    key = await app.ask(Reader(f"{app.session.open_room.room.tag(call.seat)} · {call.tool}", draw, keys))
    if key == CONFIRM:
        app.do("capture", call.seat)
    elif key and isinstance(whole, Capture):
        await copy_text(app, f"{whole.arguments}\n{whole.result}")


def _unwrapped(result: str) -> str:
    """A lent tool's own text first, since in MCP's envelope a traceback is one escaped line."""
    with suppress(ValueError, TypeError, KeyError):
        return "\n".join([*(part["text"] for part in json.loads(result)["content"]), "", result])
    return result


def _json(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False))


async def _captured(app: CoalitionApp, call: Call) -> Capture | str:
    """The whole call, or why there is none."""
    try:
        return Capture(**await app.session.link.request("GET", f"/v1/members/{call.seat}/capture/{call.call}"))
    except CoalitionError as error:
        return error.message


async def _event(app: CoalitionApp, seq: int) -> str:
    page = EventPage(**await app.session.in_room("GET", "/events", after=seq - 1, limit=1))
    told = next((event_line(event) or f"{event.type} {_json(event.data)}" for event in page.events), "")
    return f"{seq}  {one_line(told, 300)}"
