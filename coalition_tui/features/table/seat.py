"""The part of a Table that stays on a person's own machine: their owner key and their free times."""

import asyncio
import json
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from nacl.signing import SigningKey

from coalition_tui.connection.room import room_path
from coalition_tui.features.table.rules import psi, signing
from coalition_tui.features.table.shapes import EarlierTables, Table, TableView
from coalition_tui.local.home import Home, read_if_there, write_atomically
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.views import HostInfo


class Requests(Protocol):
    """A `Client`, or anything else that can ask the host."""

    async def request(self, method: str, path: str, body: object = None, **query: Any) -> Any: ...


class TableSeat:
    """One person at a room's Table. Keys and free times are kept in `home`, by default the usual one."""

    def __init__(self, client: Requests, room: str, home: str | Path | Home | None = None) -> None:
        self._client = client
        self._room = parse_id(room)
        home = home or Home.find()
        self._home = home if isinstance(home, Home) else Home.at(home)

    async def view(self) -> TableView:
        """The Table, your next step, and what is for you alone."""
        return TableView(**await self._client.request("GET", f"{room_path(self._room)}/table"))

    async def earlier(self) -> list[Table]:
        """The room's earlier Tables with their results, oldest first."""
        return EarlierTables(**await self._client.request("GET", f"{room_path(self._room)}/table/earlier")).tables

    async def step(self, name: str, **body: Any) -> Any:
        """Take a step that needs no signature, by its route's name, such as `charter`, `brief` or `judge`."""
        return await self._client.request("POST", f"{room_path(self._room)}/table/{name}", body, seconds=300)

    async def accept(self, table: Table) -> None:
        """Sign the charter of the `table` that you read, and take a seat."""
        await self.step("accept", revision=table.charter.revision, **await self._sign(table, None))

    async def vote(self, table: Table, plan: str) -> None:
        """Sign your yes to one plan of the `table` that you read."""
        await self.step("vote", round=table.round, plan=plan, **await self._sign(table, plan))

    async def share_free_times(self, table: Table, slots: Iterable[int]) -> None:
        """Keep your free slots here, and tell the host only that you have some. Slots count half hours."""
        saved = {
            "table": [table.id, table.charter.revision],
            "slots": sorted(slots),
            "seed": secrets.token_hex(32),
            "mark": secrets.token_hex(8),
            # Compared with nobody, all of them would be published. That takes knowing so when sharing.
            "alone": len(table.compared) <= 1,
        }
        write_atomically(await self._file("times"), json.dumps(saved))
        await self.step("ready", mark=saved["mark"])

    async def free_times(self, table: Table) -> set[int]:
        """The slots that you last shared from this machine."""
        return set((await self._saved_times(table)).get("slots", ()))

    async def compare(self) -> bool:
        """Take your turn in the comparison of free times. False if it is not your turn, or not this machine's."""
        view = await self.view()
        table = view.table
        turn = view.private.turn
        saved = await self._saved_times(table) if table else {}
        if not (table and turn and saved.get("mark") in table.ready.values()):
            return False
        if len(turn.order) == 1 and not saved["alone"]:
            raise CoalitionError(
                "alone", "You are the only one left to compare, so all your free times would show. Confirm them again."
            )
        player = psi.Player(bytes.fromhex(saved["seed"]), set(saved["slots"]), table.charter.slots, turn)
        await self.step("round", attempt=turn.attempt, number=turn.next, move=await asyncio.to_thread(player.move))
        return True

    async def forget_free_times(self) -> None:
        """Remove them from this machine."""
        (await self._file("times")).unlink(missing_ok=True)

    async def _whoami(self) -> HostInfo:
        return HostInfo(**await self._client.request("GET", "/v1/host"))

    async def _file(self, kind: str) -> Path:
        host = await self._whoami()
        folder = self._home.keys / "people" / parse_id(host.id) / parse_id(host.you.id)
        return folder / ("owner.ed25519" if kind == "key" else f"times-{self._room}.json")

    async def _saved_times(self, table: Table) -> dict[str, Any]:
        saved: dict[str, Any] = json.loads(read_if_there(await self._file("times")) or "{}")
        if saved.get("table") == [table.id, table.charter.revision]:
            return saved
        return {}

    async def _sign(self, table: Table, plan_id: str | None) -> dict[str, str]:
        """The statement is made here from what the person read, and never taken from the host."""
        path = await self._file("key")
        if not path.exists():
            write_atomically(path, SigningKey.generate().encode().hex() + "\n")
        plan = next((plan for plan in table.plans if plan.id == plan_id), None)
        text = signing.statement(self._room, table, (await self._whoami()).you.id, plan)
        try:
            return signing.sign(SigningKey(bytes.fromhex(path.read_text())), text)
        except ValueError:
            raise CoalitionError("bad_file", f"{path} is damaged. Remove it, and a new key is made.") from None
