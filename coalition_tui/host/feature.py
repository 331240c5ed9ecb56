"""What a feature gives the host. Everything in it is optional."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from coalition_tui.room.decide import ROOM_RULES, Rules
from coalition_tui.room.fold import Fold, RoomPart

if TYPE_CHECKING:
    from fastapi import APIRouter

    from coalition_tui.host.batch import Batch
    from coalition_tui.host.caller import Caller
    from coalition_tui.host.tools import Tool
    from coalition_tui.protocol.commands import Command
    from coalition_tui.protocol.events import Payload
    from coalition_tui.protocol.personal import NeedsYou
    from coalition_tui.protocol.shape import Shape
    from coalition_tui.protocol.turn import Turn
    from coalition_tui.protocol.views import Member, Room

T = TypeVar("T")
Work = Callable[[], Awaitable[object]]


class ReservedIds(NamedTuple):
    granted: Collection[str] = ()
    """Ids that carry a right, such as a lent tool. Only the host's owner may create them."""
    people: Collection[str] = ()
    """Other names of the host's owner, which no agent may have."""


@dataclass(frozen=True)
class HostFeature:
    part: RoomPart[Any] | None = None
    rules: Rules = field(default_factory=dict)
    tools: Sequence[Tool[Any]] = ()
    routes: APIRouter | None = None
    service: object = None
    """What its routes work with. They ask for it by its type."""

    # These three run inside a commit, so they must touch nothing but the batch.
    prepare: Callable[[Batch, Turn, Command], Command] = lambda batch, turn, command: command
    review: Callable[[Batch, Turn, Command], None] = lambda batch, turn, command: None
    """Sees each command that would change the room, and may refuse it."""
    after_event: Callable[[Batch, str, Payload], None] = lambda batch, room_id, payload: None

    work: Callable[[Room], dict[str, Work]] = lambda room: {}
    """The background work that a room is due, by a name that changes whenever it must start afresh."""
    needs_you: Callable[[Member, Room], list[NeedsYou]] = lambda person, room: []
    personal: Callable[[Caller, list[Room]], Shape | None] = lambda caller, rooms: None
    """Further fields for a member's own stream. It is given at least those of their rooms that it `tells_of`."""
    tells_of: Callable[[Room], bool] = lambda room: False
    is_secret: Callable[[Room, object], bool] = lambda room, value: False
    """Whether an argument that is public as a rule must be kept out of the room's activity."""
    reserved_ids: Callable[[], Awaitable[ReservedIds]] | None = None
    admit_by_shared_key: Callable[[Caller, str], Awaitable[None]] | None = None
    """Lets a shared key's caller speak as the agent that it names, or refuses."""
    close: Callable[[], Awaitable[None]] | None = None


class Features(list[HostFeature]):
    def __init__(self, features: Sequence[HostFeature] = ()) -> None:
        super().__init__(features)
        self.fold = Fold([feature.part for feature in self if feature.part])
        self.rules = dict(ROOM_RULES)
        for feature in self:
            self.rules.update(feature.rules)

    def service(self, kind: type[T]) -> T:
        return next(feature.service for feature in self if isinstance(feature.service, kind))

    def is_secret(self, room: Room, value: object) -> bool:
        return any(feature.is_secret(room, value) for feature in self)

    async def reserved_ids(self) -> ReservedIds:
        found = [await feature.reserved_ids() for feature in self if feature.reserved_ids]
        granted = {member for reserved in found for member in reserved.granted}
        people = {member for reserved in found for member in reserved.people}
        return ReservedIds(granted | people, people)
