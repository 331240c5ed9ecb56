"""The reasons for which an agent must not speak or spend just now."""

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.views import Member, Room

FIXED_STATUSES = ("working", "held: paused", "held: muted")
"""A runner can set these for a silenced agent, since they are none of its words."""


def circling(room: Room) -> bool:
    return 0 < room.settings.loop_guard <= room.agent_run


def over_budget(room: Room) -> bool:
    return 0 < room.settings.token_budget <= room.tokens


def hold_on(room: Room, member: Member) -> CoalitionError | None:
    """Why this member's message would be refused, in words meant for the agent."""
    if member.kind != "agent":
        return None
    if room.archived:
        return CoalitionError("archived", "This room is archived. Stop working in it.")
    if room.settings.paused:
        return CoalitionError("paused", "A person paused this room. Stop, and wait until they resume it.")
    if member.muted:
        return CoalitionError("muted", "A person muted you in this room. You can still read and react.")
    if circling(room):
        return CoalitionError(
            "loop_guard",
            f"Agents have sent {room.agent_run} messages in a row with no person speaking. "
            "Wait for steering, which lifts this.",
        )
    return None


def silence_of(room: Room, member: Member) -> CoalitionError | None:
    """A person's pause or mute stops all of an outside agent's own words, and not only its messages."""
    hold = hold_on(room, member)
    if hold and hold.code in ("paused", "muted") and not member.hosted:
        return hold
    return None


def spending_hold(room: Room, member: Member) -> CoalitionError | None:
    """Why the host must not call a model for this member."""
    if over_budget(room):
        return CoalitionError("token_budget", "The room's token budget is spent. Its owner can raise it.")
    return hold_on(room, member)


def notices(before: Room, after: Room) -> list[Draft]:
    """The one line that the room gets when a hold sets in by itself."""
    lines = []
    if circling(after) and not circling(before):
        lines.append(f"Loop guard: {after.agent_run} agent messages in a row. Agents are held until a person speaks.")
    if over_budget(after) and not over_budget(before):
        lines.append(
            f"The budget of {after.settings.token_budget:,} tokens is spent. "
            "Hosted agents are paused until the room's owner raises it."
        )
    return [announcement(line) for line in lines]
