"""Copying a whole host from one database into an empty other."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.words import index_terms
from coalition_tui.store import schema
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
            for rows in _pages(source, table):
                target.put(table, rows, replace=False)
                if table == "messages":
                    _index(target, rows)
                on_rows(len(rows))


def _pages(database: Database, table: str) -> Iterator[list[Row]]:
    key = schema.TABLES[table][1]
    places = [schema.columns(table).index(column) for column in key.split(", ")]
    after = f"WHERE ({key}) > ({', '.join('?' * len(places))})"
    rows = database.run(f"SELECT * FROM {table} ORDER BY {key} LIMIT {_PAGE}")
    while rows:
        yield rows
        last = [rows[-1][place] for place in places]
        rows = database.run(f"SELECT * FROM {table} {after} ORDER BY {key} LIMIT {_PAGE}", *last)


def _index(database: Database, message_rows: list[Row]) -> None:
    terms: defaultdict[str, dict[int, list[str]]] = defaultdict(dict)
    for room, seq, *_, body in message_rows:
        terms[room][seq] = index_terms(Message.model_validate_json(body).text)
    for room, of_room in terms.items():
        database.index(room, of_room)
