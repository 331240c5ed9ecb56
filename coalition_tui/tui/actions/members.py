"""Bringing in agents and people, and what a person can do about a member."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from textual.strip import Strip

from coalition_tui.client.endpoints import HomeHost
from coalition_tui.protocol import clock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Invited, Member
from coalition_tui.runner.recipes import CLIENTS, Recipe
from coalition_tui.tui.actions.general import copy_text
from coalition_tui.tui.actions.rooms import set_text
from coalition_tui.tui.dialogs import Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.drawing import BLANK, Part, wrapped
from coalition_tui.tui.registry import action

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp


async def _which(app: CoalitionApp, text: str, title: str, among: list[Member]) -> str | None:
    if text:
        return parse_id(text.removeprefix("@"))
    return await app.ask(Picker(title, [Choice(m.id, m.id, m.label) for m in among], empty="There is none."))


def _agents(app: CoalitionApp) -> list[Member]:
    return [member for member in app.session.open_room.room.members if member.kind == "agent"]


async def _ask_id(app: CoalitionApp, title: str, label: str) -> str:
    answer: Values = {}

    async def keep(values: Values) -> None:
        answer["id"] = parse_id(values["id"])

    await app.ask(Form(title, [Field("id", label)], keep, verb="go on"))
    return str(answer.get("id", ""))


@action(slash="connect", usage="[ID] [CLIENT]", menu=True)
async def connect(app: CoalitionApp, text: str = "") -> None:
    """Connect an agent of yours, and show its client's set-up."""
    from coalition_tui.client.agent_keys import agent_token

    session, (agent, _, client) = app.session, text.partition(" ")
    agent = parse_id(agent) if agent else await _ask_id(app, "Connect an agent", "Its id, such as writer")
    if agent and client.strip() not in CLIENTS:
        client = await app.ask(Picker(f"What runs {agent}?", [Choice(*pair) for pair in CLIENTS.items()])) or ""
    if not (agent and (client := client.strip())):
        return
    token = await agent_token(session.link, session.home, agent, room=session.room_id, create=True)
    bridged = session.home if isinstance(session.endpoint, HomeHost) else None
    address = await session.link.address()
    recipe = Recipe(agent, session.room_id, address.url, token, bridged)

    def draw(width: int) -> list[Strip]:
        lead = recipe.lead(client).removeprefix("# ")
        if address.socket:
            lead = f"The agent must run on the far machine of your {session.endpoint.name}. {lead}"
        paragraphs: list[Part] = [
            lead,
            (recipe.setup(client), app.ink.success),
            "Then give it a first prompt:",
            (recipe.prompt, app.ink.success),
        ]
        if remarks := recipe.remarks(client):
            paragraphs.insert(2, ("\n".join(remarks), app.ink.muted))
        return [row for paragraph in paragraphs for row in (*wrapped(width, paragraph), BLANK)][:-1]

    while key := await app.ask(Reader(f"Connect {agent}", draw, {"y": "copy the set-up", "p": "copy the prompt"})):
        await copy_text(app, recipe.setup(client) if key == "y" else recipe.prompt)


@action(slash="agent", usage="add [ID] [ROLE] | remove [ID]")
async def hosted_agent(app: CoalitionApp, text: str = "") -> None:
    """Seat a hosted agent with a role in a sentence."""
    verb, agent, role = [*re.split(r"\s+", text, maxsplit=2), "", ""][:3]
    if verb == "remove":
        await remove(app, agent)
        return
    if verb not in ("", "add"):
        raise CoalitionError("usage", "Write: /agent add ID ROLE, or /agent remove ID")

    async def add(values: Values) -> None:
        body = {"id": values["id"].strip("@:"), "kind": "agent", "purpose": values["role"]}
        await app.session.in_room("POST", "/members", body)

    fields = [Field("id", "Its id", agent), Field("role", "Its role, in a sentence")]
    note = "The host runs it on its model. It follows steering, and answers when it is addressed."
    await (add({"id": agent, "role": role}) if role else app.ask(Form("Hosted agent", fields, add, note=note)))


@action(slash="invite", usage="[ID] [viewer]")
async def invite(app: CoalitionApp, text: str = "") -> None:
    """Invite a person."""
    person, _, role = text.partition(" ")
    if not (person := person or await _ask_id(app, "Invite a person", "The id that they will have")):
        return
    invited = Invited(**await app.session.in_room("POST", "/invitations", {"id": person, "role": role or "member"}))
    command = f"coalition join '{invited.link}'"
    body = "\n\n".join([*([command] if invited.link else []), *invited.remarks(person)])
    if await app.ask(Reader(f"Invite {person}", body, {"y": "copy"} if invited.link else None)):
        await copy_text(app, command)


@action(slash="mute", usage="[AGENT]")
async def mute(app: CoalitionApp, text: str = "") -> None:
    """Mute an agent."""
    if agent := await _which(app, text, "Mute", [one for one in _agents(app) if not one.muted]):
        await app.session.in_room("PATCH", f"/members/{agent}", {"muted": True})


@action(slash="unmute", usage="[AGENT]")
async def unmute(app: CoalitionApp, text: str = "") -> None:
    """Unmute an agent."""
    if agent := await _which(app, text, "Unmute", [one for one in _agents(app) if one.muted]):
        await app.session.in_room("PATCH", f"/members/{agent}", {"muted": False})


@action(slash="retry", usage="[AGENT]")
async def retry(app: CoalitionApp, text: str = "") -> None:
    """Have your agent carry out the order of a failed run again."""
    failed = {entry.agent for entry in app.session.personal.needs_you if entry.kind == "failed_run"}
    if agent := await _which(app, text, "Run again", [one for one in _agents(app) if one.id in failed]):
        await _retry(app, agent, None)


