"""Who may spend the host's keys, and how much. A room's budget is no limit for that, since its owner can raise it."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from coalition_tui.features.hosted.agent_model import AgentModel
from coalition_tui.features.hosted.models import Model
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import CallFailed, Observation
from coalition_tui.host.records import Record
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.vendors.registry import terminal_vendor_named

T = TypeVar("T")


class ModelUse(Record):
    """Under a person's id: the tokens that their rooms have spent. It outlasts the rooms."""

    KIND = "model use"
    tokens: int = 0


class HelpersAgent(Record):
    """Under a room's id: the coding agent that stands in for the host's model there."""

    KIND = "helpers agent"
    vendor: str


def refusal_for(host: Host, person: str) -> CallFailed | None:
    """Why the host's model and search are closed to this person."""
    settings = host.settings
    if person == host.record.owner:
        return None
    if person not in settings.model_users:
        return CallFailed("forbidden", f"the host's owner has not listed {person} in `model_users`")
    if (host.records.get(ModelUse, person) or ModelUse()).tokens >= settings.model_user_budget:
        return CallFailed("token_budget", f"{person} has spent the {settings.model_user_budget:,} tokens of each user")
    return None


class SharedModel:
    """The host's model, as its rooms share it."""

    def __init__(self, host: Host, model: Model) -> None:
        self.host = host
        self.model = model
        self.turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def in_room(self, room_id: str) -> "RoomModel":
        return RoomModel(self, room_id)


@dataclass(frozen=True)
class RoomModel:
    """The host's model in one room. Each call counts toward the limit of the person who set that room's budget."""

    shared: SharedModel
    room_id: str

    @property
    def _payer(self) -> str:
        return self.shared.host.rooms[self.room_id].payer

    @property
    def available(self) -> bool:
        has_a_model = self.shared.model.available or self.agent is not None
        return has_a_model and not refusal_for(self.shared.host, self._payer)

    @property
    def agent(self) -> str | None:
        picked = self.shared.host.records.get(HelpersAgent, f"{self.room_id}/")
        if picked:
            return picked.vendor
        return None

    async def pick_agent(self, caller: Caller, name: str | None) -> None:
        host = self.shared.host
        host.require_owner(caller, "let helpers work through a coding agent")
        if name is None:
            await host.write(caller, lambda batch: batch.remove(HelpersAgent, f"{self.room_id}/"))
            return
        vendor = terminal_vendor_named(name)
        if not shutil.which(vendor.name):
            problem = f"The host finds no `{vendor.name}` on its PATH. Install it, and run: coalition restart"
            raise CoalitionError("no_command", problem)
        await host.write(caller, lambda batch: batch.put(f"{self.room_id}/", HelpersAgent(vendor=vendor.name)))

    async def load(self) -> None:
        if not self.agent:
            await self.shared.model.load()

    async def ask(
        self,
        seen: Observation,
        shape: type[T],
        instructions: str,
        prompt: str,
        check: Callable[[T], object] = lambda answer: None,
    ) -> T:
        """As `Model.ask`."""
        host = self.shared.host
        payer = self._payer
        model: Model | AgentModel = self.shared.model
        if self.agent:
            model = AgentModel(terminal_vendor_named(self.agent), host.settings.model_timeout)
        ask = partial(model.ask, seen, shape, instructions, prompt, check)
        if payer == host.record.owner:
            return await ask()
        async with self.shared.turns[payer]:  # Or hundreds of rooms could pass the check at once.
            if refusal := refusal_for(host, payer):
                raise refusal
            before = seen.tokens
            try:
                return await ask()
            finally:
                await asyncio.shield(host.commits.write(partial(_count, payer, seen.tokens - before)))


def _count(person: str, tokens: int, batch: Batch) -> None:
    earlier = batch.records.get(ModelUse, person) or ModelUse()
    batch.put(person, ModelUse(tokens=earlier.tokens + tokens))
