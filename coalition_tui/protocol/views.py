"""Rooms, members and messages, as they stand after some event."""

from functools import lru_cache
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field

from coalition_tui.protocol.activity import Call
from coalition_tui.protocol.clock import Stamp, local
from coalition_tui.protocol.events import Author, Event, Kind
from coalition_tui.protocol.shape import Shape, unless_empty
from coalition_tui.protocol.work import State, Work

Reaction = Literal["ack", "agree", "decline", "like", "love", "fire", "ok"]
REACTIONS: tuple[Reaction, ...] = get_args(Reaction)
SAID_IN_WORDS: tuple[Reaction, ...] = ("agree", "decline")
"""A person's agreement is steering, so the app asks for words instead."""
Role = Literal["owner", "member", "viewer"]
Hosted = Literal["own", "personal", "helper"]


@lru_cache(maxsize=1024)  # Every event has one, and they are nearly always the same few.
def _author(member_id: str, name: str, kind: Kind) -> Author:
    return Author(id=member_id, name=name, kind=kind)


class Member(Author):
    """A person or an agent in a room."""

    role: Role = "member"
    status: str = ""
    connected: bool = False
    muted: bool = False
    owner: Annotated[str | None, Field(description="The person whose agent this is")] = None
    hosted: Annotated[Hosted | None, Field(description="Set for an agent that the host runs")] = None
    purpose: Annotated[str, Field(description="A hosted agent's role, in a sentence")] = ""
    joined: Annotated[int, Field(description="The seq at which they came in")] = 0
    state: Annotated[State | None, Field(description="None where nothing reports one")] = None
    since: Annotated[int | None, Field(description="An agent is handed the messages after this seq")] = None

    @property
    def author(self) -> Author:
        return _author(self.id, self.name, self.kind)

    @property
    def label(self) -> str:
        """What this member is, in a word or two."""
        if self.kind == "human":
            if self.role == "viewer":
                return "viewer"
            return "person"
        return {None: "agent", "own": "hosted agent", "personal": "hosted agent", "helper": "helper agent"}[self.hosted]


class Claim(Shape):
    """A piece of work that one member holds for a time."""

    name: str
    holder: str
    expires: Stamp


class RoomSettings(Shape):
    """A room's settings."""

    loop_guard: int = 30
    paused: bool = False
    steward: bool = False
    vault: bool = False
    guest_agents: bool = False
    token_budget: int = 1_000_000


class Part(Shape):
    """What a feature folds out of a room's log."""

    def helpers(self) -> list[str]:
        """The helper agents that it knows of, including those that have left the room."""
        return []


class Room(Shape):
    """All of a room that is folded in memory. Messages and finished calls are read by page."""

    # A feature's part of the room is a further field, under the feature's name.
    model_config = ConfigDict(extra="allow")
    id: str
    name: str = ""
    topic: str = ""
    seq: int = 0
    settings: RoomSettings = Field(default_factory=RoomSettings)
    members: list[Member] = Field(default_factory=list)
    claims: list[Claim] = Field(default_factory=list)
    running: list[Call] = Field(default_factory=list)
    archived: bool = False
    imported: bool = False
    agent_run: Annotated[int, Field(description="Agent messages since a person last spoke")] = 0
    last_said: Annotated[int, Field(description="The last event that posted or changed a message")] = 0
    last_steering: Annotated[int, Field(description="The last event that posted or changed steering")] = 0
    tokens: Annotated[int, Field(description="Model tokens spent in this room")] = 0

    budget_by: Annotated[str, unless_empty("Who last raised the token budget, or else made the room")] = ""
    muted_away: Annotated[list[str], unless_empty("Agents that left while muted, and will come back muted")] = []
    demoted_away: Annotated[list[str], unless_empty("Agents that left as viewers")] = []

    @property
    def payer(self) -> str:
        """The person toward whose limit the host's model counts here."""
        return self.budget_by or next((member.id for member in self.members if member.role == "owner"), "")

    def member(self, member_id: str) -> Member | None:
        for member in self.members:
            if member.id == member_id:
                return member
        return None

    def tag(self, member_id: str) -> str:
        """An id, for places with no room to say what a member is. A helper is called an agent even there."""
        parts = [part for part in (self.model_extra or {}).values() if isinstance(part, Part)]
        is_helper = any(member_id in part.helpers() for part in parts)
        if is_helper:
            return f"{member_id} (agent)"
        return member_id

    def live_claims(self, now: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.expires > now]


