"""Reading rooms, events and messages. Each query goes through an index and returns a bounded answer."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from pydantic_core import from_json

from coalition_tui.protocol import limits
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.views import Message, MessagePage, Room
from coalition_tui.room.addressing import is_with
from coalition_tui.room.fold import Fold
from coalition_tui.store import schema, snapshots
from coalition_tui.store.database import Database, marks_for

COUNTED_UP_TO = 1000
_SAID_AT_ONCE = 1000


_MESSAGES = "SELECT m.body, e.body FROM messages m JOIN events e ON e.room = m.room AND e.seq = m.worded"


class Head(NamedTuple):
    """How far a room has come. Of two heads, the later is the greater."""

    life: int
    seq: int


class Changes(NamedTuple):
    """What other processes have committed since some moment."""

    moment: str
    heads: dict[str, Head]
    records: list[tuple[str, str, str | None]]


def changes(database: Database, since: str) -> Changes:
    moment, rows = database.changes(since)
    heads = {room: Head(life, seq) for kind, room, _, life, seq in rows if kind is None}
    return Changes(moment, heads, [(kind, key, body) for kind, key, body, _, _ in rows if kind is not None])


def load_room(database: Database, fold: Fold, room_id: str, head: int) -> Room:
    """The room at `head`: its snapshot and the few events since, or all of them if that cannot be used."""
    room = fold.new_room(room_id)
    for (body,) in database.run("SELECT body FROM snapshots WHERE room = ?", room_id):
        snapshot = snapshots.loaded(body, fold)
        if snapshot and snapshot.seq <= head:
            room = snapshot
    for body in event_range(database, room_id, room.seq, head):
        room = fold.apply(room, Event.model_validate_json(body))
    return room


def events(database: Database, room: str, after: int, limit: int) -> list[str]:
    """The JSON of the events that follow `after`."""
    sql = "SELECT body FROM events WHERE room = ? AND seq > ? AND seq <= ? ORDER BY seq"
    return [body for (body,) in database.run(sql, room, after, after + limit)]


def event_range(database: Database, room: str, after: int, last: int) -> Iterator[str]:
    for start in range(after, last, limits.PAGE_MAX):
        yield from events(database, room, start, min(limits.PAGE_MAX, last - start))


def without_text(message: Message) -> str:
    """The body of its row."""
    return message.model_dump_json(exclude={"text"}, exclude_defaults=True)


def _messages(database: Database, conditions: str, *values: object) -> list[Message]:
    rows = database.run(f"{_MESSAGES} WHERE {conditions}", *values)
    return [Message.model_validate(from_json(body) | {"text": _text_of(wording)}) for body, wording in rows]


def _text_of(event: str) -> str:
    text: str = from_json(event)["data"].get("text", "")
    return text


def message(database: Database, room: str, seq: int) -> Message | None:
    return next(iter(messages_at(database, room, [seq])), None)


def messages_at(database: Database, room: str, seqs: Collection[int]) -> list[Message]:
    if not seqs:
        return []
    return _messages(database, f"m.room = ? AND m.seq IN ({marks_for(seqs)}) ORDER BY m.seq", room, *seqs)


def texts_at(database: Database, room: str, seqs: Collection[int]) -> dict[int, str]:
    if not seqs:
        return {}
    sql = _MESSAGES.replace("m.body", "m.seq") + f" WHERE m.room = ? AND m.seq IN ({marks_for(seqs)})"
    return {seq: _text_of(wording) for seq, wording in database.run(sql, room, *seqs)}


def messages(
    database: Database, room: str, before: int | None, after: int | None, limit: int, author: str | None = None
) -> MessagePage:
    """The page that follows `after`, or else the newest one. Oldest first."""
    found = _messages(
        database,
        "m.room = ? AND m.seq > ? AND m.seq < ? AND author = coalesce(?, author)"
        f" ORDER BY m.seq {'DESC' if after is None else 'ASC'} LIMIT ?",
        room,
        after or 0,
        limits.SEQ_MAX if before is None else before,
        author,
        limit + 1,
    )
    page = found[:limit]
    return MessagePage(messages=page[::-1] if after is None else page, more=len(found) > limit)


def conversation(
    database: Database, room: str, before: int | None, after: int | None, limit: int, agent: str
) -> MessagePage:
    """As `messages`, of what that member has said and the steering that was for it."""
    query = "m.room = ? AND m.seq > ? AND m.seq < ? AND (author = ? OR steering = 1)"
    query += f" ORDER BY m.seq {'DESC' if after is None else 'ASC'} LIMIT ?"
    low = after or 0
    high = limits.SEQ_MAX if before is None else before
    found: list[Message] = []
    while len(found) <= limit and (some := _messages(database, query, room, low, high, agent, limits.PAGE_MAX)):
        found += [message for message in some if is_with(message, agent)]
        if after is None:
            high = some[-1].seq
        else:
            low = some[-1].seq
    page = found[:limit]
    return MessagePage(messages=page[::-1] if after is None else page, more=len(found) > limit)


class Said(NamedTuple):
    """The events about messages, up to some event."""

    events: list[tuple[Event, Message]]
    """Each with its message as that is now."""
    through: int
    """Up to this seq there is nothing more."""


def said(database: Database, room: str, after: int, last: int, limit: int) -> Said:
    """The next events that post or change a message.

    Of agents' reactions to one message it keeps those of the last two agents, so that any reader finds another's.
    """
    rows = database.run(
        "SELECT seq, about, reactor FROM events"
        " WHERE room = ? AND about IS NOT NULL AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?",
        room,
        after,
        last,
        _SAID_AT_ONCE,
    )
    subjects: dict[int, int] = {}
    reactions: dict[int, dict[str, int]] = {}
    for count, (seq, about, reactor) in enumerate(rows, 1):
        if reactor:
            reactions.setdefault(about, {})[reactor] = seq
        else:
            subjects[seq] = about
        if len(subjects) + len(reactions) == limit or count == _SAID_AT_ONCE:
            last = seq
            break
    subjects |= {seq: about for about, by_agent in reactions.items() for seq in sorted(by_agent.values())[-2:]}
    if not subjects:
        return Said([], last)
    now = {found.seq: found for found in messages_at(database, room, set(subjects.values()))}
    sql = f"SELECT body FROM events WHERE room = ? AND seq IN ({marks_for(subjects)}) ORDER BY seq"
    found = [Event.model_validate_json(body) for (body,) in database.run(sql, room, *subjects)]
    return Said([(event, now[subjects[event.seq]]) for event in found if subjects[event.seq] in now], last)


def steering_count(database: Database, room: str, after: int) -> int:
    """The steering that was posted, or edited, after that event."""
    edited = f"SELECT about FROM events WHERE room = ? AND seq > ? AND {schema.IS_EDIT}"
    sql = "SELECT count(*) FROM messages WHERE room = ? AND steering = 1 AND"
    (new,) = database.run(f"{sql} seq > ?", room, after)[0]
    (changed,) = database.run(f"{sql} seq <= ? AND seq IN ({edited})", room, after, room, after)[0]
    return int(new + changed)


class Worded(NamedTuple):
    """A message, and when it got its present text."""

    message: Message
    at: str


def steering_after(database: Database, room: str, author: str, after: int) -> list[Worded]:
    """The person's steering that was posted or edited next after that event, in that order. Empty at the end."""
    posted = "SELECT seq, seq FROM messages WHERE room = ? AND seq > ? AND author = ? AND steering = 1"
    edited = (
        f"SELECT seq, about FROM events WHERE room = ? AND seq > ? AND {schema.IS_EDIT} AND EXISTS"
        " (SELECT 1 FROM messages m WHERE m.room = events.room AND m.seq = about AND author = ? AND steering = 1)"
    )
    while True:
        wordings = [
            row
            for query in (posted, edited)
            for row in database.run(f"{query} ORDER BY seq LIMIT ?", room, after, author, limits.PAGE)
        ]
        page = dict(sorted(wordings)[: limits.PAGE])
        # A wording that a later edit replaced comes up again at that edit.
        current = [message for message in messages_at(database, room, list(page.values())) if message.worded in page]
        if current or not page:
            current.sort(key=lambda message: message.worded)
            return [Worded(message, _worded_at(database, room, message)) for message in current]
        after = max(page)


