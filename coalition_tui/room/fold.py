"""How each event changes a room and its messages. Host and client both fold with this."""

from collections.abc import Callable
from typing import Any

from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.events import Event, EventType
from coalition_tui.protocol.views import Claim, Count, Member, Message, Room, RoomSettings
from coalition_tui.table import fold as table_fold

Changes = dict[str, Any]


def apply(room: Room, event: Event) -> Room:
    """The room after the event. A type that this version does not know only moves `seq`."""
    change = _CHANGES.get(event.type)
    changes = change(room, event) if change else {}
    if event.type in table_fold.CHANGES or event.type == EventType.TABLE_CHARTER:
        changes["table"] = table_fold.apply(room.table, event)
    return room.but(seq=event.seq, **changes)


def _room_changed(room: Room, event: Event) -> Changes:
    data = event.data
    return {
        "name": str(data.get("name", room.name)),
        "topic": str(data.get("topic", room.topic)),
        "archived": bool(data.get("archived", room.archived)),
        "settings": RoomSettings(**{**room.settings.wire(), **data.get("settings", {})}),
    }


def _imported(room: Room, event: Event) -> Changes:
    """Of an imported room only the words remain: nobody is let in and nothing is switched on."""
    blank = Room(id=room.id, name=room.name, topic=room.topic, imported=True, last_said=room.last_said)
    blank = blank.but(table=room.table and room.table.but(ended=True))
    return {field: value for field, value in blank if field != "seq"}


def _joined(room: Room, event: Event) -> Changes:
    return {"members": [*room.members, Member(**event.data, joined=event.seq)]}


def _member_changed(room: Room, event: Event) -> Changes:
    def changed(member: Member) -> Member:
        return Member(**{**member.wire(), **event.data}) if member.id == event.data["id"] else member

    return {"members": [changed(member) for member in room.members]}


def _left(room: Room, event: Event) -> Changes:
    gone = event.data["id"]
    return {
        "members": [member for member in room.members if member.id != gone],
        "claims": [claim for claim in room.claims if claim.holder != gone],
    }


def _posted(room: Room, event: Event) -> Changes:
    if event.author.kind == "human":
        return {"last_said": event.seq, "last_steering": event.seq, "agent_run": 0}
    return {"last_said": event.seq, "agent_run": room.agent_run + (event.author.kind == "agent")}


def _message_changed(room: Room, event: Event) -> Changes:
    if event.type != EventType.REACTION and event.author.kind == "human":
        return {"last_said": event.seq, "last_steering": event.seq}
    return {"last_said": event.seq}


def _claims_changed(room: Room, event: Event) -> Changes:
    others = [claim for claim in room.live_claims(event.at) if claim.name != event.data["name"]]
    return {"claims": [*others, Claim(**event.data)] if event.type == EventType.CLAIMED else others}


def _tool(room: Room, event: Event) -> Changes:
    if event.data["status"] == "started":
        return {"running": [*room.running, Call.of(event)]}
    return {
        "running": [call for call in room.running if call.call != event.data["call"]],
        "tokens": room.tokens + int(event.data.get("tokens", 0)),
    }


_CHANGES: dict[str, Callable[[Room, Event], Changes]] = {
    EventType.ROOM_CREATED: _room_changed,
    EventType.ROOM_CHANGED: _room_changed,
    EventType.ROOM_IMPORTED: _imported,
    EventType.MEMBER_JOINED: _joined,
    EventType.MEMBER_CHANGED: _member_changed,
    EventType.MEMBER_LEFT: _left,
    EventType.MESSAGE: _posted,
    EventType.MESSAGE_EDITED: _message_changed,
    EventType.MESSAGE_DELETED: _message_changed,
    EventType.REACTION: _message_changed,
    EventType.CLAIMED: _claims_changed,
    EventType.RELEASED: _claims_changed,
    EventType.TOOL: _tool,
}


def call_after(room: Room, event: Event) -> Call:
    """The call that a tool event starts or ends, given the room as it was before the event."""
    start = next((call for call in room.running if call.call == event.data["call"]), None)
    return Call.of(event, start)


def new_message(event: Event) -> Message:
    data = event.data
    return Message(
        seq=event.seq,
        at=event.at,
        author=event.author,
        text=data["text"],
        reply_to=data.get("reply_to"),
        key=data.get("key"),
        mentions=data.get("mentions", []),
        to=data.get("to"),
        deleted=data.get("erased", False),
    )


def change_message(message: Message, event: Event) -> Message:
    """The message after an edit, deletion or reaction.

    Replaying a run of events over a message that already holds some of them gives the same result,
    so a client may fetch a page and follow the stream without agreeing on an exact moment.
    """
    if event.type == EventType.REACTION:
        return _reacted(message, event)
    if event.type == EventType.MESSAGE_DELETED or message.deleted:
        return message.but(text="", mentions=[], to=None, deleted=True)
    edit = {"text": event.data["text"], "mentions": event.data.get("mentions", []), "edited": True}
    return Message(**{**dict(message), **edit, "to": event.data.get("to"), "edited_seq": event.seq})


def _reacted(message: Message, event: Event) -> Message:
    reaction, who = event.data["reaction"], event.author
    givers = message.reacted.get(reaction, [])
    if bool(event.data["on"]) == (who.id in givers):
        return message
    step = 1 if event.data["on"] else -1
    before = message.reactions.get(reaction, Count())
    count = Count(total=before.total + step, human=before.human + step * (who.kind == "human"))
    givers = [*givers, who.id] if step > 0 else [giver for giver in givers if giver != who.id]
    reactions = {name: n for name, n in {**message.reactions, reaction: count}.items() if n.total}
    reacted = {name: ids for name, ids in {**message.reacted, reaction: givers}.items() if ids}
    return Message(**{**dict(message), "reactions": reactions, "reacted": reacted})


def erased(event: Event) -> Event:
    """A deleted message's event, or one of its edits, as the log keeps it from then on."""
    kept = {name: value for name, value in event.data.items() if name not in ("mentions", "to")}
    return event.but(data={**kept, "text": "", "erased": True})
