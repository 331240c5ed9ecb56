"""Removing erased text from SQLite's files, a step at a time between other writes."""

import asyncio
import time
from functools import partial

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.commit_queue import CommitQueue
from coalition_tui.host.records import HostRecord

# A backup or an outside reader can hold the journal for hours. After this long, the work is left for later.
_PATIENCE_SECONDS = 2
_PAUSE_SECONDS = 0.02


class Scrubber:
    """The task that overwrites erased text."""

    def __init__(self, commits: CommitQueue) -> None:
        self._commits = commits
        self._one_at_a_time = asyncio.Lock()
        self._index_scrubbed_for: HostRecord | None = None

    async def scrub(self) -> None:
        """Each erasure writes the host's record anew, so the record stands for all that was erased until then."""
        async with self._one_at_a_time:
            asked = self._commits.records.get(HostRecord, "host")
            if not (asked and asked.unscrubbed):
                return
            if asked is not self._index_scrubbed_for:
                await self._scrub_index()
                self._index_scrubbed_for = asked
        if await self._scrub_journal():
            await self._commits.write(partial(_finish, asked))

    async def _scrub_index(self) -> None:
        begin = True
        while not await self._commits.between_commits(partial(self._commits.database.scrub_index, begin=begin)):
            begin = False

    async def _scrub_journal(self) -> bool:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not await self._commits.between_commits(self._commits.database.scrub_journal):
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(_PAUSE_SECONDS)
        return True


def _finish(asked: HostRecord, batch: Batch) -> None:
    if batch.database.shared or batch.records.get(HostRecord, "host") is asked:
        batch.put("host", asked.replace(unscrubbed=False))