def _worded_at(database: Database, room: str, message: Message) -> str:
    if not message.edited_seq:
        return message.at
    (edit,) = events(database, room, message.edited_seq - 1, 1)
    return Event.model_validate_json(edit).at


def unread_count(database: Database, room: str, member: str, after: int) -> int:
    rows = database.run(
        "SELECT count(*) FROM (SELECT 1 FROM messages WHERE room = ? AND seq > ? AND author != ? LIMIT ?) AS unread",
        room,
        after,
        member,
        COUNTED_UP_TO,
    )
    return int(rows[0][0])


def mentioning(database: Database, room: str, member: str, after: int, last: int) -> list[int]:
    """The newest messages between the two that mention the member."""
    sql = "SELECT seq FROM mentions WHERE room = ? AND member = ? AND seq > ? AND seq <= ? ORDER BY seq DESC LIMIT ?"
    found = (database.run(sql, room, name, after, last, limits.PAGE_MAX) for name in (member, EVERYONE))
    return sorted({seq for rows in found for (seq,) in rows})


def last_words(database: Database, room: str, after: int) -> list[Message]:
    """Each author's newest message after that event."""
    rows = database.run("SELECT max(seq) FROM messages WHERE room = ? AND seq > ? GROUP BY author", room, after)
    return messages_at(database, room, [seq for (seq,) in rows])


def events_of(database: Database, room: str, types: tuple[str, ...], after: int, limit: int) -> list[Event]:
    """The newest, oldest first."""
    sql = (
        f"SELECT body FROM events WHERE room = ? AND seq > ? AND type IN ({marks_for(types)}) ORDER BY seq DESC LIMIT ?"
    )
    return [Event.model_validate_json(body) for (body,) in reversed(database.run(sql, room, after, *types, limit))]
