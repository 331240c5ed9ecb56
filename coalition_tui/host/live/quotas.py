"""How much each person may make and store. The host's owner has no quotas."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.commit_queue import CommitQueue
from coalition_tui.host.records import HostRecord, Identity, Records, Usage
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.store import work

# Writing the count with every commit would cost more than it is worth. A crash forgets at most this much.
_UNSAVED_BYTES = 256 * limits.KIB
_MEASURE_SECONDS = 10


def usage_of(records: Records, person: str) -> Usage:
    return records.get(Usage, person) or Usage()


class Quotas:
    """Each person's rooms, members and bytes, counted against their limits."""

    def __init__(self, commits: CommitQueue, settings: HostSettings) -> None:
        self._commits = commits
        self._settings = settings
        self._unsaved: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._kept_work: dict[str, Counter[str]] = {}

    @property
    def people(self) -> set[str]:
        """All who have stored anything."""
        return {*self._unsaved, *self._kept_work, *self._commits.records.all(Usage)}

    def _payer(self, member: str) -> str | None:
        """Anyone can make new agents and invite new people, so those draw on their maker's quota."""
        records = self._commits.records
        identity = records.glance(Identity, member)
        while identity and identity.owner and (identity.kind == "agent" or not _owns_host(records, identity.owner)):
            identity = records.glance(Identity, identity.owner)
        if identity:
            return identity.id
        return None

    def note(self, batch: Batch) -> None:
        payers = set()
        for room, member, size in batch.sizes():
            if person := self._payer(member):
                self._unsaved[person][room] += size
                payers.add(person)
        for person in payers:
            if abs(self._unsaved[person].total()) >= _UNSAVED_BYTES:
                self._save(person)

    async def measure_work(self) -> None:
        """Agents' whole calls come and go in many ways, so they are measured now and then, and not counted."""
        kept: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for agent, room, size in await self._commits.read(work.sizes):
            if person := self._payer(agent):
                kept[person][room] += size
        self._kept_work = dict(kept)

    async def keep_measuring(self) -> None:
        while True:
            await asyncio.sleep(_MEASURE_SECONDS)
            people = [one for one in self._commits.records.all(Identity).values() if one.kind == "human"]
            if len(people) > 1:
                with suppress(CoalitionError):
                    await self.measure_work()

    def note_purge(self, room: str) -> None:
        for sizes in (*self._unsaved.values(), *self._kept_work.values()):
            sizes.pop(room, None)

    def save_all(self) -> None:
        for person in list(self._unsaved):
            self._save(person)

    def _save(self, person: str) -> None:
        self._commits.write_soon(partial(_add_stored, person, self._unsaved.pop(person)), within=0)

    def stored(self, person: str) -> Counter[str]:
        """By room."""
        sizes = Counter(usage_of(self._commits.records, person).stored)
        for more in (self._unsaved.get(person, Counter()), self._kept_work.get(person, Counter())):
            sizes.update({room: size for room, size in more.items() if room in self._commits.rooms})
        return sizes

    def storage_refusal(self, member: str) -> CoalitionError | None:
        person = self._payer(member)
        quota = self._settings.storage_quota_mib
        if not (person and quota) or _owns_host(self._commits.records, person):
            return None
        if self.stored(person).total() < quota * limits.MIB:
            return None
        return CoalitionError(
            "over_quota",
            f"{person}, with their agents and those whom they invited, has used {quota:,g} MiB on this host. "
            "Delete long messages, or ask the host's owner to purge a room or to raise `storage_quota_mib`.",
        )

    def check_storage(self, member: str) -> None:
        if refusal := self.storage_refusal(member):
            raise refusal

    def count_room(self, batch: Batch, founder: str, room: str) -> None:
        person = self._payer(founder) or founder
        usage = usage_of(batch.records, person)
        quota = self._settings.room_quota
        if 0 < quota <= len(usage.founded) and not _owns_host(batch.records, person):
            raise CoalitionError(
                "over_quota",
                f"{person}, with those whom they invited, has made {quota:,} rooms, which is this host's limit. "
                "Ask its owner to purge some, or to raise `room_quota`.",
            )
        batch.put(person, usage.replace(founded=[*usage.founded, room]))


def _owns_host(records: Records, person: str) -> bool:
    host = records.get(HostRecord, "host")
    return host is not None and host.owner == person


def _add_stored(person: str, sizes: Counter[str], batch: Batch) -> None:
    usage = usage_of(batch.records, person)
    listed = set(batch.rooms)
    stored = Counter(usage.stored)
    stored.update({room: size for room, size in sizes.items() if room in listed})
    batch.put(person, usage.replace(stored=dict(+stored)))


def forget_room(batch: Batch, room: str) -> None:
    for person, seen in batch.records.all(Usage).items():
        if room in seen.stored or room in seen.founded:
            usage = usage_of(batch.records, person)
            founded = [one for one in usage.founded if one != room]
            batch.put(person, Usage(founded=founded, stored={one: n for one, n in usage.stored.items() if one != room}))
