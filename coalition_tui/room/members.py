"""Joining, leaving, and what can be changed about a member."""

from coalition_tui.protocol import limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.commands import AddMember, ChangeMe, ChangeMember, RemoveMember
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Member, Role, Room
from coalition_tui.room.names import check_name, passing_for

NEWCOMER_HISTORY = 20


def find_member(room: Room, member_id: str) -> Member:
    if member := room.member(member_id):
        return member
    hint = did_you_mean(member_id, (member.id for member in room.members))
    raise CoalitionError("member_not_found", f"No member {member_id!r} in {room.id!r}.{hint}")


def add(turn: Turn, command: AddMember) -> list[Draft]:
    _require_right_to_add(turn, command)
    if turn.room.member(command.id):
        return []
    if len(turn.room.members) >= limits.MEMBERS:
        raise CoalitionError("room_full", f"A room holds {limits.MEMBERS} members at most. Remove one first.")
    name = command.name or command.id
    check_name(turn.room, command.id, name)
    # A hosted agent with no purpose only works at the Table, and reads no messages.
    reads = command.kind == "agent" and (command.hosted is None or command.purpose is not None)
    stays_a_viewer = command.id in turn.room.demoted_away and turn.actor.role != "owner"
    joined = p.MemberJoined(
        **command.model_dump(include={"id", "kind", "owner", "hosted"}),
        role="viewer" if stays_a_viewer else command.role,
        muted=command.id in turn.room.muted_away,
        name=name,
        purpose=command.purpose or "",
        since=turn.past.before_last(NEWCOMER_HISTORY) if reads else None,
    )
    unmasked = [Draft(SYSTEM, p.MemberChanged(id=other, name=other)) for other in passing_for(turn.room, command.id)]
    return [*unmasked, turn.draft(joined)]


def _require_right_to_add(turn: Turn, command: AddMember) -> None:
    turn.require_person("add a member")
    if command.kind == "human":
        turn.require_owner("add a person")
        return
    _refuse_agent_as_owner(command.role == "owner")
    if turn.actor.kind != "system":
        turn.require(command.owner == turn.actor.id, "its owner", f"bring {command.id!r} into a room")
    if not turn.room.settings.guest_agents:
        turn.require_owner("add an agent, unless they turn on guest_agents")


def _refuse_agent_as_owner(would_own: bool) -> None:
    if would_own:
        raise CoalitionError("forbidden", "An agent cannot own a room.")


def remove(turn: Turn, command: RemoveMember) -> list[Draft]:
    member = find_member(turn.room, command.id)
    if turn.actor.id not in (member.id, member.owner):
        turn.require_owner("remove someone else")
    _keep_an_owner(turn.room, member)
    leaving = [other for other in turn.room.members if member.id in (other.id, other.owner)]
    return [turn.draft(p.MemberLeft(id=other.id)) for other in leaving]


def _keep_an_owner(room: Room, member: Member) -> None:
    if [other.id for other in room.members if other.role == "owner"] == [member.id]:
        raise CoalitionError(
            "conflict", f"{member.id} is the room's only owner. Make someone else an owner, or archive it."
        )


def change_member(turn: Turn, command: ChangeMember) -> list[Draft]:
    member = find_member(turn.room, command.id)
    turn.require_person("mute an agent or change a role")
    drafts = []
    if command.muted not in (None, member.muted):
        if member.kind != "agent":
            raise CoalitionError("invalid", f"{member.id} is a person. Only an agent can be muted.")
        drafts.append(turn.draft(p.MemberChanged(id=member.id, muted=command.muted)))
        drafts.append(announcement(f"{turn.actor.id} {'muted' if command.muted else 'unmuted'} {member.id}."))
    if command.role not in (None, member.role):
        turn.require_owner("change a role")
        _refuse_agent_as_owner(member.kind == "agent" and command.role == "owner")
        _keep_an_owner(turn.room, member)
        drafts += _new_role(turn, member, command.role or member.role)
    return drafts


def _new_role(turn: Turn, member: Member, role: Role) -> list[Draft]:
    """A viewer must not speak through an agent."""
    if role != "viewer" and is_a_viewers(turn.room, member):
        raise CoalitionError("conflict", f"{member.id} belongs to {member.owner}, a viewer. Change that role first.")
    drafts = [turn.draft(p.MemberChanged(id=member.id, role=role))]
    agents = [agent.id for agent in turn.room.members if agent.owner == member.id and agent.role != "viewer"]
    if role == "viewer" and agents:
        drafts += [turn.draft(p.MemberChanged(id=agent, role="viewer")) for agent in agents]
        drafts.append(announcement(f"{member.id} is now a viewer, and so are their agents: {', '.join(agents)}."))
    return drafts


def is_a_viewers(room: Room, member: Member) -> bool:
    owner = room.member(member.owner) if member.owner else None
    return owner is not None and owner.role == "viewer"


def change_me(turn: Turn, command: ChangeMe) -> list[Draft]:
    me = turn.actor
    drafts = []
    if command.status not in (None, me.status):
        drafts.append(turn.draft(p.MemberChanged(id=me.id, status=command.status)))
    if command.name is not None and command.name != me.name:
        check_name(turn.room, me.id, command.name)
        drafts.append(turn.draft(p.MemberChanged(id=me.id, name=command.name)))
        drafts.append(announcement(f'{me.id} is now called "{command.name}".'))
    return drafts
