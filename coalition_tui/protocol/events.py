"""The events of a room's log."""

from enum import StrEnum
from typing import Any, Literal, NamedTuple

from coalition_tui.protocol.clock import Stamp
from coalition_tui.protocol.shape import Shape

# The version of the events' form, written into each room's first event and so into every export.
LOG_FORMAT = 1

Kind = Literal["human", "agent", "system"]


class Author(Shape):
    id: str
    name: str
    kind: Kind


SYSTEM = Author.model_construct(id="system", name="Host", kind="system")


class EventType(StrEnum):
    """Each type, with the keys of its data."""

    ROOM_CREATED = "coalition.room.created"  # id, name, topic, format
    ROOM_CHANGED = "coalition.room.changed"  # any of name, topic, archived, settings
    ROOM_IMPORTED = "coalition.room.imported"  # nothing
    MEMBER_JOINED = "coalition.member.joined"  # a Member
    MEMBER_CHANGED = "coalition.member.changed"  # id, and any of name, status, muted, role
    MEMBER_LEFT = "coalition.member.left"  # id
    MESSAGE = "coalition.message"  # text, and where set reply_to, key, mentions, to, erased
    MESSAGE_EDITED = "coalition.message.edited"  # message, text, and where set mentions, to, erased
    MESSAGE_DELETED = "coalition.message.deleted"  # message
    REACTION = "coalition.reaction"  # message, reaction, on
    CLAIMED = "coalition.claim"  # a Claim
    RELEASED = "coalition.claim.released"  # name
    TOOL = "coalition.tool"  # an Activity
    TABLE_CHARTER = "coalition.table.charter"  # a Charter
    TABLE_SEATED = "coalition.table.seated"  # a Seat, and but for an outside agent revision and signature
    TABLE_NEEDS = "coalition.table.needs"  # needs, made
    TABLE_BEGUN = "coalition.table.begun"  # helpers
    TABLE_AGENT = "coalition.table.agent"  # person, agent
    TABLE_BRIEFED = "coalition.table.briefed"  # person
    TABLE_OFFERS = "coalition.table.offers"  # seat, offers, last
    TABLE_WITHDRAWN = "coalition.table.withdrawn"  # seat, need
    TABLE_READY = "coalition.table.ready"  # person, mark
    TABLE_LEFT_OUT = "coalition.table.left_out"  # person
    TABLE_TIMES = "coalition.table.times"  # common, which is null to go on without a time
    TABLE_PLANS = "coalition.table.plans"  # plans, made
    TABLE_VOTE = "coalition.table.vote"  # person, round, plan, key, signature
    TABLE_PLANNED = "coalition.table.planned"  # tasks, rejected
    TABLE_RESULT = "coalition.table.result"  # need, and a Result
    TABLE_RESULT_CHANGED = "coalition.table.result.changed"  # need, and any of layout, status, note
    TABLE_DONE = "coalition.table.done"  # need
    TABLE_ENDED = "coalition.table.ended"  # nothing


MESSAGE_CHANGES = frozenset({EventType.MESSAGE_EDITED, EventType.MESSAGE_DELETED, EventType.REACTION})


class Event(Shape):
    seq: int
    at: Stamp
    type: str
    author: Author
    data: dict[str, Any]

    @property
    def about(self) -> int | None:
        """The id of the message that this event posts or changes."""
        if self.type == EventType.MESSAGE:
            return self.seq
        return int(self.data["message"]) if self.type in MESSAGE_CHANGES else None


class Draft(NamedTuple):
    """An event that the rules have decided on, before it has a `seq` and a time."""

    type: str
    author: Author
    data: dict[str, Any]


def announcement(text: str, mentions: list[str] | None = None) -> Draft:
    """A line of the host's own in the transcript."""
    return Draft(EventType.MESSAGE, SYSTEM, {"text": text, **({"mentions": mentions} if mentions else {})})
