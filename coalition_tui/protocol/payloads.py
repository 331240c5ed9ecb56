"""What each event of a room holds. `Activity` is the payload of `coalition.tool`, and features add their own."""

from pydantic import Field

from coalition_tui.protocol.events import SYSTEM, Draft, Payload
from coalition_tui.protocol.views import Claim, Member, Reaction, Role


class RoomCreated(Payload):
    TYPE = "coalition.room.created"
    id: str
    name: str
    topic: str
    format: int


class RoomChanged(Payload):
    """It holds what changed, and nothing else."""

    TYPE = "coalition.room.changed"
    name: str | None = None
    topic: str | None = None
    archived: bool | None = None
    settings: dict[str, bool | int] = {}


class RoomImported(Payload):
    TYPE = "coalition.room.imported"


class MemberJoined(Member, Payload):
    TYPE = "coalition.member.joined"


class MemberChanged(Payload):
    """It holds what changed, and nothing else."""

    TYPE = "coalition.member.changed"
    id: str
    name: str | None = None
    status: str | None = None
    muted: bool | None = None
    role: Role | None = None


class MemberLeft(Payload):
    TYPE = "coalition.member.left"
    id: str


class Wording(Payload):
    """A message's text, and whom it is for.

    The text is emptied once the message is deleted, which sets `erased`, or edited, which sets `replaced`.
    """

    text: str
    mentions: list[str] = Field(default_factory=list)  # Not `[]`, which is deep-copied for every message.
    to: list[str] | None = None
    erased: bool = False
    replaced: bool = False


class Posted(Wording):
    TYPE = "coalition.message"
    reply_to: int | None = None
    key: str | None = None
    backed_by: list[str] = Field(default_factory=list)


class Edited(Wording):
    TYPE = "coalition.message.edited"
    message: int


class Deleted(Payload):
    TYPE = "coalition.message.deleted"
    message: int


class Reacted(Payload):
    TYPE = "coalition.reaction"
    message: int
    reaction: Reaction
    on: bool


class Claimed(Claim, Payload):
    TYPE = "coalition.claim"


class Released(Payload):
    TYPE = "coalition.claim.released"
    name: str


def announcement(text: str, mentions: list[str] | None = None) -> Draft:
    """A line of the host's own in the transcript."""
    return Draft(SYSTEM, Posted(text=text, mentions=mentions or []))
