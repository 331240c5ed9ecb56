"""Appending to the log. Rows gather in memory and are written in a few statements."""

import hashlib
from collections import Counter, defaultdict
from typing import NamedTuple

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import CALL_EVENTS, Call
from coalition_tui.protocol.events import Event, Payload, payload_of
from coalition_tui.protocol.parsing.words import index_terms
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room import fold
from coalition_tui.store import calls, queries, schema, snapshots
from coalition_tui.store.database import Database, Row

SNAPSHOT_EVERY = 250


class Stored(NamedTuple):
    """An event with its JSON, which streams pass on without encoding it again."""

    event: Event
    json: str


class LogWriter:
    """One room's part of a transaction. It is also the `Past` that rules ask, unwritten rows included."""

    def __init__(
        self, database: Database, room_fold: fold.Fold, room: Room, version: int, *, is_listed: bool = True
    ) -> None:
        self.room = room
        self.appended: list[Stored] = []
        self.sizes: Counter[str] = Counter()
        """By member, how much the log has grown or shrunk."""
        self._is_listed = is_listed
        self._database = database
        self._fold = room_fold
        self._version = version
        self._written = room.seq
        self._rows: defaultdict[str, list[Row]] = defaultdict(list)
        self._messages: dict[int, Message] = {}
        self._keys: dict[str, int] = {}
        self._terms: dict[int, list[str]] = {}

    def message(self, seq: int) -> Message | None:
        return self._messages.get(seq) or queries.message(self._database, self.room.id, seq)

    def sent_with_key(self, author: str, key: str) -> Message | None:
        digest = _key_digest(author, key)
        if seq := self._keys.get(digest):
            return self._messages[seq]
        rows = self._database.run("SELECT seq FROM messages WHERE room = ? AND key = ?", self.room.id, digest)
        if rows:
            return self.message(rows[0][0])
        return None

    def before_last(self, count: int) -> int:
        self.flush()
        rows = self._database.run(
            "SELECT seq FROM messages WHERE room = ? ORDER BY seq DESC LIMIT 1 OFFSET ?", self.room.id, count
        )
        if rows:
            return int(rows[0][0])
        return 0

    def append(self, event: Event) -> None:
        stored = Stored(event, event.model_dump_json())
        payload = payload_of(event)
        about = event.about
        if about is not None:
            self._note_message(event, payload, about)
        elif call := fold.ended_call(self.room, event):
            self._note_call(call)
        is_agents_reaction = event.type == p.Reacted.TYPE and event.author.kind == "agent"
        reactor = event.author.id if is_agents_reaction else None
        self._rows["events"].append((self.room.id, event.seq, event.type, about, stored.json, reactor))
        cause = event.data["seat"] if event.type in CALL_EVENTS else event.author.id
        self.sizes[cause] += len(stored.json.encode())
        self.room = self._fold.apply_payload(self.room, event, payload)
        self.appended.append(stored)

    def _note_message(self, event: Event, payload: Payload | None, seq: int) -> None:
        if isinstance(payload, p.Posted):
            message = fold.posted_message(event, payload)
            if message.key:
                self._keys[_key_digest(message.author.id, message.key)] = seq
        elif before := self.message(seq):
            if event.type != p.Reacted.TYPE:
                self._forget_wording(before, by_an_edit=event.type == p.Edited.TYPE)
            message = fold.change_message(before, event)
        else:
            raise ValueError(f"there is no message {seq}")
        self._messages[seq] = message
        if event.type != p.Reacted.TYPE:
            self._terms[seq] = index_terms(message.text)
            self._rows["mentions"] += [(self.room.id, member, seq) for member in message.mentions]

    def _forget_wording(self, message: Message, *, by_an_edit: bool) -> None:
        self.flush()
        run = self._database.run
        room = self.room.id
        seq = message.seq
        self._database.unindex(room, {seq: index_terms(message.text)})
        for member in message.mentions:
            run("DELETE FROM mentions WHERE room = ? AND member = ? AND seq = ?", room, member, seq)
        posted = run("SELECT body FROM events WHERE room = ? AND seq = ?", room, seq)
        edits = run(f"SELECT body FROM events WHERE room = ? AND about = ? AND {schema.IS_EDIT}", room, seq)
        for (body,) in posted + edits:
            event = fold.erased(Event.model_validate_json(body), by_an_edit=by_an_edit)
            erased = event.model_dump_json()
            run("UPDATE events SET body = ? WHERE room = ? AND seq = ?", erased, room, event.seq)
            self.sizes[event.author.id] -= len(body.encode()) - len(erased.encode())

    def _note_call(self, call: Call) -> None:
        ms = None if call.wait else call.ms
        body = call.model_dump_json(exclude_defaults=True)
        failed = int(call.status == "failed")
        self._rows["calls"].append((self.room.id, call.seq, call.seat, call.tool, failed, ms, body, int(call.routine)))

    def flush(self) -> None:
        database = self._database
        room = self.room
        if room.seq == self._written:
            return
        if self._written == 0 and not database.run("SELECT 1 FROM rooms WHERE id = ?", room.id):
            (number,) = database.run("SELECT coalesce(max(number), 0) + 1 FROM rooms")[0]
            database.put("rooms", [(room.id, number, 0, self._version, 0)], replace=False)
        if self._is_listed:
            database.run("UPDATE rooms SET seq = ?, version = ? WHERE id = ?", room.seq, self._version, room.id)
        # The primary key refuses a seq that exists, should a second writer ever get past the lock.
        database.put("events", self._rows.pop("events"), replace=False)
        database.put("messages", [self._message_row(self._messages[seq]) for seq in self._terms])
        for only_reacted_to in self._messages.keys() - self._terms.keys():
            body = queries.without_text(self._messages[only_reacted_to])
            database.run("UPDATE messages SET body = ? WHERE room = ? AND seq = ?", body, room.id, only_reacted_to)
        for table, rows in self._rows.items():
            database.put(table, rows)
        calls.count(database, self._rows.get("calls", ()))
        if self._terms:
            database.index(room.id, self._terms)
        if room.seq // SNAPSHOT_EVERY > self._written // SNAPSHOT_EVERY:
            database.put("snapshots", [(room.id, snapshots.dumped(room))])
        self._written = room.seq
        for gathered in (self._rows, self._messages, self._keys, self._terms):
            gathered.clear()

    def _message_row(self, message: Message) -> Row:
        key = _key_digest(message.author.id, message.key) if message.key else None
        body = queries.without_text(message)
        return (self.room.id, message.seq, message.author.id, int(message.is_steering), key, body, message.worded)


def _key_digest(author: str, key: str) -> str:
    """Keys are a sender's own text, which PostgreSQL cannot always hold. Their digest it can."""
    return hashlib.blake2b(f"{author} {key}".encode(), digest_size=16).hexdigest()
