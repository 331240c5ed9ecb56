"""Running one command inside a transaction: find the caller in the room, decide, append."""

from collections.abc import Mapping
from typing import NamedTuple

from coalition_tui.host.caller import Caller
from coalition_tui.host.commit import open_questions
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.records import Closed, HostRecord
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.commands import ChangeRoom, Command, SendMessage
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.turn import HOST, Turn
from coalition_tui.protocol.views import Member, Message, Room
from coalition_tui.room.decide import decide
from coalition_tui.store import work


class Outcome(NamedTuple):
    """What a command has done."""

    room: Room
    events: list[Event]
    message: Message | None = None
    """The message that the command posted or was about, as it is afterwards."""


def membership(rooms: Mapping[str, Room], caller: Caller, room_id: str) -> tuple[Room, Member]:
    """The room and the caller in it. A room that they are not in looks like one that does not exist."""
    room = rooms.get(room_id.lower()) if room_id.isascii() else None
    if room and caller.only_room in (None, room.id):
        member = HOST if caller.kind == "system" else room.member(caller.id)
        if member:
            return room, member
    own = [room.id for room in rooms.values() if room.member(caller.id) and caller.only_room in (None, room.id)]
    hint = did_you_mean(room_id, own) or (f" You are in: {', '.join(own[:8])}." if own else "")
    raise CoalitionError("room_not_found", f"No room {quoted(room_id)}.{hint}")


def execute(batch: Batch, caller: Caller, room_id: str, command: Command) -> Outcome:
    room, actor = membership(batch.rooms, caller, room_id)
    host = batch.records.get(HostRecord, "host")
    turn = Turn(room, actor, batch.now, batch.log(room.id), owns_host=bool(host and host.owner == caller.id))
    if isinstance(command, ChangeRoom) and command.archived is False and batch.records.get(Closed, f"{room.id}/"):
        turn.require(turn.owns_host, "the host's owner, who archived it,", "reopen this room")
        batch.remove(Closed, f"{room.id}/")
    for feature in batch.rulebook.hooks:
        command = feature.prepare(batch, turn, command)
    drafts = decide(turn, command, batch.rulebook.rules)
    if drafts:
        for feature in batch.rulebook.hooks:
            feature.review(batch, turn, command)
    events = batch.append(room.id, drafts)
    for draft in drafts:
        if isinstance(draft.payload, p.Deleted | p.Edited):
            _erase_copies(batch, turn, draft.payload)
        for feature in batch.rulebook.hooks:
            feature.after_event(batch, room.id, draft.payload)
    subject = _subject(turn, command, events)
    if subject and events and isinstance(command, SendMessage):
        open_questions.note_message(batch, turn, subject)
    return Outcome(batch.rooms[room.id], events, subject)


def _erase_copies(batch: Batch, turn: Turn, change: p.Deleted | p.Edited) -> None:
    """Any captured read or send in the room, and any answer as it streamed, may hold the text.

    Mending a typo must not cost anyone their agents' answers, so an edit drops only the calls since its message.
    """
    message = turn.past.message(change.message)
    if isinstance(change, p.Edited) and message:
        work.erase_room_calls(batch.database, turn.room.id, since=message.at)
    else:
        work.erase_room_text(batch.database, turn.room.id)
    batch.ask_for_scrub()


def _subject(turn: Turn, command: Command, events: list[Event]) -> Message | None:
    if isinstance(command, SendMessage):
        if events:
            return turn.past.message(events[0].seq)
        return turn.past.sent_with_key(turn.actor.id, command.key or "")
    seq = getattr(command, "message", None)
    if seq is None:
        return None
    return turn.past.message(seq)
