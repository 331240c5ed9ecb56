"""The `work` table: what agents did, for their owners. It is bounded by size and age."""

from collections.abc import Collection, Iterable, Sequence

from coalition_tui.protocol import limits
from coalition_tui.protocol.work import EntryKind, Whole, WholeEntry, WorkEntry
from coalition_tui.store.database import Database

REPORTED = "own-"
"""How the id of each reported call begins."""


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" for _ in values)


def _entries(rows: Iterable[Sequence[str]]) -> list[WorkEntry]:
    return [WorkEntry.model_validate_json(brief) for (brief,) in rows]


def put(database: Database, room: str, entries: Iterable[tuple[WorkEntry, Whole | None]]) -> int:
    """Returns about how many bytes that wrote."""
    rows = []
    written = 0
    for entry, whole in entries:
        brief = entry.model_dump_json(exclude_defaults=True)
        long_parts = whole.model_dump_json(include=set(Whole.model_fields), exclude_defaults=True) if whole else None
        size = len(brief.encode()) + len((long_parts or "").encode())
        place = (room, entry.agent, entry.id, entry.number, entry.changed, entry.at)
        rows.append((*place, entry.kind, int(bool(entry.files)), size, brief, long_parts))
        written += size
    database.put("work", rows)
    return written


def by_id(database: Database, room: str, agent: str, ids: Collection[str]) -> dict[str, WorkEntry]:
    if not ids:
        return {}
    rows = database.run(
        f"SELECT brief FROM work WHERE room = ? AND agent = ? AND id IN ({_marks(ids)})", room, agent, *ids
    )
    return {entry.id: entry for entry in _entries(rows)}


def whole(database: Database, room: str, agent: str, entry_id: str) -> WholeEntry | None:
    """None also for a call of which only names and times were kept."""
    rows = database.run("SELECT brief, whole FROM work WHERE room = ? AND agent = ? AND id = ?", room, agent, entry_id)
    if not rows or rows[0][1] is None:
        return None
    brief, long_parts = rows[0]
    return WholeEntry(**dict(WorkEntry.model_validate_json(brief)), **dict(Whole.model_validate_json(long_parts)))


def newest(
    database: Database, room: str, agent: str, kinds: Collection[EntryKind], limit: int, *, edits_only: bool = False
) -> list[WorkEntry]:
    """Oldest first."""
    edits = " AND edits = 1" if edits_only else ""
    rows = database.run(
        f"SELECT brief FROM work WHERE agent = ? AND room = ? AND kind IN ({_marks(kinds)}){edits}"
        " ORDER BY number DESC LIMIT ?",
        agent,
        room,
        *kinds,
        limit,
    )
    return _entries(reversed(rows))


def changed_after(database: Database, room: str, agents: Collection[str], after: int, limit: int) -> list[WorkEntry]:
    """If more than `limit` have changed, the newest of them."""
    if not agents:
        return []
    rows = database.run(
        f"SELECT brief FROM work WHERE room = ? AND changed > ? AND agent || '' IN ({_marks(agents)})"
        " ORDER BY changed DESC LIMIT ?",  # The || keeps SQLite on the index that gives this order.
        room,
        after,
        *agents,
        limit,
    )
    return _entries(reversed(rows))


def trim(database: Database, room: str, agent: str) -> None:
    """Drop the oldest entries that are beyond the limits."""
    rows = database.run("SELECT number, size FROM work WHERE agent = ? AND room = ? ORDER BY number DESC", agent, room)
    total = 0
    for count, (number, size) in enumerate(rows, 1):
        total += size
        if total > limits.KEPT_BYTES or count > limits.KEPT_ENTRIES:
            database.run("DELETE FROM work WHERE agent = ? AND room = ? AND number <= ?", agent, room, number)
            return


def has_older(database: Database, at: str) -> bool:
    return bool(database.run("SELECT 1 FROM work WHERE at < ? LIMIT 1", at))


def drop_older(database: Database, at: str) -> None:
    database.run("DELETE FROM work WHERE at < ?", at)


def erase_agent(database: Database, agent: str) -> None:
    database.run("DELETE FROM work WHERE agent = ?", agent)


def erase_room_text(database: Database, room: str) -> None:
    """All that holds copies of messages: the calls of the room's tools, and the answers as they streamed."""
    database.run(
        "DELETE FROM work WHERE room = ? AND (kind IN ('text', 'failure') OR (kind = 'call' AND id NOT LIKE ?))",
        room,
        f"{REPORTED}%",
    )
