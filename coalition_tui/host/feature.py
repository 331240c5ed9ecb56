"""What the host asks of a feature. Everything in it is optional."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import CommitHooks, Rulebook
from coalition_tui.protocol.digest import DigestLine
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.reporting.reports import Directions
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.views import Member, Room

T = TypeVar("T")
Work = Callable[[], Awaitable[object]]


class ReservedIds(NamedTuple):
    """The ids that not everyone may take."""

    granted: Collection[str] = ()
    """Ids that carry a right, such as a lent tool. Only the host's owner may create them."""
    people: Collection[str] = ()
    """Other names of the host's owner, which no agent may have."""


@dataclass(frozen=True)
class FeatureHooks(CommitHooks):
    """A feature, apart from its tools and routes. Those need the host, so `HostFeature` adds them above it."""

    service: object = None
    """What its routes work with. They ask for it by its type."""
    work: Callable[[Room], dict[str, Work]] = lambda room: {}
    """The background work that a room is due, by a name that changes whenever it must start afresh."""
    needs_you: Callable[[Member, Room], list[NeedsYou]] = lambda person, room: []
    digest: Callable[[Member, Room, int], list[DigestLine]] = lambda person, room, since: []
    """The lines with which the digest of what is new since that event begins."""
    direct: Callable[[Directions, Room, Member], Directions] = lambda directions, room, agent: directions
    """Adds to what an agent's runner is told."""
    directing_events: Collection[str] = ()
    """The types of event after which `direct` is asked again."""
    personal: Callable[[Caller, list[Room]], Shape | None] = lambda caller, rooms: None
    """Further fields for a member's own stream. It is given at least those of their rooms that it `tells_of`."""
    tells_of: Callable[[Room], bool] = lambda room: False
    is_secret: Callable[[Room, object], bool] = lambda room, value: False
    """Whether an argument that is public as a rule must be kept out of the room's activity."""
    reserved_ids: Callable[[], Awaitable[ReservedIds]] | None = None
    admit_by_shared_key: Callable[[Caller, str], Awaitable[None]] | None = None
    """Lets a shared key's caller speak as the agent that it names, or refuses."""
    close: Callable[[], Awaitable[None]] | None = None


class Features(list[FeatureHooks]):
    """All of a host's features."""

    def __init__(self, features: Sequence[FeatureHooks] = ()) -> None:
        super().__init__(features)
        self.rulebook = Rulebook(features)
        self.fold = self.rulebook.fold
        self.directing_events = {name for feature in features for name in feature.directing_events}

    def service(self, kind: type[T]) -> T:
        return next(feature.service for feature in self if isinstance(feature.service, kind))

    def is_secret(self, room: Room, value: object) -> bool:
        return any(feature.is_secret(room, value) for feature in self)

    async def reserved_ids(self) -> ReservedIds:
        found = [await feature.reserved_ids() for feature in self if feature.reserved_ids]
        granted = {member for reserved in found for member in reserved.granted}
        people = {member for reserved in found for member in reserved.people}
        return ReservedIds(granted | people, people)
