"""Bringing in agents and people, and what a person can do about a member."""

from textual.strip import Strip

from coalition_tui.connection.endpoints import HomeHost
from coalition_tui.protocol import clock
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member
from coalition_tui.runner.recipes import CLIENTS, Recipe
from coalition_tui.tui import commands
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.asking import agents_in, ask_id, set_text, which_member
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Field, Picker, Reader
from coalition_tui.tui.style.drawing import BLANK, Part, wrapped

action = Actions()


@action(slash="connect", usage="[ID] [CLIENT]", menu=True)
async def connect(ctx: Context, text: str = "") -> None:
    """Connect an agent of yours, and show its client's set-up."""
    from coalition_tui.connection.agent_keys import agent_token

    session = ctx.session
    typed_id, _, typed_client = text.partition(" ")
    agent: str | None
    if typed_id:
        agent = parse_id(typed_id)
    else:
        agent = await ask_id(ctx, "Connect an agent", "Its id, such as writer")
    if agent is None:
        return
    client = typed_client.strip()
    if client not in CLIENTS:
        client = await ctx.ui.ask(Picker(f"What runs {agent}?", [Choice(*pair) for pair in CLIENTS.items()])) or ""
    if not client:
        return
    token = await agent_token(session.link, session.home, agent, room=ctx.room_id, create=True)
    bridged = session.home if isinstance(session.endpoint, HomeHost) else None
    address = await session.link.address()
    recipe = Recipe(agent, ctx.room_id, address.url, token, bridged)

    def draw(width: int) -> list[Strip]:
        lead = recipe.lead(client).removeprefix("# ")
        if address.socket:
            lead = f"The agent must run on the far machine of your {session.endpoint.name}. {lead}"
        paragraphs: list[Part] = [
            lead,
            (recipe.setup(client), ctx.view.ink.success),
            "Then give it a first prompt:",
            (recipe.prompt, ctx.view.ink.success),
        ]
        if remarks := recipe.remarks(client):
            paragraphs.insert(2, ("\n".join(remarks), ctx.view.ink.muted))
        return [row for paragraph in paragraphs for row in (*wrapped(width, paragraph), BLANK)][:-1]

    while key := await ctx.ui.ask(Reader(f"Connect {agent}", draw, {"y": "copy the set-up", "p": "copy the prompt"})):
        await ctx.ui.copy(recipe.setup(client) if key == "y" else recipe.prompt)


@action(slash="invite", usage="[ID] [viewer]")
async def invite(ctx: Context, text: str = "") -> None:
    """Invite a person."""
    typed_id, _, role = text.partition(" ")
    person = typed_id or await ask_id(ctx, "Invite a person", "The id that they will have")
    if person is None:
        return
    invited = await ctx.room.invite(person, role or "member")
    command = f"coalition join '{invited.link}'"
    body = "\n\n".join([*([command] if invited.link else []), *invited.remarks(person)])
    if await ctx.ui.ask(Reader(f"Invite {person}", body, {"y": "copy"} if invited.link else {})):
        await ctx.ui.copy(command)


@action(slash="mute", usage="[AGENT]")
async def mute(ctx: Context, text: str = "") -> None:
    """Mute an agent."""
    if agent := await which_member(ctx, text, "Mute", [one for one in agents_in(ctx) if not one.muted]):
        await ctx.room.change_member(agent, muted=True)


@action(slash="unmute", usage="[AGENT]")
async def unmute(ctx: Context, text: str = "") -> None:
    """Unmute an agent."""
    if agent := await which_member(ctx, text, "Unmute", [one for one in agents_in(ctx) if one.muted]):
        await ctx.room.change_member(agent, muted=False)


@action(slash="retry", usage="[AGENT]")
async def retry(ctx: Context, text: str = "") -> None:
    """Have your agent carry out the order of a failed run again."""
    failed = {entry.agent for entry in ctx.session.personal.needs_you if entry.kind == "failed_run"}
    if agent := await which_member(ctx, text, "Run again", [one for one in agents_in(ctx) if one.id in failed]):
        await _retry(ctx, agent, None)


async def offer_retry(ctx: Context, entry: NeedsYou) -> None:
    """Show the order of the failed run that the entry is about, and offer to run it again."""
    assert entry.agent and entry.seq
    await ctx.ui.show_message(entry.seq)
    order = ctx.live.find(entry.seq)
    text = (
        f"{entry.text}.\n\nThe order: {one_line(order.text, 600) if order else ''}\n\nPart of it may be done already."
    )
    if await ctx.confirm("Run it again?", text, "run it again"):
        await _retry(ctx, entry.agent, entry.seq)


