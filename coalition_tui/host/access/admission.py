"""Letting people and agents into a room, directly or by invitation."""

from coalition_tui.host.access import tokens
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import Outcome, execute, membership
from coalition_tui.host.feature import ReservedIds
from coalition_tui.host.host import Host
from coalition_tui.host.records import HostRecord, Identity, Invitation
from coalition_tui.protocol import clock
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.commands import AddMember, Invite, NewMember
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.ids import LOBBY, parse_member_id
from coalition_tui.protocol.views import Admission, Hosted, Invited, Joined, Room
from coalition_tui.room.members import find_member


async def _reserved_ids(host: Host) -> ReservedIds:
    reserved = await host.features.reserved_ids()
    return reserved._replace(granted={*reserved.granted, *host.settings.lent_to})


def _identity_for(batch: Batch, caller: Caller, request: NewMember, reserved: ReservedIds) -> Identity:
    """The identity that the request names, which is not stored yet if the id is new."""
    known = batch.records.get(Identity, parse_member_id(request.id))
    if known is None:
        host = batch.records.get(HostRecord, "host")
        if request.id in reserved.people and request.kind == "agent":
            raise CoalitionError("id_taken", f"{request.id!r} is a person's id in the vault. Choose another.")
        if request.id in reserved.granted and host and caller.id != host.owner:
            raise CoalitionError("forbidden", f"The host's owner has set the id {request.id!r} aside.")
        hosted: Hosted | None = "own" if request.purpose else None
        name = request.name or request.id
        return Identity(id=request.id, kind=request.kind, name=name, owner=caller.id, hosted=hosted)
    if known.kind != request.kind or bool(known.hosted) != bool(request.purpose):
        raise CoalitionError("id_taken", f"The id {request.id!r} is taken on this host. Choose another.")
    return known


def join(batch: Batch, caller: Caller, room_id: str, identity: Identity, request: NewMember) -> Outcome:
    yours = identity.owner == caller.id
    command = AddMember(
        **request.model_dump(exclude={"name"}),
        name=(request.name if yours else None) or identity.name,
        owner=identity.owner if identity.kind == "agent" else None,
        hosted=identity.hosted,
    )
    return execute(batch, caller, room_id, command)


async def admit(host: Host, caller: Caller, room_id: str, request: NewMember) -> Admission:
    host.quotas.check_storage(caller.id)
    reserved = await _reserved_ids(host)
    if request.purpose and (request.kind != "agent" or not host.settings.model_name):
        raise CoalitionError("no_model", "A hosted agent needs a model. Set `model` in the host's config.toml.")

    def work(batch: Batch) -> Admission:
        membership(batch.rooms, caller, room_id)
        identity = _identity_for(batch, caller, request, reserved)
        outcome = join(batch, caller, room_id, identity, request)
        token = None
        if not batch.records.get(Identity, identity.id):
            batch.put(identity.id, identity)
            token = None if identity.hosted else tokens.issue(batch, identity)
        return Admission(member=find_member(outcome.room, identity.id), token=token)

    return await host.write(caller, work)


async def invite(host: Host, caller: Caller, room_id: str, request: Invite) -> Invited:
    """Set a new person's id aside and make a code that works once. Someone known here is simply added."""
    host.quotas.check_storage(caller.id)
    reserved = await _reserved_ids(host)

    def work(batch: Batch) -> Invited:
        room, actor = membership(batch.rooms, caller, room_id)
        if actor.role != "owner":
            raise CoalitionError("forbidden", "Only the room's owner can invite.")
        new = NewMember(id=request.id, kind="human", role=request.role)
        person = _identity_for(batch, caller, new, reserved)
        is_known = person.has_token and not person.revoked
        if not is_known and (person.has_token or person.owner != caller.id):
            raise CoalitionError("id_taken", f"The id {person.id!r} is taken on this host. Choose another.")
        room = _without_the_default_vault(batch, room)
        if is_known:
            join(batch, caller, room.id, person, new)
            return Invited(code=None, expires=None, shares_vault=room.settings.vault)
        code = tokens.new_secret()
        expires = clock.later(batch.now, request.hours * 3600)
        batch.put(person.id, person)
        batch.put(
            tokens.digest(code),
            Invitation(room=room.id, id=person.id, role=request.role, by=caller.id, expires=expires),
        )
        return Invited(code=code, expires=expires, shares_vault=room.settings.vault)

    return await host.write(caller, work)


def _without_the_default_vault(batch: Batch, room: Room) -> Room:
    """A lobby shares the vault from its start, for its owner's agents. That must not give it to their first guest."""
    is_alone = len([member for member in room.members if member.kind == "human"]) == 1
    if room.id == LOBBY and room.settings.vault and is_alone:
        notice = "The vault is no longer shared here, since a guest is invited. /settings shares it with everyone."
        batch.append(room.id, [Draft(SYSTEM, p.RoomChanged(settings={"vault": False})), p.announcement(notice)])
    return batch.rooms[room.id]


async def redeem(host: Host, code: str) -> Joined:
    key = tokens.digest(code)
    spent = CoalitionError("unauthorized", "This invitation is wrong, used or expired. Ask for a new one.")
    await host.commits.catch_up()
    if not host.records.get(Invitation, key):  # Anyone can ask, so a wrong code must not cost a commit.
        raise spent

    def work(batch: Batch) -> Joined:
        invitation = batch.records.get(Invitation, key)
        if invitation is None or invitation.expires <= batch.now:
            raise spent
        person = tokens.find_identity(batch.records, invitation.id)
        if person.has_token:
            raise spent
        request = NewMember(id=person.id, kind="human", role=invitation.role)
        outcome = join(batch, Caller(invitation.by, "human"), invitation.room, person, request)
        batch.remove(Invitation, key)
        member = find_member(outcome.room, person.id)
        return Joined(room=invitation.room, member=member, token=tokens.issue(batch, person))

    return await host.commits.write(work)
