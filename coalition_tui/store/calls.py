"""Reading finished calls. Running ones are part of the `Room`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import Call, CallFilter, ToolFigures
from coalition_tui.store.database import Database, Row, marks_for

_SEQS_AT_ONCE = 500
_BUCKET_BITS = 6
"""A bucket holds the times that agree in this many leading bits."""


def _bucket(ms: float) -> float:
    """The least time that its bucket can hold."""
    fraction, exponent = math.frexp(ms)
    return math.ldexp(math.floor(fraction * 2**_BUCKET_BITS), exponent - _BUCKET_BITS)


def count(database: Database, new_rows: Iterable[Row]) -> None:
    """Add these rows of `calls` to the counts, from which the figures are made without reading every call."""
    sums: defaultdict[tuple[object, ...], tuple[int, int, int]] = defaultdict(lambda: (0, 0, 0))
    for room, _, seat, tool, has_failed, ms, _, routine in new_rows:
        is_timed = ms is not None and math.isfinite(ms)
        key = (room, tool, _bucket(ms) if is_timed else 0.0, seat, routine)
        calls, failed, timed = sums[key]
        sums[key] = (calls + 1, failed + has_failed, timed + is_timed)
    database.add_to("call_counts", [(*key, *numbers) for key, numbers in sums.items()])


def _where(room: str, call_filter: CallFilter) -> tuple[str, list[object]]:
    equal = {
        "room": room,
        "seat": call_filter.seat,
        "tool": call_filter.tool,
        "routine": None if call_filter.routine else 0,
    }
    given = {column: value for column, value in equal.items() if value is not None}
    only_failed = ["failed = 1"] if call_filter.failed else []  # Spelled out, or its index would not be used.
    return " AND ".join([*(f"{column} = ?" for column in given), *only_failed]), list(given.values())


def page(database: Database, room: str, call_filter: CallFilter, before: int | None, limit: int) -> list[Call]:
    """The calls that started last before that seq."""
    where, values = _where(room, call_filter)
    rows = database.run(
        f"SELECT seq FROM calls WHERE {where} AND seq < ? ORDER BY seq DESC LIMIT ?",
        *values,
        limits.SEQ_MAX if before is None else before,
        limit,
    )
    return starting_at(database, room, [seq for (seq,) in rows])


def slowest(database: Database, room: str, call_filter: CallFilter, before: int | None, limit: int) -> list[Call]:
    """The index is in order of time for each tool, so this takes the slowest of each."""
    where, values = _where(room, call_filter.replace(failed=False))
    found = []
    for (tool,) in database.run(f"SELECT DISTINCT tool FROM call_counts WHERE {where}", *values):
        where, values = _where(room, call_filter.replace(tool=tool))
        sql = f"SELECT ms, seq FROM calls WHERE {where} AND ms IS NOT NULL AND seq + 0 < ? ORDER BY ms DESC LIMIT ?"
        found += database.run(sql, *values, limits.SEQ_MAX if before is None else before, limit)
    return starting_at(database, room, [seq for _, seq in sorted(found, reverse=True)[:limit]])


def starting_at(database: Database, room: str, seqs: Sequence[int]) -> list[Call]:
    found = []
    for at in range(0, len(seqs), _SEQS_AT_ONCE):
        some = seqs[at : at + _SEQS_AT_ONCE]
        rows = database.run(f"SELECT body FROM calls WHERE room = ? AND seq IN ({marks_for(some)})", room, *some)
        found += [Call.model_validate_json(body) for (body,) in rows]
    return found


def figures(database: Database, room: str, call_filter: CallFilter) -> list[ToolFigures]:
    where, values = _where(room, call_filter.replace(failed=False))
    rows = database.run(
        f"SELECT tool, bucket, sum(calls), sum(failed), sum(timed) FROM call_counts WHERE {where}"
        " GROUP BY tool, bucket ORDER BY tool, bucket",
        *values,
    )

    def percentile(tool: str, timed: dict[float, int], share: float) -> float | None:
        """By nearest rank, so it is a time that some call really took."""
        faster = math.ceil(sum(timed.values()) * share) - 1
        for bucket, calls in timed.items():
            if 0 <= faster < calls:
                sql = f"SELECT ms FROM calls WHERE {where} AND tool = ? AND ms >= ? ORDER BY ms LIMIT 1 OFFSET ?"
                return float(database.run(sql, *values, tool, bucket, faster)[0][0])
            faster -= calls
        return None

    found = []
    for tool, of_tool in groupby(rows, lambda row: row[0]):
        _, buckets, calls, failed, timed = zip(*of_tool, strict=True)
        by_bucket = dict(zip(buckets, map(int, timed), strict=True))
        times = {"p50": percentile(tool, by_bucket, 0.5), "p95": percentile(tool, by_bucket, 0.95)}
        found.append(ToolFigures(tool=tool, count=sum(calls), failed=sum(failed), **times))
    return found
