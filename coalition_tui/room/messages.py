"""Posting, editing, deleting and reacting."""

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.commands import DeleteMessage, EditMessage, React, SendMessage
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Message
from coalition_tui.room.addressing import known_mentions, steering_to
from coalition_tui.room.holds import hold_on


def send(turn: Turn, command: SendMessage) -> list[Draft]:
    # A repeat is answered before any hold: the first attempt went through, and the sender must hear so.
    if command.key and turn.past.sent_with_key(turn.actor.id, command.key):
        return []
    _refuse_if_held(turn)
    parent = None if command.reply_to is None else _find(turn, command.reply_to)
    posted = p.Posted(
        text=command.text,
        mentions=known_mentions(turn.room, command.text),
        to=_addressees(turn, command.text, parent),
        reply_to=command.reply_to,
        key=command.key,
    )
    return [turn.draft(posted)]


def edit(turn: Turn, command: EditMessage) -> list[Draft]:
    message = _undeleted(turn, command.message)
    turn.require(message.author.id == turn.actor.id, "its author", "edit a message")
    if message.task:
        raise CoalitionError("conflict", f"That is task {message.task}'s order, and it has been given. Steer instead.")
    _refuse_if_held(turn)
    if command.text == message.text:
        return []
    parent = turn.past.message(message.reply_to) if message.reply_to else None
    edited = p.Edited(
        message=message.seq,
        text=command.text,
        mentions=known_mentions(turn.room, command.text),
        to=_addressees(turn, command.text, parent),
    )
    return [turn.draft(edited)]


def delete(turn: Turn, command: DeleteMessage) -> list[Draft]:
    message = _find(turn, command.message)
    allowed = message.author.id == turn.actor.id or turn.actor.role == "owner"
    turn.require(allowed, "its author or the room's owner", "delete a message")
    if message.deleted:
        return []
    return [turn.draft(p.Deleted(message=message.seq))]


def react(turn: Turn, command: React) -> list[Draft]:
    message = _undeleted(turn, command.message)
    on = not command.remove
    if on == (turn.actor.id in message.reacted.get(command.reaction, [])):
        return []
    return [turn.draft(p.Reacted(message=message.seq, reaction=command.reaction, on=on))]


def reused_key_warning(earlier: Message, text: str) -> str | None:
    """What to tell a sender who was answered with an earlier message that had the same key."""
    if earlier.text == text:
        return None
    return f"Nothing was posted: message {earlier.seq} has that key, and other text. Send it with a new key, or none."


def _addressees(turn: Turn, text: str, parent: Message | None) -> list[str] | None:
    if turn.actor.kind == "human":
        return steering_to(turn.room, text, parent)
    return None


def _refuse_if_held(turn: Turn) -> None:
    if hold := hold_on(turn.room, turn.actor):
        raise hold


def _find(turn: Turn, seq: int) -> Message:
    if message := turn.past.message(seq):
        return message
    raise CoalitionError("message_not_found", f"No message {seq} in {turn.room.id!r}.")


def _undeleted(turn: Turn, seq: int) -> Message:
    message = _find(turn, seq)
    if message.deleted:
        raise CoalitionError("conflict", f"Message {seq} was deleted.")
    return message
