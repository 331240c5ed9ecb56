"""What a member can ask of a room. Every endpoint translates to these."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from coalition_tui.protocol import limits
from coalition_tui.protocol.ids import Id
from coalition_tui.protocol.shape import Input, at_most
from coalition_tui.protocol.text import check_text
from coalition_tui.protocol.views import Hosted, Reaction, Role


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


NOT_BLANK = AfterValidator(_not_blank)
Text = Annotated[str, AfterValidator(check_text)]
Name = Annotated[str, StringConstraints(max_length=limits.NAME), NOT_BLANK]
Status = Annotated[str, StringConstraints(max_length=limits.STATUS)]
Topic = Annotated[str, StringConstraints(max_length=limits.TOPIC)]
Sentence = Annotated[str, StringConstraints(max_length=1000), NOT_BLANK]
Query = Annotated[str, StringConstraints(max_length=limits.QUERY)]
Seq = Annotated[int, Field(ge=0, le=limits.SEQ_MAX)]
Key = Annotated[str, StringConstraints(min_length=1, max_length=200)]


class Command(Input):
    """The base of all that a member can ask of a room."""

    def words(self) -> list[str] | None:
        """The member's own words or work that this would show the room, for the Steward to review."""
        return None


class Worded(Command):
    """A command with a member's words in it. A person can set `anyway` to overrule the Steward."""

    anyway: bool = False


def _present(*texts: str | None) -> list[str] | None:
    return [text for text in texts if text] or None


class CreateRoom(Command):
    """Make a room."""

    id: Id
    name: Name | None = None
    topic: Topic = ""


class SettingsChange(Input):
    """The room settings to change. What is left out stays."""

    loop_guard: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    paused: bool | None = None
    steward: bool | None = None
    vault: bool | None = None
    guest_agents: bool | None = None
    token_budget: Seq | None = None


class ChangeRoom(Worded):
    """Change a room's name, topic or settings, or archive it."""

    name: Name | None = None
    topic: Topic | None = None
    archived: bool | None = None
    settings: SettingsChange | None = None

    def words(self) -> list[str] | None:
        return _present(self.name, self.topic)


class NewMember(Command):
    """A member to let in."""

    id: Id
    kind: Literal["human", "agent"]
    name: Name | None = None
    role: Role = "member"
    purpose: Annotated[Sentence | None, Field(description="Makes it a hosted agent with this role")] = None


class AddMember(NewMember):
    """A `NewMember`, with what the host knows about that id."""

    owner: str | None = None
    hosted: Hosted | None = None

    def words(self) -> list[str] | None:
        if self.hosted in ("personal", "helper"):  # The host chose its name and its role.
            return None
        return _present(None if self.name == self.id else self.name, self.purpose)


class Invite(Input):
    """Make an invitation for a person."""

    id: Id
    role: Role = "member"
    hours: Annotated[float, Field(gt=0, le=limits.INVITATION_HOURS)] = 48


class RemoveMember(Command):
    """Take a member out of the room."""

    id: Id


class MemberChange(Input):
    """What to change about a member."""

    muted: bool | None = None
    role: Role | None = None


class ChangeMember(MemberChange, Command):
    """Mute a member, or change their role."""

    id: Id


class ChangeMe(Worded):
    """Change your own name or status, or how far you have read."""

    name: Name | None = None
    status: Status | None = None
    read: Seq | None = None
    seen: Annotated[
        Annotated[list[Seq], at_most(limits.PAGE_MAX)] | None,
        Field(description="If given, only these mentions and answers leave Needs you"),
    ] = None

    def words(self) -> list[str] | None:
        return _present(self.name, self.status)


class NewText(Worded):
    """The text of a message."""

    text: Text

    def words(self) -> list[str]:
        return [self.text]


class SendMessage(NewText):
    """Post a message."""

    reply_to: Seq | None = None
    key: Key | None = None


class EditMessage(NewText):
    """Reword a message of your own."""

    message: Seq


class DeleteMessage(Command):
    """Erase a message."""

    message: Seq


class React(Command):
    """Give or take back a reaction."""

    message: Seq
    reaction: Reaction
    remove: bool = False


class ClaimName(Command):
    """Claim a piece of work, or release it."""

    name: Name
    minutes: Annotated[float, Field(gt=0, le=24 * 60)] = 15
    release: bool = False

    def words(self) -> list[str] | None:
        if self.release:
            return None
        return [self.name]
