"""Writing the entries of an agent's work, inside a commit."""

from collections.abc import Collection
from typing import Any

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.work_records import WorkCounter
from coalition_tui.protocol import limits
from coalition_tui.protocol.work import EntryKind, Whole, WorkEntry
from coalition_tui.store import work

# Trimming reads the size of each of an agent's entries, so it waits until this much more has been written.
_TRIM_AFTER_BYTES = limits.MIB
_LEAST_BYTES_OF_AN_ENTRY = limits.KIB * 2


class EntryWriter:
    """The changes to one agent's work entries in one commit."""

    def __init__(self, batch: Batch, room: str, agent: str, ids: Collection[str] = ()) -> None:
        """`ids` are those of the entries that may exist already."""
        self._batch = batch
        self._room = room
        self._agent = agent
        self._counter = batch.records.get(WorkCounter, room) or WorkCounter()
        self._last = self._counter.last
        self._known = work.by_id(batch.database, room, agent, ids)
        self._unwritten: dict[str, tuple[WorkEntry, Whole | None]] = {}

    def known(self, entry_id: str) -> WorkEntry | None:
        return self._known.get(entry_id)

    def put(
        self, entry_id: str, kind: EntryKind, whole: Whole | None = None, at: str | None = None, **fields: Any
    ) -> None:
        self._last += 1
        earlier = self._known.get(entry_id)
        number = earlier.number if earlier else self._last
        at = at or (earlier.at if earlier else self._batch.now)
        entry = WorkEntry(id=entry_id, agent=self._agent, number=number, changed=self._last, at=at, kind=kind, **fields)
        self._known[entry_id] = entry
        self._unwritten[entry_id] = (entry, whole)

    def change(self, call: str, **fields: Any) -> None:
        """Nothing happens if the call is not kept."""
        if earlier := self._known.get(call):
            whole = work.whole(self._batch.database, self._room, self._agent, call)
            same = {name: value for name, value in earlier if name not in ("id", "agent", "number", "changed", "kind")}
            self.put(call, "call", whole, **(same | fields))

    def fail(self, call: str) -> None:
        """End a call whose end will never be reported."""
        self.change(call, status="failed", files=[])

    def flush(self) -> None:
        if not self._unwritten:
            return
        batch = self._batch
        written = work.put(batch.direct(), self._room, self._unwritten.values())
        untrimmed = dict(self._counter.untrimmed)
        weight = max(written, len(self._unwritten) * _LEAST_BYTES_OF_AN_ENTRY)
        untrimmed[self._agent] = untrimmed.get(self._agent, 0) + weight
        if untrimmed[self._agent] >= _TRIM_AFTER_BYTES:
            work.trim(batch.database, self._room, self._agent)
            del untrimmed[self._agent]
        batch.put(self._room, WorkCounter(last=self._last, untrimmed=untrimmed))