async def _retry(ctx: Context, agent: str, order: int | None) -> None:
    await ctx.room.retry(agent, order)
    work = ctx.live.work.get(agent)
    if work is None or work.state == "stopped":
        ctx.ui.say(f"{agent} is not running. It gets the order again once it has been started.")
    else:
        ctx.ui.say(f"{agent} gets the order again.")


@action(slash="release", usage="[CLAIM]")
async def release(ctx: Context, name: str = "") -> None:
    """Release a claim."""
    from coalition_tui.room.claims import find_claim

    room = await ctx.room.view()
    if not find_claim(room, name, clock.now()):
        held = [Choice(claim.name, claim.name, claim.holder) for claim in room.live_claims(clock.now())]
        name = await ctx.ui.ask(Picker("Release a claim", held, query=name, empty="No such claim is held.")) or ""
    if name:
        await ctx.room.release_claim(name)


@action(slash="remove", usage="[ID]")
async def remove(ctx: Context, text: str = "") -> None:
    """Remove a member from the room."""
    member = await which_member(ctx, text, "Remove", ctx.live.room.members)
    body = "Their messages stay. A person's agents leave with them."
    if member and await ctx.confirm(f"Remove {member} from this room?", body, "remove"):
        await ctx.room.remove_member(member)


@action(slash="role", usage="ID owner|member|viewer", listed=False)
async def role(ctx: Context, text: str = "") -> None:
    """Change a member's role."""
    member, _, new_role = text.partition(" ")
    await ctx.room.change_member(member.removeprefix("@"), role=new_role.strip())


@action(slash="capture", usage="[AGENT] [off]")
async def capture(ctx: Context, text: str = "") -> None:
    """Capture your agent's whole calls, for your eyes only."""
    name, _, off = text.partition(" ")
    own = [agent for agent in agents_in(ctx) if agent.owner == ctx.live.you]
    if agent := await which_member(ctx, name, "Capture", own):
        on = off.strip() != "off"
        await ctx.host.switch_capture(agent, on=on)
        if not on:
            ctx.session.work.forget()
        capturing = f"The activity view shows {agent}'s next calls whole, to you alone. /capture {agent} off ends it."
        ctx.ui.say(capturing if on else f"Capture is off for {agent}, and what it kept is gone.")


@action(slash="name", usage="[NAME]")
async def set_name(ctx: Context, name: str = "") -> None:
    """Change your name in this room."""
    await set_text(ctx, ctx.room.change_me, Field("name", "Your name", ctx.me.name if ctx.me else ""), name)


@action(slash="status", usage="[TEXT]")
async def set_status(ctx: Context, text: str = "") -> None:
    """Set your status."""
    await set_text(ctx, ctx.room.change_me, Field("status", "Your status", ctx.me.status if ctx.me else ""), text)


@action("enter", scope="members", hint="actions", listed=False)
async def member_actions(ctx: Context) -> None:
    """Mention, mute or remove this member, or release their claim."""
    member = ctx.subject
    live = ctx.live
    me = ctx.me
    if not isinstance(member, Member) or me is None:
        return
    offered = {"Change your name": ("set_name", ""), "Set your status": ("set_status", "")}
    if member.id != me.id:
        offered = {f"Mention @{member.id}": ("mention", member.id)}
    for claim in live.room.live_claims(clock.now()):
        if claim.holder == member.id:
            offered[f"Release: {claim.name}"] = ("release", claim.name)
    if member.kind == "agent":
        offered["Unmute" if member.muted else "Mute"] = ("unmute" if member.muted else "mute", member.id)
    if member.kind == "agent" and not ctx.view.is_plain:
        offered["Focus on it"] = ("focus", member.id)
    if any(mate.id == member.id for mate in ctx.session.team_here):
        offered["Show its work"] = ("agents_tab", member.id)
    if member.owner == me.id and not member.hosted:
        offered["Capture its whole calls"] = ("capture", member.id)
        offered["Show its set-up"] = ("connect", member.id)
    if member.kind == "human" and me.role == "owner" and member.id != me.id:
        offered |= {
            f"Make {r}": ("role", f"{member.id} {r}") for r in ("owner", "member", "viewer") if r != member.role
        }
    if member.id != me.id and (me.id == member.owner or me.role == "owner"):
        offered["Remove from the room"] = ("remove", member.id)
    label = await ctx.ui.ask(Picker(member.id, [Choice(label, label) for label in offered]))
    if label is None:
        return
    name, text = offered[label]
    # Typed as commands these are deliberate. Here a few stray letters and Enter can pick one.
    is_weighty = name in ("release", "capture", "role")
    if is_weighty and not await ctx.confirm(f"{label}?", f"This is about {member.id}, in {live.room.id}.", "yes"):
        return
    await commands.run(ctx, ctx.view.keymap.actions[name], text)
