"""The host's side of the vault: who may use it, as whom, and what in it waits on the person."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from coalition_tui.features.party.shapes import Overview, PersonalParty
from coalition_tui.host.caller import Caller
from coalition_tui.host.feature import ReservedIds
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Room

if TYPE_CHECKING:
    from coalition_tui.features.party.vault.vault import Vault

T = TypeVar("T")
_FRESH_SECONDS = 1.5


class Speaker(NamedTuple):
    """Who a report is by. With a `voice`, that id is unproven, and has no authority."""

    id: str
    voice: str = ""


class Keeper:
    """The host's access to the vault. It decides who reads and writes, and as whom."""

    def __init__(self, host: Host, folder: Path) -> None:
        self.folder = folder
        self.overview: Overview | None = None
        """As of a moment ago. Streams use it, so that none waits for a large vault to be read."""
        self.version = self._files_version = 0
        self._host = host
        self._looking: asyncio.Task[None] | None = None
        self._looked_at = 0.0
        self._closed_because = ""
        self._one_writer = asyncio.Lock()

    @cached_property
    def vault(self) -> "Vault":
        from coalition_tui.features.party.vault.vault import Vault

        # A shared folder sends no notice of what another machine writes.
        return Vault(self.folder, self._host.record.owner, watch=not self._host.commits.database.shared)

    async def close(self) -> None:
        if self._looking:
            await self._looking
        if "vault" in vars(self):
            await asyncio.to_thread(self.vault.close)

    def room_with_vault(self, caller: Caller, room_id: str, *, writes: bool = False) -> Room:
        room, member = self._host.membership(caller, room_id)
        if not room.settings.vault:
            raise CoalitionError("vault_off", f"{room.id} does not share the vault. The host's owner can turn that on.")
        if writes and (member.role == "viewer" or room.archived):
            raise CoalitionError("forbidden", "You can only read here.")
        return room

    async def read(self, work: "Callable[[Vault], T]") -> T:
        vault = self.vault

        def locked() -> T:
            with vault.reading():
                return work(vault)

        return await asyncio.to_thread(locked)

    async def write(self, work: "Callable[[Vault], T]", /) -> T:
        """Once begun it runs to its end, so the lock is never given up in the middle of a write."""
        return await asyncio.shield(self._write(work))

    async def _write(self, work: "Callable[[Vault], T]") -> T:
        vault = self.vault
        database = self._host.commits.database

        def locked() -> T:
            while not database.try_lock("vault"):
                time.sleep(0.02)
            try:
                with vault.writing():
                    return work(vault)
            finally:
                database.unlock("vault")

        async with self._one_writer:
            try:
                return await asyncio.to_thread(locked)
            finally:
                self._looked_at = 0

    async def reserved_ids(self) -> ReservedIds:
        """The ids that have a sheet, and the person's own."""
        if not self.folder.is_dir():
            return ReservedIds()
        vault = self.vault

        def look() -> ReservedIds:
            with suppress(CoalitionError):
                return ReservedIds(vault.sheet_files(), vault.people())
            return ReservedIds(vault.sheet_files())

        return await asyncio.to_thread(look)

    def is_owners(self, member: str) -> bool:
        """False for an id that someone else created first, which no sheet can give authority."""
        identity = self._host.records.get(Identity, member)
        return identity is None or (identity.kind == "agent" and identity.owner == self._host.record.owner)

    def speaker(self, vault: "Vault", caller: Caller) -> Speaker:
        if caller.id == self._host.record.owner:
            return Speaker(vault.human())
        if caller.id in vault.people():
            raise CoalitionError("forbidden", f"{caller.id!r} is the person's id in the vault, and cannot be yours.")
        if caller.has_shared_key and caller.id not in vault.sheet_files():
            return Speaker(caller.id, f"key-{(caller.token or '')[:8]}")
        return Speaker(caller.id, "" if self.is_owners(caller.id) else f"guest-{caller.id}")

    def _look_again(self) -> None:
        idle = self._looking is None or self._looking.done()
        if idle and time.monotonic() - self._looked_at > _FRESH_SECONDS and self.folder.is_dir():
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        from coalition_tui.features.party.vault.overview import overview

        self._looked_at = began = time.monotonic()
        before = (self.overview, self._files_version, self._closed_because)
        try:
            self.overview, self._files_version = await self.read(lambda vault: (overview(vault), vault.index.version))
            self._closed_because = ""
        except CoalitionError as error:
            self.overview = None
            self._closed_because = error.message
        if (self.overview, self._files_version, self._closed_because) != before:
            self.version += 1
            self._host.changed.fire()
        if self._looked_at:  # A large vault is looked at less often.
            self._looked_at += 20 * min(1, time.monotonic() - began)

    def personal(self, caller: Caller, rooms: list[Room]) -> PersonalParty:
        if not any(room.settings.vault for room in rooms):
            return PersonalParty()
        self._look_again()
        members = self.overview.members if self.overview else []
        lanes = {sheet.id: sheet.lane for sheet in members if sheet.lane and self.is_owners(sheet.id)}
        return PersonalParty(lanes=lanes, vault_version=self.version)

    def needs_you(self, person: Member, room: Room) -> list[NeedsYou]:
        def entry(kind: str, which: str, text: str) -> NeedsYou:
            return NeedsYou(id=f"party/{kind}/{which}", kind=kind, room=room.id, text=one_line(text, 200), tab="party")

        runs_the_party = room.settings.vault and person.id == self._host.record.owner
        if runs_the_party and self._closed_because:
            return [entry("vault_closed", self._closed_because, self._closed_because)]
        if self.overview is None or not runs_the_party:
            return []
        entries = [
            entry(
                "dispute",
                f"{one.path}/{one.field}/{one.sides[-1][0].at}",
                f"{one.note}, {one.field}: {' or '.join(side[0].value for side in one.sides)}?",
            )
            for one in self.overview.disputes[:100]
        ]
        for merge in self.overview.merges[:100]:
            names = (Path(path).stem for path in (merge.note, merge.into))
            entries.append(entry("merge", f"{merge.note}|{merge.into}", 'Is "{}" the same as "{}"?'.format(*names)))
        for one in self.overview.strangers[:100]:
            if one.introduced:
                entries.append(entry("introduction", one.id, f"{one.id} asks to join the party: {one.lane}"))
            else:
                entries.append(entry("unknown_agent", one.id, f"{one.id} writes to the vault and has no sheet"))
        return entries
