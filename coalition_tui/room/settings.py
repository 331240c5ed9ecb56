"""Creating a room, and changing its name, topic and settings."""

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.commands import ChangeRoom, CreateRoom
from coalition_tui.protocol.events import LOG_FORMAT, Author, Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.turn import Turn


def founding(owner: Author, command: CreateRoom) -> list[Draft]:
    created = p.RoomCreated(id=command.id, name=command.name or command.id, topic=command.topic, format=LOG_FORMAT)
    return [Draft(owner, created), owner_joins(owner)]


def owner_joins(owner: Author) -> Draft:
    return Draft(owner, p.MemberJoined(id=owner.id, name=owner.name, kind=owner.kind, role="owner"))


def change_room(turn: Turn, command: ChangeRoom) -> list[Draft]:
    room = turn.room
    who = turn.actor.id
    asked = command.model_dump(include={"name", "topic", "archived"}, exclude_none=True)
    asked_settings = command.settings.given() if command.settings else {}
    _require_rights(turn, [*asked, *asked_settings])
    changes = {field: value for field, value in asked.items() if value != getattr(room, field)}
    settings = {name: value for name, value in asked_settings.items() if value != getattr(room.settings, name)}
    if settings:
        changes["settings"] = settings
    if not changes:
        return []
    lines = []
    if "name" in changes:
        lines.append(f'{who} renamed the room to "{command.name}".')
    if "topic" in changes:
        lines.append(f'{who} set the topic to "{command.topic}".' if command.topic else f"{who} cleared the topic.")
    if "archived" in changes:
        lines.append(f"{who} {'archived' if command.archived else 'reopened'} the room.")
    if "paused" in settings:
        lines.append(f"{who} {'paused' if settings['paused'] else 'resumed'} the room.")
    return [turn.draft(p.RoomChanged(**changes)), *map(announcement, lines)]


def _require_rights(turn: Turn, fields: list[str]) -> None:
    turn.require_person("change the room")
    for field in fields:
        if field == "vault":
            turn.require(turn.owns_host, "the host's owner", "share the vault with a room, or stop sharing it")
        elif field not in ("name", "paused"):
            turn.require_owner("archive it" if field == "archived" else f"set {field}")
