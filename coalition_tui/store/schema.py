"""The tables. `events`, `records` and `work` are the truth; the rest is derived from `events` as it is written."""

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError

FORMAT = 2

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
    "calls": (
        "room TEXT, seq BIGINT, seat TEXT, tool TEXT, failed INTEGER, ms FLOAT, body TEXT, routine INTEGER DEFAULT 0",
        "room, seq",
    ),
    # What agents did, for their owners. `brief` is a `WorkEntry`, and `whole` its long parts.
    "work": (
        "room TEXT, agent TEXT, id TEXT, number BIGINT, changed BIGINT, at TEXT, kind TEXT, edits INTEGER,"
        " size BIGINT, brief TEXT, whole TEXT",
        "room, agent, id",
    ),
}

IS_EDIT = f"type = '{p.Edited.TYPE}'"

CALL_TIMES = "CREATE INDEX call_times ON calls (room, tool, ms, failed, seat, routine)"
WORK_INDEXES = [
    "CREATE INDEX work_in_order ON work (agent, room, number, kind, edits, size, at)",
    "CREATE INDEX work_by_change ON work (room, changed, agent)",
]

INDEXES = [
    *WORK_INDEXES,
    "CREATE INDEX records_by_version ON records (version)",
    f"CREATE INDEX edits ON events (room, about) WHERE {IS_EDIT}",
    "CREATE UNIQUE INDEX message_keys ON messages (room, key) WHERE key IS NOT NULL",
    "CREATE INDEX steering ON messages (room, seq, author) WHERE steering = 1",
    CALL_TIMES,
]


def columns(table: str) -> list[str]:
    return [column.split()[0] for column in TABLES[table][0].split(", ")]


def creation(table: str) -> str:
    fields, key = TABLES[table]
    return f"CREATE TABLE {table} ({fields}, PRIMARY KEY ({key}))"


def statements(table_suffix: str = "") -> list[str]:
    """`table_suffix` is for the tables with small rows, which are all but `work`."""
    return [creation(table) + ("" if table == "work" else table_suffix) for table in TABLES] + INDEXES


def check_format(found: int, name: object) -> None:
    if found > FORMAT:
        raise CoalitionError(
            "newer_format",
            f"{name} has format {found}, which is newer than this Coalition reads ({FORMAT}). "
            "It was left untouched. Upgrade Coalition.",
        )
