"""The tables. `events`, `records` and `work` are the truth; the rest is derived from `events` as it is written."""

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError

FORMAT = 2

# Each table's columns and primary key.
TABLES: dict[str, tuple[str, str]] = {
    # A room whose `seq` is 0 is not listed: it is being imported, or was purged. `life` counts its purges.
    # `version` is the transaction that last wrote the row, by which other processes find what has changed.
    "rooms": ("id TEXT, number BIGINT, seq BIGINT, version BIGINT, life BIGINT DEFAULT 0", "id"),
    # A record that was removed keeps its row with a NULL body, which tells other processes of the removal.
    "records": ("kind TEXT, key TEXT, body TEXT, version BIGINT", "kind, key"),
    "snapshots": ("room TEXT, body TEXT", "room"),
    # `reactor` is set where the event is an agent's reaction.
    "events": ("room TEXT, seq BIGINT, type TEXT, about BIGINT, body TEXT, reactor TEXT", "room, seq"),
    # A message's text is stored once, in the event at `worded`.
    "messages": (
        "room TEXT, seq BIGINT, author TEXT, steering INTEGER, key TEXT, body TEXT, worded BIGINT",
        "room, seq",
    ),
    "mentions": ("room TEXT, member TEXT, seq BIGINT", "room, member, seq"),
    "calls": (
        "room TEXT, seq BIGINT, seat TEXT, tool TEXT, failed INTEGER, ms FLOAT, body TEXT, routine INTEGER DEFAULT 0",
        "room, seq",
    ),
    # How many calls took from `bucket` to a few percent more. Only those in `timed` have a time.
    "call_counts": (
        "room TEXT, tool TEXT, bucket FLOAT, seat TEXT, routine INTEGER, calls BIGINT, failed BIGINT, timed BIGINT",
        "room, tool, bucket, seat, routine",
    ),
    # What agents did, for their owners. `brief` is a `WorkEntry`, and `whole` its long parts.
    "work": (
        "room TEXT, agent TEXT, id TEXT, number BIGINT, changed BIGINT, at TEXT, kind TEXT, edits INTEGER,"
        " size BIGINT, brief TEXT, whole TEXT",
        "room, agent, id",
    ),
}

IS_EDIT = f"type = '{p.Edited.TYPE}'"

WITH_LONG_ROWS = ("events", "work")

INDEXES = [
    f"CREATE INDEX edits ON events (room, about) WHERE {IS_EDIT}",
    "CREATE INDEX said ON events (room, seq, about, reactor) WHERE about IS NOT NULL",
    "CREATE UNIQUE INDEX message_keys ON messages (room, key) WHERE key IS NOT NULL",
    "CREATE INDEX steering ON messages (room, seq, author) WHERE steering = 1",
    "CREATE INDEX call_times ON calls (room, tool, ms, failed, seat, routine)",
    "CREATE INDEX failed_calls ON calls (room, seq, seat, tool, routine) WHERE failed = 1",
    "CREATE INDEX work_in_order ON work (agent, room, number, kind, edits, size, at)",
    "CREATE INDEX work_by_change ON work (room, changed, agent)",
]


def columns(table: str) -> list[str]:
    return [column.split()[0] for column in TABLES[table][0].split(", ")]


def creation(table: str) -> str:
    fields, key = TABLES[table]
    return f"CREATE TABLE {table} ({fields}, PRIMARY KEY ({key}))"


def check_format(found: int, name: object) -> None:
    if found > FORMAT:
        raise CoalitionError(
            "newer_format",
            f"{name} has format {found}, which is newer than this Coalition reads ({FORMAT}). "
            "It was left untouched. Upgrade Coalition.",
        )
