"""The tables. `events` and `records` are the truth; the rest is derived from `events` as it is written."""

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError

FORMAT = 1

# Each table's columns and primary key.
TABLES: dict[str, tuple[str, str]] = {
    # `version` counts commits across rooms and records, so a process can ask what changed since it last looked.
    "rooms": ("id TEXT, number BIGINT, seq BIGINT, version BIGINT", "id"),
    # A record that was removed keeps its row with a NULL body, which tells other processes of the removal.
    "records": ("kind TEXT, key TEXT, body TEXT, version BIGINT", "kind, key"),
    "snapshots": ("room TEXT, body TEXT", "room"),
    "events": ("room TEXT, seq BIGINT, type TEXT, about BIGINT, body TEXT", "room, seq"),
    "messages": ("room TEXT, seq BIGINT, author TEXT, steering INTEGER, key TEXT, body TEXT", "room, seq"),
    "mentions": ("room TEXT, member TEXT, seq BIGINT", "room, member, seq"),
    "calls": ("room TEXT, seq BIGINT, seat TEXT, tool TEXT, failed INTEGER, ms FLOAT, body TEXT", "room, seq"),
}

IS_EDIT = f"type = '{p.Edited.TYPE}'"

INDEXES = [
    "CREATE INDEX records_by_version ON records (version)",
    f"CREATE INDEX edits ON events (room, about) WHERE {IS_EDIT}",
    "CREATE UNIQUE INDEX message_keys ON messages (room, key) WHERE key IS NOT NULL",
    "CREATE INDEX steering ON messages (room, seq, author) WHERE steering = 1",
    "CREATE INDEX call_times ON calls (room, tool, ms, failed, seat)",
]


def columns(table: str) -> list[str]:
    return [column.split()[0] for column in TABLES[table][0].split(", ")]


def statements(table_suffix: str = "") -> list[str]:
    tables = [
        f"CREATE TABLE {name} ({fields}, PRIMARY KEY ({key})){table_suffix}" for name, (fields, key) in TABLES.items()
    ]
    return tables + INDEXES


def check_format(found: int, name: object) -> None:
    if found > FORMAT:
        raise CoalitionError(
            "newer_format",
            f"{name} has format {found}, which is newer than this Coalition reads ({FORMAT}). "
            "It was left untouched. Upgrade Coalition.",
        )
