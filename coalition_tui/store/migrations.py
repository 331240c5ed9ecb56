"""Making the tables, or bringing those of an earlier format up to date. The caller holds the transaction."""

import json
from collections import defaultdict

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import Whole, WorkEntry
from coalition_tui.store import calls, move, queries, schema, work
from coalition_tui.store.database import Database

_NEW_IN_FORMAT_2 = ("work", "call_counts")
TABLES_OF_EVERY_FORMAT = schema.TABLES.keys() - _NEW_IN_FORMAT_2


def bring_up_to_date(database: Database, found: int) -> None:
    """`found` is 0 for an empty database."""
    if found:
        _reshape_format_1(database)
    for table in _NEW_IN_FORMAT_2 if found else schema.TABLES:
        database.create(table)
    for statement in schema.INDEXES:
        database.run(statement)
    if found:
        _store_texts_once(database)
        _count_calls(database)
        _move_captures(database)
        _note_usage(database)


def _reshape_format_1(database: Database) -> None:
    for index in ("records_by_version", "edits", "message_keys", "steering", "call_times"):
        database.run(f"DROP INDEX {index}")
    database.run("ALTER TABLE rooms ADD COLUMN life BIGINT DEFAULT 0")
    database.run("ALTER TABLE calls ADD COLUMN routine INTEGER DEFAULT 0")
    database.run("ALTER TABLE messages ADD COLUMN worded BIGINT")
    database.run("ALTER TABLE events ADD COLUMN reactor TEXT")
    if not database.shared:  # SQLite cannot give a table a rowid in place.
        database.run("ALTER TABLE events RENAME TO old_events")
        database.create("events")
        database.run("INSERT INTO events SELECT * FROM old_events")
        database.run("DROP TABLE old_events")


def _store_texts_once(database: Database) -> None:
    last_edit = f"SELECT max(seq) FROM events WHERE room = ? AND about = ? AND {schema.IS_EDIT}"
    for page in move.pages(database, "messages"):
        rows = []
        for room, *columns, body, _ in page:
            message = Message.model_validate_json(body)
            if message.edited:
                worded = database.run(last_edit, room, message.seq)[0][0]
            else:
                worded = message.seq
            rows.append((room, *columns, queries.without_text(message), worded))
        database.put("messages", rows)
    if not database.shared:
        move.index_all(database)


def _count_calls(database: Database) -> None:
    for page in move.pages(database, "calls"):
        calls.count(database, page)


def _note_usage(database: Database) -> None:
    """Each room counts toward the quota of the person who made it. Only what is stored from now on is counted."""
    founded: defaultdict[str, list[str]] = defaultdict(list)
    for (room,) in database.run("SELECT id FROM rooms"):
        if not queries.events_of(database, room, (p.RoomImported.TYPE,), 0, 1):
            founded[json.loads(queries.events(database, room, 0, 1)[0])["author"]["id"]].append(room)
    database.put("records", [("usage", who, json.dumps({"founded": rooms}), 0) for who, rooms in founded.items()])


def _move_captures(database: Database) -> None:
    """Format 1 kept whole calls as records, under `agent/slot`. Their numbers come before those of any new entry."""
    rows = database.run("SELECT key, body FROM records WHERE kind = 'capture' AND body IS NOT NULL")
    captures = sorted(((key, json.loads(body)) for key, body in rows), key=lambda pair: pair[1]["number"])
    for number, (key, captured) in enumerate(captures, start=-len(captures)):
        entry = WorkEntry(
            id=captured["call"],
            agent=key.partition("/")[0],
            number=number,
            changed=number,
            at=clock.now(),
            kind="call",
            tool=captured["tool"],
            status="failed" if captured["failed"] else "done",
        )
        parts = {name: storable(captured[name], limits.WHOLE_PART_BYTES) for name in ("arguments", "result")}
        work.put(database, captured["room"], [(entry, Whole(**parts))])
    database.run("DELETE FROM records WHERE kind = 'capture'")
