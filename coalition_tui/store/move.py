"""Copying a whole host from one database into an empty other."""

from collections.abc import Callable, Iterator

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.words import index_terms
from coalition_tui.store import queries, schema
from coalition_tui.store.database import Database, Row

_PAGE = 1000


def row_count(database: Database) -> int:
    return sum(database.run(f"SELECT count(*) FROM {table}")[0][0] for table in schema.TABLES)


def copy_all(source: Database, target: Database, on_rows: Callable[[int], None]) -> None:
    """All or nothing. The source is locked against writes meanwhile, and is not changed."""
    with source.transaction(), target.transaction():
        if row_count(target):
            raise CoalitionError("conflict", "That database already holds a host. Give an empty one.")
        for table in schema.TABLES:
            for rows in pages(source, table):
                target.put(table, rows, replace=False)
                on_rows(len(rows))
        index_all(target)


def pages(database: Database, table: str) -> Iterator[list[Row]]:
    key = schema.TABLES[table][1]
    places = [schema.columns(table).index(column) for column in key.split(", ")]
    after = f"WHERE ({key}) > ({', '.join('?' * len(places))})"
    rows = database.run(f"SELECT * FROM {table} ORDER BY {key} LIMIT {_PAGE}")
    while rows:
        yield rows
        last = [rows[-1][place] for place in places]
        rows = database.run(f"SELECT * FROM {table} {after} ORDER BY {key} LIMIT {_PAGE}", *last)


def index_all(database: Database) -> None:
    for (room,) in database.run("SELECT id FROM rooms"):
        after = 0
        while found := queries.messages(database, room, None, after, limits.PAGE_MAX).messages:
            database.index(room, {message.seq: index_terms(message.text) for message in found})
            after = found[-1].seq
