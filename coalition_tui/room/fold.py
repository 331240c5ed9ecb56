"""How each event changes a room and its messages. Host and client both fold with this."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import CALL_EVENTS, Activity, Call, Reported
from coalition_tui.protocol.events import Event, Payload, payload_of
from coalition_tui.protocol.views import Claim, Count, Member, Message, Part, Room, RoomSettings

S = TypeVar("S", bound=Part)
R = TypeVar("R", bound=Room)


@dataclass(frozen=True)
class RoomPart(Generic[S]):
    """A feature's own state in a room, and how events change it."""

    name: str
    shape: type[S]
    fold: Callable[[S | None, Event, Payload], S | None]

    def of(self, room: Room) -> S | None:
        state: S | None = (room.model_extra or {}).get(self.name)
        return state


@dataclass(frozen=True)
class Fold:
    """Folds a room together with its features' parts."""

    parts: Sequence[RoomPart[Any]] = ()

    def new_room(self, room_id: str) -> Room:
        return self.with_parts(Room(id=room_id))

    def with_parts(self, room: R) -> R:
        """A room that was read from JSON, with each part in its own shape."""
        states = {part: part.of(room) for part in self.parts}
        return room.replace(**{part.name: state and part.shape.model_validate(state) for part, state in states.items()})

    def apply(self, room: Room, event: Event) -> Room:
        """The room after the event. A type that this version does not know only moves `seq`."""
        return self.apply_payload(room, event, payload_of(event))

    def apply_payload(self, room: Room, event: Event, payload: Payload | None) -> Room:
        """As `apply`, for a caller that has read the event's payload already."""
        if payload is None:
            return room.replace(seq=event.seq)
        changes = _changes(room, event, payload)
        for part in self.parts:
            before = part.of(room)
            after = part.fold(before, event, payload)
            if after is not before:
                changes[part.name] = after
        return room.replace(seq=event.seq, **changes)


def _changes(room: Room, event: Event, payload: Payload) -> dict[str, Any]:
    """The fields of the room that the event changes."""
    by_a_person = event.author.kind == "human"
    match payload:
        case Activity(status="started"):
            return {"running": [*room.running, Call.of(event)]}
        case Activity():
            running = [call for call in room.running if call.call != payload.call]
            spent = 0 if isinstance(payload, Reported) else payload.tokens  # The budget is for the host's own model.
            return {"running": running, "tokens": room.tokens + spent}
        case p.Posted() if by_a_person:
            return {"last_said": event.seq, "last_steering": event.seq, "agent_run": 0}
        case p.Posted() if event.author.kind == "agent":
            return {"last_said": event.seq, "agent_run": room.agent_run + 1}
        case p.Edited() | p.Deleted() if by_a_person:
            return {"last_said": event.seq, "last_steering": event.seq}
        case p.Posted() | p.Edited() | p.Deleted() | p.Reacted():
            return {"last_said": event.seq}
        case p.RoomCreated():
            return {"name": payload.name, "topic": payload.topic, "budget_by": event.author.id}
        case p.RoomChanged():
            settings = RoomSettings.model_validate(room.settings.wire() | payload.settings)
            changes = payload.model_dump(exclude_none=True) | {"settings": settings}
            if (settings.token_budget or math.inf) > (room.settings.token_budget or math.inf):
                changes["budget_by"] = event.author.id
            return changes
        case p.RoomImported():
            # Only the words remain: nobody is let in and nothing is switched on.
            blank = Room(id=room.id, name=room.name, topic=room.topic, imported=True, last_said=room.last_said)
            return {field: value for field, value in blank if field != "seq"}
        case p.MemberJoined():
            return {
                "members": [*room.members, Member(**dict(payload)).replace(joined=event.seq)],
                "muted_away": [agent for agent in room.muted_away if agent != payload.id],
                "demoted_away": [agent for agent in room.demoted_away if agent != payload.id],
            }
        case p.MemberChanged():
            changes = payload.model_dump(exclude_none=True)
            return {"members": [one.replace(**changes) if one.id == payload.id else one for one in room.members]}
        case p.MemberLeft():
            leaving = [member for member in room.members if member.id == payload.id and member.kind == "agent"]
            return {
                "muted_away": [*room.muted_away, *(agent.id for agent in leaving if agent.muted)],
                "demoted_away": [*room.demoted_away, *(agent.id for agent in leaving if agent.role == "viewer")],
                "members": [member for member in room.members if member.id != payload.id],
                "claims": [claim for claim in room.claims if claim.holder != payload.id],
            }
        case p.Claimed():
            return {"claims": [*_other_claims(room, event, payload.name), Claim(**dict(payload))]}
        case p.Released():
            return {"claims": _other_claims(room, event, payload.name)}
    return {}


def _other_claims(room: Room, event: Event, name: str) -> list[Claim]:
    return [claim for claim in room.live_claims(event.at) if claim.name != name]


def ended_call(room: Room, event: Event) -> Call | None:
    """The call that this event ends, if it ends one. `room` is as it was before the event."""
    if event.type not in CALL_EVENTS:
        return None
    call = Call.of(event)
    if call.status == "started":
        return None
    start = next((running for running in room.running if running.call == call.call), call)
    return call.replace(seq=start.seq, at=start.at)


def new_message(event: Event) -> Message:
    return posted_message(event, p.Posted.model_validate(event.data))


def posted_message(event: Event, posted: p.Posted) -> Message:
    return Message(
        seq=event.seq,
        at=event.at,
        author=event.author,
        text=posted.text,
        reply_to=posted.reply_to,
        key=posted.key,
        mentions=posted.mentions,
        to=posted.to,
        backed_by=posted.backed_by,
        task=posted.task,
        refers_to=posted.refers_to,
        edited=posted.replaced,
        deleted=posted.erased,
    )


def change_message(message: Message, event: Event) -> Message:
    """The message after an edit, deletion or reaction.

    Replaying a run of events over a message that already holds some of them gives the same result,
    so a client may fetch a page and follow the stream without agreeing on an exact moment.
    """
    match payload_of(event):
        case p.Reacted() as reacted:
            return _reacted(message, event, reacted)
        case p.Edited() as edited if not message.deleted:
            return message.replace(
                text=edited.text, mentions=edited.mentions, to=edited.to, edited=True, edited_seq=event.seq
            )
    return message.replace(text="", mentions=[], to=None, deleted=True)


def _reacted(message: Message, event: Event, reacted: p.Reacted) -> Message:
    who = event.author
    givers = message.reacted.get(reacted.reaction, [])
    if reacted.on == (who.id in givers):
        return message
    step = 1 if reacted.on else -1
    human_step = step if who.kind == "human" else 0
    before = message.reactions.get(reacted.reaction, Count())
    counts = message.reactions | {reacted.reaction: Count(total=before.total + step, human=before.human + human_step)}
    if reacted.on:
        givers = [*givers, who.id]
    else:
        givers = [giver for giver in givers if giver != who.id]
    return message.replace(
        reactions={name: count for name, count in counts.items() if count.total},
        reacted={name: ids for name, ids in (message.reacted | {reacted.reaction: givers}).items() if ids},
    )


def erased(event: Event, *, by_an_edit: bool) -> Event:
    """An earlier wording of a message, as the log keeps it once the message is edited or deleted."""
    wording = payload_of(event)
    assert isinstance(wording, p.Wording)
    return event.replace(
        data=wording.replace(text="", mentions=[], to=None, erased=not by_an_edit, replaced=by_an_edit).data()
    )