class RoomView(Room):
    """A room as one member sees it."""

    you: str
    read: Annotated[int, Field(description="The caller's own read mark")]
    delivered: dict[str, int]
    work: Annotated[dict[str, Work], Field(description="For each agent that reports its work")] = {}


class RoomSummary(Shape):
    """A room as it is listed."""

    id: str
    name: str
    topic: str
    archived: bool
    unread: Annotated[int, Field(description="Counted up to 1,000")] = 0
    mentions: int = 0


class Count(Shape):
    """How many have given one reaction, and how many of those are people."""

    total: int = 0
    human: int = 0


class Message(Shape):
    """A message as it stands now."""

    seq: int
    at: str
    author: Author
    text: str
    reply_to: int | None = None
    key: str | None = None
    mentions: list[str] = Field(default_factory=list)
    to: Annotated[list[str] | None, Field(description="Whom it addresses, where its mentions do not say")] = None
    backed_by: Annotated[list[str], unless_empty("The people who signed for the work that the host calls for")] = []
    task: Annotated[int | None, unless_empty("The task that it orders. It is never steered into a turn")] = None
    refers_to: Annotated[list[int], unless_empty("Earlier messages that its agent is handed with it")] = []
    edited: bool = False
    edited_seq: Annotated[int | None, Field(description="The event of its latest edit")] = None
    deleted: bool = False
    reactions: dict[Reaction, Count] = Field(default_factory=dict)
    reacted: dict[Reaction, list[str]] = Field(default_factory=dict)
    delivered_to: list[str] = Field(default_factory=list)

    @property
    def worded(self) -> int:
        """The event that gave it its present text. An agent has the message once it has been handed that."""
        return self.edited_seq or self.seq

    @property
    def senders(self) -> set[str]:
        """Everyone in whose name it is said."""
        return {self.author.id, *self.backed_by}

    @property
    def is_steering(self) -> bool:
        return self.author.kind == "human" and not self.deleted


class MessagePage(Shape):
    """One page of messages, oldest first."""

    messages: list[Message]
    more: bool


class EventPage(Shape):
    """One page of events, oldest first."""

    events: list[Event]
    more: bool


class RoomList(Shape):
    """The rooms that you are in."""

    rooms: list[RoomSummary]


class HeldRoom(Shape):
    """A room as the host's owner sees it from outside."""

    id: str
    name: str
    archived: bool
    founder: str | None
    members: int
    events: int
    bytes: Annotated[int, Field(description="What it adds to its members' storage quotas")]


class HeldRooms(Shape):
    """All rooms of the host, for its owner."""

    rooms: list[HeldRoom]


class Admission(Shape):
    """A member who was let in. Only a new id has a token."""

    member: Member
    token: Annotated[str | None, Field(description="Only when the id is new")] = None


class Invited(Shape):
    """An invitation."""

    code: Annotated[str | None, Field(description="None when the person was known here, and was added")]
    expires: str | None
    shares_vault: bool
    link: str | None = None

    def remarks(self, person: str) -> list[str]:
        """What whoever invited must know."""
        if self.link and self.expires:
            said = [f"The link works once, until {local(self.expires):%d %b %H:%M}."]
        else:
            said = [f"{person} has a token for this host already, and is now in the room. No link is needed."]
        if self.shares_vault:
            said.append(f"The vault is shared with this room, so {person} can read all of it.")
        if self.link and urlsplit(self.link).hostname in ("127.0.0.1", "localhost", "::1"):
            said.append("The address is this machine's own. For others, run `coalition serve` with --public-url.")
        return said


class Joined(Shape):
    """The room that an invitation has led into, and the newcomer's token."""

    room: str
    member: Member
    token: str


class Frame(Shape):
    """One frame of a room's stream. Exactly one field is set."""

    events: list[Event] | None = None
    connected: list[str] | None = None
    delivered: dict[str, int] | None = None
    work: dict[str, Work] | None = None


class HostInfo(Shape):
    """A host and the caller's standing on it."""

    id: str
    version: str
    kind: Literal["local", "server"]
    settings: Annotated[str, Field(description="A digest of the settings that the host started with")]
    model: str | None
    search: str | None
    tools: Annotated[list[str], Field(description="The lent tool servers, shown to the host's owner")]
    you: Author
    owner: str
