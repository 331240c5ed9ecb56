"""Hosted agents in the app."""

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Member
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.members import remove
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Field, Form, Values
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.view import AppFeature

action = Actions()


@action(slash="agent", usage="add [ID] [ROLE] | remove [ID]")
async def hosted_agent(ctx: Context, text: str = "") -> None:
    """Add a hosted agent with a role in a sentence."""
    verb, agent, role = [*text.split(maxsplit=2), "", "", ""][:3]
    if verb == "remove":
        await remove(ctx, agent)
        return
    if verb not in ("", "add"):
        raise CoalitionError("usage", "Write: /agent add ID ROLE, or /agent remove ID")

    async def add(values: Values) -> None:
        await ctx.room.add_member(values["id"].strip("@:"), "agent", purpose=values["role"])

    if role:
        await add({"id": agent, "role": role})
        return
    fields = [Field("id", "Its id", agent), Field("role", "Its role, in a sentence")]
    note = "The host runs it on its model. It follows steering, and answers when it is addressed."
    await ctx.ui.ask(Form("Hosted agent", fields, add, note=note))


def _role(session: Session, member: Member) -> str | None:
    if member.hosted == "own":
        return f"role: {member.purpose}"
    return None


FEATURE = AppFeature(actions=list(action), member_note=_role)
