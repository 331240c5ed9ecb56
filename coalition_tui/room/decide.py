"""From a command to the events that it causes, or to a refusal."""

from collections.abc import Mapping

from coalition_tui.protocol import commands as c
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.turn import Rule, Turn
from coalition_tui.room import claims, holds, members, messages, settings

Rules = Mapping[type[c.Command], Rule]

ROOM_RULES: Rules = {
    c.ChangeRoom: settings.change_room,
    c.AddMember: members.add,
    c.RemoveMember: members.remove,
    c.ChangeMember: members.change_member,
    c.ChangeMe: members.change_me,
    c.SendMessage: messages.send,
    c.EditMessage: messages.edit,
    c.DeleteMessage: messages.delete,
    c.React: messages.react,
    c.ClaimName: claims.claim,
}


def decide(turn: Turn, command: c.Command, rules: Rules = ROOM_RULES) -> list[Draft]:
    """The events to append. None means that the room is already as the command asks."""
    leaves = isinstance(command, c.RemoveMember) and command.id == turn.actor.id
    is_viewer = turn.actor.role == "viewer" or members.is_a_viewers(turn.room, turn.actor)
    if is_viewer and not leaves:
        raise CoalitionError("forbidden", "You are a viewer in this room, and can only watch.")
    drafts = rules[type(command)](turn, command)
    if drafts and turn.room.archived and not _allowed_in_archive(command):
        raise CoalitionError("archived", f"{turn.room.id!r} is archived. Its owner can reopen it.")
    if drafts and (silence := holds.silence_of(turn.room, turn.actor)) and _has_new_words(turn, command):
        raise silence
    return drafts


def _has_new_words(turn: Turn, command: c.Command) -> bool:
    if isinstance(command, c.ChangeMe):
        return command.name not in (None, turn.actor.name) or command.status not in (None, "", *holds.FIXED_STATUSES)
    if isinstance(command, c.ClaimName):
        return not claims.find_claim(turn.room, command.name, turn.now)
    return bool(command.words())


def _allowed_in_archive(command: c.Command) -> bool:
    """An archive can be reopened, and can still lose a member or a pasted secret."""
    reopens = isinstance(command, c.ChangeRoom) and command.archived is False
    return reopens or isinstance(command, c.RemoveMember | c.DeleteMessage)
