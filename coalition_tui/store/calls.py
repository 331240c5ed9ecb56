"""Reading finished calls. Running ones are part of the `Room`."""

import math
from collections.abc import Sequence

from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import Call, CallFilter, ToolFigures
from coalition_tui.store.database import Database, marks_for

_SEQS_AT_ONCE = 500


def _where(room: str, call_filter: CallFilter) -> tuple[str, list[object]]:
    equal = {
        "room": room,
        "seat": call_filter.seat,
        "tool": call_filter.tool,
        "failed": 1 if call_filter.failed else None,
        "routine": None if call_filter.routine else 0,
    }
    given = {column: value for column, value in equal.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given), list(given.values())


def page(database: Database, room: str, call_filter: CallFilter, before: int | None, limit: int) -> list[Call]:
    """The calls that started last before that seq. Newest first."""
    where, values = _where(room, call_filter)
    rows = database.run(
        f"SELECT body FROM calls WHERE {where} AND seq < ? ORDER BY seq DESC LIMIT ?",
        *values,
        limits.SEQ_MAX if before is None else before,
        limit,
    )
    return [Call.model_validate_json(body) for (body,) in rows]


def slowest(database: Database, room: str, call_filter: CallFilter, before: int | None, limit: int) -> list[Call]:
    where, values = _where(room, call_filter)
    rows = database.run(
        f"SELECT seq FROM calls WHERE {where} AND ms IS NOT NULL AND seq < ? ORDER BY ms DESC LIMIT ?",
        *values,
        limits.SEQ_MAX if before is None else before,
        limit,
    )
    return starting_at(database, room, [seq for (seq,) in rows])


def starting_at(database: Database, room: str, seqs: Sequence[int]) -> list[Call]:
    found = []
    for at in range(0, len(seqs), _SEQS_AT_ONCE):
        some = seqs[at : at + _SEQS_AT_ONCE]
        rows = database.run(f"SELECT body FROM calls WHERE room = ? AND seq IN ({marks_for(some)})", room, *some)
        found += [Call.model_validate_json(body) for (body,) in rows]
    return found


def figures(database: Database, room: str, call_filter: CallFilter) -> list[ToolFigures]:
    where, values = _where(room, call_filter.but(failed=False))
    rows = database.run(
        f"SELECT tool, count(*), sum(failed), count(ms) FROM calls WHERE {where} GROUP BY tool ORDER BY tool", *values
    )

    def percentile(tool: str, timed: int, share: float) -> float | None:
        """By nearest rank, so it is a time that some call really took."""
        if not timed:
            return None
        sql = f"SELECT ms FROM calls WHERE {where} AND tool = ? AND ms IS NOT NULL ORDER BY ms LIMIT 1 OFFSET ?"
        return float(database.run(sql, *values, tool, math.ceil(timed * share) - 1)[0][0])

    return [
        ToolFigures(
            tool=tool, count=count, failed=failed, p50=percentile(tool, timed, 0.5), p95=percentile(tool, timed, 0.95)
        )
        for tool, count, failed, timed in rows
    ]
