"""Who is asking. Endpoints get a `Caller` from a token; nothing in a request can change it."""

from dataclasses import dataclass, field

from coalition_tui.protocol.events import SYSTEM, Kind


@dataclass
class Caller:
    """One request's identity."""

    id: str
    kind: Kind
    token: str | None = None
    """The digest of the token. None for the host and the agents that it runs, which have no rate limit."""
    only_room: str | None = None
    """Set for a token that opens one room."""
    has_shared_key: bool = False
    """Its token is a key that several agents use, each under an id that it names."""
    named: str | None = None
    """The id that the connection gives for itself, with `?agent=`."""
    is_runner: bool = False
    """The call is a runner's own. What it reads has not reached the agent yet."""
    paid: bool = False
    """Whether this request has been counted against the rate limit."""
    produced: list[int] = field(default_factory=list)
    """The events that this request wrote."""

    @classmethod
    def host(cls) -> "Caller":
        return cls(SYSTEM.id, "system")
