"""The party and its vault, as members and agents see them."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from coalition_tui.protocol.commands import NOT_BLANK, Name, Sentence
from coalition_tui.protocol.ids import Id
from coalition_tui.protocol.shape import Input, Shape, at_most, unless_empty

HIDDEN = "(secret)"
Status = Literal["rumor", "canon", "disputed", "retconned"]
NoteName = Annotated[str, StringConstraints(max_length=200), NOT_BLANK]
Value = Annotated[str, StringConstraints(max_length=2000), NOT_BLANK]


def kept_words_note(room: str) -> str:
    """The title of the note with the messages and comments that the person has kept in that room."""
    return f"Kept in {room}"


class Sheet(Shape):
    """A party member's page: who it is, and where its word has authority."""

    id: str
    title: str = ""
    lane: str = ""
    authority: list[str] = []
    host: str = ""
    retired: bool = False


class Report(Shape):
    """One voice's word on one field."""

    value: str
    by: Annotated[str, Field(description="Empty for what the person wrote by hand")] = ""
    at: str = ""
    src: str = ""
    voice: Annotated[str, Field(description="Set when `by` is unproven: it has no authority, and counts as this")] = ""
    secret: Annotated[bool, unless_empty("Its value is for the person alone")] = False


class Earlier(Report):
    """A value that a fact had before."""

    status: Status = "retconned"


class Fact(Report):
    """One field of a note, with who says so and how sure that is."""

    status: Status = "canon"
    also: Annotated[list[Report], Field(description="Others who say the same")] = []
    rivals: Annotated[list[Report], Field(description="Those who say otherwise, and may yet prevail")] = []
    history: list[Earlier] = []


class Note(Shape):
    """One thing that the vault knows about, with its facts."""

    name: str
    path: str
    type: str = ""
    tags: list[str] = []
    facts: dict[str, Fact] = {}


class Dispute(Shape):
    """Reports that disagree about one fact."""

    note: str
    path: str
    field: str
    sides: Annotated[list[list[Report]], Field(description="The reports for each value. The first value stands")]


class Testimony(Report):
    """A report, with the words in which it was made."""

    words: Annotated[str, Field(description="What its episode says beside the value")] = ""


class Hearing(Dispute):
    """A dispute with each report's own words."""

    testimonies: list[list[Testimony]]


class Merge(Shape):
    """Two notes, by path, that may be one thing. A merge puts `note` into `into`."""

    note: str
    into: str


class WholeNote(Note):
    """A note with its prose, properties and links."""

    properties: dict[str, str] = {}
    text: str = ""
    linked_from: Annotated[list[str], Field(description="The paths of the notes and episodes that link to it")] = []


class Change(Shape):
    """One recent change in the vault."""

    at: str
    path: Annotated[str, Field(description="That of the note, or of an episode in the inbox")]
    text: str
    by: str = ""


class Changes(Shape):
    """The newest first."""

    changes: list[Change]
    more: bool
    until: Annotated[str, Field(description="Pass it as `since` to get what changes after this")]


class Stranger(Shape):
    """An agent that has written to the vault and is not in the party."""

    id: str
    introduced: bool = False
    title: str = ""
    lane: str = ""
    host: str = ""
    model: str = ""
    about: str = ""


class Excerpt(Shape):
    """Free text that was found."""

    src: str
    by: str
    at: str
    text: str


class Overview(Shape):
    """The state of the party, and what in it waits on the person."""

    is_set_up: bool
    human: str
    domains: list[str]
    members: list[Sheet]
    strangers: list[Stranger]
    disputes: list[Dispute]
    merges: list[Merge] = []
    inbox: Annotated[list[str], Field(description="The episodes that wait for sleep, oldest first")]
    problems: Annotated[list[str], Field(description="The files that cannot be read, each with its line")]


class Findings(Shape):
    """What a search of the vault has found."""

    notes: list[Note]
    episodes: list[Excerpt]
    more: bool
    passages: Annotated[dict[str, str], Field(description="By a note's path, the paragraph that fits best")] = {}


class PartyView(Overview, Findings):
    """All that the Party tab shows."""

    folder: str
    about_the_party: Annotated[list[str], unless_empty("What a question about members, disputes or changes finds")] = []


class Recalled(Shape):
    """The few things that an agent should know for an order."""

    has_a_party: bool
    lines: list[dict[str, str]] = []


class Verdict(Shape):
    """What became of one reported fact, and what stands now."""

    note: str
    field: str
    outcome: Literal["accepted", "disputed", "overruled", "kept"]
    value: str
    status: Status | None
    secret: Annotated[bool, unless_empty("Then it was only kept: any more would tell whether a guess was right")] = (
        False
    )
    new_note: Annotated[bool | None, Field(description="Set if no note had that name, so one was made")] = None
    similar: Annotated[list[str], unless_empty("Notes with a close name. The person is offered a merge")] = []


class NewFact(Input):
    """A fact that the person states."""

    note: NoteName
    field: NoteName
    value: Value
    secret: bool = False


class NewSheet(Input):
    """A member to add to the party, or to change."""

    id: Id
    title: Name | None = None
    lane: Sentence | None = None
    authority: Annotated[list[Name], at_most(50)] = []
    host: Name | None = None


class Introduction(Input):
    """What an agent says of itself when it asks to join."""

    title: Name
    lane: Annotated[Sentence, Field(description="What you do, and what you stay out of")]
    host: Annotated[Name | None, Field(description="Where you run")] = None
    model: Name | None = None
    about: Annotated[str, StringConstraints(max_length=2000)] = ""


class SetUp(Input):
    """The choices with which a vault is made."""

    human: Id
    domains: Annotated[list[Name], at_most(200)]


class PersonalParty(Shape):
    """The party's fields in a member's own stream."""

    lanes: dict[str, str] = {}
    vault_version: Annotated[int, Field(description="It goes up whenever the vault changes")] = 0
