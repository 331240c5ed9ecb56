"""Switching, creating and setting up rooms."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import is_id, slug
from coalition_tui.protocol.views import RoomSummary
from coalition_tui.tui.dialogs import Choice, Field, Form, Picker, Values
from coalition_tui.tui.registry import action

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp

_SWITCHES = {
    "steward": "The Steward checks for credentials and contact details",
    "guest_agents": "Members may bring their own agents",
    "vault": "Members may use the vault (the host's owner decides)",
}


def whole_number(text: str, what: str) -> int:
    digits = text.strip().replace(",", "").replace("_", "")
    if not (digits.isdecimal() and len(digits) < 16):
        raise CoalitionError("invalid", f"{what} must be a whole number, not {quoted(text)}.")
    return int(digits)


def _counts(room: RoomSummary) -> str:
    unread = f"{'999+' if room.unread > 999 else room.unread} unread" if room.unread else ""
    return "  ".join(filter(None, [f"@{room.mentions}" if room.mentions else "", unread, "archived" * room.archived]))


@action("ctrl+k", slash="room", usage="[ID]", hint="rooms", menu=True)
async def rooms(app: CoalitionApp, wanted: str = "") -> None:
    """Switch room."""
    session = app.session
    known = sorted(
        session.personal.rooms, key=lambda r: (r.archived, r.id == session.room_id, -r.mentions, not r.unread)
    )
    if wanted.lower() not in [room.id for room in known]:
        choices = [Choice(r.id, r.id if r.name == r.id else f"{r.name} ({r.id})", _counts(r)) for r in known]
        picked = await app.ask(Picker("Rooms", [*choices, Choice("+", "New room…", "/new")], query=wanted))
        if picked == "+":
            await new_room(app)
        wanted = "" if picked in (None, "+") else picked
    if wanted:
        await app.enter_room(wanted.lower())


@action(slash="new", usage="[NAME]")
async def new_room(app: CoalitionApp, name: str = "") -> None:
    """Create a room."""

    async def create(values: Values) -> None:
        name = values["name"]
        body = {"id": name if is_id(name) else slug(name, "room"), "name": name, "topic": values.get("topic", "")}
        await app.enter_room((await app.session.link.request("POST", "/v1/rooms", body))["id"])

    if name:
        await create({"name": name})
    else:
        await app.ask(Form("New room", [Field("name", "Name"), Field("topic", "Topic")], create, verb="create"))


async def set_text(app: CoalitionApp, path: str, field: Field, text: str) -> None:
    """Set one text of the room or of oneself: to what was typed after the command, or else in a form."""

    async def save(values: Values) -> None:
        await app.session.in_room("PATCH", path, values)

    await (save({field.name: text}) if text else app.ask(Form(field.label, [field], save)))


@action(slash="rename", usage="[NAME]")
async def rename(app: CoalitionApp, name: str = "") -> None:
    """Rename the room."""
    await set_text(app, "", Field("name", "The room's name", app.session.open_room.room.name), name)


@action(slash="topic", usage="[TEXT]")
async def topic(app: CoalitionApp, text: str = "") -> None:
    """Set the topic."""
    await set_text(app, "", Field("topic", "Topic", app.session.open_room.room.topic, many_lines=True), text)


@action(slash="pause", menu=True)
async def pause(app: CoalitionApp) -> None:
    """Pause the room: agents cannot post."""
    await app.session.in_room("PATCH", "", {"settings": {"paused": True}})
    app.say("Agents are told that the room is paused. /resume lets them go on.")


@action(slash="resume", menu=True, when=lambda app: bool(app.session.live and app.session.live.room.settings.paused))
async def resume(app: CoalitionApp) -> None:
    """Resume the room."""
    await app.session.in_room("PATCH", "", {"settings": {"paused": False}})


@action(slash="settings")
async def room_settings(app: CoalitionApp) -> None:
    """Room settings: loop guard, token budget, Steward, vault."""
    room = app.session.open_room.room
    now = room.settings.wire()
    fields = [
        Field("loop_guard", "Loop guard: most agent messages in a row (0 is off)", str(now["loop_guard"])),
        Field("token_budget", f"Token budget (0 is none; {room.tokens:,} spent)", str(now["token_budget"])),
        Field("on", "Switches", options=[(name, label, now[name]) for name, label in _SWITCHES.items()]),
    ]

    async def save(values: Values) -> None:
        chosen = {name: whole_number(values[name], name) for name in ("loop_guard", "token_budget")}
        chosen |= {name: name in values["on"] for name in _SWITCHES}
        changed = {name: value for name, value in chosen.items() if value != now[name]}
        await app.session.in_room("PATCH", "", {"settings": changed})

    await app.ask(Form("Room settings", fields, save, careful=True))


@action(slash="archive")
async def archive(app: CoalitionApp) -> None:
    """Archive the room, or reopen it."""
    archived = app.session.open_room.room.archived
    text = "It stays readable and searchable, but nobody can post. /archive reopens it."
    if archived or await app.confirm("Archive this room?", text, "archive"):
        await app.session.in_room("PATCH", "", {"archived": not archived})


@action(slash="leave")
async def leave(app: CoalitionApp) -> None:
    """Leave the room."""
    text = "Your agents leave with you. Only the room's owner can let you back in."
    if await app.confirm("Leave this room?", text, "leave"):
        await app.session.in_room("DELETE", f"/members/{app.session.open_room.you}")


@action("ctrl+t", slash="demo", when=lambda app: not app.in_browser)
async def demo(app: CoalitionApp) -> None:
    """Open a demo room with rule-driven example agents."""
    from coalition_tui.demo import ENDED
    from coalition_tui.demo.stage import demo_room

    await app.session.opened()
    here = app.session.open_room.room
    was_demo = any(member.status == ENDED for member in here.members) and not here.archived
    async with demo_room(app.session.link, app.session.home, here.id if was_demo else None) as (room, _):
        await app.enter_room(room)
        app.say("The example agents are starting. They stay for as long as this app is open.")
        await asyncio.Future()


@action(slash="demo-table", when=lambda app: not app.in_browser)
async def demo_table(app: CoalitionApp) -> None:
    """Watch two example people and a helper play a whole Table."""
    from coalition_tui.demo import table_play

    room = await table_play.new_room(app.session.link)
    await app.enter_room(room)
    await app.main.open_tab("table")
    await table_play.play(app.session.link, room, pause=1.2)
