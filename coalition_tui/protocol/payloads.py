"""What each event of a room holds. `Activity` is the payload of `coalition.tool`, and features add their own."""

from pydantic import Field

from coalition_tui.protocol.events import SYSTEM, Draft, Payload
from coalition_tui.protocol.views import Claim, Member, Reaction, Role


class RoomCreated(Payload):
    """The room was made. This is its first event."""

    TYPE = "coalition.room.created"
    id: str
    name: str
    topic: str
    format: int


class RoomChanged(Payload):
    """The room's name, topic or settings were changed. It holds what changed, and nothing else."""

    TYPE = "coalition.room.changed"
    name: str | None = None
    topic: str | None = None
    archived: bool | None = None
    settings: dict[str, bool | int] = {}


class RoomImported(Payload):
    """The events before this one came from an export."""

    TYPE = "coalition.room.imported"


class MemberJoined(Member, Payload):
    """A member has come in."""

    TYPE = "coalition.member.joined"


class MemberChanged(Payload):
    """A member's name, status, role or mute was changed. It holds what changed, and nothing else."""

    TYPE = "coalition.member.changed"
    id: str
    name: str | None = None
    status: str | None = None
    muted: bool | None = None
    role: Role | None = None


class MemberLeft(Payload):
    """A member has left, or was removed."""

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
    """A message was posted."""

    TYPE = "coalition.message"
    reply_to: int | None = None
    key: str | None = None
    backed_by: list[str] = Field(default_factory=list)
    task: int | None = None
    refers_to: list[int] = Field(default_factory=list)


class Edited(Wording):
    """A message was reworded."""

    TYPE = "coalition.message.edited"
    message: int


class Deleted(Payload):
    """A message was erased."""

    TYPE = "coalition.message.deleted"
    message: int


class Reacted(Payload):
    """A reaction was given or taken back."""

    TYPE = "coalition.reaction"
    message: int
    reaction: Reaction
    on: bool


class Claimed(Claim, Payload):
    """A piece of work was claimed."""

    TYPE = "coalition.claim"


class Released(Payload):
    """A claim was released."""

    TYPE = "coalition.claim.released"
    name: str


def announcement(text: str, mentions: list[str] | None = None) -> Draft:
    """A line of the host's own in the transcript."""
    return Draft(SYSTEM, Posted(text=text, mentions=mentions or []))
