"""The `work` table: what agents did, for their owners. It is bounded by size and age."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from coalition_tui.protocol import limits
from coalition_tui.protocol.work import EntryKind, Whole, WholeEntry, WorkEntry
from coalition_tui.store.database import Database, marks_for

_SEARCHED = ("arguments", "result", "diff", "instructions", "tools", "usage")
_ROWS_SEARCHED_AT_ONCE = 210
REPORTED = "own-"
"""How the id of each reported call begins."""


def _entries(rows: Iterable[Sequence[str]]) -> list[WorkEntry]:
    return [WorkEntry.model_validate_json(brief) for (brief,) in rows]


def put(database: Database, room: str, entries: Iterable[tuple[WorkEntry, Whole | None]]) -> int:
    """Returns about how many bytes that wrote."""
    rows = []
    written = 0
    for entry, whole in entries:
        brief = entry.model_dump_json(exclude_defaults=True)
        if whole:
            long_parts = whole.model_dump_json(include=set(Whole.model_fields), exclude_defaults=True)
        else:
            long_parts = None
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
        f"SELECT brief FROM work WHERE room = ? AND agent = ? AND id IN ({marks_for(ids)})", room, agent, *ids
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
    database: Database,
    room: str,
    agent: str,
    kinds: Collection[EntryKind],
    limit: int,
    turn: str = "",
    *,
    edits_only: bool = False,
) -> list[WorkEntry]:
    """Oldest first."""
    conditions = f"agent = ? AND room = ? AND kind IN ({marks_for(kinds)})"
    values = [agent, room, *kinds]
    if edits_only:
        conditions += " AND edits = 1"
    if turn:
        conditions += " AND brief LIKE ?"
        values.append(f'%"turn":"{turn}"%')
    rows = database.run(f"SELECT brief FROM work WHERE {conditions} ORDER BY number DESC LIMIT ?", *values, limit)
    return _entries(reversed(rows))


def changed_after(database: Database, room: str, agents: Collection[str], after: int, limit: int) -> list[WorkEntry]:
    """If more than `limit` have changed, the newest of them."""
    if not agents:
        return []
    rows = database.run(
        f"SELECT brief FROM work WHERE room = ? AND changed > ? AND agent || '' IN ({marks_for(agents)})"
        " ORDER BY changed DESC LIMIT ?",  # The || keeps SQLite on the index that gives this order.
        room,
        after,
        *agents,
        limit,
    )
    return _entries(reversed(rows))


def calls_holding(
    database: Database, room: str, agents: Collection[str], text: str, before: int | None, most: int | None
) -> list[int]:
    """The seqs of the newest calls in whose long parts the text stands, in any case."""
    found: list[int] = []
    for agent in agents:
        found += islice(_holding(database, room, agent, text, before or limits.SEQ_MAX), most)
    return sorted(found, reverse=True)[:most]


def _holding(database: Database, room: str, agent: str, text: str, before: int) -> Iterator[int]:
    # The database only narrows it down: it searches the stored JSON, and SQLite knows the case of ASCII alone.
    stored = json.dumps(text, ensure_ascii=False)[1:-1]
    pattern = "".join(_like(character) for character in stored)
    below = limits.SEQ_MAX
    while rows := database.run(
        "SELECT number, brief, whole FROM work WHERE agent = ? AND room = ? AND kind = 'call' AND number < ?"
        f" AND whole {database.like} ? ESCAPE '!' ORDER BY number DESC LIMIT {_ROWS_SEARCHED_AT_ONCE}",
        agent,
        room,
        below,
        f"%{pattern}%",
    ):
        for _, brief, long_parts in rows:
            seq = json.loads(brief).get("seq", 0)
            parts = json.loads(long_parts)
            if 0 < seq < before and any(text.lower() in parts.get(name, "").lower() for name in _SEARCHED):
                yield seq
        if len(rows) < _ROWS_SEARCHED_AT_ONCE:
            return
        below = rows[-1][0]


def _like(character: str) -> str:
    if character in "%_!":
        return f"!{character}"
    has_another_case = not character.isascii() and character.lower() != character.upper()
    if has_another_case:
        return "_"
    return character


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


def sizes(database: Database) -> list[tuple[str, str, int]]:
    """For each agent and room, the bytes that are kept."""
    rows = database.run("SELECT agent, room, sum(size) FROM work GROUP BY agent, room")
    return [(agent, room, int(size)) for agent, room, size in rows]


def rooms_of(database: Database, agent: str) -> list[str]:
    return [room for (room,) in database.run("SELECT DISTINCT room FROM work WHERE agent = ?", agent)]


def erase_agent(database: Database, agent: str) -> None:
    database.run("DELETE FROM work WHERE agent = ?", agent)


def erase_room_calls(database: Database, room: str, since: str) -> None:
    """The calls of the room's tools from that time on."""
    sql = "DELETE FROM work WHERE room = ? AND kind = 'call' AND id NOT LIKE ? AND at >= ?"
    database.run(sql, room, f"{REPORTED}%", since)


def erase_room_text(database: Database, room: str) -> None:
    """All that holds copies of messages: the calls of the room's tools, and the answers as they streamed."""
    database.run(
        "DELETE FROM work WHERE room = ? AND (kind IN ('text', 'failure') OR (kind = 'call' AND id NOT LIKE ?))",
        room,
        f"{REPORTED}%",
    )
