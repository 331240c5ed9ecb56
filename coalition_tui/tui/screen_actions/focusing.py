"""Putting one agent in focus."""

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.views import Member
from coalition_tui.tui.action import Actions
from coalition_tui.tui.questions import Choice, Picker
from coalition_tui.tui.screen_actions.context import ScreenContext

action = Actions()


def _agents(ctx: ScreenContext) -> list[str]:
    return [member.id for member in ctx.live.members_by_life() if member.kind == "agent"]


@action(slash="focus", usage="[ID|all]", menu=True)
async def focus(ctx: ScreenContext, typed: str = "") -> None:
    """Put an agent in focus: the composer addresses it, and the transcript shows your orders and its answers."""
    agents = _agents(ctx)
    choices = [*(Choice(agent, agent) for agent in agents), Choice(EVERYONE, "The whole room")]
    chosen = typed.removeprefix("@").lower() or await ctx.ui.ask(Picker("Focus on", choices))
    if chosen is None:
        return
    if chosen not in (*agents, EVERYONE):
        raise CoalitionError("member_not_found", f"No agent {quoted(chosen)} here.{did_you_mean(chosen, agents)}")
    await ctx.session.focus_on(None if chosen == EVERYONE else chosen)
    ctx.screen.go_to(ctx.screen.composer)
    await ctx.screen.transcript.to_end()


async def _step(ctx: ScreenContext, step: int) -> None:
    work = ctx.live.work
    running = [agent for agent in _agents(ctx) if agent not in work or work[agent].state != "stopped"]
    ring = [EVERYONE, *running]
    at = ring.index(ctx.session.focus) if ctx.session.focus in ring else 0
    await focus(ctx, ring[(at + step) % len(ring)])


@action("ctrl+down alt+down", scope="composer", hint="agent", offered_when=lambda ctx: bool(ctx.session.team_here))
async def focus_next(ctx: ScreenContext) -> None:
    """Focus on the next agent, and after the last on the whole room."""
    await _step(ctx, +1)


@action("ctrl+up alt+up", scope="composer", listed=False)
async def focus_previous(ctx: ScreenContext) -> None:
    """Focus on the previous agent."""
    await _step(ctx, -1)


@action("f", scope="members", hint="focus", listed=False)
async def focus_member(ctx: ScreenContext) -> None:
    """Focus on this agent."""
    if isinstance(ctx.subject, Member):
        await focus(ctx, ctx.subject.id if ctx.subject.kind == "agent" else EVERYONE)


@action("f", scope="agents", hint="focus", listed=False)
async def focus_mate(ctx: ScreenContext) -> None:
    """Go to this agent's room, with it in focus."""
    if ctx.mate:
        await ctx.ui.enter_room(ctx.mate.room)
        await ctx.session.focus_on(ctx.mate.id)
        await ctx.screen.transcript.to_end()
