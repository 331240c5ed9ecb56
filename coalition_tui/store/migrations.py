"""Bringing a database of an earlier format up to date. The caller holds the transaction, and sets the number."""

import json

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.work import Whole, WorkEntry
from coalition_tui.store import schema, work
from coalition_tui.store.database import Database

TABLES_OF_EVERY_FORMAT = schema.TABLES.keys() - {"work"}


def migrate(database: Database, found: int) -> None:
    if found < 2:
        database.run("ALTER TABLE calls ADD COLUMN routine INTEGER DEFAULT 0")
        for statement in ("DROP INDEX call_times", schema.CALL_TIMES, schema.creation("work"), *schema.WORK_INDEXES):
            database.run(statement)
        _move_captures(database)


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
