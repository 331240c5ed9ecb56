"""All that a rule may know when it decides a command."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Author, Draft, Payload
from coalition_tui.protocol.views import Member, Message, Room

Rule = Callable[["Turn", Any], list[Draft]]
"""Decides one type of command. It returns the events to append, or raises a refusal."""


class Past(Protocol):
    """The few things that rules ask about a room's messages, which are too many to hold in `Room`."""

    def message(self, seq: int) -> Message | None: ...

    def sent_with_key(self, author: str, key: str) -> Message | None: ...

    def before_last(self, count: int) -> int:
        """The seq after which the last `count` messages come."""


HOST = Member.model_construct(id=SYSTEM.id, name=SYSTEM.name, kind="system", role="owner")


class Turn(NamedTuple):
    """The room, the actor and the moment for which a command is decided."""

    room: Room
    actor: Member
    now: str
    past: Past
    owns_host: bool = False

    @property
    def author(self) -> Author:
        return self.actor.author

    def draft(self, payload: Payload) -> Draft:
        return Draft(self.author, payload)

    def require(self, allowed: bool, who: str, deed: str) -> None:
        if not allowed:
            raise CoalitionError("forbidden", f"Only {who} can {deed}.")

    def require_person(self, deed: str) -> None:
        self.require(self.actor.kind != "agent", "a person", deed)

    def require_owner(self, deed: str) -> None:
        self.require(self.actor.role == "owner", "the room's owner", deed)

    def require_host(self, deed: str) -> None:
        self.require(self.actor.kind == "system", "the host", deed)
