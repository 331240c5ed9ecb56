"""Erasing all of a room, in steps that are short enough for other rooms to go on."""

from coalition_tui.protocol.parsing.words import index_terms
from coalition_tui.store import queries, schema
from coalition_tui.store.database import Database

_ROWS_AT_ONCE = 100


def unlist(database: Database, room: str, version: int) -> None:
    database.run("UPDATE rooms SET seq = 0, life = life + 1, version = ? WHERE id = ?", version, room)


def erase_some(database: Database, room: str) -> bool:
    """False when nothing was left."""
    # The index is told a message's words in order to forget them, and those are in the events. So messages go first.
    if found := queries.messages(database, room, None, 0, _ROWS_AT_ONCE).messages:
        database.unindex(room, {message.seq: index_terms(message.text) for message in found})
        database.run("DELETE FROM messages WHERE room = ? AND seq <= ?", room, found[-1].seq)
        return True
    for table, (_, key) in schema.TABLES.items():
        some = f"SELECT {key} FROM {table} WHERE room = ? LIMIT {_ROWS_AT_ONCE}"
        if key.startswith("room") and database.run(some, room):
            database.run(f"DELETE FROM {table} WHERE ({key}) IN ({some})", room)
            return True
    return False
