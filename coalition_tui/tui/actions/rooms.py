"""Switching, creating and setting up rooms."""

import asyncio
from itertools import count

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import is_id, numbered, slug
from coalition_tui.protocol.views import RoomSummary
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.asking import set_text, whole_number
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Choice, Field, Form, Picker, Values

action = Actions()


_SWITCHES = {
    "steward": "The Steward checks for credentials and contact details",
    "guest_agents": "Members may bring their own agents",
    "vault": "Members may use the vault (the host's owner decides)",
}


def _counts(room: RoomSummary) -> str:
    notes = []
    if room.mentions:
        notes.append(f"@{room.mentions}")
    if room.unread:
        notes.append(f"{'999+' if room.unread > 999 else room.unread} unread")
    if room.archived:
        notes.append("archived")
    return "  ".join(notes)


@action("ctrl+k", slash="room", usage="[ID]", hint="rooms", menu=True)
async def rooms(ctx: Context, typed: str = "") -> None:
    """Switch room."""

    def urgency(room: RoomSummary) -> tuple[object, ...]:
        return room.archived, room.id == ctx.room_id, -room.mentions, not room.unread

    known = sorted(await ctx.host.rooms() if ctx.view.is_plain else ctx.session.personal.rooms, key=urgency)
    named = {room.name.casefold(): room.id for room in known} | {room.id: room.id for room in known}
    if typed.casefold() in named:
        await ctx.ui.enter_room(named[typed.casefold()])
        return
    choices = [Choice(r.id, r.id if r.name == r.id else f"{r.name} ({r.id})", _counts(r)) for r in known]
    picked = await ctx.ui.ask(Picker("Rooms", [*choices, Choice("+", "New room…", "/new")], query=typed))
    if picked == "+":
        await new_room(ctx)
    elif picked:
        await ctx.ui.enter_room(picked)


@action(slash="new", usage="[NAME]")
async def new_room(ctx: Context, name: str = "") -> None:
    """Create a room."""

    async def create(values: Values) -> None:
        name = values["name"]
        if not is_id(name) and any(room.name == name for room in ctx.session.personal.rooms):
            raise CoalitionError("room_exists", f"You have a room named {quoted(name)} already. Choose another name.")
        for number in count(1):
            room_id = name if is_id(name) else numbered(slug(name, "room"), number)
            try:
                created = await ctx.host.create_room(room_id, name=name, topic=values.get("topic", ""))
            except CoalitionError as error:
                # Ids are in ASCII, so many names lead to the same one.
                if error.code != "room_exists" or is_id(name):
                    raise
            else:
                await ctx.ui.enter_room(created.id)
                return

    if name:
        await create({"name": name})
    else:
        await ctx.ui.ask(Form("New room", [Field("name", "Name"), Field("topic", "Topic")], create, verb="create"))


@action(slash="rename", usage="[NAME]")
async def rename(ctx: Context, name: str = "") -> None:
    """Rename the room."""
    await set_text(ctx, ctx.room.change, Field("name", "The room's name", ctx.live.room.name), name)


@action(slash="topic", usage="[TEXT]")
async def topic(ctx: Context, text: str = "") -> None:
    """Set the topic."""
    await set_text(ctx, ctx.room.change, Field("topic", "Topic", ctx.live.room.topic, many_lines=True), text)


@action(slash="pause", menu=True)
async def pause(ctx: Context) -> None:
    """Pause the room: agents cannot post."""
    await ctx.room.change_settings(paused=True)
    ctx.ui.say("Agents are told that the room is paused. /resume lets them go on.")


@action(slash="resume", menu=True, offered_when=lambda ctx: bool(ctx.opened and ctx.opened.room.settings.paused))
async def resume(ctx: Context) -> None:
    """Resume the room."""
    await ctx.room.change_settings(paused=False)


@action(slash="settings")
async def room_settings(ctx: Context) -> None:
    """Room settings: loop guard, token budget, Steward, vault."""
    room = ctx.live.room
    now = room.settings.wire()
    fields = [
        Field("loop_guard", "Loop guard: most agent messages in a row (0 is off)", str(now["loop_guard"])),
        Field("token_budget", f"Tokens for hosted agents (0 is none; {room.tokens:,} spent)", str(now["token_budget"])),
        Field("on", "Switches", boxes=[Box(name, label, now[name]) for name, label in _SWITCHES.items()]),
    ]

    async def save(values: Values) -> None:
        chosen = {name: whole_number(values[name], name) for name in ("loop_guard", "token_budget")}
        chosen |= {name: name in values["on"] for name in _SWITCHES}
        changed = {name: value for name, value in chosen.items() if value != now[name]}
        await ctx.room.change_settings(**changed)

    await ctx.ui.ask(Form("Room settings", fields, save, careful=True))


@action(slash="archive")
async def archive(ctx: Context) -> None:
    """Archive the room, or reopen it."""
    archived = ctx.live.room.archived
    text = "It stays readable and searchable, but nobody can post. /archive reopens it."
    if archived or await ctx.confirm("Archive this room?", text, "archive"):
        await ctx.room.change(archived=not archived)


@action(slash="leave")
async def leave(ctx: Context) -> None:
    """Leave the room."""
    text = "Your agents leave with you. Only the room's owner can let you back in."
    if await ctx.confirm("Leave this room?", text, "leave"):
        await ctx.room.remove_member(ctx.live.you)
        others = [room.id for room in ctx.session.personal.rooms if room.id != ctx.live.room.id]
        if others:
            await ctx.ui.enter_room(others[0])


@action("ctrl+t", slash="demo")
async def demo(ctx: Context) -> None:
    """Open a demo room with rule-driven example agents."""
    ctx.ui.spawn(_keep_demo(ctx))


async def _keep_demo(ctx: Context) -> None:
    from coalition_tui.demo import TOPIC
    from coalition_tui.demo.stage import demo_room

    await ctx.session.opened()
    here = ctx.session.open_room.room
    all_have_stopped = all(work.state == "stopped" for work in ctx.session.open_room.work.values())
    # A page that is reloaded gets a new app, which starts the agents again in the same room.
    in_browser = ctx.view.in_browser
    is_reloaded = in_browser and here.topic == TOPIC and all_have_stopped and not here.archived
    staged = demo_room(ctx.session.link, ctx.session.home, here.id if is_reloaded else None, keeps_the_room=in_browser)
    async with staged as (room, _):
        await ctx.ui.enter_room(room)
        ctx.ui.say("The example agents are starting. The demo lasts for as long as this app is open.")
        ctx.session.files.set("demo", room if in_browser else "")
        await asyncio.Future()