@action(usage="ENTRY", listed=False)
async def offer_retry(app: CoalitionApp, entry_id: str) -> None:
    """Show the order of the failed run that an entry of Needs you is about, and offer to run it again."""
    entry = next((one for one in app.session.personal.needs_you if one.id == entry_id), None)
    if not (entry and entry.agent and entry.seq):
        return
    await app.main.transcript.go_to(entry.seq)
    order = app.session.open_room.find(entry.seq)
    text = (
        f"{entry.text}.\n\nThe order: {one_line(order.text, 600) if order else ''}\n\nPart of it may be done already."
    )
    if await app.confirm("Run it again?", text, "run it again"):
        await _retry(app, entry.agent, entry.seq)


async def _retry(app: CoalitionApp, agent: str, order: int | None) -> None:
    await app.session.in_room("POST", f"/members/{agent}/retry", {"order": order})
    app.say(f"Asked {agent}'s runner to run it again.")


@action(slash="release", usage="[CLAIM]")
async def release(app: CoalitionApp, name: str = "") -> None:
    """Release a claim."""
    from coalition_tui.room.claims import find_claim

    room = app.session.open_room.room
    if not find_claim(room, name, clock.now()):
        held = [Choice(claim.name, claim.name, claim.holder) for claim in room.live_claims(clock.now())]
        name = await app.ask(Picker("Release a claim", held, query=name, empty="No such claim is held.")) or ""
    if name:
        await app.session.in_room("POST", "/claims", {"name": name, "release": True})


@action(slash="remove", usage="[ID]")
async def remove(app: CoalitionApp, text: str = "") -> None:
    """Remove a member from the room."""
    member = await _which(app, text, "Remove", app.session.open_room.room.members)
    body = "Their messages stay. A person's agents leave with them."
    if member and await app.confirm(f"Remove {member} from this room?", body, "remove"):
        await app.session.in_room("DELETE", f"/members/{member}")


@action(slash="role", usage="ID owner|member|viewer", listed=False)
async def role(app: CoalitionApp, text: str = "") -> None:
    """Change a member's role."""
    member, _, wanted = text.partition(" ")
    await app.session.in_room("PATCH", f"/members/{parse_id(member.removeprefix('@'))}", {"role": wanted.strip()})


@action(slash="capture", usage="[AGENT] [off]")
async def capture(app: CoalitionApp, text: str = "") -> None:
    """Capture your agent's whole calls, for your eyes only."""
    name, _, off = text.partition(" ")
    own = [agent for agent in _agents(app) if agent.owner == app.session.open_room.you]
    if agent := await _which(app, name, "Capture", own):
        on = off.strip() != "off"
        await app.session.link.request("PUT", f"/v1/members/{agent}/capture", {"on": on})
        kept = f"The cards of {agent}'s next calls show them whole, to you alone. /capture {agent} off ends it."
        app.say(kept if on else f"Capture is off for {agent}, and what it kept is gone.")


@action(slash="name", usage="[NAME]")
async def set_name(app: CoalitionApp, name: str = "") -> None:
    """Change your name in this room."""
    await set_text(app, "/me", Field("name", "Your name", app.session.me.name if app.session.me else ""), name)


@action(slash="status", usage="[TEXT]")
async def set_status(app: CoalitionApp, text: str = "") -> None:
    """Set your status."""
    await set_text(app, "/me", Field("status", "Your status", app.session.me.status if app.session.me else ""), text)


@action("enter", scope="members", hint="actions", listed=False)
async def member_actions(app: CoalitionApp) -> None:
    """Mention, mute or remove this member, or release their claim."""
    member, live, me = app.main.status.selected, app.session.open_room, app.session.me
    if member is None or me is None:
        return
    offered = {"Change your name": ("set_name", ""), "Set your status": ("set_status", "")}
    if member.id != me.id:
        offered = {f"Mention @{member.id}": ("mention", member.id)}
    for claim in live.room.live_claims(clock.now()):
        if claim.holder == member.id:
            offered[f"Release: {claim.name}"] = ("release", claim.name)
    if member.kind == "agent":
        offered["Unmute" if member.muted else "Mute"] = ("unmute" if member.muted else "mute", member.id)
    if member.owner == me.id and not member.hosted:
        offered["Capture its whole calls"] = ("capture", member.id)
        offered["Show its set-up"] = ("connect", member.id)
    if member.kind == "human" and me.role == "owner" and member.id != me.id:
        offered |= {
            f"Make {r}": ("role", f"{member.id} {r}") for r in ("owner", "member", "viewer") if r != member.role
        }
    if member.id != me.id and (me.id == member.owner or me.role == "owner"):
        offered["Remove from the room"] = ("remove", member.id)
    label = await app.ask(Picker(member.id, [Choice(label, label) for label in offered]))
    if label is None:
        return
    name, text = offered[label]
    # Typed as commands these are deliberate. Here a few stray letters and Enter can pick one.
    is_weighty = name in ("release", "capture", "role")
    if is_weighty and not await app.confirm(f"{label}?", f"This is about {member.id}, in {live.room.id}.", "yes"):
        return
    if app.session.room_id == live.room.id:
        app.do(name, text)


@action(scope="members", usage="ID", listed=False)
def mention(app: CoalitionApp, member: str) -> None:
    """Mention a member."""
    app.main.go_to(app.main.composer)
    app.main.composer.type(f"@{member} ")
